import json
import subprocess
import sys
import time

import numpy as np
import pytest

import qa_lab as qa
from qa_lab.formats.datasets import examples_of
from qa_lab.models.settings import Settings
from qa_lab.training import fit
from qa_lab.training.data import label, split, trainable
from qa_lab.training.stepper import Stepper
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
    assert (record["format_version"], record["finished"], record["settings"]["units"]) == (1, True, 8)
    assert {path.name for path in folder.glob("[!.]*")} == {"record.json", "weights.safetensors"}
    assert record["dev"]["span"]["f1"] == pytest.approx(100 * qa.evaluate(data.head(10), model)["f1"].mean(), abs=1e-3)


def test_an_interrupted_run_resumes_to_the_same_weights(unbroken, data, monkeypatch):
    step, numbers = Stepper.step, []

    def interrupt_once(self, *arguments, number, **options):
        numbers.append(number)
        if numbers == [0, 1, 2, 3, 4]:
            raise KeyboardInterrupt
        return step(self, *arguments, number=number, **options)

    monkeypatch.setattr(Stepper, "step", interrupt_once)
    monkeypatch.setattr(fit, "SAVE_EVERY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        qa.train("s-bidaf", data, out="run", **TINY)
    assert_same_weights(unbroken[1], qa.train("s-bidaf", data, out="run", **TINY))
    assert numbers == [0, 1, 2, 3, 4, 4, 5]


def test_a_killed_run_resumes_to_the_same_weights(unbroken, data, home):
    code = f"""
import qa_lab as qa, qa_lab.training.fit as fit
fit.measure = lambda *_: __import__("time").sleep(600)
fit.SAVE_EVERY_SECONDS = 0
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
    with pytest.raises(qa.InputError, match="different run, with epochs=2, other training data"):
        qa.train("s-bidaf", data.head(60), out=folder, **TINY | {"epochs": 3})
    with pytest.raises(qa.InputError, match="not a run folder"):
        qa.train("s-bidaf", data, out=folder.parent, **TINY)


def test_early_stopping_keeps_the_best_epoch_and_augmentation_never_sees_held_out_rows(unbroken, data, monkeypatch):
    held_out_scores, snapshots, seen = iter([5, 9, 8, 7, 99]), [], []

    def scripted(model, rows):
        snapshots.append(model.get_weights())
        assert not set(rows["title"]) & set(seen[-1][0]["title"])
        return {"span": {"em": 0, "f1": next(held_out_scores), "f1_low": 0, "f1_high": 100}}

    def augment(rows, seed):
        seen.append((rows, seed))
        return rows.head(10)

    monkeypatch.setattr(fit, "measure", scripted)
    model = qa.train("s-bidaf", data, out="run", augment=augment, init=unbroken[1], **TINY | {"epochs": 9})
    assert (len(model.record["history"]), model.record["best_epoch"], len({seed for _, seed in seen})) == (4, 2, 4)
    np.testing.assert_array_equal(model.get_weights()["output/hidden/kernel"], snapshots[1]["output/hidden/kernel"])
    np.testing.assert_allclose(
        snapshots[0]["output/hidden/kernel"], unbroken[1].get_weights()["output/hidden/kernel"], atol=0.021
    )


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
    data = qa.load_dataset([question(context, answer)])
    (pair,), ((first, last),) = label(data, unbroken[1].lexicon(examples_of(data)), Settings())
    assert context[pair.passage.spans[first, 0] : pair.passage.spans[last, 1]] == tokens
    assert len(pair.passage.words) <= 400


def test_an_answer_outside_the_passage_is_left_out_by_name(capsys):
    data = qa.load_dataset([question("a red fox", "red"), question("a red fox", "blue", id="odd")])
    capsys.readouterr()
    assert trainable(data)["id"].tolist() == ["q"] and "(odd)" in capsys.readouterr().err
