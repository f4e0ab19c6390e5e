"""The measurements that the built-in judge takes, and the boosted trees that weigh them.

No measurement depends on the casing or punctuation of the question. The trees are plain data, so they need only NumPy.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import fuzz

from qa_lab.core.folders import bundled
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import NEGATIONS, is_number, is_year

FORMAT = 1
FILE = bundled("data") / "judge.json"
# A leaf's log-odds, or [feature, threshold, the tree for values up to the threshold, the tree for larger ones].
Tree = float | list[Any]
Evidence = dict[str, float]
ABSENT = -1.0
_BOUNDS = frozenset(("more", "less", "fewer", "over", "under", "least", "most", "before", "after", "until"))


def evidence(comparison: Comparison) -> Evidence:
    return _coverage(comparison) | _additions(comparison) | _letters(comparison) | _numbers(comparison)


def _coverage(comparison: Comparison) -> Evidence:
    """How much of the gold is in the prediction?"""
    prediction, match, _ = comparison
    gold, found = match.gold, match.found
    repeated = [form for form in found.values() if prediction.keys.count(form) > prediction.question.keys.count(form)]
    return {
        "found": match.share_found(gold.content),
        "found_new": match.share_found(match.new),
        "found_beyond_question": len(repeated) / len(gold.content),
        "found_exactly": sum(key in prediction.said for key in match.new) / len(match.new),
        "found_first": gold.content[0] in found,
        "found_last": gold.content[-1] in found,
        "missing_count": sum(key not in found for key in match.new),
        "gold_terms": len(gold.content),
        "gold_names": sum(word[0].isupper() for word in gold.words) / len(gold.content),
        "gold_is_list": "and" in gold.keys or gold.keys.count(",") > 1,
    }


def _additions(comparison: Comparison) -> Evidence:
    """What does the prediction say, beyond the question and the golds?"""
    prediction, match, any_forms = comparison
    forms, new = set(match.found.values()), prediction.new
    added = set(new) - any_forms
    return {
        "terms": len(prediction.content),
        "echo": 1 - len(new) / len(prediction.content),
        "in_gold": sum(map(forms.__contains__, new)) / max(len(new), 1),
        "in_any_gold": sum(map(any_forms.__contains__, new)) / max(len(new), 1),
        "added": len(added),
        "added_before": next((at for at, key in enumerate(new) if key in forms), ABSENT),
        "added_names": len([key for key, word in prediction.terms.written() if key in added and word[0].isupper()]),
        "negation": not NEGATIONS.isdisjoint(added),
        "replaced": len(comparison.replacements()),
    }


def _letters(comparison: Comparison) -> Evidence:
    prediction, match, _ = comparison
    gold, new = " ".join(match.new), " ".join(prediction.new[:100])
    whole_gold, whole = " ".join(match.gold.content), " ".join(prediction.content)
    return {
        "likeness": fuzz.ratio(gold, new) / 100,
        "part_likeness": fuzz.partial_ratio(gold[:64], new) / 100,
        "contains": f" {whole_gold} " in f" {whole} ",
        "contained": f" {whole} " in f" {whole_gold} ",
    }


def _numbers(comparison: Comparison) -> Evidence:
    """Are the gold's numbers there, and if not, how near are those that stand in their place?"""
    prediction, match, _ = comparison
    wanted = list(filter(is_number, match.gold.content))
    offered = [key for key in prediction.new if is_number(key) and key not in match.found.values()][:20]
    missing = [float(key) for key in wanted if key not in match.found]
    gaps = (
        abs(a - b) / (100 if is_year(f"{a:.0f}") else max(abs(a), abs(b), 1e-9))
        for a in missing
        for b in map(float, offered)
    )
    return {
        "numbers_found": match.share_found(wanted) if wanted else ABSENT,
        "other_numbers": min(len(offered), 3),
        "number_gap": min(gaps, default=ABSENT),
        "in_period": comparison.is_in_period(),
        "bound_differs": _BOUNDS.isdisjoint(match.gold.keys) != _BOUNDS.isdisjoint(prediction.new),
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
