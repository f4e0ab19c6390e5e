"""For a system that retrieves: which step lost the answer?"""

from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice
from qa_lab.core.protocol import Array
from qa_lab.results.text_read import text_read
from qa_lab.results.tracing import is_mentioned, is_traceable, needs_several
from qa_lab.scorers.grounding.support import fitted, given_to, support_for_gold

STAGES = {
    "correct": "the answer is right",
    "not_retrieved": "the right passage was not retrieved",
    "partly_retrieved": "only some of the passages that it needs were retrieved",
    "distracted": "the reader is right on the right passage alone, but not among the others",
    "misread": "the reader had what it needed, and was wrong",
    "unknown": "there is no telling which step failed",
}
_TRACED = ("context", "question", "answers", "passages", "gold_rank", *roles.GOLD_PASSAGES)


def staged(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `stage` and `unsupported` brought up to date with their verdicts."""
    if not roles.has(rows, roles.RETRIEVAL):
        return rows
    if roles.has(rows, roles.BLAME):
        notice("What qa.blame found rested on the earlier verdicts, so it was dropped. Run it again on this table.")
        rows = rows.drop(columns=list(roles.BLAME))
    verdicts = roles.verdicts(rows[["em"]] if roles.is_by_grounding(rows) else rows)  # stages are about being right
    depth, found, (lacks_gold, has_gold) = depths(rows), rows["gold_rank"].notna().to_numpy(), clear_support(rows)
    right, unanswerable = verdicts == roles.RIGHT, np.array([golds == [] for golds in rows["answers"]], bool)
    missed = ~unanswerable & ~found & ((depth == 0) | ((depth > 0) & traceable(rows)))
    answered = rows["kind"].ne("missing").to_numpy(bool)
    is_wrong = (verdicts == roles.WRONG) & answered
    conditions = {
        "correct": right,
        "partly_retrieved": missed & np.isfinite(first_ranks(rows)),
        "not_retrieved": missed | lacks_gold,
        "misread": is_wrong & (found | has_gold | unanswerable),
    }
    stages = pd.Series(np.select(list(conditions.values()), list(conditions), "unknown"), rows.index)
    unsupported = right & missed
    unsupported[unsupported] = [not is_mentioned(row) for row in roles.records(rows[unsupported], _TRACED)]
    retrieves = rows["rank_inferred"].notna().to_numpy()  # in a stack of systems, some may not
    if roles.has(rows, roles.INFERRED):
        rows = rows.assign(stage_inferred=(lacks_gold | (has_gold & answered)) & ~right)
    return rows.assign(stage=stages.where(retrieves), unsupported=unsupported)


def with_gold_support(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a gold can't be looked for word by word, how well the retrieved passages support it."""
    asked = rows["gold_rank"].isna().to_numpy() & (depths(rows) > 0)
    asked[asked] = ~traceable(rows[asked])
    support = np.full(len(rows), np.nan)
    support[asked] = list(map(_gold_support, roles.records(rows[asked], _TRACED)))
    if np.isnan(support).all():
        return rows
    return roles.making_room(rows, roles.INFERRED).assign(gold_support=support, stage_inferred=False)


def _gold_support(row: dict[str, Any]) -> float:
    """Support for the gold can't show that every step towards it was retrieved."""
    text, given = text_read(row), given_to(row)
    golds = row["answers"] if row["answers"] and text.strip() and not needs_several(row) else ()
    each = [support_for_gold(gold, text, given, fitted("words")) for gold in golds]
    return float(np.fmax.reduce([np.nan, *each]))


def clear_support(rows: pd.DataFrame) -> tuple[Array, Array]:
    """The rows whose passages clearly don't support the gold, and those whose passages clearly do."""
    support = rows["gold_support"].to_numpy(float) if roles.has(rows, roles.INFERRED) else np.full(len(rows), np.nan)
    return support <= fitted("gold")["absent"], support >= fitted("gold")["present"]


def stage_is_inferred(rows: pd.DataFrame) -> Array:
    return (
        rows["stage_inferred"].eq(True).to_numpy(bool) if roles.has(rows, roles.INFERRED) else np.zeros(len(rows), bool)
    )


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
