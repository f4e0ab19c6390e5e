"""Explanations as plain data, which the widget, the report and the static figure all draw."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from qa_lab.core.messages import InputError
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer, Array, AttentionMap, Example, Explanation, Span
from qa_lab.core.text import covering
from qa_lab.formats.golds import gold_spans
from qa_lab.views.systems import judged_as

MAX_CELLS = 4_000_000


@dataclass(frozen=True)
class Choice:
    """Which map to draw. With no layer, the last; with no head, their mean."""

    map: str | None = None
    layer: int | None = None
    head: int | None = None


def example_of(row: Mapping[str, Any]) -> Example:
    if not row["context"].strip():
        raise InputError(f"Attention needs a passage to look at, and none was given or retrieved for {row['id']}")
    return Example(row["id"], row["context"], row["question"])


def strips(explanation: Explanation) -> dict[str, Array]:
    """The rows that have one value for each passage token."""
    rows = {"start": explanation.start, "end": explanation.end}
    if explanation.passage_saliency is not None:
        rows["saliency"] = explanation.passage_saliency
    return rows


def map_names(explanations: Sequence[Explanation]) -> list[str]:
    maps = [attention.name for explanation in explanations for attention in explanation.maps]
    return list(dict.fromkeys([*maps, *(name for explanation in explanations for name in strips(explanation))]))


def levels(explanations: Sequence[Explanation], name: str | None, level: Literal["layer", "head"]) -> list[int]:
    """The layers, or the heads, in which any of the models has that map."""
    maps = (attention for explanation in explanations for attention in explanation.maps if attention.name == name)
    return sorted({getattr(attention, level) for attention in maps} - {None})


def settled(choice: Choice, explanations: Sequence[Explanation]) -> Choice:
    """The choice, with the default in place of whatever none of the models has."""
    names = map_names(explanations)
    name = choice.map if choice.map in names else names[0]
    layer = choice.layer if choice.layer in levels(explanations, name, "layer") else None
    return Choice(name, layer, choice.head if choice.head in levels(explanations, name, "head") else None)


def pick(explanation: Explanation, choice: Choice) -> AttentionMap | None:
    """None if the model lacks the map, or has it only in other layers or heads."""
    if choice.map in strips(explanation):
        return AttentionMap(choice.map, strips(explanation)[choice.map], None, "passage")
    maps = [attention for attention in explanation.maps if attention.name == choice.map]
    layer = maps[-1].layer if maps and choice.layer is None else choice.layer
    maps = [attention for attention in maps if attention.layer in (layer, None)]
    maps = [attention for attention in maps if choice.head is None or attention.head in (choice.head, None)]
    if len(maps) < 2:
        return next(iter(maps), None)
    return replace(maps[0], values=np.mean([attention.values for attention in maps], axis=0), head=None)


def remarks(row: Mapping[str, Any], explanation: Explanation, choice: Choice) -> list[str]:
    """What a person must know to read one model's picture rightly."""
    attention, found = pick(explanation, choice), []
    if attention is None:
        has_others = choice.map in map_names([explanation])
        found.append(f"has no {_level(choice)}" if has_others else f"has no {choice.map} map")
    elif attention.layer is not None:
        found.append(_level(attention) + (", mean of its heads" if attention.head is None else ""))
    if (gold := gold_span(row)) and not covering(explanation.passage_tokens, gold):
        found.append("the gold is outside the window that held its answer")
    return found


def _level(of: Choice | AttentionMap) -> str:
    numbers = {"layer": of.layer, "head": of.head}
    return ", ".join(f"{level} {number}" for level, number in numbers.items() if number is not None)


def gold_span(row: Mapping[str, Any]) -> Span | None:
    """The gold that the row was scored against, or else the first that is in the passage."""
    golds = gold_spans(row["answers"] or (), row["answer_starts"])
    scored = [gold for gold in golds if gold == (row.get("gold_start"), row.get("gold_end"))]
    return next(iter(scored or golds), None)


def answer_span(answer: Answer) -> Span | None:
    return None if answer.start is None else (answer.start, answer.start + len(answer.text))


def table_answer(row: Mapping[str, Any], explanations: Sequence[Explanation]) -> tuple[str, str] | None:
    """The row's system and prediction, if no model here gives it: the picture then explains another answer."""
    if "model" not in row or row.get("prediction") in (None, *(each.answer.text for each in explanations)):
        return None
    return str(row["model"]), row["prediction"]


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
    """What sides.js draws. The row's `context` must be the text that was explained."""
    explanations = [explanation for _, explanation in explained]
    choice = settled(choice, explanations)
    maps = [pick(explanation, choice) for explanation in explanations]
    return {
        "id": str(row["id"]),
        "golds": None if row["answers"] is None else list(dict.fromkeys(row["answers"])),
        "gold_absent": bool(row["answers"]) and gold_span(row) is None,
        "table_answer": table_answer(row, explanations),
        "maps": map_names(explanations),
        "map": choice.map,
        "layers": levels(explanations, choice.map, "layer"),
        "layer": next((attention.layer for attention in maps if attention and attention.layer is not None), None),
        "heads": levels(explanations, choice.map, "head"),
        "head": choice.head,
        "scale": shared_scale(maps),
        "sides": [
            _side(row, name, explanation, attention, remarks(row, explanation, choice))
            for (name, explanation), attention in zip(explained, maps, strict=True)
        ],
    }


def _side(
    row: Mapping[str, Any], name: str, explanation: Explanation, attention: AttentionMap | None, notes: list[str]
) -> dict[str, Any]:
    answer, tokens = explanation.answer, explanation.passage_tokens
    if attention and attention.values.size > MAX_CELLS:
        notes, attention = [f"map too large to draw: {attention.values.size:,} cells, limit {MAX_CELLS:,}"], None
    gold, prediction = gold_span(row), answer_span(answer)
    values, rows = grid(attention) if attention else (None, None)
    question_saliency = explanation.question_saliency if attention and attention.name == "saliency" else None
    return {
        "name": name,
        "answer": answer.text,
        "confidence": answer.confidence,
        "f1": None if row["answers"] is None else score(answer.text, row["answers"], row["rules"])[1],
        "remarks": list(filter(None, [judged_as(answer.text, row), *notes])),
        "passage": _words(row["context"], tokens),
        "question": _words(row["question"], explanation.question_tokens),
        "gold": covering(tokens, gold) if gold else [],
        "prediction": covering(tokens, prediction) if prediction else [],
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
