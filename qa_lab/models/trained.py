"""What all of qa_lab's own models have: weights, a record, an identity, and a memory of what they trained on."""

from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.models.blocks import SpanNetwork, named_weights
from qa_lab.models.checkpoint import SEEN, Record
from qa_lab.models.identity import digest, fingerprint, question_hashes


class FrozenVectors(Protocol):
    digest: str
    projection: Array | None


class TrainedModel:
    """`network` is the Keras model, and `record` says how it was trained."""

    def __init__(self, name: str, network: SpanNetwork, vectors: FrozenVectors) -> None:
        self.name, self.network, self.vectors = name, network, vectors
        self.record: Record = {}
        self.seen = np.zeros(0, np.uint64)  # the hashes of the questions that it trained on

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.count_params():,} parameters>"

    def options(self) -> object:
        """What shapes its answers, besides its weights."""
        raise NotImplementedError

    @property
    def identity(self) -> str:
        return digest(self.get_weights().values(), self.vectors.digest, self.options())

    def trained_on(self, data: pd.DataFrame) -> int:
        """How many rows it is known to have trained on. Held-out rows don't count."""
        if self.seen.size or self.record["format_version"] > 1:
            return int(np.isin(question_hashes(data), self.seen).sum())
        trained = self.record["data"]  # format 1 can recognise only its whole dataset
        if len(data) != trained["questions"] or fingerprint(data) != trained["sha256"]:
            return 0
        return sum(max(starts, default=-1) >= 0 for starts in data["answer_starts"]) - trained["held_out"]

    def get_weights(self, dtype: type = np.float32) -> dict[str, Array]:
        arrays = {name: weight.numpy().astype(dtype) for name, weight in named_weights(self.network)}
        return arrays if self.vectors.projection is None else arrays | {"projection": self.vectors.projection}

    def to_save(self, dtype: type = np.float32) -> dict[str, Array]:
        return self.get_weights(dtype) | {SEEN: self.seen}

    def set_weights(self, arrays: dict[str, Array], source: object) -> None:
        for name, weight in named_weights(self.network):
            if name not in arrays or arrays[name].shape != tuple(weight.shape):
                raise InputError(f"The weights of {source} don't fit: expected {name} of shape {tuple(weight.shape)}")
            weight.assign(arrays[name].astype(np.float32))
        self.seen = arrays.get(SEEN, self.seen)


def bundled_hashes(record: Record) -> Path:
    """The first shipped checkpoints predate these hashes, so theirs are kept apart, under their data's fingerprint."""
    data = record.get("data", {})
    return bundled("data") / "trained_on" / f"{data.get('sha256', '')[:16]}-{data.get('held_out')}.safetensors"
