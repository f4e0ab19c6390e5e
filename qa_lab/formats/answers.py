"""A system's answers, from a table's columns or from what a function returned."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.formats.columns import as_number, as_text, is_blank, unprint
from qa_lab.formats.layouts import DETAILS, LOADED, NAMES, PLAIN, PREDICTION_FILE_NAMES, RESULTS
from qa_lab.formats.passages import Ranked, with_names
from qa_lab.formats.paths import ABSENT
from qa_lab.formats.tables import Table

_FIELDS = {
    "prediction": ("prediction", "prediction_text", "predicted_answer", "text", "answer", *NAMES["prediction"]),
    **{role: PREDICTION_FILE_NAMES[role] for role in ("passages", "retrieved_ids", *DETAILS)},
}
_NOT_EXTRA = {"id", "end", *(name for names in _FIELDS.values() for name in names)}


def take_answers(table: Table, ids: list[str], ranked: list[Ranked]) -> list[Answer]:
    """An answer for each row, of a predictions file or of a dataset that holds its own."""
    needs_one = "prediction" in table.headers and table.layout is not RESULTS
    texts = [None if cell is ABSENT else cell for cell in table.take("prediction")]
    if table.is_sheet and table.layout in (PLAIN, LOADED):
        # Beside golds a list is the answer's text. But pandas prints a pipeline's dict, and no model writes so.
        texts = [_unprinted(text) if table.layout is PLAIN or str(text).startswith("{'") else text for text in texts]
    columns = {"prediction": texts} | {role: table.take(role) for role in (*DETAILS, "extras") if role in table.headers}
    fields = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    if table.layout is RESULTS:
        fields = table.each(_as_first_given, fields, [cells for _, cells in table.rows])
    answers = with_passages(table.each(as_answer, ids, fields), ranked)
    if needs_one and all(isinstance(answer, Unanswered) and not answer.passages for answer in answers):
        raise InputError(f"{table.name}: every prediction is null, so there is nothing to score")
    if blank := [id_ for id_, text in zip(ids, texts, strict=True) if isinstance(text, float) and text != text]:
        notice(
            f"{table.name}: read NaN, which pandas gives for a blank cell, as an empty answer to "
            f"{counted(len(blank), 'question')} ({some_of(blank)}). If those are missing, drop their rows."
        )
    return answers


def with_passages(answers: list[Answer], given: list[Ranked]) -> list[Answer]:
    """A system that never says what it read has read the passages that came with its questions."""
    if any(answer.passages is not None for answer in answers):
        return answers
    pairs = zip(answers, given, strict=True)
    return [answer if passages is None else replace(answer, passages=passages) for answer, passages in pairs]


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
    passages = with_names(cells.get("passages"), cells.get("retrieved_ids"))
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


def _as_first_given(fields: dict[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
    """A results table shows a missing answer as an empty text, and has offsets that the system never gave."""
    text = as_text(fields["prediction"], "prediction")
    start = fields.get("start") if str(row.get("position_inferred")) == "False" else None
    return fields | {"prediction": None if row.get("kind") == "missing" and is_blank(text) else text, "start": start}


def _unprinted(prediction: Any) -> Any:
    """A printed list of answers, or an object with a text. Any other text, however odd, is the system's own."""
    with suppress(InputError):
        value = unprint(prediction, "prediction")
        if isinstance(value, list | dict) and not isinstance(as_answer("", {"prediction": value}), Unanswered):
            return value
    return prediction


def _candidate(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        return {"prediction": as_text(fields, "prediction")}
    found = {role: fields[name] for role, names in _FIELDS.items() for name in reversed(names) if name in fields}
    if not found.keys() & {"prediction", "passages", "retrieved_ids"}:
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
