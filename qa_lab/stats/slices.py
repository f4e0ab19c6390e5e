"""Scores on parts of a results table, with intervals that allow for questions sharing a passage."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, notice, require_choice
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.queries import Slice, mask_of, slices_of

METRICS = {"judged": "Judged right", "em": "EM", "f1": "F1"}


def scores(results: pd.DataFrame, by: Any = None) -> pd.DataFrame:
    """n, EM and F1 with 95% intervals for each system, and the share judged right if it was judged.

    `by` is a column, a list of columns to cross, a query or a list of queries. A list of true-or-false columns
    is a list of queries. A numeric column is cut at its quartiles. A query with no rows has n = 0 and no score.
    """
    results = as_rows(results)
    by = "model" if by is None else by
    if _is_column(results, by):
        return _crossed(results, [by])
    parts = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    columns = [part for part in parts if _is_column(results, part)]
    if all(pd.api.types.is_bool_dtype(results[column]) for column in columns):
        return _queried(results, parts)
    if columns != parts:
        raise InputError(
            f"Expected by to list either columns or queries. Received: the column {columns[0]!r}, "
            f"with {next(part for part in parts if part not in columns)!r}, which is not a column."
        )
    return _crossed(results, list(dict.fromkeys(columns)))


def kind_shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each kind's count and share of a system's losses, with a 95% interval."""
    say_if_judged(as_rows(results))
    return per_system(results, lambda rows: share_table(roles.losses(rows), "kind", KINDS))


def per_system(results: pd.DataFrame, table_of: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The table of one system's rows, or those of several under an outer index level, `model`."""
    if len(systems := by_system(results)) < 2:
        return table_of(as_rows(results))
    return pd.concat({name: table_of(rows) for name, rows in systems.items()}, names=["model"])


def score_table(rows: pd.DataFrame, slices: Sequence[Slice], name: Hashable) -> pd.DataFrame:
    return _score_table(rows, [part.mask for part in slices], pd.Index([part.label for part in slices], name=name))


def share_table(rows: pd.DataFrame, column: str, names: Iterable[str]) -> pd.DataFrame:
    """The count and share of the rows that have each of the names that occur in a column."""
    masks, groups = {name: rows[column].eq(name).to_numpy(float) for name in names}, roles.groups(rows)
    shares = {name: (int(mask.sum()), *score_interval(mask, groups)) for name, mask in masks.items() if mask.any()}
    return pd.DataFrame(list(shares.values()), pd.Index(shares, name=column), ["n", *with_bounds("share")])


def metrics_of(rows: pd.DataFrame) -> list[str]:
    return list(METRICS) if roles.is_judged(rows) else ["em", "f1"]


def chosen_metric(rows: pd.DataFrame, metric: str | None, unless_judged: str) -> str:
    if metric is None:
        return "judged" if roles.is_judged(rows) else unless_judged
    require_choice("metric", metric, metrics_of(rows))
    return metric


def values_of(rows: pd.DataFrame, metric: str) -> Array:
    return 1.0 * roles.is_right(rows) if metric == "judged" else rows[metric].to_numpy(float)


def with_bounds(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def say_if_judged(rows: pd.DataFrame) -> None:
    if roles.is_judged(rows):
        unjudged = [name for name, own in rows.groupby("model", sort=False) if not roles.is_judged(own)]
        but = f", except for {', '.join(map(str, unjudged))}, where no judge was asked" if unjudged else ""
        notice(f"Following the judge's verdict: a loss is an answer that it rejected{but}")


def _is_column(results: pd.DataFrame, name: Any) -> bool:
    return pd.api.types.is_hashable(name) and name in results.columns


def _crossed(results: pd.DataFrame, columns: list[Hashable]) -> pd.DataFrame:
    if len(by_system(results)) > 1 and "model" not in columns:
        columns = ["model", *columns]
    cells: dict[tuple[str, ...], Array] = {}
    for column in columns:  # cut on the whole table, so that every system gets the same ranges
        parts = slices_of(results, column)
        cells = {
            (*labels, part.label): both
            for labels, mask in (cells or {(): np.ones(len(results), bool)}).items()
            for part in parts
            if (both := mask & part.mask).any()
        }
    index = pd.MultiIndex.from_tuples(list(cells), names=columns)
    return _score_table(results, list(cells.values()), index if len(columns) > 1 else index.get_level_values(0))


def _queried(results: pd.DataFrame, queries: list[str]) -> pd.DataFrame:
    slices = [Slice(query, query, mask_of(results, query)) for query in queries]
    systems = list(by_system(results))
    each_names_its_system = all(
        re.search(r"\bmodel\b", part.query) and results["model"][part.mask].nunique() < 2 for part in slices
    )
    if len(systems) < 2 or each_names_its_system:
        return score_table(results, slices, "slice")
    masks = [results["model"].astype(str).eq(system).to_numpy() & part.mask for system in systems for part in slices]
    return _score_table(results, masks, pd.MultiIndex.from_product([systems, queries], names=["model", "slice"]))


def _score_table(rows: pd.DataFrame, masks: Sequence[Array], index: pd.Index) -> pd.DataFrame:
    groups, values = roles.groups(rows), {metric: values_of(rows, metric) for metric in metrics_of(rows)}
    if "judged" in values:  # in a stack, a system that no judge saw has no such score
        judged = [name for name, own in rows.groupby("model") if roles.is_judged(own)]
        values["judged"] = np.where(rows["model"].isin(judged), values["judged"], np.nan)
    table = [
        (int(mask.sum()), *(figure for each in values.values() for figure in score_interval(each[mask], groups[mask])))
        for mask in masks
    ]
    return pd.DataFrame(table, index, ["n", *with_bounds(*values)])
