"""Explanations as plain data, which the widget, the report and the static figure all draw."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qa_lab.core.messages import InputError
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Array, AttentionMap, Explanation, Span
from qa_lab.core.text import covering
from qa_lab.formats.golds import gold_spans

MAX_CELLS = 4_000_000


@dataclass(frozen=True)
class Choice:
    """Which map to draw. With no layer, the last; with no head, their mean."""

    map: str | None = None
    layer: int | None = None
    head: int | None = None


def strips(explanation: Explanation) -> dict[str, Array]:
    """The rows that have one value for each passage token."""
    rows = {"start": explanation.start, "end": explanation.end}
    if explanation.passage_saliency is not None:
        rows["saliency"] = explanation.passage_saliency
    return rows


def map_names(explanations: Sequence[Explanation]) -> list[str]:
    maps = [attention.name for explanation in explanations for attention in explanation.maps]
    return list(dict.fromkeys([*maps, *(name for explanation in explanations for name in strips(explanation))]))


def pick(explanation: Explanation, choice: Choice) -> AttentionMap | None:
    if choice.map in strips(explanation):
        return AttentionMap(choice.map, strips(explanation)[choice.map], None, "passage")
    maps = [attention for attention in explanation.maps if attention.name == choice.map]
    if not maps:
        return None
    layer = choice.layer if choice.layer in {attention.layer for attention in maps} else maps[-1].layer
    maps = [attention for attention in maps if attention.layer == layer]
    maps = [attention for attention in maps if attention.head == choice.head] or maps
    values = np.mean([attention.values for attention in maps], axis=0)
    if values.size > MAX_CELLS:
        raise InputError(
            f"The {choice.map} map has {values.size:,} cells, over the limit of {MAX_CELLS:,}. Choose another."
        )
    return AttentionMap(
        maps[0].name, values, maps[0].rows, maps[0].columns, layer, maps[0].head if len(maps) == 1 else None
    )


def grid(attention: AttentionMap) -> tuple[Array, str | None]:
    """The values with a column for each passage token, and which text the rows stand for."""
    if attention.columns == "question":
        return attention.values.T, "question"
    return np.atleast_2d(attention.values), attention.rows


def shared_scale(maps: Sequence[AttentionMap | None]) -> tuple[float, float]:
    """One colour scale for all the models: from zero, or symmetric about it if there are negative values."""
    present = [attention.values for attention in maps if attention is not None]
    high = max((float(np.abs(values).max()) for values in present), default=0.0) or 1.0
    return -high if any(values.min() < 0 for values in present) else 0.0, high


def attention_state(
    row: Mapping[str, Any], explained: Sequence[tuple[str, Explanation]], choice: Choice
) -> dict[str, Any]:
    explanations = [explanation for _, explanation in explained]
    names = map_names(explanations)
    choice = Choice(choice.map if choice.map in names else names[0], choice.layer, choice.head)
    maps = [pick(explanation, choice) for explanation in explanations]
    family = [
        attention for explanation in explanations for attention in explanation.maps if attention.name == choice.map
    ]
    return {
        "id": str(row["id"]),
        "golds": list(dict.fromkeys(row["answers"])),
        "maps": names,
        "map": choice.map,
        "layers": sorted({attention.layer for attention in family if attention.layer is not None}),
        "layer": next((attention.layer for attention in maps if attention and attention.layer is not None), None),
        "heads": sorted({attention.head for attention in family if attention.head is not None}),
        "head": choice.head,
        "scale": shared_scale(maps),
        "sides": [_side(row, *pair, attention) for pair, attention in zip(explained, maps, strict=True)],
    }


def _side(
    row: Mapping[str, Any], name: str, explanation: Explanation, attention: AttentionMap | None
) -> dict[str, Any]:
    answer, tokens = explanation.answer, explanation.passage_tokens
    golds = gold_spans(row["answers"], row["answer_starts"])
    judged = (row.get("gold_start", -1), row.get("gold_end", -1))
    values, rows = grid(attention) if attention else (None, None)
    question_saliency = explanation.question_saliency if attention and attention.name == "saliency" else None
    return {
        "name": name,
        "answer": answer.text,
        "confidence": answer.confidence,
        "f1": score(answer.text, row["answers"], row["rules"])[1],
        "passage": _words(row["context"], tokens),
        "question": _words(row["question"], explanation.question_tokens),
        "gold": covering(tokens, judged if judged in golds else golds[0]) if golds else [],
        "prediction": [] if answer.start is None else covering(tokens, (answer.start, answer.start + len(answer.text))),
        "rows": rows,
        "values": None if values is None else _packed(values),
        "question_values": None if question_saliency is None else _packed(question_saliency),
        "strips": [[name, _packed(values)] for name, values in strips(explanation).items()],
    }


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
