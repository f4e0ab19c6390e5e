"""The steps of an edit, and how the golds follow the text through them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Span
from qa_lab.core.text import overlaps, sentences, whole_occurrences
from qa_lab.formats.datasets import COLUMNS
from qa_lab.formats.golds import NOT_FOUND, locate
from qa_lab.probes.edits import changes, edited

Case = dict[str, Any]
Gold = tuple[str, int]


@dataclass
class Step:
    label: str
    case: Case
    typed_golds: str  # the box as it was typed, one gold a line
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # each system's answer, once it has been asked


class History:
    """Whatever is typed becomes a step, even if no system can answer it yet, so that no typing is lost."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        case = {column: row[column] for column in COLUMNS}
        self.steps = [Step("original", case, "\n".join(dict.fromkeys(map(_one_line, case["answers"] or ()))))]
        self.position = 0

    @property
    def step(self) -> Step:
        return self.steps[self.position]

    @property
    def original(self) -> Case:
        return self.steps[0].case

    def go(self, position: int) -> None:
        self.position = min(max(position, 0), len(self.steps) - 1)

    def edit(self, context: str | None = None, question: str | None = None, gold: str | None = None) -> None:
        """Take what the boxes hold. One that wasn't touched is None."""
        case, labels = self.step.case, []
        # A text box turns every line ending into \n, which is no edit.
        if context is not None and context != case["context"].replace("\r\n", "\n"):
            case, labels = _with_passage(case, context), ["passage"]
        if question not in (None, case["question"]):
            case, labels = case | {"question": question}, [*labels, "question"]
        if gold is not None and gold != self.step.typed_golds:
            case, labels = _with_golds(case, self._read_golds(gold, case)), [*labels, "gold"]
        if labels:
            self._add(f"edited the {' and '.join(labels)}", case, gold)

    def add_distractor(self, context: str) -> None:
        self._add("added a distractor", _with_passage(self.step.case, context))

    def remove(self, sentence: str, copy: int, copies: int) -> None:
        """The sentence is named by its text, and by which of its copies it is, since the screen may be behind."""
        case, sentence = self.step.case, sentence.strip()
        context, spans = case["context"], sentences(case["context"])
        found = [at for at, span in enumerate(spans) if context[slice(*span)].strip() == sentence]
        if len(found) != copies:
            raise InputError(f"Nothing was removed, because that sentence has already gone or changed: “{sentence}”")
        start, end = spans[found[copy]]

        def moved(text: str, at: int) -> int:
            if at >= 0 and overlaps((at, at + len(text)), (start, end)):
                return NOT_FOUND
            return at - (end - start) if at >= end else at

        changed = {"context": context[:start] + context[end:], "answer_starts": [moved(*gold) for gold in _golds(case)]}
        self._add(f"removed sentence {found[copy] + 1}", case | changed)

    def find_golds(self) -> None:
        """Take a lost gold's text, where it appears elsewhere in the passage, for the gold."""
        case = self.step.case
        golds = [(text, at if at >= 0 else self._locate(text, case)) for text, at in _golds(case)]
        self._add("moved the gold", _with_golds(case, golds))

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

    def _add(self, label: str, case: Case, typed_golds: str | None = None) -> None:
        """As in any editor, a change made after stepping back replaces the steps that came after."""
        if not case["answers"] and self.original["answers"] is None:  # an empty box still means that nobody knows
            case = case | {"answers": None}
        rules = "2.0" if case["answers"] == [] else self.original["rules"]
        step = Step(label, case | {"rules": rules}, self.step.typed_golds if typed_golds is None else typed_golds)
        self.steps[self.position + 1 :] = [step]
        self.position += 1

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


def _with_passage(case: Case, context: str) -> Case:
    """Golds follow their words. One that has no place gets one where this edit types it, and nowhere else."""
    followed = _golds(edited(case, context=context)) if case["answers"] else []
    typed = [new for _, new in changes(case["context"], context)] if any(at < 0 for _, at in followed) else []
    golds = [(text, at if at >= 0 else _typed_at(text, context, typed)) for text, at in followed]
    return _with_golds(case | {"context": context}, golds)


def _typed_at(text: str, context: str, typed: list[Span]) -> int:
    starts = whole_occurrences(context, text)
    return next((at for at in starts if any(overlaps((at, at + len(text)), span) for span in typed)), NOT_FOUND)


def _one_line(text: str) -> str:
    return text.replace("\r\n", " ").replace("\n", " ").strip()
