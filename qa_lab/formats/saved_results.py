"""A results table in a file, from which it comes back equal.

Each column is kept as values that Parquet and JSON can both hold, with a description that turns them back.
"""

import json
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, to_read
from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.writing import write_file
from qa_lab.formats.files import decode, read_bytes

FORMAT_VERSION = 2
KEY = "qa_lab_results"  # of the header: in Parquet's metadata, or first in the first line of JSON Lines
Header = dict[str, Any]
Description = dict[str, Any]


def write_results(table: pd.DataFrame, path: Path) -> None:
    require_choice("the file's extension", path.suffix.lower(), (".parquet", ".jsonl"))
    if len({str(name) for name in table.columns}) < len(table.columns):
        raise InputError("Expected each column to have a name of its own. Received: two with the same name")
    not_ours = [*roles.own_columns(table), *roles.extra_outcomes(table)]
    ours = {name: name.removeprefix("before_") for name in map(str, table.columns.difference(not_ours, sort=False))}
    columns = {str(name): _stored(column, ours=ours.get(name)) for name, column in table.items()}
    index = [] if table.index.equals(pd.RangeIndex(len(table))) else list(table.index.names)
    for level in range(len(index)):
        columns[f"__index_level_{level}__"] = _stored(pd.Series(table.index.get_level_values(level)))
    header = {
        "format": FORMAT_VERSION,
        "rows": len(table),
        "names": table.columns.tolist(),
        "index": index,
        "columns": {name: description for name, (_, description) in columns.items()},
        "attrs": table.attrs,
    }
    values = {name: column for name, (column, _) in columns.items()}
    content = _as_parquet(values, header) if path.suffix.lower() == ".parquet" else _as_json_lines(values, header)
    write_file(path, content, kind="a file from qa.save_results", may_replace=is_saved_results)


def load_results(path: PathLike) -> pd.DataFrame:
    """Read a table that `save_results` wrote, in this release or an earlier one."""
    path = to_read(path)
    if not is_saved_results(path):
        cause = "is not one, or is damaged" if path.exists() else "doesn't exist"
        raise InputError(f"Expected a file from qa.save_results. {path} {cause}; qa.evaluate reads predictions.")
    try:
        header, cells = _read(path)
        if header["format"] > FORMAT_VERSION:
            raise ValueError(f"it has format {header['format']}, from a newer qa_lab")
        columns = [_restored(cells[name], description) for name, description in header["columns"].items()]
        if len(columns[0]) != header["rows"]:
            raise ValueError(f"it has {len(columns[0]):,} rows, and was saved with {header['rows']:,}")
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(f"{path} can't be read as saved results ({error})") from error
    table = pd.concat(columns[: len(header["names"])], axis=1).set_axis(header["names"], axis=1)
    if header["index"]:
        table = table.set_index(columns[len(header["names"]) :]).rename_axis(header["index"])
    table = _with_judge_named(table) if header["format"] == 1 else table
    table.attrs = header["attrs"]
    return table


def _with_judge_named(table: pd.DataFrame) -> pd.DataFrame:
    """Format 1 didn't record who judged. A comparison has two sets of verdicts."""
    for prefix in ("", "before_"):
        *verdict, judged_by = (prefix + name for name in roles.VERDICT)
        if roles.has(table, verdict):
            table = roles.making_room(table, [judged_by])
            judges = pd.Series(roles.UNNAMED_JUDGE, table.index).where(table[f"{prefix}judge_correct"].notna())
            table.insert(list(table.columns).index(verdict[-1]) + 1, judged_by, judges)
    return table


def is_saved_results(path: Path) -> bool:
    try:
        if _opening(path).startswith(b"PAR1"):
            return KEY.encode() in (pyarrow.parquet.read_schema(path).metadata or {})
        return f'{{"{KEY}":'.encode() in _opening(path)
    except (OSError, pyarrow.ArrowException):
        return False


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


def _as_parquet(columns: dict[str, pd.Series], header: Header) -> bytes:
    arrays = {name: pyarrow.array(column, from_pandas=True) for name, column in columns.items()}
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(arrays, metadata={KEY: json.dumps(header, default=str)}), sink)
    return sink.getvalue().to_pybytes()


def _as_json_lines(columns: dict[str, pd.Series], header: Header) -> bytes:
    values = zip(*map(_as_json_values, columns.values()), strict=True)
    first, *rest = [dict(zip(columns, cells, strict=True)) for cells in values] or [{}]
    return "".join(json.dumps(row, default=str) + "\n" for row in ({KEY: header} | first, *rest)).encode()


def _read(path: Path) -> tuple[Header, dict[str, list[Any]]]:
    if _opening(path).startswith(b"PAR1"):
        table = pyarrow.parquet.read_table(path)
        return json.loads(table.schema.metadata[KEY.encode()]), table.to_pydict()
    rows = [json.loads(line) for line in decode(read_bytes(path), path).splitlines() if line.strip()]
    header = rows[0].pop(KEY)
    return header, {name: [row[name] for row in rows if row] for name in header["columns"]}


def _stored(column: pd.Series, *, ours: str | None = None) -> tuple[pd.Series, Description]:
    """`ours` is the column's name in the results table, if it is one of that table's own."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, described = _stored(column.cat.categories.to_series())
        description = {"levels": _as_json_values(levels), "of": described, "ordered": column.cat.ordered}
        return column.map(str, na_action="ignore").astype(object), {"form": "category"} | description
    if isinstance(column.dtype, pd.IntervalDtype):
        ends = column.map(lambda cell: f"{cell.left}|{cell.right}", na_action="ignore").astype(object)
        return ends, {"form": "interval", "dtype": str(column.dtype.subtype), "closed": column.dtype.closed}
    if column.dtype != object:
        return column, {"form": "plain", "dtype": str(column.dtype)}
    holds = pd.api.types.infer_dtype(column)
    blanks = {"blank_is_none": any(cell is None for cell in column.tolist())}
    if ours == "alternatives":
        return column.map(_as_objects, na_action="ignore"), {"form": "alternatives"} | blanks
    if holds == "date":
        return column, {"form": "date"} | blanks
    if (ours in roles.LIST_COLUMNS and _have_same_fields(column)) or holds in ("string", "boolean", "empty"):
        return column, {"form": "object"} | blanks
    try:
        return column.map(lambda cell: json.dumps(cell, default=_from_numpy)), {"form": "json"}
    except TypeError as error:
        raise InputError(f"The column {column.name} can't be saved ({error}). Drop it, or make it text.") from error


def _restored(cells: list[Any], description: Description) -> pd.Series:
    form, column = description["form"], pd.Series(cells, dtype=object)
    if form == "plain":
        return column.astype(description["dtype"])
    if form == "json":
        return pd.Series(map(json.loads, cells), dtype=object)
    if form == "interval":
        ends = column.str.split("|")
        left, right = (ends.str[side].astype(description["dtype"]) for side in (0, 1))
        return pd.Series(pd.IntervalIndex.from_arrays(left, right, description["closed"]))
    if form == "category":
        levels = _restored(description["levels"], description["of"])
        codes = pd.Index([str(level) for level in levels]).get_indexer(column)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(levels), description["ordered"]))
    read = {"alternatives": as_pairs, "date": lambda cell: date.fromisoformat(str(cell))}.get(form, lambda cell: cell)
    blank = None if description["blank_is_none"] else np.nan
    return pd.Series([blank if cell is None else read(cell) for cell in cells], dtype=object)


def _as_json_values(column: pd.Series) -> list[Any]:
    """Dates and lengths of time become text, and blanks null."""
    plain = bool | int | float | str | list
    return [
        None if blank else cell if isinstance(cell, plain) else str(cell)
        for cell, blank in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _have_same_fields(lists: pd.Series) -> bool:
    """Parquet would give every passage the `has_answer` that only one system's had."""
    firsts = (cell[0] for cell in lists.tolist() if isinstance(cell, list) and cell)
    return len({frozenset(first) for first in firsts if isinstance(first, dict)}) <= 1


def _as_objects(alternatives: list[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"text": text, "confidence": float(confidence)} for text, confidence in alternatives]


def as_pairs(alternatives: list[dict[str, Any]]) -> list[tuple[str, float]]:
    return [(other["text"], other["confidence"]) for other in alternatives]


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()
