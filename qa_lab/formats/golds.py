"""Gold answers in their many spellings, the ways of saying that there is none, and where they are in the passage."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Span
from qa_lab.core.text import is_whole, whole_occurrences
from qa_lab.formats.columns import as_list, as_number, as_text, unprint

NOT_FOUND = -1
Gold = tuple[str, int | None]
_TEXT_FIELDS = ("text", "answer", "answer_text")
_START_FIELDS = ("answer_start", "start", "start_offset", "startOffset")

_YES = ("true", "1", "1.0", "yes", "y", "t", "x", "wahr", "vrai", "verdadero")
_NO = ("false", "0", "0.0", "no", "n", "f", "falsch", "faux", "falso")

# SubjQA and QuAC add their marker to the passage, so these count even when they are found there.
_MARKER = re.compile(
    r"ANSWERNOTFOUND|CANNOTANSWER|NOANSWER|NO_ANSWER|UNANSWERABLE|(?i:[<\[](no[ _]?answer|unanswerable|cls)[>\]])"
)
_PHRASE = re.compile(
    r"(no[ _]?answer( present)?|unanswerable|not answerable|cannot ?answer"
    r"|the answer to given question is not present in context)\.?",  # older Ragas writes this
    re.IGNORECASE,
)
_WORD = re.compile(r"unknown|n/a", re.IGNORECASE)  # with no passage to check, either could be a real answer


def read_golds(answers: Any, starts: Any, context: str) -> list[Gold]:
    """Texts and claimed offsets, from a text, a list of texts or of objects, or Hugging Face's parallel lists."""
    if isinstance(answers, str) and answers not in context:
        _refuse_unquoted_list(answers, context)
        shown = unprint(answers, "answer")
        if not isinstance(shown, dict) or shown.keys() & {*_TEXT_FIELDS, *_START_FIELDS, "aliases"}:
            answers = shown  # any other object is a gold that is written in JSON
    if isinstance(answers, dict) and "aliases" in answers:  # TriviaQA's
        answers = list(dict.fromkeys([answers.get("value"), *as_list(answers["aliases"])]))
    elif isinstance(answers, dict):
        answers, starts = _text_and_start(answers, context)
    golds = []
    for answer, start in zip_longest(as_list(answers), as_list(unprint(starts, "answer_start"))):
        if isinstance(answer, dict):
            answer, start = _text_and_start(answer, context)
        text = as_text(answer, "answer")
        offset = start if type(start) is int else as_number(start, "answer_start")
        if stripped := text.strip():
            golds.append((stripped, None if offset is None else int(offset) + text.index(stripped)))
    return golds


def as_flag(cell: Any) -> bool | None:
    text = str(cell).strip().lower()
    return True if text in _YES else False if text in _NO else None


def markers_among(golds: list[str], context: str) -> list[str]:
    """The golds whose text only stands for "no answer"."""
    if all(_PHRASE.fullmatch(gold) or (context and _WORD.fullmatch(gold)) for gold in golds):
        return [gold for gold in golds if _MARKER.fullmatch(gold) or gold.lower() not in context.lower()]
    return [gold for gold in golds if _MARKER.fullmatch(gold)]


def locate(text: str, claimed: int | None, context: str) -> int:
    """The claimed offset if it is right, else the nearest occurrence as whole words, else NOT_FOUND."""
    if claimed is not None and claimed >= 0 and context[claimed : claimed + len(text)].lower() == text.lower():
        return claimed
    found = whole_occurrences(context, text)
    if context and not found:
        in_any_case = re.finditer(re.escape(text), context, re.IGNORECASE)
        found = [match.start() for match in in_any_case if is_whole(context, match.span())]
    return min(found, key=lambda start: abs(start - (claimed or 0)), default=NOT_FOUND)


def gold_spans(answers: Sequence[str], starts: Sequence[int]) -> list[Span]:
    """The distinct places of the golds that are in the passage."""
    spans = ((start, start + len(text)) for text, start in zip(answers, starts, strict=True) if start >= 0)
    return list(dict.fromkeys(spans))


def _text_and_start(answer: dict[str, Any], context: str) -> tuple[Any, Any]:
    start = next((answer[name] for name in _START_FIELDS if name in answer), None)
    if names := [name for name in _TEXT_FIELDS if name in answer]:
        return answer[names[0]], start
    if isinstance(start, int) and isinstance(answer.get("end"), int) and (marked := context[start : answer["end"]]):
        return marked, start
    raise InputError(f"expected the answer to have a text field. Received: {', '.join(map(str, answer))}")


def _refuse_unquoted_list(cell: str, context: str) -> None:
    """In `[Oslo, Norway]` there is no telling one answer from two."""
    bracketed = re.fullmatch(r"\s*\[([^\W\d][^\[\]]*)\]\s*", cell)
    if bracketed and "(" not in cell and ("," in cell or bracketed[1] in context):
        raise InputError(f'the answer {cell[:60]} looks like a list with no quotation marks. Write it as ["a", "b"].')
