"""The text that a system read, which is what the offsets of its prediction and gold count from."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.protocol import Retrieved, Span
from qa_lab.formats.golds import NOT_FOUND, locate
from qa_lab.formats.passages import SEPARATOR, joined


def passage_spans(passages: Sequence[Retrieved]) -> list[Span]:
    """Where each passage lies in the joined text."""
    starts = accumulate((len(passage["text"]) + len(SEPARATOR) for passage in passages), initial=0)
    return [(start, start + len(passage["text"])) for start, passage in zip(starts, passages, strict=False)]


def text_read(row: Mapping[str, Any]) -> str:
    """The retrieved passages, joined, or else the dataset's passage. It is empty if there was neither."""
    passages = roles.retrieved(row)
    return row["context"] if passages is None else joined(passages)


def as_read(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with the text that was read as their `context`, to hand to a reader again. They keep their groups."""
    if not roles.retrieves(rows):
        return rows
    records = rows.to_dict("records")
    ours = [*roles.RETRIEVAL, roles.GOLD_RANKS, *roles.INFERRED * roles.has(rows, roles.INFERRED)]
    return rows.drop(columns=[*ours, *roles.GOLD_PASSAGES], errors="ignore").assign(
        **{roles.ORIGINAL_CONTEXT: rows.get(roles.ORIGINAL_CONTEXT, rows["context"])},
        context=list(map(text_read, records)),
        answer_starts=list(map(_starts_as_read, records)),
    )


def _starts_as_read(row: Mapping[str, Any]) -> list[int]:
    if roles.retrieved(row) is None:
        return row["answer_starts"]
    if row["gold_start"] < 0:  # its text in an unrelated passage is not the gold
        return [NOT_FOUND] * len(row["answers"] or ())
    return [locate(gold, int(row["gold_start"]), text_read(row)) for gold in row["answers"]]
