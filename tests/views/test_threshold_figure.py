import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import question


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
