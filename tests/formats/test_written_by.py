"""Files that the tools themselves wrote. written_by/README.md says what they hold."""

from pathlib import Path

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles

FILES = Path(__file__).parent / "written_by"


@pytest.mark.parametrize(
    ("name", "has_scores"),
    [
        ("ragas_results.csv", True),
        ("ragas_dataset.jsonl", False),
        ("deepeval_test_run.json", True),
        ("deepeval_latest_test_run.json", True),
        ("deepeval_dataset.json", False),
        ("deepeval_dataset.csv", False),
    ],
)
def test_ragas_and_deepeval(name, has_scores):
    results = qa.evaluate(FILES / name)
    assert results["em"].fillna(-1).tolist() == [1, 0, 0, 0, 1, -1]
    assert results["stage"].tolist() == [
        "correct",
        "partly_retrieved",
        "misread",
        "not_retrieved",
        "correct",
        "unknown",
    ]
    assert qa.retrieval_scores(results)["score"][["recall@1", "recall@2"]].tolist() == [2 / 5, 3 / 5]
    assert ("exact_match" in roles.extra_outcomes(results)) == has_scores
    assert not has_scores or results["exact_match"][:5].tolist() == [1, 0, 0, 0, 0]


def test_inspects_epochs_are_repeats():
    results = qa.evaluate(FILES / "inspect_log.json")
    assert results["id"].tolist() == ["q1", "q2", "q3", "q4", "q5"] * 2
    assert results["sample"].tolist() == [0] * 5 + [1] * 5
    assert results["em"].tolist() == results["exact"].tolist() == [1, 0, 0, 0, 1, 1, 1, 1, 0, 0]
    zipped = qa.evaluate(FILES / "inspect_log.eval")
    pd.testing.assert_frame_equal(zipped.drop(columns="total_time"), results.drop(columns="total_time"))


def test_a_damaged_eval_file_is_named(home):
    content = (FILES / "inspect_log.eval").read_bytes()
    start = content.index(b"samples/q1_epoch_1.json") + 40
    for damaged in (content[:-99], content[:start] + bytes(99) + content[start + 99 :]):
        (home / "log.eval").write_bytes(damaged)
        with pytest.raises(qa.InputError, match=r"log\.eval"):
            qa.evaluate("log.eval")


def test_the_harness():
    results = qa.evaluate(FILES / "lm_eval_samples.jsonl")
    assert results["em"].tolist() == results["exact_match"].tolist() == [1, 0, 0, 0, 1]
    assert results["id"].tolist() == list("01234") and results["context"].ne("").all()
