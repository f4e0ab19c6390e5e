"""A scorer's verdict on every row of a results table, recorded in its columns."""

import json
from collections.abc import Callable, Mapping, Sequence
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
from qa_lab.scorers.scorer import ACCEPT_FROM, UNSCORED, Case, Scorer, Verdict, verdicts_of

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
    to 1. Or it is a function(question, golds, prediction), which is also given `passages` and `row` if it has
    parameters of those names. It returns a bool or a probability, or a pair of that and a reason.
    `only="undecided"` asks it about just the rows that the table's judge, or else the built-in one, left undecided.
    `save`, `workers` and `keep_going` work as in `evaluate`.
    """
    rows = rows_to_score(results)
    if only is not None:
        require_choice("only", only, [roles.UNDECIDED])
        if roles.is_by_grounding(rows):
            raise InputError("This table's verdict is about support, so a judge of right and wrong can't fill its gaps")
    scorer = _scorer(using, rows)
    unjudged = without_verdicts(rows)
    cases = list(map(case_of, roles.records(rows if isinstance(using, str) else unjudged, rows.columns)))
    ask = partial(verdicts_of, scorer, save=save, workers=workers, keep_going=keep_going)
    if only is None:
        verdicts = ask(cases)
        names = _names(verdicts, scorer)
    else:
        verdicts, names = _so_far(rows, cases)
        judges = [*(judges_of(rows) or [JUDGE.name]), scorer.name]
        unjudged = roles.with_outcomes(unjudged.assign(**{JUDGES: json.dumps(judges)}), [JUDGES])
        undecided = [at for at, verdict in enumerate(verdicts) if names[at] and np.isnan(verdict.score)]
        for at, verdict in zip(undecided, ask([cases[at] for at in undecided]), strict=True):
            if verdict is not UNSCORED:
                verdicts[at], names[at] = verdict, scorer.name
    if isinstance(using, str) and using in roles.own_columns(rows):
        unjudged = roles.with_outcomes(unjudged, [using])
    judged = with_verdicts(unjudged, verdicts, names)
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


def _so_far(rows: pd.DataFrame, cases: Sequence[Case]) -> tuple[list[Verdict], list[str | None]]:
    """The table's verdicts and who gave them. If it has none, they are the built-in judge's."""
    if not roles.is_judged(rows):
        verdicts = verdicts_of(_scorer(None, rows), cases)
        return verdicts, _names(verdicts, JUDGE)
    names = [name if isinstance(name, str) else None for name in rows["judged_by"].tolist()]
    return list(map(Verdict, rows["judge_score"].tolist(), rows["judge_reason"].tolist())), names


def _names(verdicts: Sequence[Verdict], scorer: Scorer) -> list[str | None]:
    return [None if verdict is UNSCORED else scorer.name for verdict in verdicts]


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


def case_of(row: Mapping[str, Any]) -> Case:
    passages, golds = roles.retrieved(row), None if row["answers"] is None else tuple(dict.fromkeys(row["answers"]))
    texts = [row["context"]] if passages is None else [passage["text"] for passage in passages]
    return Case(row["id"], row["question"], golds, roles.final_answer_of(row), tuple(filter(None, texts)), row)


def with_verdicts(rows: pd.DataFrame, verdicts: Sequence[Verdict], names: Sequence[str | None]) -> pd.DataFrame:
    scores = np.array([verdict.score for verdict in verdicts], float)
    correct, blank = scores >= ACCEPT_FROM, np.isnan(scores)
    judged = roles.making_room(rows, roles.VERDICT).assign(
        judge_score=scores,
        judge_correct=np.where(blank, np.nan, correct.astype(object)) if blank.any() else correct,
        judge_reason=pd.array([verdict.reason for verdict in verdicts], dtype="str"),
        judged_by=pd.array(names, dtype="str"),
    )
    return staged(judged)
