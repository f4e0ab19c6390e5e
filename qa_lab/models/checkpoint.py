"""A model on disk: `record.json` and `weights.safetensors`. Both are plain data, so loading runs no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.core.writing import write_atomically

FORMAT_VERSION = 2
RECORD, WEIGHTS = "record.json", "weights.safetensors"
DEV_SCORES = "dev_scores.parquet"
SEEN = "trained_on"  # beside the weights: a hash of each question that they were trained on
Record = dict[str, Any]


def shipped_models() -> dict[str, Path]:
    return {weights.parent.name: weights.parent for weights in sorted(bundled("data").glob(f"checkpoints/*/{WEIGHTS}"))}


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
