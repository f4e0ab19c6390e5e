"""Many systems on the same questions: their order, the gaps that are real, and what none of them gets."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import difference_p_value
from qa_lab.core.messages import InputError, counted, notice, one_or_many
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.comparison import judged_alike
from qa_lab.stats.slices import METRICS, chosen_metric, say_if_judged, scores, values_of

Systems: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]
FAMILY_ERROR_RATE = 0.05


def leaderboard(results: Systems, *, metric: str | None = None) -> pd.DataFrame:
    """Each system's scores on the questions that all share, best first. Give a list of tables, or a stack.

    `beats` names the systems that it is really better than, by paired tests corrected for the number of pairs.
    `rank` is 1 more than the number that beat it, so systems that can't be told apart share a rank.
    `metric` is em, f1 or judged: by default the verdict if every system was judged, or else f1.
    """
    systems = side_by_side(results)
    first = next(iter(systems.values()))
    metric, groups = chosen_metric(first, metric, "f1"), roles.groups(first)
    values = {name: values_of(rows, metric) for name, rows in systems.items()}
    names = sorted(values, key=lambda name: -values[name].mean())
    pairs = list(combinations(names, 2))
    p_values = np.array([difference_p_value(values[better] - values[worse], groups) for better, worse in pairs])
    real = [pair for pair, holds in zip(pairs, _holm(p_values), strict=True) if holds]
    table = pd.concat([scores(systems[name]) for name in names])
    table.insert(0, "rank", [1 + sum(worse == name for _, worse in real) for name in names])
    table["beats"] = [[worse for better, worse in real if better == name] for name in names]
    return table.rename_axis(columns=f"ranked by {METRICS[metric]}")


def unsolved(results: Systems) -> pd.DataFrame:
    """The questions that no system gets right, as rows of the best system's results."""
    tables = best_first(side_by_side(results))
    say_if_judged(tables[0])
    return tables[0][~np.any([roles.is_right(rows) for rows in tables], axis=0)]


def side_by_side(results: Systems) -> dict[str, pd.DataFrame]:
    """Each system's rows for the questions that all of them share, in one order."""
    systems: dict[str, pd.DataFrame] = {}
    for table in one_or_many(results):
        for name, rows in by_system(as_rows(table)).items():
            if name in systems or rows["id"].duplicated().any():
                raise InputError(
                    f"Expected one set of answers from each system. Received: two from {name}. If they are two "
                    "systems', name them apart, with qa.evaluate(..., name=) or .assign(model=...)."
                )
            systems[name] = rows
    if not systems:
        raise InputError("Expected results with at least one question. Received: none")
    in_common = set.intersection(*(set(rows["id"]) for rows in systems.values()))
    shared = [id_ for id_ in next(iter(systems.values()))["id"] if id_ in in_common]
    if not shared:
        raise InputError(f"The results of {', '.join(systems)} have no question id in common")
    if len(shared) < (most := max(map(len, systems.values()))):
        notice(f"Using the {counted(len(shared), 'question')} that every system has, of up to {most:,}")
    tables = [rows.iloc[pd.Index(rows["id"]).get_indexer(shared)] for rows in systems.values()]
    if differing := np.any([rows["question"].ne(tables[0]["question"].array) for rows in tables], axis=0).sum():
        notice(f"{differing:,} of the shared ids have another question for some system. Is it the same dataset?")
    return dict(zip(systems, judged_alike(tables), strict=True))


def best_first(systems: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    return sorted(systems.values(), key=lambda rows: -ability(rows))


def ability(rows: pd.DataFrame) -> float:
    return float(values_of(rows, chosen_metric(rows, None, "f1")).mean())


def _holm(p_values: Array) -> Array:
    """Which tests hold, by Holm's procedure. It bounds the chance of calling even one gap real when it isn't."""
    order = np.argsort(p_values, kind="stable")
    passes = p_values[order] * np.arange(len(order), 0, -1) <= FAMILY_ERROR_RATE
    return np.logical_and.accumulate(passes)[np.argsort(order)]
