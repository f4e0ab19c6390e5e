"""The attention view as a static figure."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, one_or_many, require_choice, some_of
from qa_lab.core.protocol import Array, Span
from qa_lab.core.text import covering, overlaps
from qa_lab.probes.reliance import CALLS
from qa_lab.views.attention.pictures import Choice, Picture, Row, answer_span, clipped, gold_span, scales, table_answer
from qa_lab.views.attention.sources import drawn, levels, map_names, sources_of
from qa_lab.views.figures import GREEN, ORANGE, InlineFigure, literal
from qa_lab.views.systems import one_row, row_as_read

_BREAK: dict[str, Any] = {"label": "text left out", "facecolor": "white", "edgecolor": "0.6", "hatch": "////"}
_UNREAD: dict[str, Any] = {"label": "not read in this window", "facecolor": "0.8"}
_ANSWER: dict[str, Any] = {"label": "the model's answer", "fill": False, "edgecolor": ORANGE, "linewidth": 1.5}
_GOLD: dict[str, Any] = {"color": GREEN, "linewidth": 3, "solid_capstyle": "butt"}
_CELL_INCHES, _NARROWEST_CELL, _MARGINS = 0.165, 0.135, 2.4
_TITLE_CHARACTERS_AN_INCH, _CHARACTERS_AN_INCH = 10, 17
NARROWEST = 4  # inches
SPAN_END_TOKENS = 20  # a very long span is sure to keep only this many at each end
MOST_SENTENCES, MOST_WORDS, MOST_ROWS = 10, 4, 60
FAINT = 0.005  # a reliance that would be written as 0.00


def plot_attention(
    models: Any,
    row: pd.Series,
    *,
    map: str | Sequence[str] | None = None,
    layer: int | None = None,
    head: int | None = None,
    tokens: int = 60,
    width: float | None = None,
    calls: int = CALLS,
    workers: int = 1,
    save: PathLike | None = None,
) -> Figure:
    """The attention view's twin: a heatmap for each system, or for each of a list of maps.

    It shows the gold, every answer, and the text nearest to them, up to about `tokens` tokens in all. Given a `width`
    in inches, it shows only as many as fit with 8-point labels. `calls`, `workers` and `save` are for `reliance`.
    `layer` and `head` count from 1, and default to the last layer and the mean of its heads.
    """
    rows = one_row(row, ("id", "context", "question", "answers", "answer_starts"))
    fields = row_as_read(rows)
    if not _is_whole_number(tokens) or tokens < 1:
        raise InputError(f"Expected tokens to be a whole number, 1 or more. Received: {tokens!r}")
    if width is not None and not (isinstance(width, Real) and NARROWEST <= width < np.inf):
        raise InputError(f"Expected width to be a number of inches, {NARROWEST} or more. Received: {width!r}")
    sources = sources_of(models, rows, calls, workers, save)
    maps = [name or map_names(sources, fields)[0] for name in one_or_many(map) or [None]]
    for name in maps:
        require_choice("map", name, map_names(sources, fields))
    for level, asked in (("layer", layer), ("head", head)):
        available = levels(sources, fields, maps, level)
        if asked is not None and not available:
            raise InputError(f"Expected no {level}, since the {maps[0]} map has no {level}s here. Received: {asked!r}")
        if asked is not None and not (_is_whole_number(asked) and asked in available):
            raise InputError(f"Expected {level} to be one of {some_of(available, 48)}. Received: {asked!r}")
    pictures = [each for name in maps for each in drawn(sources, fields, [Choice(name, layer, head)] * len(sources))]
    return attention_figure(fields, pictures, tokens, width)


def _is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


class Excerpt:
    """What a figure has room for: the `spans` and the nearest tokens, `count` in all, with a column for each gap."""

    def __init__(self, row: Row, picture: Picture, spans: Sequence[Span], count: int, ends: int) -> None:
        self._tokens, self._read = tokens, read = picture.tokens, picture.read
        covered = [covering(tokens, span) for span in spans]
        needed = {token for span in covered for token in span[:ends] + span[-ends:]}
        if picture.values is not None and not answer_span(row, picture.answer):  # its peak stands in for its answer
            needed.add(read[np.nansum(picture.values, axis=0).argmax()])
        distance = np.min([np.abs(np.arange(len(tokens)) - token) for token in needed or {0}], axis=0)
        kept = set(np.argsort(distance, kind="stable")[: max(count, len(needed))].tolist())

        columns: list[tuple[int | None, str]] = []
        for is_kept, group in groupby(range(len(tokens)), kept.__contains__):
            stretch = list(group)
            if is_kept or len(stretch) == 1:
                columns += [(token, row["context"][slice(*tokens[token])]) for token in stretch]
            else:
                columns.append((None, f"… {counted(len(stretch), 'token')}"))
        self._shown = [token for token, _ in columns]
        self.labels = [clipped(label, 16) for _, label in columns]
        self.breaks = [column for column, token in enumerate(self._shown) if token is None]
        self.unread = [column for column, token in enumerate(self._shown) if token is not None and token not in read]

    def cut(self, values: Array) -> Array:
        """From a column for each token that was read to a column for each label, with NaN where there is no value."""
        places = [-1 if at is None or at not in self._read else at - self._read.start for at in self._shown]
        return np.column_stack([values, np.full(len(values), np.nan)])[:, places]

    def columns(self, span: Span | None) -> slice | None:
        inside = set(covering(self._tokens, span)) if span else set()
        found = [column for column, token in enumerate(self._shown) if token in inside]
        return slice(found[0], found[-1] + 1) if found else None


def attention_figure(row: Row, pictures: Sequence[Picture], tokens: int = 60, width: float | None = None) -> Figure:
    # Every model shows every answer, so that their columns can be compared.
    spans = list(filter(None, dict.fromkeys([gold_span(row), *(answer_span(row, each.answer) for each in pictures)])))
    ends = SPAN_END_TOKENS
    if width:
        tokens = min(tokens, int((width - _MARGINS) / _NARROWEST_CELL) - len(spans) - 1)
        ends = min(ends, max(tokens // (2 * len(spans) + 1), 1))
    excerpts = [Excerpt(row, picture, spans, tokens, ends) for picture in pictures]
    columns = [len(excerpt.labels) for excerpt, each in zip(excerpts, pictures, strict=True) if not each.parts]
    width = width or 3 + _CELL_INCHES * max([40, *columns])

    figure = InlineFigure(layout="constrained")
    grid, heights, inches = figure.add_gridspec(len(pictures)), [], 0.6
    axes = [figure.add_subplot(grid[at], frame_on=False, xticks=[]) for at in range(len(pictures))]
    for ax, picture, excerpt, scale in zip(axes, pictures, excerpts, scales(pictures), strict=True):
        ax.tick_params(length=0, pad=6, labelsize=8)
        ax.grid(False)
        title = textwrap.fill(_title(picture), int(_TITLE_CHARACTERS_AN_INCH * (width - 1)))
        ax.set_title(title, loc="left", fontsize=10, parse_math=False)
        if picture.parts:
            heights.append(_list_parts(ax, row, picture, scale[1], int(_CHARACTERS_AN_INCH * (width - _MARGINS))))
        else:
            heights.append(max(_draw_map(ax, row, picture, excerpt, scale), 4))  # room for a colour bar
            _mark(ax, excerpt, gold_span(row), answer_span(row, picture.answer))
        inches += 0.18 * title.count("\n") + (0.4 if picture.parts else 1.5)
    grid.set_height_ratios(heights)
    figure.set_size_inches(width, _CELL_INCHES * sum(heights) + inches)
    _add_legend(figure, axes, row, pictures)
    return figure


def _colours(low: float, high: float, shades: str = "Blues") -> ScalarMappable:
    return ScalarMappable(*((Normalize(low, high), "RdBu") if low < 0 else (PowerNorm(0.5, low, high), shades)))


def _title(picture: Picture) -> str:
    relies = ", relying on" * bool(picture.parts)
    return _answered(picture.name, picture.answer.text) + relies + "".join(f" ({each})" for each in picture.remarks)


def _answered(name: str, text: str) -> str:
    return f"{name} answers “{clipped(text)}”" if text else f"{name} gives no answer"


def _draw_map(ax: Axes, row: Row, picture: Picture, excerpt: Excerpt, scale: tuple[float, float]) -> int:
    """The map in the excerpt's columns, under the chances of start and end. It gives the number of rows."""
    if picture.values is None:
        values, labels = np.full((1, len(excerpt.labels)), np.nan), [""]
    elif picture.rows == "passage":
        values, labels = excerpt.cut(excerpt.cut(picture.values).T).T, excerpt.labels
    else:
        text = row["question"] if picture.rows == "question" else picture.answer.text
        values = excerpt.cut(picture.values[:MOST_ROWS])
        labels = [clipped(text[start:end], 16) for start, end in picture.row_tokens] or [picture.map]
        if len(labels) > MOST_ROWS:
            labels[MOST_ROWS - 1 :] = [f"{labels[MOST_ROWS - 1]} …"]
    if "start" in picture.strips:
        chances = excerpt.cut(np.stack([picture.strips["start"], picture.strips["end"]]))
        _heatmap(ax, chances, [], _colours(0, 1, "Purples"), "probability of start and end")
        values = np.vstack([np.full((3, len(excerpt.labels)), np.nan), values])  # clear rows let the chances show
        labels = ["start", "end", "", *labels]
    _heatmap(ax, values, labels, _colours(*scale), picture.map)
    if picture.origin:
        ax.set_xlabel("to" if picture.origin == "rows" else "from", fontsize=8, fontstyle="italic")
        ax.set_ylabel("from" if picture.origin == "rows" else "to", fontsize=8, fontstyle="italic")
    return len(values)


def _list_parts(ax: Axes, row: Row, picture: Picture, high: float, characters: int) -> int:
    """The question's words and the sentences that matter most, in the order of the text. It gives their number."""
    ranked = sorted(picture.parts, key=lambda part: -np.nan_to_num(abs(part.reliance), nan=FAINT))
    asked = [part for part in ranked if part.source == "question" and not abs(part.reliance) < FAINT]
    read = [part for part in ranked if part.source == "passage"]
    listed, gold = [], gold_span(row) or (0, 0)
    for source, start, end, text, value in sorted(asked[:MOST_WORDS]) + sorted(read[:MOST_SENTENCES]) or ranked[:1]:
        text = f"“{text}” in the question" if source == "question" else "[gold] " * overlaps((start, end), gold) + text
        listed.append((value, "not measured" if np.isnan(value) else f"{value:.2f}", text))
    if others := len(read[MOST_SENTENCES:]):
        listed.append((np.nan, "", f"… and {counted(others, 'sentence')} with no higher score than these"))
    values, scores, texts = zip(*listed, strict=True)
    _heatmap(ax, np.array(values)[:, None], scores, _colours(-2 * high, 2 * high))  # pale enough to write on
    for at, text in enumerate(texts):
        ax.text(0.005, at + 0.55, clipped(text, characters), fontsize=8, va="center", parse_math=False, clip_on=True)
    return len(listed)


def _heatmap(ax: Axes, values: Array, labels: Sequence[str], colours: ScalarMappable, bar_label: str = "") -> None:
    ax.pcolormesh(values, cmap=colours.cmap).set_norm(colours.norm)
    ax.set(xlim=(0, values.shape[1]), ylim=(len(values), 0))
    ax.set_yticks(np.arange(len(labels)) + 0.5, list(map(literal, labels)))
    if bar_label:
        bar = ax.figure.colorbar(colours, ax=ax, pad=0.01, fraction=0.02, aspect=25)
        bar.set_label(textwrap.fill(bar_label, 28), fontsize=8, parse_math=False)
        bar.ax.tick_params(labelsize=8)


def _mark(ax: Axes, excerpt: Excerpt, gold: Span | None, answer: Span | None) -> None:
    """Label the columns, box the answer, hatch the breaks, grey what wasn't read and underline the gold."""
    ax.set_xticks(np.arange(len(excerpt.labels)) + 0.5, list(map(literal, excerpt.labels)), rotation=90)
    labels = ax.get_xticklabels()
    if columns := excerpt.columns(answer):
        ax.axvspan(columns.start, columns.stop, clip_on=False, zorder=3, **_ANSWER)
        for label in labels[columns]:
            label.set(color=ORANGE, fontweight="bold")
    for marked, style in ((excerpt.breaks, _BREAK), (excerpt.unread, _UNREAD)):
        for column in marked:
            ax.axvspan(column, column + 1, linewidth=0, **style)
            labels[column].set(color="0.4", fontstyle="italic")
    if columns := excerpt.columns(gold):
        ax.plot([columns.start, columns.stop], [ax.get_ylim()[0] + 0.2] * 2, clip_on=False, **_GOLD)
        for label in labels[columns]:
            label.set(color=GREEN, fontweight="bold")


def _add_legend(figure: Figure, axes: Sequence[Axes], row: Row, pictures: Sequence[Picture]) -> None:
    if span := gold_span(row):
        gold = f"gold: {clipped(row['context'][slice(*span)], 40)}"
    elif row["answers"]:
        gold = f"gold, not in this text: {clipped(row['answers'][0], 40)}"
    else:
        gold = "gold: none was given" if row["answers"] is None else "gold: no answer"
    marks = {mark.get_label(): mark for ax in axes for mark in ax.patches}
    other = table_answer(row, pictures)
    figure.legend(
        handles=[Line2D([], [], label=literal(gold), **_GOLD), *marks.values()],
        loc="outside lower left",
        ncols=4 if figure.get_figwidth() > 9 else 2,
        frameon=False,
        fontsize=8,
        title=other and literal(f"In the table, {_answered(*other)}"),
        title_fontsize=8,
        alignment="left",
    )
