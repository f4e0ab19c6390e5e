import json

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.formats.predictions import load_predictions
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
