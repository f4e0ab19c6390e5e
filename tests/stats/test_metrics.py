"""Rows with no gold are in no score, and a column of the user's can be one."""

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from tests.stats.tables import sampled, simulated, unlabelled


@pytest.fixture
def mixed():
    """One right answer, one wrong, and two with no gold."""
    return pd.concat([sampled([["Oslo"], ["Rome"]]).drop(columns="sample"), unlabelled(["Oslo"] * 4)[2:]])


def test_rows_with_no_gold_are_in_no_score(mixed):
    for table in (qa.scores(mixed), qa.leaderboard(mixed), qa.calibration(mixed.assign(confidence=0.5), bins=1)):
        assert table[["n", "em"]].iloc[0].tolist() == [2, 0.5]
    assert qa.scores(mixed, ["kind == 'no_gold'"])["n"].item() == 0
    assert qa.kind_shares(mixed)["n"].sum() == len(qa.unsolved(mixed)) == 1
    assert qa.no_answer_curve(mixed.assign(no_answer=0.5))["em"].iloc[-1] == 0.5
    comparison = qa.compare(mixed, mixed)
    assert comparison.counts[["both_wrong", "unscored"]].tolist() == [1, 2]
    assert comparison.difference.loc["em", ["n", "before"]].tolist() == [2, 0.5]


def test_a_column_gives_rows_with_no_gold_a_verdict(mixed):
    judged = qa.judge(mixed.assign(label=[True, True, False, None]), using="label")
    assert qa.scores(judged)[["n", "with_gold", "judged", "em"]].iloc[0].tolist() == [3, 2, 2 / 3, 0.5]
    assert qa.coverage(judged.assign(confidence=0.5))[["judged", "em"]].iloc[0].tolist() == [2 / 3, 0.5]
    assert qa.scores(judged[2:]).columns.tolist() == ["n", "judged", "judged_low", "judged_high"]


@pytest.mark.parametrize(
    "use",
    [
        *(qa.scores, qa.kind_shares, qa.worst_slices, qa.leaderboard, qa.unsolved, qa.suspect_golds),
        *(qa.calibration, qa.coverage, qa.runners_up, qa.best_threshold, qa.split_adversarial),
        lambda rows: qa.compare(rows, rows),
        lambda rows: qa.scores(rows, metric="f1"),
    ],
)
def test_with_no_golds_at_all_there_is_no_score(use):
    with pytest.raises(qa.InputError, match="golds"):
        use(unlabelled(["Oslo", "Rome"]).assign(confidence=0.5, no_answer=0.5))


@pytest.mark.parametrize("dtype", [object, "boolean", float])
def test_a_column_with_blanks_is_a_metric_with_no_golds(dtype):
    rows = unlabelled(["Oslo"] * 40)
    worse, better = (
        rows.assign(label=pd.Series([*[right] * 30, *[None] * 10], dtype=dtype)) for right in (False, True)
    )
    assert qa.scores(better, metric="label")[["n", "label"]].iloc[0].tolist() == [30, 1]
    board = qa.leaderboard([worse, better.assign(model="better")], metric="label")
    assert board["rank"].to_dict() == {"better": 1, "mine": 2}
    assert qa.compare(worse, better, metric="label").difference.loc["label", ["n", "change"]].tolist() == [30, 1]


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda random, size: random.integers(1, 6, size), 3),
        (lambda random, size: -random.gamma(2, 400, size), -800),
    ],
)
def test_intervals_hold_outside_0_to_1(draw, truth):
    rows = simulated(0, 6000)
    rows = rows.assign(
        mine=draw(np.random.default_rng(0), 6000)[rows["context"]], part=(rows["context"] // 30).map(str)
    )
    table = qa.scores(rows, "part", metric="mine")
    assert 0.92 < (table["mine_low"].le(truth) & table["mine_high"].ge(truth)).mean() < 0.99


def test_a_change_outside_0_to_1_is_in_the_metrics_own_units():
    before = simulated(0, 100).assign(stars=np.arange(500) % 4 + 1)
    comparison = qa.compare(before, before.assign(stars=before["stars"] + before["colour"].eq("blue")), metric="stars")
    change, blue = comparison.difference.loc["stars"], before["colour"].eq("blue").mean()
    assert change["change_low"] < change["change"] == pytest.approx(blue) and change["before"] == 2.5
    assert comparison.slices.loc["colour == 'blue'", "change"] == pytest.approx(1)
    assert "| +1.0 (" in qa.to_markdown(comparison.slices) and "stars 2.5 → 2.7" in repr(comparison)


@pytest.mark.parametrize("scale", [1, 100])
def test_the_finder_searches_a_metric_and_never_slices_by_it(scale):
    random, rows = np.random.default_rng(0), simulated(0, 100)
    values = scale * (0.8 + random.normal(0, 0.04, len(rows)) - 0.05 * rows["colour"].eq("blue"))
    rows = rows.assign(mine=values.mask(rows.index % 7 == 0), copy=lambda rows: 2 * rows["mine"])
    for features in (None, ["mine", "colour"]):
        found = qa.worst_slices(rows, metric="mine", features=features)
        assert found["mine"].to_dict() == pytest.approx(
            {"colour == 'blue'": rows.query("colour == 'blue'")["mine"].mean()}
        )


def test_outliers_in_a_metric_make_no_slices():
    random, rows = np.random.default_rng(0), simulated(0, 100)
    trials = (
        rows.assign(speed=np.where(random.random(len(rows)) < 0.02, 0, 80 + random.random(len(rows))))
        for _ in range(20)
    )
    assert sum(len(qa.worst_slices(trial, metric="speed")) > 0 for trial in trials) == 0


@pytest.mark.parametrize(
    ("values", "cause"), [("good", "Received: good"), (np.inf, "Received: inf"), (np.nan, "no mine values")]
)
def test_an_unusable_metric_is_refused_with_the_cause(results, values, cause):
    with pytest.raises(qa.InputError, match=cause):
        qa.scores(results.assign(mine=values), metric="mine")
