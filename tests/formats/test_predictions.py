import json

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.formats.predictions import load_no_answer_scores, load_predictions, own_predictions, write_predictions
from tests.formats.files import load, saved
from tests.helpers import question

TABLE = [{"id": "0012", "prediction": "None"}, {"id": "7", "prediction": ""}]


@pytest.mark.parametrize(
    "content",
    [
        '{"0012": "None", "7": ""}',
        '[{"id": "0012", "prediction_text": "None"}, {"id": 7, "prediction_text": "", "no_answer_probability": 0.9}]',
        '{"0012": [{"text": "None", "probability": 0.7}], "7": [{"text": "", "probability": 1.0}]}',
        "\ufeffRun 3\r\nID;Prediction\r\n0012;None\r\n;\r\n7;\r\n",
        "\n".join(map(json.dumps, TABLE)),
    ],
)
def test_every_format_gives_the_same_answers(home, content):
    (home / "p").write_bytes(content.encode())
    assert {id_: answer.text for id_, answer in load_predictions(home / "p").items()} == {"0012": "None", "7": ""}


def test_an_id_may_be_a_headers_name():
    assert load_predictions({"query": "Oslo"})["query"].text == "Oslo"


def test_a_dataframe():
    assert load_predictions(pd.DataFrame(TABLE))["0012"].text == "None"


def test_an_n_best_list_gives_confidence_runners_up_and_a_no_answer_score():
    ranked = [
        {"text": text, "probability": share, "start_logit": 1} for text, share in (("a", 0.5), ("b", 0.3), ("", 0.2))
    ]
    assert load_predictions({"q": ranked})["q"] == qa.Answer("q", "a", None, 0.5, [("b", 0.3), ("", 0.2)], 0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"q": "a", "q": "b"}', "duplicate id or key 'q'"),
        ("id,prediction\nq,a\nq,b", "line 3: duplicate id q"),
        ('{"data": []}', "arguments are swapped"),
        ("id,context,question,answer\nq,a,b,a", "arguments are swapped"),
        ('{"q": [["a"], "b"]}', "id q: expected the prediction to be text"),
        ("id,prediction,confidence\nq,a,high", "line 2: expected the confidence to be a plain number"),
        ('{"other": "a"}', "no id in common"),
    ],
)
def test_broken_predictions(home, content, cause):
    (home / "p.txt").write_text(content)
    with pytest.raises(qa.InputError, match=rf"p\.txt.*{cause}"):
        qa.evaluate([question("a", "a")], home / "p.txt")


def test_a_missing_prediction_scores_zero_and_is_reported(capsys):
    results = qa.evaluate([question("a fox", "fox", 2), question("a fox", [], id="absent")], {"q": "fox", "extra": ""})
    assert results[["em", "kind"]].to_numpy().tolist() == [[1, "correct"], [0, "missing"]]
    notices = capsys.readouterr().err
    assert "no prediction for 1 question, scored 0 (absent)" in notices and "ignored 1 prediction" in notices


def texts(answers):
    return {id_: answer.text for id_, answer in answers.items()}


@pytest.mark.parametrize(
    "content",
    [
        [{"id": "a", "score": 0.9, "start": 4, "end": 8, "answer": "Oslo"}, {"id": "b", "score": 0.1, "answer": ""}],
        [{"id": "a", "prediction_text": ["Oslo", "Bergen"]}, {"id": "b", "prediction_text": []}],
        {"a": ["Oslo", "Bergen"], "b": []},
        {"a": {"question": "Where?", "answer": "Oslo"}, "b": {"question": "Who?", "answer": ""}},
        b"id,prediction,em,kind\na,Oslo,1,correct\nb,,1,correct\nc,,0,missing\n",
        {"predictions": [{"id": "a", "text": "Oslo"}, {"id": "b", "text": ""}]},
        b"id,prediction\na,['Oslo' 'Bergen']\nb,[]\n",
        b"id,question,answer,gold\na,Where?,Oslo,Bergen\nb,Who?,,Ada\n",
    ],
)
def test_other_libraries_predictions(home, content):
    assert texts(load_predictions(saved(home, content))) == {"a": "Oslo", "b": ""}


@pytest.mark.parametrize("text", ['{"city": "Oslo"}', "['cut", "[1] says Oslo"])
def test_a_written_answer_with_brackets_is_scored_as_given(text):
    assert load_predictions([{"id": "q", "prediction": text}])["q"].text == text


def test_null_is_missing_while_a_blank_cell_abstains(home, capsys):
    assert texts(load_predictions({"a": None, "b": ""})) == {"b": ""}
    rows = [question("a", [], id="a", prediction=None), question("a", [], id="b", prediction="")]
    assert texts(own_predictions(qa.load_dataset(load(home, rows)))) == {"b": ""}
    assert texts(load_predictions(pd.read_csv(saved(home, b"id,prediction\na,x\nb,\n")))) == {"a": "x", "b": ""}
    assert "read NaN" in capsys.readouterr().err


def test_predictions_without_ids_are_matched_by_question():
    data = qa.load_dataset(
        [question("a", "a", id="1"), question("b", "b", id="2"), question("c", "c", id="3", question="Why?")]
    )
    rows = [{"question": "Why?", "response": "z"}, {"question": "Which?", "context": "b", "response": "y"}]
    assert texts(load_predictions(rows, data)) == {"3": "z", "2": "y"}


def test_predictions_that_fit_several_questions_are_refused():
    data = qa.load_dataset([question("a", "a", id="1"), question("b", "b", id="2")])
    with pytest.raises(qa.InputError, match=r"row 1: .*'Which\?' is asked of several passages"):
        load_predictions([{"question": "Which?", "response": "y"}], data)


def test_saved_answers_skip_failures_and_refuse_a_newer_format(home):
    line = {"format": 2, "model": "m", "content": "0", "id": "a", "prediction": "x", "extras": {"seconds": 1}}
    lines = [line | {"prediction": None, "failed": True}, line, line | {"id": "b", "failed": True}]
    assert load_predictions(saved(home, lines)) == {"a": qa.Answer("a", "x", alternatives=[], extras={"seconds": 1})}
    with pytest.raises(qa.InputError, match="format 3 need a newer"):
        load_predictions(saved(home, [line | {"format": 3}]))


@pytest.mark.parametrize("content", [{"a": -4.25, "b": 1}, b"id,null_odds\na,-4.25\nb,1\n"])
def test_no_answer_scores_are_not_answers(home, content):
    assert load_no_answer_scores(saved(home, content)) == {"a": -4.25, "b": 1}
    with pytest.raises(qa.InputError, match=r"look like no-answer scores.*no_answer=, or --no-answer"):
        load_predictions(home / "data.txt")
    with pytest.raises(qa.InputError, match="id a: expected the no-answer score to be a plain number"):
        load_no_answer_scores({"a": "Oslo"})


def test_numbers_that_are_answers_still_score():
    assert texts(load_predictions({"a": 1990, "b": 7.0})) == {"a": "1990", "b": "7"}
    assert texts(load_predictions({"q": 3.5}, qa.load_dataset([question("3.5 km", "3.5")]))) == {"q": "3.5"}


@pytest.mark.parametrize(
    ("content", "swapped"),
    [
        ({"q": "Oslo"}, True),
        ({"q": [{"text": "Oslo", "probability": 1}]}, True),
        (b"id,prediction\nq,Oslo\n", True),
        ([{"id": "q", "answer": "Oslo", "score": 0.9}], True),
        (b"id,context,ask,answer\nq,a,Where?,a\n", False),
        ({"frage": "Wo?", "antwort": "Oslo"}, False),
    ],
)
def test_swapped_arguments_are_named_only_for_predictions(home, content, swapped):
    with pytest.raises(qa.InputError) as error:
        load(home, content)
    assert ("arguments are swapped" in str(error.value)) == swapped


def test_files_are_found_under_the_home_folder(home):
    write_predictions({"q": "a"}, home / "answers.json")
    saved(home, [question("a", "a")])
    assert texts(load_predictions("answers.json")) == {"q": "a"} and len(qa.load_dataset("data.txt")) == 1


@pytest.mark.parametrize("content", [{"data": []}, {"question": "Which?", "answer": "a"}, b"id,prediction\nq,a\n"])
def test_writing_replaces_only_its_own_kind(home, content):
    write_predictions({"q": "b"}, saved(home, {"q": "a"}))
    assert texts(load_predictions(home / "data.txt")) == {"q": "b"}
    before = saved(home, content).read_bytes()
    with pytest.raises(qa.InputError, match="left as it is"):
        write_predictions({"q": "b"}, home / "data.txt")
    assert (home / "data.txt").read_bytes() == before
