"""Start, resume or reuse a run, in a folder that holds no other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, function_name, notice
from qa_lab.core.writing import write_atomically, writing_to
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset
from qa_lab.models import checkpoint
from qa_lab.models.checkpoint import TrainedModel, digest, fingerprint
from qa_lab.models.loading import assemble, load_model, load_run
from qa_lab.models.predictor import Predictor
from qa_lab.models.settings import Settings, settings_for
from qa_lab.models.spans import require_passages
from qa_lab.training.epochs import RESUME, Augment, Progress, Run
from qa_lab.training.lessons import split, trainable, with_golds
from qa_lab.training.records import question_scores, summarise

FEWEST_HELD_OUT = 100  # with fewer questions, an F1 is uncertain by more than about 10 points
FINE_TUNING = {
    "gru": "learning_rate=0.0004, batch_size=16, epochs=3, held_out_share=0.2",
    "transformer": "learning_rate=0.00003, held_out_share=0.2",
}


def train(
    preset: str,
    data: DataSource,
    *,
    out: PathLike,
    dev: DataSource | None = None,
    augment: Augment | None = None,
    init: TrainedModel | PathLike | None = None,
    **overrides: Any,
) -> TrainedModel:
    """Train a preset in the folder `out`, or resume it there, and return the best epoch's model.

    Epochs are judged on held-out training articles; `dev` is scored once, at the end. Questions with no gold, or whose
    answer is not in the passage, are left out, but `transformer` learns from unanswerable ones.
    `augment(rows, seed)` returns the rows to train on, and is called anew for each epoch.
    `init` is a model to start from, or its name or run folder. Its weights are kept if no epoch beats them.
    Other keywords override the preset's settings. All randomness comes from `seed`.

    The folder holds `record.json`, with the settings, scores and hashes of the inputs, and `weights.safetensors`. With
    `dev` it has `dev_scores.parquet`, and until the run ends `resume.safetensors`. Any other run there is refused.
    """
    settings, folder = settings_for(preset, **overrides), in_home(out)
    data = _questions(data, "training", preset)
    dev = None if dev is None else _questions(dev, "the dev score", preset)
    start = None if init is None else _model_to_start_from(init)
    training, held_out = split(trainable(data, settings), settings.held_out_share)

    resume, progress = checkpoint.read_arrays(folder / RESUME) if os.path.exists(folder / RESUME) else ({}, {})
    model = assemble(folder.name, settings, (resume or (start.get_weights() if start else {})).get("projection"))
    if start is not None:
        model.set_weights(start.to_save(), start.name)
        if start.vectors.digest != model.vectors.digest:
            raise InputError(
                f"Expected the word vectors that {start.name} was trained on. Received: {settings.vectors}"
            )
    if isinstance(model, Predictor):  # fail now, not after hours of training
        model.readable_lexicon(examples_of(held_out) + ([] if dev is None else examples_of(dev)))
    record = {
        "preset": preset,
        "settings": asdict(model.network.settings),
        "parameters": model.network.count_params(),
        "vectors_sha256": model.vectors.digest,
        "data": {"questions": len(data), "held_out": len(held_out), "sha256": fingerprint(data)},
        "augment": None if augment is None else function_name(augment),
        "init": start and start.name,
        "init_digest": start and digest(start.get_weights().values()),
        "finished": False,
        "history": [],
    }
    with _claimed(folder, record) as stored:
        model.record = stored
        run = Run(folder, model, training, held_out, augment)
        if augment is not None and (resume or model.record["finished"]):
            _require_same_augmentation(run)
        if not model.record["finished"]:
            _advise(run, start, chose_rate="learning_rate" in overrides)
            run.fit(resume, Progress(**progress))
        (folder / RESUME).unlink(missing_ok=True)
        model = load_run(folder)
        if "start" in model.record:
            notice(_fine_tuning_outcome(model.record))
        if dev is not None:
            _score_dev(folder, model, dev)
    return model


def _questions(source: DataSource, use: str, preset: str) -> pd.DataFrame:
    data = with_golds(load_dataset(source), use)
    require_passages(examples_of(data), preset)
    return data


def _model_to_start_from(init: object) -> TrainedModel:
    model = load_model(init) if isinstance(init, str | os.PathLike) and not str(init).startswith("hf:") else init
    if not isinstance(model, TrainedModel):
        raise InputError(f"Expected init to be one of qa_lab's own models, or its name or folder. Received: {init!r}")
    return model


@contextmanager
def _claimed(folder: Path, record: checkpoint.Record) -> Iterator[checkpoint.Record]:
    """Lock the folder and give its record: `record` if it is new, else that of the same run begun earlier."""
    with writing_to(folder):
        started = (folder / checkpoint.RECORD).exists()
        if folder.is_file() or (not started and any(folder.glob("[!.]*"))):
            raise InputError(
                f"{folder} exists and is not a run folder. Choose another, so that nothing is overwritten."
            )
        folder.mkdir(exist_ok=True)
        try:
            lock = FileLock(folder / ".lock").acquire(timeout=0)  # in the folder, as other machines may share it
        except Timeout:
            raise InputError(f"Another process is training in {folder}") from None
    with lock:
        if not (folder / checkpoint.RECORD).exists():
            checkpoint.write_record(folder, record)
        stored = checkpoint.read_record(folder)
        _require_same_run(folder, stored, record)
        yield stored


def _different_run(folder: Path, changes: list[str]) -> InputError:
    return InputError(
        f"Since the run in {folder}, {' and '.join(changes)} changed. That run was left as it is. "
        "To train anew, give another folder as out, or rename that one."
    )


def _require_same_run(folder: Path, stored: checkpoint.Record, wanted: checkpoint.Record) -> None:
    changes = ["the training data"] if stored["data"]["sha256"] != wanted["data"]["sha256"] else []
    settings = asdict(Settings(**stored["settings"]))
    changes += [f"{name} (it was {value})" for name, value in settings.items() if wanted["settings"][name] != value]
    init = "init_digest" if "init_digest" in stored else "init"  # format 1 kept only its name
    others = {"vectors_sha256": "the word vectors", "augment": "the augmentation", init: "init"}
    changes += [label for key, label in others.items() if stored.get(key) != wanted[key]]
    if changes:
        raise _different_run(folder, changes)
    if init == "init" and wanted["init"]:
        notice(f"Reusing {folder.name}, whose record can't tell whether {wanted['init']} has changed since")


def _require_same_augmentation(run: Run) -> None:
    """Two functions can share a name, so this one is judged by the rows that it makes for the first epoch."""

    def first_epoch() -> str:
        return fingerprint(run.rows_for_epoch(0)[0])

    stored = run.model.record.get("augmented_sha256")
    now = stored and first_epoch()
    if stored and now == stored:
        return
    if stored and now == first_epoch():
        raise _different_run(run.folder, ["the augmentation"])
    cause = "augment gives other rows each time, from one seed" if stored else "its record keeps only the name"
    notice(f"Reusing {run.folder.name}, without knowing whether its augmentation was the same: {cause}")


def _advise(run: Run, start: TrainedModel | None, *, chose_rate: bool) -> None:
    held_out = len(run.held_out)
    if held_out < FEWEST_HELD_OUT and (start is not None or run.settings.epochs > 1):
        notice(
            f"Only {counted(held_out, 'question')} held out, too few to choose an epoch by. "
            f"Raise held_out_share or add data, to reach {FEWEST_HELD_OUT} or more."
        )
    if start is not None and not chose_rate:
        notice(
            f"The preset's learning rate can undo what {start.name} has learned. "
            f"For fine-tuning, try {FINE_TUNING[run.settings.encoder]}."
        )
    if start is not None and (seen := start.trained_on(run.held_out)):
        notice(f"{start.name} was trained on {counted(seen, 'held-out question')}, which favours its own weights")


def _fine_tuning_outcome(record: checkpoint.Record) -> str:
    start, questions = record["start"], counted(record["data"]["held_out"], "held-out question")
    if record["best_epoch"] == 0:
        return f"No epoch beat {record['init']} on the {questions}, so the run keeps its weights"
    best = record["history"][record["best_epoch"] - 1]
    outcome = f"Fine-tuning took F1 from {start['held_out_f1']:.1f} to {best['held_out_f1']:.1f} on the {questions}"
    if best["held_out_f1_low"] > start["held_out_f1"]:
        return outcome
    return f"{outcome}. That could be luck, and the model may be worse: compare the two on other questions."


def _score_dev(folder: Path, model: TrainedModel, dev: pd.DataFrame) -> None:
    if model.record.get("dev", {}).get("sha256") == fingerprint(dev) and (folder / checkpoint.DEV_SCORES).exists():
        return
    scores = question_scores(model, dev)
    model.record["dev"] = {"questions": len(dev), **summarise(scores), "sha256": fingerprint(dev)}
    # In this order, a kill can't leave one dataset's scores beside a record of another.
    (folder / checkpoint.DEV_SCORES).unlink(missing_ok=True)
    checkpoint.write_record(folder, model.record)
    write_atomically(folder / checkpoint.DEV_SCORES, scores.to_parquet(index=False, compression="zstd"))
