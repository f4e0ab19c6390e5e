import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core.intervals import agresti_coull, difference_interval, score_interval
from qa_lab.stats.conditions import mask_of, slices_of
from qa_lab.stats.finder import feature_columns
from tests.helpers import question


def test_agresti_coull_puts_the_papers_44_percent_between_27_and_63():
    assert np.round(agresti_coull(11, 25), 2).tolist() == [0.27, 0.63]


@pytest.mark.parametrize(("passages", "accuracy"), [(8, 0.6), (40, 0.9), (200, 0.5)])
def test_intervals_cover_the_truth_when_questions_share_a_passage(passages, accuracy):
    random, hits = np.random.default_rng(0), []
    for _ in range(600):
        passage = np.repeat(np.arange(passages), random.integers(2, 12, passages))
        before, after = 1.0 * (
            random.random((2, len(passage))) < random.beta(2 * accuracy, 2 * (1 - accuracy), (2, passages))[:, passage]
        )
        bounds = [
            score_interval(before, passage)[1:],
            agresti_coull(before.sum(), len(before)),
            difference_interval(after - before, passage)[1:],
        ]
        hits.append([low <= truth <= high for (low, high), truth in zip(bounds, (accuracy, accuracy, 0), strict=True)])
    clustered, naive, paired = np.mean(hits, axis=0)
    assert 0.925 < clustered < 0.99 and 0.925 < paired < 0.99 and naive < 0.88


def test_an_empty_slice_has_no_score(results):
    table = qa.scores(results, ["passage_words > 9999", "question_type == 'who'"])
    assert table["n"].iloc[0] == 0 and table.iloc[0].drop("n").isna().all()
    assert table["f1"].iloc[1] == pytest.approx(results.query("question_type == 'who'")["f1"].mean())


def test_slices_partition_the_table_and_their_queries_select_them(results):
    awkward = ["it's", 'a "b"', "`x` & @y", "$5\\", "a\nb", None]
    table = results.assign(**{"my label": awkward * 53 + awkward[:2], "class": np.arange(320) / 1e5})
    for column in feature_columns(table):
        parts = slices_of(table, column)
        assert sum(part.mask for part in parts).tolist() == [1] * len(table), column
        assert all((mask_of(table, part.query) == part.mask).all() for part in parts), column
    assert len(slices_of(table, "class")) == 4


@pytest.mark.parametrize("query", ["colour ==", "no_such_column", "f1 + 1", "answers"])
def test_a_bad_query_is_an_input_error(results, query):
    with pytest.raises(qa.InputError):
        qa.scores(results, query)


def test_confidence_tables():
    data = [question("red fox", gold, id=str(at)) for at, gold in enumerate(["red", "red", "fox", []])]
    predictions = [
        {
            "id": str(at),
            "prediction": "red",
            "confidence": confidence,
            "no_answer": 1 - confidence,
            "alternatives": [["x", 0.1], ["fox", 0.1]],
        }
        for at, confidence in enumerate([1.0, 0.75, 0.5, 0.25])
    ]
    results = qa.evaluate(data, predictions)
    assert qa.calibration(results, bins=2)[["n", "confidence", "em"]].to_numpy().tolist() == [
        [1, 0.25, 0],
        [3, 0.75, 2 / 3],
    ]
    assert qa.coverage(results)["em"].to_dict() == {0.25: 1, 0.5: 1, 0.75: 2 / 3, 1: 0.5}
    assert qa.runners_up(results)["share"].tolist() == [0, 0.5]
    assert qa.no_answer_curve(results)["em"].to_dict() == {-np.inf: 0.25, 0: 0.5, 0.25: 0.75, 0.5: 0.75, 0.75: 0.5}


@pytest.mark.parametrize("table", ["calibration", "coverage", "runners_up", "no_answer_curve"])
def test_confidence_tables_say_when_there_is_none(results, table):
    with pytest.raises(qa.InputError, match="These results have no"):
        getattr(qa, table)(results)


def test_compare(results, starter, capsys):
    fixed_when_what = results["prediction"].mask(results["question_type"] == "what", results["answers"].str[0])
    other = qa.evaluate(
        starter,
        dict(zip(starter["id"], fixed_when_what.mask(results.index == 0, "nonsense"), strict=True)),
        name="guess",
    )
    comparison = qa.compare(results, other[:300][::-1])
    assert "300 questions in common" in capsys.readouterr().err
    assert comparison.names == ("guess", "guess (2)")
    fixed = len(results[:300].query("em == 0 and question_type == 'what'"))
    assert comparison.counts[["fixed", "broken"]].tolist() == [fixed, 1] and comparison.counts.sum() == 300
    assert comparison.difference.loc["em", "change"] == pytest.approx((fixed - 1) / 300)
    assert comparison.flow.loc["correct", "not_in_passage"] == 1
    assert (comparison.slices.index[0], comparison.slices["against_rest"].iloc[0]) == (
        "question_type == 'what'",
        "more",
    )
    assert qa.compare(results, results).slices.empty
    with pytest.raises(qa.InputError, match="two answers"):
        qa.compare(pd.concat([results, other]), other)
    with pytest.raises(qa.InputError, match="twice"):
        qa.compare(pd.concat([results, results]), other)
