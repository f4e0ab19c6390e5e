"""SQuAD and MRQA keep questions under their passage. This gives a row for each question."""

from collections.abc import Iterator
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row


def flatten(rows: list[Row], source: object) -> Iterator[Row]:
    for place, cells in rows:
        if isinstance(cells.get("data"), list):
            yield from _squad(cells, source)
        elif "paragraphs" in cells:
            yield from _article(cells, place, {}, source)
        elif "qas" in cells:
            yield from _passage(cells, place, {}, source)
        elif list(cells) != ["header"]:
            yield place, cells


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
        if cells.pop("is_impossible", False) is True:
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
