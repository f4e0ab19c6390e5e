"""The kind of each prediction, by a rule on character positions. docs/analysis.md states the rule."""

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from qa_lab.core.metrics import normalize, word_f1
from qa_lab.core.protocol import Answer, Span
from qa_lab.core.text import covering, overlaps, whole_occurrences
from qa_lab.formats.golds import NOT_FOUND, gold_spans

KINDS = {
    "correct": "is an exact match",
    "format": "differs from a gold only in punctuation, spacing or Unicode form",
    "too_long": "contains a gold span",
    "too_short": "lies inside a gold span",
    "shifted": "partly overlaps a gold span",
    "same_sentence": "misses the gold, in its sentence",
    "other_sentence": "comes from another sentence",
    "other_passage": "comes from another of the retrieved passages",
    "gold_absent": "comes from a text that doesn't hold the gold",
    "contains_gold": "isn't a span, but has a gold in it",
    "refusal": "declines to answer",
    "not_in_passage": "isn't in the passage",
    "missing": "is absent or empty",
    "should_abstain": "answers an unanswerable question",
    "should_answer": "abstains on an answerable question",
}
BOUNDARY_KINDS = ("too_long", "too_short", "shifted")
_PUNCTUATION = regex.compile(rf"[\p{{P}}\p{{Cf}}−{regex.escape(string.punctuation)}]")


class Placement(NamedTuple):
    """Where the prediction is, and how it lies to the gold that it is judged against."""

    kind: str
    span: Span = (NOT_FOUND, NOT_FOUND)
    inferred: bool = False
    gold: Span = (NOT_FOUND, NOT_FOUND)


def classify(
    answer: Answer | None,
    em: int,
    context: str,
    sentences: Sequence[Span],
    golds: Sequence[str],
    gold_starts: Sequence[int],
    rules: str,
) -> Placement:
    placement = _place(answer, context, sentences, gold_spans(golds, gold_starts))
    if em:
        kind = "correct"
    elif answer is None:
        kind = "missing"
    elif not answer.text.strip():
        kind = "should_answer" if rules == "2.0" else "missing"
    elif not golds:
        kind = "should_abstain"
    elif _bare_forms(answer.text) & set().union(*map(_bare_forms, set(golds))):
        kind = "format"
    else:
        return placement
    return placement._replace(kind=kind)


def _place(answer: Answer | None, context: str, sentences: Sequence[Span], golds: Sequence[Span]) -> Placement:
    spans, inferred = _positions(answer, context) if answer else ([], False)
    if not spans:
        return Placement("not_in_passage", gold=golds[0]) if golds else Placement("not_in_passage")
    if not golds:
        return Placement("other_sentence", spans[0], inferred)
    pairs = [(span, gold) for span in spans for gold in golds]
    if closest := [pair for pair in pairs if overlaps(*pair)]:
        kind = None
    elif closest := [
        (span, gold) for span, gold in pairs if set(covering(sentences, span)) & set(covering(sentences, gold))
    ]:
        kind = "same_sentence"
    else:
        closest, kind = pairs, "other_sentence"
    span, gold = closest[0] if len(closest) == 1 else max(closest, key=lambda pair: _likeness(context, *pair))
    if kind is None:
        contains, inside = span[0] <= gold[0] and gold[1] <= span[1], gold[0] <= span[0] and span[1] <= gold[1]
        kind = "too_long" if contains else "too_short" if inside else "shifted"
    return Placement(kind, span, inferred, gold)


def _likeness(context: str, span: Span, gold: Span) -> tuple[float, int]:
    """F1, then closeness in characters, which also settles scripts whose F1 is all or nothing."""
    if span == gold:
        return 1.0, 0
    f1 = word_f1(normalize(context[slice(*span)]), normalize(context[slice(*gold)]))
    return f1, -abs(span[0] - gold[0]) - abs(span[1] - gold[1])


def _positions(answer: Answer, context: str) -> tuple[list[Span], bool]:
    """The spans that the prediction may be, and whether they were inferred from its text."""
    text = answer.text.strip()
    if not text:
        return [], False
    if answer.start is not None and answer.start >= 0 and context.startswith(answer.text, answer.start):
        start = answer.start + answer.text.index(text)
        return [(start, start + len(text))], False
    if starts := whole_occurrences(context, text):
        return [(start, start + len(text)) for start in starts], True
    # Systems that rebuild their answer from tokens change its case and spacing.
    loose = r"\s*".join(re.escape(character) for character in text if not character.isspace())
    return [match.span() for match in re.finditer(loose, context, re.IGNORECASE)], True


def _bare_forms(text: str) -> set[str]:
    """The text without punctuation or spaces. A hyphen may hide an article, so both readings count."""
    parts = _PUNCTUATION.split(unicodedata.normalize("NFKC", text).casefold())
    return {"".join(normalize(gap.join(parts))) for gap in ("", " ")} - {""}
