"""The metrics of a results table, and their means on its slices, with intervals that allow for groups."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, counted, notice, one_or_many, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.conditions import mask_of, slices_of

METRICS = {"judged": "Judged right", "em": "EM", "f1": "F1"}
OWN_UNITS = "in_own_units"  # in a table's attrs: its figures are no shares, however small, so they aren't percentages


class Scale(NamedTuple):
    """Intervals and tests work on scores from 0 to 1, so a metric that goes beyond is brought within them."""

    low: float
    span: float

    @classmethod
    def of(cls, values: Array) -> "Scale":
        low = float(np.nanmin(values, initial=0))
        return cls(low, float(np.nanmax(values, initial=1)) - low)

    def shrunk(self, values: Array) -> Array:
        return (values - self.low) / self.span


def scores(results: pd.DataFrame, by: Any = None, *, metric: str | None = None) -> pd.DataFrame:
    """n, EM and F1 with 95% intervals for each system, and the share judged right if it was judged.

    `by` is a column, a list of columns to cross, a query or a list of queries. A list of true-or-false columns
    is a list of queries. A numeric column is cut at its quartiles. A query with no rows has n = 0 and no score.
    `metric` names a column of numbers, or of true and false, to give the mean of instead.

    `n` counts the rows that have a score. Where they apply, `questions` counts the questions that those rows
    answer, and `with_gold` the rows behind EM and F1.
    """
    results = as_rows(results)
    metric = chosen_metric(results, metric, "em")
    by = "model" if by is None else by
    parts = [by] if _is_column(results, by) or isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    columns = [part for part in parts if _is_column(results, part)]
    if not _is_column(results, by) and all(pd.api.types.is_bool_dtype(results[column]) for column in columns):
        masks, index = _queried(results, parts)
    elif columns == parts:
        masks, index = _crossed(results, list(dict.fromkeys(columns)))
    else:
        raise InputError(
            f"Expected by to list either columns or queries. Received: the column {columns[0]!r}, "
            f"with {next(part for part in parts if part not in columns)!r}, which is not a column."
        )
    if metric in METRICS:
        _say_if_judges_differ(results)
    return score_table(results, masks, index, metric)


def kind_shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each kind's count and share of a system's losses, with a 95% interval."""
    require_scores(results := as_rows(results))
    _say_if_judges_differ(results)
    return per_system(results, lambda rows: share_table(roles.losses(rows), "kind", KINDS))


def each_system(results: pd.DataFrame | Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each system's rows, from a table, a stack or a list of either."""
    if not (tables := [rows for table in one_or_many(results) for rows in by_system(table).values()]):
        raise InputError("Expected results with at least one question. Received: none")
    return tables


def per_system(results: pd.DataFrame, table_of: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The table of one system's rows, or those of several under an outer index level, `model`."""
    if len(systems := by_system(results)) < 2:
        return table_of(as_rows(results))
    return pd.concat({name: table_of(rows) for name, rows in systems.items()}, names=["model"])


def having(results: pd.DataFrame, present: Array, what: str, key: str, excused: Array | bool = False) -> pd.DataFrame:
    """The rows with something that not every system gives. One that gives it also keeps its `excused` rows."""
    if not len(systems := results["model"][present].unique()):
        raise InputError(f"These results have no {what}. A prediction gives them under the key {key}.")
    kept = (results["model"].isin(systems).to_numpy() & excused) | present
    if len(others := results["model"][~kept]):
        notice(
            f"Left out {counted(len(others), 'row')} of {some_of(others.unique())}, with no {what}. "
            f"The table is of {some_of(systems)}."
        )
    return results[kept]


def score_table(rows: pd.DataFrame, masks: Sequence[Array], index: pd.Index, metric: str = "em") -> pd.DataFrame:
    """A row for each mask, with all the built-in metrics or else the one column that `metric` names."""
    values = {name: values_of(rows, name) for name in (metrics_of(rows) if metric in METRICS else [metric])}
    if "judged" in values:  # in a stack, a system that no judge saw has no such score
        values["judged"][~rows["model"].isin(rows["model"][rows["judged_by"].notna()])] = np.nan
    scored, groups, questions = ~np.isnan(list(values.values())).all(axis=0), roles.groups(rows), question_numbers(rows)
    table = pd.DataFrame({"n": [(mask & scored).sum() for mask in masks]}, index, dtype=int)
    if roles.has_repeats(rows):
        table["questions"] = [len(np.unique(questions[mask & scored])) for mask in masks]
    if "em" in values and (scored & np.isnan(values["em"])).any():
        table["with_gold"] = [(mask & ~np.isnan(values["em"])).sum() for mask in masks]
    for name, each in values.items():
        scale, weights = Scale.of(each), weights_of(each, questions)
        figures = [score_interval(scale.shrunk(each[mask]), groups[mask], weights[mask]) for mask in masks]
        table[with_bounds(name)] = scale.low + scale.span * np.reshape(figures, (-1, 3))
        if scale.span > 1:
            table.attrs[OWN_UNITS] = True
    return table


def share_table(rows: pd.DataFrame, column: str, names: Iterable[str]) -> pd.DataFrame:
    """The count and share of the rows that have each of the names that occur in a column."""
    masks = {name: rows[column].eq(name).to_numpy(bool) for name in names}
    return shares_of(rows, {name: mask for name, mask in masks.items() if mask.any()}).rename_axis(column)


def shares_of(rows: pd.DataFrame, masks: Mapping[Any, Array]) -> pd.DataFrame:
    groups = roles.groups(rows)
    shares = [(int(mask.sum()), *score_interval(1.0 * mask, groups)) for mask in masks.values()]
    return pd.DataFrame(shares, list(masks), ["n", *with_bounds("share")])


def with_bounds(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def metrics_of(rows: pd.DataFrame) -> list[str]:
    """The built-in metrics that these rows have, the verdict first."""
    return ["judged"] * roles.is_judged(rows) + ["em", "f1"] * bool(rows.empty or rows["em"].notna().any())


def require_scores(rows: pd.DataFrame) -> None:
    if not metrics_of(rows):
        raise InputError(
            f"The answers of {some_of(rows['model'].unique())} have no golds and no verdicts, so they have no score. "
            'Give the dataset golds, or make a column of your own the verdict, with qa.judge(results, using="column").'
        )


def require_answers(rows: pd.DataFrame) -> None:
    """Retrievers alone would all tie at nothing."""
    if roles.only_retrieves(rows):
        raise InputError(
            f"{name_of(rows)} has passages but no answers, so it has no score to compare. "
            "For its recall, use qa.retrieval_scores, or qa-lab score."
        )


def chosen_metric(rows: pd.DataFrame, metric: str | None, unless_judged: str) -> str:
    """The metric that was asked for, if these rows have it. By default it is the verdict, if they were judged."""
    if metric is None:
        require_scores(rows)
        return "judged" if roles.is_judged(rows) else unless_judged
    if metric in metrics_of(rows):
        return metric
    if metric == "judged" or not _is_column(rows, metric):
        choices = ", ".join([*metrics_of(rows), "a column of numbers"])
        raise InputError(f"Expected metric to be one of {choices}. Received: {metric!r}")
    if rows[metric].isna().all():
        cause = "have no golds, and so " * (metric in METRICS)
        raise InputError(f"The answers of {some_of(rows['model'].unique())} {cause}have no {metric} values")
    return metric


def values_of(rows: pd.DataFrame, metric: str) -> Array:
    """Each row's score, or NaN where it has none."""
    if metric == "judged":
        return np.where(roles.is_scored(rows), roles.is_right(rows), np.nan)
    cells = rows[metric]
    numbers = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.astype(object), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    if (unusable := cells.notna().to_numpy() & ~np.isfinite(values)).any():
        raise InputError(
            f"Expected the metric {metric} to hold numbers, or true and false. Received: {cells[unusable].iloc[0]}"
        )
    return values


def question_numbers(rows: pd.DataFrame) -> Array:
    """A number for each row, shared by one system's answers to one question."""
    if not roles.has_repeats(rows):
        return np.arange(len(rows))
    return rows.groupby(["model", "id"], sort=False, dropna=False).ngroup().to_numpy()


def weights_of(values: Array, questions: Array) -> Array:
    """Each question counts once, so that asking the hard ones more often doesn't lower a score."""
    return 1 / np.maximum(np.bincount(questions, ~np.isnan(values)), 1)[questions]


def question_means(rows: pd.DataFrame, metric: str) -> pd.Series:
    """One system's mean score on each question, by id."""
    values = pd.Series(values_of(rows, metric), rows["id"].array)
    return values.groupby(level=0, sort=False).mean() if roles.has_repeats(rows) else values


def name_of(rows: pd.DataFrame) -> str:
    return str(rows["model"].iloc[0])


def unit_of(rows: pd.DataFrame) -> str:
    """What one row is."""
    return "answer" if roles.has_repeats(rows) else "question"


def size_in_words(rows: pd.DataFrame, unit: str = "question") -> str:
    if roles.has_repeats(rows):
        return f"{counted(len(rows), 'answer')} to {counted(rows['id'].nunique(), 'question')}"
    return counted(len(rows), unit)


def judge_of(rows: pd.DataFrame) -> str:
    """Who decides right and wrong, in words that can follow "by"."""
    return " and ".join(sorted(rows["judged_by"].dropna().unique())) if roles.is_judged(rows) else "exact match"


def _say_if_judges_differ(results: pd.DataFrame) -> None:
    judges = {name: judge_of(rows) for name, rows in results.groupby("model", sort=False)}
    if len(set(judges.values())) > 1:
        notice(f"These systems aren't judged alike: {some_of(f'{name} by {by}' for name, by in judges.items())}")


def _is_column(results: pd.DataFrame, name: Any) -> bool:
    return pd.api.types.is_hashable(name) and name in results.columns


def _crossed(results: pd.DataFrame, columns: list[Hashable]) -> tuple[list[Array], pd.Index]:
    if len(by_system(results)) > 1 and "model" not in columns:
        columns = ["model", *columns]
    cells: dict[tuple[str, ...], Array] = {(): np.ones(len(results), bool)}
    for column in columns:  # cut on the whole table, so that every system gets the same ranges
        parts = slices_of(results, column)
        cells = {
            (*labels, part.label): both
            for labels, mask in cells.items()
            for part in parts
            if (both := mask & part.mask).any()
        }
    index = pd.MultiIndex.from_tuples(list(cells), names=columns)
    return list(cells.values()), index if len(columns) > 1 else index.get_level_values(0)


def _queried(results: pd.DataFrame, queries: list[str]) -> tuple[list[Array], pd.Index]:
    masks, systems = [mask_of(results, query) for query in queries], list(by_system(results))

    def names_its_system(query: str, mask: Array) -> bool:
        return results["model"][mask].nunique() < 2 and bool((mask != mask_of(results.assign(model=""), query)).any())

    if len(systems) < 2 or all(map(names_its_system, queries, masks)):
        return masks, pd.Index(queries, name="slice")
    masks = [results["model"].astype(str).eq(system).to_numpy() & mask for system in systems for mask in masks]
    return masks, pd.MultiIndex.from_product([systems, queries], names=["model", "slice"])
