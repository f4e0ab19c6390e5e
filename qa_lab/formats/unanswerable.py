"""The ways, besides an empty cell, in which a dataset says that a question has no answer."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from qa_lab.formats.columns import named

_NO_ANSWER_FLAGS = ("is_impossible", "isimpossible", "impossible", "unanswerable", "is_unanswerable")
_ANSWER_FLAGS = ("answerable", "is_answerable")
_YES = ("true", "1", "1.0", "yes", "y", "t", "x", "wahr", "vrai", "verdadero")
_NO = ("false", "0", "0.0", "no", "n", "f", "falsch", "faux", "falso")

# SubjQA and QuAC add their marker to the passage, so these count even when they are found there.
_MARKER = re.compile(
    r"ANSWERNOTFOUND|CANNOTANSWER|NOANSWER|NO_ANSWER|UNANSWERABLE|(?i:[<\[](no[ _]?answer|unanswerable|cls)[>\]])"
)
_PHRASE = re.compile(r"(no[ _]?answer( present)?|unanswerable|not answerable|cannot ?answer)\.?", re.IGNORECASE)
_WORD = re.compile(r"unknown|n/a", re.IGNORECASE)  # with no passage to check, either could be a real answer


def as_flag(cell: Any) -> bool | None:
    text = str(cell).strip().lower()
    return True if text in _YES else False if text in _NO else None


def is_flagged(cells: Mapping[str, Any]) -> bool:
    no_answer, has_answer = _flag_headers(tuple(cells))
    return any(as_flag(cells[header]) for header in no_answer) or any(
        as_flag(cells[header]) is False for header in has_answer
    )


def markers_among(golds: list[str], context: str) -> list[str]:
    """The golds whose text only stands for "no answer"."""
    if all(_PHRASE.fullmatch(gold) or (context and _WORD.fullmatch(gold)) for gold in golds):
        return [gold for gold in golds if _MARKER.fullmatch(gold) or gold.lower() not in context.lower()]
    return [gold for gold in golds if _MARKER.fullmatch(gold)]


@cache
def _flag_headers(headers: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return named(headers, _NO_ANSWER_FLAGS), named(headers, _ANSWER_FLAGS)
