"""The two layers with most of the weights, a dense layer and a GRU, over inputs given in parts.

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
from qa_lab.models.gru_kernel import bidirectional_gru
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


def masked_softmax(scores: Tensor, mask: Tensor, axis: int = -1) -> Tensor:
    return ops.softmax(hide_padding(scores, mask), axis=axis)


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
    """A bidirectional GRU in TensorFlow 1's form, which the paper used."""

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
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return asdict(self.settings)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SpanNetwork":
        return cls(Settings(**config))

    def draw_weights(self) -> None:
        """Keras' usual starting weights, from the run's seed alone: Keras itself would use Python's shared `random`."""
        seeds = np.random.default_rng(self.settings.seed)
        for name, weight in named_weights(self):
            if name == "attention/projection/kernel":
                # A random projection would hide which words match, and epochs would go on finding that out again.
                weight.assign(ops.eye(weight.shape[0]))
            elif len(weight.shape) > 1:
                draw = keras.initializers.Orthogonal if name.endswith("recurrent") else keras.initializers.GlorotUniform
                weight.assign(draw(seed=int(seeds.integers(2**31)))(weight.shape))


def named_weights(layer: keras.layers.Layer, prefix: str = "") -> Iterator[tuple[str, keras.Variable]]:
    """Weights under the names that checkpoints use, which don't depend on how Keras names its layers."""
    for attribute, value in vars(layer).items():
        for member in [] if attribute.startswith("_") else value if isinstance(value, list) else [value]:
            if isinstance(member, Layer):
                yield from named_weights(member, f"{prefix}{member.name}/")
            elif isinstance(member, keras.Variable):
                yield prefix + member.name, member
