"""A column as values that Parquet and JSON can both hold, with a description that turns them back."""

import json
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError

Description = dict[str, Any]
_LISTS = ("answers", "answer_starts", "passages")


def stored(column: pd.Series, *, ours: str | None = None) -> tuple[pd.Series, Description]:
    """`ours` is the column's name in the results table, if it is one of that table's own."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, described = stored(column.cat.categories.to_series())
        description = {"levels": as_json_values(levels), "of": described, "ordered": column.cat.ordered}
        return column.map(str, na_action="ignore").astype(object), {"form": "category"} | description
    if isinstance(column.dtype, pd.IntervalDtype):
        ends = column.map(lambda cell: f"{cell.left}|{cell.right}", na_action="ignore").astype(object)
        return ends, {"form": "interval", "dtype": str(column.dtype.subtype), "closed": column.dtype.closed}
    if column.dtype != object:
        return column, {"form": "plain", "dtype": str(column.dtype)}
    holds = pd.api.types.infer_dtype(column)
    blanks = {"blank_is_none": any(cell is None for cell in column.tolist())}
    if ours == "alternatives":
        return column.map(_as_objects, na_action="ignore"), {"form": "alternatives"} | blanks
    if holds == "date":
        return column, {"form": "date"} | blanks
    if ours in _LISTS or holds in ("string", "boolean", "empty"):
        return column, {"form": "object"} | blanks
    try:
        return column.map(lambda cell: json.dumps(cell, default=_from_numpy)), {"form": "json"}
    except TypeError as error:
        raise InputError(f"The column {column.name} can't be saved ({error}). Drop it, or make it text.") from error


def restored(cells: list[Any], description: Description) -> pd.Series:
    form, column = description["form"], pd.Series(cells, dtype=object)
    if form == "plain":
        return column.astype(description["dtype"])
    if form == "json":
        return pd.Series(map(json.loads, cells), dtype=object)
    if form == "interval":
        ends = column.str.split("|")
        left, right = (ends.str[side].astype(description["dtype"]) for side in (0, 1))
        return pd.Series(pd.IntervalIndex.from_arrays(left, right, description["closed"]))
    if form == "category":
        levels = restored(description["levels"], description["of"])
        codes = pd.Index([str(level) for level in levels]).get_indexer(column)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(levels), description["ordered"]))
    read = {"alternatives": as_pairs, "date": lambda cell: date.fromisoformat(str(cell))}.get(form, lambda cell: cell)
    blank = None if description["blank_is_none"] else np.nan
    return pd.Series([blank if cell is None else read(cell) for cell in cells], dtype=object)


def as_json_values(column: pd.Series) -> list[Any]:
    """Dates and lengths of time become text, and blanks null."""
    plain = bool | int | float | str | list
    return [
        None if blank else cell if isinstance(cell, plain) else str(cell)
        for cell, blank in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _as_objects(alternatives: list[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"text": text, "confidence": float(confidence)} for text, confidence in alternatives]


def as_pairs(alternatives: list[dict[str, Any]]) -> list[tuple[str, float]]:
    return [(other["text"], other["confidence"]) for other in alternatives]


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()
