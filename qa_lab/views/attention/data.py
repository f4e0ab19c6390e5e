"""Pictures as the plain data that the widget and the report draw."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer, Array, Span
from qa_lab.core.text import covering
from qa_lab.formats.datasets import COLUMNS
from qa_lab.results.table import Scoring, results_table
from qa_lab.views.attention.pictures import Picture, Row, answer_span, gold_span, scales, table_answer
from qa_lab.views.systems import judged_as

MAX_CELLS = 4_000_000


def attention_state(row: Row, pictures: Sequence[Picture]) -> dict[str, Any]:
    """What sides.js draws."""
    return {
        "id": str(row["id"]),
        "golds": None if row["answers"] is None else list(dict.fromkeys(row["answers"])),
        "gold_absent": bool(row["answers"]) and gold_span(row) is None,
        "table_answer": table_answer(row, pictures),
        "sides": [_side(row, each) | {"scale": scale} for each, scale in zip(pictures, scales(pictures), strict=True)],
    }


def _side(row: Row, picture: Picture) -> dict[str, Any]:
    answer, tokens, values, remarks = picture.answer, picture.tokens, picture.values, picture.remarks
    if values is not None and (cells := len(values) * len(tokens)) > MAX_CELLS:
        remarks, values = [f"map too large to draw: {cells:,} cells, limit {MAX_CELLS:,}"], None
    gold, prediction = gold_span(row), answer_span(row, answer)
    rows = None if values is None else picture.rows
    return {
        "name": picture.name,
        "map": picture.map,
        "answer": answer.text,
        "confidence": answer.confidence,
        "f1": None if row["answers"] is None else _f1(row, answer),
        "remarks": list(filter(None, [judged_as(answer.text, row), *remarks])),
        "passage": _words(row["context"], tokens),
        "question": _words(row["question"], picture.question_tokens),
        "written": _words(answer.text, picture.row_tokens) if rows == "answer" else None,
        "read": [picture.read.start, picture.read.stop],
        "gold": covering(tokens, gold) if gold else [],
        "prediction": covering(tokens, prediction) if prediction else [],
        "rows": "written" if rows == "answer" else rows,
        "origin": rows and picture.origin,
        "values": None if values is None else _packed(values),
        "question_values": None if picture.question_values is None else _packed(picture.question_values),
        "strips": [[name, _packed(strip)] for name, strip in picture.strips.items()],
    }


def _f1(row: Row, answer: Answer) -> float | None:
    """As the row's table would score it. None if that takes a function of the user's, which a table can't keep."""
    if answer.text == row.get("prediction"):
        is_missing = row.get("kind") == "missing"  # which is no abstention
        return 0.0 if is_missing else score(roles.final_answer_of(row), row["answers"], row["rules"])[1]
    if answer_span(row, answer) or not answer.text:  # there is no working to take off
        return score(answer.text, row["answers"], row["rules"])[1]
    rows = pd.DataFrame([row])
    try:
        return float(results_table(rows[list(COLUMNS)], [answer], "", Scoring.of(rows))["f1"][0])
    except InputError:
        return None


def _words(text: str, tokens: Sequence[Span]) -> dict[str, Any]:
    """The tokens and the gaps around them, which together are the text. Pieces of one character get it once."""
    words, gaps, done = [], [], 0
    for start, end in tokens:
        gaps.append(text[done : max(start, done)])
        words.append(text[max(start, done) : max(end, done)])
        done = max(end, done)
    return {"words": words, "gaps": [*gaps, text[done:]], "starts": [int(start) for start, _ in tokens]}


def _packed(values: Array) -> str:
    return base64.b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()
