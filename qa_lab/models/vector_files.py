"""GloVe and word2vec text files, parsed once and then read from a binary cache."""

import hashlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from qa_lab.core.folders import cache_folder
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.core.writing import write_atomically


def read_vector_file(path: Path) -> tuple[list[str], Array, str]:
    """The words, their vectors, and a hash of the vectors."""
    if not path.is_file():
        raise InputError(f"Expected vectors to be minilm, glove.6B.100d or the like, or a file. Received: {path}")
    version = f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}"
    cached = cache_folder() / f"vectors-{hashlib.sha256(version.encode()).hexdigest()[:16]}.safetensors"
    if not cached.exists():
        words, table = _parse(path)
        write_atomically(cached, save({"words": np.frombuffer("\n".join(words).encode(), np.uint8), "table": table}))
    stored = load_file(cached)
    return (
        stored["words"].tobytes().decode().split("\n"),
        stored["table"],
        hashlib.sha256(stored["table"].data).hexdigest(),
    )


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
