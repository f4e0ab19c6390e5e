"""Edited cases, saved as an ordinary JSON Lines dataset."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.core.writing import write_atomically
from qa_lab.formats.datasets import COLUMNS, content_hash, load_dataset


def save_case(row: Mapping[str, Any], path: Path) -> int:
    """Add a case, in place of any with the same passage and question, and return how many the file has."""
    if path.suffix != ".jsonl":
        raise InputError(f"Expected the challenge set to be a .jsonl file. Received: {path.name}")
    case = {column: row[column] for column in COLUMNS} | {"id": content_hash(row["context"], row["question"])}
    case["rules"] = row["rules"] if row["answers"] else "2.0"
    lines = []
    if path.exists() and path.stat().st_size:
        load_dataset(path)  # never rewrite a file that can't be read
        lines = [
            line
            for line in path.read_bytes().splitlines()
            if line.strip() and f'"id": "{case["id"]}"'.encode() not in line
        ]
    lines.append(json.dumps(case | {"source_id": row["id"]}).encode())
    write_atomically(path, b"\n".join([*lines, b""]))
    return len(lines)
