"""Scores on parts of a results table, with intervals that allow for questions sharing a passage."""

import keyword
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.results import roles
from qa_lab.results.kinds import KINDS
from qa_lab.results.roles import FEATURES, groups, own_columns
from qa_lab.results.rows import as_rows

MOST_LEVELS = 60
BINS = 4


class Slice(NamedTuple):
    label: str
    query: str
    mask: Array


def scores(results: pd.DataFrame, by: str | Sequence[str] | None = None) -> pd.DataFrame:
    """n, EM and F1 with 95% intervals: for each model, or `by` a column, a query or a list of queries.

    A numeric column is cut at its quartiles. A slice with no rows has n = 0 and no score.
    """
    results = as_rows(results)
    by = "model" if by is None else by
    if isinstance(by, str) and by in results.columns:
        return score_table(results, slices_of(results, by), by)
    queries = [by] if isinstance(by, str) else by
    return score_table(results, [Slice(query, query, mask_of(results, query)) for query in queries], "slice")


def score_table(results: pd.DataFrame, slices: Sequence[Slice], name: str) -> pd.DataFrame:
    passages, em, f1 = groups(results), results["em"].to_numpy(float), results["f1"].to_numpy(float)
    rows = [
        (int(mask.sum()), *score_interval(em[mask], passages[mask]), *score_interval(f1[mask], passages[mask]))
        for _, _, mask in slices
    ]
    index = pd.Index([label for label, _, _ in slices], name=name)
    return pd.DataFrame(rows, index, ["n", "em", "em_low", "em_high", "f1", "f1_low", "f1_high"])


def kind_shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each kind's count and share of the losses, with a 95% interval."""
    losses = roles.losses(as_rows(results))
    masks = {kind: losses["kind"].eq(kind).to_numpy(float) for kind in KINDS}
    passages = groups(losses)
    rows = {kind: (int(mask.sum()), *score_interval(mask, passages)) for kind, mask in masks.items() if mask.any()}
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="kind"), ["n", "share", "share_low", "share_high"])


def mask_of(results: pd.DataFrame, query: str) -> Array:
    try:
        mask = results.eval(query, engine="python", local_dict={}, global_dict={})
    except Exception as error:  # pandas raises whatever evaluating the expression does
        raise InputError(f"{query!r} is neither a column nor a query that pandas can run ({error})") from error
    if not (isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask)):
        raise InputError(f"Expected a query that is true or false for each row, such as f1 > 0.5. Received: {query!r}")
    return mask.fillna(False).to_numpy(bool)


def slices_of(results: pd.DataFrame, column: str) -> list[Slice]:
    """A column's values, or ranges of them, each with the query that selects it. Blank cells come last."""
    values = results[column]
    name = column if str(column).isidentifier() and not keyword.iskeyword(column) else f"`{column}`"
    if not _is_scalar(values):
        raise InputError(f"Expected a column with one value a row. Received: {column}, which holds lists")
    present = values.dropna()
    if pd.api.types.is_numeric_dtype(values) and present.nunique() > 2 * BINS:
        slices = _ranges(values.astype(float), name)
    else:
        levels = present.drop_duplicates().tolist()
        levels = sorted(levels, key=None if pd.api.types.is_numeric_dtype(values) else str)
        slices = [
            Slice(str(level), f"{name} == {_literal(level)}", values.eq(level).fillna(False).to_numpy(bool))
            for level in levels
        ]
    return slices + ([Slice("(blank)", f"{name}.isna()", values.isna().to_numpy())] if values.hasnans else [])


def feature_columns(results: pd.DataFrame) -> list[str]:
    """The columns worth slicing by: they vary, and say nothing about the model's answer."""
    return [
        column
        for column in (*FEATURES, "title", *own_columns(results))
        if column in results.columns
        and _is_scalar(results[column])
        and (levels := results[column].nunique()) > 1
        and (levels <= MOST_LEVELS or pd.api.types.is_numeric_dtype(results[column]))
    ]


def _ranges(values: pd.Series, name: str) -> list[Slice]:
    quartiles = values.quantile(np.arange(1, BINS) / BINS, interpolation="lower")
    digits = (
        2 - min(0, int(np.floor(np.log10(values.max() - values.min()))) + 1)
        if np.isfinite(values.dropna()).all()
        else 2
    )
    cuts = [int(cut) if cut.is_integer() else cut for cut in sorted({round(float(cut), digits) for cut in quartiles})]
    ranges = [(f"≤ {cuts[0]}", f"{name} <= {cuts[0]}", values <= cuts[0])]
    ranges += [
        (f"> {low}, ≤ {high}", f"{low} < {name} <= {high}", values.between(low, high, inclusive="right"))
        for low, high in pairwise(cuts)
    ]
    ranges.append((f"> {cuts[-1]}", f"{name} > {cuts[-1]}", values > cuts[-1]))
    return [Slice(label, query, mask.to_numpy()) for label, query, mask in ranges if mask.any()]


def _is_scalar(values: pd.Series) -> bool:
    return values.dtype != object or bool(values.map(pd.api.types.is_scalar).all())


def _literal(value: Any) -> str:
    # pandas reads a backtick as the start of a column's name, even inside quotes.
    return repr(value if isinstance(value, int | float) else str(value)).replace("`", r"\x60")
