import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import question


def shares(**values):
    share = pd.Series(values)
    return pd.DataFrame({"n": 10, "share": share, "share_low": share - 0.05, "share_high": share + 0.05})


def drawn(figure):
    """Each series' value against the label nearest to it, by its name in the legend."""
    ax = figure.axes[0]
    labels = [label.get_text().split()[0] for label in ax.get_yticklabels()]
    dots = [line for line in ax.lines if line.get_marker() != "None"]
    assert len({line.get_color() for line in dots}) == len(dots)
    return {
        name.get_text(): {labels[round(y)]: x for x, y in line.get_xydata()}
        for name, line in zip(ax.get_legend().get_texts(), dots, strict=True)
    }


def test_systems_have_a_colour_each_and_a_legend():
    table = pd.concat({"one": shares(a=0.1, b=0.2), "two": shares(c=0.3, a=0.4)}, names=["model"])
    assert drawn(qa.plot_intervals(table)) == {"one": {"a": 0.1, "b": 0.2}, "two": {"c": 0.3, "a": 0.4}}


def test_a_second_call_puts_its_dots_against_their_own_labels():
    figure = qa.plot_intervals(shares(a=0.1, b=0.2), label="old")
    qa.plot_intervals(shares(c=0.3, a=0.4), ax=figure.axes[0])
    assert drawn(figure) == {"old": {"a": 0.1, "b": 0.2}, "table 2": {"c": 0.3, "a": 0.4}}


def test_cleared_axes_start_afresh():
    [ax] = qa.plot_intervals(shares(a=0.1)).axes
    ax.clear()
    assert drawn(qa.plot_intervals(shares(b=0.2), label="new", ax=ax)) == {"new": {"b": 0.2}}


@pytest.mark.parametrize(
    ("blank", "value", "axis"),
    [(["share_low", "share_high"], 0.1, "share"), (["share", "share_low", "share_high"], 10, "count")],
)
def test_a_table_without_intervals_is_drawn_and_says_so(blank, value, axis):
    figure = qa.plot_intervals(shares(a=0.1).assign(**dict.fromkeys(blank, np.nan)), label="tags")
    assert drawn(figure) == {"tags": {"a": value}} and figure.axes[0].get_xlabel() == f"{axis} (no intervals)"


def test_an_empty_table_is_an_empty_figure():
    assert not qa.plot_intervals(shares(a=0.1).head(0)).axes[0].get_yticklabels()


def test_an_unknown_reference_is_named():
    with pytest.raises(qa.InputError, match="Received: 'paper'"):
        qa.plot_intervals(shares(a=0.1), reference="paper")


@pytest.fixture
def eager():
    """It answers everything, though its no-answer score tells the ten unanswerable questions from the thirty others."""
    data = [question(f"Oslo won {n}.", ["Oslo"] * (n < 30), id=str(n)) for n in range(40)]
    return qa.evaluate(data, {str(n): "Oslo" for n in range(40)}).assign(no_answer=[0.25] * 30 + [0.75] * 10)


def test_the_curve_is_drawn_with_the_choice_and_its_score(eager):
    [ax] = qa.plot_thresholds(eager).axes
    drawn = {line.get_label().partition(":")[0]: line.get_xydata().tolist() for line in ax.lines}
    assert drawn["Each threshold, on these questions"] == [[0, 0.25], [0.75, 1], [1, 0.75]]
    assert drawn["Abstaining above 0.25, the best point"] == [[0.75, 1]]
    assert drawn["The same on new questions, cross-validated"] == [[0.75, 1]]
    assert "helps\n+25.0 points" in ax.get_title("left")


def test_two_systems_are_not_pooled(eager):
    with pytest.raises(qa.InputError, match="takes one system's results"):
        qa.plot_thresholds(pd.concat([eager, eager.assign(model="other")]))
