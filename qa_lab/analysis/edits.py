"""Change a question or its passage, and keep its gold answers pointing at the same words."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

import regex

from qa_lab.corpus.golds import NOT_FOUND, locate
from qa_lab.corpus.protocol import Span
from qa_lab.corpus.text import covering, occurrences, sentences

Change = tuple[Span, Span]  # in the old text, and in the new


def changes(old: str, new: str) -> list[Change]:
    """The runs of words that differ."""
    old_words, new_words = (regex.findall(r"\w+|\W", text) for text in (old, new))
    same_start = len(commonprefix([old_words, new_words]))
    same_end = len(commonprefix([old_words[same_start:][::-1], new_words[same_start:][::-1]]))
    middles = [found[same_start : len(found) - same_end] for found in (old_words, new_words)]
    # Spaces are junk, or two unrelated sentences would match at every gap.
    matcher = SequenceMatcher(str.isspace, *middles, autojunk=False)

    def span(found: list[str], first: int, last: int) -> Span:
        return len("".join(found[: same_start + first])), len("".join(found[: same_start + last]))

    return [
        (span(old_words, old_first, old_last), span(new_words, new_first, new_last))
        for operation, old_first, old_last, new_first, new_last in matcher.get_opcodes()
        if operation != "equal"
    ]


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
    old, new = row["context"], result["context"]
    spans = [
        follow((start, start + len(text)), old, new) if start >= 0 else None
        for text, start in zip(row["answers"], row["answer_starts"], strict=True)
    ]
    if "answers" in fields:
        result["answers"] = [fields["answers"]] if isinstance(fields["answers"], str) else list(fields["answers"])
        near = next((span[0] for span in spans if span), None)
        result["answer_starts"] = [locate(text, near, new) for text in result["answers"]]
    else:
        result["answer_starts"] = [
            span[0] if span and new[slice(*span)].lower() == text.lower() else NOT_FOUND
            for text, span in zip(row["answers"], spans, strict=True)
        ]
    return result


def gold_destroyed(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return max(before["answer_starts"], default=-1) >= 0 and set(after["answer_starts"]) == {NOT_FOUND}


def insert_sentence(context: str, sentence: str, before: int) -> str:
    """Put a sentence in front of the one numbered `before`, or last if there is no such sentence."""
    starts = [start for start, _ in sentences(context)]
    if before >= len(starts):
        return f"{context}{'' if context[-1].isspace() else ' '}{sentence}"
    return f"{context[: starts[before]]}{sentence} {context[starts[before] :]}"
