"""Dotted paths into nested rows.

A path is keys and list positions with dots between them. It goes through every item of a list that it doesn't
index, and `*` stands for every key. A bar separates alternatives. The empty path is the whole row.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import LISTS, Row, plain_name, unprint

ABSENT: Any = float("nan")  # what is at a path that leads nowhere. It is blank, and is told from other blanks by `is`
_SHOWN_DEPTH = 7


def at(value: Any, path: str) -> Any:
    """What is at a path with no alternatives, or ABSENT."""
    if not path:
        return value
    step, _, rest = path.partition(".")
    if isinstance(value, str):
        with suppress(InputError):
            value = unprint(value, "cell")
    if isinstance(value, dict) and step != "*":
        return at(value[step], rest) if step in value else ABSENT
    if not isinstance(value, (dict, *LISTS)):
        return ABSENT
    items = list(value.values() if isinstance(value, dict) else value)
    if step.removeprefix("-").isdecimal():
        return at(items[int(step)], rest) if -len(items) <= int(step) < len(items) else ABSENT
    found = [each for item in items if (each := at(item, rest if step == "*" else path)) is not ABSENT]
    return found if found or not (items or rest) else ABSENT


def paths_in(value: Any, path: str = "") -> Iterator[str]:
    """Each path, through the first item of each list of objects."""
    if isinstance(value, LISTS) and len(value) and isinstance(value[0], dict):
        value = {"0": value[0]}
    if isinstance(value, dict) and path.count(".") < _SHOWN_DEPTH:
        for key, inner in value.items():
            yield from paths_in(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path


class Columns:
    """Rows, read a path at a time. Case, spaces and punctuation don't count in the first step."""

    def __init__(self, rows: list[dict[Any, Any]]) -> None:
        self.rows, self.headers = rows, dict.fromkeys(header for cells in rows for header in cells)
        self.by_name = {plain_name(header): header for header in self.headers} | {name: name for name in self.headers}

    def as_dict(self) -> dict[Any, list[Any]]:
        return {header: [cells.get(header, ABSENT) for cells in self.rows] for header in self.headers}

    def header(self, path: str) -> Any:
        """The header that a path names, or None. `doc.id` is inside `doc` if there is one, and is else `doc_id`."""
        head, _, rest = path.partition(".")
        is_inside = not path or (rest and head in self.headers)
        return self.by_name.get(path, None if is_inside else self.by_name.get(plain_name(path)))

    def find(self, paths: str) -> list[tuple[str, list[Any]]]:
        """Each of the alternatives that some row has, with its cells."""
        found = [(path, self._cells(path)) for path in ([paths] if paths in self.by_name else paths.split("|"))]
        return [(path, cells) for path, cells in found if any(cell is not ABSENT for cell in cells)]

    def _cells(self, path: str) -> list[Any]:
        head, _, rest = path.partition(".")
        if head in ("", "*"):
            return [at(cells, path) for cells in self.rows]
        if (header := self.header(path)) is not None:
            return [cells.get(header, ABSENT) for cells in self.rows]
        header = self.header(head)
        return [] if header is None else [at(cells.get(header), rest) for cells in self.rows]


def path_to_rows(records: list[Row], paths: str) -> str:
    """The first of the alternatives that begins at a list or an object in the file, or else nothing."""
    starts = {str(key) for _, cells in records[:2] for key, value in cells.items() if isinstance(value, list | dict)}
    return next((path for path in paths.split("|") if starts and path.partition(".")[0] in (*starts, "*")), "")


def rows_at(records: list[Row], path: str, source: str, *, inherits: bool = False) -> list[Row]:
    """The objects at a path. Where its last step is `*`, their keys are their ids."""

    def descend(place: str, value: Any, steps: list[str], shared: dict[str, Any]) -> None:
        if isinstance(value, list):
            for index, item in enumerate(value):
                descend(f"{place}[{index}]", item, steps[1:] if steps[:1] == ["*"] else steps, shared)
        elif not isinstance(value, dict):
            raise InputError(f"{source}, {place.lstrip('.')}: expected a list of objects. Received: {str(value)[:40]}")
        elif not steps:  # a lone object may yet prove to be {id: answer}, so nothing is added to it
            rows.append((place.lstrip("."), shared | value if place.endswith("]") or "id" in shared else value))
        elif steps[0] == "*":
            for key, item in value.items():
                descend(f"{place}.{key}", item, steps[1:], shared if steps[1:] else shared | {"id": key})
        else:
            plain = {key: cell for key, cell in value.items() if key != "id" and not isinstance(cell, list | dict)}
            is_shared = inherits and steps[0] != "data"  # beside SQuAD's `data` are facts about the file
            descend(f"{place}.{steps[0]}", value.get(steps[0]), steps[1:], shared | plain if is_shared else shared)

    rows: list[Row] = []
    for place, record in records:
        if list(record) != ["header"]:  # MRQA's first line
            descend(place if len(records) > 1 else "", record, path.split("."), {})
    return rows
