"""Where each of a gold's terms is found in a prediction, allowing for spelling, spacing, initials and units."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from qa_lab.core.protocol import Span
from qa_lab.scorers.judge.terms import FILLERS, MARKS, Terms, quantities, terms
from qa_lab.scorers.scorer import Case

Forms = dict[str, str]  # terms of a gold, and the term that stands for each in the prediction
STEM = 5  # letters; shorter words must be spelt alike
LONG_WORD = 9  # letters; from here a word may have two slips, and a shorter one has one


class Match(NamedTuple):
    """One gold against the prediction."""

    text: str
    gold: Terms
    found: Forms
    new: list[str]  # the gold's terms that the question doesn't hold, or all of them if it holds them all

    @property
    def missing(self) -> list[str]:
        return [key for key in self.gold.content if key not in self.found]

    def share_found(self, keys: Sequence[str]) -> float:
        return sum(key in self.found for key in keys) / max(len(keys), 1)


class Prediction:
    """A prediction, ready to be compared with each gold of its question."""

    def __init__(self, question: str, prediction: str) -> None:
        self.question, self.terms = terms(question), terms(prediction)
        self.keys, self.words, self.content = self.terms
        self.asked, self.said = set(self.question.keys), set(self.keys)
        self.new = [key for key in self.content if key not in self.asked]
        self.is_one_sentence = "." not in self.keys[:-1]
        self._spellings = [key for key in dict.fromkeys(self.new) if len(key) >= STEM - 1 and key.isalpha()]
        self._run_together = {first + second: first for first, second in pairwise(self.keys)}
        self._forms: dict[str, str | None] = {}

    def match(self, text: str) -> Match:
        gold = terms(text)
        found = {key: form for key in gold.content if (form := self._form(key))}
        if len(found) < len(gold.content):
            others = self._respaced(gold) | self._converted(gold) | self._abbreviated(gold) | self._spelt_out(gold)
            others |= self._first_names(gold, found)
            found = {key: form for key in gold.content if (form := found.get(key) or others.get(key))}
        return Match(text, gold, found, [key for key in gold.content if key not in self.asked] or gold.content)

    def _form(self, key: str) -> str | None:
        if key in self.said:
            return key
        if key not in self._forms:  # a question's golds often share words
            self._forms[key] = self._run_together.get(key) or self._near(key) if key.isalpha() else None
        return self._forms[key]

    def _near(self, key: str) -> str | None:
        """A slip of spelling, or another ending: `Canadian` for `Canada`, but not `Australia` for `Austria`."""
        if len(key) < STEM - 1:
            return None
        slips = 2 if len(key) >= LONG_WORD else 1
        nearest = process.extractOne(key, self._spellings, scorer=OSA.distance, score_cutoff=slips)
        if nearest and max(len(key), len(nearest[0])) >= STEM:
            return nearest[0]
        stem = key[:STEM]
        alike = (word for word in self._spellings if word.startswith(stem))
        return next((word for word in alike if _differ_in_ending(key, word)), None)

    def _respaced(self, gold: Terms) -> Forms:
        """`Spiderman` for `Spider Man`."""
        joined = {first + second: (first, second) for first, second in pairwise(gold.keys)}
        return {key: word for word, parts in joined.items() if word in self.said and word.isalpha() for key in parts}

    def _converted(self, gold: Terms) -> Forms:
        """`120 miles` for `193 km`."""
        for wanted in quantities(gold.keys):
            for offered in quantities(self.keys):
                if wanted.unit != offered.unit and wanted.is_close_to(offered):
                    return dict(zip(wanted, offered, strict=True))
        return {}

    def _abbreviated(self, gold: Terms) -> Forms:
        """`U.S.` for `United States`."""
        initials = "".join(key[0] for key in gold.content)
        stands_for_it = len(initials) > 1 and initials in self.said and initials.isalpha() and initials not in FILLERS
        return dict.fromkeys(gold.content, initials) if stands_for_it else {}

    def _spelt_out(self, gold: Terms) -> Forms:
        """`United States` for `U.S.`, which is then found at its first word."""
        acronyms = [key for key, word in gold.written() if len(key) > 1 and word.isupper() and key.isalpha()]
        if not acronyms:
            return {}
        named = [(key, word) for key, word in self.terms.written() if key not in ("of", "and", "the", "for")]
        capitals = "".join(word[0] for _, word in named)
        return {key: named[at][0] for key in acronyms if (at := capitals.find(key.upper())) >= 0}

    def _first_names(self, gold: Terms, found: Forms) -> Forms:
        """`J. Smith` or `Jo Smith` for `John Smith`, and the reverse."""
        forms = {}
        for (key, word), (surname, _) in pairwise(pair for pair in gold.written() if pair[0] not in MARKS):
            if word[0].isupper() and surname in found and (at := self.keys.index(found[surname])):
                before = self.keys[at - 1]
                if before not in FILLERS and (before.startswith(key) or key.startswith(before)):
                    forms[key] = before
        return forms


def _differ_in_ending(first: str, second: str) -> bool:
    return Prefix.similarity(first, second) >= min(len(first) - 1, len(second) - 1, STEM + 1)


class Comparison(NamedTuple):
    prediction: Prediction
    closest: Match
    forms_of_any_gold: set[str]

    def mentions(self) -> list[Span]:
        """The runs of the prediction's terms that say the closest gold, or the part of it that was found."""
        keys, match = self.prediction.keys, self.closest
        forms = {match.found[key] for key in match.new if key in match.found}
        runs: list[Span] = []
        for at in (at for at, key in enumerate(keys) if key in forms):
            continues = runs and set(keys[runs[-1][1] : at]) <= set(match.gold.keys)
            runs.append((runs.pop()[0] if continues else at, at + 1))
        return runs


def compare(case: Case) -> Comparison | None:
    """None if the prediction, or every gold, has no words."""
    prediction = Prediction(case.question, case.prediction)
    matches = [prediction.match(gold) for gold in case.golds or () if terms(gold).content]
    if not matches or not prediction.content:
        return None
    forms = {form for match in matches for form in match.found.values()}
    return Comparison(prediction, max(matches, key=_closeness), forms)


def _closeness(match: Match) -> tuple[float, ...]:
    return match.share_found(match.new), len(match.found), -len(match.gold.content)
