"""Headers and cells: which header has a role, and what text, number or list a cell holds."""

import ast
import json
import numbers
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import regex

from qa_lab.core.messages import InputError, counted, notice, some_of

Row = tuple[str, dict[str, Any]]  # where it is, such as "line 3", and its cells
LISTS = (list, tuple, np.ndarray)

NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d)?")
_NO_VALUE = re.compile(r"n\.?/?a\.?|nan|-?inf|null|none|unknown|missing|tb[adc]|[-–—?.]+|#[A-Z/0]+[!?]?", re.IGNORECASE)
_MOST_ODD = 0.05  # the share of other cells in a column that is still one of numbers
_MANY_VALUES = 10  # with fewer, as in grades 1 to 5 and K, an odd cell is one more category

_YES = ("true", "1", "1.0", "yes", "y", "t", "x", "wahr", "vrai", "verdadero")
_NO = ("false", "0", "0.0", "no", "n", "f", "falsch", "faux", "falso")

_LOOKS_PRINTED = re.compile(
    r"""\s*(
        \[\s*(\]\s*$|['"\[{(]|[\w.]+\()   # a list that is empty, or of texts, containers or NumPy's values
      | \[\s*-?\d[^\]]*\]\s*$             # a list of numbers
      | \{\s*['"] | array\(\[
      | \(\s*(['"].*['"]\s*,(\s*['"].*['"])?|\d+,\ \d+)\s*\)\s*$   # a tuple
    )""",
    re.VERBOSE | re.DOTALL,
)
_ITEM = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[\d\]})]"""
_ITEM_AND_GAP = re.compile(rf"""({_ITEM})(\s+(?=['"\d\[{{(-]|array))?""", re.DOTALL)


@dataclass(frozen=True)
class Doubtful:
    """A workbook's cell whose text can't be known. That is an error only where the text matters."""

    cause: str
    number: str | None = None


@dataclass(frozen=True)
class Schema:
    names: Mapping[str, tuple[str, ...]]  # each role's usual headers, the preferred one first
    required: tuple[str, ...] = ()
    advice: str = ""  # for a missing column
    expected: tuple[str, ...] = ()  # with `required`, the roles that mark a sheet's header row

    def match(self, headers: Iterable[Any]) -> dict[str, Any]:
        """Each role's header, for the roles that have one. The earlier role takes a header that two could have."""
        by_name, found = {plain_name(header): header for header in headers}, {}
        for role, names in self.names.items():
            if present := [name for name in names if name in by_name]:
                found[role] = by_name.pop(present[0])
        return found

    def require(self, headers: Iterable[Any], place: str) -> dict[str, Any]:
        headers = list(headers)
        found = self.match(headers)
        if missing := " and ".join(role for role in self.required if role not in found):
            received = some_of((repr(str(header)[:30]) for header in headers), 10)
            raise InputError(f"{place}: expected a column for {missing}. Received: {received}. {self.advice}".strip())
        return found


@lru_cache(maxsize=1024, typed=True)
def plain_name(header: object) -> str:
    """`Question ID` and ` question-id` are both `question_id`."""
    return regex.sub(r"[\W_]+", "_", str(header).casefold()).strip("_")


def named(headers: Iterable[Any], names: Iterable[str]) -> list[Any]:
    """The headers that have one of these names, in the order of the names."""
    by_name = {plain_name(header): header for header in headers}
    return [by_name[name] for name in names if name in by_name]


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


def as_list(cell: Any) -> list[Any]:
    return list(cell) if isinstance(cell, LISTS) else [] if is_blank(cell) else [cell]


def as_text(cell: Any, what: str) -> str:
    """A cell that should be text, even if its file stored it as a number."""
    if isinstance(cell, str):
        try:
            cell.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"the {what} has half of a surrogate pair at character {error.start}") from error
        return cell
    if is_blank(cell):
        return ""
    if isinstance(cell, numbers.Real):
        return str(cell).removesuffix(".0")
    if isinstance(cell, Doubtful):
        raise InputError(f"the {what} can't be read: {cell.cause}")
    raise InputError(f"expected the {what} to be text. Received: the {type(cell).__name__} {str(cell)[:60]}")


def as_number(cell: Any, what: str) -> float | None:
    if isinstance(cell, Doubtful):
        cell = cell.number
    if is_blank(cell) or (isinstance(cell, str) and "inf" not in cell and _NO_VALUE.fullmatch(cell.strip())):
        return None
    try:
        # A lone comma is a decimal comma, unless it could as well be marking thousands.
        is_decimal = isinstance(cell, str) and not regex.fullmatch(r"\s*[1-9]\d{0,2},\d{3}\s*", cell)
        number = float(cell.replace(",", ".") if is_decimal else cell)
    except (TypeError, ValueError):
        number = float("nan")
    if not abs(number) < float("inf"):
        raise InputError(f"expected the {what} to be a plain number. Received: {str(cell)[:60]!r}")
    return number


def as_flag(cell: Any) -> bool | None:
    text = str(cell).strip().lower()
    return True if text in _YES else False if text in _NO else None


def looks_printed(cell: Any) -> bool:
    return isinstance(cell, str) and _LOOKS_PRINTED.match(cell) is not None


def unprint(cell: Any, what: str) -> Any:
    """The list or dict that a cell shows. Any other cell comes back as it is."""
    if not looks_printed(cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str)  # so that 1.50 keeps its zero
    # NumPy prints no commas, and Python would run the neighbouring texts together.
    with_commas = _ITEM_AND_GAP.sub(lambda item: item[1] + ("," if item[2] else ""), cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes in the user's text
            return _value(ast.parse(with_commas, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f'the {what} looks like a list or dict, but is cut short or malformed: {cell[:60]}. Write it as ["a", "b"].'
        ) from error


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [wrapped]):  # array([1]), np.str_("a")
            return _value(wrapped)
        case ast.Name("nan" | "null"):
            return None
        case ast.Constant() | ast.UnaryOp() if (value := ast.literal_eval(node)) is not ...:
            return value
    raise ValueError("not plain data")


def typed(column: pd.Series, golds: Sequence[Sequence[str]], source: str) -> pd.Series:
    """Numbers can be sliced as numbers, but no text may change by it: `007`, `1.10` and answers stay text."""
    if any(isinstance(cell, Doubtful) for cell in column):
        column = column.map(lambda cell: cell.number if isinstance(cell, Doubtful) else cell)
    cells = column.tolist()
    if not any(isinstance(cell, str) for cell in cells) or any(isinstance(cell, list | dict) for cell in cells):
        return column
    texts = ["" if is_blank(cell) else str(cell).strip() for cell in cells]
    numbers = {text for text in set(texts) if NUMBER.fullmatch(text)}
    odd = [text for text in texts if text and text not in numbers]
    padded = {text for text in numbers if re.search(r"\.\d*0$", text)}
    changed = padded.union(odd)
    are_answers = any(text in changed and text in row for text, row in zip(texts, golds, strict=True))
    if not numbers or are_answers or _are_versions(numbers, padded) or not _are_gaps(odd, numbers, len(texts)):
        return column
    if odd:
        notice(
            f"{source}: {column.name} is read as numbers, with {counted(len(odd), 'cell')} left blank "
            f"({some_of(map(repr, dict.fromkeys(odd)))})"
        )
    kept: list[Any] = [text if text in numbers else None for text in texts]
    return pd.to_numeric(pd.Series(kept, column.index, object, column.name))


def _are_versions(numbers: set[str], padded: set[str]) -> bool:
    """A final zero is padding if every number has as many decimals. Beside 1.9, the one in 1.10 means something."""
    decimals = {len(text.partition(".")[2]) for text in numbers if "." in text}
    return len(decimals) > 1 and any(not text.endswith(".0") for text in padded)


def _are_gaps(odd: list[str], numbers: set[str], rows: int) -> bool:
    others = [text for text in odd if not _NO_VALUE.fullmatch(text)]
    if any(re.fullmatch(r"[\d.,]+", text) for text in others):  # a code such as 007, or a number spelled another way
        return False
    return not others or (len(numbers) >= _MANY_VALUES and len(others) <= max(1, _MOST_ODD * rows))
