import json

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.core.protocol import content_hash
from qa_lab.formats.predictions import load_no_answer_scores, write_predictions
from tests.formats.files import answers_in, load, saved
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
    assert {id_: answer.text for id_, answer in answers_in(home / "p").items()} == {"0012": "None", "7": ""}


def test_an_id_may_be_a_headers_name():
    assert answers_in({"query": "Oslo"})["query"].text == "Oslo"


def test_a_dataframe():
    assert answers_in(pd.DataFrame(TABLE))["0012"].text == "None"


def test_an_n_best_list_gives_confidence_runners_up_and_a_no_answer_score():
    ranked = [
        {"text": text, "probability": share, "start_logit": 1} for text, share in (("a", 0.5), ("b", 0.3), ("", 0.2))
    ]
    assert answers_in({"q": ranked})["q"] == qa.Answer("q", "a", None, 0.5, [("b", 0.3), ("", 0.2)], 0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"q": "a", "q": "b"}', "duplicate id or key 'q'"),
        ("ticket,prediction\nq,a", "column for id. It has ticket, prediction"),
        (
            '{"data": [{"paragraphs": [{"context": "a", "qas": [{"id": "q", "question": "?"}]}]}]}',
            "arguments are swapped",
        ),
        ("id,context,question,answer\nq,a,b,a", "arguments are swapped"),
        ('{"q": [["a"], "b"]}', "id q: expected the prediction to be text"),
        ("id,prediction,confidence\nq,a,high", "line 2.*expected the confidence to be a plain number"),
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
    assert "(absent)" in notices and "ignored 1 prediction" in notices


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
        b"id,question,answer,gold\na,Where?,Oslo,Bergen\nb,Where?,,Ada\n",
    ],
)
def test_other_libraries_predictions(home, content):
    assert texts(answers_in(saved(home, content))) == {"a": "Oslo", "b": ""}


@pytest.mark.parametrize("text", ['{"city": "Oslo"}', "['cut", "[1] says Oslo"])
def test_a_written_answer_with_brackets_is_scored_as_given(text):
    assert answers_in([{"id": "q", "prediction": text}])["q"].text == text


def test_null_is_missing_while_a_blank_cell_abstains(home, capsys):
    assert texts(answers_in({"a": None, "b": ""})) == {"b": ""}
    rows = [question("a", [], id="a", prediction=None), question("a", [], id="b", prediction="")]
    assert texts(answers_in(None, qa.load_dataset(load(home, rows)))) == {"b": ""}
    assert texts(answers_in(pd.read_csv(saved(home, b"id,prediction\na,x\nb,\n")))) == {"a": "x", "b": ""}
    assert "read NaN" in capsys.readouterr().err


def test_predictions_without_ids_are_matched_by_question():
    data = qa.load_dataset(
        [question("a", "a", id="1"), question("b", "b", id="2"), question("c", "c", id="3", question="Why?")]
    )
    rows = [{"question": "Why?", "response": "z"}, {"question": "Which?", "context": "b", "response": "y"}]
    assert texts(answers_in(rows, data)) == {"3": "z", "2": "y"}


def test_predictions_that_fit_several_questions_are_refused():
    data = qa.load_dataset([question("a", "a", id="1"), question("b", "b", id="2")])
    with pytest.raises(qa.InputError, match=r"row 1: .*'Which\?' is asked of several passages"):
        answers_in([{"question": "Which?", "response": "y"}], data)


def test_saved_answers_skip_failures_and_refuse_a_newer_format(home):
    line = {
        "format": 2,
        "model": "m",
        "content": content_hash("", "Where?"),
        "id": "a",
        "prediction": "x",
        "extras": {"seconds": 1},
    }
    lines = [line | {"prediction": None, "failed": True}, line, line | {"id": "b", "failed": True}]
    assert answers_in(saved(home, lines)) == {"a": qa.Answer("a", "x", alternatives=[], extras={"seconds": 1})}
    with pytest.raises(qa.InputError, match="format 3 need a newer"):
        answers_in(saved(home, [line | {"format": 3}]))


@pytest.mark.parametrize("content", [{"a": -4.25, "b": 1}, b"id,null_odds\na,-4.25\nb,1\n"])
def test_no_answer_scores_are_not_answers(home, content):
    assert load_no_answer_scores(saved(home, content)) == {"a": -4.25, "b": 1}
    with pytest.raises(qa.InputError, match=r"look like no-answer scores.*no_answer=, or --no-answer"):
        answers_in(home / "data.txt")
    with pytest.raises(qa.InputError, match="id a: expected the no-answer score to be a plain number"):
        load_no_answer_scores({"a": "Oslo"})


def test_numbers_that_are_answers_still_score():
    assert texts(answers_in(pd.DataFrame({"id": ["a"], "prediction": [1.5]}))) == {"a": "1.5"}
    assert texts(answers_in({"a": 1990, "b": 7.0})) == {"a": "1990", "b": "7"}
    assert texts(answers_in({"q": 3.5}, qa.load_dataset([question("3.5 km", "3.5")]))) == {"q": "3.5"}


@pytest.mark.parametrize(
    "content",
    [
        {"q": "Oslo"},
        {"q": [{"text": "Oslo", "probability": 1}]},
        b"id,prediction\nq,Oslo\n",
        [{"id": "q", "answer": "Oslo", "score": 0.9}],
    ],
)
def test_predictions_are_refused_as_the_dataset(home, content):
    with pytest.raises(qa.InputError, match="arguments are swapped"):
        load(home, content)


def test_data_with_no_predictions_is_refused_with_its_own_columns(home):
    file = saved(home, b"query,gold,said\nWhen?,noon,noon\n")
    with pytest.raises(qa.InputError, match=r"It has query, gold, said\."):
        qa.evaluate(file)
    assert qa.evaluate(file, columns={"prediction": "said"})["em"][0] == 1


def test_a_bad_cell_beside_the_golds_is_named_by_its_line_in_the_file(home):
    content = b"id,question,gold,prediction,confidence\na,A?,x,x,1\na,A?,y,x,1\nb,B?,x,x,high\n"
    with pytest.raises(qa.InputError, match=r"line 4 \(id b\).*confidence"):
        qa.evaluate(saved(home, content))


def test_files_are_found_under_the_home_folder(home):
    write_predictions({"q": "a"}, home / "answers.json")
    saved(home, [question("a", "a")])
    assert texts(answers_in("answers.json")) == {"q": "a"} and len(qa.load_dataset("data.txt")) == 1


@pytest.mark.parametrize("content", [{"data": []}, {"question": "Which?", "answer": "a"}, b"id,prediction\nq,a\n"])
def test_writing_replaces_only_its_own_kind(home, content):
    write_predictions({"q": "b"}, saved(home, {"q": "a"}))
    assert texts(answers_in(home / "data.txt")) == {"q": "b"}
    before = saved(home, content).read_bytes()
    with pytest.raises(qa.InputError, match="left as it is"):
        write_predictions({"q": "b"}, home / "data.txt")
    assert (home / "data.txt").read_bytes() == before


QUESTIONS = [
    {"Ref": "7", "question": "When?", "answer": "noon", "level": 2},
    {"Ref": "8", "question": "Who?", "answer": "Ada", "level": 3},
]


def test_each_path_applies_to_the_file_that_has_it(home):
    file = saved(home, b"Ticket No,Said,level,Checked\n8,Ada,3,yes\n7,six,2,no\n")
    data = qa.load_dataset(QUESTIONS, columns={"id": "Ref"})
    results = qa.evaluate(data, file, columns={"id": "Ticket No", "prediction": "Said"})
    assert results[["id", "em", "checked"]].to_numpy().tolist() == [["7", 0, "no"], ["8", 1, "yes"]]
    assert (roles.own_columns(results), roles.extra_outcomes(results)) == (["level"], ["checked"])
    nested = saved(home, {"run": {"items": [{"ref": 8, "answer": {"said": "Ada"}}]}})
    results = qa.evaluate(QUESTIONS, nested, rows="run.items", columns={"id": "ref", "prediction": "answer.said"})
    assert results["kind"].tolist() == ["missing", "correct"]
    with pytest.raises(qa.InputError, match=r"no Ticket.*Ref, question.*ref, answer\.said"):
        qa.evaluate(QUESTIONS, nested, rows="run.items", columns={"id": "Ticket"})


def test_answers_to_other_questions_under_the_same_ids_are_refused(starter):
    data = starter.head(3).assign(id=list("012"))
    golds = dict(zip(data["question"], data["answers"].str[0], strict=True))
    results = qa.evaluate(data, lambda question: golds[question], save="saved.jsonl")
    for predictions in ("saved.jsonl", results, results[["id", "question", "prediction"]]):
        assert qa.evaluate(data, predictions)["em"].all()
        with pytest.raises(qa.InputError, match="2 other questions"):
            qa.evaluate(data.assign(id=list("021")), predictions)
    prompts = results[["id", "prediction"]].assign(input="Q: " + data["question"].str.upper() + "\nA:")
    assert qa.evaluate(data, prompts)["em"].all()
    assert qa.evaluate(data, prompts.assign(input="search terms"), columns={"question": ""})["em"].all()


def test_saved_answers_belong_to_the_passages_that_were_read():
    data = qa.load_dataset([question("A fox.", "fox")])
    retrieved = data.assign(passages=[["A hen.", "A fox."]])
    results = qa.evaluate(retrieved, lambda question, context: "fox", save="saved.jsonl")
    for questions in (retrieved, results):
        assert qa.evaluate(questions, "saved.jsonl")["gold_rank"][0] == 2
    with pytest.raises(qa.InputError, match="on other data"):
        qa.evaluate(data.assign(passages=[["A fox."]]), "saved.jsonl")


def test_files_of_one_name_are_different_systems(home):
    for run in ("run1", "run2"):
        write_predictions({"q": "a"}, home / run / "predictions.json")
        assert qa.evaluate([question("a", "a")], f"{run}/predictions.json")["model"][0] == f"{run}/predictions"


@pytest.mark.parametrize(
    "total", ["Total,,,1.25,", ",TOTAL:,,,", "Average,62%", "TOTAL,2 questions,-,n/a,1/2", ",Total correct,,$-2,"]
)
def test_a_row_of_totals_and_a_missing_confidence_are_ordinary(home, total):
    file = saved(
        home, f"id,question,prediction,confidence,gold\n7,When?,noon,0.5,noon\n8,Who?,Total,n/a,Ada\n{total}\n".encode()
    )
    for results in (qa.evaluate(file), qa.evaluate(qa.load_dataset(QUESTIONS, columns={"id": "Ref"}), file)):
        assert results[["em", "confidence"]].fillna(-1).to_numpy().tolist() == [[1, 0.5], [0, -1]]


@pytest.mark.parametrize(
    ("further", "holds"),
    [
        ({}, False),
        ({"passages": ["Oslo won."]}, False),
        ({"response": "Oslo"}, True),
        ({"contexts": ["Oslo won."], "answer": "Oslo"}, True),
    ],
)
def test_a_dataset_says_whether_it_holds_answers(further, holds, capsys):
    assert qa.holds_answers([{"question": "Who won?", "ground_truth": "Oslo"} | further]) == holds
    assert not capsys.readouterr().err
