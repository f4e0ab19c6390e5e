"""Which of a table's columns plays which role, and what a cell's text is."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import regex

from qa_lab.core.messages import InputError, require_choice, some_of

Row = tuple[str, dict[str, Any]]  # where it is, such as "line 3", and its cells


def plain_name(header: object) -> str:
    """`Question ID` and ` question-id` are both `question_id`."""
    return regex.sub(r"[\W_]+", "_", str(header).casefold()).strip("_")


@dataclass(frozen=True)
class Schema:
    names: Mapping[str, tuple[str, ...]]  # each role's usual headers, the preferred one first
    required: tuple[str, ...]
    advice: str = ""
    chosen: Mapping[str, str] = field(default_factory=dict)  # the user's {role: header}

    def choosing(self, columns: Mapping[str, str] | None) -> "Schema":
        role_of = {name: role for role, names in self.names.items() for name in names}
        for name in columns or {}:
            require_choice("each key of columns", name, role_of)
        chosen = {role_of[name]: header for name, header in (columns or {}).items()}
        return Schema(self.names, self.required, self.advice, chosen)

    def match(self, headers: Iterable[Any]) -> dict[str, Any]:
        """Each role's header, for the roles that have one."""
        by_name = {plain_name(header): header for header in headers}
        found = {
            role: by_name.pop(plain_name(name)) for role, name in self.chosen.items() if plain_name(name) in by_name
        }
        for role, names in self.names.items():
            present = [name for name in names if name in by_name]
            if present and role not in self.chosen:
                found[role] = by_name[present[0]]
        return found

    def missing(self, headers: Iterable[Any]) -> list[str]:
        found = self.match(headers)
        return [
            self.chosen.get(role, role) for role in dict.fromkeys((*self.required, *self.chosen)) if role not in found
        ]

    def require(self, headers: Iterable[Any], place: str) -> dict[str, Any]:
        headers = list(headers)
        if missing := self.missing(headers):
            received = some_of((repr(str(header)[:30]) for header in headers), 10)
            raise InputError(
                f"{place}: expected a column for {' and '.join(missing)}. Received: {received}. {self.advice}".strip()
            )
        return self.match(headers)


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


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
    raise InputError(f"expected the {what} to be text. Received: the {type(cell).__name__} {str(cell)[:60]}")


def as_number(cell: Any, what: str) -> float | None:
    if is_blank(cell):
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
