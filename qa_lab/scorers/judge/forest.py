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
from qa_lab.core.protocol import Array
from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import NEGATIONS, is_number, is_year

FILE = bundled("data") / "judge.json"
# A leaf's log-odds, or [feature, threshold, the tree for values up to the threshold, the tree for larger ones].
Tree = float | list[Any]
ABSENT = -1.0
_BOUNDS = frozenset(("more", "less", "fewer", "over", "under", "least", "most", "before", "after", "until"))


def evidence(answer: Comparison) -> dict[str, float]:
    match, new, added = answer.match, answer.new, set(answer.added)
    gold, found, forms = match.gold, match.found, set(match.found.values())
    repeated = [form for form in found.values() if answer.keys.count(form) > answer.question.keys.count(form)]
    gold_text, new_text = " ".join(match.new), " ".join(new[:100])
    whole_gold, whole = " ".join(gold.content), " ".join(answer.content)
    numbers = list(filter(is_number, gold.content))
    other_numbers = [float(key) for key in new if is_number(key) and key not in forms][:20]
    gaps = (_gap(float(key), other) for key in numbers if key not in found for other in other_numbers)
    return {
        # How much of the gold is in the answer?
        "found": match.share_found(gold.content),
        "found_new": match.share_found(match.new),
        "found_beyond_question": len(repeated) / len(gold.content),
        "found_exactly": sum(key in answer.said for key in match.new) / len(match.new),
        "found_first": gold.content[0] in found,
        "found_last": gold.content[-1] in found,
        "missing_count": sum(key not in found for key in match.new),
        "gold_terms": len(gold.content),
        "gold_names": sum(word[0].isupper() for word in gold.words) / len(gold.content),
        "gold_is_list": "and" in gold.keys or gold.keys.count(",") > 1,
        # What does it say, beyond the question and the golds?
        "terms": len(answer.content),
        "echo": 1 - len(new) / len(answer.content),
        "in_gold": sum(map(forms.__contains__, new)) / max(len(new), 1),
        "in_any_gold": (len(new) - len(answer.added)) / max(len(new), 1),
        "added": len(added),
        "added_before": next((at for at, key in enumerate(new) if key in forms), ABSENT),
        "added_names": len([key for key, word in answer.terms.written() if key in added and word[0].isupper()]),
        "negation": not NEGATIONS.isdisjoint(added),
        "replaced": len(list(answer.replacements())),
        # How alike are their letters?
        "likeness": fuzz.ratio(gold_text, new_text) / 100,
        "part_likeness": fuzz.partial_ratio(gold_text[:64], new_text) / 100,
        "contains": f" {whole_gold} " in f" {whole} ",
        "contained": f" {whole} " in f" {whole_gold} ",
        # Are the gold's numbers there, and if not, how near are those that stand in their place?
        "numbers_found": match.share_found(numbers) if numbers else ABSENT,
        "other_numbers": min(len(other_numbers), 3),
        "number_gap": min(gaps, default=ABSENT),
        "in_period": answer.is_in_period(),
        "bound_differs": _BOUNDS.isdisjoint(gold.keys) != _BOUNDS.isdisjoint(new),
    }


def _gap(wanted: float, given: float) -> float:
    return abs(wanted - given) / (100 if is_year(f"{wanted:.0f}") else max(abs(wanted), abs(given), 1e-9))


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
    return Forest(*(saved[field] for field in Forest._fields))
