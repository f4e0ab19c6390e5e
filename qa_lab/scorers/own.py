"""The user's own scorers: a function, or a column that already holds the verdicts."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from math import nan
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.identity import identity_of
from qa_lab.core.messages import InputError, function_name, some_of
from qa_lab.scorers.scorer import ACCEPT_FROM, UNSCORED, Case, Scorer, Verdict, by_golds, is_exact

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "right", "correct", "pass"), 1.0),
    **dict.fromkeys(("false", "no", "n", "wrong", "incorrect", "fail"), 0.0),
    **dict.fromkeys(("", "n/a", "na", "-", "?"), nan),
}


def function_scorer(function: Callable[..., Any], *, has_golds: bool) -> Scorer:
    """One that is shown only the golds is not asked about a row with none, unless the table has none at all."""
    name = function_name(function)
    parameters = list(inspect.signature(function).parameters)[3:]

    def further(case: Case) -> dict[str, Any]:
        offered = {"passages": list(case.passages), "row": case.row}
        return {key: value for key, value in offered.items() if key in parameters}

    def settled(case: Case) -> Verdict | None:
        can_tell = case.prediction.strip() and (further(case) or not has_golds)
        return None if case.golds is None and can_tell else by_golds(case)

    def score(cases: Sequence[Case]) -> Iterator[Verdict]:
        for case in cases:
            golds = None if case.golds is None else list(case.golds)
            yield understood(function(case.question, golds, case.prediction, **further(case)), name)

    return Scorer(
        f"the judge {name}",
        score,
        settled=settled,
        also_reads=lambda case: list(further(case).values()),
        identity=lambda: identity_of(function),
    )


def column_scorer(rows: pd.DataFrame, column: str) -> Scorer:
    """The user's word outranks an exact match. Where the cell is blank, only an exact match decides."""
    if column not in rows.columns:
        own = some_of([*roles.own_columns(rows), *roles.extra_outcomes(rows)], 20) or "none"
        raise InputError(f"Expected using to name a column of yours ({own}). Received: {column!r}")
    if odd := dict.fromkeys(repr(cell) for cell in rows[column].tolist() if _cell_score(cell) is None):
        raise InputError(f"Expected the column {column} to be true or false, or from 0 to 1. Received: {some_of(odd)}")

    def settled(case: Case) -> Verdict:
        score = _cell_score(case.row[column])
        if score is not None and score >= 0:
            return Verdict(score, f"{column} is {case.row[column]}")
        if case.golds is None:
            return UNSCORED
        return Verdict(1.0, "an exact match") if is_exact(case) else Verdict(nan, f"{column} is blank")

    return Scorer(f"the column {column}", lambda cases: (), settled=settled)


def _cell_score(cell: Any) -> float | None:
    """NaN for a blank cell, and None for one that is no verdict."""
    text = "" if pd.isna(cell) is True else str(cell).strip().casefold()
    if text in _WORDS:
        return _WORDS[text]
    try:
        return score if 0 <= (score := float(text)) <= 1 else None
    except ValueError:
        return None


def understood(returned: Any, name: str) -> Verdict:
    score, reason = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, "")
    if not (isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1 and isinstance(reason, str)):
        raise InputError(
            "Expected True, False or a probability from 0 to 1, or a pair of that and a reason. "
            f"Received: {returned!r:.80}"
        )
    action = "accepted" if float(score) >= ACCEPT_FROM else "rejected"
    return Verdict(float(score), reason.strip() or f"{name} {action} it")
