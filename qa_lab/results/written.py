"""Answers that are no span of the passage: does one hold a gold, or decline to answer?"""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from qa_lab.core.text import words

REFUSALS = (
    "I don't know",
    "I do not know",
    "I'm not sure",
    "I am not sure",
    "unanswerable",
    "not answerable",
    "no answer",
    "cannot answer",
    "can't answer",
    "unable to answer",
    "cannot be answered",
    "cannot be determined",
    "not enough information",
    "don't have enough information",
    "do not have enough information",
    "no information",
    "not mentioned",
    "not stated",
    "not specified",
    "does not say",
    "doesn't say",
    "does not mention",
    "doesn't mention",
    "does not specify",
    "doesn't specify",
)
_ARTICLES = ("a", "an", "the")


def written_kind(text: str, golds: Sequence[str], refusals: Iterable[str] = ()) -> str:
    said = rest = _spaced_words(text)
    for phrase in filter(str.strip, map(_spaced_words, (*REFUSALS, *refusals))):
        rest = rest.replace(phrase, " | ")  # the `no` of `no answer` is not the gold `No`
    if any(gold in rest for gold in filter(str.strip, map(_spaced_words, golds))):
        return "contains_gold"
    is_refusal = rest != said or said == " unknown " or text.strip() in refusals
    return "refusal" if is_refusal else "not_in_passage"


@lru_cache(maxsize=256)
def _spaced_words(text: str) -> str:
    """With a space on each side of each word, one text is in another only as whole words."""
    found = words(unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join([word for word in found if word not in _ARTICLES] or found)} "
