"""Whether the passages support each answer of a results table, recorded in its columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError
from qa_lab.results.cautions import say_cautions
from qa_lab.results.judging import cases_of, rows_to_score, verdicts_in, with_verdicts, without_verdicts
from qa_lab.results.stages import staged
from qa_lab.scorers.grounding.grounders import grounder
from qa_lab.scorers.scorer import ACCEPT_FROM, verdicts_of


def grounding(
    results: pd.DataFrame,
    *,
    using: str | Callable[..., Any] | None = None,
    verdict: bool | None = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> pd.DataFrame:
    """Flag the answers that may say what their passages don't. A flag is a reason to read, and no proof.

    It adds `grounded`, `grounding_score` (1 is grounded, and below 0.5 is flagged), `ungrounded` (the start and end
    of each doubtful sentence in `prediction`), `grounding_reason` and `grounded_by`. Only the final answer is checked.
    `grounded` is blank for a missing answer, one with no passage, and one that words can't be matched for: a bare yes
    or no, or one in another language than its passages. The score ranks answers, and is no probability.

    `using` may be `hf:NAME`, an entailment model to add, or `openai:NAME`, which is asked once for each answer. Every
    entailment model gets the weights that were fitted for cross-encoder/nli-deberta-v3-xsmall. Or `using` is a
    function(sentence, passages), which is also given `question` if it has a parameter of that name. It returns True
    or a probability for a supported sentence, or a pair of that and a reason.

    `verdict` makes the flagged answers the losses, and makes every check ask "is all of this supported?". By default
    that happens when the table has no golds and no other verdict. `save`, `workers` and `keep_going` work as in
    `evaluate`.
    """
    rows, scorer = rows_to_score(results), grounder(using)
    if not isinstance(verdict, bool | None):
        raise InputError(f"Expected verdict to be True, False or None. Received: {verdict!r}")
    before = staged(without_verdicts(rows)) if roles.is_by_grounding(rows) else rows
    before = before.drop(columns=list(roles.GROUNDING)) if roles.has(before, roles.GROUNDING) else before
    cases = cases_of(before)
    if cases and not any(case.text_read.strip() for case in cases):
        raise InputError(
            "These answers have no passages to be checked against. If the file has them, name their column, "
            'as in qa.evaluate(file, columns={"passages": "sources"}).'
        )
    if cases and rows["kind"].eq("missing").all():
        raise InputError(
            "This table has no answers to check. A column named answer is taken for the gold. If it holds your "
            'system\'s answers, say so, as in qa.evaluate(file, columns={"prediction": "answer"}).'
        )
    verdicts = verdicts_of(scorer, cases, save, workers=workers, keep_going=keep_going)
    scores = np.array([each.score for each in verdicts], float)
    grounded = pd.arrays.BooleanArray(scores >= ACCEPT_FROM, np.isnan(scores))
    table = roles.making_room(before, roles.GROUNDING).assign(
        grounded=grounded if grounded.isna().any() else grounded.to_numpy(bool),
        grounding_score=scores,
        ungrounded=pd.Series([list(each.spans) for each in verdicts], dtype=object).array,
        grounding_reason=pd.array([each.reason for each in verdicts], dtype="str"),
        grounded_by=pd.array([scorer.name] * len(verdicts), dtype="str"),
    )
    if verdict or (verdict is None and not roles.is_scored(before).any()):
        table = by_grounding(table)
    say_cautions(table, since=before)
    return table


def by_grounding(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with their grounding as their verdict."""
    verdicts = verdicts_in(rows[["grounding_score", "grounding_reason", "grounded_by"]])
    return with_verdicts(without_verdicts(rows), verdicts)
