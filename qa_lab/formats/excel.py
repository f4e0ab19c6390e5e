"""Excel workbooks, read as their cells are shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Doubtful, Row, Schema, is_blank
from qa_lab.formats.files import require_within_size
from qa_lab.formats.sheets import HEADER_WITHIN_ROWS, Line, under_header

_WIDTH_FROM_ROWS = 200  # a column that is empty this far down has no header
_PLAIN_FORMAT = re.compile(r"([$£€¥₹] ?)?(#,##)?(0+)(?:\.(0+))?( ?[%$£€¥₹])?")
Place = tuple[int, int]  # a row and a column, from 1


def read_excel(content: bytes, path: Path, schema: Schema) -> list[Row]:
    import openpyxl  # slow to import, and most users have no workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            require_within_size(path, sum(member.file_size for member in archive.infolist()))
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            # A program that can't calculate, such as XlsxWriter, stores 0 and asks Excel to do it on opening.
            no_values = ("", "0") if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else ("",)
            sheets = {sheet.title: list(_lines(sheet, no_values)) for sheet in book.worksheets}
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
    return under_header(sheets[fitting[0]] if fitting else max(sheets.values(), key=len), path, schema, ragged=True)


def _lines(sheet: Any, no_values: tuple[str, ...]) -> Iterator[Line]:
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
