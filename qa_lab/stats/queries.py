"""Slices of a table, each with the `DataFrame.query` that selects its rows."""

import keyword
from collections.abc import Hashable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array

BINS = 4
# A query can't spell a date, a range or a duration, so it compares their text. Going through `object`
# makes each cell's text independent of the other rows.
AS_TEXT = ".astype('object').astype('str')"


class Slice(NamedTuple):
    label: str
    query: str
    mask: Array


def mask_of(results: pd.DataFrame, query: str) -> Array:
    try:
        mask = results.eval(query, engine="python", local_dict={}, global_dict={})
    except Exception as error:  # pandas raises whatever evaluating the expression does
        raise InputError(f"{query!r} is neither a column nor a query that pandas can run ({error})") from error
    if not (isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask)):
        raise InputError(f"Expected a query that is true or false for each row, such as f1 > 0.5. Received: {query!r}")
    return _true(mask)


def slices_of(results: pd.DataFrame, column: Hashable) -> list[Slice]:
    """A column's values, or ranges of them. Blank cells come last."""
    values, name = results[column], _spelled(column)
    if not is_scalar(values):
        raise InputError(f"Expected a column with one value a row. Received: {column}, which holds lists")
    if column == "gold_rank":
        slices = _ranks(values)
    elif pd.api.types.is_numeric_dtype(values) and values.nunique() > 2 * BINS:
        slices = _ranges(values, name)
    else:
        slices = _levels(values, name)
    if values.hasnans:
        label = "not retrieved" if column == "gold_rank" else "(blank)"
        slices.append(Slice(label, f"{name}.isna()", values.isna().to_numpy()))
    if not _can_be_queried(values, name):
        return [part._replace(query=f"id in [{', '.join(map(_literal, results['id'][part.mask]))}]") for part in slices]
    return slices


def is_scalar(values: pd.Series) -> bool:
    return values.dtype != object or bool(values.map(pd.api.types.is_scalar).all())


def _levels(values: pd.Series, name: str) -> list[Slice]:
    distinct = values.dropna().drop_duplicates()
    levels = sorted(distinct.tolist(), key=str) if values.dtype == object else distinct.sort_values().tolist()
    if all(type(level) in (str, bool, int, float) for level in levels):
        return [Slice(str(level), f"{name} == {_literal(level)}", _true(values.eq(level))) for level in levels]
    texts = values.astype(object).astype(str)
    return [
        Slice(text, f"{name}{AS_TEXT} == {_literal(text)}", _true(texts.eq(text)))
        for text in dict.fromkeys(map(str, levels))
    ]


def _ranges(values: pd.Series, name: str) -> list[Slice]:
    numbers = values.dropna().astype(float)
    finite = numbers[np.isfinite(numbers)]
    quartiles = numbers.quantile(np.arange(1, BINS) / BINS, interpolation="lower")
    digits = 2 - min(0, int(np.floor(np.log10(finite.max() - finite.min()))) + 1)
    cuts = [int(cut) if cut.is_integer() else cut for cut in sorted({round(float(cut), digits) for cut in quartiles})]
    ranges = [(f"≤ {cuts[0]}", f"{name} <= {cuts[0]}", values <= cuts[0])]
    ranges += [
        (f"> {low}, ≤ {high}", f"{low} < {name} <= {high}", values.between(low, high, inclusive="right"))
        for low, high in pairwise(cuts)
    ]
    ranges.append((f"> {cuts[-1]}", f"{name} > {cuts[-1]}", values > cuts[-1]))
    return [Slice(label, query, _true(mask)) for label, query, mask in ranges if mask.any()]


def _ranks(ranks: pd.Series) -> list[Slice]:
    """Most right passages come first, so quartiles would lump together the ranks that matter."""
    slices = [Slice(str(rank), f"gold_rank == {rank}", _true(ranks.eq(rank))) for rank in range(1, 6)]
    slices += [
        Slice(f"{low + 1} to {high}", f"{low} < gold_rank <= {high}", _true(ranks.between(low, high, "right")))
        for low, high in pairwise((5, 10, 20))
    ]
    slices.append(Slice("over 20", "gold_rank > 20", _true(ranks > 20)))
    return [part for part in slices if part.mask.any()]


def _spelled(column: Hashable) -> str:
    name = str(column)
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"


def _can_be_queried(values: pd.Series, name: str) -> bool:
    """pandas can't refer to every column, such as one with a line break in its name."""
    try:
        return len(mask_of(values.head(1).to_frame(), f"{name}.isna()")) == len(values.head(1))
    except InputError:
        return False


def _literal(value: Any) -> str:
    # pandas reads a backtick as the start of a column's name, even inside quotes.
    return repr(value).replace("`", r"\x60")


def _true(mask: pd.Series) -> Array:
    return mask.fillna(False).to_numpy(bool)
