import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from qa_lab.models.vectors import load_vectors
from tests.notebooks.refresh import FOLDER, notebook_environment

NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def nbval(path, home):
    environment = notebook_environment(home) | {"QA_LAB_CACHE": str(home / "cache")}
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", "-p", "no:cacheprovider", path]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.fixture(scope="module", autouse=True)
def runs(request, tmp_path_factory):
    """The selected notebooks run two at a time, since each leaves a core mostly idle."""
    load_vectors("minilm", 1)  # on a new machine, the download's progress bar would be an unexpected output
    selected = {item.callspec.id for item in request.session.items if hasattr(item, "callspec")}
    with ThreadPoolExecutor(2) as pool:
        yield {
            path: pool.submit(nbval, path, tmp_path_factory.mktemp("home"))
            for path in NOTEBOOKS
            if path.stem in selected
        }


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_gives_its_saved_outputs(path, runs):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells), "nbval doesn't compare a cell that was never run"
    compared = [output for cell in cells if "tags" not in cell.metadata for output in cell.outputs]
    assert sum("image/png" not in output.get("data", {}) for output in compared) >= 3
    assert path.stat().st_size < 1e6
    finished = runs[path].result()
    assert finished.returncode == 0, finished.stdout[-5000:]


def test_a_changed_result_fails(home):
    notebook = nbformat.read(FOLDER / "02_sample_losses.ipynb", 4)
    settings = next(cell for cell in notebook.cells if cell.cell_type == "code")
    settings.source = settings.source.replace("SEED = 0", "SEED = 1")
    nbformat.write(notebook, home / "changed.ipynb")
    finished = nbval(home / "changed.ipynb", home)
    assert finished.returncode == 1 and "Cell outputs differ" in finished.stdout
    assert "execution caused an exception" not in finished.stdout
