"""Past the paper: word alignment before the encoder, modelling after attention, and a pooled output."""

from collections.abc import Sequence
from functools import partial

from qa_lab.models.attention import Maps, States, attention_for, dot_products
from qa_lab.models.backend import Tensor, keras, ops, tf
from qa_lab.models.blocks import BiGRU, Dense, Dropout, Layer, Part, dropout_for, masked_softmax, mixed
from qa_lab.models.network import Network
from qa_lab.models.output import OUTPUTS
from qa_lab.models.settings import Settings

FLAGS = 9  # for each word: whether the other text has it, how rare it is, and how it is written


@keras.saving.register_keras_serializable("qa_lab")
class Reader(Network):
    """The paper's network with any of the layers below. The preset `reader` has them all."""

    def add_layers(self, settings: Settings) -> None:
        dimensions, units = settings.dimensions, settings.units
        self.alignment = Alignment(dimensions, units) if settings.align else None
        self.encoder = BiGRU(2 * dimensions + FLAGS if settings.align else dimensions, units, "encoder")
        self.attention = attention_for(settings)
        self.modelling = Modelling(self.attention.width, settings) if settings.modelling_layers else None
        output = PooledOutput if settings.output == "pooled" else OUTPUTS[settings.output]
        self.pointer = output((self.modelling or self.attention).width, units)

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        dropout = dropout_for(self.settings, batch.get("seed"), training=training)
        states, alignment_maps = self.encode_aligned(batch, dropout)
        b, maps = self.attention(states)
        b, modelling_maps = self.modelling(b, states, dropout) if self.modelling else (b, {})
        return self.point(b, states) | maps | alignment_maps | modelling_maps

    def encode_aligned(self, batch: dict[str, Tensor], dropout: Dropout) -> tuple[States, Maps]:
        if self.alignment is None:
            return self.encode(batch, dropout), {}
        per_question = partial(ops.take, indices=batch["passage_of"], axis=0)
        passage, question = Part(dropout(batch["passages"]), per_question), dropout(batch["questions"])
        passage_mask, question_mask = per_question(batch["passage_mask"]), batch["question_mask"]
        for_passage, for_question, maps = self.alignment(passage, question, passage_mask, question_mask)
        c = dropout(self.encoder([passage, for_passage, Part(batch["passage_flags"])], passage_mask))
        q = dropout(self.encoder([Part(question), for_question, Part(batch["question_flags"])], question_mask))
        return States(Part(c), q, passage_mask, question_mask), maps

    def signature(self) -> dict[str, tf.TensorSpec]:
        flags = tf.TensorSpec((None, None, FLAGS))
        return super().signature() | ({"passage_flags": flags, "question_flags": flags} if self.settings.align else {})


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

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__("modelling")
        units, layers = settings.units, settings.modelling_layers
        self.width = 2 * units
        self.narrow = Dense(width, units, "narrow", activation="relu")
        self.grus = [BiGRU(units, units, f"gru_{layer}") for layer in range(layers)]
        self.between = [SecondLook(units, f"between_{layer}") for layer in range(1, layers)]
        self.link = SelfAttention(units) if settings.has_self_attention else None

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


class PooledOutput(Layer):
    """Score each position against a weighted mean of the question's states."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__("output")
        self.importance = Dense(2 * units, 1, "importance")
        self.queries = Dense(2 * units, 2 * width, "queries")

    def call(self, b: Sequence[Part], states: States) -> tuple[Tensor, Tensor]:
        importance = ops.squeeze(self.importance(Part(states.question)), -1)
        pooled = ops.matmul(masked_softmax(importance, states.question_mask)[:, None], states.question)
        queries = ops.concatenate(ops.split(self.queries(Part(pooled)), 2, axis=-1), axis=1)  # [B, 2, width]
        positions = ops.concatenate([part.whole() for part in b], axis=-1)
        start, end = ops.unstack(dot_products(positions, queries), axis=-1)
        return start, end
