"""The training loop: one optimiser step, a run of epochs, and the state that lets either go on after a restart."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from qa_lab.core.messages import InputError, notice
from qa_lab.core.protocol import Array
from qa_lab.formats.datasets import load_dataset
from qa_lab.models import checkpoint
from qa_lab.models.backend import Tensor, keras, tf
from qa_lab.models.blocks import SpanNetwork
from qa_lab.models.checkpoint import TrainedModel, fingerprint, question_hashes
from qa_lab.models.network import span_loss
from qa_lab.models.settings import Settings
from qa_lab.training.lessons import Lessons, lessons_for, trainable, with_golds
from qa_lab.training.records import measure

SHARDS = 2  # a GRU's steps are too small to keep two cores busy, so each core takes half a batch
SHARD_TOKENS = 10_000  # batches of long passages are cut finer, to bound memory
DEEP_SHARD_TOKENS = 4000  # for a network that keeps many states for each token of each question
TRANSFORMER_SHARD_TOKENS = 800  # smaller shards multiply more slowly, and larger ones gain little for their memory
Augment = Callable[[pd.DataFrame, int], pd.DataFrame]
Epoch = dict[str, float]
RESUME = "resume.safetensors"  # in the run folder, while the run is unfinished
SAVE_EVERY_SECONDS = 30


class Stepper:
    def __init__(self, network: SpanNetwork) -> None:
        self.network = network
        self.optimizer = keras.optimizers.Adam(network.settings.learning_rate)
        self.optimizer.build(network.trainable_variables)
        signature = [network.signature(), tf.TensorSpec((None, 2), tf.int32), tf.TensorSpec((2,), tf.int32)]
        self._gradients = tf.function(self._shard_gradients, input_signature=signature, autograph=False)
        self._update = tf.function(self._apply, autograph=False)

    def step(self, lessons: Lessons, batch: Array, *, rate: float, number: int) -> float:
        """Train on one batch and return its mean loss. Dropout depends only on the seed and the step's number."""
        count = self._shard_count(lessons.lengths[batch])

        def shard_gradients(shard: int) -> list[Tensor]:
            rows = np.array_split(batch, count)[shard]
            seed = np.array([self.network.settings.seed, number * count + shard], np.int32)
            return self._gradients(lessons.inputs(rows), lessons.labels[rows], seed)

        def core_gradients(core: int) -> list[Tensor]:
            """Summed as they come, since each shard's gradients are as large as the network."""
            return reduce(_added, map(shard_gradients, range(core, min(count, len(batch)), SHARDS)))

        with ThreadPoolExecutor(SHARDS) as pool:
            by_core = list(pool.map(core_gradients, range(min(SHARDS, len(batch)))))
        return float(self._update(by_core, tf.constant(float(len(batch))), tf.constant(rate, tf.float32)))

    def get_state(self) -> dict[str, Array]:
        return {f"optimizer/{index}": variable.numpy() for index, variable in enumerate(self.optimizer.variables)}

    def set_state(self, arrays: dict[str, Array]) -> None:
        for index, variable in enumerate(self.optimizer.variables):
            variable.assign(arrays[f"optimizer/{index}"])

    def _shard_count(self, lengths: Array) -> int:
        settings = self.network.settings
        tokens = SHARD_TOKENS
        if settings.encoder == "transformer":
            tokens = TRANSFORMER_SHARD_TOKENS
        elif settings.attention == "coattn" or settings.modelling_layers:
            tokens = DEEP_SHARD_TOKENS
        return SHARDS * math.ceil(len(lengths) * lengths.max() / (SHARDS * tokens))

    def _shard_gradients(self, batch: dict[str, Tensor], labels: Tensor, seed: Tensor) -> list[Tensor]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(span_loss(self.network(batch | {"seed": seed}, training=True), labels))
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, self.network.trainable_variables))]

    def _apply(self, by_core: list[list[Tensor]], questions: Tensor, rate: Tensor) -> Tensor:
        loss, *gradients = (tf.add_n(sums) / questions for sums in zip(*by_core, strict=True))
        gradients, _ = tf.clip_by_global_norm(gradients, self.network.settings.max_gradient_norm)
        self.optimizer.learning_rate = rate
        self.optimizer.apply(gradients, self.network.trainable_variables)
        return loss


def _added(some: list[Tensor], others: list[Tensor]) -> list[Tensor]:
    return [one + other for one, other in zip(some, others, strict=True)]


def learning_rate(settings: Settings, share_done: float) -> float:
    rising = share_done / settings.warmup_share if settings.warmup_share else 1
    falling = (1 - share_done) / settings.decay_share if settings.decay_share else 1
    return settings.learning_rate * min(rising, 1, falling)


@dataclass
class Progress:
    history: list[Epoch] = field(default_factory=list)  # an entry for each finished epoch
    losses: list[float] = field(default_factory=list)  # one for each step of the current epoch
    steps: int = 0
    seconds: float = 0.0  # of training in the current epoch
    start: Epoch | None = None  # when fine-tuning, the scores of the starting weights, as epoch 0

    def best_epoch(self) -> int:
        """The earliest, if several tie."""
        scored = [self.start, *self.history] if self.start else self.history
        return int(max(scored, key=lambda epoch: epoch["held_out_f1"])["epoch"]) if scored else 0


@dataclass
class Run:
    folder: Path
    model: TrainedModel
    training: pd.DataFrame
    held_out: pd.DataFrame
    augment: Augment | None

    @property
    def settings(self) -> Settings:
        return self.model.network.settings

    def fit(self, resume: dict[str, Array], progress: Progress) -> None:
        """Go on from what was saved, if anything, to the end, leaving the best epoch's weights in the folder."""
        settings, model, stepper = self.settings, self.model, Stepper(self.model.network)
        if resume:
            model.set_weights(resume, self.folder)
            stepper.set_state(resume)
            notice(f"Resuming {self.folder.name} at step {progress.steps:,}")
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
            self._save_progress(stepper, progress)
            self._write_record(progress, finished=False)
        self._write_record(progress, finished=True)

    def rows_for_epoch(self, epochs_done: int) -> tuple[pd.DataFrame, np.random.Generator]:
        """The rows to train on, and the source of the epoch's other random choices."""
        shuffle = np.random.default_rng([self.settings.seed, epochs_done])
        if self.augment is None:
            return self.training, shuffle
        augmented = self.augment(self.training.copy(), int(shuffle.integers(2**31)))
        return trainable(with_golds(load_dataset(augmented), "training"), self.settings), shuffle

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
                    self._save_progress(stepper, progress)
                    saved_at = time.monotonic()

    def _held_out_scores(self) -> Epoch:
        scores = measure(self.model, self.held_out)["span"]
        return {f"held_out_{name}": scores[name] for name in ("em", "f1", "f1_low", "f1_high")}

    def _save_progress(self, stepper: Stepper, progress: Progress) -> None:
        """One file holds all that a restart needs, so a kill can't leave its parts out of step."""
        checkpoint.write_arrays(self.folder / RESUME, self.model.to_save() | stepper.get_state(), asdict(progress))

    def _write_record(self, progress: Progress, *, finished: bool) -> None:
        news = {"history": progress.history, "best_epoch": progress.best_epoch(), "finished": finished}
        start = {"start": progress.start} if progress.start else {}
        checkpoint.write_record(self.folder, self.model.record | start | news)
