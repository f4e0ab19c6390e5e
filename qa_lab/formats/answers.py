"""One system's answer, from a file's fields or from what a function returned."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.formats.columns import as_number, as_text, is_blank
from qa_lab.formats.layouts import DETAILS, NAMES, PREDICTION_FILE_NAMES
from qa_lab.formats.passages import read_passages

_FIELDS = {
    "prediction": ("prediction", "prediction_text", "predicted_answer", "text", "answer", *NAMES["prediction"]),
    **{role: PREDICTION_FILE_NAMES[role] for role in ("passages", *DETAILS)},
}
_NOT_EXTRA = {"id", "end", *(name for names in _FIELDS.values() for name in names)}


def as_answer(id_: str, cells: Mapping[str, Any]) -> Answer:
    """From fields whose `prediction` is a text, an object with a text and its details, or a ranked list of those.

    None gives an `Unanswered`. An empty text or list abstains.
    """
    prediction = cells["prediction"]
    if isinstance(prediction, str) and cells.keys() <= {"id", "prediction"}:
        return Answer(id_, as_text(prediction, "prediction"))
    if isinstance(prediction, Mapping):
        extras = {str(name): value for name, value in prediction.items() if name not in _NOT_EXTRA}
        cells = {**cells, **_candidate(prediction), "extras": extras}
    if isinstance(cells["prediction"], list | np.ndarray):
        cells = {**cells, **_best_of([_candidate(item) for item in cells["prediction"]])}
    passages = read_passages(cells.get("passages"))
    extras = dict(cells["extras"]) if isinstance(cells.get("extras"), Mapping) else {}
    if cells["prediction"] is None or cells["prediction"] is pd.NA:
        return Unanswered(id_, passages=passages, extras=extras)
    start = as_number(cells.get("start"), "start")
    return Answer(
        id_,
        as_text(cells["prediction"], "prediction"),
        None if start is None else int(start),
        as_number(cells.get("confidence"), "confidence"),
        _runners_up(cells.get("alternatives")),
        as_number(cells.get("no_answer"), "no-answer probability"),
        passages,
        extras,
    )


def _candidate(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        return {"prediction": as_text(fields, "prediction")}
    found = {role: fields[name] for role, names in _FIELDS.items() for name in reversed(names) if name in fields}
    if "prediction" not in found and "passages" not in found:
        raise InputError(f"expected a prediction with a text or answer field. Received: {str(fields)[:80]}")
    return {"prediction": None} | found


def _best_of(ranked: list[dict[str, Any]]) -> dict[str, Any]:
    if not ranked:
        return {"prediction": ""}
    best = ranked[0] | {"alternatives": [(other["prediction"], other.get("confidence")) for other in ranked[1:]]}
    empty = [other.get("confidence") for other in ranked if len(ranked) > 1 and is_blank(other["prediction"])]
    return {"no_answer": empty[0]} | best if empty and empty[0] is not None else best


def _runners_up(alternatives: Any) -> list[tuple[str, float]]:
    if not isinstance(alternatives, list | np.ndarray):
        return []
    pairs = [item.values() if isinstance(item, Mapping) else item for item in alternatives]  # Parquet names the two
    try:
        return [(as_text(text, "runner-up"), as_number(confidence, "confidence") or 0.0) for text, confidence in pairs]
    except (TypeError, ValueError) as error:
        raise InputError(f"expected alternatives as [text, confidence] pairs ({error})") from error
