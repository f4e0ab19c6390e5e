"""Files that other people's tools and datasets wrote."""

import pytest

import qa_lab as qa
from qa_lab.core import roles

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "rows", "em", "outcomes"),
    [
        ("inspect_guide.json", 3, 0, ["model_graded_fact", "total_time"]),
        ("inspect_popularity.eval", 10, 0.8, []),
        ("ragas_elastic.csv", 4, 0, ["context_precision", "faithfulness", "context_recall"]),
    ],
)
def test_tools_results(real_data, name, rows, em, outcomes):
    results = qa.evaluate(real_data / "tools" / name)
    assert (len(results), results["em"].mean(), roles.extra_outcomes(results)) == (rows, em, outcomes)


@pytest.mark.parametrize(("name", "rows"), [("drop.json", 19), ("quoref.json", 4)])
def test_questions_with_one_span_each_load(real_data, name, rows):
    assert qa.load_dataset(real_data / "tools" / name)["answers"].map(len).tolist() == [1] * rows


def test_morehopqa_needs_both_of_its_passages(real_data):
    data = qa.load_dataset(real_data / "retrieval/morehopqa.json.gz")
    assert data["gold_passages"].map(len).tolist() == [2] * 150 and "passages" not in data
    only_first = qa.evaluate(data.assign(passages=data["gold_passages"].str[:1]), lambda question, context: "wrong")
    assert set(only_first["stage"]) == {"partly_retrieved"}


def test_samples_with_no_ids_are_grouped_by_question(real_data):
    data = qa.load_dataset(real_data / "repeats/sac3-nq.jsonl.gz")
    assert data.groupby("id")["sample"].agg(list).tolist() == [list(range(10))] * 250
