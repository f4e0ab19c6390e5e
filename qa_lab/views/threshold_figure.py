"""What each no-answer threshold would score, and what the best one can be expected to score on new questions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qa_lab.results.rows import one_system
from qa_lab.stats.abstaining import best_threshold, no_answer_curve
from qa_lab.views.figures import BLUE, ORANGE, InlineFigure, literal
from qa_lab.views.interval_figure import VALUE_NAMES, as_percent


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
        axis.set_major_formatter(as_percent)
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
