"""What the views that rerun a system on one example share: its name, and the row as it was read."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError
from qa_lab.results.rows import as_rows
from qa_lab.results.text_read import as_read
from qa_lab.views.cards.cards import verdict_on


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
