"""A scorer's verdict on every row of a results table, recorded in its columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError
from qa_lab.formats.columns import named
from qa_lab.formats.layouts import NAMES
from qa_lab.results.cautions import say_cautions
from qa_lab.results.rows import NEEDED, as_rows
from qa_lab.results.stages import staged
from qa_lab.results.text_read import retrieved
from qa_lab.scorers.judge.built_in import JUDGE
from qa_lab.scorers.own import column_scorer, function_scorer
from qa_lab.scorers.scorer import ACCEPT_FROM, UNSCORED, Case, Scorer, Verdict, verdicts_of

Using = str | Callable[..., Any] | Scorer | None


def judge(
    results: pd.DataFrame,
    *,
    using: Using = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> pd.DataFrame:
    """Decide whether each answer is acceptable. Adds judge_score, judge_correct, judge_reason and judged_by.

    `using` replaces the built-in judge. It may name a column of yours, true or false or from 0 to 1. Or it is a
    function(question, golds, prediction), which is also given `passages` and `row` if it has parameters of those
    names. It returns a bool or a probability, or a pair of that and a reason.
    `save`, `workers` and `keep_going` work as in `evaluate`.
    """
    rows = as_rows(results, (*NEEDED, "answers", "prediction"))
    if "before_kind" in rows.columns:
        raise InputError("Expected a results table. Received: a comparison. Judge both tables, and then compare them.")
    scorer = _scorer(using, rows)
    unjudged = rows.drop(columns=list(roles.VERDICT)) if roles.has(rows, roles.VERDICT) else rows
    cases = list(map(_case, roles.records(rows if isinstance(using, str) else unjudged, rows.columns)))
    verdicts = verdicts_of(scorer, cases, save, workers=workers, keep_going=keep_going)
    if isinstance(using, str) and using in roles.own_columns(rows):
        unjudged = roles.with_outcomes(unjudged, [using])
    judged = staged(roles.making_room(unjudged, roles.VERDICT).assign(**_columns(verdicts, scorer)))
    say_cautions(judged, since=unjudged)
    return judged


def _scorer(using: Using, rows: pd.DataFrame) -> Scorer:
    has_golds = rows.empty or bool(roles.has_gold(rows).any())
    if isinstance(using, Scorer):
        return using
    if isinstance(using, str):
        _require_about_these_answers(rows, using)
        return column_scorer(rows, using)
    if callable(using):
        return function_scorer(using, has_golds=has_golds)
    if using is not None:
        raise InputError(f"Expected using to be a function or a column's name. Received: {type(using).__name__}")
    if not has_golds:
        raise InputError("The built-in judge needs golds, and these rows have none. Give a column or a function.")
    return JUDGE


def _require_about_these_answers(rows: pd.DataFrame, column: str) -> None:
    """The dataset's columns come first. If one holds other predictions, the labels beside it are about those."""
    given = rows.columns[: rows.columns.get_loc("model")].intersection(roles.own_columns(rows))
    if column in given and f"returned_{column}" in rows.columns:
        raise InputError(f"{column} is the dataset's. The predictions' own column of that name is returned_{column}.")
    for other in named(given, ("data_prediction", *NAMES["prediction"])) if column in given else ():
        if rows[other].astype(str).ne(rows["prediction"]).any():
            raise InputError(
                f"{column} came with the dataset, beside other answers ({other}), so it can't judge these. "
                "Put the labels in the file of predictions, or in a new column."
            )


def _case(row: Mapping[str, Any]) -> Case:
    passages, golds = retrieved(row), None if row["answers"] is None else tuple(dict.fromkeys(row["answers"]))
    texts = [row["context"]] if passages is None else [passage["text"] for passage in passages]
    return Case(row["id"], row["question"], golds, roles.final_answer_of(row), tuple(filter(None, texts)), row)


def _columns(verdicts: Sequence[Verdict], scorer: Scorer) -> dict[str, Any]:
    scores = np.array([verdict.score for verdict in verdicts], float)
    correct, blank = scores >= ACCEPT_FROM, np.isnan(scores)
    return {
        "judge_score": scores,
        "judge_correct": np.where(blank, np.nan, correct.astype(object)) if blank.any() else correct,
        "judge_reason": pd.array([verdict.reason for verdict in verdicts], dtype="str"),
        "judged_by": pd.array([None if verdict is UNSCORED else scorer.name for verdict in verdicts], dtype="str"),
    }
