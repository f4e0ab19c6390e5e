"""Ids for rows that have none, and what a repeated id means."""

from collections import Counter
from typing import Any

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import content_hash
from qa_lab.formats.columns import PREDICTION_NAMES, Row, named


def made_id(context: str, question: str, seen: Counter[str]) -> str:
    """An id that survives reordering. `seen` counts those made so far, so that a repeat gets a number."""
    seen[id_ := content_hash(context, question)] += 1
    return f"{id_}-{seen[id_]}" if seen[id_] > 1 else id_


def one_row_each(rows: list[Row], source: str) -> list[dict[str, Any]]:
    """The questions, with distinct ids. Rows that give several golds for one question are joined."""
    first_seen: dict[str, Row] = {}
    seen, joined, copies = Counter[str](), list[str](), list[str]()
    for place, cells in rows:
        cells["id"] = cells["id"] or made_id(cells["context"], cells["question"], seen)
        first_place, first = first_seen.setdefault(cells["id"], (place, cells))
        if first is cells:
            continue
        duplicate = f"{source}, {place}: duplicate id {cells['id']}, first seen at {first_place}"
        if cause := _conflict(first, cells):
            raise InputError(f"{duplicate}. {cause}")
        if all(str(first.get(name)) == str(cell) for name, cell in cells.items()):
            copies.append(duplicate)
        joined.append(cells["id"])
        for name in ("answers", "answer_starts"):
            first[name] = first[name] + cells[name]
    # Among rows that each give a gold, a copy is two people agreeing. Where there are only copies, it is a slip.
    if copies and len(copies) == len(joined):
        raise InputError(f"{copies[0]}. The row is a copy: remove it.")
    if ids := list(dict.fromkeys(joined)):
        notice(f"{source}: joined the golds of {counted(len(ids), 'question')} on several rows ({some_of(ids)})")
    return [cells for _, cells in first_seen.values()]


def _conflict(first: dict[str, Any], later: dict[str, Any]) -> str:
    outcomes = named(later, ("model", "passages", *PREDICTION_NAMES))
    if (first["context"], first["question"]) != (later["context"], later["question"]):
        return (
            "The passage or question differs. Give each its own id, or have ids made from the text "
            'with columns={"id": ""}, or --column id=.'
        )
    if any(str(first.get(name)) != str(later[name]) for name in outcomes):
        return (
            "These are several systems' answers, stacked. Give one system's rows, "
            """as in results.query("model == 'mine'")."""
        )
    if bool(first["answers"]) != bool(later["answers"]):
        return "One row has an answer, and the other has none. Keep the one that is right."
    return ""
