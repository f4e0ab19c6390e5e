"""Retrieved passages and gold ones, as texts, ids, titles or the objects of any of several tools."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Retrieved, plain_passage
from qa_lab.core.text import is_label
from qa_lab.formats.columns import LISTS, as_flag, as_list, as_number, as_text, is_blank, looks_printed, named, unprint
from qa_lab.formats.layouts import LOADED, NAMES, PLAIN
from qa_lab.formats.paths import ABSENT
from qa_lab.formats.tables import Table

Ranked = list[Retrieved] | None  # None says that nothing is known, which is not the same as none found
SEPARATOR = "\n\n"
_FIELDS = {
    "text": ("text", "content", "contents", "page_content", "passage", "context", "paragraph_text"),
    "title": ("title",),
    "id": ("id", "docid", "doc_id", "document_id", "passage_id", "pid"),
    "score": ("score", "retrieval_score", "relevance_score"),
}
_RETRIEVED_ANYWAY = ("retrieved_contexts", "retrieved_context", "reference_contexts")


def take_passages(table: Table) -> tuple[list[Ranked] | None, list[list[Retrieved]]]:
    """Each row's ranked passages, if the table has any, and those of them that are marked as the right ones."""
    cells = _take_lists(table, "passages")
    if all(cell is ABSENT for cell in cells) and "retrieved_ids" not in table.headers:
        return None, [[] for _ in cells]
    ranked = table.each(with_names, cells, table.take("retrieved_ids"))
    marked = table.each(_marked, cells)
    listed = [passage for passages in ranked for passage in passages or ()]
    if any("has_answer" in passage for passage in listed):
        ranked = [passages and [{"has_answer": None} | passage for passage in passages] for passages in ranked]
    # A file that lists only the right passages is a dataset in a retriever's layout.
    is_retrieval = len(listed) > sum(map(len, marked)) if listed else [] in ranked
    return ranked if is_retrieval else None, marked


def take_gold_passages(table: Table, marked: list[list[Retrieved]]) -> tuple[list[list[Retrieved]], list[str]]:
    """The passages that each row should have been given, and whether it needs all of them or any."""
    cells = _take_lists(table, "gold_passages")
    items = [item for cell in cells for item in as_list(cell)]
    labels = sum(isinstance(item, str) and is_label(item) for item in items)
    if table.layout in (PLAIN, LOADED) and labels > len(items) / 2:  # ids or titles, in the place of texts
        listed = table.each(lambda names: with_names(None, names, names), cells)
    else:
        listed = table.each(with_names, cells, table.take("gold_passage_ids"), table.take("gold_passage_titles"))
    usual = table.layout.passages_needed or ("all" if any(listed) else "any")
    golds = [passages or found for passages, found in zip(listed, marked, strict=True)]
    if not any(golds):
        return golds, []
    return golds, table.each(lambda cell: _needed(cell, usual), table.take("passages_needed"))


def passages_in(data: pd.DataFrame) -> list[Ranked]:
    """Each row's ranked passages, in a loaded dataset. A user's own column of that name doesn't count."""
    lists = [cell if isinstance(cell, list) else None for cell in data.get("passages", [None] * len(data))]
    first = next((cell[0] for cell in lists if cell), None)
    are_ours = first is None or (isinstance(first, dict) and first.keys() >= _FIELDS.keys())
    return lists if are_ours else [None] * len(data)


def joined(passages: Iterable[Retrieved]) -> str:
    """The text that a reader is given."""
    return SEPARATOR.join(passage["text"] for passage in passages)


def read_passages(cell: Any) -> Ranked:
    if is_blank(cell):
        return None
    cell = unprint(cell, "list of passages")
    if isinstance(cell, Mapping) or not isinstance(cell, Iterable):
        raise InputError(f"expected the passages to be a list. Received: the {type(cell).__name__} {str(cell)[:60]}")
    return list(map(_passage, [cell] if isinstance(cell, str) else cell))


def _take_lists(table: Table, role: str) -> list[Any]:
    """A usual name is not enough to give a column this role: it must hold lists of passages."""
    if role not in table.declared:
        table.headers.pop(role, None)
        for header in named(table.cells, NAMES[role]):
            cells = [cell for cell in table.cells[header] if not is_blank(cell)]
            if cells and (named([header], _RETRIEVED_ANYWAY) or all(map(_may_be_passages, cells))):
                table.headers[role] = header
                break
    return table.each(lambda cell: unprint(cell, "list of passages"), table.take(role))


def _may_be_passages(cell: Any) -> bool:
    if isinstance(cell, str):
        return looks_printed(cell) and cell.lstrip().startswith("[") and not cell.lstrip("[ ")[:1].isdigit()
    if not isinstance(cell, LISTS):
        return False
    return not len(cell) or isinstance(cell[0], str) or _is_passage(_fields_of(cell[0]))


def with_names(cell: Any, ids: Any, titles: Any = None) -> Ranked:
    """Passages from parallel lists. Beside texts, a list of another length names something else, such as documents."""
    passages = read_passages(cell)
    for key, given, separators in (("id", ids, r"[;|,]"), ("title", titles, r"[;|]")):
        if is_blank(given):
            continue
        given = unprint(given, f"list of {key}s")
        items = re.split(separators, given) if isinstance(given, str) else as_list(given)
        names = [as_text(item, f"passage's {key}").strip() for item in items]
        known = {str(passage.get(key)): passage for passage in passages or ()}
        if "" not in known:  # there are no passages yet, or the names choose among them
            passages = [known.get(name) or _passage({key: name}) for name in names]
        elif passages and len(names) == len(passages):
            passages = [_passage({**passage, key: name}) for passage, name in zip(passages, names, strict=True)]
    return passages


def _needed(cell: Any, usual: str) -> str:
    if (needed := usual if is_blank(cell) else str(cell).strip().lower()) not in ("all", "any"):
        raise InputError(f"expected passages_needed to be all or any. Received: {cell!r}")
    return needed


def _marked(cell: Any) -> list[Retrieved]:
    objects = (item for item in as_list(cell) if isinstance(item, dict))
    return [_passage(item) for item in objects if item.get("isgold") or item.get("is_supporting")]


def _is_ours(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() != _FIELDS.keys():
        return False
    score = item["score"]
    are_texts = type(item["text"]) is type(item["title"]) is type(item["id"]) is str
    return are_texts and (score is None or (type(score) is float and math.isfinite(score)))


def _is_passage(fields: Mapping[str, Any]) -> bool:
    return any(_field(fields, role) is not None for role in ("text", "id", "title"))


def _passage(item: Any) -> Retrieved:
    if isinstance(item, str):
        return plain_passage(as_text(item, "passage"))
    if _is_ours(item):
        return item
    fields = _fields_of(item)
    text, title, id_ = _field(fields, "text"), _field(fields, "title"), _field(fields, "id")
    if text is title is id_ is None:
        raise InputError(f"expected a passage to be a text, or to have a text, id or title. Received: {str(item)[:80]}")
    text, title, id_ = as_text(text, "passage"), as_text(title, "passage's title"), as_text(id_, "passage's id")
    if "docid" in fields and not title and text.count("\n") == 1:  # Pyserini puts the title on the first line
        title, text = text.split("\n")
        title = title.strip('"')
    passage = Retrieved(text=text, title=title, id=id_, score=as_number(_field(fields, "score"), "passage's score"))
    if "has_answer" in fields or "hasanswer" in fields:
        passage["has_answer"] = as_flag(fields.get("has_answer", fields.get("hasanswer")))
    return passage


def _fields_of(item: Any) -> Mapping[str, Any]:
    """From a dict, a (passage, score) pair, or a library's document object with its metadata."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], float | np.floating):
        return {**({"text": item[0]} if isinstance(item[0], str) else _fields_of(item[0])), "score": item[1]}
    fields = item if isinstance(item, dict | Mapping) else getattr(item, "__dict__", {})
    metadata = fields.get("metadata") or fields.get("meta")
    return {**metadata, **fields} if metadata and isinstance(metadata, Mapping) else fields


def _field(fields: Mapping[str, Any], role: str) -> Any:
    for name in _FIELDS[role]:
        if fields.get(name) is not None:
            return fields[name]
    return None
