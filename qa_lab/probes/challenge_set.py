"""Cases worth keeping, saved as an ordinary JSON Lines dataset."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, some_of
from qa_lab.core.protocol import content_hash
from qa_lab.core.roles import GOLD_PASSAGES, ORIGINAL_CONTEXT, has_gold
from qa_lab.core.writing import write_file, writing_to
from qa_lab.formats.datasets import COLUMNS
from qa_lab.results.rows import as_rows

Case = dict[str, Any]


def add_to_challenge_set(rows: Any, path: PathLike = "challenge.jsonl") -> int:
    """Add rows of a results table or a dataset to a challenge set, and return how many cases the file then has.

    A case replaces any with the same passage and question. It keeps its id, so that predictions made for the whole
    dataset match it, unless it was rewritten or the id is taken. `source_id` always names the row it came from.
    A case holds no prediction, retrieved passages or columns of your own. Several kernels may add to one file.
    """
    path = in_home(path)
    if path.suffix != ".jsonl":
        raise InputError(f"Expected the challenge set to be a .jsonl file. Received: {path.name}")
    rows = as_rows(rows, COLUMNS)
    if len(without := rows["id"][~has_gold(rows)].unique()):
        raise InputError(
            f"A challenge set scores later systems against golds, and there is no gold for "
            f"{counted(len(without), 'question')} ({some_of(without)}). Give each one in `answers`, or leave it out."
        )
    added = list(map(_case, rows.to_dict("records")))
    with writing_to(path):
        saved = _saved_cases(path)
        cases = list(saved or ())
        places = {_content(case): at for at, case in enumerate(cases)}
        ids = {case.get("id") for case in cases}
        for case in added:
            if (at := places.setdefault(_content(case), len(cases))) < len(cases):
                cases[at] = cases[at] | case | {"id": cases[at].get("id", case["id"])}
            else:
                cases.append(case | {"id": _content(case) if case["id"] in ids else case["id"]})
            ids.add(cases[at]["id"])
        if added:
            content = "".join(json.dumps(case) + "\n" for case in cases).encode()
            write_file(path, content, kind="a challenge set", may_replace=lambda _: saved is not None)
    return len(cases)


def save_case(row: Mapping[str, Any], path: PathLike) -> int:
    """Add one edited case. It gets an id of its own, as a prediction for the original says nothing about it."""
    return add_to_challenge_set({**row, "probe": "edit", "flipped": None}, path)


def _case(row: Mapping[str, Any]) -> Case:
    case = {column: row[column] for column in COLUMNS if column != "context" or row["context"]}
    if isinstance(row.get("gold_passages"), list) and row["gold_passages"] and "passages_needed" in row:
        case |= {column: row[column] for column in GOLD_PASSAGES}
    original = row.get(ORIGINAL_CONTEXT)
    rewritten = ("flipped" in row and pd.notna(row.get("probe"))) or (pd.notna(original) and original != row["context"])
    return case | {
        "id": _content(case) if rewritten else str(row["id"]),
        "answer_starts": list(map(int, row["answer_starts"])),
        "rules": row["rules"] if row["answers"] else "2.0",
        "source_id": str(row["source_id"] if pd.notna(row.get("source_id")) else row["id"]),
    }


def _content(case: Case) -> str:
    return content_hash(case.get("context", ""), case.get("question", ""))


def _saved_cases(path: Path) -> list[Case] | None:
    """None if there is no file, or it is something else, such as a dataset."""
    try:
        cases = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    except (FileNotFoundError, ValueError):
        return None
    is_ours = all(isinstance(case, dict) and "prediction" not in case for case in cases)
    return cases if is_ours and any(case.keys() >= {"source_id", "answer_starts", "rules"} for case in cases) else None
