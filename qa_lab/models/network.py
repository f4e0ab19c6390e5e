"""The paper's model: word vectors in, start and end log-probabilities out.

One GRU encodes both texts, a layer from `attention.py` matches them, and one from `output.py` points at the answer.
`alignment` and `modelling` go past the paper, and are None in its models.

P distinct passages, B questions, N passage tokens, M question tokens, D vector dimensions, F flags.
"""

from functools import partial
from typing import Any

from qa_lab.models.attention import BasicAttention, BiDAF, CoAttention, SBiDAF, States
from qa_lab.models.backend import Tensor, keras, ops, tf
from qa_lab.models.blocks import BiGRU, Part, SpanNetwork, dropout_for, hide_padding
from qa_lab.models.output import CEOS, BasicOutput, PooledOutput
from qa_lab.models.reading import Alignment, Modelling
from qa_lab.models.settings import Settings, settings_for
from qa_lab.models.transformer import Transformer

FLAGS = 9  # for each word: whether the other text has it, how rare it is, and how it is written


@keras.saving.register_keras_serializable("qa_lab")
class Network(SpanNetwork):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        units, width = settings.units, 2 * settings.units
        self.alignment = Alignment(settings.dimensions, units) if settings.align else None
        input_width = 2 * settings.dimensions + FLAGS if settings.align else settings.dimensions
        self.encoder = BiGRU(input_width, units, "encoder")
        if settings.attention == "coattn":
            self.attention: Any = CoAttention(width, settings.coattention_units)
        else:
            self.attention = {"basic": BasicAttention, "s-bidaf": SBiDAF, "bidaf": BiDAF}[settings.attention](width)
        self.modelling, b_width = None, self.attention.width
        if settings.modelling_layers:
            self.modelling = Modelling(
                b_width, units, settings.modelling_layers, self_attention=settings.self_attention
            )
            b_width = self.modelling.width
        if settings.output == "pooled":
            self.pointer: Any = PooledOutput(b_width, width)
        else:
            self.pointer = {"basic": BasicOutput, "ceos": CEOS}[settings.output](b_width, units)
        self.draw_weights()

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        dropout = dropout_for(self.settings, batch.get("seed"), training=training)
        per_question = partial(ops.take, indices=batch["passage_of"], axis=0)
        passage_words = Part(dropout(batch["passages"]), per_question)  # [P, N, D]
        question_words = Part(dropout(batch["questions"]))  # [B, M, D]
        passage_mask, question_mask = per_question(batch["passage_mask"]), batch["question_mask"]

        if self.alignment is None:
            maps = {}
            passage = Part(dropout(self.encoder([Part(passage_words.values)], batch["passage_mask"])), per_question)
            question = self.encoder([question_words], question_mask)
        else:
            for_passage, for_question, maps = self.alignment(
                passage_words, question_words.values, passage_mask, question_mask
            )
            passage_inputs = [passage_words, for_passage, Part(batch["passage_flags"])]
            passage = Part(dropout(self.encoder(passage_inputs, passage_mask)))
            question = self.encoder([question_words, for_question, Part(batch["question_flags"])], question_mask)

        states = States(passage, dropout(question), passage_mask, question_mask)
        b, attention_maps = self.attention(states)
        maps = attention_maps | maps
        if self.modelling is not None:
            b, modelling_maps = self.modelling(b, states, dropout)
            maps |= modelling_maps
        start, end = (ops.log_softmax(hide_padding(scores, passage_mask)) for scores in self.pointer(b, states))
        return {"start": start, "end": end} | maps

    def signature(self) -> dict[str, tf.TensorSpec]:
        words = tf.TensorSpec((None, None, self.settings.dimensions))
        mask, flags = tf.TensorSpec((None, None), tf.bool), tf.TensorSpec((None, None, FLAGS))
        inputs = {"passages": words, "questions": words, "passage_mask": mask, "question_mask": mask}
        inputs["passage_of"] = tf.TensorSpec((None,), tf.int32)
        return inputs | ({"passage_flags": flags, "question_flags": flags} if self.settings.align else {})


def span_loss(outputs: dict[str, Tensor], labels: Tensor) -> Tensor:
    """Each question's start plus end cross-entropy, for labels [B, 2]."""
    start = ops.take_along_axis(outputs["start"], labels[:, :1], axis=1)
    end = ops.take_along_axis(outputs["end"], labels[:, 1:], axis=1)
    return -(start + end)[:, 0]


def build_model(preset: str, **overrides: Any) -> SpanNetwork:
    """A built, untrained `keras.Model`. Keywords override the preset: `build_model("bidaf", output="ceos")`."""
    settings = settings_for(preset, **overrides)
    return Transformer(settings) if settings.encoder == "transformer" else Network(settings)
