"""The paper's model: word vectors in, start and end log-probabilities out.

One GRU encodes both texts, a layer from `attention.py` matches them, and one from `output.py` points at the answer.
P distinct passages, B questions, N passage tokens, M question tokens, W the width of an encoder state.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from qa_lab.models.attention import States, attention_for
from qa_lab.models.backend import Tensor, keras, ops
from qa_lab.models.blocks import BiGRU, Dropout, Part, SpanNetwork, dropout_for, hide_padding, network_for
from qa_lab.models.output import OUTPUTS
from qa_lab.models.settings import Settings, settings_for


@keras.saving.register_keras_serializable("qa_lab")
class Network(SpanNetwork):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.add_layers(settings)
        self.draw_weights()

    def add_layers(self, settings: Settings) -> None:
        self.encoder = BiGRU(settings.dimensions, settings.units, "encoder")
        self.attention = attention_for(settings)
        self.pointer = OUTPUTS[settings.output](self.attention.width, settings.units)

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        states = self.encode(batch, dropout_for(self.settings, batch.get("seed"), training=training))
        b, maps = self.attention(states)
        return self.point(b, states) | maps

    def encode(self, batch: dict[str, Tensor], dropout: Dropout) -> States:
        passage_words, question_words = Part(dropout(batch["passages"])), Part(dropout(batch["questions"]))
        c = dropout(self.encoder([passage_words], batch["passage_mask"]))  # [P, N, W]
        q = dropout(self.encoder([question_words], batch["question_mask"]))  # [B, M, W]
        per_question = partial(ops.take, indices=batch["passage_of"], axis=0)
        return States(Part(c, per_question), q, per_question(batch["passage_mask"]), batch["question_mask"])

    def point(self, b: Sequence[Part], states: States) -> dict[str, Tensor]:
        start, end = (ops.log_softmax(hide_padding(scores, states.passage_mask)) for scores in self.pointer(b, states))
        return {"start": start, "end": end}


def span_loss(outputs: dict[str, Tensor], labels: Tensor) -> Tensor:
    """Each question's start plus end cross-entropy, for labels [B, 2]."""
    start = ops.take_along_axis(outputs["start"], labels[:, :1], axis=1)
    end = ops.take_along_axis(outputs["end"], labels[:, 1:], axis=1)
    return -(start + end)[:, 0]


def build_model(preset: str, **overrides: Any) -> SpanNetwork:
    """A built, untrained `keras.Model`. Keywords override the preset: `build_model("bidaf", output="ceos")`."""
    return network_for(settings_for(preset, **overrides))
