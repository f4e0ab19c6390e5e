"""A verdict for every row of a results table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, notice, some_of
from qa_lab.results import own_judge as own
from qa_lab.results import stages
from qa_lab.results.reading import text_read
from qa_lab.results.rows import NEEDED, as_rows
from qa_lab.scorers.judge import built_in
from qa_lab.scorers.verdict import ACCEPT_FROM, Case, Verdict


def judge(
    results: pd.DataFrame,
    *,
    using: own.JudgeFunction | None = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> pd.DataFrame:
    """Decide whether each exact-match loss is an acceptable answer. Adds judge_score, judge_correct and judge_reason.

    `using` replaces the built-in judge with a function(question, golds, prediction). It returns a bool or a
    probability, or a pair of that and a reason. `save`, `workers` and `keep_going` apply to it as in `evaluate`.
    """
    rows = as_rows(results, (*NEEDED, "answers", "prediction"))
    if "before_kind" in rows.columns:
        raise InputError("Expected a results table. Received: a comparison. Judge both tables, and then compare them.")
    if using is None and (save is not None or workers != 1 or keep_going):
        raise InputError("save=, workers= and keep_going= are for a judge of your own, which is passed as using=")
    records = _records(rows)
    verdicts = {at: verdict for at, row in enumerate(records) if (verdict := _by_rule(row))}
    cases = {at: _case(row) for at, row in enumerate(records) if at not in verdicts}
    if using is None:
        decided = built_in.decide(list(cases.values()))
    else:
        decided = own.decide(list(cases.values()), using, save=save, workers=workers, keep_going=keep_going)
    verdicts.update(zip(cases, decided, strict=True))
    return stages.staged(_with_verdicts(rows, [verdicts[at] for at in range(len(rows))]))


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    wanted = (*NEEDED, "answers", "prediction", *roles.RETRIEVAL)
    return rows[[name for name in wanted if name in rows.columns]].to_dict("records")


def _by_rule(row: Mapping[str, Any]) -> Verdict | None:
    """The verdict where there is nothing to weigh. No judge is asked about these."""
    declines = row["kind"] == "refusal"
    if row["em"] == 1:
        return Verdict(1.0, "an exact match")
    if not row["prediction"].strip():
        return Verdict(0.0, "there is no answer")
    if not row["answers"]:
        action = "declines" if declines else "answers"
        return Verdict(float(declines), f"it {action} a question that has no answer")
    return Verdict(0.0, "it declines to answer") if declines else None


def _case(row: Mapping[str, Any]) -> Case:
    return Case(row["id"], row["question"], tuple(dict.fromkeys(row["answers"])), row["prediction"], text_read(row))


def _with_verdicts(rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> pd.DataFrame:
    scores = np.array([verdict.score for verdict in verdicts], float)
    correct = scores >= ACCEPT_FROM
    if (failed := np.isnan(scores)).any():
        correct = np.where(failed, np.nan, correct.astype(object))
    reasons = pd.array([verdict.reason for verdict in verdicts], dtype="str")
    return _making_room(rows).assign(judge_score=scores, judge_correct=correct, judge_reason=reasons, judged_by="judge")


def _making_room(rows: pd.DataFrame) -> pd.DataFrame:
    """An earlier verdict is replaced, but a column of the user's own with such a name is kept, as `data_<name>`."""
    renamed = {}
    for name in set(roles.VERDICT).intersection(roles.own_columns(rows)):
        renamed[name] = f"data_{name}"
        while renamed[name] in rows.columns:
            renamed[name] = f"data_{renamed[name]}"
    if renamed:
        notice(f"Kept your own {some_of(sorted(renamed))} as {some_of(sorted(renamed.values()))}")
    return rows.rename(columns=renamed)
