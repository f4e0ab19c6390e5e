import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import Matcher, judged


@pytest.mark.parametrize("extension", ["png", "svg", "pdf"])
def test_figures_save_and_draw_markup_as_typed(home, extension):
    text = r"from $\nonsense{ to $9"  # mathtext would fail on this
    row = judged(text, "from", "to", question=text)
    qa.plot_attention([Matcher(text), Matcher()], row).savefig(home / f"attention.{extension}")
    qa.plot_intervals(qa.scores(pd.DataFrame([row]), "question")).savefig(home / f"scores.{extension}")
    assert all(path.stat().st_size > 1000 for path in home.glob(f"*.{extension}"))
