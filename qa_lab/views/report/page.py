"""What a report is made of, as plain data for its template.

A `link` is the number of a selection of examples. An example is known by its key, which is its row's index.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from qa_lab.stats.slices import METRICS

SCORE_NAMES = METRICS | {"em": "Exact match"}


class Finding(NamedTuple):
    text: str
    link: int | None = None


class Cell(NamedTuple):
    text: str
    note: str = ""  # in small print: an interval, or a definition
    link: int | None = None
    bar: tuple[float, float, float] | None = None  # a share, and its interval


class Table(NamedTuple):
    """The first column names the rows. A table with a `fold` is closed, under that heading."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    fold: str = ""


@dataclass
class Section:
    """`findings` go to the top of the report. `blocks` are the paragraphs and tables behind them."""

    title: str
    findings: list[Finding] = field(default_factory=list)
    blocks: list[str | Table] = field(default_factory=list)


class Selection(NamedTuple):
    group: str
    label: str
    keys: frozenset[str]


class Selections:
    """The sets of examples that the sentences and tables link to, which are also the filter's menu."""

    def __init__(self) -> None:
        self._numbers: dict[Selection, int] = {}

    def link(self, group: str, label: str, keys: Iterable[str]) -> int | None:
        """None if there are no examples to show."""
        selection = Selection(group, label, frozenset(keys))
        return self._numbers.setdefault(selection, len(self._numbers)) if selection.keys else None

    def __iter__(self) -> Iterator[Selection]:
        return iter(self._numbers)


def name_of(rows: pd.DataFrame) -> str:
    return str(rows["model"].iloc[0])


def count(n: float, link: int | None = None) -> Cell:
    return Cell(f"{n:,.0f}", link=link)


def share(row: Any, name: str, *, bar: bool = False) -> Cell:
    """A share in a row of a table, with its interval if it has one."""
    value, low, high = (row.get(name + end, float("nan")) for end in ("", "_low", "_high"))
    if pd.isna(value):
        return Cell("–")
    note = "" if pd.isna(low) else f"{low:.1%} to {high:.1%}"
    return Cell(f"{value:.1%}", note, bar=(value, low, high) if bar else None)


def score_table(heading: str, labels: Iterable[Cell], scores: pd.DataFrame) -> Table:
    metrics = [name for name in SCORE_NAMES if name in scores.columns]
    sizes = {"n": "Answers", "questions": "Questions"} if "questions" in scores else {"n": "Questions"}
    sizes |= {"with_gold": "With a gold"} if "with_gold" in scores else {}
    rows = [
        [
            label,
            *map(count, row[list(sizes)].fillna(row["n"])),
            *(share(row, name, bar=name == metrics[0]) for name in metrics),
        ]
        for label, (_, row) in zip(labels, scores.iterrows(), strict=True)
    ]
    return Table([heading, *sizes.values(), *(SCORE_NAMES[name] for name in metrics)], rows)


def share_table(
    headings: Sequence[str], shares: pd.DataFrame, meanings: Mapping[str, str], links: Mapping[Any, int | None]
) -> Table:
    rows = [
        [Cell(str(name), meanings[str(name)], links[name]), count(row["n"]), share(row, "share", bar=True)]
        for name, row in shares.iterrows()
    ]
    return Table([*headings, "Share"], rows)


def with_interval(row: Any, name: str, digits: int = 1) -> str:
    value, low, high = (f"{row[name + end]:.{digits}%}" for end in ("", "_low", "_high"))
    return f"{value} (95% interval {low} to {high})"


def highest(values: pd.Series) -> list[str]:
    """Every name with the highest value, so that a tie can be called one."""
    return [str(name) for name in values.index[values == values.max()]]


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
