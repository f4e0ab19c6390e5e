import json
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.formats.datasets import examples_of
from qa_lab.models.settings import Settings
from qa_lab.training import epochs
from qa_lab.training.epochs import Stepper
from qa_lab.training.lessons import label, split, trainable, with_golds
from tests.helpers import question

TINY = {"units": 8, "dimensions": 16, "epochs": 2, "batch_size": 20, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def data(starter):
    return starter.head(70)


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "unbroken"
    return folder, qa.train("s-bidaf", data, out=folder, dev=data.head(10), **TINY)


def assert_same_weights(model, other):
    for name, values in model.get_weights().items():
        if name != "output/scores/bias":  # the softmax ignores it, so its gradient is rounding, which Adam magnifies
            np.testing.assert_allclose(other.get_weights()[name], values, atol=1e-4, err_msg=name)


def test_a_run_learns_and_leaves_a_record(unbroken, data):
    folder, model = unbroken
    record = json.loads((folder / "record.json").read_text())
    assert record["history"][1]["loss"] < record["history"][0]["loss"]
    assert (record["format_version"], record["finished"], record["settings"]["units"]) == (2, True, 8)
    assert {path.name for path in folder.glob("[!.]*")} == {"record.json", "weights.safetensors", "dev_scores.parquet"}
    assert record["dev"]["span"]["f1"] == pytest.approx(100 * qa.evaluate(data.head(10), model)["f1"].mean(), abs=1e-3)


def test_an_interrupted_run_resumes_to_the_same_weights(unbroken, data, monkeypatch):
    step, numbers = Stepper.step, []

    def interrupt_once(self, *arguments, number, **options):
        numbers.append(number)
        if numbers == [0, 1, 2, 3, 4]:
            raise KeyboardInterrupt
        return step(self, *arguments, number=number, **options)

    monkeypatch.setattr(Stepper, "step", interrupt_once)
    monkeypatch.setattr(epochs, "SAVE_EVERY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        qa.train("s-bidaf", data, out="run", **TINY)
    assert_same_weights(unbroken[1], qa.train("s-bidaf", data, out="run", **TINY))
    assert numbers == [0, 1, 2, 3, 4, 4, 5]


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(unbroken, data, home):
    code = f"""
import qa_lab as qa, qa_lab.training.epochs as epochs
epochs.measure = lambda *_: __import__("time").sleep(600)
epochs.SAVE_EVERY_SECONDS = 0
qa.train("s-bidaf", qa.load_dataset().head(70), out="run", **{TINY})
"""
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            while not (home / "run/resume.safetensors").exists():
                assert process.poll() is None
                time.sleep(0.02)
            with pytest.raises(qa.InputError, match="Another process"):
                qa.train("s-bidaf", data, out="run", **TINY)
        finally:
            process.kill()
    assert_same_weights(unbroken[1], qa.train("s-bidaf", data, out="run", **TINY))


def test_a_finished_run_is_not_trained_again_nor_overwritten(unbroken, data, monkeypatch):
    folder, model = unbroken
    monkeypatch.setattr(Stepper, "step", None)
    assert_same_weights(model, qa.train("s-bidaf", data, out=folder, **TINY))
    with pytest.raises(qa.InputError, match=r"the training data and epochs \(it was 2\) changed"):
        qa.train("s-bidaf", data.head(60), out=folder, **TINY | {"epochs": 3})
    with pytest.raises(qa.InputError, match="not a run folder"):
        qa.train("s-bidaf", data, out=folder.parent, **TINY)


@pytest.fixture
def scripted(monkeypatch):
    """Training without TensorFlow's cost: a step adds one to a weight, and the held-out scores are as listed."""

    def step(self, *_, **__):
        self.network.pointer.hidden.bias.assign_add(np.ones(TINY["units"]))
        return 1.0

    def script(*scores):
        held_out_scores, measured = iter(scores), []

        def measure(model, rows):
            measured.append((model.get_weights(), rows))
            return {"span": {"em": 0, "f1": next(held_out_scores), "f1_low": 0, "f1_high": 100}}

        monkeypatch.setattr(epochs, "measure", measure)
        return measured

    monkeypatch.setattr(Stepper, "step", step)
    return script


@pytest.mark.parametrize("finished", [True, False])
def test_after_a_csv_is_corrected_the_same_call_says_so_and_keeps_the_run(data, home, scripted, finished):
    def files(folder):
        return {path.name: path.read_bytes() for path in (home / folder).glob("[!.]*")}

    sheet = data[["context", "question"]].assign(answer=data["answers"].str[0])
    sheet.to_csv(home / "mine.csv", index=False)
    train = partial(qa.train, "s-bidaf", "mine.csv", out="run", **TINY)
    scripted(*[1, 2] if finished else [1])
    with suppress(StopIteration):  # with no score for its second epoch, the run breaks off
        train()
    before = files("run")
    assert ("resume.safetensors" in before) != finished
    with pytest.raises(qa.InputError, match=r"run, held_out_share \(it was 0.04\) changed"):
        train(held_out_share=0.5)

    sheet.loc[0, "question"] += " Exactly?"
    sheet.to_csv(home / "mine.csv", index=False)
    with pytest.raises(qa.InputError, match=r"the training data changed.*another folder as out, or rename"):
        train()
    assert files("run") == before
    (home / "run").rename(home / "earlier")
    scripted(1, 2)
    assert train().record["data"] != qa.load_model("earlier").record["data"]


def test_early_stopping_keeps_the_best_epoch_and_augmentation_never_sees_held_out_rows(unbroken, data, scripted):
    measured, seen = scripted(1, 5, 9, 8, 7, 99), []

    def augment(rows, seed):
        seen.append((rows, seed))
        return rows.head(10)

    model = qa.train("s-bidaf", data, out="run", augment=augment, init=unbroken[1], **TINY | {"epochs": 9})
    assert (len(model.record["history"]), model.record["best_epoch"], len({seed for _, seed in seen})) == (4, 2, 4)
    assert not set(measured[0][1]["title"]) & {title for rows, _ in seen for title in rows["title"]}
    start = unbroken[1].get_weights()["output/hidden/bias"]
    np.testing.assert_allclose(model.get_weights()["output/hidden/bias"], start + 2, atol=1e-5)


def test_fine_tuning_keeps_the_starting_weights_unless_an_epoch_beats_them(unbroken, starter, scripted, capsys):
    (folder, start), mine = unbroken, starter.tail(48)
    scripted(58.6, 34.9, 58.6)
    model = qa.train("s-bidaf", mine, out="run", init=str(folder), units=8, dimensions=16, epochs=2)
    assert (model.identity, model.record["best_epoch"], model.trained_on(mine)) == (start.identity, 0, 0)
    assert qa.records("run").loc["run", ["epochs", "held_out_f1"]].tolist() == [2, 58.6]
    said = capsys.readouterr().err
    assert "keeps its weights" in said and "too few to choose" in said and "try learning_rate=" in said

    scripted(70, 80, 60)
    qa.train("s-bidaf", mine, out="lucky", init=start, **TINY)
    assert re.search(r"from 70.0 to 80.0 on the \d+ held-out questions. That could be luck", capsys.readouterr().err)

    scripted(34.9, 30)
    forced = qa.train("s-bidaf", mine, out="forced", init=start, keep_init=False, **TINY)
    assert forced.identity != start.identity
    assert forced.trained_on(starter) == start.trained_on(starter) + 48 - forced.record["data"]["held_out"]


@pytest.mark.parametrize(("init", "cause"), [("reader", "don't fit"), ("hf:a/b", "own models"), (len, "own models")])
def test_an_unusable_init_is_refused_before_the_folder_is_taken(data, home, init, cause):
    with pytest.raises(qa.InputError, match=cause):
        qa.train("s-bidaf", data, out="run", init=init, **TINY)
    assert not (home / "run").exists()


def test_another_init_or_augmentation_of_the_same_name_is_another_run(unbroken, data, scripted, capsys):
    def first(count):
        return lambda rows, seed: rows.head(count)

    scripted(1, 2, 3)
    train = partial(qa.train, "s-bidaf", data, out="run", **TINY)
    model, start = train(init=unbroken[1], augment=first(10)), qa.load_model(unbroken[0])
    capsys.readouterr()
    assert train(init=start, augment=first(10)).identity == model.identity
    assert "without knowing" not in capsys.readouterr().err
    with pytest.raises(qa.InputError, match="the augmentation changed"):
        train(init=start, augment=first(11))
    counts = iter(range(1, 9))
    train(init=start, augment=lambda rows, seed: rows.head(next(counts)))
    assert "without knowing whether its augmentation was the same" in capsys.readouterr().err
    start.network.weights[0].assign(start.network.weights[0] * 2)
    with pytest.raises(qa.InputError, match="init changed"):
        train(init=start, augment=first(10))


def test_a_model_knows_the_rows_it_trained_on_whatever_their_ids(unbroken, data, starter):
    training, held_out = split(data, 0.04)
    counts = [unbroken[1].trained_on(rows) for rows in (starter, training.head(5).assign(id=list("abcde")), held_out)]
    assert counts == [len(training), 5, 0]


def test_a_released_run_tells_what_it_can(starter, home, request, capsys):
    folder = shutil.copytree(request.config.rootpath / "tests/released/format_1/finished", home / "old")
    model = qa.load_model("old")
    assert (model.trained_on(starter.head(20)), model.trained_on(starter.tail(20))) == (10, 0)
    (folder / "record.json").write_text(json.dumps(model.record | {"init": "old", "augment": "<lambda>"}))
    settings = {"units": 4, "dimensions": 8, "epochs": 2, "batch_size": 4, "held_out_share": 0.25}
    qa.train("s-bidaf", starter.head(20), out="old", init="old", augment=lambda rows, seed: rows, **settings)
    assert capsys.readouterr().err.count("Reusing old") == 2


def test_training_leaves_the_users_random_state_alone(data, scripted):
    scripted(1, 2)
    python_state, numpy_state = random.getstate(), np.random.get_state()[1].copy()
    qa.train("s-bidaf", data, out="run", **TINY)
    assert random.getstate() == python_state and (np.random.get_state()[1] == numpy_state).all()


def test_an_unwritable_folder_is_named(data, home):
    (home / "file").touch()
    with pytest.raises(qa.InputError, match=r"file/run can't be written"):
        qa.train("s-bidaf", data, out="file/run", **TINY)


def test_training_needs_passages():
    with pytest.raises(qa.InputError, match="points at a span of a passage"):
        qa.train("s-bidaf", [{"question": "Who?", "answers": "Ada"}], out="run")


def test_runs_are_compared_question_by_question(unbroken, data, scripted, capsys):
    (folder, first), dev = unbroken, data.head(10)
    scripted(1, 2, 1, 2)
    second = qa.train("s-bidaf", data, out="runs/second", dev=dev, **TINY)
    qa.train("s-bidaf", data, out="runs/unscored", **TINY)
    table = qa.records([folder, "runs"], against="unbroken")
    expected = qa.compare(qa.evaluate(dev, first), qa.evaluate(dev, second)).difference.loc["f1"]
    assert table.loc["second", ["f1_change", "f1_change_low", "f1_change_high"]].tolist() == pytest.approx(
        (100 * expected[["change", "change_low", "change_high"]]).tolist()
    )
    assert np.isnan(table.loc["unscored", "f1_change"]) and "questions: unscored" in capsys.readouterr().err


def test_the_rate_warms_up_and_decays():
    settings = Settings(learning_rate=1.0, warmup_share=0.1, decay_share=0.5)
    assert [epochs.learning_rate(settings, done) for done in (0.05, 0.3, 0.75)] == [0.5, 1, 0.5]


def test_without_titles_passages_are_held_out(starter):
    training, held_out = split(starter.assign(title=""), 0.1)
    assert len(held_out) >= 32 and not set(training["context"]) & set(held_out["context"])


@pytest.mark.parametrize(
    ("context", "answer", "tokens"),
    [
        ("Built 1854–55.", "1854", "1854"),
        ("the 1850s boom", "1850", "1850s"),
        ("one two", "one", "one"),
        ("one two", "two", "two"),
        ("word " * 900 + "far away" + " word" * 300, "far away", "far away"),
    ],
    ids=range(5),
)
def test_labels_cover_the_answer_and_are_never_clipped(unbroken, context, answer, tokens):
    data = qa.load_dataset([question(context, answer, context.index(answer))])
    (pair,), ((first, last),) = label(data, unbroken[1].lexicon(examples_of(data)), Settings())
    assert context[pair.passage.spans[first, 0] : pair.passage.spans[last, 1]] == tokens
    assert len(pair.passage.words) <= 400


def test_an_answer_outside_the_passage_is_left_out_by_name(capsys):
    data = qa.load_dataset([question("a red fox", "red"), question("a red fox", "blue", id="odd")])
    capsys.readouterr()
    assert trainable(data, Settings())["id"].tolist() == ["q"] and "(odd)" in capsys.readouterr().err


def test_rows_with_no_gold_and_repeats_change_nothing_in_a_run(unbroken, data, starter, monkeypatch, capsys):
    def as_a_log(rows):
        unknown = starter.tail(3).assign(answers=None, answer_starts=[[]] * 3)
        return pd.concat([pd.concat([rows, unknown]).assign(prediction=text) for text in ("this", "that")])

    folder, model = unbroken
    monkeypatch.setattr(Stepper, "step", None)
    again = qa.train("s-bidaf", as_a_log(data), out=folder, dev=as_a_log(data.head(10)), **TINY)
    assert again.record == model.record and again.record["dev"]["questions"] == 10
    assert capsys.readouterr().err.count("with no gold: 3 questions") == 2


def test_the_transformer_learns_from_the_unanswerable_and_not_from_those_with_no_gold():
    golds = {"found": ["red"], "unanswerable": [], "unknown": None}
    data = qa.load_dataset([question("a red fox", answers, id=id_) for id_, answers in golds.items()])
    rows = trainable(with_golds(data, "training"), Settings(encoder="transformer"))
    assert rows["id"].tolist() == ["found", "unanswerable"]


@pytest.mark.parametrize("which", ["data", "dev"])
def test_a_table_with_no_golds_is_refused_before_the_folder_is_taken(data, home, which):
    tables = {"data": data, which: data[["context", "question"]]}
    with pytest.raises(qa.InputError, match="70 questions with no gold"):
        qa.train("s-bidaf", out="run", **tables, **TINY)
    assert not (home / "run").exists()
