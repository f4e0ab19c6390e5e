import subprocess
import sys

import nbformat
import pytest

from qa_lab.models.vectors import load_vectors
from tests.notebooks.refresh import FOLDER

NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def nbval(path):
    load_vectors("minilm", 1)  # on a new machine, the download's progress bar would be an unexpected output
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", "-p", "no:cacheprovider", path]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_gives_its_saved_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells), "nbval doesn't compare a cell that was never run"
    compared = [output for cell in cells if "tags" not in cell.metadata for output in cell.outputs]
    assert sum("image/png" not in output.get("data", {}) for output in compared) >= 3
    assert path.stat().st_size < 1e6
    finished = nbval(path)
    assert finished.returncode == 0, finished.stdout[-5000:]


def test_a_changed_result_fails(home):
    notebook = nbformat.read(FOLDER / "02_sample_losses.ipynb", 4)
    settings = next(cell for cell in notebook.cells if cell.cell_type == "code")
    settings.source = settings.source.replace("SEED = 0", "SEED = 1")
    nbformat.write(notebook, home / "changed.ipynb")
    finished = nbval(home / "changed.ipynb")
    assert finished.returncode == 1 and "Cell outputs differ" in finished.stdout
    assert "execution caused an exception" not in finished.stdout
