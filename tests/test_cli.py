import json

import pytest

import qa_lab as qa
from qa_lab import cli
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
    assert list(predictions) == ["1", "2"] and predictions["1"] in "Ada wrote it."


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


def test_new_keeps_the_users_changes(qa_lab, home):
    qa_lab("new work")
    (home / "work/01_train.ipynb").write_text("mine")
    qa_lab("new work")
    assert len(list((home / "work").glob("*.ipynb"))) == 8 and (home / "work/01_train.ipynb").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score answers.json data.csv", "swapped"),
        ("score absent.csv answers.json", "no file absent.csv"),
        ("report data.csv answers.json -o answers.json", "also an input"),
        ("report data.csv answers.json --tags absent.db", "no tag store"),
    ],
)
def test_bad_input_is_one_line_and_a_non_zero_exit(qa_lab, command, cause):
    finished = python("from qa_lab.cli import main; main()", *command.split())
    assert finished.returncode == 1 and cause in finished.stderr and len(finished.stderr.splitlines()) == 1
