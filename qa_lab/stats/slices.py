"""The metrics of a results table, and their means on its slices, with intervals that allow for groups.

An undecided answer may be right or wrong, so each row has two `ends`: its least and its most score. Every figure is
worked out at both, and a finding must hold at the end that favours it least.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import over_range, score_interval
from qa_lab.core.messages import InputError, counted, notice, one_or_many, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.judging import judges_of
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows, by_system
from qa_lab.results.stages import STAGES, clear_support
from qa_lab.stats.conditions import mask_of, slices_of

METRICS = {"judged": "Judged right", "em": "EM", "f1": "F1"}
LOSS_KINDS = KINDS | {"correct": "is an exact match that the judge didn't accept"}
OWN_UNITS = "in_own_units"  # in a table's attrs: its figures are no shares, however small, so they aren't percentages
OF_FLAGS = "of_flags"  # there too: its verdict was grounding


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
    answer, and `with_gold` the rows behind EM and F1. If some are `undecided`, the share that is right lies between
    `judged` and `judged_at_most`, and the interval covers both.
    """
    results = as_rows(results)
    metric = chosen_metric(results, metric, "em")
    masks, index = sliced(results, "model" if by is None else by)
    if metric in METRICS:
        _say_if_judges_differ(results)
    return tidy(score_table(results, masks, index, metric))


def sliced(results: pd.DataFrame, by: Any) -> tuple[Sequence[Array], pd.Index]:
    """The rows of each slice that `by` names, as `scores` takes it, and the slices' labels."""
    parts = [by] if _is_column(results, by) or isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    columns = [part for part in parts if _is_column(results, part)]
    are_queries = not _is_column(results, by) and all(pd.api.types.is_bool_dtype(results[name]) for name in columns)
    if not are_queries and columns != parts:
        raise InputError(
            f"Expected by to list either columns or queries. Received: the column {columns[0]!r}, "
            f"with {next(part for part in parts if part not in columns)!r}, which is not a column."
        )
    if are_queries:
        levels = {"slice": {query: mask_of(results, query) for query in parts}}
    else:  # cut on the whole table, so that every system gets the same ranges
        levels = {name: {part.label: part.mask for part in slices_of(results, name)} for name in columns}
    if len(by_system(results)) > 1 and "model" not in levels:
        levels = {"model": {part.label: part.mask for part in slices_of(results, "model")}} | levels
    cells: dict[tuple[str, ...], Array] = {(): np.ones(len(results), bool)}
    for level in levels.values():
        crossed = (((*labels, label), mask & level[label]) for labels, mask in cells.items() for label in level)
        cells = {labels: mask for labels, mask in crossed if are_queries or mask.any()}
    index = pd.MultiIndex.from_tuples(list(cells), names=list(levels))
    return list(cells.values()), index if len(levels) > 1 else index.get_level_values(0)


def kind_shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each kind's count and share of a system's losses, with a 95% interval.

    If some of them are `undecided`, its share of the wrong answers lies between `share` and `share_at_most`.
    """
    require_scores(results := as_rows(results))
    _say_if_judges_differ(results)
    return per_system(results, lambda rows: loss_shares(rows, masks_of(rows["kind"], KINDS)).rename_axis("kind"))


def each_system(results: pd.DataFrame | Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each system's rows, from a table, a stack or a list of either."""
    if not (tables := [rows for table in one_or_many(results) for rows in by_system(table).values()]):
        raise InputError("Expected results with at least one question. Received: none")
    return tables


def per_system(results: pd.DataFrame, table_of: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The table of one system's rows, or those of several under an outer index level, `model`."""
    if len(systems := by_system(results)) < 2:
        return tidy(table_of(as_rows(results)))
    return tidy(pd.concat({name: table_of(rows) for name, rows in systems.items()}, names=["model"]))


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


def score_table(
    rows: pd.DataFrame, masks: Sequence[Array], index: pd.Index, metric: str = "em", **further: Array
) -> pd.DataFrame:
    """A row for each mask: any `further` ends, then all the built-in metrics or else the column that `metric` names."""
    ends = further | {name: ends_of(rows, name) for name in (metrics_of(rows) if metric in METRICS else [metric])}
    if "judged" in ends:  # in a stack, a system that no judge saw has no such score
        ends["judged"][:, ~rows["model"].isin(rows["model"][rows["judged_by"].notna()])] = np.nan
    scored = ~np.isnan(list(ends.values())).all(axis=(0, 1))
    groups, questions = roles.groups(rows), question_numbers(rows)
    table = pd.DataFrame({"n": [(mask & scored).sum() for mask in masks]}, index, dtype=int)
    if roles.has_repeats(rows):
        table["questions"] = [len(np.unique(questions[mask & scored])) for mask in masks]
    if "em" in ends and (scored & np.isnan(ends["em"][0])).any():
        table["with_gold"] = [(mask & ~np.isnan(ends["em"][0])).sum() for mask in masks]
    if "judged" in ends:
        if roles.is_by_grounding(rows):
            table.attrs[OF_FLAGS] = True
        table["undecided"] = [np.less(*ends["judged"][:, mask]).sum() for mask in masks]
    for name, each in ends.items():
        scale, weights = Scale.of(each), weights_of(each[0], questions)
        figures = [over_range(score_interval, scale.shrunk(each[:, at]), groups[at], weights[at]) for at in masks]
        table[with_range(name)] = scale.low + scale.span * np.reshape(figures, (-1, 4))
        if scale.span > 1:
            table.attrs[OWN_UNITS] = True
    return table


def masks_of(column: pd.Series, names: Iterable[str]) -> dict[str, Array]:
    return {name: column.eq(name).to_numpy(bool) for name in names}


def stage_masks(rows: pd.DataFrame) -> dict[str, Array]:
    """Each stage's rows, if every undecided answer is wrong."""
    had_it = roles.is_undecided(rows) & (rows["gold_rank"].notna().to_numpy() | clear_support(rows)[1])
    right_alone = rows["alone_correct"].eq(1) if roles.has(rows, roles.BLAME) else False
    return masks_of(rows["stage"].mask(had_it, "misread").mask(had_it & right_alone, "distracted"), STAGES)


def shares_of(rows: pd.DataFrame, masks: Mapping[Any, Array]) -> pd.DataFrame:
    groups = roles.groups(rows)
    shares = [(int(mask.sum()), *score_interval(1.0 * mask, groups)) for mask in masks.values()]
    return pd.DataFrame(shares, list(masks), ["n", *with_bounds("share")])


def loss_shares(rows: pd.DataFrame, masks: Mapping[Any, Array], *, keep_empty: bool = False) -> pd.DataFrame:
    """Each mask's count of losses, and its share of the wrong answers.

    That is least if its own undecided rows are right and all the others wrong, and most in the opposite case.
    """
    lost = roles.is_loss(rows)
    undecided, groups, table = roles.is_undecided(rows)[lost], roles.groups(rows)[lost], {}
    for name, mask in masks.items():
        if (own := mask[lost]).any() or keep_empty:
            ends = np.where([undecided & own, undecided & ~own], np.nan, own)
            table[name] = own.sum(), (own & undecided).sum(), *over_range(score_interval, ends, groups)
    return pd.DataFrame(list(table.values()), list(table), ["n", "undecided", *with_range("share")])


def at_most(name: str) -> str:
    return f"{name}_at_most"


def with_bounds(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def with_range(*names: str) -> list[str]:
    return [column for name in names for column in (name, at_most(name), *with_bounds(name)[1:])]


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that say something only if an answer is undecided."""
    idle = [at_most(name) for name in table.columns if table[name].equals(table.get(at_most(name)))]
    is_count = "undecided" in table.columns and at_most("undecided") not in table.columns  # not a user's metric
    return table.drop(columns=idle + ["undecided"] * (is_count and not table["undecided"].any()))


def metrics_of(rows: pd.DataFrame) -> list[str]:
    """The built-in metrics that these rows have, the verdict first."""
    return ["judged"] * roles.is_judged(rows) + ["em", "f1"] * bool(rows.empty or rows["em"].notna().any())


def metric_names(table: pd.DataFrame) -> dict[str, str]:
    """For results or a table of their scores. An answer that grounding passes hasn't been judged right."""
    return METRICS | {"judged": "Not flagged"} if table.attrs.get(OF_FLAGS) or roles.is_by_grounding(table) else METRICS


def require_scores(rows: pd.DataFrame) -> None:
    if not metrics_of(rows):
        raise InputError(
            f"The answers of {some_of(rows['model'].unique())} have no golds and no verdicts, so they have no score. "
            'Give the dataset golds, or make a column of your own the verdict, with qa.judge(results, using="column"). '
            "If they have passages, qa.grounding(results) flags those that the passages may not support."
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


def ends_of(rows: pd.DataFrame, metric: str) -> Array:
    """Each row's least score, and then each row's most. Both are NaN where it has none."""
    if metric == "judged":
        verdicts = roles.verdicts(rows)
        return np.where(verdicts == "", np.nan, [verdicts == roles.RIGHT, verdicts != roles.WRONG])
    cells = rows[metric]
    numbers = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.astype(object), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    if (unusable := cells.notna().to_numpy() & ~np.isfinite(values)).any():
        raise InputError(
            f"Expected the metric {metric} to hold numbers, or true and false. Received: {cells[unusable].iloc[0]}"
        )
    return np.array([values, values])


def question_numbers(rows: pd.DataFrame) -> Array:
    """A number for each row, shared by one system's answers to one question."""
    if not roles.has_repeats(rows):
        return np.arange(len(rows))
    return rows.groupby(["model", "id"], sort=False, dropna=False).ngroup().to_numpy()


def weights_of(values: Array, questions: Array) -> Array:
    """Each question counts once, so that asking the hard ones more often doesn't lower a score."""
    return 1 / np.maximum(np.bincount(questions, ~np.isnan(values)), 1)[questions]


def question_means(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One system's `least` and `most` mean score on each question, by id."""
    ends = pd.DataFrame(ends_of(rows, metric).T, rows["id"].array, ["least", "most"])
    return ends.groupby(level=0, sort=False).mean() if roles.has_repeats(rows) else ends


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
    return " and ".join(judges_of(rows)) or "exact match"


def _say_if_judges_differ(results: pd.DataFrame) -> None:
    judges = {name: judge_of(rows) for name, rows in results.groupby("model", sort=False)}
    if len(set(judges.values())) > 1:
        notice(f"These systems aren't judged alike: {some_of(f'{name} by {by}' for name, by in judges.items())}")


def _is_column(results: pd.DataFrame, name: Any) -> bool:
    return pd.api.types.is_hashable(name) and name in results.columns
