"""Figures of scores with their intervals: for any table's rows, and for each no-answer threshold."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from qa_lab.core.messages import InputError, require_choice
from qa_lab.results.rows import one_system
from qa_lab.stats.confidence import best_threshold, no_answer_curve
from qa_lab.stats.printing import are_shares
from qa_lab.views.figures import BLUE, GREEN, ORANGE, InlineFigure, literal

# Seven colours and six shapes, so that a pair repeats only after 42 systems.
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#555555")
SHAPES = "os^vPX"
VALUE_NAMES = {"em": "exact match", "f1": "F1", "judged": "judged right", "n": "count", "pass_at_k": "pass@k"}
_OURS = "qa-intervals"


@dataclass(frozen=True)
class _Series:
    """One system's dots. The table's index is each row's label and, as labels may repeat, which repeat it is."""

    name: str | None
    table: pd.DataFrame
    value: str
    reference: str | None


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
        require_choice("reference", reference, map(str, table.columns))
    series = [_Series(name, _labelled(rows), value, reference) for name, rows in _systems(table, label)]
    if ax is None:
        rows = len({row for one in series for row in one.table.index})
        height = 0.9 + rows * max(0.3, 0.1 + 0.11 * len(series)) + 0.25 * ((len(series) + 1) // 3)
        ax = InlineFigure((7.5, height), layout="constrained").subplots()
    earlier = [_DRAWN[line] for line in ax.lines if line in _DRAWN]
    for artist in ax.findobj(lambda artist: artist.get_gid() == _OURS):
        artist.remove()  # to be drawn again, with room beside it for the new dots
    _draw(ax, earlier + series)
    return ax.figure  # type: ignore[return-value]


def _as_percent(share: float, _position: float) -> str:
    return f"{100 * share:.3g}%"


def _value_to_draw(table: pd.DataFrame, value: str | None) -> str:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a table with intervals, such as qa.scores gives. Received: {type(table).__name__}")
    choices = [column for column in table.columns if f"{column}_low" in table.columns or column == "n"]
    if not choices:
        raise InputError(
            f"Expected a table with intervals, such as qa.scores gives. Received: {', '.join(map(str, table.columns))}"
        )
    if value is None:
        return next((name for name in choices if name != "n" and table[name].notna().any()), choices[0])
    require_choice("value", value, choices)
    return value


def _systems(table: pd.DataFrame, label: str | None) -> list[tuple[str | None, pd.DataFrame]]:
    if table.empty or table.index.nlevels == 1 or "model" not in table.index.names:
        return [(label, table)]
    systems = table.groupby(level="model", sort=False)
    return [(f"{name}, {label}" if label else str(name), rows.droplevel("model")) for name, rows in systems]


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = pd.Series([", ".join(map(str, row)) if isinstance(row, tuple) else str(row) for row in table.index])
    return table.set_axis(pd.MultiIndex.from_arrays([labels, labels.groupby(labels).cumcount()]))


def _draw(ax: Axes, series: list[_Series]) -> None:
    rows = list(dict.fromkeys(row for one in series for row in one.table.index))
    values = list(dict.fromkeys(one.value for one in series))
    legend: dict[Artist, str] = {}
    references: dict[str, Artist] = {}
    for number, one in enumerate(series):
        table, colour = one.table, COLOURS[number % len(COLOURS)]
        heights = np.array([rows.index(row) for row in table.index]) + 0.8 * ((number + 1) / (len(series) + 1) - 0.5)
        bounds = table.reindex(columns=[f"{one.value}_low", f"{one.value}_high"]).to_numpy(float).T
        ax.hlines(heights, *bounds, color=colour, linewidth=2, alpha=0.6, gid=_OURS)
        [dots] = ax.plot(table[one.value], heights, SHAPES[number % len(SHAPES)], color=colour, gid=_OURS)
        _DRAWN[dots] = one
        if len(series) == 1:
            legend[dots] = one.name or "measured" + ", with its 95% interval" * bool(np.isfinite(bounds).any())
        else:
            legend[dots] = one.name or (_name(one.value) if len(values) > 1 else f"table {number + 1}")
        if one.reference is not None:
            style = {"color": ORANGE if len(series) == 1 else "black", "fillstyle": "none", "gid": _OURS}
            [references[one.reference]] = ax.plot(table[one.reference], heights, "D", **style)  # type: ignore[arg-type]
    legend |= {marks: name for name, marks in references.items()}
    if len(legend) > 1 or series[0].name:
        names = list(map(literal, legend.values()))
        ax.legend(legend, names, frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    if "change" in values:
        ax.axvline(0, color="grey", linewidth=1, gid=_OURS)
    for between in range(1, len(rows) if len(series) > 1 else 0):
        ax.axhline(between - 0.5, color="grey", linewidth=0.5, alpha=0.3, gid=_OURS)
    ax.set_yticks(range(len(rows)), [literal(row[0]) + _sizes(row, series) for row in rows])
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    _label_scale(ax, series, values)


def _label_scale(ax: Axes, series: list[_Series], values: list[str]) -> None:
    has_intervals = any(one.table.get(f"{one.value}_low", pd.Series()).notna().any() for one in series)
    ax.set_xlabel(literal(", ".join(map(_name, values))) + ("" if has_intervals else " (no intervals)"))
    if "n" in values:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    in_percent = "n" not in values and all(are_shares(one.table[one.value], one.table) for one in series)
    ax.xaxis.set_major_formatter(_as_percent if in_percent else ScalarFormatter())
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    ax.grid(axis="x", alpha=0.3)


def _name(value: str) -> str:
    return VALUE_NAMES.get(value, value)


def _sizes(row: tuple[str, int], series: list[_Series]) -> str:
    sizes = [one.table["n"].get(row) for one in series if "n" in one.table]
    if not (known := [size for size in sizes if pd.notna(size)]):
        return ""
    return (
        f"  (n = {min(known):,.0f})" if min(known) == max(known) else f"  (n = {min(known):,.0f} to {max(known):,.0f})"
    )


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
    ax.plot(curve["answered"], curve[best.metric], color=BLUE, label="Each threshold, on these questions")
    ax.axhline(best.default, color="grey", linestyle="--", linewidth=1, label=f"As it answers now: {best.default:.1%}")
    choice = f"Abstaining above {best.threshold:.4g}" if np.isfinite(best.threshold) else "Always abstaining"
    ax.plot(
        best.answered,
        best.promised,
        "D",
        color=BLUE,
        fillstyle="none",
        markersize=9,
        label=f"{choice}, the best point: {best.promised:.1%}",
    )
    ax.vlines(best.answered, best.score_low, best.score_high, color=ORANGE, linewidth=2, alpha=0.6, zorder=3)
    ax.plot(
        best.answered,
        best.score,
        "o",
        color=ORANGE,
        zorder=3,
        label=f"The same on new questions, cross-validated: {best.score:.1%} "
        f"(95% interval {best.score_low:.1%} to {best.score_high:.1%})",
    )
    ax.set_title(f"{literal(rows['model'].iloc[0])}: {_verdict(best)}", loc="left", fontsize="medium")
    ax.set(xlabel="share of questions answered, as the threshold rises", ylabel=VALUE_NAMES[best.metric])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_as_percent)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(0, -0.17), borderaxespad=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.3)
    return ax.figure  # type: ignore[return-value]


def _verdict(best: Any) -> str:
    verdict = "helps" if best.change_low > 0 else "hurts" if best.change_high < 0 else "makes no clear difference"
    return (
        f"choosing a threshold {verdict}\n{100 * best.change:+.1f} points on new questions "
        f"(95% interval {100 * best.change_low:+.1f} to {100 * best.change_high:+.1f})"
    )
