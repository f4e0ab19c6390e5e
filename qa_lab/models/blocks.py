"""What every network is built from: a dense layer, a fast GRU, dropout, and weights with stable names.

The paper concatenates vectors such as [c; a] at every passage position, then multiplies by a matrix.
But `c` is the same for all of a passage's questions, and `a` is a mix of a few question states, so it
is cheaper to multiply each part first and spread the product over the positions afterwards.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from qa_lab.models.backend import Tensor, keras, ops, tf
from qa_lab.models.settings import Settings

Dropout = Callable[[Tensor], Tensor]


class Part(NamedTuple):
    """Stands for `spread(values)`, where `spread` only repeats or mixes rows."""

    values: Tensor
    spread: Callable[[Tensor], Tensor] = lambda values: values

    def whole(self) -> Tensor:
        return self.spread(self.values)


def mixed(weights: Tensor, values: Tensor) -> Part:
    """The attention output `weights @ values`."""
    return Part(values, lambda rows: ops.matmul(weights, rows))


def project(parts: Sequence[Part], kernel: Tensor, bias: Tensor) -> Tensor:
    """The parts side by side, times the kernel, plus the bias, without ever putting them side by side."""
    products, row = [], 0
    for part in parts:
        width = part.values.shape[-1]
        product = ops.matmul(part.values, kernel[row : row + width])
        # Spreading takes weighted means, so the bias can be added first, where there are fewest rows.
        products.append(part.spread(product + bias if row == 0 else product))
        row += width
    return reduce(ops.add, products)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return ops.softmax(hide_padding(scores, mask))


def hide_padding(scores: Tensor, mask: Tensor) -> Tensor:
    return scores + (ops.cast(mask, scores.dtype) - 1) * 1e30


def dropout_for(settings: Settings, seed: Tensor | None, *, training: bool) -> Dropout:
    """Given a seed, the masks depend on nothing else, so a resumed run repeats an unbroken one."""
    uses = count()

    def drop(values: Tensor) -> Tensor:
        if seed is None:
            return tf.nn.dropout(values, settings.dropout)
        return tf.nn.experimental.stateless_dropout(
            values, settings.dropout, tf.random.experimental.stateless_fold_in(seed, next(uses))
        )

    def apply(values: Tensor) -> Tensor:
        if not (training and settings.dropout):
            return values
        return values * drop(ops.ones_like(values[:, :1])) if settings.variational_dropout else drop(values)

    return apply


class Layer(keras.layers.Layer):
    """A layer whose sizes are known up front, and whose inputs Keras should pass on untouched."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.built = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)

    def new_weight(self, name: str, *shape: int) -> keras.Variable:
        """Zeros, until the network draws its starting weights."""
        return self.add_weight(name=name, shape=shape, initializer="zeros")


class Dense(Layer):
    def __init__(self, width: int, units: int, name: str, *, activation: str | None = None) -> None:
        super().__init__(name)
        self.kernel, self.bias = self.new_weight("kernel", width, units), self.new_weight("bias", units)
        self.activation = keras.activations.get(activation)

    def call(self, *parts: Part) -> Tensor:
        return self.activation(project(parts, self.kernel, self.bias))


class GRUWeights(Layer):
    def __init__(self, width: int, units: int, name: str) -> None:
        super().__init__(name)
        self.kernel = self.new_weight("kernel", width, 3 * units)
        self.recurrent = self.new_weight("recurrent", units, 3 * units)
        self.bias = self.new_weight("bias", 3 * units)


class BiGRU(Layer):
    """A bidirectional GRU in TensorFlow 1's form (`reset_after=False`), as the paper's numbers of parameters imply."""

    def __init__(self, width: int, units: int, name: str) -> None:
        super().__init__(name)
        self.directions = [GRUWeights(width, units, "forward"), GRUWeights(width, units, "backward")]

    def call(self, parts: Sequence[Part], mask: Tensor) -> Tensor:
        inputs = [project(parts, way.kernel, way.bias) for way in self.directions]
        return bidirectional_gru(inputs, [way.recurrent for way in self.directions], mask)


class SpanNetwork(keras.Model):
    """A network that its settings define. Called on a batch, it gives `start` and `end` log-probabilities."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(name="network")
        self.settings = settings
        self.built = True

    def signature(self) -> dict[str, tf.TensorSpec]:
        """A batch's shapes, with the lengths left open so that one traced graph serves every batch."""
        words, mask = tf.TensorSpec((None, None, self.settings.dimensions)), tf.TensorSpec((None, None), tf.bool)
        texts = {"passages": words, "questions": words, "passage_mask": mask, "question_mask": mask}
        return texts | {"passage_of": tf.TensorSpec((None,), tf.int32)}

    def get_config(self) -> dict[str, Any]:
        return asdict(self.settings)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SpanNetwork":
        return network_for(Settings(**config))

    def named_weights(self) -> dict[str, keras.Variable]:
        """Under the names that checkpoints use, which don't depend on how Keras names its layers."""
        return dict(_weights_in(self, ""))

    def draw_weights(self) -> None:
        """Keras' usual starting weights, from the run's seed alone: Keras itself would use Python's shared `random`."""
        seeds = np.random.default_rng(self.settings.seed)
        for name, weight in self.named_weights().items():
            if name == "attention/projection/kernel":
                # A random projection would hide which words match, and epochs would go on finding that out again.
                weight.assign(ops.eye(weight.shape[0]))
            elif len(weight.shape) > 1:
                draw = keras.initializers.Orthogonal if name.endswith("recurrent") else keras.initializers.GlorotUniform
                weight.assign(draw(seed=int(seeds.integers(2**31)))(weight.shape))


def network_for(settings: Settings) -> SpanNetwork:
    from qa_lab.models import network, reading, transformer  # they are built from this module

    if settings.encoder == "transformer":
        return transformer.Transformer(settings)
    past_the_paper = settings.align or settings.modelling_layers or settings.output == "pooled"
    return reading.Reader(settings) if past_the_paper else network.Network(settings)


def _weights_in(layer: keras.layers.Layer, prefix: str) -> Iterator[tuple[str, keras.Variable]]:
    for attribute, value in vars(layer).items():
        for member in [] if attribute.startswith("_") else value if isinstance(value, list) else [value]:
            if isinstance(member, Layer):
                yield from _weights_in(member, f"{prefix}{member.name}/")
            elif isinstance(member, keras.Variable):
                yield prefix + member.name, member


def bidirectional_gru(inputs: list[Tensor], recurrent_kernels: list[Tensor], mask: Tensor) -> Tensor:
    """Run both directions over their projected inputs [R, T, 3H]. Padding, on the right, gives zeros.

    Rows are packed: sorted by length, so that step t works on just the rows that are still running and padding costs
    nothing. The gradient is written out, so that the recurrent weights' update is two products after the loop, not two
    in every step. `keras.layers.GRU` is its test oracle. R rows, T steps, H units, L real tokens.
    """
    lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
    longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
    running = tf.transpose(tf.sequence_mask(tf.gather(lengths, longest_first)))  # [T, R]
    rows_at_step = tf.reduce_sum(tf.cast(running, tf.int32), axis=1)
    step, rank = tf.unstack(tf.cast(tf.where(running), tf.int32), num=2, axis=1)  # [L]
    row = tf.gather(longest_first, rank)
    first_cell = row * tf.shape(mask)[1]
    orders = (first_cell + step, first_cell + tf.gather(lengths, row) - 1 - step)
    states = [
        _direction(projected, kernel, order, rows_at_step)
        for projected, kernel, order in zip(inputs, recurrent_kernels, orders, strict=True)
    ]
    return tf.concat(states, axis=-1)  # [R, T, 2H]


def _direction(inputs: Tensor, kernel: Tensor, order: Tensor, rows_at_step: Tensor) -> Tensor:
    # A step's products are tiny, so its cost is mostly its count of ops: whatever can be is done outside the loops.
    units = kernel.shape[0]
    rows, steps, step_count = tf.shape(inputs)[0], tf.shape(inputs)[1], tf.size(rows_at_step)
    state_sizes = tf.pad(rows_at_step[:, None], ((0, 0), (0, 1)), constant_values=units)
    rows_ending = rows_at_step - tf.pad(rows_at_step[1:], ((0, 1),))
    paddings = tf.pad(rows_ending[:, None, None], ((0, 0), (0, 1), (1, 0)))
    packed_row = tf.scatter_nd(order[:, None], tf.range(1, tf.size(order) + 1), (rows * steps,))  # 0 for padding

    def tape(width: int) -> Tensor:
        return tf.TensorArray(
            tf.float32, step_count, clear_after_read=False, infer_shape=False, element_shape=(None, width)
        )

    def by_step(padded: Tensor, width: int) -> Tensor:
        return tape(width).split(tf.gather(tf.reshape(padded, (-1, width)), order), rows_at_step)

    def unpack(packed: Tensor) -> Tensor:
        return tf.gather(tf.pad(packed, ((1, 0), (0, 0))), tf.reshape(packed_row, (rows, steps)))

    def loop(
        step: Callable[..., tuple[Tensor, list[Tensor]]], state: Tensor, widths: list[int], way: int
    ) -> list[Tensor]:
        """Run `step` over time, forwards (1) or backwards (-1), and keep what each step gives."""

        def body(t: Tensor, state: Tensor, tapes: list[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
            state, values = step(t, state)
            return t + way, state, [tape.write(t, value) for tape, value in zip(tapes, values, strict=True)]

        first, stop = (0, step_count) if way > 0 else (step_count - 1, -1)
        shapes = (tf.TensorShape(()), tf.TensorShape((None, units)), [None] * len(widths))
        tapes = [tape(width) for width in widths]
        return tf.while_loop(lambda t, *_: t != stop, body, (first, state, tapes), shapes)[2]

    @tf.custom_gradient
    def scan(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
        gate_kernel, candidate_kernel = tf.split(kernel, (2 * units, units), axis=1)
        projected = by_step(inputs, 3 * units)

        def forward(t: Tensor, state: Tensor) -> tuple[Tensor, list[Tensor]]:
            for_gates, for_candidate = tf.split(projected.read(t), (2 * units, units), axis=1)
            before = tf.slice(state, (0, 0), tf.gather(state_sizes, t))
            before.set_shape((None, units))
            gates = tf.sigmoid(for_gates + before @ gate_kernel)
            keep, reset = tf.split(gates, 2, axis=1)
            candidate = tf.tanh(for_candidate + (reset * before) @ candidate_kernel)
            after = candidate + keep * (before - candidate)
            return after, [after, before, gates, candidate]

        afters, befores, all_gates, candidates = loop(
            forward, tf.zeros((rows, units)), [units, units, 2 * units, units], 1
        )

        def gradient(d_states: Tensor) -> tuple[Tensor, Tensor]:
            d_afters = by_step(d_states, units)
            gate_back, candidate_back = tf.transpose(gate_kernel), tf.transpose(candidate_kernel)

            def backward(t: Tensor, d_later: Tensor) -> tuple[Tensor, list[Tensor]]:
                before, gates, candidate = befores.read(t), all_gates.read(t), candidates.read(t)
                keep, reset = tf.split(gates, 2, axis=1)
                d_after = d_afters.read(t) + tf.pad(d_later, tf.gather(paddings, t))
                d_kept = d_after * keep
                d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d_after - d_kept)
                d_reset_state = d_candidate @ candidate_back
                d_outputs = tf.concat([d_after * (before - candidate), d_reset_state * before], 1)
                d_gates = tf.raw_ops.SigmoidGrad(y=gates, dy=d_outputs)
                return d_kept + d_reset_state * reset + d_gates @ gate_back, [d_gates, d_candidate]

            d_gates, d_candidate = (
                tape.concat() for tape in loop(backward, tf.zeros((0, units)), [2 * units, units], -1)
            )
            before = befores.concat()
            d_kernel = [
                tf.matmul(before, d_gates, transpose_a=True),
                tf.matmul(before * all_gates.concat()[:, units:], d_candidate, transpose_a=True),
            ]
            return unpack(tf.concat([d_gates, d_candidate], 1)), tf.concat(d_kernel, 1)

        return unpack(afters.concat()), gradient

    return scan(inputs, tf.convert_to_tensor(kernel))
