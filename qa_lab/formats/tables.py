"""Any supported file or in-memory table as rows. The format is told from the content, not the name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row, Schema, is_blank
from qa_lab.formats.excel import read_excel
from qa_lab.formats.files import decode, parse_json, read_bytes
from qa_lab.formats.parquet import read_parquet
from qa_lab.formats.sheets import read_delimited

_JSON_OPENING = re.compile(
    r'\s*(\{\s*("|\}|$)|\[\s*([\[{"\]]|$))'
)  # not just any bracket: a sheet's title may have one


def read_rows(path: Path, schema: Schema) -> list[Row]:
    """`schema` helps to find a sheet's header. A file that is one JSON object is one row."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        return rows_of(read_parquet(content, path), str(path))
    if content.startswith(b"PK\x03\x04"):
        return read_excel(content, path, schema)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old .xls or a password-protected workbook. Save it as a plain .xlsx or CSV.")
    text = decode(content, path)
    if text.strip() and not _JSON_OPENING.match(text) and path.suffix.lower() in (".json", ".jsonl"):
        raise InputError(f"{path}, line 1: expected JSON to begin. Received: {text.lstrip()[:30]!r}")
    if not _JSON_OPENING.match(text):
        return read_delimited(text, path, schema)
    values = parse_json(text, path)
    if len(values) == 1 and isinstance(values[0][1], list):
        return _objects(((f"item {number}", item) for number, item in enumerate(values[0][1], start=1)), path)
    return _objects(((f"line {line}", value) for line, value in values), path)


def rows_of(table: Any, source: str) -> list[Row]:
    """The rows of a DataFrame, a `datasets.Dataset` or a list of dicts. A dict is one row, as in a file."""
    if isinstance(table, pd.DataFrame):
        if table.index.name is not None and table.index.name not in table.columns:
            table = table.reset_index()
        columns = [column.tolist() for _, column in table.items()]
        names = list(table.columns)
        table = (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))
    elif isinstance(table, Mapping):
        table = [dict(table)]
    elif isinstance(table, bytes) or not isinstance(table, Iterable):
        raise InputError(
            f"Expected {source} to be a path, a DataFrame or a list of rows. Received: {type(table).__name__}"
        )
    return _objects(((f"row {number}", row) for number, row in enumerate(table, start=1)), source)


def with_roles(rows: Iterable[Row], schema: Schema, source: object) -> Iterator[Row]:
    """The rows with each recognised column renamed to its role. Other columns keep their names."""
    renamings: dict[tuple[str, ...], tuple[str, ...]] = {}
    for place, cells in rows:
        if all(map(is_blank, cells.values())):
            continue
        headers = tuple(cells)
        if headers not in renamings:
            found = schema.require(headers, f"{source}, {place}")
            role_of = {header: role for role, header in found.items()}
            taken = {*found, *schema.chosen}
            renamings[headers] = tuple(role_of.get(name, f"data_{name}" if name in taken else name) for name in headers)
        renamed = renamings[headers]
        yield place, cells if renamed == headers else dict(zip(renamed, cells.values(), strict=True))


def _objects(values: Iterable[tuple[str, Any]], source: object) -> list[Row]:
    rows = []
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(
                f"{source}, {place}: expected an object with named fields. Received: {type(value).__name__}"
            )
        rows.append((place, value))
    return rows
