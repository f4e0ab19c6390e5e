"""What the views that rerun a system on one example share: its name, and the row as it was read."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError, one_or_many
from qa_lab.results.reading import as_read


def to_rerun(systems: Any, what: str) -> list[Any]:
    """The systems as a list. `what` names the view, for the message if one of them can't be run."""
    if not (listed := one_or_many(systems)):
        raise InputError(f"{what} needs at least one model. Received: none")
    for system in listed:
        if isinstance(system, str | os.PathLike | Mapping):
            received = "a dict of predictions" if isinstance(system, Mapping) else repr(os.fspath(system))
            raise InputError(
                f"{what} runs the system again, so it needs the system itself, such as a model from qa.load_model. "
                f"A name or a file of predictions can't be run. Received: {received}"
            )
    return listed


def row_as_read(rows: pd.DataFrame, position: int = 0) -> dict[str, Any]:
    """One row, with the text that the reader was given as its `context`."""
    return as_read(rows.iloc[[position]]).iloc[0].to_dict()


def verdict_on(prediction: str, row: Mapping[str, Any]) -> str:
    """What the table's judge said. It saw only the row's own prediction, so any other has no verdict."""
    if prediction != row.get("prediction") or pd.isna(row.get("judge_correct")) or "judge_reason" not in row:
        return ""
    return "judged right" if row["judge_correct"] else "judged wrong"
