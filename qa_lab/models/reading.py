"""The layers that go past the paper: word alignment before the encoder, modelling after attention."""

from collections.abc import Sequence

from qa_lab.models.attention import Maps, States, dot_products
from qa_lab.models.backend import Tensor, ops
from qa_lab.models.blocks import BiGRU, Dense, Dropout, Layer, Part, masked_softmax, mixed


class Alignment(Layer):
    """Give each word a soft copy of the words like it in the other text, before any context is mixed in."""

    def __init__(self, dimensions: int, units: int) -> None:
        super().__init__("alignment")
        self.keys = Dense(dimensions, units, "keys", activation="relu")

    def call(
        self, passage: Part, question: Tensor, passage_mask: Tensor, question_mask: Tensor
    ) -> tuple[Part, Part, Maps]:
        similarity = dot_products(passage.spread(self.keys(Part(passage.values))), self.keys(Part(question)))
        to_question = masked_softmax(similarity, question_mask[:, None])  # [B, N, M]
        to_passage = masked_softmax(ops.swapaxes(similarity, 1, 2), passage_mask[:, None])  # [B, M, N]
        for_question = Part(ops.matmul(to_passage, passage.whole()))
        return mixed(to_question, question), for_question, {"word_alignment": to_question}


class Modelling(Layer):
    """GRUs that reread the passage knowing the question, and self-attention to link distant words."""

    def __init__(self, width: int, units: int, layers: int, *, self_attention: bool) -> None:
        super().__init__("modelling")
        self.width = 2 * units
        self.narrow = Dense(width, units, "narrow", activation="relu")
        self.grus = [BiGRU(units, units, f"gru_{layer}") for layer in range(layers)]
        self.between = [SecondLook(units, f"between_{layer}") for layer in range(1, layers)]
        self.link = SelfAttention(units) if self_attention and layers > 1 else None

    def call(self, b: Sequence[Part], encoded: States, dropout: Dropout) -> tuple[list[Part], Maps]:
        inputs, mask, maps = self.narrow(*b), encoded.passage_mask, Maps()
        states = self.grus[0]([Part(dropout(inputs))], mask)
        for between, gru in zip(self.between, self.grus[1:], strict=True):
            inputs = inputs + between(dropout(states), encoded.question, encoded.question_mask)
            if self.link is not None and not maps:
                inputs, maps = self.link(inputs, mask)
            states = states + gru([Part(dropout(inputs))], mask)
        return [Part(dropout(states))], maps


class SecondLook(Layer):
    """Attend to the question again, from states that know more than which words match."""

    def __init__(self, units: int, name: str) -> None:
        super().__init__(name)
        self.keys = Dense(2 * units, 2 * units, "keys")
        self.merge = Dense(6 * units, units, "merge", activation="relu")

    def call(self, states: Tensor, question: Tensor, question_mask: Tensor) -> Tensor:
        keys = self.keys(Part(question))
        read = mixed(masked_softmax(dot_products(states, keys), question_mask[:, None]), keys)
        return self.merge(Part(states), read, Part(states * read.whole()))


class SelfAttention(Layer):
    def __init__(self, units: int) -> None:
        super().__init__("self_attention")
        self.keys = Dense(units, units, "keys")
        self.merge = Dense(2 * units, units, "merge", activation="relu")

    def call(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Maps]:
        queries, keys = ops.split(self.keys(Part(states)), 2, axis=-1)
        weights = masked_softmax(dot_products(queries * queries.shape[-1] ** -0.5, keys), mask[:, None])  # [B, N, N]
        linked = ops.matmul(weights, states)
        return states + self.merge(Part(linked), Part(states * linked)), {"self_attention": weights}
