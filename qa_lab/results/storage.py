"""A results table in a file, from which it comes back equal."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home, to_read
from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.writing import write_file
from qa_lab.formats.files import decode, read_bytes
from qa_lab.results.rows import as_rows
from qa_lab.results.stored_columns import as_json_values, restored, stored

FORMAT_VERSION = 1
KEY = "qa_lab_results"  # of the header: in Parquet's metadata, or first in the first line of JSON Lines
Header = dict[str, Any]


def save_results(results: pd.DataFrame, path: PathLike) -> Path:
    """Write a results table, with your own columns, to a `.parquet` or `.jsonl` file that `load_results` reads."""
    path, table = in_home(path), as_rows(results)
    require_choice("the file's extension", path.suffix.lower(), (".parquet", ".jsonl"))
    if len({str(name) for name in table.columns}) < len(table.columns):
        raise InputError("Expected each column to have a name of its own. Received: two with the same name")
    ours = {name: name.removeprefix("before_") for name in (*roles.INPUTS, *roles.outcome_columns(table))}
    columns = {str(name): stored(column, ours=ours.get(name)) for name, column in table.items()}
    index = [] if table.index.equals(pd.RangeIndex(len(table))) else list(table.index.names)
    for level in range(len(index)):
        columns[f"__index_level_{level}__"] = stored(pd.Series(table.index.get_level_values(level)))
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
    return path


def load_results(path: PathLike) -> pd.DataFrame:
    """Read a table that `save_results` wrote."""
    path = to_read(path)
    if not is_saved_results(path):
        cause = "is not one, or is damaged" if path.exists() else "doesn't exist"
        raise InputError(f"Expected a file from qa.save_results. {path} {cause}; qa.evaluate reads predictions.")
    try:
        header, cells = _read_parquet(path) if _is_parquet(path) else _read_json_lines(path)
        if header["format"] > FORMAT_VERSION:
            raise ValueError(f"it has format {header['format']}, from a newer qa_lab")
        columns = [restored(cells[name], description) for name, description in header["columns"].items()]
        if len(columns[0]) != header["rows"]:
            raise ValueError(f"it has {len(columns[0]):,} rows, and was saved with {header['rows']:,}")
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(f"{path} can't be read as saved results ({error})") from error
    table = pd.concat(columns[: len(header["names"])], axis=1).set_axis(header["names"], axis=1)
    if header["index"]:
        table = table.set_index(columns[len(header["names"]) :]).rename_axis(header["index"])
    table.attrs = header["attrs"]
    return table


def is_saved_results(path: Path) -> bool:
    try:
        if _is_parquet(path):
            return KEY.encode() in (pyarrow.parquet.read_schema(path).metadata or {})
        with path.open("rb") as file:
            return f'{{"{KEY}":'.encode() in file.read(32)
    except (OSError, pyarrow.ArrowException):
        return False


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _as_parquet(columns: dict[str, pd.Series], header: Header) -> bytes:
    arrays = {name: pyarrow.array(column, from_pandas=True) for name, column in columns.items()}
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(arrays, metadata={KEY: json.dumps(header, default=str)}), sink)
    return sink.getvalue().to_pybytes()


def _as_json_lines(columns: dict[str, pd.Series], header: Header) -> bytes:
    rows = [
        dict(zip(columns, cells, strict=True)) for cells in zip(*map(as_json_values, columns.values()), strict=True)
    ]
    first, *rest = rows or [{}]
    return "".join(json.dumps(row, default=str) + "\n" for row in ({KEY: header} | first, *rest)).encode()


def _read_parquet(path: Path) -> tuple[Header, dict[str, list[Any]]]:
    table = pyarrow.parquet.read_table(path)
    return json.loads(table.schema.metadata[KEY.encode()]), table.to_pydict()


def _read_json_lines(path: Path) -> tuple[Header, dict[str, list[Any]]]:
    rows = [json.loads(line) for line in decode(read_bytes(path), path).splitlines() if line.strip()]
    header = rows[0].pop(KEY)
    return header, {name: [row[name] for row in rows if row] for name in header["columns"]}
