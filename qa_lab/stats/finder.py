"""Search for the slices where a system does worst, without being fooled by chance."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc
from scipy.stats import false_discovery_control

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, require_choice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows
from qa_lab.results.stages import STAGES
from qa_lab.stats.features import MIN_QUESTIONS, fair_features
from qa_lab.stats.queries import Slice, slices_of
from qa_lab.stats.slices import chosen_metric, per_system, say_if_judged, score_table, values_of, with_bounds

FALSE_DISCOVERY_RATE = 0.05


class Candidate(NamedTuple):
    query: str
    rows: Array
    parents: tuple[Array, ...] = ()  # for a pair of conditions, each one's rows


def worst_slices(
    results: pd.DataFrame,
    *,
    metric: str | None = None,
    most: int = 10,
    features: Sequence[Hashable] | None = None,
    stage: str | None = None,
) -> pd.DataFrame:
    """Each system's slices, on one or two features, that score below the rest, worst first. The index holds queries.

    `metric` is em, f1 or judged: by default the verdict if there is one, or else em. `features` names the columns to
    search. With `stage`, it looks for the slices where that stage has the greatest `share` of the questions.
    `q` is the p-value adjusted for the search. `shortfall` is how many more questions would be right,
    or out of that stage, if the slice were like the whole table.
    """
    results = as_rows(results)
    if features is not None:
        features = [features] if isinstance(features, str) else list(dict.fromkeys(features))
        if absent := [column for column in features if column not in results.columns]:
            raise InputError(f"Expected features to name columns of the table. Received: {some_of(absent)}")
    if stage is not None:
        require_choice("stage", stage, [name for name in STAGES if name != "correct"])
    if metric in (None, "judged"):
        say_if_judged(results)
    return per_system(results, lambda rows: _worst(rows, chosen_metric(rows, metric, "em"), most, features, stage))


def _worst(
    rows: pd.DataFrame, metric: str, most: int, features: Sequence[Hashable] | None, stage: str | None
) -> pd.DataFrame:
    if stage and not roles.retrieves(rows):
        raise InputError("stage= needs the results of a system that retrieves. Received: results with no passages")
    values = rows["stage"].ne(stage).to_numpy(float) if stage else values_of(rows, metric)
    groups = roles.groups(rows)
    found = _search(values, groups, _candidates(rows, fair_features(rows) if features is None else features), most)
    found.sort(key=lambda each: values[each[0].rows].mean())
    members = [candidate.rows for candidate, _ in found]
    slices = [Slice(each.query, each.query, np.isin(np.arange(len(rows)), each.rows)) for each, _ in found]
    table = score_table(rows, slices, "slice")
    if stage:
        shares = [score_interval(1 - values[at], groups[at]) for at in members]
        table = pd.concat(
            [table["n"], pd.DataFrame(shares, table.index, with_bounds("share")), table.iloc[:, 1:]], axis=1
        )
    elif roles.retrieves(rows):
        table["commonest_stage"] = [roles.losses(rows.iloc[at])["stage"].mode().get(0) for at in members]
    table["shortfall"] = np.round([len(at) * values.mean() - values[at].sum() for at in members]).astype(int)
    table["q"] = [q for _, q in found]
    return table


def _candidates(results: pd.DataFrame, features: Sequence[Hashable]) -> list[Candidate]:
    by_column = [
        [part for part in slices_of(results, column) if MIN_QUESTIONS <= part.mask.sum() < len(results)]
        for column in features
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
    q_values = false_discovery_control(p_values, method="by")  # holds however much the slices overlap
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
