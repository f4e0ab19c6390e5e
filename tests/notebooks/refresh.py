"""Run the notebooks on the starter set and save their outputs, which are nbval's baselines: `make notebooks`."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from qa_lab.models.transformer import pretrained
from qa_lab.models.vectors import load_vectors

FOLDER = Path(__file__).parents[2] / "notebooks"
WIDGET = "application/vnd.jupyter.widget-view+json"


def fetch_downloads():
    """On a new machine, a download's progress bar would otherwise land in a notebook's output."""
    load_vectors("minilm", 1)
    pretrained()


def notebook_environment(home):
    """Outputs are saved and checked with none of the user's own settings, and no progress bars, which come with time."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QA_LAB_")}
    return environment | {"QA_LAB_HOME": str(home), "TQDM_DISABLE": "1"}


def execute(notebook, home):
    client = NotebookClient(notebook, timeout=600, store_widget_state=False, record_timing=False, coalesce_streams=True)
    return client.execute(cwd=home, env=notebook_environment(home))


def refresh(path):
    with tempfile.TemporaryDirectory() as home:
        notebook = execute(nbformat.read(path, as_version=4), home)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET, None)  # its kernel is gone, so let the static form show
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    fetch_downloads()
    for path in sorted(FOLDER.glob("*.ipynb")):
        if path.name.startswith(tuple(sys.argv[1:]) or ""):
            print(path.name, flush=True)
            refresh(path)
