"""Predictions that were made elsewhere: files, dicts, tables, and a dataset's own column."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, to_read
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.core.writing import write_file
from qa_lab.formats.answers import DETAILS, as_answer
from qa_lab.formats.columns import (
    ANSWER_NAMES,
    GOLD_NAMES,
    ID_NAMES,
    PASSAGES_NAMES,
    PREDICTION_NAMES,
    QUESTION_NAMES,
    Row,
    Schema,
    as_number,
    as_text,
    headers_of,
    named,
)
from qa_lab.formats.datasets import prediction_column
from qa_lab.formats.files import read_bytes
from qa_lab.formats.layouts import SWAPPED
from qa_lab.formats.matching import with_ids
from qa_lab.formats.nested import flatten
from qa_lab.formats.passages import passages_header, passages_in, read_passages
from qa_lab.formats.printed import unprint
from qa_lab.formats.tables import read_rows, rows_of, with_roles

SAVED_ANSWERS_FORMAT = 2
_IDS = (*ID_NAMES, "query_id")
_ATTACH_SCORES = "Give the predictions themselves, and attach these with no_answer=, or --no-answer."
_SCORE_NAMES = (*DETAILS["no_answer"], "na_prob", "null_odds")


def _advice(headers: list[Any]) -> str:
    return f"These look like no-answer scores. {_ATTACH_SCORES}" if named(headers, _SCORE_NAMES) else ""


_ANY_PREDICTIONS = Schema(  # enough to find a sheet's header
    {
        "id": (*_IDS, *QUESTION_NAMES),
        "prediction": (*PREDICTION_NAMES, *ANSWER_NAMES, "text", *GOLD_NAMES, *PASSAGES_NAMES),
    },
    required=("id", "prediction"),
    advice=_advice,
)
_SCORES = Schema({"id": _IDS, "no_answer": (*_SCORE_NAMES, "score")}, required=("id", "no_answer"))


def load_predictions(source: Any, data: pd.DataFrame | None = None) -> dict[str, Answer]:
    """`data`, the loaded questions, gives ids to predictions that have only their question."""
    name, rows = _read(source, _ANY_PREDICTIONS, "the predictions")
    if any(isinstance(cells.get(key), list) for _, cells in rows[:2] for key in ("data", "qas")):
        raise InputError(f"{name} holds questions, not predictions. If this is the dataset, {SWAPPED}.")
    rows = list(flatten(rows, _ANY_PREDICTIONS, name))
    if _is_by_id(rows):
        _refuse_scores(rows[0][1], data, name)
        return _answers(((f"id {id_}", {"id": id_, "prediction": value}) for id_, value in rows[0][1].items()), name)
    headers = headers_of(rows)
    if {"model", "content", "prediction"} <= set(headers):
        return _answers(_saved_answers(rows, name), name)
    if not rows:
        return {}
    _ANY_PREDICTIONS.require(headers, f"{name}, {rows[0][0]}")
    ranked = passages_header(rows)
    if ranked is None and (unread := named(headers, PASSAGES_NAMES)):
        notice(f"{name}: ignored {unread[0]}. Expected lists of passages, as texts or as objects with a text field.")
    texts = _prediction_names(headers, name, has_passages=ranked is not None)
    schema = Schema({"id": _IDS, "prediction": texts, **DETAILS}, required=("prediction",) if texts else ())
    rows = list(with_roles(rows, schema, name))
    if not named(headers, _IDS):
        rows = with_ids(rows, data, name)
    if are_results := {"em", "kind"} <= set(headers):  # there, a missing answer has an empty text too
        rows = [(place, cells) for place, cells in rows if cells.get("kind") != "missing"]
    return _answers(rows, name, ranked, unprinted=not are_results)


def own_predictions(data: pd.DataFrame) -> dict[str, Answer] | None:
    """The predictions that a loaded dataset carries, with their passages, or None if it has none."""
    if (header := prediction_column(data)) is None:
        return None
    # In a dataset, `start` and `score` are as likely to be the gold's offset and someone's metric.
    details = Schema(DETAILS, ()).match(column for column in data.columns if column not in ("start", "score"))
    columns = {"id": "id", "prediction": header, **details, **{name: name for name in named(data, ["alternatives"])}}
    table = pd.DataFrame({role: data[column] for role, column in columns.items()})
    name = data.attrs.get("dataset", {}).get("name", "the dataset")
    if header == "answer":
        notice(f"{name}: the column answer is scored as the predictions")
    rows = rows_of(table.assign(passages=passages_in(data)).reset_index(drop=True), name)
    return _answers(rows, name, "passages", unprinted="kind" not in data.columns)


def load_no_answer_scores(source: Any) -> dict[str, float]:
    """From the official `na_prob.json`, transformers' `null_odds.json`, a dict or a table."""
    name, rows = _read(source, _SCORES, "the no-answer scores")
    if _is_by_id(rows):
        rows = [(f"id {id_}", {"id": id_, "no_answer": value}) for id_, value in rows[0][1].items()]
    scores = {}
    for place, cells in with_roles(rows, _SCORES, name):
        try:
            if (number := as_number(cells["no_answer"], "no-answer score")) is not None:
                scores[as_text(cells["id"], "id").strip()] = number
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
    return scores


def write_predictions(answers: Mapping[str, str], path: PathLike) -> None:
    """The official format, `{id: answer}`."""
    content = json.dumps(answers, indent=0).encode()
    write_file(Path(path).expanduser(), content, kind="an {id: answer} file", may_replace=holds_only_answers)


def holds_only_answers(path: Path) -> bool:
    old = json.loads(read_bytes(path))
    are_texts = isinstance(old, dict) and all(isinstance(value, str) for value in old.values())
    return are_texts and not named(old, (*ID_NAMES, *QUESTION_NAMES))  # a JSON Lines file of one row is not one


def _read(source: Any, schema: Schema, what: str) -> tuple[str, list[Row]]:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source), read_rows(to_read(source), schema)
    return what, rows_of(dict(source) if isinstance(source, pd.Series) else source, what)


def _is_by_id(rows: list[Row]) -> bool:
    """Whether this is a single object whose keys are ids, not headers."""
    keys = list(islice(rows[0][1], 100)) if rows else []
    return len(rows) == 1 and not named(keys, _IDS) and bool(_ANY_PREDICTIONS.missing(keys))


def _refuse_scores(by_id: Mapping[Any, Any], data: pd.DataFrame | None, name: str) -> None:
    values = list(by_id.values())
    if not all(isinstance(value, int | float) for value in values) or not any(value % 1 > 0 for value in values):
        return
    golds = {} if data is None else dict(zip(data["id"], data["answers"], strict=True))
    if not any(as_text(value, "prediction") in golds.get(str(id_), ()) for id_, value in by_id.items()):
        raise InputError(
            f"{name} has only numbers ({some_of(values, 3)}), which look like no-answer scores, not answers. "
            f"{_ATTACH_SCORES} If they are answers, give them as text."
        )


def _saved_answers(rows: list[Row], name: str) -> list[Row]:
    for place, cells in rows:
        if isinstance(version := cells.get("format"), int) and version > SAVED_ANSWERS_FORMAT:
            raise InputError(f"{name}, {place}: saved answers in format {version} need a newer qa_lab")
    answered = {str(cells.get("id")): (place, cells) for place, cells in rows if not cells.get("failed")}
    return list(with_roles(answered.values(), Schema({"id": _IDS, **DETAILS}, required=("id",)), name))


def _prediction_names(headers: list[Any], name: str, *, has_passages: bool) -> tuple[str, ...]:
    """The names that the predictions' column may have. A retriever's output has none."""
    if named(headers, PREDICTION_NAMES):
        return PREDICTION_NAMES
    # Beside its question, an `answer` is the gold, unless something shows that it is a system's.
    is_systems = not named(headers, QUESTION_NAMES) or named(headers, (*GOLD_NAMES, "answers", *DETAILS["confidence"]))
    names = ("answer", "answer_text", "text") if named(headers, QUESTION_NAMES) else (*ANSWER_NAMES, "text")
    if is_systems and named(headers, names):
        return names
    if has_passages and not named(headers, ["answer"]):
        return ()
    raise InputError(
        f"{name} has no column of predictions, only {some_of(headers, 10)}. If one of those holds them, "
        f"call it prediction. If this is the dataset, {SWAPPED}."
    )


def _answers(rows: Iterable[Row], name: str, ranked: Any = "passages", *, unprinted: bool = False) -> dict[str, Answer]:
    """`ranked` is the column of passages. With `unprinted`, a prediction may be a list that was printed into a cell."""
    answers, places, blank = {}, dict[str, str](), []
    for place, cells in rows:
        try:
            if not (id_ := as_text(cells.get("id"), "id").strip()):
                raise InputError("the id is empty")
            if id_ in places:
                raise InputError(f"duplicate id {id_}, first seen at {places[id_]}")
            places[id_], prediction = place, cells.get("prediction")
            fields = cells | {"prediction": _as_ranked(prediction) if unprinted else prediction}
            answer = as_answer(id_, fields | {"passages": read_passages(cells.get(ranked), ranked)})
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
        if isinstance(prediction, float) and prediction != prediction:
            blank.append(id_)
        if not isinstance(answer, Unanswered) or answer.passages is not None:
            answers[id_] = answer
    if blank:
        notice(
            f"{name}: read NaN, which pandas gives for a blank cell, as an empty answer to "
            f"{counted(len(blank), 'question')} ({some_of(blank)}). If those are missing, drop their rows."
        )
    return answers


def _as_ranked(prediction: Any) -> Any:
    """A printed list of answers, or an object with a text. Any other text, however odd, is the system's own."""
    with suppress(InputError):
        value = unprint(prediction, "prediction")
        if isinstance(value, list | dict) and not isinstance(as_answer("", {"prediction": value}), Unanswered):
            return value
    return prediction
