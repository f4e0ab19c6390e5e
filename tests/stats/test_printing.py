import shutil
import subprocess

import pandas as pd
import pytest

import qa_lab as qa
from tests.stats.tables import flawless

AWKWARD = '[a]_b & 50% #1 {x} $y$ \\z ~^ <b> | *c* `d` "é" --e\nf'


@pytest.fixture
def table():
    figures = {"n": [1200, 0], "em": [0.67634, None], "em_low": [0.6649, None], "em_high": [0.68751, None]}
    return pd.DataFrame(figures, pd.Index(["my_model", "≤ 3"], name="model"))


def test_markdown(table):
    assert qa.to_markdown(table).splitlines() == [
        "| model | n | EM, % (95% interval) |",
        "| --- | ---: | ---: |",
        "| my_model | 1200 | 67.6 (66.5 to 68.8) |",
        "| ≤ 3 | 0 | – |",
    ]
    escaped = '| \\[a\\]\\_b &amp; 50% #1 {x} \\$y\\$ \\\\z \\~^ &lt;b> \\| \\*c\\* \\`d\\` "é" --e f | 1200 |'
    assert escaped in qa.to_markdown(table.rename({"my_model": AWKWARD}))


def test_latex(table, capsys):
    assert qa.to_latex(table, digits=0).splitlines()[2:6] == [
        r"model & n & EM, \% (95\% interval) \\",
        r"\hline",
        r"my\_model & 1200 & 68 (66 to 69) \\",
        r"$\le$ 3 & 0 & – \\",
    ]
    assert not capsys.readouterr().err
    qa.to_latex(table.rename({"my_model": "北京"}))
    assert "XeLaTeX" in capsys.readouterr().err


def test_a_change_is_signed_and_in_points(results):
    printed = qa.to_markdown(qa.compare(flawless(results), results.assign(em=0)).difference)
    assert "| em | 100.0 | 0.0 | -100.0 (-100.0 to -99.4) |" in printed


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex isn't installed")
def test_latex_compiles(results, home):
    stack = pd.concat([results.assign(model=AWKWARD), flawless(results, "*star")])
    tables = [qa.leaderboard(stack), qa.scores(stack, "overlap"), qa.kind_shares(stack), qa.worst_slices(results)]
    tables += [qa.compare(flawless(results), results).slices, qa.compare(flawless(results), results).flow]
    body = "\n".join(map(qa.to_latex, tables))
    (home / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"], cwd=home, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode(errors="replace")
