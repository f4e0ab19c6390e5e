"""What the finder finds, and what it may search."""

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.stats.finder import fair_features, feature_columns
from tests.stats.tables import flawless, simulated


def test_the_finder_finds_nothing_in_noise():
    assert sum(len(qa.worst_slices(simulated(seed, accuracy=0.6 + 0.015 * seed))) for seed in range(20)) == 0


@pytest.mark.parametrize("planted", ["colour == 'blue'", "colour == 'blue' and shape == 'flat'"])
@pytest.mark.parametrize("seed", range(3))
def test_the_finder_finds_a_planted_slice_and_none_of_its_echoes(planted, seed):
    assert qa.worst_slices(simulated(seed, 1200, planted=planted)).index.tolist() == [planted]


@pytest.mark.parametrize(
    ("name", "computed"),
    [
        ("data_em", lambda rows: rows["em"].shift(fill_value=0)),
        ("bad", lambda rows: rows["f1"] < 0.5),
        ("gap", lambda rows: 1 - rows["f1"]),
        ("band", lambda rows: pd.cut(rows["f1"], 3)),
        ("grade", lambda rows: rows["kind"].str.upper()),
        ("comment", lambda rows: rows["question_type"].where(rows["em"] == 0)),
        ("jittered", lambda rows: rows["f1"] + np.linspace(0, 0.01, len(rows))),
        ("Exact Match", lambda rows: rows["em"].mask(rows.index % 30 == 1, 1)),
    ],
)
def test_a_column_that_restates_the_outcome_is_left_out_with_a_notice(results, capsys, name, computed):
    assert name not in fair_features(results.assign(**{name: computed}), "em", [])
    assert name in capsys.readouterr().err


def test_a_feature_is_kept_however_well_it_predicts(capsys):
    rows = simulated(0, 100)
    for wrong, query in [("colour == 'blue'", "colour == 'blue'"), ("scanned", "scanned == True")]:
        table = rows.assign(scanned=rows["context"] % 2 == 0)
        em = 1 - table.eval(wrong)
        assert qa.worst_slices(table.assign(em=em, f1=1.0 * em)).index[0] == query
    assert "difficulty_score" in fair_features(rows.assign(difficulty_score=rows["size"] - rows["em"]), "em", [])
    assert not capsys.readouterr().err


def test_the_user_can_choose_the_features(results):
    table = results.assign(bad=results["f1"] < 0.5)
    assert qa.worst_slices(table).empty
    assert qa.worst_slices(table, features=["bad"]).index.tolist() == ["bad == True"]
    with pytest.raises(qa.InputError, match="absent"):
        qa.worst_slices(table, features=["absent"])


def test_a_comparisons_slices_leave_out_the_earlier_outcome(results):
    comparison = qa.compare(results, flawless(results).assign(bad=results["f1"] < 0.5))
    assert len(comparison.slices) and not comparison.slices.index.str.contains("bad").any()


def test_features_of_a_passage_are_not_searched_without_one(results):
    assert not {"overlap", "rival_sentence", "answer_position"} & set(feature_columns(results.assign(context="")))
