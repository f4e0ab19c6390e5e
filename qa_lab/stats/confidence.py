"""Does the system know when it is wrong? These need one that gives more than its answer's text."""

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, notice
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.slices import metrics_of, per_system, require_scores, score_table, values_of, with_bounds


def calibration(results: pd.DataFrame, *, bins: int = 5) -> pd.DataFrame:
    """Scores in equal ranges of confidence. In a calibrated system, `confidence` equals `em`, or `judged`."""
    if not isinstance(bins, int | np.integer) or bins < 1:
        raise InputError(f"Expected bins to be a whole number, 1 or more. Received: {bins!r}")
    return per_system(having(results, "confidence"), lambda rows: _calibration(rows, bins))


def coverage(results: pd.DataFrame) -> pd.DataFrame:
    """Scores of the answers at or above each confidence. The index is their share of the questions.

    An abstention or a refusal is no answer, so a system that gives some never reaches 1.
    """
    return per_system(having(results, "confidence", or_unanswered=True), _coverage)


def runners_up(results: pd.DataFrame) -> pd.DataFrame:
    """The share of losses with an exact match among the first 1, 2, ... runners-up."""
    results = with_golds(results)
    offered = results["alternatives"].map(len).gt(0).to_numpy(bool)
    if not offered.any():
        raise InputError("These results have no runners-up. Use a model that gives them, or an n-best file.")
    return per_system(_systems_with(results, offered, "runners-up"), _runners_up)


def having(results: pd.DataFrame, column: str, *, or_unanswered: bool = False) -> pd.DataFrame:
    """The scored rows with a value in the column. A question with no answer needs none to count as unanswered."""
    require_scores(results := as_rows(results))
    results = results[roles.is_scored(results)]
    if results[column].isna().all():
        raise InputError(f"These results have no {column} values. Use a model or a predictions file that gives them.")
    results = _systems_with(results, results[column].notna().to_numpy(), f"{column} values")
    kept = results[results[column].notna() | (or_unanswered & ~is_answered(results))]
    if len(kept) < len(results):
        notice(f"Left out {len(results) - len(kept):,} of {len(results):,} rows, which have no {column} value")
    return kept


def with_golds(results: pd.DataFrame) -> pd.DataFrame:
    if not (has_gold := roles.has_gold(results := as_rows(results))).any():
        raise InputError("Expected golds, to score the answers that the system didn't give. Received: none")
    return results[has_gold]


def is_answered(rows: pd.DataFrame) -> Array:
    return (rows["prediction"].str.strip().ne("") & rows["kind"].ne("refusal")).to_numpy(bool)


def _systems_with(results: pd.DataFrame, present: Array, what: str) -> pd.DataFrame:
    """The rows of the systems that have something, in a table that must still say whose it is."""
    names = results["model"].astype(str)
    kept = names[present].unique().tolist()
    if lacking := [name for name in by_system(results) if name not in kept]:
        notice(f"Left out {', '.join(lacking)}, with no {what}. The table is of {', '.join(kept)}.")
    return results[names.isin(kept)]


def confidence_ranges(rows: pd.DataFrame, bins: int) -> list[tuple[str, Array]]:
    """Each range's label and rows."""
    confidence = rows["confidence"].to_numpy(float)
    if confidence.min() < 0 or confidence.max() > 1 + 1e-6:
        raise InputError(f"Expected confidences from 0 to 1. Received: {confidence.min():g} to {confidence.max():g}")
    position = np.minimum(confidence * bins, bins - 1).astype(int)
    return [(f"{at / bins:.0%} to {(at + 1) / bins:.0%}", position == at) for at in range(bins)]


def _calibration(rows: pd.DataFrame, bins: int) -> pd.DataFrame:
    labels, masks = zip(*confidence_ranges(rows, bins), strict=True)
    index = pd.Index(labels, name="range")
    table = score_table(rows, masks, index)
    table.insert(1, "confidence", score_table(rows, masks, index, "confidence")["confidence"])
    return table


def _coverage(rows: pd.DataFrame) -> pd.DataFrame:
    metrics = metrics_of(rows)
    answers = pd.DataFrame({"confidence": rows["confidence"].to_numpy(float), "n": 1})
    answers = answers.assign(**{metric: values_of(rows, metric) for metric in metrics})[is_answered(rows)]
    levels = answers.groupby("confidence")
    totals = levels.sum().iloc[::-1].cumsum()
    totals[metrics] /= levels.count().iloc[::-1].cumsum()[metrics]
    return totals.reset_index().set_axis(pd.Index(totals["n"] / len(rows), name="coverage"))


def _runners_up(rows: pd.DataFrame) -> pd.DataFrame:
    losses = roles.losses(rows)
    ranks = np.array(
        [
            next(
                (rank for rank, (text, _) in enumerate(row.alternatives, 1) if score(text, row.answers, row.rules)[0]),
                np.inf,
            )
            for row in losses.itertuples()
        ]
    )
    within, groups = pd.RangeIndex(1, max(map(len, rows["alternatives"])) + 1, name="within"), roles.groups(losses)
    table = [(int((ranks <= rank).sum()), *score_interval(1.0 * (ranks <= rank), groups)) for rank in within]
    return pd.DataFrame(table, within, ["n", *with_bounds("share")])
