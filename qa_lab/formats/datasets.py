"""A dataset is a DataFrame with a row for each question. This builds one from anything, and checks it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.core.metrics import RULES
from qa_lab.core.protocol import Example
from qa_lab.core.text import is_unspaced
from qa_lab.formats.columns import PREDICTION_NAMES, Row, Schema, as_text, headers_of, is_blank, named, plain_name
from qa_lab.formats.downloads import dataset_path
from qa_lab.formats.extras import typed, typed_predictions
from qa_lab.formats.golds import NOT_FOUND, Gold, locate, read_golds
from qa_lab.formats.layouts import SCHEMA, SWAPPED, in_our_layout
from qa_lab.formats.nested import flatten
from qa_lab.formats.repeats import one_row_each
from qa_lab.formats.tables import read_rows, rows_of
from qa_lab.formats.unanswerable import is_flagged, markers_among

DataSource: TypeAlias = PathLike | pd.DataFrame | Iterable[Mapping[str, Any]]
COLUMNS = ["id", "title", "context", "question", "answers", "answer_starts", "rules"]
MAX_PASSAGE_CHARACTERS = 2_000_000


def load_dataset(
    source: DataSource = "starter", *, columns: Mapping[str, str] | None = None, rules: str | None = None
) -> pd.DataFrame:
    """Load `starter`, `squad/dev`, `squad/train`, `squad2/dev`, a file, a DataFrame or a `datasets.Dataset`.

    `columns` names unusual columns, as in `{"context": "Body"}`. Extra columns come through.
    `rules` chooses how answers are scored: `1.1`, `2.0`, or MLQA's for a language, such as `mlqa-de`.
    """
    schema = SCHEMA.choosing(columns)
    if isinstance(source, str | os.PathLike):
        path = dataset_path(os.fspath(source))
        name, rows = str(path), read_rows(path, schema)
    else:
        name, rows = "the dataset", rows_of(source, "the dataset")
    rows = list(flatten(rows, schema, name))
    _refuse_predictions(rows, schema, name)
    loaded_before = set(COLUMNS) <= set(headers_of(rows))
    rows = in_our_layout(rows, schema, name, loaded_before=loaded_before)
    if not rows:
        raise InputError(f"{name} has no questions")

    checker = _Checker(name, loaded_before, has_passages=any(not is_blank(cells.get("context")) for _, cells in rows))
    questions = one_row_each([(place, checker.checked(place, cells)) for place, cells in rows], name)
    checker.report()
    data = _as_frame(questions, name, retype=not isinstance(source, pd.DataFrame))
    data["rules"] = _rules_of(data, rules, name)
    if not (loaded_before and isinstance(source, pd.DataFrame)):
        _report_doubts(data, name)
    if isinstance(source, str | os.PathLike):
        data.attrs["dataset"] = {"name": os.fspath(source), "questions": len(data)}
    elif isinstance(source, pd.DataFrame):
        data.attrs = dict(source.attrs)
    return data


def examples_of(data: pd.DataFrame) -> list[Example]:
    return list(map(Example, data["id"].tolist(), data["context"].tolist(), data["question"].tolist()))


def prediction_column(data: pd.DataFrame) -> Any:
    """The column of a loaded dataset that holds a system's answers, or None. An `answer` here is not the gold."""
    return next(iter(named(data.columns, (*PREDICTION_NAMES, "answer"))), None)


def _refuse_predictions(rows: list[Row], schema: Schema, name: str) -> None:
    """A lone object with no known field is `{id: answer}`, unless a sentence in it looks like a question."""
    if len(rows) != 1 or not (cells := rows[0][1]) or schema.match(cells):
        return
    answers = [cell[0] if isinstance(cell, list) and cell else cell for cell in cells.values()]
    answers = [answer.get("text") if isinstance(answer, dict) else answer for answer in answers]
    if all(isinstance(answer, str) and not answer.endswith("?") for answer in answers):
        raise InputError(f"{name} looks like {{id: answer}} predictions, so {SWAPPED}")


@dataclass
class _Checker:
    """Checks each row, and keeps count of what it had to change."""

    name: str
    loaded_before: bool
    has_passages: bool
    repaired: int = 0
    overruled: list[str] = field(default_factory=list)
    markers: Counter[str] = field(default_factory=Counter)

    def checked(self, place: str, cells: dict[str, Any]) -> dict[str, Any]:
        id_ = ""
        try:
            id_ = as_text(cells.get("id"), "id").strip()
            context, question = self._context(cells), _checked_text(cells["question"], "question")
            golds, title = self._golds(cells, context, id_ or place), as_text(cells.get("title"), "title")
            rules = _rules_name(cells.get("rules"))
        except InputError as error:
            raise InputError(f"{self.name}, {place}{f' (id {id_})' if id_ else ''}: {error}") from error
        starts = [locate(text, claimed, context) for text, claimed in golds]
        self.repaired += sum(
            start not in (claimed, NOT_FOUND) for start, (_, claimed) in zip(starts, golds, strict=True)
        )
        if further := _further_answers(tuple(cells)):
            cells = {header: cell for header, cell in cells.items() if header not in further}
        values = (id_, title, context, question, [text for text, _ in golds], starts, rules)
        return cells | dict(zip(COLUMNS, values, strict=True))

    def report(self) -> None:
        if self.repaired:
            notice(
                f"{self.name}: {counted(self.repaired, 'answer offset')} worked out from the text (not given, or wrong)"
            )
        if self.markers:
            notice(f"{self.name}: read {some_of(self.markers)} as no answer, {counted(self.markers.total(), 'time')}")
        if self.overruled:
            notice(
                f"{self.name}: ignored the answer to {counted(len(self.overruled), 'question')} "
                f"flagged as unanswerable ({some_of(self.overruled)})"
            )

    def _context(self, cells: dict[str, Any]) -> str:
        if "context" not in cells:
            return ""
        if self.loaded_before and is_blank(cells["context"]):  # fine, unless a gold's offset shows that it had one
            golds = read_golds(cells["answers"], cells.get("answer_starts"), "")
            if not self.has_passages or all(start in (None, NOT_FOUND) for _, start in golds):
                return ""
        return _checked_text(cells["context"], "passage")

    def _golds(self, cells: dict[str, Any], context: str, label: str) -> list[Gold]:
        golds = read_golds(cells["answers"], cells.get("answer_starts"), context)
        golds += [
            gold for header in _further_answers(tuple(cells)) for gold in read_golds(cells[header], None, context)
        ]
        if self.loaded_before:
            return golds
        if golds and is_flagged(cells):
            self.overruled.append(label)
            return []
        if markers := markers_among([text for text, _ in golds], context):
            self.markers.update(markers)
        return [gold for gold in golds if gold[0] not in markers]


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


def _as_frame(questions: list[dict[str, Any]], name: str, *, retype: bool) -> pd.DataFrame:
    data = pd.DataFrame(questions)
    extras = [column for column in data if column not in COLUMNS]
    for column in extras:
        if column == prediction_column(data):
            cells = [question.get(column) for question in questions]
            data[column] = typed_predictions(data[column], cells, name, retype=retype)
        elif retype:
            data[column] = typed(data[column], data["answers"].tolist(), name)
    return data[COLUMNS + extras]


def _rules_name(cell: Any) -> str:
    rules = "" if is_blank(cell) else "2.0" if str(cell) == "2" else str(cell)
    if rules:
        require_choice("rules", rules, RULES)
    return rules


def _rules_of(data: pd.DataFrame, chosen: str | None, name: str) -> pd.Series | str:
    if chosen:
        return _rules_name(chosen)
    ids = data["id"][data["answers"].map(len).eq(0)]
    if len(ids) and data["rules"].eq("").any():
        notice(f"{name}: no answer for {counted(len(ids), 'question')} ({some_of(ids)}), so SQuAD 2.0's rules apply")
    return data["rules"].replace("", "2.0" if len(ids) else "1.1")


def _report_doubts(data: pd.DataFrame, name: str) -> None:
    absent = data["id"][data["context"].ne("") & data["answer_starts"].map(lambda starts: set(starts) == {NOT_FOUND})]
    if len(absent):
        notice(
            f"{name}: the answer is not in the passage for {counted(len(absent), 'question')} "
            f"({some_of(absent)}); scored by text, never trained on"
        )
    rows = zip(data["question"].tolist(), data["answers"].tolist(), data["rules"].tolist(), strict=True)
    if unspaced := sum(
        rules != "mlqa-zh" and is_unspaced(question) and any(map(is_unspaced, golds)) for question, golds, rules in rows
    ):
        notice(
            f"{name}: F1 is all or nothing for {counted(unspaced, 'question')} written without spaces. "
            'To compare Chinese by character, pass rules="mlqa-zh" to qa.load_dataset, or --rules mlqa-zh.'
        )
