"""A six-layer transformer reader, started from MiniLM's pretrained weights. It is BERT's encoder, in Keras.

B windows, L positions, W the width, H heads.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from qa_lab.core.protocol import Answer, Array, Example
from qa_lab.models.backend import Tensor, keras, ops, tf
from qa_lab.models.blocks import Dense, Dropout, Layer, SpanNetwork, dropout_for, hide_padding, masked_softmax
from qa_lab.models.checkpoint import TrainedModel
from qa_lab.models.settings import Settings
from qa_lab.models.spans import Choice, Logits, Pieces, WindowReader, locate_pieces, two_at_a_time
from qa_lab.models.vectors import MiniLM

SOURCE, REVISION = "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
LAYERS, WIDTH, HEADS, POSITIONS = 6, 384, 12, 512
LENGTH_STEP = 16


class Norm(Layer):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.scale, self.bias = self.new_weight("scale", WIDTH), self.new_weight("bias", WIDTH)

    def call(self, states: Tensor) -> Tensor:
        centred = states - ops.mean(states, axis=-1, keepdims=True)
        spread = ops.rsqrt(ops.mean(ops.square(centred), axis=-1, keepdims=True) + 1e-12)
        return centred * spread * self.scale + self.bias


class Linear(Dense):
    def call(self, states: Tensor, precision: str = "float32") -> Tensor:  # type: ignore[override]
        states, kernel, bias = (ops.cast(values, precision) for values in (states, self.kernel, self.bias))
        return ops.cast(tf.nn.bias_add(states @ kernel, bias), "float32")


@tf.custom_gradient
def gelu(values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Its gradient is written out, as the derived one passes over the widest states twice as often."""
    below = 0.5 + 0.5 * tf.math.erf(values * 0.5**0.5)
    return values * below, lambda later: later * (below + values * (2 * np.pi) ** -0.5 * tf.exp(-0.5 * values * values))


class Block(Layer):
    """Each position gathers from all the others, and then is worked on alone."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.query_key_value = Linear(WIDTH, 3 * WIDTH, "query_key_value")
        self.merge, self.first_norm = Linear(WIDTH, WIDTH, "merge"), Norm("first_norm")
        self.expand = Linear(WIDTH, 4 * WIDTH, "expand")
        self.shrink, self.second_norm = Linear(4 * WIDTH, WIDTH, "shrink"), Norm("second_norm")

    def call(self, states: Tensor, mask: Tensor, dropout: Dropout, precision: str) -> tuple[Tensor, Tensor]:
        """States are [B·L, W], so that a dense layer is one large product."""
        by_head = ops.reshape(self.query_key_value(states, precision), (*ops.shape(mask), 3, HEADS, WIDTH // HEADS))
        queries, keys, values = ops.unstack(ops.transpose(by_head, (2, 0, 3, 1, 4)))  # each [B, H, L, W/H]
        similarity = tf.matmul(queries * (WIDTH // HEADS) ** -0.5, keys, transpose_b=True)
        weights = masked_softmax(similarity, mask[:, None, None])  # [B, H, L, L]
        gathered = ops.reshape(ops.transpose(ops.matmul(weights, values), (0, 2, 1, 3)), (-1, WIDTH))
        states = self.first_norm(states + dropout(self.merge(gathered, precision)))
        expanded = gelu(self.expand(states, precision))
        return self.second_norm(states + dropout(self.shrink(expanded, precision))), weights


class Embedding(Layer):
    """Tell each piece where it is, which text it is in, and whether the other text has it too."""

    def __init__(self) -> None:
        super().__init__("embedding")
        self.positions, self.texts = self.new_weight("positions", POSITIONS, WIDTH), self.new_weight("texts", 2, WIDTH)
        self.shared, self.norm = self.new_weight("shared", WIDTH), Norm("norm")

    def call(self, batch: dict[str, Tensor]) -> Tensor:
        place = self.positions[: ops.shape(batch["mask"])[1]] + ops.take(self.texts, batch["texts"], axis=0)
        return self.norm(batch["pieces"] + place + batch["shared"][..., None] * self.shared)


@keras.saving.register_keras_serializable("qa_lab")
class Transformer(SpanNetwork):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.pointer = Linear(WIDTH, 2, "output")
        self.draw_weights()  # only the pointer's: the layers below are pretrained
        self.embedding, self.blocks = Embedding(), [Block(f"block_{layer}") for layer in range(LAYERS)]
        self._copy_pretrained(pretrained().weights)

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        dropout, mask = dropout_for(self.settings, batch.get("seed"), training=training), batch["mask"]
        states, attention = dropout(ops.reshape(self.embedding(batch), (-1, WIDTH))), []
        precision = "bfloat16" if training and self.settings.bfloat16 else "float32"
        for block in self.blocks:
            states, weights = block(states, mask, dropout, precision)
            attention.append(weights)
        logits = ops.unstack(ops.reshape(self.pointer(states), (*ops.shape(mask), 2)), axis=-1)
        start, end = (ops.log_softmax(hide_padding(scores, batch["may_point"])) for scores in logits)
        return {"start": start, "end": end, "logits": logits, "attention": attention}

    def signature(self) -> dict[str, tf.TensorSpec]:
        kinds = {"texts": tf.int32, "shared": tf.float32, "mask": tf.bool, "may_point": tf.bool}
        by_position = {name: tf.TensorSpec((None, None), kind) for name, kind in kinds.items()}
        return {"pieces": tf.TensorSpec((None, None, WIDTH))} | by_position

    @cached_property
    def traced_logits(self) -> Any:
        return tf.function(lambda batch: self(batch)["logits"], autograph=False).get_concrete_function(self.signature())

    def _copy_pretrained(self, theirs: dict[str, Array]) -> None:
        def fill(layer: Dense | Norm, *names: str) -> None:
            for ours, kind in zip(layer.weights, ("weight", "bias"), strict=True):
                ours.assign(np.concatenate([theirs[f"{name}.{kind}"] for name in names]).T)

        self.embedding.positions.assign(theirs["embeddings.position_embeddings.weight"])
        self.embedding.texts.assign(theirs["embeddings.token_type_embeddings.weight"])
        fill(self.embedding.norm, "embeddings.LayerNorm")
        for number, block in enumerate(self.blocks):
            at = f"encoder.layer.{number}"
            fill(block.query_key_value, *(f"{at}.attention.self.{name}" for name in ("query", "key", "value")))
            fill(block.merge, f"{at}.attention.output.dense")
            fill(block.first_norm, f"{at}.attention.output.LayerNorm")
            fill(block.expand, f"{at}.intermediate.dense")
            fill(block.shrink, f"{at}.output.dense")
            fill(block.second_norm, f"{at}.output.LayerNorm")


@cache
def pretrained() -> MiniLM:
    model = MiniLM(SOURCE, REVISION)
    model.tokenizer.no_truncation()
    return model


def padded_length(window: Pieces) -> int:
    """Lengths come in steps, since the processor's kernels are built and kept for each shape of batch."""
    return math.ceil(len(window.offsets) / LENGTH_STEP) * LENGTH_STEP


class TransformerReader(TrainedModel, WindowReader):
    def __init__(self, name: str, network: SpanNetwork, decoder: str, *, abstain: bool | None) -> None:
        super().__init__(name, network, pretrained(), decoder)
        self.abstain, self.window_pieces = abstain, network.settings.window_pieces

    def options(self) -> object:
        return self.decoder, bool(self.abstain), self.window_pieces

    def by_decoder(self, examples: Sequence[Example], *, abstain: bool) -> Iterator[tuple[str, Answer]]:
        return ((self.decoder, answer) for answer in (self.for_unanswerable() if abstain else self).predict(examples))

    def encode(self, example: Example) -> Pieces:
        encoded = pretrained().tokenizer.encode(example.question, example.context)
        inputs = {"ids": encoded.ids, "texts": encoded.type_ids}
        return locate_pieces(example, inputs, encoded.sequence_ids, encoded.offsets)

    def batch(self, windows: Sequence[Pieces]) -> dict[str, Array]:
        shape = (len(windows), max(map(padded_length, windows)))
        ids, texts, shared = np.zeros(shape, int), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        mask, may_point = np.zeros(shape, bool), np.zeros(shape, bool)
        for row, (inputs, question, passage, _, no_answer) in enumerate(windows):
            own, length = inputs["ids"], len(inputs["ids"])
            ids[row, :length], texts[row, :length], mask[row, :length] = own, inputs["texts"], True
            shared[row, question] = np.isin(own[question], own[passage])
            shared[row, passage] = np.isin(own[passage], own[question])
            may_point[row, [no_answer, *passage]] = True
        pieces = pretrained().table[ids]
        return {"pieces": pieces, "texts": texts, "shared": shared, "mask": mask, "may_point": may_point}

    def logits(self, windows: Iterable[Pieces]) -> Iterator[Logits]:
        """One window at a time on each core. A batch would be no faster, and would pad its shorter windows."""
        forward = self.network.traced_logits

        def score(window: Pieces) -> Logits:
            start, end = forward(self.batch([window]))
            return start.numpy()[0], end.numpy()[0]

        return two_at_a_time(score, windows)

    def look_inside(self, choice: Choice) -> tuple[Sequence[Array], Array]:
        batch = {name: tf.constant(values) for name, values in self.batch([choice.window]).items()}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(batch["pieces"])
            outputs = self.network(batch)
            start, end = (ops.log_softmax(ops.take(scores[0], choice.window.passage)) for scores in outputs["logits"])
            chosen = start[choice.first] + end[choice.last]
        saliency = tf.norm(tape.gradient(chosen, batch["pieces"])[0], axis=-1).numpy()
        return [weights[0].numpy() for weights in outputs["attention"]], saliency
