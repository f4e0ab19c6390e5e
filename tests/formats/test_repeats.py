import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.formats.files import FERRY, saved

DATA = [{"id": "a", "question": "When?", "answer": "noon"}, {"id": "b", "question": "Where?", "answer": "Bergen"}]


def answered(*predictions, **columns):
    """The two questions in turn."""
    return pd.DataFrame(DATA * (len(predictions) // 2)).assign(prediction=predictions, **columns)


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_answers_to_one_question_share_its_id(dropped):
    data = qa.load_dataset(answered("noon", "Oslo", "noon", "Bergen", label=[1, 0, 1, 1]).drop(columns=dropped))
    pd.testing.assert_frame_equal(qa.load_dataset(data), data)
    results = qa.evaluate(data)
    assert results["id"].tolist() == results["id"][:2].tolist() * 2
    assert results[["sample", "em"]].to_numpy().tolist() == [[0, 1], [0, 0], [1, 1], [1, 1]]
    assert roles.extra_outcomes(results) == ["label"]  # it differs between a question's answers
    assert qa.evaluate(results[1:])["sample"].tolist() == [0, 1, 1]


def test_without_answers_or_with_other_golds_a_repeated_question_has_its_own_id():
    row = {"question": "When?", "context": FERRY, "answer": "noon"}
    for rows in ([row, row], [row | {"prediction": "a"}, row | {"prediction": "b", "answer": "six"}]):
        first, second = (data := qa.load_dataset(rows))["id"]
        assert second == f"{first}-2" and "sample" not in data


def test_one_id_with_other_golds_and_answers_is_refused():
    with pytest.raises(qa.InputError, match=r"duplicate id a.*golds"):
        qa.load_dataset(answered(*"wxyz", answer=list("wxyz")))


@pytest.mark.parametrize(
    ("own", "kept_as"), [([2, 2, 1, 1], "sample"), (["dev"] * 4, "data_sample"), ([10, 20, 30, 40], "data_sample")]
)
def test_a_users_own_sample_column_keeps_its_values(own, kept_as):
    results = qa.evaluate(answered(*"wxyz", sample=own))
    assert results[kept_as].tolist() == own and not results.duplicated(["id", "sample"]).any()
    assert qa.evaluate(answered(*"wx", sample=own[:2]))["sample"].tolist() == own[:2]


@pytest.mark.parametrize(("header", "columns"), [("model", None), ("system", None), ("run", {"model": "run"})])
def test_a_column_that_names_the_system_splits_a_stack(header, columns):
    stack = answered("noon", "Oslo", "noon", "Bergen", **{header: ["old", "old", "new", "new"]})
    for results in (qa.evaluate(stack, columns=columns), qa.evaluate(DATA, stack, columns=columns)):
        assert results.groupby("model")["em"].mean().to_dict() == {"old": 0.5, "new": 1} and "sample" not in results
    with pytest.raises(qa.InputError, match="old, new"):
        qa.evaluate(stack, columns=columns, name="both")


def test_a_model_column_that_splits_nothing_is_the_users_own_unless_it_is_named():
    cars = answered("noon", "Oslo", model=["van", "bus"])
    assert qa.evaluate(cars)[["model", "data_model"]].to_numpy().tolist() == [
        ["predictions", "van"],
        ["predictions", "bus"],
    ]
    assert qa.evaluate(qa.load_dataset(cars, columns={"model": "model"}))["model"].tolist() == ["van", "bus"]


@pytest.mark.parametrize("key", ["id", "question"])
def test_a_predictions_file_may_repeat_some_questions_and_miss_others(home, key):
    file = saved(home, [{key: DATA[0][key], "prediction": text} for text in ("six", "noon")])
    rows = qa.evaluate(DATA, file)[["id", "sample", "kind"]].to_numpy().tolist()
    assert rows == [["a", 0, "other_answer"], ["a", 1, "correct"], ["b", 0, "missing"]]


def test_a_predictions_file_may_number_its_own_samples():
    results = qa.evaluate(DATA, answered(*"wxyz", sample=[1, 0, 0, 1])[["id", "prediction", "sample"]])
    assert results["sample"].tolist() == [1, 0, 0, 1] and not roles.extra_outcomes(results)


def test_a_system_is_asked_each_question_once():
    asked = []
    stack = answered(*"stuvwxyz", model=list("aaaabbbb"), label=range(8), level=["easy", "hard"] * 4)
    for data in (stack, qa.evaluate(stack)):
        results = qa.evaluate(data, lambda question: asked.append(question) or "noon")
        assert results["em"].tolist() == [1, 0] and roles.own_columns(results) == ["level"] and "label" not in results
    assert asked == ["When?", "Where?"] * 2


def test_a_reader_is_not_given_a_mix_of_several_retrievers_passages():
    stack = pd.DataFrame(DATA * 2).assign(model=list("aabb"), passages=[["One."], ["One."], [FERRY], [FERRY]])
    assert qa.evaluate(stack)["gold_rank"].notna().tolist() == [False, False, True, True]
    with pytest.raises(qa.InputError, match="several systems retrieved"):
        qa.evaluate(stack, lambda question, context: "noon")
