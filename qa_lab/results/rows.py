"""Rows of a results table as users hand them over: one or many, stacked, or back from a file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.formats.saved_results import as_pairs, write_results

NEEDED = ("id", "context", "question", "model", "em", "kind")
_TEXTS = ("title", "context", "prediction", "final_answer")


def as_rows(rows: Any, needed: Iterable[str] = NEEDED) -> pd.DataFrame:
    """Rows of a results table, given as a DataFrame or as one row, with the types that `evaluate` gave them."""
    if isinstance(rows, pd.Series | Mapping):
        rows = pd.DataFrame([dict(rows)])
    if not isinstance(rows, pd.DataFrame):
        raise InputError(f"Expected rows of a results table, from qa.evaluate. Received: {type(rows).__name__}")
    if missing := [column for column in needed if column not in rows.columns]:
        raise InputError(
            f"Expected rows of a results table, from qa.evaluate. Received: a table with no {some_of(missing)}"
        )
    ours = rows.columns.difference(roles.own_columns(rows), sort=False)
    restored = {name: column for name in ours if (column := _restored(rows[name], name)) is not None}
    return rows.assign(**restored) if restored else rows


def save_results(results: pd.DataFrame, path: PathLike) -> Path:
    """Write a results table, with your own columns, to a `.parquet` or `.jsonl` file that `load_results` reads."""
    write_results(as_rows(results), in_home(path))
    return in_home(path)


def by_system(results: Any) -> dict[str, pd.DataFrame]:
    """Each system's rows, from one table or a stack of them. Nothing may pool two systems' answers."""
    results = as_rows(results)
    if len(repeated := results[results.duplicated(["model", "id"], keep=False)]):
        _require_one_answer_each(repeated)
    return {str(name): rows for name, rows in results.groupby("model", sort=False, dropna=False)}


def one_system(results: Any, what: str) -> pd.DataFrame:
    """The rows, for something that makes sense for only one system at a time."""
    if len(systems := by_system(results)) > 1:
        raise InputError(
            f"{what} takes one system's results. Received: those of {some_of(systems)}. "
            f'Choose one, as in results.query("model == {next(iter(systems))!r}").'
        )
    return next(iter(systems.values())) if systems else as_rows(results)


def _require_one_answer_each(rows: pd.DataFrame) -> None:
    asked = [name for name in ("model", "id", "context", "question", roles.SAMPLE) if name in rows.columns]
    answers = rows.drop_duplicates([*asked, *(name for name in ("prediction", "em") if name in rows.columns)])
    if len(twice := answers[answers.duplicated(asked)]):
        raise InputError(
            f"The table has two answers from {twice['model'].iloc[0]} to question {twice['id'].iloc[0]}. "
            "If they are two systems', name them apart, with qa.evaluate(..., name=) or .assign(model=...). "
            "If they are two samples from one, number them, with .assign(sample=...)."
        )
    if copies := len(rows) - len(answers):
        notice(f"The table repeats {counted(copies, 'row')}, and each copy is counted")


def _restored(column: pd.Series, name: str) -> pd.Series | None:
    """The column as it was before Parquet or `convert_dtypes` changed it, or None if it is unchanged."""
    name = str(name).removeprefix("before_")
    if name in roles.LIST_COLUMNS:
        types = set(map(type, column.tolist()))
        if str in types:
            raise InputError(
                f"The {name} column holds text in place of lists, as it does after a trip through CSV. "
                "Save the table with qa.save_results, and read it with qa.load_results."
            )
        if name == "alternatives" and any(map(_holds_objects, column.tolist())):
            return column.astype(object).map(as_pairs)
        if name == roles.GOLD_RANKS and np.ndarray in types:
            return column.map(lambda ranks: [None if pd.isna(at) else int(at) for at in ranks], na_action="ignore")
        has_nan = name in ("answers", "gold_passages") and not types <= {list, type(None)}
        if np.ndarray in types or column.dtype != object or has_nan:
            return pd.Series(list(map(_as_list, column.tolist())), column.index, object)
        return None
    if name in ("answerable", "grounded") and column.hasnans:
        return None if column.dtype == "boolean" else column.astype("boolean")
    if name in _TEXTS and column.hasnans:
        return column.fillna("")
    if getattr(column.dtype, "na_value", None) is pd.NA:
        return pd.Series([np.nan if cell is pd.NA else cell for cell in column.tolist()], column.index)
    return None


def _as_list(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray) else None if pd.isna(cell) is True else cell


def _holds_objects(alternatives: Any) -> bool:
    """Parquet keeps a runner-up as an object with two fields, since it has no pairs."""
    return isinstance(alternatives, list | np.ndarray) and len(alternatives) > 0 and isinstance(alternatives[0], dict)
