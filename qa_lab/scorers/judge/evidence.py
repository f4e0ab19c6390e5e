"""The measurements that the built-in judge takes, and the boosted trees that weigh them.

No measurement depends on the casing or punctuation of the question. The trees are plain data, so they need only NumPy.
"""

# Lists of words read best as text.
# ruff: noqa: SIM905

import json
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import fuzz

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.scorers.judge.matching import Comparison, Match, Prediction
from qa_lab.scorers.judge.terms import FILLERS, MONTHS, NEGATIONS, UNITS, in_period, is_number, is_year

FORMAT = 1
FILE = bundled("data") / "judge.json"
# A leaf's log-odds, or [feature, threshold, the tree for values up to the threshold, the tree for larger ones].
Tree = float | list[Any]
Evidence = dict[str, float]
ABSENT = -1.0
_BOUNDS = frozenset("more less fewer over under least most before after until".split())
_PHRASE_ENDS = frozenset(", ( of in on at to for by from with as that which who".split())
_DOUBTS = frozenset("sorry unclear unknown unable information context specify specific however unfortunately".split())


def evidence(comparison: Comparison) -> Evidence:
    prediction, match, any_forms = comparison
    return {
        **_coverage(prediction, match),
        **_additions(prediction, match, any_forms),
        **_letters(prediction, match),
        **_place(prediction, match),
        **_quantities(prediction, match),
    }


def _coverage(prediction: Prediction, match: Match) -> Evidence:
    """How much of the gold is in the prediction?"""
    gold, found = match.gold, match.found
    names = [key for key, word in gold.written() if word[0].isupper() and key in match.new]
    from_first = gold.keys[gold.keys.index(gold.content[0]) :]
    head = [key for key in takewhile(lambda key: key not in _PHRASE_ENDS, from_first) if key in gold.content]
    return {
        "found_head": match.share_found(head),
        "found_head_noun": match.share_found(head[-1:]),
        "found_beyond_question": sum(
            prediction.keys.count(form) > prediction.question.keys.count(form) for form in found.values()
        )
        / len(gold.content),
        "found": match.share_found(gold.content),
        "found_new": match.share_found(match.new),
        "found_exactly": sum(key in prediction.said for key in match.new) / len(match.new),
        "found_letters": sum(len(key) for key in match.new if key in found) / sum(map(len, match.new)),
        "found_names": match.share_found(names) if names else ABSENT,
        "found_count": sum(key in found for key in match.new),
        "found_first": gold.content[0] in found,
        "found_last": gold.content[-1] in found,
        "missing_count": sum(key not in found for key in match.new),
        "gold_terms": len(gold.content),
        "gold_names": len(names) / len(match.new),
        "gold_asked": sum(key in prediction.asked for key in gold.content) / len(gold.content),
        "gold_is_list": "and" in gold.keys or gold.keys.count(",") > 1,
    }


def _additions(prediction: Prediction, match: Match, any_forms: set[str]) -> Evidence:
    """What does the prediction say, beyond the question and the golds?"""
    forms = set(match.found.values())
    new, content = prediction.new, prediction.content
    added = set(new) - any_forms
    return {
        "terms": len(content),
        "echo": 1 - len(new) / max(len(content), 1),
        "in_gold": sum(key in forms for key in new) / max(len(new), 1),
        "in_any_gold": sum(key in any_forms for key in new) / max(len(new), 1),
        "found_in_any_gold": len(any_forms - prediction.asked),
        "added": sum(key not in any_forms for key in new),
        "negation": not NEGATIONS.isdisjoint(prediction.said - prediction.asked - forms),
        "added_names": sum(
            word[0].isupper() and key in added
            for key, word in zip(prediction.keys[1:], prediction.words[1:], strict=True)
        ),
        "is_sentence": not {"is", "was", "are", "were", "has", "had"}.isdisjoint(prediction.said),
        "doubt": not _DOUBTS.isdisjoint(new),
    }


def _letters(prediction: Prediction, match: Match) -> Evidence:
    gold, new = " ".join(match.new), " ".join(prediction.new[:100])
    whole_gold, whole = " ".join(match.gold.content), " ".join(prediction.content)
    return {
        "likeness": fuzz.ratio(gold, new) / 100,
        "part_likeness": fuzz.partial_ratio(gold[:64], new) / 100,
        "contains": f" {whole_gold} " in f" {whole} ",
        "contained": f" {whole} " in f" {whole_gold} ",
    }


def _place(prediction: Prediction, match: Match) -> Evidence:
    """Where in the prediction does the gold come, and what stands beside it?"""
    keys, words = prediction.keys, prediction.words
    places = {key: keys.index(match.found[key]) for key in match.new if key in match.found}
    first, last = min(places.values(), default=0), max(places.values(), default=0)
    known = prediction.asked | FILLERS | set(match.found.values())
    before = [word for key, word in zip(keys[:first], words, strict=False) if key not in known]
    measured: Evidence = {
        "terms_before": len(before),
        "names_before": sum(word[0].isupper() for word in before[1:]),
        "numbers_before": sum(word[0].isdigit() for word in before),
        "sentences_before": keys[:first].count("."),
        "spread": max(last - first + 1 - len(match.gold.keys), 0),
        "replaced": _replaced(prediction, match, known) if match.missing else 0,
        "terms_after": sum(key not in known for key in keys[last + 1 :]),
        "listed": sum(key in (",", "and", "or") for key in keys[max(first - 2, 0) : first] + keys[last + 1 : last + 4]),
        "joined": not {"and", "or"}.isdisjoint(keys[max(first - 2, 0) : first] + keys[last + 1 : last + 3]),
        "qualified": last + 1 < len(keys) and keys[last + 1] in _PHRASE_ENDS,
        "extended_before": first > 0 and keys[first - 1] not in known,
        "extended_after": last + 1 < len(keys) and keys[last + 1] not in known,
    }
    return measured if places else dict.fromkeys(measured, ABSENT)


def _replaced(prediction: Prediction, match: Match, known: set[str]) -> int:
    """How often another word stands where a missing one should: `Jane Smith` for `John Smith`."""
    count = 0
    for step in (1, -1):
        following = dict(reversed(list(pairwise(prediction.content[::step]))))
        for key, wanted in pairwise(match.gold.content[::step]):
            if wanted not in match.found and match.found.get(key) in following:
                count += following[match.found[key]] not in known
    return count


def _quantities(prediction: Prediction, match: Match) -> Evidence:
    """For each sort of quantity: how many of the gold's are missing, and does the prediction offer others?"""
    measured: Evidence = {}
    gold = match.gold.content
    offered = [key for key in prediction.new if key not in gold]
    for sort, belongs in SORTS.items():
        wanted = list(filter(belongs, gold))
        measured[f"{sort}_found"] = match.share_found(wanted) if wanted else ABSENT
        measured[f"{sort}_others"] = min(sum(map(belongs, offered)), 3)
    missing = [float(key) for key in match.missing if is_number(key)]
    others = [float(key) for key in offered if is_number(key)][:20]
    gaps = [abs(a - b) / (100 if is_year(f"{a:.0f}") else max(abs(a), abs(b), 1e-9)) for a in missing for b in others]
    measured["number_gap"] = min(gaps, default=ABSENT)
    measured["in_period"] = in_period(match.missing, prediction.keys) or in_period(offered[:20], match.gold.keys)
    measured["bound_differs"] = _BOUNDS.isdisjoint(match.gold.keys) != _BOUNDS.isdisjoint(prediction.new)
    return measured


SORTS = {
    "years": is_year,
    "months": frozenset(MONTHS).__contains__,
    "numbers": lambda key: is_number(key) and not is_year(key),
    "units": UNITS.__contains__,
}


class Forest(NamedTuple):
    features: list[str]
    bias: float
    trees: list[Tree]

    def probabilities(self, rows: Sequence[Mapping[str, float]]) -> Array:
        columns = np.array([[row[name] for row in rows] for name in self.features], float)
        log_odds = np.full(len(rows), self.bias)
        for tree in self.trees:
            log_odds += _leaves(tree, columns)
        return 1 / (1 + np.exp(-log_odds))


def _leaves(tree: Tree, columns: Array) -> Array | float:
    if not isinstance(tree, list):
        return tree
    feature, threshold, low, high = tree
    return np.where(columns[feature] <= threshold, _leaves(low, columns), _leaves(high, columns))


@cache
def shipped() -> Forest:
    saved = json.loads(FILE.read_bytes())
    if saved["format"] != FORMAT:
        raise InputError(f"Expected {FILE} to be in format {FORMAT}. Received: format {saved['format']}")
    return Forest(*(saved[field] for field in Forest._fields))
