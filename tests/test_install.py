"""Install as a user would, in a clean environment outside the checkout."""

import os
import subprocess
import sys
import venv

import pytest

from tests.browser.lab import ROOT


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return str(next(folder.glob("*.whl")))


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_installed_notebooks_run(home, source):
    venv.create(home / "env", with_pip=True)
    programs = home / "env" / ("Scripts" if os.name == "nt" else "bin")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        return subprocess.run(
            [programs / program, *arguments], cwd=home, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    run("pip", "install", "--quiet", source(home))
    run("qa-lab", "new", "work")
    assert str(ROOT) not in run("python", "-c", "import qa_lab; print(qa_lab.__file__)")
    # The two sources give the same files, so between them they run each notebook once.
    notebooks = sorted((home / "work").glob("*.ipynb"))
    assert len(notebooks) == 8
    assert " passed" in run("pytest", "--nbval", "--nbval-current-env", *notebooks[source is wheel :: 2])
