"""CSV, TSV and Excel sheets, as people save them."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row, Schema, is_blank, plain_name
from qa_lab.formats.files import MAX_FILE_BYTES, require_within_size

HEADER_WITHIN_ROWS = 20
Line = tuple[str, list[Any]]


def read_delimited(text: str, path: Path, schema: Schema) -> list[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)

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
    return _under_header(lines, path, schema, ragged=False)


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


def read_excel(content: bytes, path: Path, schema: Schema) -> list[Row]:
    import openpyxl  # slow to import, and most users have no workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            require_within_size(path, sum(member.file_size for member in archive.infolist()))
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {sheet.title: list(_sheet_lines(sheet)) for sheet in book.worksheets}
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{path} is not a readable .xlsx workbook; it may be truncated ({error})") from error
    fitting = [
        title
        for title, lines in sheets.items()
        if any(not schema.missing(cells) for _, cells in lines[:HEADER_WITHIN_ROWS])
    ]
    if len(fitting) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(fitting)} all have the columns. Save the one you mean by itself."
        )
    return _under_header(sheets[fitting[0]] if fitting else max(sheets.values(), key=len), path, schema, ragged=True)


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # the size that a file declares is often wrong
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_as_shown(cell) for cell in row]
        if not all(map(is_blank, cells)):
            yield f"sheet {sheet.title}, row {number}", cells


def _as_shown(cell: Any) -> Any:
    """Excel stores a typed `45%`, `1,000` or `$1.50` as a number and a format: put the text back."""
    if isinstance(cell.value, str):
        return re.sub(r"_x(00[01][0-9A-F])_", lambda escape: chr(int(escape[1], 16)), cell.value)
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return cell.value
    positive_format = re.sub(r'_.|["\\]', "", cell.number_format.split(";")[0])
    shown = re.fullmatch(r"([$£€]?)(#,##)?(0+)(?:\.(0+))?(%?)", positive_format)
    if not shown:
        return str(cell.value).removesuffix(".0")
    currency, thousands, digits, decimals, percent = shown.groups("")
    number = cell.value * 100 if percent else cell.value
    return f"{currency}{number:0{len(digits)}{',' if thousands else ''}.{len(decimals)}f}{percent}"


def _under_header(lines: list[Line], path: Path, schema: Schema, *, ragged: bool) -> list[Row]:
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
                (place, {name: cell for name, cell in zip(names, chain(cells, repeat(None)), strict=False) if name})
            )
    return rows
