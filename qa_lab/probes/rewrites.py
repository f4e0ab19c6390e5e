"""The built-in probes. Each takes a row and a random generator, and returns changed fields, or None to skip it."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.protocol import Span
from qa_lab.core.text import covering, sentences
from qa_lab.formats.golds import gold_spans
from qa_lab.probes.distractors import Distractors, names_in
from qa_lab.probes.edits import insert_sentence
from qa_lab.results.features import STOP_WORDS

Row = Mapping[str, Any]
Fields = dict[str, Any] | None
Rewrite = Callable[[Row, Random], Fields | str]
POSITIONS = ("last", "first", "random")
NEED_A_PASSAGE = ("distractor", "gold_sentence_only", "without_chosen_sentence", "unrelated_sentence", "swap_name")
FIRST_WORDS = 3
_UNRELATED = [
    "Bread dough rises faster in a warm kitchen.",
    "Most ladders are stored flat to keep them from warping.",
    "Wet paint should be kept away from dust.",
]


def built_in(data: pd.DataFrame, position: str) -> dict[str, Rewrite]:
    distractors = cache(lambda: Distractors(data))  # reading a large dataset is slow, and most probes have no need
    return {
        "distractor": lambda row, random: add_sentence(distractors().write, position, row, random),
        "gold_sentence_only": gold_sentence_only,
        "without_chosen_sentence": without_chosen_sentence,
        "first_words": first_words,
        "typo": typo,
        "lower_case": lower_case,
        "unrelated_sentence": partial(add_sentence, lambda row, random: random.choice(_UNRELATED), position),
        "swap_name": lambda row, random: swap_name(distractors(), row, random),
    }


def add_sentence(write: Callable[[Row, Random], str | None], position: str, row: Row, random: Random) -> Fields:
    if not row["context"] or (sentence := write(row, random)) is None:
        return None
    count = len(sentences(row["context"]))
    before = {"first": 0, "last": count, "random": random.randint(0, count)}[position]
    return {"context": insert_sentence(row["context"], sentence, before)}


def gold_sentence_only(row: Row, random: Random) -> Fields:
    golds = gold_spans(row["answers"], row["answer_starts"])
    return {"context": row["context"][slice(*_sentences_around(row, golds[0]))].rstrip()} if golds else None


def without_chosen_sentence(row: Row, random: Random) -> Fields:
    if row["prediction_start"] < 0:
        return None
    start, end = _sentences_around(row, (row["prediction_start"], row["prediction_end"]))
    return {"context": row["context"][:start] + row["context"][end:]}


def first_words(row: Row, random: Random) -> Fields:
    found = row["question"].split()
    return {"question": " ".join(found[:FIRST_WORDS]) + "?"} if len(found) > FIRST_WORDS else None


def typo(row: Row, random: Random) -> Fields:
    """Swap two neighbouring letters inside one of the question's longer words."""
    question = row["question"]
    words = (found for found in re.finditer(r"[^\W\d_]{5,}", question) if found[0].lower() not in STOP_WORDS)
    if not (
        places := [
            at
            for found in words
            for at in range(found.start() + 1, found.end() - 2)
            if question[at] != question[at + 1]
        ]
    ):
        return None
    at = random.choice(places)
    return {"question": question[:at] + question[at + 1] + question[at] + question[at + 2 :]}


def lower_case(row: Row, random: Random) -> Fields:
    return {
        "question": row["question"].lower(),
        "context": row["context"].lower(),
        "answers": [text.lower() for text in row["answers"]],
    }


def swap_name(distractors: Distractors, row: Row, random: Random) -> Fields:
    """Rename something that both the question and the passage mention, everywhere, golds included."""
    if not (names := [name for name in names_in(row["question"]) if name[0] in row["context"]]):
        return None
    name = random.choice(names)
    swap = partial(re.compile(rf"\b{name[0]}\b").sub, distractors.other_name(name, row, random))
    return {
        "context": swap(row["context"]),
        "question": swap(row["question"]),
        "answers": list(map(swap, row["answers"])),
    }


def _sentences_around(row: Row, span: Span) -> Span:
    units = sentences(row["context"])
    touched = covering(units, span)
    return units[touched[0]][0], units[touched[-1]][1]
