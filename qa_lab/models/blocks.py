"""The two layers with most of the weights, a dense layer and a GRU, over inputs given in parts.

The paper concatenates vectors such as [c; a] at every passage position, then multiplies by a matrix.
But `c` is the same for all of a passage's questions, and `a` is a mix of a few question states, so it
is cheaper to multiply each part first and spread the product over the positions afterwards.
With `tuned=False`, each layer concatenates and calls stock Keras instead, on the same weights.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from qa_lab.models.backend import Tensor, keras, ops
from qa_lab.models.gru_kernel import bidirectional_gru


class Part(NamedTuple):
    """Stands for `spread(values)`, where `spread` only repeats or mixes rows."""

    values: Tensor
    spread: Callable[[Tensor], Tensor] = lambda values: values

    def whole(self) -> Tensor:
        return self.spread(self.values)


def mixed(weights: Tensor, values: Tensor) -> Part:
    """The attention output `weights @ values`."""
    return Part(values, lambda rows: ops.matmul(weights, rows))


def concatenate(parts: Sequence[Part]) -> Tensor:
    return ops.concatenate([part.whole() for part in parts], axis=-1)


def project(parts: Sequence[Part], kernel: Tensor, bias: Tensor) -> Tensor:
    """`concatenate(parts) @ kernel + bias`, without the concatenation."""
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


class Layer(keras.layers.Layer):
    """A layer whose sizes are known up front, and whose inputs Keras should pass on untouched."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.built = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)


class Dense(Layer):
    def __init__(self, width: int, units: int, name: str, *, activation: str | None = None, tuned: bool = True) -> None:
        super().__init__(name)
        self.tuned = tuned
        self.stock = keras.layers.Dense(units, activation)
        self.stock.build((None, None, width))

    def call(self, *parts: Part) -> Tensor:
        if not self.tuned:
            return self.stock(concatenate(parts))
        return self.stock.activation(project(parts, self.stock.kernel, self.stock.bias))


class BiGRU(Layer):
    """A bidirectional GRU in TensorFlow 1's form, which the paper used."""

    def __init__(self, width: int, units: int, name: str, *, tuned: bool = True) -> None:
        super().__init__(name)
        self.tuned = tuned
        self.stock = keras.layers.Bidirectional(keras.layers.GRU(units, return_sequences=True, reset_after=False))
        self.stock.build((None, None, width))

    def call(self, parts: Sequence[Part], mask: Tensor) -> Tensor:
        if not self.tuned:
            return ops.copy(self.stock(concatenate(parts), mask=mask))  # the copy sheds Keras' implicit mask
        cells = (self.stock.forward_layer.cell, self.stock.backward_layer.cell)
        inputs = [project(parts, cell.kernel, cell.bias) for cell in cells]
        return bidirectional_gru(inputs, [cell.recurrent_kernel for cell in cells], mask)


def named_weights(layer: keras.layers.Layer, prefix: str = "") -> Iterator[tuple[str, keras.Variable]]:
    """Weights under the names that checkpoints use, which don't depend on how Keras names its layers."""
    if isinstance(layer, Dense):
        yield from zip((f"{prefix}kernel", f"{prefix}bias"), layer.weights, strict=True)
    elif isinstance(layer, BiGRU):
        names = (f"{prefix}{way}/{kind}" for way in ("forward", "backward") for kind in ("kernel", "recurrent", "bias"))
        yield from zip(names, layer.trainable_weights, strict=True)
    else:
        for attribute, value in vars(layer).items():
            for member in [] if attribute.startswith("_") else value if isinstance(value, list) else [value]:
                if isinstance(member, Layer):
                    yield from named_weights(member, f"{prefix}{member.name}/")
                elif isinstance(member, keras.Variable):
                    yield prefix + member.name, member
