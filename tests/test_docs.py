"""The manual's Python examples run, and its links lead somewhere."""

import re

import pytest

import qa_lab as qa
from tests.browser.lab import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = "<!-- needs the extras -->\n"


def run_examples(page, *, slow):
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    blocks = re.findall(rf"^({SLOW})?```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert len(blocks) == text.count("```python"), "an example that isn't found would never be run"
    for marked, code in blocks:
        if slow or not marked:
            exec(compile(code, str(page), "exec"), names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, home, monkeypatch):
    monkeypatch.chdir(home)
    run_examples(page, slow=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if SLOW in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples_that_need_the_extras(page, home, monkeypatch):
    monkeypatch.chdir(home)
    run_examples(page, slow=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []


def test_the_manual_and_the_package_have_the_same_public_names():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in qa.__all__ if not (getattr(qa, name).__doc__ and f"`{name}" in reference)] == []
    named = {name for page in PAGES for name in re.findall(r"\bqa\.(\w+)", page.read_text("utf-8"))}
    assert named - {"name"} <= set(qa.__all__)
