"""Does the paper's rate of 0.006 work from TensorFlow 1.4's starting weights? Runs that each change one thing.

    python -m benchmarks.starts trials TRAIN            # two epochs each, scored on held-out training articles
    python -m benchmarks.starts CHANGES TRAIN DEV ROW   # a row of Table 2, in full

Runs go under QA_LAB_HOME/runs, and resume.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np

import qa_lab as qa
from benchmarks import study
from qa_lab.models.backend import keras
from qa_lab.models.blocks import SpanNetwork

TRIALS = ("gates", "glorot", "epsilon", "gates+glorot+epsilon")
TWO_EPOCHS = {"epochs": 2, "decay_share": 0.0}  # as the full run begins


def redraw(network: SpanNetwork, changes: list[str]) -> None:
    """`GRUCell` has one matrix for its gates and one for its candidate, each over the input and the state."""
    weights, seeds = network.named_weights(), np.random.default_rng([network.settings.seed, 1])
    for gru in (name.removesuffix("recurrent") for name in weights if name.endswith("recurrent")):
        width, units = weights[f"{gru}kernel"].shape[0], weights[f"{gru}recurrent"].shape[0]
        if "gates" in changes:
            weights[f"{gru}bias"].assign(np.repeat([1.0, 1.0, 0.0], units))
        if "glorot" in changes:
            draws = (keras.initializers.GlorotUniform(int(seeds.integers(2**31))) for _ in range(2))
            whole = np.hstack(
                [draw((width + units, size)) for draw, size in zip(draws, (2 * units, units), strict=True)]
            )
            weights[f"{gru}kernel"].assign(whole[:width])
            weights[f"{gru}recurrent"].assign(whole[width:])


@contextmanager
def changed(changes: str) -> Iterator[None]:
    ours = SpanNetwork.draw_weights

    def draw_weights(network: SpanNetwork) -> None:
        ours(network)
        redraw(network, changes.split("+"))

    adam = partial(keras.optimizers.Adam, **({"epsilon": 1e-8} if "epsilon" in changes else {}))
    with patch.object(SpanNetwork, "draw_weights", draw_weights), patch.object(keras.optimizers, "Adam", adam):
        yield


def trials(train: str, *chosen: str) -> None:
    for changes in chosen or TRIALS:
        with changed(changes):
            model = qa.train("s-bidaf-lr0.006", train, out=f"runs/starts/{changes}", **TWO_EPOCHS)
        for epoch in model.record["history"]:
            print(changes, epoch, flush=True)


def in_full(changes: str, train: str, dev: str, row: str) -> None:
    preset, budget = study.TABLE_2_LONG[row]
    with changed(changes):
        study.table("starts", {f"{row}-{changes}": (preset, budget | {"patience": 10})}, train, dev)


if __name__ == "__main__":
    trials(*sys.argv[2:]) if sys.argv[1] == "trials" else in_full(*sys.argv[1:])
