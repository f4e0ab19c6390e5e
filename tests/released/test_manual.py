"""The examples in the released manual still run, given the files and names that they assume.

A server, SQuAD and the models on the Hugging Face hub have local stand-ins. The commands that install qa_lab or run
its benchmarks are left out, as they are no use of the package.
"""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab import cli

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def blocks(text):
    return re.findall(r"^```(?:python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


SECTIONS = re.split(r"^## ", (HERE / "manual.txt").read_text("utf-8"), flags=re.MULTILINE)[1:]
EXAMPLES = {section.splitlines()[0]: blocks(section) for section in SECTIONS}
COMMANDS = EXAMPLES["docs/command_line.md, commands"][0].splitlines()
NEED_TENSORFLOW = ["docs/attention.md", "docs/models.md", "docs/training.md"]
NEED_NOTHING = [
    "README.md",
    *(f"docs/{name}.md" for name in ("analysis", "data", "probes", "report", "results", "tags", "widgets")),
]


def run(section, **names):
    """Run a section's examples in order, and give the names that they leave."""
    names["__name__"] = "example"
    for code in EXAMPLES[section]:
        exec(compile(code, section, "exec"), names)
    return names


def is_run_by_test_docs(page):
    today = blocks((ROOT / page).read_text("utf-8")) if (ROOT / page).exists() else []
    return all(code in today for code in EXAMPLES[page])


def quick_or_slow(page):
    return pytest.param(page, marks=[pytest.mark.slow] if page in NEED_TENSORFLOW or is_run_by_test_docs(page) else [])


def write_json(name, value):
    Path(name).write_text(json.dumps(value), "utf-8")


def read_json(name):
    return json.loads(Path(name).read_text("utf-8"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.fixture
def rows(starter):
    """Two questions from each of four articles."""
    return starter.groupby("title").head(2).head(8).reset_index(drop=True)


@pytest.fixture
def files(rows):
    """The files that the examples name. The first system gets six of the eight questions, and the other gets five."""
    golds = dict(zip(rows["id"], rows["answers"].str[0], strict=True))
    for name in ("predictions.json", "accepted.json"):
        write_json(name, golds | dict.fromkeys(rows["id"][:2], "wrong"))
    for name in ("other.json", "new.json"):
        write_json(name, golds | dict.fromkeys(rows["id"][:3], "wrong"))
    questions = rows[["id", "title", "context", "question", "answers"]]
    questions.to_json("dev.json", orient="records")
    questions.to_json("challenge.jsonl", orient="records", lines=True)
    questions.assign(answers=list(golds.values())).to_csv("mine.csv", index=False)
    for name in ("ragas.csv", "ragas_results.csv"):
        shutil.copy(ROOT / "tests/formats/written_by/ragas_results.csv", name)


@pytest.fixture
def squad(files, home, monkeypatch):
    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: str(home / "dev.json"))


@pytest.fixture
def hub(rows):
    """Tiny random models in folders named as the hub's are. A folder of that name is read in the hub's place."""
    transformers = pytest.importorskip("transformers")
    words = re.findall(r"\w+|\S", " ".join(rows["context"]).lower())
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    reader = transformers.DistilBertConfig(vocab_size=len(pieces), dim=16, n_layers=1, n_heads=2, hidden_dim=16)
    writer = transformers.T5Config(
        vocab_size=len(pieces), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    transformers.set_seed(0)
    for folder, network in {
        "distilbert/distilbert-base-cased-distilled-squad": transformers.DistilBertForQuestionAnswering(reader),
        "google/flan-t5-small": transformers.T5ForConditionalGeneration(writer),
    }.items():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the one command that begins so, and give its exit status and its output."""

    def run_command(beginning):
        (line,) = (line for line in COMMANDS if line.startswith(f"qa-lab {beginning}"))
        monkeypatch.setattr("sys.argv", shlex.split(line.partition(" >> ")[0]))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, capsys.readouterr().out

    return run_command


@pytest.mark.parametrize("page", [quick_or_slow(page) for page in NEED_NOTHING + NEED_TENSORFLOW])
def test_a_page_that_assumes_nothing(page):
    run(page)


def test_a_server_as_the_system_and_the_judge(starter):
    golds, prompts = dict(zip(starter["question"], starter["answers"].str[0], strict=True)), []

    def server(request, timeout):
        """It knows when things happened, and nothing else."""
        prompts.append(prompt := json.loads(request.data)["messages"][0]["content"])
        if question := prompt.partition("Answer briefly: ")[2]:
            reply = f"Surely {golds[question]}" if question.startswith("When") else "Perhaps a zebra"
        else:
            reply = "Yes, it is." if "Surely" in prompt.splitlines()[-1] else "No, it isn't."
        return io.StringIO(json.dumps({"choices": [{"message": {"content": reply}}]}))

    names = run("docs/judging.md")
    names["urlopen"] = server
    for _ in range(2):
        judged = names["evaluate_and_judge"]("starter")
        assert judged["judge_correct"].tolist() == starter["question"].str.startswith("When").tolist()
        assert judged["latency"].notna().all() and len(prompts) == 2 * len(starter)


def test_retrieval_and_the_calls_in_its_text(files):
    names = run("docs/retrieval.md")
    assert qa.retrieval_scores(names["blamed"]).index[-1] == "gain from a perfect retriever"
    run("docs/retrieval.md, calls in its text", **names, before=names["results"], after=names["blamed"])


def test_the_gate_as_a_pytest_test(files, rows):
    golds = dict(zip(rows["question"], rows["answers"].str[0], strict=True))
    run("docs/command_line.md", my_system=lambda question, context: golds[question])["test_no_answer_breaks"]()
    with pytest.raises(AssertionError):
        run("docs/command_line.md", my_system=lambda question, context: "wrong")["test_no_answer_breaks"]()


@pytest.mark.slow
def test_fine_tuning(rows):
    run("docs/training.md, fine-tuning", qa=qa, rows=rows)
    assert qa.records("runs/mine").loc["mine", "learning_rate"] == 0.0004


@pytest.mark.slow
def test_a_sweep_on_a_local_cluster():
    pytest.importorskip("distributed")
    assert run("docs/training.md, sweeps", qa=qa)["table"]["error"].isna().tolist() == [True]


@pytest.mark.slow
def test_hugging_face_models(hub):
    assert run("docs/huggingface.md")["results"]["model"].tolist() == ["flan-t5-small"] * 8


def test_new(command):
    assert command("new")[0] == 0
    assert Path("work/00_start.ipynb").exists()


def test_score(command, files):
    status, output = command("score")
    assert status == 0
    assert json.loads(output).items() >= {"exact_match": 75, "f1": 75, "total": 8, "missing": 0}.items()


@pytest.mark.parametrize(("data", "system"), [("dev.json", "predictions"), ("ragas_results.csv", "ragas_results")])
def test_report(command, files, data, system):
    assert command(f"report {data}")[0] == 0
    assert system in Path("report.html").read_text("utf-8")


def test_compare(command, files, rows):
    status, output = command("compare")
    assert (status, [id_ for id_ in rows["id"] if id_ in output]) == (3, [rows["id"][2]])
    shutil.copy("accepted.json", "new.json")
    assert command("compare")[0] == 0


@pytest.mark.slow
def test_predict(command, squad, rows):
    assert command("predict reader")[0] == 0
    saved = qa.evaluate("dev.json", "answers.jsonl")
    assert read_json("predictions.json") == dict(zip(rows["id"], saved["prediction"], strict=True))
    assert saved["em"].any()


@pytest.mark.slow
def test_predict_with_a_prompt(command, hub, starter):
    assert command("predict hf:")[0] == 0
    assert list(read_json("predictions.json")) == starter["id"].tolist()


@pytest.mark.slow
def test_train(command, files):
    assert command("train")[0] == 0
    assert read_json("runs/mine/record.json")["init"] == "reader"


@pytest.mark.slow
def test_sweep(command, squad):
    status, output = command("sweep")
    table = pd.read_csv(io.StringIO(output))
    assert (status, table["preset"].value_counts().to_dict()) == (0, {"baseline": 4, "s-bidaf": 4})
