"""Files that the release at commit 2f8bf1d wrote. They never change, and every later release must open them whole.

`expected.json` holds what that release read from them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qa_lab as qa

FILES = Path(__file__).parent / "format_2"
EXPECTED = json.loads((FILES / "expected.json").read_text("utf-8"))
EVENTS = sum(EXPECTED["actions"].values())
SETTINGS = {"units": 4, "dimensions": 8, "epochs": 2, "batch_size": 4, "held_out_share": 0.25}


@pytest.fixture(autouse=True)
def copies(home, monkeypatch):
    shutil.copytree(FILES, home, dirs_exist_ok=True)
    monkeypatch.chdir(home)


@pytest.fixture(scope="module")
def tagged(starter):
    """The table that the store's tags were made on: the first twelve losses of seed 0, and five by the second person."""
    return qa.evaluate(starter.head(30), qa.load_system("starter/smollm2"))


@pytest.fixture(params=["tags.db", "tags.csv", "tags.jsonl"])
def tags(request):
    """The store, or a new one that was given its export."""
    if request.param == "tags.db":
        return qa.TagStore("tags.db")
    store = qa.TagStore("new.db")
    assert store.import_file(request.param) == EVENTS
    return store


def cells(table, names):
    return {
        name: json.loads(table[name].to_json(orient="values", date_format="iso", double_precision=15)) for name in names
    }


def counts(shares):
    return shares["n"][shares["n"] > 0].to_dict()


def loss_ids(table):
    return sorted(qa.sample_losses(table, len(table))["id"])


def test_tags_notes_and_categories_are_all_there(tags):
    assert tags.to_frame()[["id", "model", "by", "category", "note"]].to_numpy().tolist() == EXPECTED["tags"]
    assert list(tags.categories.items()) == list(EXPECTED["categories"].items())
    assert tags.history()["action"].value_counts().to_dict() == EXPECTED["actions"]


def test_tags_find_their_rows_and_are_still_a_random_sample(tags, tagged):
    shares = qa.category_shares(tagged, tags, by="first", seed=0)
    assert counts(shares) == {
        "boundary": 1,
        "attention": 1,
        "knowledge": 2,
        "multi_sentence": 1,
        "acceptable": 2,
        "numbers": 2,
        "echo": 3,
    }
    assert shares.loc["echo", "share_low"] < shares.loc["echo", "share"] == 0.25 < shares.loc["echo", "share_high"]


def test_imported_tags_stay_the_second_persons(tags, tagged):
    theirs = counts(qa.category_shares(tagged, tags, by="second"))
    assert theirs == {"attention": 1, "knowledge": 1, "acceptable": 1, "verbose": 2}
    disagreements = qa.agreement(tagged, tags, "first", "second").disagreements
    assert sorted(disagreements["id"]) == ["mali-2-1", "mali-2-3", "voyager-1-1"]


def test_checks_correct_the_judges_score(tags):
    corrected = qa.corrected_score(qa.load_results("judged.parquet"), tags, seed=0, by="first").iloc[0]
    assert corrected[["n", "judged", "agreement"]].tolist() == pytest.approx([12, 17 / 30, 10 / 12])
    assert corrected["score"] == pytest.approx(0.548735, abs=1e-6)


def test_tags_on_a_repeated_question_find_their_answers(tags):
    """The file has no ids, so the release gave the question's second answer the id `<hash>-2`."""
    results = qa.evaluate("repeated.csv")
    for prediction, category in {"At noon": "knowledge", "At dusk": "numbers"}.items():
        row = results[results["prediction"] == prediction]
        assert counts(qa.category_shares(row, tags, by="first")) == {category: 1}


@pytest.mark.parametrize("export", ["tags.csv", "tags.jsonl", "theirs.csv"])
def test_the_store_knows_what_it_has_exported_or_imported(export):
    tags = qa.TagStore("tags.db")
    assert tags.import_file(export) == 0
    assert tags.to_frame()["by"].value_counts().to_dict() == {"first": 15, "second": 5}


@pytest.mark.parametrize("export", ["tags.csv", "tags.jsonl"])
def test_the_store_takes_more_tags_and_replaces_its_export(export, tagged):
    tags = qa.TagStore("tags.db")
    tags.tag(tagged.query("id == 'mali-2-4'").iloc[0], "echo", note=None, by="first")
    tags.export(export)
    again = qa.TagStore("new.db")
    assert again.import_file(export) == EVENTS + 1
    assert again.to_frame().iloc[-1][["id", "category", "note"]].tolist() == ["mali-2-4", "echo", "not sure yet"]


def test_the_next_undo_skips_the_merge_that_was_undone(tagged):
    tags = qa.TagStore("tags.db")
    tags.undo_rename(by="first")
    now = counts(qa.category_shares(tagged, tags, by="first", seed=0))
    assert (now["dates"], now["echo"], now["attention"]) == (2, 3, 1)


ANSWERED = ["id", "prediction", "confidence", "passages", "latency", "route", "em", "gold_rank", "stage"]


def test_saved_answers_are_reused_and_the_failed_call_is_made_again():
    asked = []

    def pipeline(question):
        asked.append(question)
        return {"answer": "green", "passages": ["Its sign is painted green."]}

    results = qa.evaluate("questions.jsonl", pipeline, save="answers.jsonl")
    assert asked == ["What colour is the café's sign?"]
    assert results.loc[6, "prediction"] == "green"
    kept = {name: EXPECTED["retrieval"][name][:6] + EXPECTED["retrieval"][name][7:] for name in ANSWERED}
    assert cells(results.drop(index=6), ANSWERED) == kept


def test_saved_answers_serve_as_predictions():
    results = qa.evaluate("questions.jsonl", "answers.jsonl")
    assert cells(results, ANSWERED) == {name: EXPECTED["retrieval"][name] for name in ANSWERED}
    assert results.loc[6, "kind"] == "missing"


def test_saved_verdicts_are_reused_and_the_failed_call_is_made_again():
    asked = []

    def holds_gold(question, golds, prediction):
        asked.append(prediction)
        return 0.25, "asked again"

    judged = qa.judge(qa.load_results("retrieval.jsonl"), using=holds_gold, save="verdicts.jsonl")
    assert asked == ["books", "No idea, sorry"]  # a user's judge now sees refusals too
    assert judged.loc[1:3, ["judge_score", "judge_correct", "judge_reason"]].to_numpy().tolist() == [
        [0.75, True, "holds the gold"],
        [0.0, False, "lacks the gold"],
        [0.25, False, "asked again"],
    ]


@pytest.mark.parametrize(
    "file", ["judged.parquet", "judged.jsonl", "retrieval.jsonl", "blamed.parquet", "own_judge.parquet"]
)
def test_saved_results_come_back_cell_for_cell_and_can_be_saved_again(file, starter):
    table, expected = qa.load_results(file), EXPECTED[Path(file).stem]
    data = starter.head(30) if file.startswith("judged") else qa.load_dataset("questions.jsonl")
    assert cells(table, expected) == expected
    assert table["context"].tolist() == data["context"].tolist()
    qa.save_results(table, file)
    assert qa.load_results(file).equals(table)


@pytest.mark.parametrize("read", ["load_results", "evaluate"])
@pytest.mark.parametrize("file", ["judged.parquet", "judged.jsonl"])
def test_the_judges_verdicts_still_decide(file, read):
    judged, saved = getattr(qa, read)(file), EXPECTED["judged"]
    rejected = [id_ for id_, right in zip(saved["id"], saved["judge_correct"], strict=True) if not right]
    assert loss_ids(judged) == sorted(rejected)
    assert qa.scores(judged).loc["smollm2", ["judged", "em"]].tolist() == pytest.approx([17 / 30, 0])


def test_an_answer_that_a_users_judge_failed_on_is_a_loss():
    assert loss_ids(qa.load_results("own_judge.parquet")) == ["q3", "q4", "q5", "q7"]


def test_retrieval_results_keep_their_recall_and_blame():
    blamed = qa.load_results("blamed.parquet")
    scores = qa.retrieval_scores(blamed)["score"]
    measures = ["recall@1", "recall@2", "mrr", "gain from a perfect retriever"]
    assert scores[measures].tolist() == pytest.approx([2 / 7, 4 / 7, 3 / 7, 2 / 8])
    assert counts(qa.stage_shares(blamed)) == {"not_retrieved": 1, "distracted": 1, "misread": 1, "unknown": 1}
    unjudged = qa.load_results("retrieval.jsonl")
    assert counts(qa.stage_shares(unjudged)) == {"not_retrieved": 1, "misread": 3, "unknown": 1}


def test_a_users_own_columns_keep_their_types():
    blamed = qa.load_results("blamed.parquet")
    assert blamed.query("priority > 'low'")["asked_on"].dt.day.tolist() == [2, 4, 6, 8]


def test_a_finished_run_loads_and_is_not_trained_again(starter, home):
    before = {file.name: file.read_bytes() for file in (home / "finished").iterdir()}
    again = qa.train("s-bidaf", starter.head(20), out="finished", dev=starter.tail(10), **SETTINGS)
    for model in (qa.load_model("finished"), again):
        assert qa.evaluate(starter.head(20), model)["prediction"].tolist() == EXPECTED["finished_predictions"]
        assert model.trained_on(starter.head(30).iloc[::-1]) == 10
    assert {name: (home / "finished" / name).read_bytes() for name in before} == before


def test_a_finished_run_keeps_its_scores(home):
    shutil.copytree(home / "finished", home / "runs/finished")
    shutil.copytree(home / "finished", home / "runs/copy")
    record = qa.records("runs", against="copy").loc["finished"]
    assert record[["epochs", "held_out_f1", "f1", "argmax_f1", "f1_change"]].tolist() == [2, 1.667, 1.429, 1.081, 0]


def test_an_interrupted_run_resumes_to_the_same_losses(starter, capsys):
    resumed = qa.train("s-bidaf", starter.head(20), out="interrupted", **SETTINGS)
    assert "Resuming interrupted at step 4" in capsys.readouterr().err
    losses = [[epoch["loss"] for epoch in run.record["history"]] for run in (resumed, qa.load_model("finished"))]
    np.testing.assert_allclose(*losses, atol=1e-3)
