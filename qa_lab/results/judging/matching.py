"""Where each of a gold's terms is found in a prediction, allowing for spelling, spacing and initials."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from qa_lab.core.protocol import Span
from qa_lab.results.judging.terms import FILLERS, MARKS, Terms, is_number, terms
from qa_lab.results.judging.verdict import Case

NEAR_FROM = 80  # the likeness, out of 100, from which two spellings are taken for one word
STEM = 5  # words that begin with this many letters in common are taken for forms of one word


class Match(NamedTuple):
    """One gold against the prediction."""

    text: str
    gold: Terms
    found: dict[str, str]  # each of the gold's terms that is in the prediction, and its form there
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
        self._spellings = [key for key in dict.fromkeys(self.new) if len(key) > 2 and key.isalpha()]
        self._forms: dict[str, str | None] = {}
        self._capitals = "".join(
            word[0] if word[0].isupper() else " "
            for key, word in zip(self.keys, self.words, strict=True)
            if key not in ("of", "and", "the", "for")
        )
        self._pairs = dict(zip(map(str.__add__, self.keys, self.keys[1:]), self.keys, strict=False))

    def match(self, text: str) -> Match:
        gold = terms(text)
        found = {key: form for key in gold.content if (form := self._form(key))}
        if len(found) < len(gold.content):
            found = self._respaced(gold) | self._abbreviated(gold, found) | found
        return Match(text, gold, found, [key for key in gold.content if key not in self.asked] or gold.content)

    def _form(self, key: str) -> str | None:
        if key in self.said:
            return key
        if key not in self._forms:
            self._forms[key] = self._pairs.get(key) or self._near(key) if key.isalpha() else None
        return self._forms[key]

    def _near(self, key: str) -> str | None:
        if len(key) < 4:
            return None
        if nearest := process.extractOne(key, self._spellings, scorer=fuzz.ratio, score_cutoff=NEAR_FROM):
            return nearest[0]
        stem = key[:STEM]
        return next((word for word in self._spellings if word.startswith(stem)), None)

    def _respaced(self, gold: Terms) -> dict[str, str]:
        """`Spider Man`, where the prediction has `Spiderman`."""
        pairs = zip(gold.keys, gold.keys[1:], strict=False)
        return {key: a + b for a, b in pairs if a + b in self.said and not is_number(b) for key in (a, b)}

    def _abbreviated(self, gold: Terms, found: dict[str, str]) -> dict[str, str]:
        """`NATO` for the name in full, the name in full for `NATO`, and `J. Smith` for `John Smith`."""
        initials = "".join(key[0] for key in gold.content)
        if len(initials) > 1 and initials in self.said and initials not in FILLERS and initials.isalpha():
            return dict.fromkeys(gold.content, initials)
        forms = {}
        written = [(key, word) for key, word in zip(gold.keys, gold.words, strict=True) if key not in MARKS]
        for at, (key, word) in enumerate(written):
            if key in found or not word[0].isupper():
                continue
            if len(key) > 1 and word.isupper() and key.upper() in self._capitals:
                forms[key] = self._first_with_initial(key[0])
            elif at + 1 < len(written) and (before := self._word_before(found.get(written[at + 1][0]))):
                if before[0] == key[0] and (before.startswith(key) or key.startswith(before)):
                    forms[key] = before
        return {key: form for key, form in forms.items() if key in gold.content}

    def _first_with_initial(self, letter: str) -> str:
        return next((key for key in self.content if key[0] == letter), self.keys[0])

    def _word_before(self, key: str | None) -> str | None:
        at = self.keys.index(key) if key else 0
        return self.keys[at - 1] if at and self.keys[at - 1] not in FILLERS else None


class Comparison(NamedTuple):
    prediction: Prediction
    closest: Match
    forms_of_any_gold: set[str]

    def mentions(self) -> list[Span]:
        """The runs of the prediction's terms that say the closest gold, or the part of it that was found."""
        forms = {self.closest.found[key] for key in self.closest.new if key in self.closest.found}
        runs: list[Span] = []
        for at, key in enumerate(self.prediction.keys):
            if key in forms and runs and set(self.prediction.keys[runs[-1][1] : at]) <= set(self.closest.gold.keys):
                runs[-1] = (runs[-1][0], at + 1)
            elif key in forms:
                runs.append((at, at + 1))
        return runs


def compare(case: Case) -> Comparison | None:
    """None if the prediction, or every gold, has no words."""
    prediction = Prediction(case.question, case.prediction)
    matches = [prediction.match(gold) for gold in case.golds if terms(gold).content]
    if not matches or not prediction.content:
        return None
    forms = {form for match in matches for form in match.found.values()}
    return Comparison(prediction, max(matches, key=_closeness), forms)


def _closeness(match: Match) -> tuple[float, ...]:
    return match.share_found(match.new), len(match.found), -len(match.gold.content)
