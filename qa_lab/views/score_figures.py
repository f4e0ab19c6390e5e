"""Figures of scores with their intervals: for any table's rows, and for each no-answer threshold."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from qa_lab.core.messages import InputError, require_choice, some_of
from qa_lab.results.rows import one_system
from qa_lab.stats.confidence import best_threshold, no_answer_curve
from qa_lab.stats.printing import are_shares, in_words, with_interval
from qa_lab.stats.slices import OF_FLAGS, at_most, name_of, with_range
from qa_lab.views.figures import BLUE, GREEN, ORANGE, InlineFigure, literal

# Seven colours and six shapes, so that a pair repeats only after 42 systems.
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#555555")
SHAPES = "os^vPX"
VALUE_NAMES = {"em": "exact match", "f1": "F1", "judged": "judged right", "n": "count", "pass_at_k": "pass@k"}
_OURS = "qa-intervals"


class _Series(NamedTuple):
    """One system's dots. The table's index is each row's label and, as labels may repeat, which repeat it is."""

    name: str | None
    value: str
    reference: str | None
    in_percent: bool
    table: pd.DataFrame  # n, value, most, low, high and reference, which are blank where the user's table lacks them


_DRAWN: WeakKeyDictionary[Artist, _Series] = WeakKeyDictionary()


def plot_intervals(
    table: pd.DataFrame,
    value: str | None = None,
    *,
    reference: str | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A dot and an interval for each row of a table of shares, scores or changes, in a colour for each system.

    `value` is the column to draw, by default the first with an interval. `reference` is a column to mark beside it.
    A second call on the same `ax` adds to the figure, and `label` names its table in the legend.
    """
    value = _value_to_draw(table, value)
    if reference is not None:
        require_choice("reference", reference, map(str, table.select_dtypes("number")))
    series = [_series(name, rows, value, reference) for name, rows in _systems(table, label)]
    if ax is None:
        rows = len({row for one in series for row in one.table.index})
        height = 0.9 + rows * max(0.3, 0.1 + 0.11 * len(series)) + 0.2 * (len(series) - 1)
        ax = InlineFigure((7.5, height), layout="constrained").subplots()
    earlier = [_DRAWN[line] for line in ax.lines if line in _DRAWN]
    for artist in ax.findobj(lambda artist: artist.get_gid() == _OURS):
        artist.remove()  # to be drawn again, with room beside it for the new dots
    _draw(ax, earlier + series)
    return ax.figure  # type: ignore[return-value]


def _as_percent(share: float, _position: float) -> str:
    return f"{100 * share:.3g}%"


def _value_to_draw(table: pd.DataFrame, value: str | None) -> str:
    columns = list(table.columns) if isinstance(table, pd.DataFrame) else []
    if not (choices := [column for column in columns if f"{column}_low" in columns or column == "n"]):
        received = some_of(columns) or type(table).__name__
        raise InputError(f"Expected a table with intervals, such as qa.scores gives. Received: {received}")
    if value is None:
        figures = [name for name in choices if name != "n" and table[name].notna().any()]
        has_counts = "n" in choices and table["n"].any()
        return figures[0] if figures else "n" if has_counts else choices[-1]
    require_choice("value", value, choices)
    return value


def _systems(table: pd.DataFrame, label: str | None) -> list[tuple[str | None, pd.DataFrame]]:
    if table.empty or table.index.nlevels == 1 or "model" not in table.index.names:
        return [(label, table)]
    systems = table.groupby(level="model", sort=False)
    return [(f"{name}, {label}" if label else str(name), rows.droplevel("model")) for name, rows in systems]


def _series(name: str | None, rows: pd.DataFrame, value: str, reference: str | None) -> _Series:
    labels = pd.Series([", ".join(map(str, row)) if isinstance(row, tuple) else str(row) for row in rows.index])
    index = pd.MultiIndex.from_arrays([labels, labels.groupby(labels).cumcount()])
    figures = rows.reindex(columns=["n", *with_range(value), reference]).to_numpy(float, na_value=np.nan)
    table = pd.DataFrame(figures, index, ["n", "value", "most", "low", "high", "reference"])
    shown = "not flagged" if value == "judged" and rows.attrs.get(OF_FLAGS) else VALUE_NAMES.get(value, value)
    return _Series(name, shown, reference, value != "n" and are_shares(rows[value], rows), table)


def _draw(ax: Axes, series: list[_Series]) -> None:
    every = pd.concat(one.table for one in series)
    rows, has_intervals = every.index.unique(), every["low"].notna().any()
    values = dict.fromkeys(one.value for one in series)
    legend: dict[Artist, str] = {}
    references: dict[str, Artist] = {}
    for number, one in enumerate(series):
        table, colour, shape = one.table, COLOURS[number % len(COLOURS)], SHAPES[number % len(SHAPES)]
        heights = rows.get_indexer(table.index) + 0.8 * ((number + 1) / (len(series) + 1) - 0.5)
        ax.hlines(heights, table["low"], table["high"], color=colour, linewidth=2, alpha=0.6, gid=_OURS)
        [dots] = ax.plot(table["value"], heights, shape, color=colour, gid=_OURS)
        if table["most"].notna().any():
            ax.hlines(heights, table["value"], table["most"], color=colour, linewidth=6, alpha=0.6, gid=_OURS)
            ax.plot(table["most"], heights, shape, color=colour, gid=_OURS)
        _DRAWN[dots] = one
        unnamed = one.value if len(values) > 1 else f"table {number + 1}"
        if table["value"].notna().any():
            legend[dots] = one.name or (unnamed if len(series) > 1 else "measured")
        if one.reference is not None:
            colour = ORANGE if len(series) == 1 else "black"
            [references[one.reference]] = ax.plot(table["reference"], heights, "D", c=colour, mfc="none", gid=_OURS)
    legend |= {marks: name for name, marks in references.items()}
    if len(legend) > 1 or references or (legend and series[0].name):
        names = list(map(literal, legend.values()))
        ncols = 3 if max(map(len, names)) < 20 else 1
        ax.legend(legend, names, frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=ncols, borderaxespad=0)
    if "change" in values:
        ax.axvline(0, color="grey", linewidth=1, gid=_OURS)
    for between in range(1, len(rows) if len(series) > 1 else 0):
        ax.axhline(between - 0.5, color="grey", linewidth=0.5, alpha=0.3, gid=_OURS)
    sizes = every["n"].groupby(level=[0, 1], sort=False)
    ax.set_yticks(range(len(rows)), [literal(row[0]) + _in_brackets(n.min(), n.max()) for row, n in sizes])
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    note = " (thick bars: the range that undecided answers leave open)" * bool(every["most"].notna().any())
    ax.set_xlabel(literal(", ".join(values)) + (note if has_intervals else " (no intervals)"))
    if "count" in values:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.set_major_formatter(_as_percent if all(one.in_percent for one in series) else ScalarFormatter())
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    ax.grid(axis="x", alpha=0.3)


def _in_brackets(least: float, most: float) -> str:
    if np.isnan(least):
        return ""
    return f"  (n = {least:,.0f})" if least == most else f"  (n = {least:,.0f} to {most:,.0f})"


def plot_thresholds(
    results: pd.DataFrame, *, metric: str | None = None, folds: int = 5, seed: int = 0, ax: Axes | None = None
) -> Figure:
    """One system's `no_answer_curve`, with the choice of `best_threshold` and its cross-validated score.

    The curve is drawn against the share answered, which rises with the threshold and has one scale for any system.
    """
    rows = one_system(results, "qa.plot_thresholds")
    curve = no_answer_curve(rows)
    best: Any = best_threshold(rows, metric=metric, folds=folds, seed=seed).iloc[0]
    ax = ax or InlineFigure((7.5, 4.8), layout="constrained").subplots()
    answered, least, most = curve["answered"], curve[best.metric], curve.get(at_most(best.metric))
    ax.plot(answered, least, color=BLUE, label="Each threshold, on these questions")
    if most is not None:
        ax.fill_between(answered, least, most, color=BLUE, alpha=0.2, label="Left open by undecided answers")
    label = f"As it answers now: {in_words(best, 'default')}"
    ax.axhline(best.default, color="grey", linestyle="--", linewidth=1, label=label)
    choice = f"Abstaining above {best.threshold:.4g}" if np.isfinite(best.threshold) else "Always abstaining"
    label = f"{choice}, the best point: {in_words(best, 'promised')}"
    ax.plot(best.answered, best.promised, "D", color=BLUE, fillstyle="none", markersize=9, label=label)
    label = f"The same on new questions, cross-validated: {with_interval(best, 'score')}"
    ax.vlines(best.answered, best.score_low, best.score_high, color=ORANGE, linewidth=2, alpha=0.6, zorder=3)
    ax.plot(best.answered, best.score, "o", color=ORANGE, zorder=3, label=label)
    ax.set_title(f"{literal(name_of(rows))}: {_verdict(best)}", loc="left", fontsize="medium")
    ax.set(xlabel="share of questions answered, as the threshold rises", ylabel=VALUE_NAMES[best.metric])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_as_percent)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(0, -0.17), borderaxespad=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.3)
    return ax.figure  # type: ignore[return-value]


def _verdict(best: Any) -> str:
    verdict = "helps" if best.change_low > 0 else "hurts" if best.change_high < 0 else "makes no clear difference"
    change = with_interval(100 * best.filter(like="change"), "change", "{:+.1f}", " points on new questions")
    return f"choosing a threshold {verdict}\n{change}"
