"""CSV and TSV as people save them, and the rows under any sheet's header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row, Schema, is_blank, plain_name
from qa_lab.formats.files import MAX_FILE_BYTES

HEADER_WITHIN_ROWS = 20
Line = tuple[str, list[Any]]


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """The csv module's limit is the whole process's, so it is put back."""
    usual = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_long_cells_allowed()
def read_delimited(text: str, path: Path, schema: Schema) -> list[Row]:
    def header_fit(delimiter: str) -> tuple[int, int]:
        top = [next(csv.reader([line], delimiter=delimiter)) for line in re.split(r"[\r\n]+", text[:100_000])]
        return max((-len(schema.missing(cells)), len(cells)) for cells in top[:HEADER_WITHIN_ROWS])

    delimiter = max(",;\t|", key=header_fit)
    # A header typed as `a, b, c` shows that the space after each separator is no part of a cell.
    spaced = re.match(rf"[^{delimiter}\n]+([{delimiter}] [^{delimiter}\n]+)+\n", text) and not schema.missing(
        text.partition("\n")[0].split(delimiter)
    )
    try:
        lines = list(_lines(text, path, delimiter=delimiter, skipinitialspace=bool(spaced)))
    except InputError:
        if delimiter != "\t":
            raise
        # TSV is often written with no quoting at all, so a quotation mark is then just text.
        lines = list(_lines(text, path, delimiter=delimiter, quoting=csv.QUOTE_NONE))
        if any(cell.startswith('"') and cell.count('"') % 2 for _, cells in lines for cell in cells):
            raise
    return under_header(lines, path, schema, ragged=False)


def _lines(text: str, path: Path, **dialect: Any) -> Iterator[Line]:
    reader, line = csv.reader(io.StringIO(text, newline=""), strict=True, **dialect), 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell is malformed, or the file is truncated ({error})"
        ) from error


def under_header(lines: list[Line], path: Path, schema: Schema, *, ragged: bool) -> list[Row]:
    if not lines:
        raise InputError(f"{path} is empty")
    top = min(islice(range(len(lines)), HEADER_WITHIN_ROWS), key=lambda at: len(schema.missing(lines[at][1])))
    place, header = lines[top]
    schema.require([cell for cell in header if not is_blank(cell)], f"{path}, {place}")
    names = ["" if is_blank(cell) else plain_name(cell) for cell in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}, {place}: two columns are called {repeated[0]}")
    needed = 1 + max(header.index(name) for name in schema.match(header).values())
    rows = []
    for place, cells in lines[top + 1 :]:
        if not ragged and (len(cells) < needed or not all(map(is_blank, cells[len(names) :]))):
            cause = (
                "is the file truncated?" if len(cells) < needed else "does a cell with a separator in it lack quotes?"
            )
            raise InputError(f"{path}, {place}: expected {len(names)} cells. Received: {len(cells)}; {cause}")
        if cells != header:  # joined exports repeat it
            rows.append(
                (place, {name: cell for name, cell in zip(names, chain(cells, repeat("")), strict=False) if name})
            )
    return rows
