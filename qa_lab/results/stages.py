"""For a system that retrieves: which step lost the answer? docs/retrieval.md states the rule."""

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice
from qa_lab.core.protocol import Array
from qa_lab.results.tracing import is_mentioned, is_traceable

STAGES = {
    "correct": "the answer is right",
    "not_retrieved": "the right passage was not retrieved",
    "partly_retrieved": "only some of the passages that it needs were retrieved",
    "distracted": "the reader is right on the right passage alone, but not among the others",
    "misread": "the reader had what it needed, and was wrong",
    "unknown": "there is no telling which step failed",
}


_TRACED = ("context", "question", "answers", "passages", *roles.GOLD_PASSAGES)


def staged(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `stage` and `unsupported` brought up to date with their verdicts."""
    if not roles.has(rows, roles.RETRIEVAL):
        return rows
    if roles.has(rows, roles.BLAME):
        notice("What qa.blame found rested on the earlier verdicts, so it was dropped. Run it again on this table.")
        rows = rows.drop(columns=list(roles.BLAME))
    verdicts, depth, found = roles.verdicts(rows), depths(rows), rows["gold_rank"].notna().to_numpy()
    right, unanswerable = verdicts == roles.RIGHT, np.array([golds == [] for golds in rows["answers"]], bool)
    missed = ~unanswerable & ~found & ((depth == 0) | ((depth > 0) & traceable(rows)))
    is_wrong = (verdicts == roles.WRONG) & rows["kind"].ne("missing").to_numpy(bool)
    conditions = {
        "correct": right,
        "partly_retrieved": missed & np.isfinite(first_ranks(rows)),
        "not_retrieved": missed,
        "misread": is_wrong & (found | unanswerable),
    }
    stages = pd.Series(np.select(list(conditions.values()), list(conditions), "unknown"), rows.index)
    unsupported = right & missed
    unsupported[unsupported] = [not is_mentioned(row) for row in roles.records(rows[unsupported], _TRACED)]
    retrieves = rows["rank_inferred"].notna().to_numpy()  # in a stack of systems, some may not
    return rows.assign(stage=stages.where(retrieves), unsupported=unsupported)


def depths(rows: pd.DataFrame) -> Array:
    """How many passages each row has, or -1 where the system didn't say."""
    return np.array([len(passages) if isinstance(passages, list) else -1 for passages in rows["passages"]], int)


def first_ranks(rows: pd.DataFrame) -> Array:
    """The rank at which any of the needed passages came, or infinity."""
    listed = rows[roles.GOLD_RANKS] if roles.has(rows, [roles.GOLD_RANKS]) else [None] * len(rows)
    firsts = [min(filter(None, ranks), default=np.inf) if isinstance(ranks, list) else np.inf for ranks in listed]
    return np.fmin(firsts, rows["gold_rank"].to_numpy(float))


def traceable(rows: pd.DataFrame) -> Array:
    """Which rows have an answer that a retriever could be seen to have found."""
    return np.array(list(map(is_traceable, roles.records(rows, _TRACED))), bool)
