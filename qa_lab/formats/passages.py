"""Retrieved passages, as texts or as the objects of any of several tools."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Retrieved
from qa_lab.formats.columns import PASSAGES_NAMES, Row, as_number, as_text, headers_of, is_blank, named, plain_name
from qa_lab.formats.printed import looks_printed, unprint

_FIELDS = {
    "text": ("text", "content", "contents", "page_content", "passage", "context"),
    "title": ("title",),
    "id": ("id", "docid", "doc_id", "document_id", "passage_id", "pid"),
    "score": ("score", "retrieval_score", "relevance_score"),
}
_DEEPEVAL_NAMES = ("retrieval_context", "retrievalcontext")  # its CSV puts a bar between passages
_RETRIEVED_ANYWAY = (*_DEEPEVAL_NAMES, "retrieved_contexts", "retrieved_context")


def passages_in(data: pd.DataFrame) -> list[list[Retrieved] | None] | None:
    """Each row's ranked passages, if the loaded dataset has any. A user's own column of that name doesn't count."""
    cells = data["passages"].tolist() if "passages" in data.columns else []
    lists = [cell if isinstance(cell, list) else None for cell in cells]
    first = next((cell[0] for cell in lists if cell), None)
    return lists if (first is None or _is_ours(first)) and any(cell is not None for cell in lists) else None


def passages_header(rows: list[Row]) -> Any:
    """The column that holds ranked passages, or None. A usual name is not enough: it must hold lists of texts."""
    for header in named(headers_of(rows), PASSAGES_NAMES):
        cells = [cell for _, row in rows if not is_blank(cell := row.get(header))]
        if cells and (plain_name(header) in _RETRIEVED_ANYWAY or all(map(_may_be_passages, cells))):
            return header
    return None


def read_passages(cell: Any, header: Any = "passages") -> list[Retrieved] | None:
    """Passages in rank order. A blank cell gives None: nothing is known, which is not the same as none found."""
    if is_blank(cell):
        return None
    cell = unprint(cell, "list of passages")
    if isinstance(cell, str):
        cell = cell.split("|") if plain_name(header) in _DEEPEVAL_NAMES else [cell]
    if isinstance(cell, Mapping) or not isinstance(cell, Iterable):
        raise InputError(f"expected the passages to be a list. Received: the {type(cell).__name__} {str(cell)[:60]}")
    return list(map(_passage, cell))


def marked_as_right(cell: Any) -> list[Retrieved]:
    """The passages that carry `isgold`."""
    items = unprint(cell, "list of passages") if isinstance(cell, str) and "isgold" in cell else cell
    if not isinstance(items, list | tuple | np.ndarray):
        return []
    return [_passage(item) for item in items if isinstance(item, dict) and item.get("isgold")]


def _is_ours(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() != _FIELDS.keys():
        return False
    score = item["score"]
    are_texts = type(item["text"]) is type(item["title"]) is type(item["id"]) is str
    return are_texts and (score is None or (type(score) is float and math.isfinite(score)))


def _may_be_passages(cell: Any) -> bool:
    if isinstance(cell, str):
        return looks_printed(cell) and cell.lstrip().startswith("[") and not cell.lstrip("[ ")[:1].isdigit()
    if not isinstance(cell, list | tuple | np.ndarray):
        return False
    return not len(cell) or isinstance(cell[0], str) or _field(_fields_of(cell[0]), "text") is not None


def _passage(item: Any) -> Retrieved:
    if isinstance(item, str):
        return Retrieved(text=as_text(item, "passage"), title="", id="", score=None)
    if _is_ours(item):
        return item
    fields = _fields_of(item)
    if (text := _field(fields, "text")) is None:
        raise InputError(f"expected a passage to be a text, or to have a text field. Received: {str(item)[:80]}")
    text, title = as_text(text, "passage"), as_text(_field(fields, "title"), "passage's title")
    if "docid" in fields and not title and text.count("\n") == 1:  # Pyserini puts the title on the first line
        title, text = text.split("\n")
        title = title.strip('"')
    id_, score = as_text(_field(fields, "id"), "passage's id"), as_number(_field(fields, "score"), "passage's score")
    return Retrieved(text=text, title=title, id=id_, score=score)


def _fields_of(item: Any) -> Mapping[str, Any]:
    """From a dict, a (passage, score) pair, or a library's document object with its metadata."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], float | np.floating):
        return {**({"text": item[0]} if isinstance(item[0], str) else _fields_of(item[0])), "score": item[1]}
    fields = item if isinstance(item, Mapping) else getattr(item, "__dict__", {})
    metadata = fields.get("metadata") or fields.get("meta")
    return {**metadata, **fields} if isinstance(metadata, Mapping) else fields


def _field(fields: Mapping[str, Any], role: str) -> Any:
    for name in _FIELDS[role]:
        if fields.get(name) is not None:
            return fields[name]
    return None
