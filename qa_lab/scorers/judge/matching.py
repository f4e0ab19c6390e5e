"""Where each of a gold's terms is found in a prediction, allowing for spelling, spacing, initials and units."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, cycle, pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from qa_lab.core.protocol import Span
from qa_lab.scorers.judge.terms import FILLERS, MARKS, Terms, in_period, terms
from qa_lab.scorers.judge.values import Value, are_equal, asked_scale, values_in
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
    values: list[Value]

    @property
    def missing(self) -> list[str]:
        return [key for key in self.gold.content if key not in self.found]

    def share_found(self, keys: Sequence[str]) -> float:
        return sum(key in self.found for key in keys) / max(len(keys), 1)

    def closeness(self) -> tuple[float, ...]:
        return self.share_found(self.new), len(self.found), -len(self.gold.content)


class Comparison:
    """A prediction beside the golds of its question. `match` is the closest of them."""

    def __init__(self, question: str, prediction: str, golds: Sequence[str]) -> None:
        self.question, self.terms = terms(question), terms(prediction)
        self.keys, self.content = self.terms.keys, self.terms.content
        self.asked, self.said = set(self.question.keys), set(self.keys)
        self.new = [key for key in self.content if key not in self.asked]
        self.is_one_sentence = "." not in self.keys[:-1]
        self.scale = asked_scale(question)
        self._spellings = [key for key in dict.fromkeys(self.new) if len(key) >= STEM - 1 and key.isalpha()]
        self._run_together = {first + second: first for first, second in pairwise(self.keys)}
        self._forms: dict[str, str | None] = {}
        # Once a gold is there word for word, other spellings of the others are not worth the search.
        wanted = {gold: set(terms(gold).content) for gold in golds}
        verbatim = [gold for gold, keys in wanted.items() if keys <= self.said and keys - self.asked]
        matches = list(map(self._match, verbatim or wanted))
        self.match = max(matches, key=Match.closeness)
        self.known = {form for each in matches for form in each.found.values()}  # its terms that are some gold's
        self.known |= self.said.intersection(chain(*wanted.values()))
        self.added = [key for key in self.new if key not in self.known]  # and those of neither golds nor question

    def _match(self, text: str) -> Match:
        gold = terms(text)
        wanted = values_in(gold)
        found = {key: form for key in gold.content if (form := self._form(key))}
        if len(found) < len(gold.content):
            others = self._respaced(gold) | self._by_value(gold, wanted) | self._abbreviated(gold)
            others |= self._spelt_out(gold) | self._first_names(gold, found)
            found = {key: form for key in gold.content if (form := found.get(key) or others.get(key))}
        return Match(text, gold, found, [key for key in gold.content if key not in self.asked] or gold.content, wanted)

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
        for word in self._spellings:
            if word.startswith(stem) and Prefix.similarity(key, word) >= min(len(key) - 1, len(word) - 1, STEM + 1):
                return word
        return None

    def _respaced(self, gold: Terms) -> Forms:
        """`Spiderman` for `Spider Man`."""
        joined = {first + second: (first, second) for first, second in pairwise(gold.keys)}
        return {key: word for word, parts in joined.items() if word in self.said and word.isalpha() for key in parts}

    def equal_to(self, wanted: Value) -> list[Value]:
        return [offered for offered in self.values if are_equal(wanted, offered, self.scale)]

    def _by_value(self, gold: Terms, wanted: Sequence[Value]) -> Forms:
        """`120 miles` for `193 km`. A unit that the answer leaves unsaid is found at its number."""
        return {
            gold.keys[place]: self.keys[stand_in]
            for value in wanted
            for offered in self.equal_to(value)[:1]
            for place, stand_in in zip(value.places, cycle(offered.places))
        }

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.terms)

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

    def mentions(self) -> list[Span]:
        """The runs of the prediction's terms that say the closest gold, or the part of it that was found."""
        forms = {form for key, form in self.match.found.items() if key in self.match.new}
        runs: list[Span] = []
        for at in (at for at, key in enumerate(self.keys) if key in forms):
            continues = runs and set(self.keys[runs[-1][1] : at]) <= set(self.match.gold.keys)
            runs.append((runs.pop()[0] if continues else at, at + 1))
        return runs

    def replacements(self) -> Iterator[tuple[str, str]]:
        """Each missing term with another that stands in its place: `Jane Smith` for `John Smith`."""
        for step in (1, -1) if self.match.found and self.match.missing else ():
            following = dict(reversed(list(pairwise(self.content[::step]))))
            for key, wanted in pairwise(self.match.gold.content[::step]):
                given = following.get(self.match.found.get(key, ""))
                if given and given in self.added and wanted not in self.match.found:
                    yield wanted, given

    def is_in_period(self) -> bool:
        """Whether one of the two has a number inside a decade, century or range that the other names."""
        return in_period(self.match.missing, self.keys) or in_period(self.added, self.match.gold.keys)


def compare(case: Case) -> Comparison | None:
    """None if the prediction, or every gold, has no words."""
    golds = [gold for gold in case.golds or () if terms(gold).content]
    return Comparison(case.question, case.prediction, golds) if golds and terms(case.prediction).content else None
