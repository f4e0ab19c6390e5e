"""Files that the release at commit 5fb5967 wrote. They never change, and every later release must open them whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qa_lab as qa

FILES = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FILES / "expected.json").read_text("utf-8"))
SETTINGS = {"units": 4, "dimensions": 8, "epochs": 2, "batch_size": 4, "held_out_share": 0.25}


@pytest.fixture(autouse=True)
def copies(home):
    shutil.copytree(FILES, home, dirs_exist_ok=True)


def assert_holds_the_released_tags(tags):
    tagged = tags.to_frame().query("category != ''").dropna(subset="category")
    assert tagged[["id", "by", "category", "note"]].to_numpy().tolist() == EXPECTED["tags"]
    assert list(tags.categories.items()) == list(EXPECTED["categories"].items())
    assert "not sure yet" in tags.history()["note"].tolist()


def test_a_tag_store_opens_and_takes_more_tags(starter, home):
    tags = qa.TagStore("tags.db")
    assert_holds_the_released_tags(tags)
    assert len(tags.history()) == EXPECTED["events"]
    losses = qa.sample_losses(qa.evaluate(starter.head(20), home / "answers.jsonl", name="first_word"), 8)
    tags.tag(losses.iloc[5], "numbers", by="first")
    counts = qa.category_shares(losses, qa.TagStore("tags.db"), by="first")["n"]
    assert counts[counts > 0].to_dict() == {"boundary": 1, "attention": 1, "knowledge": 2, "numbers": 2}


@pytest.mark.parametrize("export", ["tags.csv", "tags.jsonl"])
def test_an_export_imports_whole(export):
    tags = qa.TagStore("new.db")
    assert tags.import_file(export) == EXPECTED["events"]
    assert_holds_the_released_tags(tags)
    assert qa.TagStore("tags.db").import_file(export) == 0


def test_saved_answers_are_reused_and_added_to(starter):
    asked = []

    def first_word(question, context):
        asked.append(question)
        return "new"

    results = qa.evaluate(starter.head(22), first_word, save="answers.jsonl")
    assert asked == starter["question"][20:22].tolist()
    first, second = starter["context"][0].split()[:2]
    kept = results.loc[0, ["prediction", "confidence", "no_answer", "alternatives"]]
    assert kept.tolist() == [first, 0.25, 0.5, [(second, 0.125)]]


def test_a_challenge_set_loads(starter, home):
    cases = qa.load_dataset(home / "challenge.jsonl")
    assert cases["source_id"].tolist() == starter["id"][[0, 6]].tolist()
    assert cases["answers"].tolist() == [starter["answers"][0], []]
    assert cases["context"][0] == starter["context"][0] + " It rained that day."


def test_a_finished_run_loads_and_is_not_trained_again(starter, home):
    weights = (home / "finished/weights.safetensors").read_bytes()
    for model in (qa.load_model("finished"), qa.train("s-bidaf", starter.head(20), out="finished", **SETTINGS)):
        assert qa.evaluate(starter.head(20), model)["prediction"].tolist() == EXPECTED["finished_predictions"]
    assert (home / "finished/weights.safetensors").read_bytes() == weights
    assert qa.records("finished").loc["finished", "epochs"] == 2


def test_an_interrupted_run_resumes_to_the_same_losses(starter, capsys):
    resumed = qa.train("s-bidaf", starter.head(20), out="interrupted", **SETTINGS)
    assert "Resuming interrupted at step 4" in capsys.readouterr().err
    losses = [[epoch["loss"] for epoch in run.record["history"]] for run in (resumed, qa.load_model("finished"))]
    np.testing.assert_allclose(*losses, atol=1e-3)
