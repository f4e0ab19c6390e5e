import os

import pytest

from tests.browser.lab import TALL, Notebook, chromium_path, open_browser, serve

SETUP = "import qa_lab as qa\nfrom tests.helpers import MARKUP, Matcher, awkward_results, question"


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


@pytest.fixture(scope="package")
def shared_notebook(browser, server, folder):
    """Loading a page and starting a kernel cost more than most tests do, so the tests take turns in one."""
    notebook = Notebook.with_cells(browser, server, folder, [SETUP])
    yield notebook
    notebook.close()


@pytest.fixture
def run(shared_notebook, server):
    """Runs the given cells as the whole notebook. Afterwards, checks that the page stayed offline and sound."""
    notebook = shared_notebook
    notebook.errors.clear()

    def run(*cells, viewport=TALL):
        notebook.page.set_viewport_size(viewport)
        notebook.page.mouse.move(0, 0)
        notebook.replace_cells([SETUP, *cells])
        notebook.run_all()
        return notebook

    yield run
    notebook.execute("import ipywidgets\nipywidgets.Widget.close_all()\n%reset -f")
    assert not notebook.page.evaluate("window.ran"), "markup in a text was run"
    assert not [error for error in notebook.errors if "blob:" in error]
    assert all(url.startswith((server[0], "blob:", "data:")) for url in notebook.requests)
