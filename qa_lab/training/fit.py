"""The training loop."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, notice
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset
from qa_lab.models import checkpoint
from qa_lab.models.backend import keras
from qa_lab.models.batching import batches_by_length
from qa_lab.models.network import Network
from qa_lab.models.predictor import Predictor
from qa_lab.models.settings import Settings, settings_for
from qa_lab.models.vectors import load_vectors
from qa_lab.training.data import fingerprint, label, split, trainable
from qa_lab.training.run_folder import RESUME, Progress, claimed, save_progress
from qa_lab.training.scoring import measure
from qa_lab.training.stepper import Stepper

Augment = Callable[[pd.DataFrame, int], pd.DataFrame]
SAVE_EVERY_SECONDS = 30


def train(
    preset: str,
    data: DataSource,
    *,
    out: PathLike,
    dev: DataSource | None = None,
    augment: Augment | None = None,
    init: Predictor | None = None,
    **overrides: Any,
) -> Predictor:
    """Train a preset in the folder `out`, or resume it there, and return the best epoch's model.

    Epochs are judged on held-out training articles; `dev` is scored once, at the end.
    `augment(rows, seed)` returns the rows to train on, and is called anew for each epoch.
    `init` is a trained model to start from. Other keywords override the preset's settings.
    """
    settings, folder = settings_for(preset, **overrides), in_home(out)
    data = load_dataset(data)
    dev = None if dev is None else load_dataset(dev)
    training, held_out = split(trainable(data), settings.held_out_share)

    resume, progress = checkpoint.read_arrays(folder / RESUME) if (folder / RESUME).exists() else ({}, {})
    starting_weights = resume or ({} if init is None else init.get_weights())
    vectors = load_vectors(settings.vectors, settings.dimensions, starting_weights.get("projection"))
    source = str(Path(settings.vectors).resolve()) if Path(settings.vectors).is_file() else settings.vectors
    settings = replace(settings, vectors=source, dimensions=vectors.dimensions)
    keras.utils.set_random_seed(settings.seed)
    network = Network(settings)
    record = {
        "preset": preset,
        "settings": asdict(settings),
        "parameters": network.count_params(),
        "vectors_sha256": vectors.digest,
        "data": {"questions": len(data), "held_out": len(held_out), "sha256": fingerprint(data)},
        "augment": None if augment is None else getattr(augment, "__name__", type(augment).__name__),
        "init": None if init is None else init.name,
        "finished": False,
        "history": [],
    }
    with claimed(folder, record) as record:
        if not record["finished"]:
            model, stepper = Predictor(folder.name, network, vectors, record), Stepper(network)
            if starting_weights:
                model.set_weights(starting_weights, folder if resume else record["init"])
            if resume:
                stepper.set_state(resume)
                notice(f"Resuming {folder.name} at step {progress['steps']:,}")
            _fit(folder, model, stepper, Progress(**progress), training, held_out, augment)
        (folder / RESUME).unlink(missing_ok=True)
        model = Predictor.load(folder)
        if dev is not None and model.record.get("dev", {}).get("sha256") != fingerprint(dev):
            model.record["dev"] = {"questions": len(dev), **measure(model, dev), "sha256": fingerprint(dev)}
            checkpoint.write_record(folder, model.record)
    return model


def learning_rate(settings: Settings, share_done: float) -> float:
    if share_done <= 1 - settings.decay_share:
        return settings.learning_rate
    return settings.learning_rate * (1 - share_done) / settings.decay_share


def _fit(
    folder: Path,
    model: Predictor,
    stepper: Stepper,
    progress: Progress,
    training: pd.DataFrame,
    held_out: pd.DataFrame,
    augment: Augment | None,
) -> None:
    settings, lexicon = model.network.settings, None

    def write_record(*, finished: bool) -> None:
        news = {"history": progress.history, "best_epoch": progress.best_epoch(), "finished": finished}
        checkpoint.write_record(folder, model.record | news)

    while (done := len(progress.history)) < settings.epochs and done - progress.best_epoch() < settings.patience:
        shuffle = np.random.default_rng([settings.seed, done])
        if augment is not None or lexicon is None:
            rows = training
            if augment is not None:
                rows = trainable(load_dataset(augment(training.copy(), int(shuffle.integers(2**31)))))
            lexicon = model.lexicon(examples_of(rows))
            pairs, labels = label(rows, lexicon, settings)
        batches = batches_by_length(pairs, settings.batch_size, shuffle)
        title, saved_at = f"{folder.name}, epoch {done + 1}/{settings.epochs}", time.monotonic()
        with tqdm(desc=title, total=len(batches), initial=len(progress.losses), unit="batch", leave=False) as bar:
            for batch in batches[len(progress.losses) :]:
                began = time.monotonic()
                rate = learning_rate(settings, (done + len(progress.losses) / len(batches)) / settings.epochs)
                loss = stepper.step(
                    lexicon, [pairs[row] for row in batch], labels[batch], rate=rate, number=progress.steps
                )
                if not np.isfinite(loss):
                    raise InputError(f"The loss became {loss} at step {progress.steps:,}. Try a lower learning_rate.")
                progress.losses.append(loss)
                progress.steps += 1
                progress.seconds += time.monotonic() - began
                bar.set_postfix(loss=f"{np.mean(progress.losses[-50:]):.2f}", refresh=False)
                bar.update()
                if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                    save_progress(folder, model, stepper, progress)
                    saved_at = time.monotonic()

        scores = measure(model, held_out)["span"]
        epoch = {
            "epoch": done + 1,
            "loss": round(float(np.mean(progress.losses)), 4),
            "seconds": round(progress.seconds, 1),
        }
        epoch |= {f"held_out_{name}": scores[name] for name in ("em", "f1", "f1_low", "f1_high")}
        progress = Progress([*progress.history, epoch], steps=progress.steps)
        if progress.best_epoch() == done + 1:
            checkpoint.write_arrays(folder / checkpoint.WEIGHTS, model.get_weights())
        save_progress(folder, model, stepper, progress)
        write_record(finished=False)
    write_record(finished=True)
