"""Columns to slice by. They describe the question and its golds, so they are the same for every model."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import snowballstemmer

from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Span
from qa_lab.core.text import covering, sentences, words

_FUNCTION_WORDS = """a an the of in on at to for from by with as into about and or but not no is are was were be been
being do does did has have had can could will would may might should it its this that these those there their they
he she his her s what which who whom whose when where why how many much than"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_STEMMER = snowballstemmer.stemmer("english")
QUESTION_WORD = re.compile(r"\b(how (?:many|much)|what|which|who(?:m|se)?|when|where|why|how)\b", re.IGNORECASE)
MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_DATE = re.compile(rf"\b({MONTHS}|(1\d|20)\d\ds?|century|centuries|BCE?|AD|CE)\b")
_NUMBER = re.compile(
    r"\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|half|dozen|hundreds?|thousands?|[mb]illions?)\b",
    re.IGNORECASE,
)


class Passage:
    """What a passage's questions share."""

    def __init__(self, context: str) -> None:
        self.length, self.sentences = len(context), sentences(context)
        sentence_words = [words(context[start:end]) for start, end in self.sentences]
        self.word_count = sum(map(len, sentence_words))
        self.stems = [set(map(_content_stem, found)) for found in sentence_words]


def content_stems(text: str) -> set[str]:
    return set(map(_content_stem, words(text))) - {""}


@lru_cache(maxsize=200_000)
def _content_stem(word: str) -> str:
    return "" if word.casefold() in STOP_WORDS else _STEMMER.stemWord(word.casefold())


def describe(passage: Passage, question: str, golds: Sequence[str] | None, located: Sequence[Span]) -> dict[str, Any]:
    """Each of roles.FEATURES. The types and the content words assume English."""
    position, overlap, rival = np.nan, np.nan, False
    if located:
        asked = content_stems(question)
        shared = [len(asked & stems) for stems in passage.stems]
        in_gold_sentence = max(shared[index] for span in located for index in covering(passage.sentences, span))
        position, overlap = located[0][0] / passage.length, in_gold_sentence / max(len(asked), 1)
        rival = max(shared) > in_gold_sentence
    distinct = set(golds or ())
    return {
        "question_type": question_type(question),
        "answer_type": answer_type(golds[0]) if golds else None if golds is None else "none",
        "answerable": None if golds is None else bool(golds),
        "answer_words": len(words(golds[0])) if golds else np.nan,
        "passage_words": passage.word_count,
        "answer_position": position,
        "overlap": overlap,
        "rival_sentence": rival,
        "golds_disagree": len(distinct) > 1 and len({normalize(gold) for gold in distinct}) > 1,
    }


def question_type(question: str) -> str:
    found = QUESTION_WORD.search(question)
    word = found[0].casefold() if found else "other"
    return {"whom": "who", "whose": "who", "how much": "how many"}.get(word, word)


def answer_type(answer: str) -> str:
    found = words(answer)
    if len(found) <= 5 and _DATE.search(answer):
        return "date"
    if len(found) <= 5 and _NUMBER.search(answer):
        return "number"
    content = [word for word in found if _content_stem(word)]
    if content and all(word[0].isupper() for word in content):
        return "name"
    return "phrase" if len(found) <= 5 else "clause"
