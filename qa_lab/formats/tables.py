"""Any supported file or table in memory, as rows. A file's format is told from its content, not its name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import to_read
from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row, Schema, is_blank, named
from qa_lab.formats.files import decode, open_zip, parse_json, read_bytes, read_parquet, zipped_json
from qa_lab.formats.layouts import NAMES
from qa_lab.formats.paths import at, rows_at
from qa_lab.formats.saved_results import is_saved_results, load_results
from qa_lab.formats.sheets import read_delimited, read_excel

_JSON_OPENING = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[{"\]]|$))')  # not just any bracket: a title may have one
_WRAPPERS = ("results", "predictions", "data")  # the keys under which people put a list of rows


def open_source(source: Any, what: str, hints: Schema) -> tuple[str, list[Row], pd.DataFrame | None]:
    """Its name, its rows, and the DataFrame if it is one, as saved results are."""
    if isinstance(source, str | os.PathLike):
        what, path = os.fspath(source), to_read(source)
        if not is_saved_results(path):
            return what, read_rows(path, hints), None
        source = load_results(path)
    if isinstance(source, pd.DataFrame):
        if source.index.name is not None and source.index.name not in source.columns:
            source = source.reset_index()
        if source.columns.has_duplicates:
            raise InputError(f"{what}: two columns are called {source.columns[source.columns.duplicated()][0]}")
        return what, _objects(roles.records(source, source.columns), what), source
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"Expected {what} to be a path, a DataFrame or a list of rows. Received: {type(source).__name__}"
        )
    return what, _objects([dict(source)] if isinstance(source, Mapping | pd.Series) else source, what), None


def read_rows(path: Path, schema: Schema) -> list[Row]:
    """`schema` helps to find a sheet's header. A file that is one JSON object is one row."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        return _objects(read_parquet(content, path), path)
    if content.startswith(b"PK\x03\x04"):
        archive = open_zip(content, path)
        if samples := [name for name in archive.namelist() if re.fullmatch(r"samples/.+\.json", name)]:  # Inspect's
            return _objects((zipped_json(archive, name, content, path) for name in dict.fromkeys(samples)), path)
        return read_excel(archive, content, path, schema)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old .xls or a password-protected workbook. Save it as a plain .xlsx or CSV.")
    text = decode(content, path)
    if not _JSON_OPENING.match(text):
        if text.strip() and path.suffix.lower() in (".json", ".jsonl"):
            raise InputError(f"{path}, line 1: expected JSON to begin. Received: {text.lstrip()[:30]!r}")
        return read_delimited(text, path, schema)
    lines, values = zip(*parse_json(text, path), strict=True)
    if len(values) == 1 and isinstance(values[0], list):
        return _objects(values[0], path, "item")
    return _objects(values, path, "line", lines)


def with_roles(rows: Iterable[Row], schema: Schema, source: object) -> Iterator[Row]:
    """Each row's cells by their roles, for a file whose layout is fixed."""
    for place, cells in rows:
        if not all(map(is_blank, cells.values())):
            yield place, {role: cells[header] for role, header in schema.require(cells, f"{source}, {place}").items()}


def unwrapped(record: Row, source: str, hints: Schema, by_id: str) -> list[Row]:
    """The rows of a source that is a single object. With `by_id`, it may give each id a cell, which has that role."""
    document = record[1]
    found = hints.match(islice(document, 100))
    asked = [document[name] for name in named(found.values(), (*hints.names.get("question", ()), *NAMES["question"]))]
    if asked and (isinstance(asked[0], list) or all(isinstance(cells, dict) for cells in document.values())):
        is_conversation = any(isinstance(cell, dict) for cell in at(asked[0], "*"))
        return [record] if is_conversation else _by_column(document, type(asked[0]), source)
    if not asked and (keys := [key for key in _WRAPPERS if isinstance(document.get(key), list)]):
        return rows_at([record], keys[0], source)
    if document and all(isinstance(row, dict) and {"question", "answers"} <= row.keys() for row in document.values()):
        return rows_at([record], "*", source)  # Pyserini's
    if by_id and not named(found.values(), NAMES["id"]) and not found.keys() >= set(hints.expected):
        return [(f"id {id_}", {"id": id_, by_id: cell}) for id_, cell in document.items()]
    return [record]


def _by_column(document: dict[str, Any], kind: type, source: str) -> list[Row]:
    """A list for each column, or, as pandas' `to_json` has it, an object from row labels to cells."""
    columns = {name: at(cells, "*") for name, cells in document.items() if isinstance(cells, kind)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{len(cells)} in {name}" for name, cells in columns.items())
        raise InputError(f"{source}: expected columns of one length. Received: {lengths}")
    return _objects((dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)), source)


def _objects(values: Iterable[Any], source: object, noun: str = "row", numbers: Sequence[int] = ()) -> list[Row]:
    rows = [(f"{noun} {numbers[index] if numbers else index + 1}", value) for index, value in enumerate(values)]
    for place, value in rows:
        if not isinstance(value, dict):
            raise InputError(
                f"{source}, {place}: expected an object with named fields. Received: {type(value).__name__}"
            )
    return rows
