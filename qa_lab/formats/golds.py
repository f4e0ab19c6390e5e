"""Gold answers in their many spellings, the ways of saying that there is none, and where they are in the passage."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import zip_longest
from typing import Any

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Span
from qa_lab.core.text import is_whole, whole_occurrences
from qa_lab.formats.columns import as_flag, as_list, as_number, as_text, is_blank, named, plain_name, unprint
from qa_lab.formats.layouts import ANSWER_NAMES, GOLD_NAMES, NAMES
from qa_lab.formats.paths import ABSENT
from qa_lab.formats.tables import Table

NOT_FOUND = -1
Gold = tuple[str, int | None]  # a text, and the offset that is claimed for it
Golds = list[Gold] | None  # a question's. It has none if it is unanswerable, and None if none was given
_TEXT_FIELDS = ("text", "answer", "answer_text")
_START_FIELDS = ("answer_start", "start", "start_offset", "startOffset")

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


def choose_gold(table: Table) -> None:
    """Where two columns could be the gold, a wrong guess would score a system against itself."""
    if "answers" in table.declared or "answers" not in table.headers:
        return
    first, has_passage = table.headers["answers"], "context" in table.headers
    if not (rivals := named(table.spare(), (*GOLD_NAMES, *ANSWER_NAMES[:3]))):
        if first == "answer" and "contexts" in table.cells and "prediction" not in table.headers and not has_passage:
            how = 'If it is the prediction, as in Ragas, pass columns={"prediction": "answer"}.'
            notice(f"{table.name}: answer is read as the gold. {how}")
        return
    rival, how = plain_name(rivals[0]), f'columns={{"answers": "{rivals[0]}"}}, or --column answers={rivals[0]}'
    if plain_name(first) == "answer" and rival in ("ground_truth", "ground_truths") and not has_passage:
        notice(f"{table.name}: as in Ragas, {rivals[0]} is read as the gold, not {first}")
        table.headers["answers"] = rivals[0]
    # `reference` is as often a citation, and `answers` is the usual name for the whole list of golds.
    elif rival == "reference" or (plain_name(first) == "answers" and rival in ANSWER_NAMES):
        notice(f"{table.name}: {first} is read as the gold, not {rivals[0]}. To change that, pass {how}.")
    else:
        raise InputError(f"{table.name}: {first} and {rivals[0]} could each be the gold. Choose one, as in {how}.")


def golds_as_meant(table: Table, contexts: list[str], rules: str) -> list[Golds]:
    """A file's golds, by the ways in which files say "no answer": a flag, a marker, an empty list or a blank cell."""
    has_passages = "context" in table.headers and "gold_passages" not in table.declared
    if has_passages and "" in contexts:
        raise InputError(f"{table.place(contexts.index(''))}: the passage is empty")
    _find_misnamed(table)
    cells = table.get("answers") if "answers" in table.headers else [None] * len(contexts)
    blank_is_unanswerable = rules == "2.0" or (has_passages and not all(map(is_blank, cells)))
    meant, overruled, markers = list[Golds](), 0, list[str]()
    for golds, cell, answerable, context in zip(_golds(table, contexts), cells, _flags(table), contexts, strict=True):
        if answerable is False:
            overruled += bool(golds)
            meant.append([])
        elif golds or not is_blank(cell):
            found = _markers_among([text for text, _ in golds], context)
            markers += found
            meant.append([gold for gold in golds if gold[0] not in found])
        else:  # a null never means unanswerable, and a blank does beside a passage, as in SQuAD 2.0
            meant.append([] if cell is not None and not answerable and blank_is_unanswerable else None)
    if markers:
        notice(f"{table.name}: read {some_of(dict.fromkeys(markers))} as no answer, {counted(len(markers), 'time')}")
    if overruled:
        notice(f"{table.name}: ignored the answer to {counted(overruled, 'question')} flagged as unanswerable")
    return meant


def golds_as_loaded(table: Table, contexts: list[str]) -> list[Golds]:
    """The golds of a table that was loaded before, and may have been edited. They mean what they say."""

    def kept(golds: list[Gold], cell: Any, context: str) -> Golds:
        # Such a table may mix questions that have a passage with others, but an offset shows which had one.
        if has_passages and not context and any(start not in (None, NOT_FOUND) for _, start in golds):
            raise InputError("the passage is empty")
        return golds if golds or not is_blank(cell) or (isinstance(cell, str) and context) else None

    has_passages = any(contexts)
    return table.each(kept, _golds(table, contexts), table.get("answers"), contexts)


def located(table: Table, golds: list[Golds], contexts: list[str]) -> tuple[list[list[str] | None], list[list[int]]]:
    """Each question's `answers` and `answer_starts`."""
    answers, offsets, repaired, absent = [], [], 0, []
    for number, (own, context) in enumerate(zip(golds, contexts, strict=True)):
        claimed = [start for _, start in own or ()]
        starts = [locate(text, start, context) for text, start in own or ()]
        if starts != claimed:  # so nothing is said twice of a table that was loaded before
            repaired += sum(start not in (old, NOT_FOUND) for start, old in zip(starts, claimed, strict=True))
            absent += [number] if context and set(starts) == {NOT_FOUND} else []
        answers.append(None if own is None else [text for text, _ in own])
        offsets.append(starts)
    if repaired:
        notice(f"{table.name}: {counted(repaired, 'answer offset')} worked out from the text (not given, or wrong)")
    if absent:
        listed = table.listed(absent)
        notice(f"{table.name}: the answer is not in the passage for {listed}; scored by text, never trained on")
    return answers, offsets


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


def _golds(table: Table, contexts: list[str]) -> list[list[Gold]]:
    """Each row's, with those of any further columns such as `answer 2`."""
    golds = table.each(_golds_in, table.get("answers"), table.get("answer_starts"), contexts)
    for header in list(table.cells):
        if re.fullmatch(r"answer_?\d+", plain_name(header)) and header != table.headers.get("answers"):
            further = table.each(_golds_in, table.cells.pop(header), [None] * len(golds), contexts)
            golds = [first + more for first, more in zip(golds, further, strict=True)]
    return golds


def _flags(table: Table) -> list[bool | None]:
    """Whether each question is answerable, if a column says so. One that was declared doesn't come through."""
    yes, no = (
        table.take(role) if role in table.declared else table.get(role) for role in ("answerable", "unanswerable")
    )
    if all(cell is ABSENT for cell in (*yes, *no)):
        return [None] * len(yes)
    return [False if as_flag(negative) else as_flag(positive) for positive, negative in zip(yes, no, strict=True)]


def _find_misnamed(table: Table) -> None:
    """Annotation tools leave the gold's field out where nothing was marked. Another spelling looks the same."""
    header, golds = table.headers.get("answers"), table.get("answers")
    if header is None or not (without := [number for number, gold in enumerate(golds) if gold is ABSENT]):
        return
    usual = {name for (_, cells), gold in zip(table.rows, golds, strict=True) if gold is not ABSENT for name in cells}
    spare = table.spare()
    for number in without:
        strays = [name for name in table.rows[number][1] if name not in usual and name in spare]
        if others := named(strays, NAMES["answers"]):
            golds[number], table.cells[others[0]][number] = table.cells[others[0]][number], None
        elif alike := get_close_matches(str(header), list(map(str, strays))):
            raise InputError(f"{table.place(number)}: expected the field {header}. Received: {alike[0]}")


def _golds_in(answers: Any, starts: Any, context: str) -> list[Gold]:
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


def _markers_among(golds: list[str], context: str) -> list[str]:
    """The golds whose text only stands for "no answer"."""
    if all(_PHRASE.fullmatch(gold) or (context and _WORD.fullmatch(gold)) for gold in golds):
        return [gold for gold in golds if _MARKER.fullmatch(gold) or gold.lower() not in context.lower()]
    return [gold for gold in golds if _MARKER.fullmatch(gold)]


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
