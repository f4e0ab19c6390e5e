"""One system's slices as the explorer draws them: each a label, a query, and a share with its interval."""

from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import counted
from qa_lab.results.stages import STAGES
from qa_lab.stats.features import feature_columns
from qa_lab.stats.finder import worst_slices
from qa_lab.stats.queries import slices_of
from qa_lab.stats.slices import METRICS, metrics_of, values_of
from qa_lab.stats.wording import in_words

Bar = dict[str, Any]
SAY_THE_SCORE = ("outcome", "stage", "kind")  # the score of such a slice is 0 or 1, so its size is shown instead


def columns_to_group_by(rows: pd.DataFrame) -> list[Any]:
    retrieval = ["stage", "gold_rank"] if roles.retrieves(rows) else []
    compared = ["outcome"] if "outcome" in roles.outcome_columns(rows) else []
    return [*retrieval, *feature_columns(rows), *compared, "kind"]


def measure(rows: pd.DataFrame, column: Any) -> str:
    if _shows_sizes(rows, column):
        return "Share of questions"
    return METRICS["judged"] if roles.is_judged(rows) else "Exact match"


def bars_by(rows: pd.DataFrame, column: Any) -> list[Bar]:
    right, groups, sizes = 1.0 * roles.is_right(rows), roles.groups(rows), _shows_sizes(rows, column)
    bars = []
    for label, query, mask in slices_of(rows, column):
        share = score_interval(1.0 * mask, groups) if sizes else score_interval(right[mask], groups[mask])
        label = "no rank" if query == "gold_rank.isna()" else label
        bars.append({"label": label, "query": query, "n": int(mask.sum()), "share": list(share)})
    return bars


def worst_bars(rows: pd.DataFrame) -> list[Bar]:
    metric = metrics_of(rows)[0]
    return [
        {
            "label": in_words(str(query)),
            "query": query,
            "n": found["n"],
            "share": [found[metric + end] for end in ("", "_low", "_high")],
            "stage": found.get("commonest_stage"),
        }
        for query, found in worst_slices(rows).to_dict("index").items()
    ]


def scores_in_words(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "0 questions"
    first, *others = metrics_of(rows)
    score, low, high = score_interval(values_of(rows, first), roles.groups(rows))
    scores = [f"{METRICS[first]} {score:.1%} ({low:.1%} to {high:.1%})"]
    scores += [f"{METRICS[metric]} {values_of(rows, metric).mean():.1%}" for metric in others]
    return f"{counted(len(rows), 'question')}: {', '.join(scores)}"


def stages_in_words(rows: pd.DataFrame) -> str:
    counts = roles.losses(rows)["stage"].value_counts() if roles.retrieves(rows) else {}
    parts = [f"{counts[stage]:,} {stage}" for stage in STAGES if counts.get(stage)]
    return f"Losses by stage: {', '.join(parts)}." if parts else ""


def _shows_sizes(rows: pd.DataFrame, column: Any) -> bool:
    return column in SAY_THE_SCORE and column in roles.outcome_columns(rows)
