"""The same network from stock Keras layers: the oracle for the fast ones, and the benchmark's yardstick."""

from contextlib import ExitStack
from unittest.mock import patch

from qa_lab.models import attention, network, output, reading
from qa_lab.models.backend import keras, ops
from qa_lab.models.blocks import Layer, network_for


def side_by_side(parts):
    return ops.concatenate([part.whole() for part in parts], axis=-1)


class StockDense(Layer):
    def __init__(self, width, units, name, *, activation=None):
        super().__init__(name)
        self.stock = keras.layers.Dense(units, activation)
        self.stock.build((None, None, width))

    def call(self, *parts):
        return self.stock(side_by_side(parts))


class StockBiGRU(Layer):
    def __init__(self, width, units, name):
        super().__init__(name)
        self.stock = keras.layers.Bidirectional(keras.layers.GRU(units, return_sequences=True, reset_after=False))
        self.stock.build((None, None, width))

    def call(self, parts, mask):
        return ops.copy(self.stock(side_by_side(parts), mask=mask))  # the copy sheds Keras' implicit mask


def stock_network(settings):
    """Its weights come in the same order as those of `network_for(settings)`."""
    with ExitStack() as stack:
        for module in (attention, network, output, reading):
            stack.enter_context(patch.multiple(module, create=True, Dense=StockDense, BiGRU=StockBiGRU))
        return network_for(settings)
