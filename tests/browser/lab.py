"""A real JupyterLab on loopback, driven in Chromium. The browser tests and the widget benchmark share it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
TIMEOUT_MS = 90_000
TALL, LAPTOP = {"width": 1280, "height": 1100}, {"width": 1366, "height": 660}
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
expect.set_options(timeout=45_000)


def chromium_path():
    return os.environ.get("QA_LAB_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def open_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@contextmanager
def serve(folder, app="jupyterlab", **variables):
    """Yields the server's address and token."""
    for name, values in SETTINGS.items():
        path = folder / ".jupyter/settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    homes = {
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    environment = os.environ | {name: str(folder / ".jupyter" / part) for name, part in homes.items()}
    environment |= {"QA_LAB_HOME": str(folder), "PYTHONPATH": str(ROOT)} | variables
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",  # any free one, as several servers may start at once
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
    ]
    with (
        (folder / ".jupyter/log").open("w") as log,
        subprocess.Popen([sys.executable, "-m", app, *options], cwd=folder, env=environment, stderr=log) as process,
    ):
        try:
            while not list((folder / ".jupyter/runtime").glob("jpserver-*-open.html")):
                assert process.poll() is None, (folder / ".jupyter/log").read_text()
                time.sleep(0.1)
            info = json.loads(next((folder / ".jupyter/runtime").glob("jpserver-*.json")).read_text())
            yield info["url"], info["token"]
        finally:
            process.terminate()
            try:
                process.wait(timeout=10)
            except subprocess.TimeoutExpired:  # after a kernel's restart, the server can wait on it for ever
                process.kill()


class Notebook:
    def __init__(self, browser, server, name, route=None, **page_options):
        self.page = browser.new_page(**{"viewport": TALL} | page_options)
        self.page.set_default_timeout(TIMEOUT_MS)
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request.url))
        route = route or f"lab/workspaces/{uuid.uuid4().hex}/tree"
        self.page.goto(f"{server[0]}{route}/{name}?token={server[1]}")
        self.wait_for_kernel()

    @classmethod
    def with_cells(cls, browser, server, folder, cells, **options):
        """A new notebook in a page and a kernel of its own, with its cells run."""
        name = f"{uuid.uuid4().hex}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), folder / name
        )
        notebook = cls(browser, server, name, **options)
        notebook.run_all()
        return notebook

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }", [name, arguments]
        )

    def cells(self):
        return self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")

    def replace_cells(self, cells):
        self.page.evaluate(
            """sources => {
              const notebook = jupyterapp.shell.currentWidget.model.sharedModel;
              notebook.insertCells(0, sources.map((source) => ({ cell_type: "code", source, metadata: { trusted: true } })));
              notebook.deleteCellRange(sources.length, notebook.cells.length);
            }""",
            list(cells),
        )

    def run_all(self):
        self.command("notebook:run-all-cells")
        outputs = [output for cell in self.cells() for output in cell.get("outputs", [])]
        errors = ["\n".join(output["traceback"]) for output in outputs if output["output_type"] == "error"]
        assert not errors, errors[0]

    def execute(self, code):
        """Run code in the kernel, out of sight, after whatever the widgets have sent it."""
        reply = self.page.evaluate(f"async code => (await {KERNEL}.requestExecute({{ code }}).done).content", code)
        assert reply["status"] == "ok", reply

    @contextmanager
    def busy(self):
        """Keep the kernel occupied, as a running cell would, until the block ends."""
        with tempfile.NamedTemporaryFile() as hold:
            code = f"import os, time\nwhile os.path.exists({hold.name!r}): time.sleep(0.02)"
            self.page.evaluate(f"code => void {KERNEL}.requestExecute({{ code }})", code)
            yield
        self.execute("pass")

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def press(self, widget, *keys):
        """Press each key once the widget has its answer to the last."""
        for key in keys:
            self.page.keyboard.press(key)
            expect(widget).to_have_attribute("aria-busy", "false")

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()
