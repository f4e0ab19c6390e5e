import json
import os

import pytest

import qa_lab as qa
from qa_lab import cli
from qa_lab.core.folders import bundled
from tests.helpers import python


@pytest.fixture
def qa_lab(monkeypatch, capsys, home):
    monkeypatch.chdir(home)
    (home / "data.csv").write_text(
        "id,Body,question,answer\n1,Ada wrote it.,Who wrote it?,Ada\n2,It was 1840.,When was it?,1840\n"
    )
    (home / "answers.json").write_text('{"1": "Ada", "2": "was 1840"}')

    def run(command):
        monkeypatch.setattr("sys.argv", ["qa-lab", *command.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or capsys.readouterr().out

    return run


def test_score(qa_lab):
    scores = json.loads(qa_lab("score data.csv answers.json --json --column context=Body"))
    assert scores == {"exact_match": 50, "f1": pytest.approx(250 / 3), "total": 2, "missing": 0}
    assert "83.333333" in qa_lab("score data.csv answers.json --column context=Body")


def test_train_then_predict_in_the_official_format(qa_lab, home):
    assert "held_out_f1" in qa_lab(
        "train baseline --train data.csv --out run --set units=4 --set epochs=1 --column context=Body"
    )
    qa_lab("predict run data.csv -o out.json --column context=Body")
    predictions = json.loads((home / "out.json").read_text())
    expected = qa.evaluate(qa.load_dataset("data.csv", columns={"context": "Body"}), qa.load_model("run"))
    assert predictions == dict(zip(["1", "2"], expected["prediction"], strict=True)) and all(predictions.values())
    qa_lab("train baseline --train data.csv --out more --init run --set units=4 --set epochs=1 --column context=Body")
    assert json.loads((home / "more/record.json").read_text())["init"] == "run"


def test_a_sweep_with_a_failed_run_prints_its_table_and_exits_non_zero(qa_lab, capsys):
    assert qa_lab("sweep baseline ceos --train starter --out runs --seed 1 --set vectors=absent.txt") == 1
    assert capsys.readouterr().out.count("InputError") == 2


def test_report(qa_lab, home):
    qa.TagStore().tag(
        qa.evaluate(qa.load_dataset("data.csv", columns={"context": "Body"}), "answers.json").iloc[1], "boundary"
    )
    qa_lab("report data.csv answers.json -o r.html --tags tags.db --model s-bidaf --column context=Body")
    page = (home / "r.html").read_text("utf-8")
    assert "commonest category is boundary" in page and "Next to answers, s-bidaf is" in page


def test_score_takes_saved_results_or_a_file_that_holds_its_predictions(qa_lab, home, monkeypatch):
    (home / "both.csv").write_text("question,answer,prediction\nWho wrote it?,Ada,It was Ada who wrote it.\n")
    assert json.loads(qa_lab("score both.csv --json"))["exact_match"] == 0
    assert json.loads(qa_lab("score both.csv --json --judge"))["judged"] == 100
    qa.save_results(qa.judge(qa.evaluate("both.csv")), "saved.parquet")
    (home / "elsewhere").mkdir()
    monkeypatch.chdir(home / "elsewhere")  # so the names are found under QA_LAB_HOME
    for arguments in ("saved.parquet", "both.csv saved.parquet"):
        assert json.loads(qa_lab(f"score {arguments} --json"))["judged"] == 100


@pytest.mark.parametrize(
    ("arguments", "names"),
    [("both.csv", ["both"]), ("data.csv answers.json new/answers.json", ["answers.json", "new/answers.json"])],
)
def test_report_is_given_judged_systems_with_names_of_their_own(qa_lab, home, monkeypatch, arguments, names):
    (home / "both.csv").write_text("question,answer,prediction\nWho wrote it?,Ada,It was Ada.\n")
    (home / "new").mkdir()
    (home / "new/answers.json").write_text('{"1": "It was Ada.", "2": "1840"}')
    given = []
    monkeypatch.setattr(qa, "report", lambda tables, path, **options: given.extend(tables))
    qa_lab(f"report {arguments} --judge")
    assert [table["model"].iloc[0] for table in given] == names and given[-1]["judge_correct"].all()


def test_score_gives_a_retrievers_recall(qa_lab, home):
    passages = [{"title": "", "text": text} for text in ("It rained.", "Ada wrote it.")]
    (home / "dpr.json").write_text(json.dumps([{"question": "Who wrote it?", "answers": ["Ada"], "ctxs": passages}]))
    scores = json.loads(qa_lab("score dpr.json --json"))
    assert [scores[key] for key in ("recall@1", "recall@2", "mrr")] == [0, 100, 50]


def test_score_applies_a_threshold_and_rules(qa_lab, home):
    (home / "odds.json").write_text('{"1": 2.5, "2": -1.5}')
    (home / "quoted.json").write_text('{"1": "«Ada»", "2": "1840"}', "utf-8")

    def exact_match(arguments):
        return json.loads(qa_lab(f"score data.csv {arguments} --json --column context=Body"))["exact_match"]

    assert [exact_match(f"answers.json --no-answer odds.json {more}") for more in ("", "--threshold 0")] == [50, 0]
    assert [exact_match(f"quoted.json {more}") for more in ("", "--rules mlqa-de")] == [50, 100]


@pytest.fixture
def compare(qa_lab, home, capsys):
    """Gives the exit status and the output, for new answers against old/answers.json."""

    def run(answers, options=""):
        for folder, content in {"old": {"1": "Ada", "2": "was 1840"}, "new": answers}.items():
            (home / folder).mkdir(exist_ok=True)
            (home / folder / "answers.json").write_text(json.dumps(content))
        ended = qa_lab(f"compare data.csv old/answers.json new/answers.json --column context=Body {options}")
        return (ended, capsys.readouterr().out) if isinstance(ended, int) else (0, ended)

    return run


@pytest.mark.parametrize(
    ("answers", "options", "status"),
    [
        ({"1": "it", "2": "1840"}, "", 0),
        ({"1": "it", "2": "1840"}, "--max-broken 0", 3),
        ({"1": "it", "2": "1840"}, "--max-broken 1", 0),
        ({"1": "it", "2": "was 1840"}, "--max-drop 50", 0),
        ({"1": "it", "2": "was 1840"}, "--max-drop 49.9", 3),
        ({"1": "Ada", "2": "It"}, "--max-drop 10", 3),
        ({"2": "1840"}, "--max-broken 0", 3),
        ({"1": "Ada"}, "--max-broken 0", 3),
        ({"1": "It was Ada.", "2": "It was in 1840."}, "--max-broken 0 --max-drop 0", 3),
        ({"1": "It was Ada.", "2": "It was in 1840."}, "--max-broken 0 --max-drop 0 --judge", 0),
        ({"1": "Ada"}, "--max-broken many", 2),
    ],
)
def test_compare_fails_by_its_limits(compare, answers, options, status):
    assert compare(answers, options)[0] == status


def test_compare_prints_what_broke_in_each_form(compare):
    answers = {"1": "<b>|it", "2": "1840"}
    text = compare(answers, "--max-broken 0")[1]
    assert "From old/answers.json to new/answers.json" in text and "1 fixed, 1 broken" in text
    assert "Failed: 1 question broke" in text and "Broken 1: Who wrote it?" in text
    assert "| 1 | Who wrote it? | Ada | Ada | &lt;b>\\|it |" in compare(answers, "--markdown")[1]
    printed = json.loads(compare({"2": "1840"}, "--json --max-broken 0")[1])
    assert [printed[key] for key in ("passed", "fixed", "broken", "missing")] == [False, 1, 1, 1]
    assert printed["broken_questions"] == [
        {"id": "1", "question": "Who wrote it?", "golds": ["Ada"], "before": "Ada", "after": None}
    ]
    assert printed["f1"]["change"] == pytest.approx(-100 / 3) and printed["f1"]["change_low"] == -100


def test_the_process_exits_with_the_gates_status_and_never_loads_tensorflow(qa_lab, home):
    (home / "new.json").write_text('{"1": "北京", "2": "1840"}', "utf-8")
    code = "import sys; sys.modules.update(tensorflow=None, keras=None); from qa_lab.cli import main; main()"
    command = "compare data.csv answers.json new.json --judge --max-broken 0 --column context=Body"
    finished = python(code, *command.split(), env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert finished.returncode == 3 and "Broken 1" in finished.stdout, finished.stderr


def test_new_keeps_the_users_copies_and_says_which_are_older(qa_lab, home, capsys, monkeypatch):
    (home / "shipped").mkdir()
    for name in "abcd":
        (home / f"shipped/{name}.ipynb").write_text('{"metadata": {"qa_lab": {"edition": 2}}}')
    monkeypatch.setattr(cli, "bundled", lambda name: home / "shipped")
    (home / "work").mkdir()
    mine = {"a": '{"metadata": {}}', "b": '{"cells": ["mine"], "metadata": {"qa_lab": {"edition": 2}}}', "c": "mine"}
    for name, content in mine.items():
        (home / f"work/{name}.ipynb").write_text(content)
    cli.new(home / "work")
    assert {name: (home / f"work/{name}.ipynb").read_text() for name in mine} == mine
    said = capsys.readouterr().err
    assert "Copied 1 notebook " in said and "newer editions of a.ipynb. " in said and "another folder" in said


def test_new_copies_every_notebook(qa_lab, home):
    qa_lab("new work")
    shipped = {path.name for path in bundled("notebooks").glob("*.ipynb")}
    assert {path.name for path in (home / "work").iterdir()} == shipped > {"01_train.ipynb"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score answers.json data.csv", "swapped"),
        ("score absent.csv answers.json", "no file absent.csv"),
        ("score data.csv --column context=Body", "column of predictions"),
        ("compare data.csv answers.json absent.json --column context=Body", "absent.json"),
        ("compare data.csv answers.json answers.json --max-drop nan --column context=Body", "0 or more"),
        ("report data.csv answers.json -o answers.json", "also an input"),
        ("report data.csv answers.json --tags absent.db", "no tag store"),
        ("predict s-bidaf starter -o data.csv", "left as it is"),
        ("predict s-bidaf starter --prompt {question}", "writes its answer"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(qa_lab, command, cause):
    message = qa_lab(command)  # given a text to exit with, Python prints it and exits with 1
    assert message.startswith("qa-lab: ") and cause in message and "\n" not in message
