"""Frozen word vectors: MiniLM's word-piece table, the paper's GloVe, or any text file of vectors."""

import hashlib
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer

from qa_lab.core.folders import cache_folder, to_read
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.core.writing import write_atomically

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
GLOVE = [f"glove.6B.{dimensions}d" for dimensions in (50, 100, 200, 300)]
VECTOR_LENGTH = 5.0


def load_vectors(source: str, dimensions: int, projection: Array | None = None) -> "Vectors":
    """`dimensions` applies to `minilm`; a file has its own."""
    if source == "minilm":
        return PieceVectors(dimensions, projection)
    return WordVectors(_glove_file(source) if source in GLOVE else Path(source_name(source)))


def source_name(source: str) -> str:
    """How a record names its vectors: a file by its whole path, so that the run loads from any folder."""
    return source if source in ("minilm", *GLOVE) else str(to_read(source).resolve())


class MiniLM:
    """A pretrained model from the hub. Its table of pieces stays frozen, so a checkpoint keeps only a hash of it."""

    projection: Array | None = None

    def __init__(self, repository: str, revision: str) -> None:
        self.tokenizer = Tokenizer.from_file(str(hub_file(repository, "tokenizer.json", revision)))
        self.tokenizer.no_padding()
        weights = load_file(hub_file(repository, "model.safetensors", revision))
        self.weights = {name.removeprefix("bert."): values for name, values in weights.items()}
        self.table = self.weights["embeddings.word_embeddings.weight"]
        self.digest = hashlib.sha256(self.table.data).hexdigest()


class PieceVectors:
    """A word's vector is the mean of its pieces', on the table's top principal components, so every word has one."""

    def __init__(self, dimensions: int, projection: Array | None = None) -> None:
        self.tokenizer, centred, self.digest = _minilm()
        if dimensions > centred.shape[1]:
            raise InputError(f"Expected at most {centred.shape[1]} dimensions for minilm. Received: {dimensions}")
        if projection is None:
            # The components' signs differ between machines, so a checkpoint keeps its own copy.
            projection = np.ascontiguousarray(_principal_components()[:, :dimensions], np.float32)
        self.dimensions, self.projection, self.table = dimensions, projection, centred @ projection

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
        words, self.table = _read_file(path)
        self.rows = {word: row for row, word in enumerate(words)}
        self.dimensions, self.digest = self.table.shape[1], hashlib.sha256(self.table.data).hexdigest()

    def lookup(self, words: Sequence[str]) -> Array:
        rows = np.array([self.rows.get(word, self.rows.get(word.lower(), -1)) for word in words])
        return self.table[rows] * (rows >= 0)[:, None]


Vectors = PieceVectors | WordVectors


@cache
def _minilm() -> tuple[Tokenizer, Array, str]:
    model = MiniLM(MINILM, MINILM_REVISION)
    return model.tokenizer, model.table - model.table.mean(axis=0), model.digest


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


def _read_file(path: Path) -> tuple[list[str], Array]:
    """The words and their vectors. A text file is parsed once, and then read from a cache."""
    if not path.is_file():
        raise InputError(f"Expected vectors to be minilm, glove.6B.100d or the like, or a file. Received: {path}")
    version = f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}"
    cached = cache_folder() / f"vectors-{hashlib.sha256(version.encode()).hexdigest()[:16]}.safetensors"
    if not cached.exists():
        words, table = _parse(path)
        write_atomically(cached, save({"words": np.frombuffer("\n".join(words).encode(), np.uint8), "table": table}))
    stored = load_file(cached)
    return stored["words"].tobytes().decode().split("\n"), stored["table"]


def _parse(path: Path) -> tuple[list[str], Array]:
    words, vectors, dimensions = [], [], 0
    with path.open("rb") as file:
        for number, raw in enumerate(file, start=1):
            try:
                fields = raw.decode("utf-8-sig").rstrip("\r\n ").split(" ")
                if fields == [""]:
                    continue
                if number == 1 and len(fields) == 2 and all(field.isdigit() for field in fields):
                    dimensions = int(fields[1])  # word2vec's header
                    continue
                dimensions = dimensions or _trailing_numbers(fields[1:])
                if not 0 < dimensions < len(fields):
                    raise ValueError(f"expected a word and {dimensions or 'some'} numbers")
                vectors.append(np.array(fields[-dimensions:], np.float32))
                words.append(" ".join(fields[:-dimensions]))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: not a word vector ({error})") from error
    if not words:
        raise InputError(f"{path} holds no word vectors")
    return words, np.stack(vectors)


def _trailing_numbers(fields: list[str]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
