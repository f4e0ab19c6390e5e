"""A slice is a condition on a table's rows. It gives those rows, the query that selects them, and its words."""

import keyword
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.results.stages import traceable

BINS = 4
SUBJECTS: dict[Hashable, str] = {
    "question_type": "the question word",
    "answer_type": "the type of gold",
    "answer_words": "the gold's length in words",
    "passage_words": "the passage's length in words",
    "answer_position": "the gold's position in the passage (0 to 1)",
    "overlap": "the share of the question's words in the gold's sentence",
    "gold_rank": "the right passage's rank",
    "title": "the title",
}
# By column and value, where None is a blank.
CLAUSES: dict[tuple[Hashable, Any], str] = {
    ("answerable", True): "the question has an answer",
    ("answerable", False): "the question has no answer",
    ("answerable", None): "the question has no gold",
    ("golds_disagree", True): "the golds disagree",
    ("golds_disagree", False): "the golds agree",
    ("rival_sentence", True): "another sentence matches the question better than the gold's does",
    ("rival_sentence", False): "no sentence matches the question better than the gold's does",
    ("question_type", "other"): "the question has no question word",
    ("answer_type", "none"): "the question has no answer",
    ("answer_words", None): "no answer is listed",
    ("answer_position", None): "the passage holds no gold",
    ("overlap", None): "the passage holds no gold",
}


@dataclass(frozen=True)
class Slice:
    label: str  # beside its column's name, as in a table's index
    query: str
    words: str  # a clause to follow "where"
    mask: Array

    def __and__(self, other: "Slice") -> "Slice":
        query, words = f"{self.query} and {other.query}", f"{self.words} and {other.words}"
        return Slice(f"{self.label}, {other.label}", query, words, self.mask & other.mask)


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
    values, name, subject = results[column], _spelled(column), SUBJECTS.get(column, str(column))
    if not is_scalar(values):
        raise InputError(f"Expected a column with one value a row. Received: {column}, which holds lists")
    if column == "gold_rank":
        slices = list(_ranks(values, subject))
    elif pd.api.types.is_numeric_dtype(values) and values.nunique() > 2 * BINS:
        slices = list(_ranges(values, name, subject))
    else:
        slices = list(_levels(values, name, subject))
    label, words = "(blank)", CLAUSES.get((column, None), f"{subject} is blank")
    if column == "gold_rank":  # it is also blank where there was no passage to look for
        is_missed = roles.retrieves(results) and traceable(results[values.isna()]).all()
        label, words = ("not retrieved", "the right passage was not retrieved") if is_missed else ("no rank", words)
    slices.append(Slice(label, f"{name}.isna()", words, values.isna().to_numpy()))
    slices = [part for part in slices if part.mask.any()]
    if _can_be_queried(values, name):
        return slices
    return [replace(part, query=f"id in [{', '.join(map(_literal, results['id'][part.mask]))}]") for part in slices]


def is_scalar(values: pd.Series) -> bool:
    return values.dtype != object or bool(values.map(pd.api.types.is_scalar).all())


def _levels(values: pd.Series, name: str, subject: str) -> Iterator[Slice]:
    distinct = values.dropna().drop_duplicates()
    levels = sorted(distinct.tolist(), key=str) if values.dtype == object else distinct.sort_values().tolist()
    if not all(type(level) in (str, bool, int, float) for level in levels):
        # A query can't spell a date, a range or a duration, so it compares their text. Going through `object`
        # makes each cell's text independent of the other rows.
        values, name = values.astype(object).astype(str), f"{name}.astype('object').astype('str')"
        levels = list(dict.fromkeys(map(str, levels)))
    for level in levels:
        in_words = f"“{level}”" if isinstance(level, str) else str(level).lower()
        words = CLAUSES.get((values.name, level), f"{subject} is {in_words}")
        yield Slice(str(level), f"{name} == {_literal(level)}", words, _true(values.eq(level)))


def _ranges(values: pd.Series, name: str, subject: str) -> Iterator[Slice]:
    numbers = values.dropna().astype(float)
    finite = numbers[np.isfinite(numbers)]
    quartiles = numbers.quantile(np.arange(1, BINS) / BINS, interpolation="lower")
    digits = 2 - min(0, int(np.floor(np.log10(finite.max() - finite.min()))) + 1)
    cuts = [int(cut) if cut.is_integer() else cut for cut in sorted({round(float(cut), digits) for cut in quartiles})]

    def up_to(high: float, label: str, query: str, words: str, within: pd.Series) -> Slice:
        is_one_value = values[_true(within)].eq(high).all()  # nobody says that a count "is at most 0"
        return Slice(label, query, f"{subject} is {high if is_one_value else words}", _true(within))

    yield up_to(cuts[0], f"≤ {cuts[0]}", f"{name} <= {cuts[0]}", f"at most {cuts[0]}", values <= cuts[0])
    for low, high in pairwise(cuts):
        words, within = f"over {low} and at most {high}", values.between(low, high, "right")
        yield up_to(high, f"> {low}, ≤ {high}", f"{low} < {name} <= {high}", words, within)
    yield Slice(f"> {cuts[-1]}", f"{name} > {cuts[-1]}", f"{subject} is over {cuts[-1]}", _true(values > cuts[-1]))


def _ranks(ranks: pd.Series, subject: str) -> Iterator[Slice]:
    """Most right passages come first, so quartiles would lump together the ranks that matter."""
    for rank in range(1, 6):
        yield Slice(str(rank), f"gold_rank == {rank}", f"{subject} is {rank}", _true(ranks.eq(rank)))
    for low, high in pairwise((5, 10, 20)):
        label, mask = f"{low + 1} to {high}", _true(ranks.between(low, high, "right"))
        yield Slice(label, f"{low} < gold_rank <= {high}", f"{subject} is {label}", mask)
    yield Slice("over 20", "gold_rank > 20", f"{subject} is over 20", _true(ranks > 20))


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
