"""The training loop."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from qa_lab.core.messages import InputError
from qa_lab.formats.datasets import load_dataset
from qa_lab.models import checkpoint
from qa_lab.models.assembling import OwnModel
from qa_lab.models.identity import fingerprint, question_hashes
from qa_lab.models.settings import Settings
from qa_lab.training.data import trainable
from qa_lab.training.lessons import Lessons, lessons_for
from qa_lab.training.run_folder import Epoch, Progress, save_progress
from qa_lab.training.scoring import measure
from qa_lab.training.stepper import Stepper

Augment = Callable[[pd.DataFrame, int], pd.DataFrame]
SAVE_EVERY_SECONDS = 30


def learning_rate(settings: Settings, share_done: float) -> float:
    rising = share_done / settings.warmup_share if settings.warmup_share else 1
    falling = (1 - share_done) / settings.decay_share if settings.decay_share else 1
    return settings.learning_rate * min(rising, 1, falling)


@dataclass
class Run:
    folder: Path
    model: OwnModel
    training: pd.DataFrame
    held_out: pd.DataFrame
    augment: Augment | None

    @property
    def settings(self) -> Settings:
        return self.model.network.settings

    def fit(self, stepper: Stepper, progress: Progress) -> None:
        """Go on from `progress` to the end, leaving the best epoch's weights in the folder."""
        settings, model = self.settings, self.model
        if model.record["init"] and settings.keep_init and not progress.steps:
            progress.start = {"epoch": 0} | self._held_out_scores()
            checkpoint.write_arrays(self.folder / checkpoint.WEIGHTS, model.to_save())
        model.seen = np.union1d(model.seen, question_hashes(self.training))
        while (done := len(progress.history)) < settings.epochs and done - progress.best_epoch() < settings.patience:
            rows, shuffle = self.rows_for_epoch(done)
            if self.augment is not None and not progress.steps:
                model.record["augmented_sha256"] = fingerprint(rows)
                self._write_record(progress, finished=False)
            self._take_steps(lessons_for(model, rows, shuffle), stepper, progress)
            loss, seconds = round(float(np.mean(progress.losses)), 4), round(progress.seconds, 1)
            epoch = {"epoch": done + 1, "loss": loss, "seconds": seconds} | self._held_out_scores()
            progress = Progress([*progress.history, epoch], steps=progress.steps, start=progress.start)
            if progress.best_epoch() == done + 1:
                checkpoint.write_arrays(self.folder / checkpoint.WEIGHTS, model.to_save())
            save_progress(self.folder, model, stepper, progress)
            self._write_record(progress, finished=False)
        self._write_record(progress, finished=True)

    def rows_for_epoch(self, epochs_done: int) -> tuple[pd.DataFrame, np.random.Generator]:
        """The rows to train on, and the source of the epoch's other random choices."""
        shuffle = np.random.default_rng([self.settings.seed, epochs_done])
        if self.augment is None:
            return self.training, shuffle
        augmented = self.augment(self.training.copy(), int(shuffle.integers(2**31)))
        return trainable(load_dataset(augmented), self.settings), shuffle

    def _take_steps(self, lessons: Lessons, stepper: Stepper, progress: Progress) -> None:
        settings, done, total = self.settings, len(progress.history), len(lessons.batches)
        title, saved_at = f"{self.folder.name}, epoch {done + 1}/{settings.epochs}", time.monotonic()
        with tqdm(desc=title, total=total, initial=len(progress.losses), unit="batch", leave=False) as bar:
            for batch in lessons.batches[len(progress.losses) :]:
                began = time.monotonic()
                rate = learning_rate(settings, (done + len(progress.losses) / total) / settings.epochs)
                loss = stepper.step(lessons, batch, rate=rate, number=progress.steps)
                if not np.isfinite(loss):
                    raise InputError(f"The loss became {loss} at step {progress.steps:,}. Try a lower learning_rate.")
                progress.losses.append(loss)
                progress.steps += 1
                progress.seconds += time.monotonic() - began
                bar.set_postfix(loss=f"{np.mean(progress.losses[-50:]):.2f}", refresh=False)
                bar.update()
                if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                    save_progress(self.folder, self.model, stepper, progress)
                    saved_at = time.monotonic()

    def _held_out_scores(self) -> Epoch:
        scores = measure(self.model, self.held_out)["span"]
        return {f"held_out_{name}": scores[name] for name in ("em", "f1", "f1_low", "f1_high")}

    def _write_record(self, progress: Progress, *, finished: bool) -> None:
        news = {"history": progress.history, "best_epoch": progress.best_epoch(), "finished": finished}
        start = {"start": progress.start} if progress.start else {}
        checkpoint.write_record(self.folder, self.model.record | start | news)
