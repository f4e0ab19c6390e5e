"""The steps of an edit, and how the golds follow the text through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.text import is_whole, sentences, whole_occurrences
from qa_lab.formats.datasets import COLUMNS
from qa_lab.formats.golds import NOT_FOUND, locate
from qa_lab.views.what_if.letters import Edit, Letters, letters_of, text_of, typed_into

Case = dict[str, Any]
Gold = tuple[str, int]


@dataclass
class Step:
    label: str
    case: Case
    typed_golds: str  # the box as it was typed, one gold a line
    passage: int = 0  # which of the history's passages it has
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # each system's answer, once it has been asked


class History:
    """Whatever is typed becomes a step, even if no system can answer it yet, so that no typing is lost."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        case = {column: row[column] for column in COLUMNS}
        self.steps = [Step("original", case, "\n".join(dict.fromkeys(map(_one_line, case["answers"] or ()))))]
        self.position = 0
        self._passages = [letters_of(case["context"])]  # all that there have been, since the screen may show any

    @property
    def step(self) -> Step:
        return self.steps[self.position]

    @property
    def original(self) -> Case:
        return self.steps[0].case

    @property
    def letters(self) -> Letters:
        return self._passages[self.step.passage]

    def go(self, position: int) -> None:
        self.position = min(max(position, 0), len(self.steps) - 1)

    def edit(
        self,
        seen: int = 0,
        edits: Sequence[Edit] = (),
        done: int = 0,
        question: str | None = None,
        gold: str | None = None,
    ) -> None:
        """Take the `edits` to the passage numbered `seen`, after the first `done`, and any other changed box."""
        letters = typed_into(self.letters, self._passages[seen], edits, done) if edits else self.letters
        case, labels = self._with_passage(letters), ["passage"] * (letters != self.letters)
        if question not in (None, case["question"]):
            case, labels = case | {"question": question}, [*labels, "question"]
        if gold is not None and gold != self.step.typed_golds:
            case, labels = _with_golds(case, self._read_golds(gold, case)), [*labels, "gold"]
        if labels:
            self._add(f"edited the {' and '.join(labels)}", case, letters, gold)

    def add_distractor(self, context: str) -> None:
        """`context` is the passage with a sentence at its end."""
        kept = len(self.step.case["context"].rstrip())
        letters = self.letters[:kept] + letters_of(context[kept:], f"distractor {len(self._passages)}")
        self._add("added a distractor", self._with_passage(letters), letters)

    def remove(self, seen: int, sentence: int) -> None:
        """Remove that sentence of the passage numbered `seen`, with whatever has since been typed inside it."""
        shown = self._passages[seen]
        own = shown[slice(*sentences(text_of(shown))[sentence])]
        places = np.flatnonzero(list(map(set(own).__contains__, self.letters)))
        if not len(places):
            raise InputError(f"Nothing was removed, because that sentence has already gone: “{text_of(own).strip()}”")
        letters = self.letters[: places[0]] + self.letters[places[-1] + 1 :]
        self._add(f"removed sentence {sentence + 1}", self._with_passage(letters), letters)

    def find_golds(self) -> None:
        """Take a lost gold's text, where it appears elsewhere in the passage, for the gold."""
        case = self.step.case
        golds = [(text, at if at >= 0 else self._locate(text, case)) for text, at in _golds(case)]
        self._add("moved the gold", _with_golds(case, golds), self.letters)

    def lost_golds(self) -> list[str]:
        """The golds that should be in the passage and aren't. A written answer, or one never retrieved, needn't be."""
        never_there = absent_golds(self.original)
        if not self.original["context"] or (never_there and max(self.original["answer_starts"]) < 0):
            return []
        return [text for text in absent_golds(self.step.case) if text not in never_there]

    def problem(self) -> str:
        """Why no system can be asked this step, if that is so."""
        if not self.step.case["question"].strip():
            return "the question is empty"
        return "the passage is empty" if self.original["context"] and not self.step.case["context"].strip() else ""

    def _add(self, label: str, case: Case, letters: Letters, typed_golds: str | None = None) -> None:
        """As in any editor, a change made after stepping back replaces the steps that came after."""
        if not case["answers"] and self.original["answers"] is None:  # an empty box still means that nobody knows
            case = case | {"answers": None}
        rules = "2.0" if case["answers"] == [] else self.original["rules"]
        typed_golds = self.step.typed_golds if typed_golds is None else typed_golds
        self.steps[self.position + 1 :] = [Step(label, case | {"rules": rules}, typed_golds, len(self._passages))]
        self._passages.append(letters)
        self.position += 1

    def _with_passage(self, letters: Letters) -> Case:
        golds = [(text, _followed(text, at, self.letters, letters)) for text, at in _golds(self.step.case)]
        return _with_golds(self.step.case | {"context": text_of(letters)}, golds)

    def _read_golds(self, typed: str, case: Case) -> list[Gold]:
        """A line that was there before keeps its place in the passage."""
        golds = []
        for line in dict.fromkeys(filter(None, map(_one_line, typed.split("\n")))):
            kept = [gold for gold in _golds(case) if _one_line(gold[0]) == line]
            golds += kept or [(line, self._locate(line, case))]
        return golds

    def _locate(self, text: str, case: Case) -> int:
        """The occurrence nearest to where that gold last was, or else to where any gold was."""
        earlier = [gold for step in self.steps[self.position :: -1] for gold in _golds(step.case) if gold[1] >= 0]
        places = [at for other, at in earlier if other == text] or [at for _, at in earlier]
        return locate(text, next(iter(places), None), case["context"])


def absent_golds(case: Case) -> list[str]:
    present = {text for text, at in _golds(case) if at >= 0}
    return [text for text in dict.fromkeys(case["answers"] or ()) if text not in present]


def _golds(case: Case) -> list[Gold]:
    return list(zip(case["answers"] or (), case["answer_starts"], strict=True))


def _with_golds(case: Case, golds: list[Gold]) -> Case:
    return case | {"answers": [text for text, _ in golds], "answer_starts": [at for _, at in golds]}


def _followed(gold: str, start: int, old: Letters, new: Letters) -> int:
    """A gold is its own letters, while they stay together and nothing is joined on to them.

    Failing that, it is the one place where this edit spells it anew, as when its sentence is cut and pasted.
    """
    before, after, own = text_of(old), text_of(new), old[start : start + len(gold)] if start >= 0 else []
    if own and own[0] in new and new[(at := new.index(own[0])) : at + len(own)] == own:
        edges = ((start, at), (start + len(own), at + len(own)))
        if all(is_whole(after, (now, now)) or not is_whole(before, (was, was)) for was, now in edges):
            return at
    known = [old[at : at + len(gold)] for at in whole_occurrences(before, gold)]
    spelt = [at for at in whole_occurrences(after, gold) if new[at : at + len(gold)] not in known]
    return spelt[0] if len(spelt) == 1 else NOT_FOUND


def _one_line(text: str) -> str:
    return text.replace("\r\n", " ").replace("\n", " ").strip()
