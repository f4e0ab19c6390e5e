"""A sentence that mirrors the question, about something else, with a false answer of the right type."""

import re
from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.metrics import normalize
from qa_lab.probes.statements import state
from qa_lab.results.features import MONTHS, STOP_WORDS, answer_type, question_type

_NAME = re.compile(r"(?<=[ (\"])[A-Z][^\W\d_]+(?:[ -](?:of )?[A-Z][^\W\d_]+)*")
PLACES = ["Lisbon", "Quito", "Nairobi", "Hobart", "Tallinn", "Osaka", "Calgary", "Valencia"]
_STOCK_ANSWERS = {
    "name": ["Magellan", "Vermeer", "Copernicus", "Sibelius"],
    "phrase": ["copper wire", "barley", "a wooden frame", "tidal currents"],
    "clause": ["a shortage of timber in the northern towns", "the steady fall in the price of wool"],
    "date": ["1847", "March 1923"],
    "number": ["37", "eleven"],
}
_OPPOSITES = """first:last largest:smallest most:least highest:lowest before:after north:south east:west early:late
longest:shortest oldest:newest major:minor begin:end start:stop increase:decrease more:less main:secondary high:low
large:small win:lose won:lost northern:southern eastern:western common:rare modern:ancient public:private old:new
second:fifth third:sixth two:nine three:eight four:seven"""
_OPPOSITE_OF = {one: other for pair in _OPPOSITES.split() for one, other in (pair.split(":"), pair.split(":")[::-1])}
ATTEMPTS = 12


def names_in(question: str) -> list[re.Match[str]]:
    """Runs of capitalised words, leaving out the first word, which has a capital anyway."""
    return [found for found in _NAME.finditer(question.rstrip()) if found[0].lower() not in STOP_WORDS]


def _name_shape(name: re.Match[str]) -> tuple[bool, ...]:
    """Names of one shape tend to be of one sort: `the Rhine`, `Ada Lovelace's`, `in Peru`."""
    before, after = name.string[: name.start()], name.string[name.end() :]
    return " " in name[0], name[0].isupper(), before.endswith("the "), before.endswith("in "), after.startswith("'s")


class Distractors:
    """Names and false answers come from the other questions in `data`, so a model can't learn them by heart."""

    def __init__(self, data: pd.DataFrame) -> None:
        self.answers: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.names: dict[tuple[bool, ...], list[str]] = defaultdict(list)
        for question, golds in zip(data["question"].tolist(), data["answers"].tolist(), strict=True):
            for name in names_in(question):
                self.names[_name_shape(name)].append(name[0])
            if golds and len(golds[0]) < 60:
                for asked in dict.fromkeys([question_type(question), _asked_for(question)]):
                    self.answers[asked, answer_type(golds[0])].append(golds[0].rstrip(".,"))

    def write(self, row: Mapping[str, Any], random: Random) -> str | None:
        """None if the question has nothing to change, or every attempt would give away a gold."""
        golds = [f" {' '.join(normalize(gold))} " for gold in row["answers"]]
        for _ in range(ATTEMPTS):
            question, answer = self._alter(row, random), self._false_answer(row, random)
            sentence = question and answer and state(question, answer)
            if not answer or sentence == state(row["question"], answer):
                continue  # the change was in the words that the answer replaced, so this would answer the question
            if sentence and not any(gold in f" {' '.join(normalize(sentence))} " for gold in golds):
                return sentence
        return None

    def other_name(self, old: re.Match[str], row: Mapping[str, Any], random: Random) -> str:
        names = self.names[_name_shape(old)]
        tried = (random.choice(names if len(names) > len(PLACES) else PLACES) for _ in range(ATTEMPTS))
        return next((name for name in tried if name not in row["context"] + row["question"]), "Zanzibar")

    def _alter(self, row: Mapping[str, Any], random: Random) -> str | None:
        """The question with one or two of its names and numbers changed, or failing that a word reversed."""
        question = row["question"].strip()
        names = names_in(question)
        numbers = list(re.finditer(r"\d+", question))
        opposites = [found for found in re.finditer(r"\b[a-z]+\b", question) if found[0] in _OPPOSITE_OF]
        if not (targets := names + numbers or opposites[:1]):
            return None
        for found in sorted(random.sample(targets, min(len(targets), 2)), key=lambda found: -found.start()):
            if found in numbers:
                replacement = _other_number(found[0], random)
            elif re.fullmatch(MONTHS, found[0]):
                replacement = random.choice([month for month in MONTHS.split("|") if month != found[0]])
            else:
                replacement = _OPPOSITE_OF.get(found[0]) or self.other_name(found, row, random)
            question = question[: found.start()] + replacement + question[found.end() :]
        return question

    def _false_answer(self, row: Mapping[str, Any], random: Random) -> str | None:
        asked = question_type(row["question"])
        gold = row["answers"][0] if row["answers"] else {"when": "1900", "how many": "40"}.get(asked, "Name")
        wanted = answer_type(gold)
        if wanted in ("date", "number") and re.search(r"\d", gold):
            answer = re.sub(r"\d+", lambda found: _other_number(found[0], random), gold, count=1 + (wanted == "date"))
        else:
            stock = PLACES if wanted == "name" and asked == "where" else _STOCK_ANSWERS[wanted]
            alike = self.answers.get((_asked_for(row["question"]), wanted), [])
            answer = random.choice(alike if len(alike) > len(stock) else self.answers[asked, wanted] + stock)
        shared = set(normalize(answer)) & {word for gold in row["answers"] for word in normalize(gold)} - STOP_WORDS
        return None if answer in row["context"] or (shared and not re.search(r"\d", gold)) else answer


def _asked_for(question: str) -> str:
    """`river`, in `Which river ...`: other questions that ask for a river have the best false answers."""
    noun = re.search(r"\b(?:what|which) ([a-z]+)", question, re.IGNORECASE)
    return noun[1] if noun and noun[1] not in STOP_WORDS else question_type(question)


def _other_number(digits: str, random: Random) -> str:
    number = int(digits)
    step = random.randint(1, 9 if number < 100 else 40)
    return str(number - step if number > step and random.random() < 0.7 else number + step).zfill(
        len(digits) * digits.startswith("0")
    )
