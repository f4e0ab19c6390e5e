import os
import shutil

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.models import loading
from qa_lab.models.checkpoint import shipped_models
from tests.helpers import Matcher, python


@pytest.mark.parametrize("system", [None, len, Matcher(), {"q": "Oslo"}, [{"id": "q"}], pd.DataFrame({"id": ["q"]})])
def test_what_is_ready_is_given_back(system):
    assert qa.load_system(system) is system


def test_files_and_runs_are_found_where_they_were_saved(home):
    (home / "mine.csv").write_text("id,prediction\n")
    shutil.copytree(shipped_models()["baseline"], home / "runs/mine")
    assert qa.load_system("mine.csv") == home / "mine.csv"
    model = qa.load_system("runs/mine", decoder="argmax")
    assert (model.name, model.decoder) == ("mine", "argmax")


def test_bundled_answers_have_short_names(home, monkeypatch):
    (home / "answers").mkdir()
    for name in ("wordy.json", "terse.jsonl"):
        (home / "answers" / name).touch()
    monkeypatch.setattr(loading, "bundled", lambda name: home)
    assert [qa.load_system(f"starter/{name}").name for name in ("wordy", "terse")] == ["wordy.json", "terse.jsonl"]


@pytest.mark.parametrize("setting", ["raeder", "starter/absent", "absent.csv", "", 7])
def test_anything_else_lists_the_choices(setting):
    with pytest.raises(qa.InputError, match=r"predictions.*hf:org/name.*s-bidaf.*Received"):
        qa.load_system(setting)


@pytest.mark.parametrize(
    ("setting", "option"),
    [(len, {"decoder": "argmax"}), ("reader", {"prompt": "{question}"}), ("reader", {"abstain": True})],
)
def test_an_option_that_would_do_nothing_is_refused(setting, option):
    with pytest.raises(qa.InputError, match=next(iter(option))):
        qa.load_system(setting, **option)


def test_a_run_named_like_a_shipped_model_is_pointed_out(home, capsys):
    shutil.copytree(shipped_models()["ceos"], home / "baseline")
    assert qa.load_model("baseline").record["preset"] == "baseline"
    assert str(home / "baseline") in capsys.readouterr().err


def test_without_a_framework_files_still_load_and_a_model_says_what_it_needs(home):
    (home / "mine.json").write_text("{}")
    code = """
import sys
sys.modules["tensorflow"] = sys.modules["torch"] = None
import qa_lab as qa
print(qa.load_system("mine.json").name, "reader" in qa.records().index)
for ask in (lambda: qa.load_model("reader"), lambda: qa.train("reader", "starter", out="run"), lambda: qa.load_model("hf:a/b")):
    try:
        ask()
    except qa.InputError as error:
        print(error)
"""
    files, model, training, hub = python(code).stdout.splitlines()
    assert files == "mine.json True" and "need TensorFlow" in model and training == model
    assert "needs the torch extra" in hub


@pytest.mark.slow
def test_another_keras_backend_is_set_aside_for_this_process_only():
    code = "import os, qa_lab as qa; print(qa.load_model('baseline').name, os.environ['KERAS_BACKEND'])"
    finished = python(code, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert finished.stdout.split() == ["baseline", "jax"] and "despite KERAS_BACKEND=jax" in finished.stderr


@pytest.mark.slow
def test_keras_already_on_another_backend_is_explained():
    pytest.importorskip("torch")
    finished = python(
        "import keras, qa_lab as qa; qa.load_model('baseline')", env=os.environ | {"KERAS_BACKEND": "torch"}
    )
    assert "already imported on torch" in finished.stderr.splitlines()[-1]


def test_a_predictions_file_is_read_from_home_first_and_named_for_its_path(starter, home, monkeypatch):
    row = starter.iloc[0]
    for folder, answer in ((home / "run1", row["answers"][0]), (home / "work/run1", "wrong")):
        folder.mkdir(parents=True)
        pd.DataFrame({"Ticket No": [row["id"]], "prediction": [answer]}).to_csv(folder / "mine.csv", index=False)
    monkeypatch.chdir(home / "work")
    results = qa.evaluate(starter.head(1), qa.load_system("run1/mine.csv"), columns={"id": "Ticket No"})
    assert results.loc[0, ["model", "em"]].tolist() == ["run1/mine", 1]
