"""Change a question or its passage, and keep its gold answers pointing at the same words."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import Prefix

from qa_lab.core.protocol import Span, plain_passage
from qa_lab.core.roles import GOLD_PASSAGES
from qa_lab.core.text import covering, occurrences, sentences, tokenize
from qa_lab.formats.golds import NOT_FOUND, locate

Change = tuple[Span, Span]  # in the old text, and in the new
NEAR_A_CHANGE = 1000  # characters


def changes(old: str, new: str) -> list[Change]:
    """The stretches that differ, between the tokens that the two texts share."""
    start = _far_from_a_change(old, new)
    end = _far_from_a_change(old[start:][::-1], new[start:][::-1])
    found = _token_changes(old[start : len(old) - end], new[start : len(new) - end])
    return [((a + start, b + start), (c + start, d + start)) for (a, b), (c, d) in found]


def _far_from_a_change(old: str, new: str) -> int:
    """How much of a shared start can be passed over, since comparing long texts token by token takes minutes."""
    return old.rfind(" ", 0, max(Prefix.similarity(old, new) - NEAR_A_CHANGE, 0)) + 1


def _token_changes(old: str, new: str) -> list[Change]:
    old_spans, new_spans = tokenize(old), tokenize(new)
    matcher = SequenceMatcher(
        None, [old[slice(*span)] for span in old_spans], [new[slice(*span)] for span in new_spans], autojunk=False
    )
    shared = [
        (old_spans[old_first + step], new_spans[new_first + step])
        for old_first, new_first, size in matcher.get_matching_blocks()
        for step in range(size)
    ]
    found = []
    edges = [((0, 0), (0, 0)), *shared, ((len(old), len(old)), (len(new), len(new)))]
    for ((_, old_start), (_, new_start)), ((old_end, _), (new_end, _)) in pairwise(edges):
        if old[old_start:old_end] != new[new_start:new_end]:
            while old_start < old_end and new_start < new_end and old[old_start] == new[new_start] == " ":
                old_start, new_start = old_start + 1, new_start + 1
            while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1] == " ":
                old_end, new_end = old_end - 1, new_end - 1
            found.append(((old_start, old_end), (new_start, new_end)))
    return found


def follow(span: Span, old: str, new: str) -> Span:
    """Where a span of the old text is in the new one. If it was edited, what took its place."""
    start, end = span
    if len(old) == len(new) and old.lower() == new.lower():
        return span
    # An intact sentence is the surest anchor, even if it has moved.
    units = sentences(old)
    touched = covering(units, span)
    left = units[touched[0]][0]
    anchor = old[left : max(end, left + len(old[left : units[touched[-1]][1]].rstrip()))]
    if len(found := occurrences(new, anchor)) == 1 and old.count(anchor) == 1:
        return start + found[0] - left, end + found[0] - left
    for (old_start, old_end), (new_start, new_end) in changes(old, new):
        if old_start <= span[0]:
            start = span[0] + new_end - old_end if old_end <= span[0] else new_start
        if old_start < span[1]:
            end = new_end + max(span[1] - old_end, 0)
    return start, max(start, end)


def edited(row: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    """The row with a new `context`, `question` or `answers`. A gold that the edit destroyed starts at NOT_FOUND."""
    result = {**row, **fields}
    old, new, golds = row["context"], result["context"], row["answers"] or ()
    spans = [
        follow((start, start + len(text)), old, new) if start >= 0 else None
        for text, start in zip(golds, row["answer_starts"], strict=True)
    ]
    if "answers" in fields:
        if (answers := fields["answers"]) is not None:
            result["answers"] = [answers] if isinstance(answers, str) else list(answers)
        near = next((span[0] for span in spans if span), None)
        result["answer_starts"] = [locate(text, near, new) for text in result["answers"] or ()]
    else:
        result["answer_starts"] = [
            span[0] if span and new[slice(*span)].lower() == text.lower() else NOT_FOUND
            for text, span in zip(golds, spans, strict=True)
        ]
    if new != old and all(name in row for name in GOLD_PASSAGES):  # the new text is none of the old passages
        result["gold_passages"] = [plain_passage(new)] if new else []
    return result


def insert_sentence(context: str, sentence: str, before: int | None = None) -> str:
    """Put a sentence in front of the one numbered `before`, or else last."""
    starts = [start for start, _ in sentences(context)]
    if before is None or before >= len(starts):
        text = context.rstrip()
        has_stop = text.endswith(".") or sentences(f"{text} A")[-1][0] >= len(text)
        return f"{text}{'' if has_stop else '.'}{context[len(text) :] or ' '}{sentence}"
    return f"{context[: starts[before]]}{sentence} {context[starts[before] :]}"
