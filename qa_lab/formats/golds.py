"""Gold answers in their many spellings, and where they are in the passage."""

import ast
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Span
from qa_lab.core.text import whole_occurrences
from qa_lab.formats.columns import as_number, as_text, is_blank

NOT_FOUND = -1
Gold = tuple[str, int | None]


def read_golds(answers: Any, starts: Any, context: str) -> list[Gold]:
    """Texts and claimed offsets, from a text, a list of texts, SQuAD's objects or Hugging Face's parallel lists."""
    if isinstance(answers, str) and answers not in context:
        answers = _unprint(answers)
    if isinstance(answers, dict):
        answers, starts = _text_of(answers), answers.get("answer_start")
    golds = []
    for answer, start in zip_longest(_listed(answers), _listed(_unprint(starts))):
        if isinstance(answer, dict):
            answer, start = _text_of(answer), answer.get("answer_start")
        text = as_text(answer, "answer")
        offset = start if type(start) is int else as_number(start, "answer_start")
        if stripped := text.strip():
            golds.append((stripped, None if offset is None else int(offset) + text.index(stripped)))
    return golds


def locate(text: str, claimed: int | None, context: str) -> int:
    """The claimed offset if it is right, else the nearest occurrence, else NOT_FOUND."""
    if claimed is not None and claimed >= 0 and context[claimed : claimed + len(text)].lower() == text.lower():
        return claimed
    found = whole_occurrences(context, text) or [
        match.start() for match in re.finditer(rf"(?<!\w){re.escape(text)}(?!\w)", context, re.IGNORECASE)
    ]
    return min(found, key=lambda start: abs(start - (claimed or 0)), default=NOT_FOUND)


def gold_spans(answers: Sequence[str], starts: Sequence[int]) -> list[Span]:
    """The distinct places of the golds that are in the passage."""
    spans = ((start, start + len(text)) for text, start in zip(answers, starts, strict=True) if start >= 0)
    return list(dict.fromkeys(spans))


def _text_of(answer: dict[str, Any]) -> Any:
    if "text" not in answer:
        raise InputError(f"expected the answer to have a text field. Received: {', '.join(map(str, answer))}")
    return answer["text"]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple, np.ndarray)):
        return list(value)
    return [] if is_blank(value) else [value]


def _unprint(cell: Any) -> Any:
    """A list or dict that was printed into a cell, as JSON or by pandas' `to_csv`."""
    if not (isinstance(cell, str) and re.fullmatch(r"""\s*(\[\s*([-\d"'{].*)?\]|\{\s*["'].*\})\s*""", cell, re.DOTALL)):
        return cell
    try:
        return ast.literal_eval(re.sub(r"array\((\[.*?\])(?:,\s*dtype=[^)]+)?\)", r"\1", cell.strip(), flags=re.DOTALL))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
