"""A model's identity: a short text that changes whenever its weights or options do."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np

from qa_lab.core.protocol import Array


def digest(weights: Iterable[Array], *options: object) -> str:
    hashed = hashlib.sha256(json.dumps(options, sort_keys=True).encode())
    for array in weights:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]
