import json
import subprocess
import sys
import threading

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.helpers import Matcher, question


def test_none_is_missing_and_never_an_abstention(capsys):
    data = [question("A fox.", [], id="1"), question("A fox.", "fox", id="2")]
    results = qa.evaluate(data, lambda question, context: None)
    assert results["em"].tolist() == [0, 0] and set(results["kind"]) == {"missing"}
    assert "no prediction for 2 questions" in capsys.readouterr().err


def test_a_function_may_take_the_question_alone():
    results = qa.evaluate([{"question": "Oslo?", "answer": "Oslo"}], lambda question: question)
    assert results["em"].tolist() == [1]


def test_calls_overlap_and_answers_keep_their_questions(starter):
    together = threading.Barrier(4, timeout=30)

    def echo(question, context):
        together.wait()
        return question

    results = qa.evaluate(starter.head(8), echo, workers=4)
    assert results["prediction"].tolist() == results["question"].tolist()


@pytest.mark.parametrize("workers", [1, 3])
def test_a_failed_question_is_recorded_counted_and_retried(starter, home, capsys, workers):
    data, asked = starter.head(6), []

    def api(question, context):
        asked.append(question)
        if question == data["question"][2] and asked.count(question) == 1:
            raise TimeoutError("busy")
        return {"answer": "x", "latency": 0.5, "model": "v2"}

    options = {"save": "api.jsonl", "keep_going": True, "workers": workers}
    first = qa.evaluate(data, api, **options)
    assert first.loc[2, ["kind", "error"]].tolist() == ["missing", "TimeoutError"]
    assert first["error"].count() == 1 and "failed on 1 question" in capsys.readouterr().err
    second = qa.evaluate(data, api, **options)
    assert len(asked) == 7 and "error" not in second and set(second["prediction"]) == {"x"}
    assert second.loc[0, ["model", "latency", "returned_model"]].tolist() == ["api", 0.5, "v2"]
    assert roles.own_columns(second) == ["style"]
    pd.testing.assert_frame_equal(second, qa.evaluate(data, "api.jsonl"))


def test_a_failure_among_several_calls_stops_the_run_and_keeps_the_rest(starter, home):
    data, together = starter.head(3), threading.Barrier(3, timeout=30)

    def api(question, context):
        together.wait()
        return str(1 / (question != data["question"][0]))

    with pytest.raises(qa.InputError, match="ZeroDivisionError"):
        qa.evaluate(data, api, workers=3, save="api.jsonl")
    assert len((home / "api.jsonl").read_text().splitlines()) == 2


def test_answers_from_other_weights_or_options_are_refused(starter, capsys):
    model = Matcher()
    model.identity = "span"
    for _ in range(2):
        qa.evaluate(starter.head(3), model, save="a.jsonl")
    assert capsys.readouterr().err == ""
    model.identity = "argmax"
    with pytest.raises(qa.InputError, match="other weights or options"):
        qa.evaluate(starter.head(3), model, save="a.jsonl")
    qa.evaluate(starter.head(3), Matcher(), save="a.jsonl")
    assert "no telling whether the model has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [json.dumps(question("A fox.", "fox")), json.dumps(question("A fox.", "fox")) + "\n", '{"id": "q", "con', "a\nb"],
)
def test_save_leaves_any_other_file_whole(starter, home, content):
    (home / "one.jsonl").write_text(content)
    with pytest.raises(qa.InputError, match=r"one\.jsonl doesn't hold saved answers"):
        qa.evaluate(starter.head(1), lambda *_: "", save="one.jsonl")
    assert (home / "one.jsonl").read_text() == content


def test_two_processes_share_one_file_without_spoiling_it(home):
    code = """
import time, qa_lab as qa
data, evaluate = qa.load_dataset("starter").head(40), qa.evaluate
print(flush=True); input()
evaluate(data, lambda question, context: time.sleep(0.005) or question, save="both.jsonl")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    assert [process.communicate() and process.returncode for process in processes] == [0, 0]
    ids = [json.loads(line)["id"] for line in (home / "both.jsonl").read_text().splitlines()]
    assert len(ids) == len(set(ids)) == 40


def test_a_model_that_trained_on_the_rows_is_pointed_out(starter, capsys):
    model = Matcher()
    model.trained_on = lambda data: 2
    qa.evaluate(starter.head(3), model)
    assert "matcher was trained on 2 of these 3 questions" in capsys.readouterr().err


def test_no_answer_scores_and_a_threshold(home):
    data = [question("A red fox.", gold, id=str(at)) for at, gold in enumerate([[], "fox", "fox"])]
    answers = {"0": "red", "1": "fox", "2": [{"text": "", "probability": 0.6}, {"text": "fox", "probability": 0.4}]}
    (home / "null_odds.json").write_text('{"0": 3.5, "1": -4.25, "2": 0.5}')
    attached = qa.evaluate(data, answers, no_answer="null_odds.json")
    assert attached["no_answer"].tolist() == [3.5, -4.25, 0.5] and attached["em"].tolist() == [0, 1, 0]
    applied = qa.evaluate(data, answers, no_answer="null_odds.json", threshold=0.5)
    assert applied["prediction"].tolist() == ["", "fox", "fox"]
    assert qa.no_answer_curve(applied).equals(qa.no_answer_curve(attached))
    with pytest.raises(qa.InputError, match="needs no-answer scores"):
        qa.evaluate(data, {"0": "red"}, threshold=0)
