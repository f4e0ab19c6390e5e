"""Output layers: from the attention output b to start and end scores [B, N], before the softmax."""

from collections.abc import Sequence

from qa_lab.models.attention import States, dot_products
from qa_lab.models.backend import Tensor, ops
from qa_lab.models.blocks import Dense, Layer, Part, masked_softmax

END_BIAS_POSITIONS = 600


class BasicOutput(Layer):
    """Section 2.4: one hidden layer, then start and end independently."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__("output")
        self.hidden = Dense(width, units, "hidden", activation="relu")
        self.scores = Dense(units, 2, "scores")

    def call(self, b: Sequence[Part], states: States) -> tuple[Tensor, Tensor]:
        start, end = ops.unstack(self.scores(Part(self.hidden(*b))), axis=-1)
        return start, end


class CEOS(Layer):
    """Section 4.1: condition the end on the start, through a summary of where the answer may begin."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__("output")
        self.hidden = Dense(width, units, "hidden", activation="relu")
        self.start = Dense(units, 1, "start")
        self.summary = Dense(units, units, "summary", activation="relu")
        self.end_bias = self.new_weight("end_bias", END_BIAS_POSITIONS)

    def call(self, b: Sequence[Part], states: States) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(*b)  # b' [B, N, H]
        start = ops.squeeze(self.start(Part(hidden)), -1)
        start_weights = masked_softmax(start, states.passage_mask)
        summary = self.summary(Part(ops.matmul(start_weights[:, None], hidden)))  # h' [B, 1, H]
        positions = ops.minimum(ops.arange(ops.shape(start)[1]), END_BIAS_POSITIONS)
        bias = ops.take(ops.pad(self.end_bias, [(0, 1)]), positions)  # zero past the last entry
        return start, ops.squeeze(dot_products(hidden, summary), -1) + bias


class PooledOutput(Layer):
    """Score each position against a weighted mean of the question's states."""

    def __init__(self, width: int, question_width: int) -> None:
        super().__init__("output")
        self.importance = Dense(question_width, 1, "importance")
        self.queries = Dense(question_width, 2 * width, "queries")

    def call(self, b: Sequence[Part], states: States) -> tuple[Tensor, Tensor]:
        importance = ops.squeeze(self.importance(Part(states.question)), -1)
        pooled = ops.matmul(masked_softmax(importance, states.question_mask)[:, None], states.question)
        queries = ops.concatenate(ops.split(self.queries(Part(pooled)), 2, axis=-1), axis=1)  # [B, 2, width]
        positions = ops.concatenate([part.whole() for part in b], axis=-1)
        start, end = ops.unstack(dot_products(positions, queries), axis=-1)
        return start, end
