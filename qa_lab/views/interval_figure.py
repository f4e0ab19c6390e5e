"""A table of shares, scores or changes, drawn with its intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qa_lab.core.messages import InputError, require_choice
from qa_lab.views.figures import BLUE, ORANGE, InlineFigure, literal


def plot_intervals(
    table: pd.DataFrame, value: str | None = None, *, reference: str | None = None, ax: Axes | None = None
) -> Figure:
    """A dot and an interval for each row of a table of shares, scores or changes.

    `value` is the column to draw, by default the first with an interval. `reference` is a column to mark beside it.
    """
    choices = [column for column in table.columns if f"{column}_low" in table.columns]
    if not choices:
        raise InputError(
            f"Expected a table with intervals, such as qa.scores gives. Received: {', '.join(map(str, table.columns))}"
        )
    value = choices[0] if value is None else value
    require_choice("value", value, choices)
    ax = ax or InlineFigure((7.5, 0.9 + 0.3 * len(table)), layout="constrained").subplots()
    rows = np.arange(len(table))
    ax.hlines(rows, table[f"{value}_low"], table[f"{value}_high"], color=BLUE, linewidth=2, alpha=0.6)
    ax.plot(table[value], rows, "o", color=BLUE, label="measured, with its 95% interval")
    if reference is not None:
        ax.plot(table[reference], rows, "D", color=ORANGE, fillstyle="none", label=literal(reference))
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    if value == "change":
        ax.axvline(0, color="grey", linewidth=1)
    counts = [f"  (n = {n:,})" for n in table["n"]] if "n" in table else [""] * len(table)
    ax.set_yticks(rows, [literal(label) + count for label, count in zip(table.index, counts, strict=True)])
    ax.set(xlabel={"em": "exact match", "f1": "F1"}.get(value, value), ylim=(max(len(table), 1) - 0.5, -0.5))
    if not table[value].abs().max() > 1:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    ax.grid(axis="x", alpha=0.3)
    return ax.figure  # type: ignore[return-value]
