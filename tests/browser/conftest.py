import os

import pytest

from tests.browser.lab import Notebook, chromium_path, open_browser, serve


@pytest.fixture(scope="package")
def browser():
    if not chromium_path() and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH, nor named by QA_LAB_CHROMIUM")
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="package")
def server(browser, folder):
    with serve(folder) as server:
        yield server


@pytest.fixture
def run(browser, server, folder):
    """Opens a notebook of the given cells and runs it. Afterwards, checks that the page stayed offline and sound."""
    opened = []

    def run(*cells):
        setup = "import qa_lab as qa\nfrom tests.helpers import MARKUP, Matcher, awkward_results, question"
        opened.append(Notebook.with_cells(browser, server, folder, [setup, *cells]))
        return opened[-1]

    yield run
    for notebook in opened:
        markup_ran = notebook.page.evaluate("window.ran")
        notebook.close()
        assert not markup_ran and not [error for error in notebook.errors if "blob:" in error]
        assert all(url.startswith((server[0], "blob:", "data:")) for url in notebook.requests)
