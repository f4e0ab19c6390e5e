"""For a system that retrieves: which step lost the answer? docs/retrieval.md states the rule."""

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice
from qa_lab.core.protocol import Array
from qa_lab.results.tracing import is_traceable

STAGES = {
    "correct": "the answer is right",
    "not_retrieved": "the right passage was not retrieved",
    "distracted": "the reader is right on the right passage alone, but not among the others",
    "misread": "the reader had what it needed, and was wrong",
    "unknown": "there is no telling which step failed",
}


def staged(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `stage` and `unsupported` brought up to date with their verdicts."""
    if not set(roles.RETRIEVAL) <= set(rows.columns):
        return rows
    if set(roles.BLAME) <= set(rows.columns):
        notice("What qa.blame found rested on the earlier verdicts, so it was dropped. Run it again on this table.")
        rows = rows.drop(columns=list(roles.BLAME))
    right, answerable = roles.is_right(rows), rows["answers"].map(bool).to_numpy(bool)
    depth, found = depths(rows), rows["gold_rank"].notna().to_numpy()
    missed = answerable & ~found & ((depth == 0) | ((depth > 0) & traceable(rows)))
    unanswered = rows["kind"].eq("missing").to_numpy(bool)
    stages = np.select(
        [right, missed, unanswered, found | ~answerable], ["correct", "not_retrieved", "unknown", "misread"], "unknown"
    )
    retrieves = rows["rank_inferred"].notna().to_numpy()  # in a stack of systems, some may not
    return rows.assign(stage=pd.Series(stages, rows.index).where(retrieves), unsupported=right & missed)


def depths(rows: pd.DataFrame) -> Array:
    """How many passages each row has, or -1 where the system didn't say."""
    return np.array([len(passages) if isinstance(passages, list) else -1 for passages in rows["passages"]], int)


def traceable(rows: pd.DataFrame) -> Array:
    """Which rows have an answer that a retriever could be seen to have found."""
    pairs = zip(rows["context"].tolist(), rows["answers"].tolist(), strict=True)
    return np.array([bool(golds) and is_traceable(context, golds) for context, golds in pairs], bool)
