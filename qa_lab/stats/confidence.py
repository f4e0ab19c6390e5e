"""Does the model know when it is wrong? These need a model that gives more than its answer's text."""

import numpy as np
import pandas as pd

from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, notice
from qa_lab.core.metrics import score
from qa_lab.results import roles
from qa_lab.results.roles import groups
from qa_lab.results.rows import as_rows
from qa_lab.stats.slices import Slice, score_table


def calibration(results: pd.DataFrame, *, bins: int = 5) -> pd.DataFrame:
    """Scores in equal ranges of confidence. In a calibrated model, `em` equals `confidence`."""
    results = _having(results, "confidence")
    confidence = results["confidence"].to_numpy()
    if confidence.min() < 0 or confidence.max() > 1 + 1e-6:
        raise InputError(f"Expected confidences from 0 to 1. Received: {confidence.min():g} to {confidence.max():g}")
    position = np.minimum(confidence * bins, bins - 1).astype(int)
    slices = [Slice(f"{at / bins:.0%} to {(at + 1) / bins:.0%}", "", position == at) for at in range(bins)]
    table = score_table(results, slices, "range")
    table.insert(1, "confidence", [results["confidence"][part.mask].mean() for part in slices])
    return table


def coverage(results: pd.DataFrame) -> pd.DataFrame:
    """Scores if only answers at or above each confidence are given. The index is the share answered."""
    results = _having(results, "confidence")
    totals = results.groupby("confidence").agg(n=("em", "size"), em=("em", "sum"), f1=("f1", "sum"))[::-1].cumsum()
    totals[["em", "f1"]] = totals[["em", "f1"]].div(totals["n"], axis=0)
    return totals.reset_index().set_axis(pd.Index(totals["n"] / len(results), name="coverage"))


def runners_up(results: pd.DataFrame) -> pd.DataFrame:
    """The share of losses with a gold among the first 1, 2, ... runners-up."""
    results = as_rows(results)
    depth = max(map(len, results["alternatives"]), default=0)
    if not depth:
        raise InputError("These results have no runners-up. Use a model that gives them, or an n-best file.")
    losses = roles.losses(results)
    ranks = np.array(
        [
            next(
                (rank for rank, (text, _) in enumerate(row.alternatives, 1) if score(text, row.answers, row.rules)[0]),
                np.inf,
            )
            for row in losses.itertuples()
        ]
    )
    within = pd.RangeIndex(1, depth + 1, name="within")
    rows = [(int((ranks <= rank).sum()), *score_interval(1.0 * (ranks <= rank), groups(losses))) for rank in within]
    return pd.DataFrame(rows, within, ["n", "share", "share_low", "share_high"])


def _having(results: pd.DataFrame, column: str) -> pd.DataFrame:
    results = as_rows(results)
    present = results[results[column].notna()]
    if present.empty:
        raise InputError(f"These results have no {column} values. Use a model or a predictions file that gives them.")
    if len(present) < len(results):
        notice(f"Left out {len(results) - len(present):,} of {len(results):,} rows, which have no {column} value")
    return present
