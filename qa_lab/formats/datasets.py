"""A dataset is a DataFrame with a row for each question. This builds one from anything, and checks it."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias

import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.core.protocol import Example
from qa_lab.formats.columns import Row, Schema, as_text, is_blank, plain_name
from qa_lab.formats.downloads import dataset_path
from qa_lab.formats.golds import NOT_FOUND, locate, read_golds
from qa_lab.formats.nested import flatten
from qa_lab.formats.tables import read_rows, rows_of, with_roles

DataSource: TypeAlias = PathLike | pd.DataFrame | Iterable[Mapping[str, Any]]
COLUMNS = ["id", "title", "context", "question", "answers", "answer_starts", "rules"]
MAX_PASSAGE_CHARACTERS = 50_000

SCHEMA = Schema(
    {
        "id": ("id", "qid", "question_id"),
        "title": ("title",),
        "context": ("context", "passage", "paragraph"),
        "question": ("question",),
        "answers": ("answers", "answer", "answer_text", "gold", "gold_answer", "answer_1", "answer1"),
        "answer_starts": ("answer_starts", "answer_start"),
    },
    required=("context", "question", "answers"),
    advice='Name other columns with columns={"context": "Body"}, or --column context=Body. '
    "If these are predictions, the arguments are swapped: the dataset comes first.",
)


def load_dataset(source: DataSource = "starter", *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Load `starter`, `squad/dev`, `squad/train`, `squad2/dev`, a file, a DataFrame or a `datasets.Dataset`.

    `columns` names unusual columns, as in `{"context": "Body"}`. Extra columns come through.
    """
    schema = SCHEMA.choosing(columns)
    if isinstance(source, str | os.PathLike):
        path = dataset_path(os.fspath(source))
        name, rows = str(path), read_rows(path, schema)
    else:
        name, rows = "the dataset", rows_of(source, "the dataset")
    if (
        len(rows) == 1
        and all(isinstance(cell, str) for cell in rows[0][1].values())
        and name.endswith(".json")
        and not schema.match(rows[0][1])
    ):
        raise InputError(
            f"{name} looks like {{id: answer}} predictions, so the arguments are swapped: the dataset comes first"
        )
    loaded_before = isinstance(source, pd.DataFrame) and set(COLUMNS) <= set(source.columns)
    data = pd.DataFrame(_questions(with_roles(flatten(rows, name), schema, name), name, quiet=loaded_before))
    if data.empty:
        raise InputError(f"{name} has no questions")
    unanswerable = data["answers"].map(len).eq(0)
    if data["rules"].eq("").any():
        data["rules"] = data["rules"].replace("", "2.0" if unanswerable.any() else "1.1")
        if unanswerable.any():
            ids = data["id"][unanswerable]
            notice(
                f"{name}: no answer for {counted(len(ids), 'question')} ({some_of(ids)}), so SQuAD 2.0's rules apply"
            )
    extras = [column for column in data if column not in COLUMNS]
    if not isinstance(source, pd.DataFrame):
        data[extras] = data[extras].apply(_numbers_if_lossless)
    return data[COLUMNS + extras]


def examples_of(data: pd.DataFrame) -> list[Example]:
    return list(map(Example, data["id"].tolist(), data["context"].tolist(), data["question"].tolist()))


def content_hash(context: str, question: str) -> str:
    return hashlib.sha256(json.dumps([context, question]).encode()).hexdigest()[:16]


def _questions(rows: Iterable[Row], name: str, *, quiet: bool) -> list[dict[str, Any]]:
    questions, places, repeats = [], dict[str, str](), Counter[str]()
    repaired, absent = 0, []
    for place, cells in rows:
        id_ = ""
        try:
            id_ = as_text(cells.get("id"), "id").strip()
            question, moved = _question(cells)
        except InputError as error:
            raise InputError(f"{name}, {place}{f' (id {id_})' if id_ else ''}: {error}") from error
        if not id_:
            id_ = content_hash(question["context"], question["question"])
            repeats[id_] += 1
            id_ += f"-{repeats[id_]}" if repeats[id_] > 1 else ""
        if id_ in places:
            raise InputError(f"{name}, {place}: duplicate id {id_}, first seen at {places[id_]}")
        places[id_] = place
        repaired += moved
        if set(question["answer_starts"]) == {NOT_FOUND}:
            absent.append(id_)
        questions.append(question | {"id": id_})
    if repaired:
        notice(f"{name}: {counted(repaired, 'answer offset')} worked out from the text (not given, or wrong)")
    if absent and not quiet:
        notice(
            f"{name}: the answer is not in the passage for {counted(len(absent), 'question')} "
            f"({some_of(absent)}); scored by text, never trained on"
        )
    return questions


def _question(cells: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """A checked row, and how many of its offsets had to be repaired."""
    texts = {
        "context": _checked_text(cells["context"], "passage"),
        "question": _checked_text(cells["question"], "question"),
    }
    golds = read_golds(cells["answers"], cells.get("answer_starts"), texts["context"])
    if further := _further_answers(tuple(cells)):
        golds += [gold for header in further for gold in read_golds(cells[header], None, texts["context"])]
        cells = {header: cell for header, cell in cells.items() if header not in further}
    starts = [locate(text, claimed, texts["context"]) for text, claimed in golds]
    rules = "" if is_blank(cells.get("rules")) else str(cells["rules"])
    rules = "2.0" if rules == "2" else rules
    if rules:
        require_choice("rules", rules, ("1.1", "2.0"))
    checked = {
        "title": as_text(cells.get("title"), "title"),
        "answers": [text for text, _ in golds],
        "answer_starts": starts,
        "rules": rules,
    }
    return cells | texts | checked, sum(
        start not in (claimed, NOT_FOUND) for start, (_, claimed) in zip(starts, golds, strict=True)
    )


def _checked_text(cell: Any, what: str) -> str:
    text = as_text(cell, what)
    if is_blank(text):
        raise InputError(f"the {what} is empty")
    if len(text) > MAX_PASSAGE_CHARACTERS:
        raise InputError(f"the {what} has {len(text):,} characters, over the limit of {MAX_PASSAGE_CHARACTERS:,}")
    return text


@cache
def _further_answers(headers: tuple[str, ...]) -> list[str]:
    return [header for header in headers if re.fullmatch(r"answer_?\d+", plain_name(header))]


def _numbers_if_lossless(column: pd.Series) -> pd.Series:
    """A sheet's column of years can be sliced as numbers, while `007` stays text."""
    filled = column[~column.map(is_blank)]
    is_number = (isinstance(cell, str) and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", cell) for cell in filled)
    return pd.to_numeric(column, errors="coerce") if len(filled) and all(is_number) else column
