"""Predictions that were made elsewhere: files, dicts and tables."""

import json
import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Answer
from qa_lab.core.writing import write_atomically
from qa_lab.formats.columns import Row, Schema, as_number, as_text, is_blank
from qa_lab.formats.tables import read_rows, rows_of, with_roles

SWAPPED = "If this is the dataset, the arguments are swapped: the dataset comes first."
SCHEMA = Schema(
    {
        "id": ("id", "qid", "question_id"),
        "prediction": ("prediction", "prediction_text", "predicted_answer"),
        "start": ("prediction_start", "start"),
        "confidence": ("confidence", "probability", "score"),
        "no_answer": ("no_answer", "no_answer_probability"),
    },
    required=("id", "prediction"),
    advice=SWAPPED,
)


def load_predictions(source: Any) -> dict[str, Answer]:
    if isinstance(source, str | os.PathLike):
        name, rows = os.fspath(source), read_rows(Path(source).expanduser(), SCHEMA)
    else:
        name = "the predictions"
        rows = [("", dict(source))] if isinstance(source, Mapping | pd.Series) else rows_of(source, name)
    if any(isinstance(cells.get(key), list) for _, cells in rows[:2] for key in ("data", "qas")):
        raise InputError(f"{name} holds questions, not predictions. {SWAPPED}")
    if len(rows) == 1 and "id" not in SCHEMA.match(islice(rows[0][1], 100)):  # its keys are ids, not headers
        rows = [(f"id {id_}", {"id": id_, "prediction": value}) for id_, value in rows[0][1].items()]
    return _answers(with_roles(rows, SCHEMA, name), name)


def _answers(rows: Iterable[Row], name: str) -> dict[str, Answer]:
    answers, places = {}, dict[str, str]()
    for place, cells in rows:
        try:
            if not (id_ := as_text(cells["id"], "id").strip()):
                raise InputError("the id is empty")
            if id_ in places:
                raise InputError(f"duplicate id {id_}, first seen at {places[id_]}")
            answers[id_], places[id_] = as_answer(id_, cells), place
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
    return answers


def as_answer(id_: str, cells: Mapping[str, Any]) -> Answer:
    """From fields whose `prediction` is a text, an object with a text and its details, or a ranked list of those."""
    prediction = cells["prediction"]
    if isinstance(prediction, str) and cells.keys() <= {"id", "prediction"}:
        return Answer(id_, as_text(prediction, "prediction"))
    first = prediction[0] if isinstance(prediction, list) and prediction else prediction
    if isinstance(first, Mapping):
        ranked = [_candidate(fields) for fields in (prediction if isinstance(prediction, list) else [prediction])]
        best = ranked[0] | {"alternatives": [(other["prediction"], other.get("confidence")) for other in ranked[1:]]}
        empty = [other.get("confidence") for other in ranked if len(ranked) > 1 and is_blank(other["prediction"])]
        cells = {**cells, **({"no_answer": empty[0]} if empty else {}), **best}
    start = as_number(cells.get("start"), "start")
    alternatives = cells.get("alternatives")
    try:
        runners_up = [
            (as_text(text, "runner-up"), as_number(confidence, "confidence") or 0.0)
            for text, confidence in (alternatives if isinstance(alternatives, list) else [])
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"expected alternatives as [text, confidence] pairs ({error})") from error
    return Answer(
        id_,
        as_text(cells["prediction"], "prediction"),
        None if start is None else int(start),
        as_number(cells.get("confidence"), "confidence"),
        runners_up,
        as_number(cells.get("no_answer"), "no-answer probability"),
    )


def _candidate(fields: Any) -> dict[str, Any]:
    names = {**SCHEMA.names, "prediction": (*SCHEMA.names["prediction"], "text", "answer")}
    found = {
        role: fields[name]
        for role in names
        for name in reversed(names[role])
        if isinstance(fields, Mapping) and name in fields
    }
    if "prediction" not in found:
        raise InputError(f"expected a prediction with a text or answer field. Received: {str(fields)[:80]}")
    return found


def write_predictions(answers: Mapping[str, str], path: PathLike) -> None:
    """The official format, `{id: answer}`."""
    write_atomically(Path(path), json.dumps(answers, indent=0).encode())
