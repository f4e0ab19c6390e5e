"""Install as a user would, in a clean environment outside the checkout."""

import os
import subprocess
import sys
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from tests.browser.lab import ROOT

REQUIREMENTS = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
LINUX = {"sys_platform": "linux", "platform_machine": "x86_64", "python_version": "3.11"}


def needed_on(**platform):
    return [each for each in REQUIREMENTS if not each.marker or each.marker.evaluate(LINUX | platform)]


@pytest.mark.parametrize(
    ("platform", "has_tensorflow"),
    [
        ({}, True),
        ({"platform_machine": "aarch64", "python_version": "3.14"}, True),
        ({"sys_platform": "darwin", "platform_machine": "arm64"}, True),
        ({"sys_platform": "win32", "platform_machine": "AMD64"}, True),
        ({"sys_platform": "darwin", "platform_machine": "x86_64"}, False),
        ({"sys_platform": "win32", "platform_machine": "ARM64"}, False),
        ({"python_version": "3.15"}, False),
    ],
)
def test_tensorflow_is_required_only_where_it_has_a_wheel(platform, has_tensorflow):
    names = {each.name for each in needed_on(**platform)}
    assert ("tensorflow" in names, "keras" in names) == (has_tensorflow, has_tensorflow)


@pytest.fixture
def run(home):
    """Runs a program of a new environment."""
    venv.create(home / "env", with_pip=True)
    programs = home / "env" / ("Scripts" if os.name == "nt" else "bin")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "PYTEST"))}

    def run(program, *arguments, cwd=home, status=0):
        finished = subprocess.run(
            [programs / program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )
        assert finished.returncode == status, finished.stdout[-3000:] + finished.stderr[-3000:]
        return finished.stdout + finished.stderr

    return run


def run_installed_notebooks(run, home, *numbers):
    assert str(ROOT) not in run("python", "-c", "import qa_lab; print(qa_lab.__file__)")
    run("qa-lab", "new", "work")
    notebooks = sorted((home / "work").glob("*.ipynb"))
    assert [path.name for path in notebooks] == sorted(path.name for path in ROOT.glob("notebooks/*.ipynb"))
    assert " passed" in run("pytest", "--nbval", "--nbval-current-env", *(notebooks[number] for number in numbers))


@pytest.mark.slow
def test_a_wheel_holds_the_models_widgets_and_notebooks(run, home):
    subprocess.run([sys.executable, "-m", "build", "--outdir", home, ROOT], check=True)
    run("pip", "install", "--quiet", "--no-compile", next(home.glob("*.whl")))
    run_installed_notebooks(run, home, 1, 4, 10)


@pytest.mark.slow
def test_analysis_and_the_widgets_work_without_tensorflow(run, home):
    others = [f"{each.name}{each.specifier}" for each in needed_on(python_version="3.15")]
    run("pip", "install", "--quiet", "--no-compile", *others, "hypothesis", "playwright")
    run("pip", "install", "--quiet", "--no-deps", f"git+{ROOT.as_uri()}")
    run_installed_notebooks(run, home, 9)
    assert "TensorFlow" in run("qa-lab", "predict", "reader", "starter", status=1).splitlines()[-1]
    tests = ["tests/results", "tests/stats/test_retrieval.py", "tests/browser/test_panel.py"]
    assert " passed" in run("pytest", "-m", "not slow", *tests, cwd=ROOT)
