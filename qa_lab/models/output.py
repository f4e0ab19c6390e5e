"""The paper's output layers: from the attention output b to start and end scores [B, N], before the softmax."""

from collections.abc import Sequence

from qa_lab.models.attention import States, dot_products
from qa_lab.models.backend import Tensor, ops
from qa_lab.models.blocks import Dense, Layer, Part, masked_softmax

END_BIAS_POSITIONS = 600  # inferred from the paper's number of parameters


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


OUTPUTS = {"basic": BasicOutput, "ceos": CEOS}
