"""Boosted decision trees as plain data, so that using them needs only NumPy."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array

FORMAT = 1
FILE = bundled("data") / "judge.json"
# A leaf's log-odds, or [feature, threshold, the tree for values up to the threshold, the tree for larger ones].
Tree = float | list[Any]


class Forest(NamedTuple):
    features: list[str]
    bias: float
    trees: list[Tree]

    def probabilities(self, rows: Sequence[Mapping[str, float]]) -> Array:
        columns = np.array([[row[name] for row in rows] for name in self.features], float)
        log_odds = np.full(len(rows), self.bias)
        for tree in self.trees:
            log_odds += _leaves(tree, columns)
        return 1 / (1 + np.exp(-log_odds))


def _leaves(tree: Tree, columns: Array) -> Array | float:
    if not isinstance(tree, list):
        return tree
    feature, threshold, low, high = tree
    return np.where(columns[feature] <= threshold, _leaves(low, columns), _leaves(high, columns))


@cache
def shipped() -> Forest:
    saved = json.loads(FILE.read_bytes())
    if saved["format"] != FORMAT:
        raise InputError(f"Expected {FILE} to be in format {FORMAT}. Received: format {saved['format']}")
    return Forest(*(saved[field] for field in Forest._fields))
