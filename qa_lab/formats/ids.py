"""Ids for rows that have none, and what a repeated id means: several systems, several answers, or several golds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import content_hash
from qa_lab.formats.columns import named
from qa_lab.formats.layouts import LOADED
from qa_lab.formats.tables import Table, system_of


def made_ids(data: pd.DataFrame, *, share_id: bool) -> list[str]:
    """A made id survives reordering. A repeat gets a number, unless it is to share the id and has the same golds."""
    ids, seen = data["id"].tolist(), defaultdict[str, dict[Any, int]](dict)
    without = data[data["id"].eq("")]
    for at, row in zip(without.index, roles.records(without, ("context", "question", "answers")), strict=True):
        asked = seen[made := content_hash(row["context"], row["question"])]
        number = asked.setdefault(str(row["answers"]) if share_id else at, len(asked) + 1)
        ids[at] = f"{made}-{number}" if number > 1 else made
    return ids


def take_systems(table: Table, questions: Sequence[Any]) -> list[str] | None:
    """Whose answer each row is, if that was declared, or if a question comes under several values of a column."""
    if "model" in table.headers:
        return table.each(system_of, table.take("model"))
    splitting = [
        header
        for header in named(table.spare(), ("model", "system"))
        if len(set(zip(questions, map(str, table.cells[header]), strict=True))) > len(set(questions))
    ]
    return table.each(system_of, *map(table.cells.pop, splitting)) if splitting else None


def varies(data: pd.DataFrame, name: Any) -> bool:
    """Whether a column differs between the rows of one question."""
    return len(set(zip(data["id"].tolist(), map(str, data[name].tolist()), strict=True))) > data["id"].nunique()


def with_golds_joined(data: pd.DataFrame, table: Table, answered: Sequence[Any]) -> pd.DataFrame:
    """Rows that give several golds for one question become one. `answered` are the columns of a system's answers."""
    rows, joined, copies = roles.records(data, data.columns), {}, []
    for id_, (first, *later) in data.groupby("id", sort=False).indices.items():
        if not later:
            continue
        group = [rows[at] for at in (first, *later)]
        duplicate = f"{table.name}, {table.rows[later[0]][0]}: duplicate id {id_}, first seen at {table.rows[first][0]}"
        if _differ(group, ("context", "question")):
            raise InputError(
                f"{duplicate}. The passage or question differs. Give each its own id, or have ids made from the text "
                'with columns={"id": ""}, or --column id=.'
            )
        if answered and not _differ(group, ["answers"]):
            continue
        if _differ(group, answered) or len({bool(row["answers"]) for row in group}) > 1:
            raise InputError(f"{duplicate}. The rows disagree about the golds. Give each of them the same.")
        joined[id_] = later
        copies += [] if _differ(group, data.columns) else [duplicate]
        for name in ("answers", "answer_starts") if group[0]["answers"] else ():
            data.at[first, name] = [cell for row in group for cell in row[name]]
    # Among rows that each give a gold, a copy is two people agreeing. Where there are only copies, it is a slip.
    if copies and len(copies) == len(joined):
        raise InputError(f"{copies[0]}. The row is a copy: remove it.")
    if joined:
        listed = f"{counted(len(joined), 'question')} on several rows ({some_of(joined)})"
        notice(f"{table.name}: joined the golds of {listed}")
    data = data.drop(index=[at for later in joined.values() for at in later])
    table.rows = [table.rows[at] for at in data.index]  # so that later messages name the right place
    return data.reset_index(drop=True)


def with_samples(data: pd.DataFrame, table: Table, *, has_systems: bool) -> pd.DataFrame:
    """With `sample`, if a system answered a question more than once. A column that already numbers those is kept."""
    asked = ["model", "id"] if has_systems else ["id"]
    if not (numbers := data.groupby(asked, sort=False).cumcount()).any():
        return data
    tells_apart = roles.SAMPLE in data and not data.duplicated([*asked, roles.SAMPLE]).any()
    if tells_apart and (table.layout is LOADED or data[roles.SAMPLE].isin(range(numbers.max() + 2)).all()):
        return data
    notice(f"{table.name}: read {counted(len(data), 'row')} as answers to {counted(data['id'].nunique(), 'question')}")
    return roles.making_room(data, [roles.SAMPLE]).assign(**{roles.SAMPLE: numbers})


def _differ(rows: list[dict[Any, Any]], names: Sequence[Any]) -> bool:
    return any(len({str(row[name]) for row in rows}) > 1 for name in names)
