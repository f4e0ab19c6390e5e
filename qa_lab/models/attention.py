"""The paper's attention layers. Each returns the parts of its output b, and the maps it computed.

B questions, N passage tokens, M question tokens, W the width of an encoder state.
"""

from typing import NamedTuple

from qa_lab.models.backend import Tensor, ops
from qa_lab.models.blocks import BiGRU, Dense, Layer, Part, hide_padding, masked_softmax, mixed
from qa_lab.models.settings import Settings

Maps = dict[str, Tensor]


class States(NamedTuple):
    passage: Part  # [B, N, W] once spread: a passage is encoded once for all its questions
    question: Tensor  # [B, M, W]
    passage_mask: Tensor  # [B, N]
    question_mask: Tensor  # [B, M]


def dot_products(rows: Tensor, columns: Tensor) -> Tensor:
    return ops.matmul(rows, ops.swapaxes(columns, 1, 2))


class BasicAttention(Layer):
    """Section 2.3: each passage word reads the question. b = [c; a]."""

    def __init__(self, width: int) -> None:
        super().__init__("attention")
        self.width = 2 * width

    def call(self, states: States) -> tuple[list[Part], Maps]:
        similarity = dot_products(states.passage.whole(), states.question)  # [B, N, M]
        to_question = masked_softmax(similarity, states.question_mask[:, None])
        parts = [states.passage, mixed(to_question, states.question)]
        return parts, {"passage_to_question": to_question, "similarity": similarity}


class SBiDAF(Layer):
    """Section 4.2.1: the question also picks out passage words. b = [c; a; c∘a; c∘c']."""

    def __init__(self, width: int) -> None:
        super().__init__("attention")
        self.width = 4 * width

    def similarity(self, c: Tensor, q: Tensor) -> Tensor:
        return dot_products(c, q)

    def call(self, states: States) -> tuple[list[Part], Maps]:
        c, q = states.passage.whole(), states.question
        similarity = self.similarity(c, q)  # [B, N, M]
        visible = hide_padding(similarity, states.question_mask[:, None])
        to_question = ops.softmax(visible)
        to_passage = masked_softmax(ops.max(visible, axis=2), states.passage_mask)  # [B, N]
        a = mixed(to_question, q)
        summary = ops.matmul(to_passage[:, None], c)  # c' [B, 1, W]
        parts = [states.passage, a, Part(c * a.whole()), Part(c * summary)]
        maps = {"passage_to_question": to_question, "question_to_passage": to_passage}
        return parts, maps | {"similarity": similarity}


class BiDAF(SBiDAF):
    """S-BiDAF with a learned similarity, w·[c; q; c∘q]."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.w = self.new_weight("w", 3, width)

    def similarity(self, c: Tensor, q: Tensor) -> Tensor:
        for_c, for_q, for_product = ops.unstack(self.w)
        return dot_products(c, q * for_product + for_c) + ops.sum(q * for_q, axis=-1)[:, None]


class CoAttention(Layer):
    """Section 4.2.2: attention over attention outputs, fused by a GRU. b = [c; GRU([s; a])].

    The paper's text says LSTM, but its number of parameters is that of a GRU over both levels of attention.
    """

    def __init__(self, width: int, units: int) -> None:
        super().__init__("attention")
        self.width = width + 2 * units
        self.projection = Dense(width, width, "projection", activation="tanh")
        self.sentinels = self.new_weight("sentinels", 2, width)
        self.fusion = BiGRU(2 * width, units, "fusion")

    def call(self, states: States) -> tuple[list[Part], Maps]:
        c, passage_mask = with_sentinel(states.passage.whole(), states.passage_mask, self.sentinels[0])
        q = self.projection(Part(states.question))
        q, question_mask = with_sentinel(q, states.question_mask, self.sentinels[1])
        similarity = dot_products(c, q)  # [B, 1+N, 1+M]
        to_question = masked_softmax(similarity[:, 1:], question_mask[:, None])  # [B, N, 1+M]
        to_passage = masked_softmax(ops.swapaxes(similarity, 1, 2), passage_mask[:, None])  # [B, 1+M, 1+N]
        s_and_a = mixed(to_question, ops.concatenate([ops.matmul(to_passage, c), q], axis=-1))
        fused = self.fusion([s_and_a], states.passage_mask)
        return [states.passage, Part(fused)], {
            "passage_to_question": to_question[:, :, 1:],
            "question_to_passage": to_passage[:, 1:, 1:],
            "similarity": similarity[:, 1:, 1:],
            "second_level": ops.matmul(to_question, to_passage)[:, :, 1:],  # [B, N, N]
        }


def with_sentinel(states: Tensor, mask: Tensor, sentinel: Tensor) -> tuple[Tensor, Tensor]:
    """Put first a learned state that lets a word attend to nothing."""
    first = ops.zeros_like(states[:, :1]) + sentinel
    return ops.concatenate([first, states], axis=1), ops.concatenate([ops.ones_like(mask[:, :1]), mask], axis=1)


def attention_for(settings: Settings) -> Layer:
    if settings.attention == "coattn":
        return CoAttention(2 * settings.units, settings.coattention_units)
    return {"basic": BasicAttention, "s-bidaf": SBiDAF, "bidaf": BiDAF}[settings.attention](2 * settings.units)
