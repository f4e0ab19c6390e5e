"""Hashes that tell one model from another, and which questions a model was trained on."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from qa_lab.core.protocol import Array, content_hash


def question_hashes(data: pd.DataFrame) -> Array:
    """A number for each row's passage and question, whatever its id."""
    return np.array([int(text, 16) for text in map(content_hash, data["context"], data["question"])], np.uint64)


def fingerprint(data: pd.DataFrame) -> str:
    """Of a whole dataset, in its order."""
    hashed = hashlib.sha256()
    for row in zip(
        data["title"], data["context"], data["question"], data["answers"], data["answer_starts"], strict=True
    ):
        hashed.update(json.dumps(row).encode())
    return hashed.hexdigest()


def digest(weights: Iterable[Array], *options: object) -> str:
    """A short text that changes whenever the weights or the options do."""
    hashed = hashlib.sha256(json.dumps(options, sort_keys=True).encode())
    for array in weights:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]
