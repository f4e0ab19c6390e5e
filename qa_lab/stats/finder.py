"""Search for the slices where a model does worst, without being fooled by chance."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from qa_lab.core.messages import require_choice
from qa_lab.core.protocol import Array
from qa_lab.results.roles import groups
from qa_lab.results.rows import as_rows
from qa_lab.stats.slices import Slice, feature_columns, score_table, slices_of

MIN_QUESTIONS = 20
FALSE_DISCOVERY_RATE = 0.05


class Candidate(NamedTuple):
    query: str
    rows: Array
    parents: tuple[Array, ...] = ()  # for a pair of conditions, each one's rows


def worst_slices(results: pd.DataFrame, *, metric: str = "em", most: int = 10) -> pd.DataFrame:
    """Slices on one or two features that score below the rest, worst first. The index holds their queries.

    `q` is the p-value adjusted for the search. `shortfall` is how many more questions would be right
    if the slice scored like the whole table.
    """
    require_choice("metric", metric, ("em", "f1"))
    results = as_rows(results)
    values, passages = results[metric].to_numpy(float), groups(results)
    found = _search(values, passages, _candidates(results), most)
    slices = [
        Slice(candidate.query, candidate.query, np.isin(np.arange(len(values)), candidate.rows))
        for candidate, _ in found
    ]
    table = score_table(results, slices, "slice")
    table["shortfall"] = (table["n"] * (results[metric].mean() - table[metric])).astype(float).round().astype(int)
    table["q"] = [q for _, q in found]
    return table.sort_values(metric, kind="stable")


def adjusted(p_values: Array) -> Array:
    """Benjamini and Yekutieli's adjustment, which holds however much the slices overlap."""
    order, ranks = np.argsort(p_values), np.arange(1, len(p_values) + 1)
    stepped = p_values[order] * len(ranks) / ranks * (1 / ranks).sum()
    return np.minimum(np.minimum.accumulate(stepped[::-1])[::-1], 1)[np.argsort(order)]


def _candidates(results: pd.DataFrame) -> list[Candidate]:
    by_column = [
        [part for part in slices_of(results, column) if MIN_QUESTIONS <= part.mask.sum() < len(results)]
        for column in feature_columns(results)
    ]
    singles = {part.query: np.flatnonzero(part.mask) for parts in by_column for part in parts}
    candidates = [Candidate(query, rows) for query, rows in singles.items()]
    for firsts, seconds in combinations(by_column, 2):
        for first, second in ((first, second) for first in firsts for second in seconds):
            rows = singles[first.query][second.mask[singles[first.query]]]
            if len(rows) >= MIN_QUESTIONS:
                parents = (singles[first.query], singles[second.query])
                candidates.append(Candidate(f"{first.query} and {second.query}", rows, parents))
    return candidates


def _search(values: Array, passages: Array, candidates: list[Candidate], most: int) -> list[tuple[Candidate, float]]:
    if not candidates or not values.var():
        return []
    correlation = _within_passage_correlation(values, passages)

    def effective_size(rows: Array) -> float:
        return len(rows) / (1 + correlation * (np.square(np.bincount(passages[rows])).sum() / len(rows) - 1))

    def chance_of_so_low(mean: Array, expected: Array, size: Array) -> Array:
        """The binomial tail, which unlike the normal one holds for small slices of a good model."""
        tail = betainc(np.maximum(size * (1 - mean), 1e-9), size * mean + 1, 1 - np.clip(expected, 1e-6, 1 - 1e-6))
        return np.where(mean < expected, tail, 1.0)

    sizes = np.array([effective_size(candidate.rows) for candidate in candidates])
    means = np.array([values[candidate.rows].mean() for candidate in candidates])
    p_values = chance_of_so_low(means, np.full(len(means), values.mean()), sizes)
    q_values = adjusted(p_values)
    discovered = np.flatnonzero(q_values <= FALSE_DISCOVERY_RATE)
    if not len(discovered):
        return []
    bar = p_values[discovered].max() / len(discovered)

    def beats_its_parents(index: int) -> bool:
        """A pair is worth its second condition only if it is worse than the rest of each single one."""
        rests = [
            np.setdiff1d(parent, candidates[index].rows, assume_unique=True) for parent in candidates[index].parents
        ]
        return all(
            len(rest)
            and chance_of_so_low(means[index], values[rest].mean(), 1 / (1 / sizes[index] + 1 / effective_size(rest)))
            < 0.001
            for rest in rests
        )

    # Take the strongest, then keep only those that the slices already taken don't explain.
    remaining, chosen = [index for index in discovered.tolist() if beats_its_parents(index)], list[int]()
    design = np.ones((len(values), 1))
    while remaining and len(chosen) < most:
        fitted = design @ np.linalg.lstsq(design, values, rcond=None)[0]
        expected = np.array([fitted[candidates[index].rows].mean() for index in remaining])
        left_over = chance_of_so_low(means[remaining], expected, sizes[remaining])
        if chosen and left_over.min() > bar:
            break
        strength = (means[remaining] - expected) * np.sqrt(sizes[remaining])  # breaks ties when p underflows
        chosen.append(remaining.pop(np.lexsort((strength, left_over))[0]))
        design = np.column_stack([design, np.isin(np.arange(len(values)), candidates[chosen[-1]].rows)])
    return [(candidates[index], float(q_values[index])) for index in chosen]


def _within_passage_correlation(values: Array, passages: Array) -> float:
    residuals, sizes = values - values.mean(), np.bincount(passages)
    products = np.square(np.bincount(passages, residuals)).sum() - np.square(residuals).sum()
    return float(np.clip(products / max((sizes * (sizes - 1)).sum(), 1) / values.var(), 0, 1))
