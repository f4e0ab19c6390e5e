"""Which of a table's columns plays which role, and what a cell's text is."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import regex

from qa_lab.core.messages import InputError, require_choice, some_of

Row = tuple[str, dict[str, Any]]  # where it is, such as "line 3", and its cells

# Each role's usual headers, the preferred one first. A run-together name is DeepEval's camelCase, in lower case.
ID_NAMES = ("id", "qid", "question_id")
QUESTION_NAMES = ("question", "user_input", "query", "questions", "input")
CONTEXT_NAMES = ("context", "passage", "paragraph")
ANSWER_NAMES = ("answers", "answer", "answer_text", "answer_1", "answer1")  # these don't say whose answer it is
GOLD_NAMES = (
    *("gold", "gold_answer", "gold_answers", "golden_answers", "gt_answer", "true_answer", "true_answers"),
    *("ground_truth", "ground_truths", "ground_truth_answer", "ground_truth_answers", "correct_answer"),
    *("expected_answer", "expected_output", "expectedoutput", "reference_answer", "reference"),
)
PREDICTION_NAMES = (
    *("prediction", "prediction_text", "predicted_answer", "predicted_answers", "generated_answer", "model_answer"),
    *("actual_output", "actualoutput", "response"),
)
PASSAGES_NAMES = (
    *("passages", "retrieved_contexts", "retrieved_context", "retrieval_context", "retrievalcontext"),
    *("ctxs", "contexts", "retrieved_documents", "source_documents"),
)


@dataclass(frozen=True)
class Doubtful:
    """A workbook's cell whose text can't be known. That is an error only where the text matters."""

    cause: str
    number: str | None = None


def plain_name(header: object) -> str:
    """`Question ID` and ` question-id` are both `question_id`."""
    return regex.sub(r"[\W_]+", "_", str(header).casefold()).strip("_")


@dataclass(frozen=True)
class Schema:
    names: Mapping[str, tuple[str, ...]]  # each role's usual headers, the preferred one first
    required: tuple[str, ...]
    advice: str | Callable[[list[Any]], str] = ""  # for a missing column; a function is given the headers
    chosen: Mapping[str, str] = field(default_factory=dict)  # the user's {role: header}; no header means no column

    def choosing(self, columns: Mapping[str, str] | None) -> "Schema":
        role_of = {name: role for role, names in self.names.items() for name in (role, *names)}
        for name in columns or {}:
            if name not in role_of:
                require_choice("each key of columns", name, self.names)
        chosen = {role_of[name]: header for name, header in (columns or {}).items()}
        return replace(self, chosen={**self.chosen, **chosen})

    def match(self, headers: Iterable[Any]) -> dict[str, Any]:
        """Each role's header, for the roles that have one."""
        by_name = {plain_name(header): header for header in headers}
        found = {
            role: by_name.pop(plain_name(name))
            for role, name in self.chosen.items()
            if name and plain_name(name) in by_name
        }
        for role, names in self.names.items():
            present = [name for name in names if name in by_name]
            if present and role not in self.chosen:
                found[role] = by_name[present[0]]
        return found

    def missing(self, headers: Iterable[Any]) -> list[str]:
        found = self.match(headers)
        wanted = dict.fromkeys((*self.required, *(role for role, header in self.chosen.items() if header)))
        return [self.chosen.get(role) or role for role in wanted if role not in found]

    def require(self, headers: Iterable[Any], place: str) -> dict[str, Any]:
        headers = list(headers)
        if missing := self.missing(headers):
            received = some_of((repr(str(header)[:30]) for header in headers), 10)
            advice = self.advice(headers) if callable(self.advice) else self.advice
            raise InputError(
                f"{place}: expected a column for {' and '.join(missing)}. Received: {received}. {advice}".strip()
            )
        return self.match(headers)


def named(headers: Iterable[Any], names: Iterable[str]) -> list[Any]:
    """The headers that have one of these names, in the order of the names."""
    by_name = {plain_name(header): header for header in headers}
    return [by_name[name] for name in names if name in by_name]


def headers_of(rows: Iterable[Row]) -> list[Any]:
    """Every row's headers. JSON rows may each have their own."""
    return list(dict.fromkeys(header for _, cells in rows for header in cells))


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
    if isinstance(cell, Doubtful):
        raise InputError(f"the {what} can't be read: {cell.cause}")
    raise InputError(f"expected the {what} to be text. Received: the {type(cell).__name__} {str(cell)[:60]}")


def as_number(cell: Any, what: str) -> float | None:
    if isinstance(cell, Doubtful):
        cell = cell.number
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
