"""Sentences as the words that carry their meaning, and the passage sentences that bear on a claim."""

# Lists of words read best as text.
# ruff: noqa: SIM905

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import snowballstemmer

from qa_lab.core.protocol import Span
from qa_lab.scorers.grounding.claims import sentences_and_lines
from qa_lab.scorers.judge.terms import FILLERS, NEGATIONS, is_number, keys_and_words

NUMBER, NAME, NOT = "number", "name", "not"
MOST_EVIDENCE = 3  # sentences
NEAR = 5  # words, within which two are together in a passage
STEM_LETTERS = 6  # so that `creation` meets `creative`
_STEMMER = snowballstemmer.stemmer("english")
# What an answer adds to join its facts up, or to say where they came from.
_GLUE = frozenset(
    _STEMMER.stemWords(
        """i you your we our us my me him can could will would may might should must shall but so if than then such both
        each either any all other another more most very only just while whereas because since although though however
        therefore thus hence additionally moreover furthermore overall finally lastly next instead well like include etc
        eg ie example instance according based given provided passage context text document article source information
        answer question state mention say note suggest indicate describe explain discuss summary conclusion summarize
        follow step use make sure ensure need way up out off over after before during through between within via per
        various several different specific certain typically generally usually often important possible involve refer
        consider able due yes""".split()
    )
)
_COUNTS_NOTHING = frozenset("one once first firstly second secondly third".split())
_DENIES_NOTHING = re.compile(r"\bnot (?:only|just)\b|\bor not\b|^no(?=[,.!]|$)", re.IGNORECASE)


class Word(NamedTuple):
    key: str
    written: str
    kind: str  # NUMBER, NAME, NOT or nothing
    joins: bool = False  # it goes on with the name before it


class Sentence(NamedTuple):
    text: str
    words: list[Word]
    keys: frozenset[str]
    marked: list[int]  # where each number, name or negation starts


@lru_cache(maxsize=8192)  # a log retrieves the same passages again and again
def read(text: str) -> Sentence:
    found = keys_and_words(_DENIES_NOTHING.sub("", text) if "no" in text.lower() else text)
    words = [
        word._replace(joins=True) if word.kind == NAME and before and before.kind == NAME else word
        for before, word in pairwise([None, *map(_word, *found)])
        if word
    ]
    marked = [at for at, word in enumerate(words) if word.kind and not word.joins]
    return Sentence(text, words, frozenset([word.key for word in words]), marked)


@lru_cache(maxsize=200_000)
def _word(term: str, written: str) -> Word | None:
    if term in FILLERS or written.casefold() in _COUNTS_NOTHING:
        return None
    if term in NEGATIONS or term in ("without", "none", "nothing"):
        return Word(NOT, written, NOT)
    if is_number(term):
        return Word(term, written, NUMBER)
    stem = _STEMMER.stemWord(term)
    return None if stem in _GLUE else Word(stem[:STEM_LETTERS], written, NAME if written[0].isupper() else "")


class Passages:
    """The text that a system read, indexed by word. `given` is what else it was shown: the question, and titles."""

    def __init__(self, text: str, given: str) -> None:
        self.spans: list[Span] = list(sentences_and_lines(text, 0, len(text)))
        self.sentences = [read(text[start:end]) for start, end in self.spans]
        self.asked = read(given).keys
        self._by_question = sorted(range(len(self.spans)), key=lambda at: -len(self.asked & self.sentences[at].keys))
        self._keys = [word.key for sentence in self.sentences for word in sentence.words]
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, key in enumerate(self._keys):
            self.places[key].append(place)

    @cached_property
    def names(self) -> set[str]:
        """The words that have a capital inside a sentence."""
        return {word.key for each in self.sentences for word in each.words[1:] if word.kind == NAME}

    @cached_property
    def common(self) -> set[str]:
        """The words that are sometimes in lower case."""
        return {word.key for each in self.sentences for word in each.words if word.kind != NAME}

    def are_near(self, first: str, second: str) -> bool:
        return second in self.places and any(
            second in self._keys[max(place - NEAR, 0) : place + NEAR + 1] for place in self.places.get(first, ())
        )

    def new_words(self, claim: Sentence) -> list[Word]:
        """Those in no passage. What it repeats from the question is not new, unless it says nothing else."""
        given = () if claim.keys <= self.asked else self.asked
        return [word for word in claim.words if word.key not in self.places and word.key not in given]

    def closest(self, claim: Sentence) -> list[int]:
        """The sentences that share the most words with the claim, and then with the question."""
        said = claim.keys - {NOT}
        shared = [len(said & each.keys) for each in self.sentences]
        return sorted(filter(shared.__getitem__, self._by_question), key=shared.__getitem__, reverse=True)

    def evidence(self, claim: Sentence, closest: list[int]) -> list[int]:
        """The closest sentence, and then others that each add two or more of the claim's words."""
        chosen, left = closest[:1], claim.keys
        while chosen and len(chosen) < MOST_EVIDENCE:
            left -= self.sentences[chosen[-1]].keys
            added = [len(left & self.sentences[number].keys) for number in closest]
            if max(added) < 2:
                break
            chosen.append(closest[added.index(max(added))])
        return chosen
