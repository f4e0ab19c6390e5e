"""What the views that rerun a system on one example share: its name, and the row as it was read."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, one_or_many
from qa_lab.results.rows import as_rows
from qa_lab.results.text_read import as_read
from qa_lab.views.cards.cards import verdict_on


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


def one_row(row: Any, needed: Iterable[str]) -> pd.DataFrame:
    if len(rows := as_rows(row, needed)) != 1:
        raise InputError(f"Expected one row, such as losses.iloc[0]. Received: {len(rows)} rows")
    return rows


def row_as_read(rows: pd.DataFrame, position: int = 0) -> dict[str, Any]:
    """One row, with the text that the reader was given as its `context`."""
    return as_read(rows.iloc[[position]]).iloc[0].to_dict()


def judged_as(prediction: str, row: Mapping[str, Any]) -> str:
    """What the table's judge said. It saw only the row's own prediction, so any other has no verdict."""
    verdict = verdict_on(row) if prediction == row.get("prediction") else ""
    return verdict if verdict in ("", roles.UNDECIDED) else f"judged {verdict}"
