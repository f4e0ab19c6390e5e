"""How well the passages support each claim, going by words: a few measurements, weighed by logistic regression."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from math import exp, log1p, nan
from statistics import fmean
from typing import Any, NamedTuple

from qa_lab.core import roles
from qa_lab.core.folders import bundled
from qa_lab.core.language import differ_in_language
from qa_lab.core.protocol import Span
from qa_lab.scorers.grounding.claims import Claim, claims_in
from qa_lab.scorers.grounding.conflicts import conflict
from qa_lab.scorers.grounding.evidence import MOST_EVIDENCE, NAME, NUMBER, Passages, Sentence, Word, read

FILE = bundled("data") / "grounding.json"
_CONVERSION = re.compile(r"(\d\W{0,2}\w*) \(-?\d[^()]{0,20}[^()\d]\)")  # 165°F (74°C) is one fact


class Finding(NamedTuple):
    """What the words say of one claim."""

    claim: Claim
    evidence: list[Span]  # in the text that was read
    new: list[str]  # its words that no passage has
    conflict: str
    measures: dict[str, float]

    def support(self, weights: Mapping[str, float]) -> float:
        """From 0 to 1. The bias puts the line between doubtful and not at a half, which no conflict can pass."""
        doubt = weights["bias"] + sum(weights[name] * value for name, value in self.measures.items())
        return (0.499 if self.conflict else 1) / (1 + exp(min(doubt, 50)))

    @property
    def reason(self) -> str:
        return self.conflict or _lacking(self.new) or "no passage has its words together"


@cache
def fitted(name: str) -> dict[str, float]:
    """The weights for `words` or for `entailment`, or the bounds for a `gold`. See benchmarks/grounding_fit.py."""
    return json.loads(FILE.read_bytes())[name]


def given_to(row: Mapping[str, Any]) -> str:
    """What an answer may repeat, besides the passages' text."""
    titles = [passage["title"] for passage in roles.retrieved(row) or () if passage["title"]]
    return "\n".join([row["question"], *titles])


def support_for_gold(gold: str, text_read: str, given: str, weights: Mapping[str, float]) -> float:
    """The mean over its claims, since a gold need not be copied from the passages. NaN if words can't tell."""
    found = findings(claims_in(gold, gold), text_read, given)
    if not found or differ_in_language(gold, text_read):
        return nan
    return fmean(each.support(weights) for each in found)


def findings(claims: Sequence[Claim], text_read: str, given: str) -> list[Finding]:
    """One for each claim that has a word to look for."""
    passages = Passages(text_read, given)
    said = [(claim, sentence) for claim in claims if (sentence := read(_CONVERSION.sub(r"\1", claim.text))).words]
    new = [passages.new_words(sentence) for _, sentence in said]
    found = []
    for at, (claim, sentence) in enumerate(said):
        ranked = passages.closest(sentence)
        closest = [passages.sentences[number] for number in ranked[:MOST_EVIDENCE]]
        evidence = [passages.spans[number] for number in passages.evidence(sentence, ranked)]
        # An answer seldom strays for just one sentence.
        around = fmean([len(each) for each in new[max(at - 1, 0) : at + 2]])
        measures = _measures(sentence, new[at], passages) | {"new_around": log1p(around)}
        words = list(dict.fromkeys(word.written for word in new[at]))
        is_all_new = len(said) == 1 and passages.places.keys().isdisjoint(sentence.keys - passages.asked)
        numbers = [word.written for word in new[at] if word.kind == NUMBER]
        objection = conflict(sentence, passages, closest) or _lacking(numbers[:1] or words * is_all_new)
        found.append(Finding(claim, evidence, words, objection, measures))
    return found


def _lacking(words: Sequence[str]) -> str:
    return f"no passage has “{'”, “'.join(words[:3])}”{'…' * (len(words) > 3)}" if words else ""


def _measures(claim: Sentence, new: Sequence[Word], passages: Passages) -> dict[str, float]:
    unknown = {word.key for word in new}
    keys = [word.key for word in claim.words if word.key in passages.places or word.key in unknown]
    pairs = list(pairwise(keys)) or [(key, key) for key in keys]
    apart = sum(not passages.are_near(*pair) for pair in pairs)
    return {
        "new_share": len(new) / len(claim.words),
        "new_number": any(word.kind == NUMBER for word in new),
        "new_names": log1p(sum(word.kind == NAME and word.key in unknown for word in claim.words[1:])),
        "pairs_apart": apart / max(len(pairs), 1),
    }
