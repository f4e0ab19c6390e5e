import json
import os

import pytest

import qa_lab as qa
from qa_lab import cli
from qa_lab.core.folders import bundled
from tests.helpers import Matcher, python


@pytest.fixture
def qa_lab(monkeypatch, capsys, home):
    monkeypatch.chdir(home)
    (home / "data.csv").write_text(
        "id,Body,question,answer\n1,Ada wrote it.,Who wrote it?,Ada\n2,It was 1840.,When was it?,1840\n"
    )
    (home / "answers.json").write_text('{"1": "Ada", "2": "was 1840"}')

    def run(command, *more, stream="out"):
        monkeypatch.setattr("sys.argv", ["qa-lab", *command.split(), *more])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or getattr(capsys.readouterr(), stream)

    return run


def test_score(qa_lab):
    scores = json.loads(qa_lab("score data.csv answers.json --json --column context=Body"))
    assert scores == {"exact_match": 50, "f1": pytest.approx(250 / 3), "total": 2, "missing": 0}
    assert "83.333333" in qa_lab("score data.csv answers.json --column context=Body")


def test_grounding_is_counted_compared_and_reported_with_no_golds(qa_lab, home):
    (home / "log.csv").write_text("id,context,question\n1,Ada wrote it.,Who?\n2,It was 1840.,When?\n")
    (home / "new.json").write_text('{"1": "Ada", "2": "It was 1799."}')
    scores = json.loads(qa_lab("score log.csv new.json --grounding --json"))
    assert scores == {"total": 2, "missing": 0, "no_gold": 2, "flagged": 1, "unchecked": 0}
    compared = json.loads(qa_lab("compare log.csv answers.json new.json --grounding --json"))
    assert (compared["flagged"], compared["broken"]) == ({"before": 0, "after": 1}, 1)
    assert "0 → 1" in qa_lab("compare data.csv answers.json new.json --grounding --markdown --column context=Body")
    assert qa_lab("compare log.csv answers.json new.json --grounding --max-broken 0") == cli.GATE_FAILED
    qa_lab("report log.csv new.json answers.json --grounding")
    assert "The grounding check flags 1 of 2 answers" in (home / "report.html").read_text("utf-8")


def test_score_gives_a_range_and_names_the_commonest_kind_of_loss(qa_lab, home):
    rows = ["Who?,Ada,Ada,yes", "When?,1840,I don't know,no", "Where?,Oslo,I don't know,no", "Why?,Rain,A storm,"]
    (home / "log.csv").write_text("\n".join(["question,answer,prediction,ok", *rows]))
    assert "Of its 3 losses, the commonest kind is refusal, with 2 (67%)" in qa_lab("score log.csv")
    text = qa_lab("score log.csv --verdicts ok")
    assert "25.000000 to 50.000000" in text and "2 answers known to be wrong, the commonest kind is refusal" in text
    scores = json.loads(qa_lab("score log.csv --verdicts ok --json"))
    assert (scores["undecided"], scores["judged"], scores["judged_at_most"]) == (1, 25, 50)


def test_whole_output_scores_the_working_too(qa_lab, home):
    (home / "marked.json").write_text('{"1": "<think>Bo?</think> Ada", "2": "1840"}')
    for option, exact in {"": 100, "--whole-output": 50}.items():
        options = f"--column context=Body {option}"
        assert json.loads(qa_lab(f"score data.csv marked.json --json {options}"))["exact_match"] == exact
        assert (
            json.loads(qa_lab(f"compare data.csv answers.json marked.json --json {options}"))["exact_match"]["after"]
            == exact
        )
        qa_lab(f"report data.csv marked.json {options}")
        assert f"gets {exact // 50} of 2" in (home / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("option", "abstain"), [("", None), ("--abstain", True), ("--no-abstain", False)])
def test_predict_leaves_abstaining_to_the_data_unless_told(qa_lab, monkeypatch, option, abstain):
    given = {}
    monkeypatch.setattr(qa, "load_model", lambda name, **options: given.update(options) or Matcher())
    qa_lab(f"predict any data.csv --column context=Body {option}")
    assert given["abstain"] is abstain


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
    (home / "answers.csv").write_text("id,Said\n1,Ada\n2,was 1840\n")
    qa_lab(
        "report data.csv answers.csv -o r.html --tags tags.db --model s-bidaf --column context=Body --column prediction=Said"
    )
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
    [("both.csv", ["both"]), ("data.csv answers.json new/answers.json", ["answers", "new/answers"])],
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


def test_score_makes_up_no_figure_without_golds_and_takes_a_column_of_verdicts(qa_lab, home):
    (home / "log.csv").write_text("question,prediction,ok\nWho?,Ada,true\nWhen?,1840,false\nWhy?,Love,true\nHow?,So,\n")
    assert json.loads(qa_lab("score log.csv --json")) == {"total": 4, "missing": 0, "no_gold": 4}
    scores = json.loads(qa_lab("score log.csv --json --verdicts ok"))
    assert scores["judged"] == pytest.approx(200 / 3) and "exact_match" not in scores


def test_score_keeps_stacked_systems_apart_and_gives_pass_at_k(qa_lab, home):
    answers = {"steady": ["Ada", "Ada", "Bo", "Bo"], "erratic": ["Ada", "Bo", "Bo", "Ada"]}
    lines = [f"{name},Who is {at // 2}?,Ada,{text}" for name in answers for at, text in enumerate(answers[name])]
    (home / "stack.csv").write_text("\n".join(["model,question,answer,prediction", *lines]))
    scores = json.loads(qa_lab("score stack.csv --json"))
    keys = ("exact_match", "total", "questions", "pass@2", "all_of_2")
    assert {name: [own[key] for key in keys] for name, own in scores.items()} == {
        "steady": pytest.approx([50, 4, 2, 50, 50]),
        "erratic": pytest.approx([50, 4, 2, 100, 0]),
    }
    assert set(answers) < set(qa_lab("score stack.csv").splitlines())


def test_score_takes_a_retriever_with_no_golds_or_answers(qa_lab, home):
    rows = [
        {"question": "Who?", "gold_passages": [{"id": "a"}, {"id": "b"}], "passages": [{"id": id_} for id_ in "acb"]}
    ]
    (home / "run.json").write_text(json.dumps(rows))
    scores = json.loads(qa_lab("score run.json --json"))
    assert [scores[key] for key in ("any@1", "recall@1", "recall@3")] == [100, 0, 100] and "exact_match" not in scores


def test_rows_and_dotted_columns_reach_the_data_and_the_predictions(qa_lab, home):
    cases = [{"vars": {"q": "Who?"}, "gold": "Ada", "reply": {"said": "Ada"}}]
    (home / "nested.json").write_text(json.dumps({"run": {"cases": cases}}))
    options = "--rows run.cases --column question=vars.q --column answers=gold --column prediction=reply.said"
    assert json.loads(qa_lab(f"score nested.json --json {options}"))["exact_match"] == 100
    (home / "tickets.csv").write_text("Ticket No,Said\n2,1840\n1,Bo\n")
    options = ["--column", "context=Body", "--column", "id=Ticket No", "--column", "prediction=Said"]
    assert json.loads(qa_lab("score data.csv tickets.csv --json", *options))["exact_match"] == 50


def test_files_of_one_name_share_no_tags_and_name_brings_back_those_under_another(qa_lab, home, monkeypatch, capsys):
    runs, given = ["run1/predictions.json", "run2/predictions.json"], []
    for path in runs:
        (home / path).parent.mkdir()
        (home / path).write_text('{"1": "Bo", "2": "1840"}')
    first, second = (qa.evaluate("data.csv", path, columns={"context": "Body"}) for path in runs)
    qa.TagStore("new.db").tag(first.iloc[0], "boundary")
    assert [qa.category_shares(rows, "new.db")["n"].sum() for rows in (first, second)] == [1, 0]

    qa.TagStore("old.db").tag(first.assign(model="predictions").iloc[0], "boundary")
    command = f"report data.csv {' '.join(runs)} --tags old.db --column context=Body"
    assert "--name 'predictions'" in qa_lab(command, stream="err")
    monkeypatch.setattr(qa, "report", lambda tables, path, **options: given.extend(tables))
    qa_lab(f"{command} --name predictions")
    assert [qa.category_shares(rows, "old.db")["n"].sum() for rows in given] == [1, 0]


def test_what_is_written_under_a_name_is_read_back_by_it(qa_lab, home, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(working := tmp_path_factory.mktemp("working"))
    monkeypatch.setattr(qa, "load_model", lambda *names, **options: lambda question, context: "Ada")
    qa_lab("predict any data.csv -o out.json --column context=Body")
    qa_lab("report data.csv out.json -o out.html --column context=Body")
    assert (home / "out.json").exists() and (home / "out.html").exists() and not list(working.iterdir())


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


def test_compare_takes_each_systems_own_column_of_verdicts(qa_lab, home):
    for name, verdict in {"old": "true", "new": "false"}.items():
        (home / f"{name}.csv").write_text(f"id,prediction,ok\n1,Someone,{verdict}\n2,Then,true\n")
    assert qa_lab("compare data.csv old.csv new.csv --verdicts ok --max-broken 0 --column context=Body") == 3
    (home / "labelled.csv").write_text("id,question,answer,ok\n1,Who wrote it?,Ada,true\n2,When was it?,1840,true\n")
    assert "a column of the data" in qa_lab("compare labelled.csv answers.json answers.json --verdicts ok")


def test_compare_prints_what_broke_in_each_form(compare):
    answers = {"1": "<b>|it", "2": "1840"}
    text = compare(answers, "--max-broken 0")[1]
    assert "From old/answers to new/answers" in text and "1 fixed, 1 broken" in text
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


def test_new_leaves_no_part_of_a_notebook_when_the_disk_fills(qa_lab, home, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(qa.InputError, match="No space left"):
        patch.setattr(os, "fsync", full)
        cli.new(home / "work")
    assert not list((home / "work").iterdir())


def test_new_copies_every_notebook(qa_lab, home):
    qa_lab("new work")
    shipped = {path.name for path in bundled("notebooks").glob("*.ipynb")}
    assert {path.name for path in (home / "work").iterdir()} == shipped > {"01_train.ipynb"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score answers.json data.csv", "swapped"),
        ("score absent.csv answers.json", "no file absent.csv"),
        ("score data.csv --column context=Body", "--column prediction="),
        ("compare data.csv answers.json absent.json --column context=Body", "absent.json"),
        ("compare data.csv answers.json answers.json --max-drop nan --column context=Body", "0 or more"),
        ("report data.csv answers.json -o answers.json", "left as it is"),
        ("report data.csv answers.json --tags absent.db", "no tag store"),
        ("score data.csv answers.json --column context=Body --judge --verdicts ok", "both"),
        ("score data.csv answers.json --column context=Body --verdicts ok", "ok"),
        ("score data.csv answers.json --layout nothing", "nothing"),
        ("predict s-bidaf starter -o data.csv", "left as it is"),
        ("predict s-bidaf starter --prompt {question}", "writes its answer"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(qa_lab, command, cause):
    message = qa_lab(command)  # given a text to exit with, Python prints it and exits with 1
    assert message.startswith("qa-lab: ") and cause in message and "\n" not in message
