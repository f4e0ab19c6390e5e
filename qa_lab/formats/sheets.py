"""Sheets as people save them: CSV and TSV, and Excel workbooks, whose cells are read as they are shown."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import zip_longest
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from qa_lab.core.messages import InputError, notice, some_of
from qa_lab.formats.columns import Doubtful, Row, Schema, is_blank, plain_name

HEADER_WITHIN_ROWS = 20
_WIDTH_FROM_ROWS = 200  # a workbook's column that is empty this far down has no header
_PLAIN_FORMAT = re.compile(r"([$£€¥₹] ?)?(#,##)?(0+)(?:\.(0+))?( ?[%$£€¥₹])?")
_TOTAL = re.compile(
    r"((grand )?totals?|sum|average|mean|overall)( (correct|score|count|questions|accuracy|confidence))?(:[\W\d]*)?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[\W\d]*|n/?a|\d+ \w+", re.IGNORECASE)
Line = tuple[str, list[Any]]
Place = tuple[int, int]  # a row and a column, from 1


class Sheet(list[Row]):
    """Rows whose cells can hold a list only by printing it."""


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """The csv module's limit is the whole process's, so it is put back."""
    usual = csv.field_size_limit(2**31 - 1)  # the most that Windows allows
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_long_cells_allowed()
def read_delimited(text: str, path: Path, schema: Schema) -> Sheet:
    top = re.split(r"[\r\n]+", text[:100_000])[:HEADER_WITHIN_ROWS]
    delimiter = max(
        ",;\t|", key=lambda mark: max(_fit(next(csv.reader([line], delimiter=mark)), schema) for line in top)
    )
    # A header typed as `a, b, c` shows that the space after each separator is no part of a cell.
    spaced = re.match(rf"[^{delimiter}\n]+([{delimiter}] [^{delimiter}\n]+)+\n", text)
    skip_spaces = bool(spaced and schema.match(spaced[0].split(delimiter)))
    try:
        lines = list(_text_lines(text, path, delimiter=delimiter, skipinitialspace=skip_spaces))
    except InputError:
        if delimiter != "\t":
            raise
        # TSV is often written with no quoting at all, so a quotation mark is then just text.
        lines = list(_text_lines(text, path, delimiter=delimiter, quoting=csv.QUOTE_NONE))
        if any(cell.startswith('"') and cell.count('"') % 2 for _, cells in lines for cell in cells):
            raise
    return _under_header(lines, path, schema, ragged=False)


def _text_lines(text: str, path: Path, **dialect: Any) -> Iterator[Line]:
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


def _fit(cells: list[Any], schema: Schema) -> tuple[int, int, int]:
    """How much a line looks like the header."""
    found = schema.match(cells)
    return len(found.keys() & {*schema.required, *schema.expected}), len(found), len(cells) - sum(map(is_blank, cells))


def _header_at(lines: list[Line], schema: Schema) -> int:
    return max(range(len(lines))[:HEADER_WITHIN_ROWS], key=lambda at: _fit(lines[at][1], schema))


def _under_header(lines: list[Line], path: Path, schema: Schema, *, ragged: bool) -> Sheet:
    if not lines:
        raise InputError(f"{path} is empty")
    (place, header), *lines = lines[_header_at(lines, schema) :]
    found = schema.require([cell for cell in header if not is_blank(cell)], f"{path}, {place}")
    names = ["" if is_blank(cell) else plain_name(cell) for cell in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}, {place}: two columns are called {repeated[0]}")
    while len(lines) > 1 and _is_total(lines[-1][1]):
        notice(f"{path}, {lines.pop()[0]}: left out a row of totals")
    needed, rows = 1 + max(map(header.index, found.values()), default=0), Sheet()
    for place, cells in lines:
        if not ragged and (len(cells) < needed or not all(map(is_blank, cells[len(names) :]))):
            cause = "is the file truncated" if len(cells) < needed else "does a cell with a separator lack quotes"
            raise InputError(f"{path}, {place}: expected {len(names)} cells. Received: {len(cells)}; {cause}?")
        if cells != header:  # joined exports repeat it
            rows.append((place, {name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name}))
    return rows


def _is_total(cells: list[Any]) -> bool:
    """A word such as Total, and then only figures."""
    texts = [str(cell).strip() for cell in cells if not (is_blank(cell) or isinstance(cell, Doubtful))]
    label, *figures = texts or [""]
    return bool(_TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, figures))


def read_excel(archive: zipfile.ZipFile, content: bytes, path: Path, schema: Schema) -> Sheet:
    import openpyxl  # slow to import, and most users have no workbook

    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        # A program that can't calculate, such as XlsxWriter, stores 0 and asks Excel to do it on opening.
        no_values = ("", "0") if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else ("",)
        sheets = {sheet.title: list(_sheet_lines(sheet, no_values)) for sheet in book.worksheets}
    fits = {title: _fit(lines[_header_at(lines, schema)][1], schema) for title, lines in sheets.items() if lines}
    best = max(fits, key=fits.__getitem__, default="")
    if len(fitting := [title for title, fit in fits.items() if fit[0] == fits[best][0] > 0]) > 1:
        raise InputError(f"{path}: the sheets {some_of(fitting)} all have the columns. Save the right one by itself.")
    return _under_header(sheets.get(best, []), path, schema, ragged=True)


def _sheet_lines(sheet: Any, no_values: tuple[str, ...]) -> Iterator[Line]:
    sheet.reset_dimensions()  # the size that a file declares is often wrong
    top = sheet.iter_rows(max_row=_WIDTH_FROM_ROWS, values_only=True)
    used = sorted({column for row in top for column, value in enumerate(row, start=1) if value is not None})
    if not used:
        return
    merged_down_to, uncalculated = _what_streaming_omits(sheet, no_values)
    carried: dict[int, tuple[int, Any]] = {}  # for a column, the last row of its merged cell, and the value
    for number, row in enumerate(sheet.iter_rows(max_col=used[-1]), start=1):
        cells = {column: uncalculated.get((number, column)) or _as_shown(row[column - 1]) for column in used}
        if all(map(is_blank, cells.values())):
            continue
        cells |= {column: value for column, (last_row, value) in carried.items() if number <= last_row}
        carried |= {at: (merged_down_to[number, at], cells[at]) for at in used if (number, at) in merged_down_to}
        yield f"sheet {sheet.title}, row {number}", list(cells.values())


def _what_streaming_omits(sheet: Any, no_values: tuple[str, ...]) -> tuple[dict[Place, int], dict[Place, Doubtful]]:
    """The last row of each merged cell, and the formulas that have no stored value."""
    from openpyxl.utils.cell import coordinate_to_tuple

    merged_down_to, uncalculated = {}, {}
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                corners = [coordinate_to_tuple(corner) for corner in element.attrib["ref"].split(":")]
                merged_down_to[corners[0]] = corners[-1][0]
            elif tag == "c" and _lacks_its_value(element, no_values):
                uncalculated[coordinate_to_tuple(element.attrib["r"])] = Doubtful(
                    f"the formula in cell {element.attrib['r']} has no stored value. Save the file again in Excel."
                )
            elif tag == "row":
                element.clear()
    return merged_down_to, uncalculated


def _lacks_its_value(cell: Any, no_values: tuple[str, ...]) -> bool:
    gave_text = cell.get("t") in ("str", "inlineStr")  # which may rightly be empty
    return cell.find("{*}f") is not None and cell.findtext("{*}v", "") in no_values and not gave_text


def _as_shown(cell: Any) -> Any:
    if cell.value is None:
        return ""
    if cell.data_type == "e":
        return Doubtful(f"cell {cell.coordinate} shows the error {cell.value}")
    if isinstance(cell.value, str):
        return re.sub(r"_x(00[01][0-9A-F])_", lambda escape: chr(int(escape[1], 16)), cell.value)
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return cell.value
    return _number_as_shown(cell)


def _number_as_shown(cell: Any) -> str | Doubtful:
    """Excel stores a typed `45%`, `1,000` or `$1.50` as a number and a format: put the text back."""
    number = Decimal(f"{cell.value:.15g}" if isinstance(cell.value, float) else cell.value)  # Excel's precision
    if cell.number_format.lower() in ("general", "@"):
        return f"{number:f}"
    positive, *others = cell.number_format.split(";")
    bare = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", positive)  # [$€-407] is a currency sign and its locale
    shown = _PLAIN_FORMAT.fullmatch(re.sub(r'_.|["\\*]', "", bare).strip())
    if not shown or (number < 0 and others) or (number == 0 and len(others) > 1):
        cause = f"cell {cell.coordinate} holds {number:f} in the format {cell.number_format}. Type it as text."
        return Doubtful(cause, f"{number:f}")
    before, thousands, digits, decimals, after = shown.groups("")
    width = len(digits) + bool(decimals) + len(decimals)
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{abs(number) * (100 if '%' in after else 1):0{width}{',' if thousands else ''}.{len(decimals)}f}"
    return f"{'-' if number < 0 else ''}{before}{text}{after}"
