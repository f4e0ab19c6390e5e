"""The layouts in which benchmarks and tools nest their questions. This gives a row for each question."""

from collections.abc import Iterator
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import QUESTION_NAMES, Row, Schema
from qa_lab.formats.unanswerable import as_flag

_LISTS_OF_ROWS = ("results", "testCases", "test_cases", "predictions")  # RAGChecker's, DeepEval's, and people's own


def flatten(rows: list[Row], schema: Schema, source: object) -> Iterator[Row]:
    for place, cells in _unwrapped(*rows[0], schema, source) if len(rows) == 1 else rows:
        if isinstance(cells.get("data"), list):
            yield from _squad(cells, source)
        elif isinstance(cells.get("data"), dict) and "annotations" in cells:
            yield place, _label_studio(cells, place, schema, source)
        elif "paragraphs" in cells:
            yield from _article(cells, place, {}, source)
        elif "qas" in cells:
            yield from _passage(cells, place, {}, source)
        elif "qa_lab_results" in cells:  # saved results keep their header in the first row
            yield place, {name: cell for name, cell in cells.items() if name != "qa_lab_results"}
        elif list(cells) != ["header"]:
            yield place, cells


def _unwrapped(place: str, document: dict[str, Any], schema: Schema, source: object) -> Iterator[Row]:
    """The rows of a file that is a single object."""
    values = list(document.values())
    asked = [document[name] for name in (schema.chosen.get("question"), *QUESTION_NAMES) if name in document]
    if asked and isinstance(asked[0], list | dict):
        yield from _by_column(document, type(asked[0]), source)
    elif not asked and (keys := [key for key in _LISTS_OF_ROWS if isinstance(document.get(key), list)]):
        yield from _members(document, keys[0], "", source)
    elif values and all(
        isinstance(value, dict) and {"question", "answers"} <= value.keys() for value in values
    ):  # Pyserini's
        yield from ((f"id {id_}", {"id": id_} | cells) for id_, cells in document.items())
    else:
        yield place, document


def _by_column(document: dict[str, Any], kind: type, source: object) -> Iterator[Row]:
    """A list for each column, or, as pandas' `to_json` has it, an object from row labels to cells."""
    columns = {
        name: list(cells.values() if isinstance(cells, dict) else cells)
        for name, cells in document.items()
        if isinstance(cells, kind) and isinstance(cells, list | dict)
    }
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{len(cells)} in {name}" for name, cells in columns.items())
        raise InputError(f"{source}: expected columns of one length. Received: {lengths}")
    for number, cells in enumerate(zip(*columns.values(), strict=True), start=1):
        yield f"row {number}", dict(zip(columns, cells, strict=True))


def _label_studio(task: dict[str, Any], place: str, schema: Schema, source: object) -> dict[str, Any]:
    cells = {"id": task.get("id")} | task["data"]
    if "text" in cells and "context" not in schema.match(cells):
        cells["context"] = cells.pop("text")
    marked = [
        result["value"]
        for inner_place, annotation in _members(task, "annotations", f"{place}.", source)
        if not annotation.get("was_cancelled")
        for _, result in _members(annotation, "result", f"{inner_place}.", source)
        if isinstance(result.get("value"), dict) and "choices" not in result["value"]
    ]
    # A highlighted span is an object with a text and a start. Typed answers are a list of texts.
    golds = [gold for value in marked for gold in (value["text"] if isinstance(value.get("text"), list) else [value])]
    return cells | {schema.chosen.get("answers", "answers"): golds}


def _squad(document: dict[str, Any], source: object) -> Iterator[Row]:
    version = str(document.get("version")).removeprefix("v")
    declared = {"rules": version} if version in ("1.1", "2.0") else {}
    for place, article in _members(document, "data", "", source):
        if "paragraphs" in article:
            yield from _article(article, place, declared, source)
        else:
            yield place, article | declared


def _article(article: dict[str, Any], place: str, inherited: dict[str, Any], source: object) -> Iterator[Row]:
    for inner_place, passage in _members(article, "paragraphs", f"{place}.", source):
        yield from _passage(passage, inner_place, inherited | _scalars(article), source)


def _passage(passage: dict[str, Any], place: str, inherited: dict[str, Any], source: object) -> Iterator[Row]:
    shared = inherited | _scalars(passage)
    shared.pop("id", None)  # MRQA's names the passage
    for inner_place, question in _members(passage, "qas", f"{place}.", source):
        cells = shared | _scalars(question)
        if "qid" in cells:
            cells["id"] = cells.pop("qid")
        if as_flag(cells.pop("is_impossible", None)):
            cells["answers"] = []
        elif "answers" in question:
            cells["answers"] = question["answers"]
        if "detected_answers" in question:
            try:
                starts = {found["text"]: found["char_spans"][0][0] for found in question["detected_answers"]}
                cells["answer_starts"] = [starts.get(text) for text in cells.setdefault("answers", list(starts))]
            except (KeyError, IndexError, TypeError) as error:
                raise InputError(
                    f"{source}, {inner_place}: expected text and char_spans in detected_answers"
                ) from error
        yield inner_place, cells


def _members(parent: dict[str, Any], key: str, place: str, source: object) -> Iterator[Row]:
    members = parent.get(key)
    if not isinstance(members, list) or not all(isinstance(member, dict) for member in members):
        raise InputError(f"{source}, {place}{key}: expected a list of objects. Received: {str(members)[:40]}")
    return ((f"{place}{key}[{index}]", member) for index, member in enumerate(members))


def _scalars(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if not isinstance(value, (list, dict))}
