"""A scorer's verdict on every row of a results table, recorded in its columns."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.chat import is_chat
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, require_choice
from qa_lab.formats.columns import named
from qa_lab.formats.layouts import NAMES
from qa_lab.results.cautions import say_cautions
from qa_lab.results.rows import NEEDED, as_rows
from qa_lab.results.stages import staged
from qa_lab.scorers.judge.built_in import JUDGE
from qa_lab.scorers.language_model import model_scorer
from qa_lab.scorers.own import column_scorer, function_scorer
from qa_lab.scorers.scorer import ACCEPT_FROM, Case, Scorer, Verdict, verdicts_of

Using = str | Callable[..., Any] | Scorer | None
# After only="undecided", a JSON list of every judge that the table went through, even one that was left no row.
JUDGES = "judges_in_turn"


def judge(
    results: pd.DataFrame,
    *,
    using: Using = None,
    only: str | None = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> pd.DataFrame:
    """Decide whether each answer is acceptable. Adds judge_score, judge_correct, judge_reason and judged_by.

    `using` replaces the built-in judge. It may be `openai:NAME`, or name a column of yours, true or false or from 0
    to 1. Or it is a function(question, golds, prediction) that returns a bool or a probability, or a pair of that and
    a reason. If it has a parameter named `passages` or `row`, it is given those too. Such a function is also asked
    about rows with no gold, with None for `golds`, and so is any function if the table has no golds at all.
    `only="undecided"` asks it about just the rows that the table's judge, or else the built-in one, left undecided.
    A column outranks an exact match. Where its cell is blank, an exact match is right and any other row is undecided.
    `save`, `workers` and `keep_going` work as in `evaluate`, and a row whose call fails is undecided.
    """
    rows = rows_to_score(results)
    scorer, unjudged = _scorer(using, rows), without_verdicts(rows)
    cases = cases_of(rows if isinstance(using, str) else unjudged)
    ask = partial(verdicts_of, scorer, save=save, workers=workers, keep_going=keep_going)
    if only is None:
        verdicts = ask(cases)
    else:
        require_choice("only", only, [roles.UNDECIDED])
        verdicts = _verdicts_so_far(rows, cases)
        undecided = [at for at, verdict in enumerate(verdicts) if verdict.by and np.isnan(verdict.score)]
        for at, verdict in zip(undecided, ask([cases[at] for at in undecided]), strict=True):
            verdicts[at] = verdict if verdict.by else verdicts[at]
        judges = [*(judges_of(rows) or [JUDGE.name]), scorer.name]
        unjudged = roles.with_outcomes(unjudged.assign(**{JUDGES: json.dumps(judges)}), [JUDGES])
    if isinstance(using, str) and using in roles.own_columns(rows):
        unjudged = roles.with_outcomes(unjudged, [using])
    judged = with_verdicts(unjudged, verdicts)
    say_cautions(judged, since=unjudged)
    return judged


def rows_to_score(results: pd.DataFrame) -> pd.DataFrame:
    rows = as_rows(results, (*NEEDED, "answers", "prediction"))
    if "before_kind" in rows.columns:
        raise InputError("Expected a results table. Received: a comparison. Judge both tables, and then compare them.")
    return rows


def without_verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=[JUDGES, *(roles.VERDICT if roles.has(rows, roles.VERDICT) else ())], errors="ignore")


def judges_of(rows: pd.DataFrame) -> list[str]:
    """Two tables that went through the same judges have the same list, whichever rows each of those decided."""
    return sorted({*rows["judged_by"].dropna(), *roles.recorded(rows, JUDGES)}) if roles.is_judged(rows) else []


def _verdicts_so_far(rows: pd.DataFrame, cases: Sequence[Case]) -> list[Verdict]:
    if roles.is_by_grounding(rows):
        raise InputError("This table's verdict is about support, so a judge of right and wrong can't fill its gaps")
    if not roles.is_judged(rows):
        return verdicts_of(_scorer(None, rows), cases)
    return verdicts_in(rows[["judge_score", "judge_reason", "judged_by"]])


def verdicts_in(columns: pd.DataFrame) -> list[Verdict]:
    """From a table's score, reason and scorer's name."""
    return [Verdict(score, reason, by=by if isinstance(by, str) else None) for score, reason, by in columns.to_numpy()]


def _scorer(using: Using, rows: pd.DataFrame) -> Scorer:
    has_golds = rows.empty or bool(roles.has_gold(rows).any())
    if isinstance(using, Scorer):
        return using
    if isinstance(using, str) and (using in rows.columns or not is_chat(using)):
        _require_about_these_answers(rows, using)
        return column_scorer(rows, using)
    if callable(using):
        return function_scorer(using, has_golds=has_golds)
    if not isinstance(using, str | None):
        raise InputError(
            f"Expected using to be a function, a column's name or openai:NAME. Received: {type(using).__name__}"
        )
    if not has_golds:
        name = using or "The built-in judge"
        raise InputError(f"{name} needs golds, and these rows have none. Give a column or a function.")
    return JUDGE if using is None else model_scorer(using)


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


def cases_of(rows: pd.DataFrame) -> list[Case]:
    cases = []
    for row in roles.records(rows, rows.columns):
        passages, golds = roles.retrieved(row), None if row["answers"] is None else tuple(dict.fromkeys(row["answers"]))
        texts = filter(None, [row["context"]] if passages is None else [passage["text"] for passage in passages])
        cases.append(Case(row["id"], row["question"], golds, roles.final_answer_of(row), tuple(texts), row))
    return cases


def with_verdicts(rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> pd.DataFrame:
    scores = np.array([verdict.score for verdict in verdicts], float)
    correct, blank = scores >= ACCEPT_FROM, np.isnan(scores)
    judged = roles.making_room(rows, roles.VERDICT).assign(
        judge_score=scores,
        judge_correct=np.where(blank, np.nan, correct.astype(object)) if blank.any() else correct,
        judge_reason=pd.array([verdict.reason for verdict in verdicts], dtype="str"),
        judged_by=pd.array([verdict.by for verdict in verdicts], dtype="str"),
    )
    return staged(judged)
