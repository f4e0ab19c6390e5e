"""The types of a file's other columns. Numbers can be sliced as numbers, but no text may change by it."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.formats.columns import Doubtful, as_text, is_blank

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d)?")
_WITH_SEPARATORS = re.compile(r"-?\d[\d.\s]*,[\d.,]*\d")
_NO_VALUE = re.compile(r"n\.?/?a\.?|nan|-?inf|null|none|unknown|missing|tb[adc]|[-–—?.]+|#[A-Z/0]+[!?]?", re.IGNORECASE)
_MOST_ODD = 0.05  # the share of other cells in a column that is still one of numbers
_MANY_VALUES = 10  # with fewer, as in grades 1 to 5 and K, an odd cell is one more category


def typed(column: pd.Series, golds: Sequence[Sequence[str]], source: str) -> pd.Series:
    """A column of years becomes numbers, while `007`, the version `1.10` and a column of answers stay text."""
    if any(isinstance(cell, Doubtful) for cell in column):
        column = column.map(lambda cell: cell.number if isinstance(cell, Doubtful) else cell)
    cells = column.tolist()
    if not any(isinstance(cell, str) for cell in cells) or any(isinstance(cell, list | dict) for cell in cells):
        return column
    texts = ["" if is_blank(cell) else str(cell).strip() for cell in cells]
    numbers = {text for text in set(texts) if _NUMBER.fullmatch(text)}
    odd = [text for text in texts if text and text not in numbers]
    padded = {text for text in numbers if re.search(r"\.\d*0$", text)}
    changed = padded.union(odd)
    are_answers = any(text in changed and text in row for text, row in zip(texts, golds, strict=True))
    if len(set(odd)) >= _MANY_VALUES and all(_WITH_SEPARATORS.fullmatch(text) for text in odd):
        notice(
            f"{source}: {column.name} stays text. To slice it as numbers, write {odd[0]!r} with only a decimal point."
        )
    if not numbers or are_answers or _are_versions(numbers, padded) or not _are_gaps(odd, numbers, len(texts)):
        return column
    if odd:
        notice(
            f"{source}: {column.name} is read as numbers, with {counted(len(odd), 'cell')} left blank "
            f"({some_of(map(repr, dict.fromkeys(odd)))})"
        )
    kept: list[Any] = [text if text in numbers else None for text in texts]
    return pd.to_numeric(pd.Series(kept, column.index, object, column.name))


def typed_predictions(column: pd.Series, cells: list[Any], source: str, *, retype: bool) -> pd.Series:
    """A column that may be a system's answers becomes numbers only if each of them reads back as the same text."""
    if doubtful := [cell for cell in cells if isinstance(cell, Doubtful)]:
        raise InputError(f"{source}: the {column.name} can't be read: {doubtful[0].cause}")
    if any(cell is None for cell in cells):  # pandas would make a null look like a blank cell
        return pd.Series(cells, column.index, object)
    are_plain = (
        isinstance(cell, str) and _NUMBER.fullmatch(cell) and cell == as_text(float(cell), "") for cell in cells
    )
    return pd.to_numeric(column) if retype and all(are_plain) else column


def _are_versions(numbers: set[str], padded: set[str]) -> bool:
    """A final zero is padding if every number has as many decimals. Beside 1.9, the one in 1.10 means something."""
    decimals = {len(text.partition(".")[2]) for text in numbers if "." in text}
    return len(decimals) > 1 and any(not text.endswith(".0") for text in padded)


def _are_gaps(odd: list[str], numbers: set[str], rows: int) -> bool:
    others = [text for text in odd if not _NO_VALUE.fullmatch(text)]
    if any(re.fullmatch(r"[\d.,]+", text) for text in others):  # a code such as 007, or a number spelled another way
        return False
    return not others or (len(numbers) >= _MANY_VALUES and len(others) <= max(1, _MOST_ODD * rows))
