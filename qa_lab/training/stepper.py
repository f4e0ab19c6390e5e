"""One optimiser step, and the state that must be saved to take the next one after a restart."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

from qa_lab.core.protocol import Array
from qa_lab.models.backend import Tensor, keras, tf
from qa_lab.models.blocks import SpanNetwork
from qa_lab.models.network import span_loss
from qa_lab.training.lessons import Lessons

SHARDS = 2  # a GRU's steps are too small to keep two cores busy, so each core takes half a batch
SHARD_TOKENS = 10_000  # batches of long passages are cut finer, to bound memory
DEEP_SHARD_TOKENS = 4000  # for a network that keeps many states for each token of each question
TRANSFORMER_SHARD_TOKENS = 400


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
