"""A trained model, in memory and on disk, and the hashes that tell models and datasets apart.

On disk it is `record.json` and `weights.safetensors`. Both are plain data, so loading runs no code.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.protocol import Answer, Array, Example, content_hash
from qa_lab.core.writing import write_atomically
from qa_lab.models.spans import DECODERS

if TYPE_CHECKING:  # records are read without TensorFlow
    from qa_lab.models.blocks import SpanNetwork

FORMAT_VERSION = 2
RECORD, WEIGHTS = "record.json", "weights.safetensors"
DEV_SCORES = "dev_scores.parquet"
SEEN = "trained_on"  # beside the weights: a hash of each question that they were trained on
Record = dict[str, Any]


class TrainedModel:
    """One of qa_lab's own models. `network` is the Keras model, and `record` says how it was trained."""

    def __init__(self, name: str, network: "SpanNetwork", vectors: Any, decoder: str) -> None:
        require_choice("decoder", decoder, DECODERS)
        self.name, self.network, self.vectors, self.decoder = name, network, vectors, decoder
        self.record: Record = {}
        self.seen = np.zeros(0, np.uint64)  # the hashes of the questions that it trained on

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.count_params():,} parameters>"

    def options(self) -> object:
        """What shapes its answers, besides its weights."""
        return self.decoder

    def by_decoder(self, examples: Sequence[Example], *, abstain: bool) -> Iterator[tuple[str, Answer]]:
        """The answers that a record scores, each with its decoder's name, from one pass through the network."""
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
        arrays = {name: weight.numpy().astype(dtype) for name, weight in self.network.named_weights().items()}
        return arrays if self.vectors.projection is None else arrays | {"projection": self.vectors.projection}

    def to_save(self, dtype: type = np.float32) -> dict[str, Array]:
        return self.get_weights(dtype) | {SEEN: self.seen}

    def set_weights(self, arrays: dict[str, Array], source: object) -> None:
        for name, weight in self.network.named_weights().items():
            if name not in arrays or arrays[name].shape != tuple(weight.shape):
                raise InputError(f"The weights of {source} don't fit: expected {name} of shape {tuple(weight.shape)}")
            weight.assign(arrays[name].astype(np.float32))
        self.seen = arrays.get(SEEN, self.seen)


def shipped_models() -> dict[str, Path]:
    return {run.name: run for run in runs_in(bundled("data") / "checkpoints")}


def runs_in(folder: Path) -> list[Path]:
    """The folder itself if it is a run, or else the runs just inside it."""
    return [record.parent for record in [*folder.glob(RECORD)] or sorted(folder.glob(f"*/{RECORD}"))]


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format_version"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a readable run record ({type(error).__name__}: {error})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this qa_lab reads up to {FORMAT_VERSION}. Upgrade qa_lab.")
    return record


def write_record(folder: Path, record: Record) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=1)
    write_atomically(folder / RECORD, f"{text}\n".encode())


def read_arrays(path: Path) -> tuple[dict[str, Array], Record]:
    """A safetensors file's arrays, and the notes saved with them."""
    try:
        with safe_open(path, "numpy") as file:
            notes = json.loads((file.metadata() or {}).get("notes", "{}"))
            return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
    except (OSError, SafetensorError, ValueError) as error:
        raise InputError(f"{path} is not a readable weights file ({error})") from error


def write_arrays(path: Path, arrays: dict[str, Array], notes: Record | None = None) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {"notes": json.dumps(notes or {})}))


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
