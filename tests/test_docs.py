"""The manual's Python examples run, and its links lead somewhere."""

import re

import pytest

import qa_lab as qa
from tests.browser.lab import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = "<!-- needs the extras -->\n"


def run_examples(page, *, slow):
    names = {"__name__": "example"}
    blocks = re.findall(rf"({SLOW})?```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for marked, code in blocks:
        if slow or not marked:
            exec(compile(code, str(page), "exec"), names)
    assert not blocks or names["qa"] is qa


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_hold(page, home, monkeypatch):
    monkeypatch.chdir(home)
    run_examples(page, slow=False)
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert all((page.parent / link).exists() for link in links), links


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if SLOW in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples_that_need_the_extras(page, home, monkeypatch):
    monkeypatch.chdir(home)
    run_examples(page, slow=True)


def test_every_public_name_exists_and_is_documented():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in qa.__all__ if not (getattr(qa, name).__doc__ and f"`{name}" in reference)] == []
