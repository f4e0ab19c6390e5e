import html

import matplotlib
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.views.figures import as_png
from tests.helpers import Matcher, judged

TEXT = r"from $\nonsense{ to $9"  # mathtext would fail on this


def saved_texts(figure, home):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(home / "figure.svg")
    return html.unescape((home / "figure.svg").read_text("utf-8"))


def test_a_figure_of_scores_draws_each_score_and_interval_beside_its_slice(results):
    table = qa.scores(results, "answer_type")
    [ax] = qa.plot_intervals(table, "f1").axes
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        f"{name}  (n = {n})" for name, n in table["n"].items()
    ]
    assert ax.lines[0].get_xydata().tolist() == [[score, at] for at, score in enumerate(table["f1"])]
    ends = [segment[:, 0].tolist() for segment in ax.collections[0].get_segments()]
    assert ends == table[["f1_low", "f1_high"]].to_numpy().tolist()
    assert ax.xaxis.get_major_formatter()(0.25, 0) == "25%"


def test_a_metric_beyond_1_is_not_drawn_as_a_percentage(results, home):
    table = qa.scores(results.assign(seconds=[2, 0, 0, 0] * 80), metric="seconds")
    assert table["seconds"].item() == 0.5 and "%<" not in saved_texts(qa.plot_intervals(table), home)


def test_markup_is_drawn_as_typed(home):
    row = judged(TEXT, "from", "to", question=TEXT)
    assert f">{TEXT}  (n = 1)<" in saved_texts(qa.plot_intervals(qa.scores(pd.DataFrame([row]), "question")), home)
    assert f">{TEXT}" in saved_texts(qa.plot_attention([Matcher(TEXT), Matcher()], row), home)


@pytest.mark.parametrize(("extension", "opening"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_figure_saves(results, home, extension, opening):
    qa.plot_intervals(qa.scores(results.assign(model=TEXT))).savefig(home / f"scores.{extension}")
    assert (home / f"scores.{extension}").read_bytes().startswith(opening)


def test_characters_that_the_font_lacks_are_named_once(results, capsys):
    as_png(qa.plot_intervals(qa.scores(results.assign(model="北京北京"))))
    assert capsys.readouterr().err.count("2 characters (北, 京)") == 1
