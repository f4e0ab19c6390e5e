"""Many systems on the same questions: their order, the gaps that are real, and what none of them gets."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import difference_error, p_value
from qa_lab.core.messages import InputError, counted, named_apart, notice
from qa_lab.core.protocol import Array
from qa_lab.stats.comparison import common_metric, paired
from qa_lab.stats.repeats import typical
from qa_lab.stats.slices import (
    METRICS,
    Scale,
    chosen_metric,
    each_system,
    metric_names,
    name_of,
    question_means,
    question_numbers,
    require_answers,
    score_table,
    tidy,
)

FAMILY_ERROR_RATE = 0.05


def leaderboard(results: pd.DataFrame | Sequence[pd.DataFrame], *, metric: str | None = None) -> pd.DataFrame:
    """Each system's scores on the questions that all share, best first. Give a list of tables, or a stack.

    `beats` names the systems that it is really better than, by paired tests corrected for the number of pairs,
    however any undecided answers fall.
    `rank` is 1 more than the number that beat it, so systems that can't be told apart share a rank. `metric` is em,
    f1, judged or a column in which higher is better: by default the verdict if one judge saw every system, or else f1.
    """
    tables = paired(each_system(results))
    if (metric := common_metric(tables, metric)) in METRICS:
        require_answers(tables[0])
    systems = dict(zip(named_apart(map(name_of, tables)), tables, strict=True))
    every = pd.concat({name: question_means(rows, metric) for name, rows in systems.items()}, axis=1)
    if not (ranked := every.notna().all(axis=1).to_numpy()).any():
        raise InputError(f"No question has a score for {metric} from every system")
    if not ranked.all():
        notice(f"Ranking on the {counted(ranked.sum(), 'question')} with a score for every system, of {len(every):,}")
    means, groups = every[ranked], roles.groups(tables[0].drop_duplicates("id")[ranked])
    names, span = sorted(systems, key=lambda name: -means[name, "least"].mean()), Scale.of(means.to_numpy()).span
    pairs = list(combinations(names, 2))
    gaps = [(means[better, "least"] - means[worse, "most"]).to_numpy() for better, worse in pairs]
    p_values = np.array([p_value(max(gap.mean(), 0), *difference_error(gap, groups, span)) for gap in gaps])
    real = [pair for pair, holds in zip(pairs, _holm(p_values), strict=True) if holds]
    stack = pd.concat(rows[ranked[question_numbers(rows)]].assign(model=name) for name, rows in systems.items())
    masks = [stack["model"].eq(name).to_numpy() for name in names]
    table = tidy(score_table(stack, masks, pd.Index(names, name="model"), metric))
    table.insert(0, "rank", [1 + sum(worse == name for _, worse in real) for name in names])
    table["beats"] = [[worse for better, worse in real if better == name] for name in names]
    return table.rename_axis(columns=f"ranked by {metric_names(table).get(metric, metric)}")


def unsolved(results: pd.DataFrame | Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The questions that every system gets wrong in all of its answers, as rows of the best system's results."""
    tables = paired(each_system(results))
    lost, best = set.intersection(*map(never_right, tables)), max(tables, key=ability)
    return typical(best[[id_ in lost for id_ in best["id"].tolist()]])  # many times quicker than `isin` on text


def never_right(rows: pd.DataFrame) -> set[str]:
    wrong = roles.is_wrong(rows)
    return set(rows["id"][wrong].tolist()) - set(rows["id"][roles.is_scored(rows) & ~wrong].tolist())


def ability(rows: pd.DataFrame) -> float:
    return float(question_means(rows, chosen_metric(rows, None, "f1"))["least"].mean())


def _holm(p_values: Array) -> Array:
    """Which tests hold, by Holm's procedure. It bounds the chance of calling even one gap real when it isn't."""
    order = np.argsort(p_values, kind="stable")
    passes = p_values[order] * np.arange(len(order), 0, -1) <= FAMILY_ERROR_RATE
    return np.logical_and.accumulate(passes)[np.argsort(order)]
