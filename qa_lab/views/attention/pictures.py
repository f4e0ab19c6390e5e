"""One system's map of one example: its attention, its reliance, or where the words of its answer come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qa_lab.core.protocol import Answer, Array, AttentionMap, Axis, Explanation, Span
from qa_lab.core.text import covering, tokenize
from qa_lab.formats.golds import gold_spans
from qa_lab.probes.inquiry import Part, Reliance

RELIANCE, WORDS = "reliance", "where the answer's words come from"
FAINTEST_PEAK = 0.1  # of reliance, so that a map of next to nothing isn't drawn at full strength

Row = Mapping[str, Any]  # with the text that was read as its `context`


@dataclass(frozen=True)
class Choice:
    """Which map to draw. With no layer, the last; with no head, their mean."""

    map: str | None = None
    layer: int | None = None
    head: int | None = None


@dataclass(frozen=True)
class Picture:
    name: str
    map: str
    answer: Answer
    tokens: Sequence[Span]  # of the whole passage
    read: range  # the tokens that `values` and `strips` have a column for
    question_tokens: Sequence[Span]
    values: Array | None
    rows: Axis | None = None
    row_tokens: Sequence[Span] = ()
    origin: str | None = None  # whether attention is from the rows, or from the columns
    question_values: Array | None = None
    strips: Mapping[str, Array] = field(default_factory=dict)
    layer: int | None = None
    remarks: Sequence[str] = ()
    parts: Sequence[Part] = ()  # of reliance


def gold_span(row: Row) -> Span | None:
    """The gold that the row was scored against, or else the first that is in the passage."""
    golds = gold_spans(row["answers"] or (), row["answer_starts"])
    scored = [gold for gold in golds if gold == (row.get("gold_start"), row.get("gold_end"))]
    return next(iter(scored or golds), None)


def answer_span(row: Row, answer: Answer) -> Span | None:
    """None unless its text is at its offset."""
    start = -1 if answer.start is None else answer.start
    is_there = answer.text and start >= 0 and row["context"].startswith(answer.text, start)
    return (start, start + len(answer.text)) if is_there else None


def clipped(text: str, most: int = 60) -> str:
    return " ".join(text[:most].split()) + "…" * (len(text) > most)


def strips(explanation: Explanation) -> dict[str, Array]:
    """The rows that have one value for each passage token."""
    rows = {"start": explanation.start, "end": explanation.end, "saliency": explanation.passage_saliency}
    return {name: values for name, values in rows.items() if values is not None}


def map_names(explanation: Explanation) -> list[str]:
    return list(dict.fromkeys([*(attention.name for attention in explanation.maps), *strips(explanation)]))


def of_attention(name: str, row: Row, explanation: Explanation, choice: Choice) -> Picture:
    window, attention, remarks = explanation.passage_tokens, _pick(explanation, choice), []
    everything = tokenize(row["context"])
    before = [token for token in everything if token[1] <= window[0][0]]
    tokens = [*before, *window, *(token for token in everything if token[0] >= window[-1][1])]
    if attention is None:
        has_others = choice.map in map_names(explanation)
        remarks.append(f"has no {_level(choice)}" if has_others else f"has no {choice.map} map")
    elif attention.layer is not None:
        remarks.append(_level(attention) + (", mean of its heads" if attention.head is None else ""))
    if (gold := gold_span(row)) and not covering(window, gold):
        remarks.append("the gold is outside the window that held its answer")
    read = range(len(before), len(before) + len(window))
    picture = Picture(name, str(choice.map), explanation.answer, tokens, read, explanation.question_tokens, None)
    picture = replace(picture, strips=strips(explanation), remarks=remarks)
    if attention is None:
        return picture
    is_turned = attention.columns == "question"  # the passage always runs across
    rows = attention.columns if is_turned else attention.rows
    by_text = {"passage": window, "question": explanation.question_tokens, "answer": explanation.answer_tokens}
    return replace(
        picture,
        values=attention.values.T if is_turned else np.atleast_2d(attention.values),
        rows=rows,
        row_tokens=by_text.get(str(rows), ()),
        origin=None if not rows or attention.name == "raw similarity" else "columns" if is_turned else "rows",
        question_values=explanation.question_saliency if attention.name == "saliency" else None,
        layer=attention.layer,
    )


def _pick(explanation: Explanation, choice: Choice) -> AttentionMap | None:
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


def _level(of: Choice | AttentionMap) -> str:
    numbers = {"layer": of.layer, "head": of.head}
    return ", ".join(f"{level} {number}" for level, number in numbers.items() if number is not None)


def of_reliance(name: str, row: Row, found: Reliance) -> Picture:
    """Each token has the score of the part that it is in, which is NaN if that could not be measured."""
    tokens, asked = tokenize(row["context"]), tokenize(row["question"])
    starts = {"passage": np.array([at for at, _ in tokens]), "question": np.array([at for at, _ in asked])}
    values = {source: np.zeros(len(own)) for source, own in starts.items()}
    for source, start, end, _, value in found.parts:
        values[source][slice(*np.searchsorted(starts[source], (start, end)))] = value
    picture = Picture(name, RELIANCE, found.answer, tokens, range(len(tokens)), asked, values["passage"][None])
    return replace(picture, question_values=values["question"], remarks=found.cautions, parts=found.parts)


def of_words(name: str, row: Row, answer: Answer) -> Picture:
    """Each word of the answer is shared among the places where it stands in the longest run of the answer's words."""
    tokens, said = tokenize(row["context"]), tokenize(answer.text)
    passage = np.array([row["context"][start:end].casefold() for start, end in tokens], object)
    same = np.array([answer.text[start:end].casefold() for start, end in said], object)[:, None] == passage
    if span := answer_span(row, answer):
        same &= np.isin(np.arange(len(tokens)), covering(tokens, span))
    runs = _run_so_far(same) + _run_so_far(same[::-1, ::-1])[::-1, ::-1]
    longest = same & (runs == runs.max(axis=1, keepdims=True))
    values = longest / np.maximum(longest.sum(axis=1, keepdims=True), 1)
    picture = Picture(name, WORDS, answer, tokens, range(len(tokens)), tokenize(row["question"]), None)
    if not said:
        return picture
    remarks = ["matched by spelling, so no proof of what it relied on"]
    return replace(picture, values=values, rows="answer", row_tokens=said, remarks=remarks)


def _run_so_far(same: Array) -> Array:
    runs = same.astype(int)
    for row in range(1, len(runs)):
        runs[row, 1:] += runs[row - 1, :-1] * same[row, 1:]
    return runs


def scales(pictures: Sequence[Picture]) -> list[tuple[float, float]]:
    """Each picture's colour scale: from zero, or symmetric about it if there are negative values.

    Pictures of one map share a scale. A map in layers is only a part of each head's weights, so it is set apart.
    """
    found = []
    for picture in pictures:
        alike = [each for each in pictures if (each.map, each.layer is None) == (picture.map, picture.layer is None)]
        arrays = [each.values for each in alike]
        if picture.parts:
            arrays += [np.array([FAINTEST_PEAK]), *(each.question_values for each in alike)]
        present = [values for values in arrays if values is not None]
        high = max((float(np.nanmax(np.abs(values), initial=0)) for values in present), default=0.0) or 1.0
        found.append((-high if any((values < 0).any() for values in present) else 0.0, high))
    return found


def table_answer(row: Row, pictures: Sequence[Picture]) -> tuple[str, str] | None:
    """The row's system and prediction, if no picture is of that answer."""
    if "model" not in row or row.get("prediction") in (None, *(picture.answer.text for picture in pictures)):
        return None
    return str(row["model"]), row["prediction"]
