"""Frozen word vectors: MiniLM's word-piece table, the paper's GloVe, or any text file of vectors."""

import hashlib
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

from qa_lab.core.folders import cache_folder, to_read
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.models.vector_files import read_vector_file

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
GLOVE = [f"glove.6B.{dimensions}d" for dimensions in (50, 100, 200, 300)]
VECTOR_LENGTH = 5.0


class Vectors(Protocol):
    dimensions: int
    digest: str  # of the source table
    projection: Array | None

    def lookup(self, words: Sequence[str]) -> Array: ...


def load_vectors(source: str, dimensions: int, projection: Array | None = None) -> Vectors:
    """`dimensions` applies to `minilm`; a file has its own."""
    if source == "minilm":
        return PieceVectors(dimensions, projection)
    return WordVectors(_glove_file(source) if source in GLOVE else to_read(source))


def source_name(source: str) -> str:
    """How a record names its vectors: a file by its whole path, so that the run loads from any folder."""
    return str(path.resolve()) if source not in ("minilm", *GLOVE) and (path := to_read(source)).is_file() else source


class PieceVectors:
    """A word's vector is the mean of its pieces', so every word has one."""

    def __init__(self, dimensions: int, projection: Array | None = None) -> None:
        self.tokenizer, centred, self.digest = _minilm()
        if dimensions > centred.shape[1]:
            raise InputError(f"Expected at most {centred.shape[1]} dimensions for minilm. Received: {dimensions}")
        if projection is None:
            # The components' signs differ between machines, so a checkpoint keeps its own copy.
            projection = np.ascontiguousarray(_principal_components()[:, :dimensions], np.float32)
        self.dimensions = dimensions
        self.projection: Array | None = projection
        self.table = centred @ projection

    def lookup(self, words: Sequence[str]) -> Array:
        unknown = self.tokenizer.encode("[UNK]", add_special_tokens=False).ids
        pieces = [self.tokenizer.encode(word, add_special_tokens=False).ids or unknown for word in words]
        firsts = np.cumsum([0, *map(len, pieces)])[:-1]
        sums = np.add.reduceat(self.table[np.concatenate(pieces)], firsts)
        return sums * (VECTOR_LENGTH / np.linalg.norm(sums, axis=1, keepdims=True))


class WordVectors:
    """A word that the file lacks, as written and in lower case, gets zeros."""

    projection: Array | None = None

    def __init__(self, path: Path) -> None:
        words, self.table, self.digest = read_vector_file(path)
        self.rows = {word: row for row, word in enumerate(words)}
        self.dimensions = self.table.shape[1]

    def lookup(self, words: Sequence[str]) -> Array:
        rows = np.array([self.rows.get(word, self.rows.get(word.lower(), -1)) for word in words])
        return self.table[rows] * (rows >= 0)[:, None]


@cache
def _minilm() -> tuple[Tokenizer, Array, str]:
    tokenizer = Tokenizer.from_file(str(hub_file(MINILM, "tokenizer.json", MINILM_REVISION)))
    tokenizer.no_padding()
    with safe_open(hub_file(MINILM, "model.safetensors", MINILM_REVISION), "numpy") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    return tokenizer, table - table.mean(axis=0), hashlib.sha256(table.tobytes()).hexdigest()


@cache
def _principal_components() -> Array:
    _, centred, _ = _minilm()
    return np.linalg.eigh((centred.T @ centred).astype(np.float64)).eigenvectors[:, ::-1]


def _glove_file(name: str) -> Path:
    path = cache_folder() / f"{name}.txt"
    if not path.exists():
        with zipfile.ZipFile(hub_file("stanfordnlp/glove", "glove.6B.zip", "main")) as archive:
            Path(archive.extract(path.name, cache_folder() / "unpacking")).replace(path)
    return path


def hub_file(repository: str, name: str, revision: str) -> Path:
    placed_by_hand = cache_folder() / repository / name
    if placed_by_hand.exists():
        return placed_by_hand
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}). On a machine with a network, save "
            f"https://huggingface.co/{repository}/resolve/{revision}/{name} and put it at {placed_by_hand}"
        ) from error
