"""The attention view as a static figure."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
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
from matplotlib.patches import Patch, Rectangle

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, named_apart, one_or_many, require_choice, some_of
from qa_lab.core.protocol import Array, Span
from qa_lab.core.text import covering, overlaps
from qa_lab.probes.inquiry import Reliance
from qa_lab.probes.reliance import CALLS
from qa_lab.views.attention.pictures import Choice, Picture, Row, answer_span, gold_span, scales, table_answer
from qa_lab.views.attention.sources import Source, drawn, levels, map_names, sources_of
from qa_lab.views.figures import GREEN, ORANGE, InlineFigure, literal
from qa_lab.views.systems import one_row, row_as_read

_BREAK: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.6", "hatch": "////", "linewidth": 0}
_UNREAD: dict[str, Any] = {"facecolor": "0.8", "linewidth": 0}
_PREDICTION: dict[str, Any] = {"fill": False, "edgecolor": ORANGE, "linewidth": 1.5}
_GOLD: dict[str, Any] = {"color": GREEN, "linewidth": 3, "solid_capstyle": "butt"}
_CELL_INCHES, _NARROWEST_CELL, _MARGINS = 0.165, 0.135, 2.4
_TITLE_CHARACTERS_AN_INCH, _CHARACTERS_AN_INCH = 10, 17
NARROWEST = 4  # inches
SPAN_END_TOKENS = 20  # a very long span is sure to keep only this many at each end
MOST_SENTENCES, MOST_WORDS, MOST_ROWS = 10, 4, 60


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
    """
    rows = one_row(row, ("id", "context", "question", "answers", "answer_starts"))
    fields = row_as_read(rows)
    if not _is_whole_number(tokens) or tokens < 1:
        raise InputError(f"Expected tokens to be a whole number, 1 or more. Received: {tokens!r}")
    if width is not None and not (isinstance(width, Real) and NARROWEST <= width < np.inf):
        raise InputError(f"Expected width to be a number of inches, {NARROWEST} or more. Received: {width!r}")
    sources, maps = sources_of(models, rows, calls, workers, save), one_or_many(map) or [None]
    _require_available(sources, fields, maps, Choice(None, layer, head))
    names = named_apart(source.name or str(fields["model"]) for source in sources)
    pictures = [
        replace(picture, name=name)
        for each in maps
        for picture, name in zip(drawn(sources, fields, [Choice(each, layer, head)] * len(sources)), names, strict=True)
    ]
    return attention_figure(fields, pictures, tokens, width)


def _is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _require_available(sources: Sequence[Source], row: Row, maps: Sequence[str | None], choice: Choice) -> None:
    names = [name or map_names(sources, row)[0] for name in maps]
    for name in names:
        require_choice("map", name, map_names(sources, row))
    for level in ("layer", "head"):
        asked, available = getattr(choice, level), levels(sources, row, names, level)
        if asked is not None and not available:
            raise InputError(f"Expected no {level}, since the {names[0]} map has no {level}s here. Received: {asked!r}")
        if asked is not None and not (_is_whole_number(asked) and asked in available):
            raise InputError(f"Expected {level} to be one of {some_of(available, 48)}. Received: {asked!r}")


class Excerpt:
    """What a figure has room for: the `spans` and the nearest tokens, `count` in all, with a column for each gap."""

    def __init__(self, text: str, picture: Picture, spans: Sequence[Span], count: int, ends: int) -> None:
        self._tokens, self._read = tokens, read = picture.tokens, picture.read
        covered = [covering(tokens, span) for span in spans]
        needed = {token for span in covered for token in span[:ends] + span[-ends:]}
        if picture.values is not None and picture.answer.start is None:  # its peak stands in for its answer
            needed.add(read[picture.values.sum(axis=0).argmax()])
        distance = np.min([np.abs(np.arange(len(tokens)) - token) for token in needed or {0}], axis=0)
        kept = set(np.argsort(distance, kind="stable")[: max(count, len(needed))].tolist())

        columns: list[tuple[int | None, str]] = []
        for is_kept, group in groupby(range(len(tokens)), kept.__contains__):
            stretch = list(group)
            if is_kept or len(stretch) == 1:
                columns += [(token, text[slice(*tokens[token])]) for token in stretch]
            else:
                columns.append((None, f"… {counted(len(stretch), 'token')}"))
        self._shown = [token for token, _ in columns]
        self.labels = [_clipped(label, 16) for _, label in columns]
        self.breaks = [column for column, token in enumerate(self._shown) if token is None]
        self.unread = [column for column, token in enumerate(self._shown) if token is not None and token not in read]

    def cut(self, values: Array) -> Array:
        """From a column for each token that was read to a column for each label, with NaN where there is no value."""
        places = [-1 if at is None or at not in self._read else at - self._read.start for at in self._shown]
        return np.column_stack([values, np.full(len(values), np.nan)])[:, places]

    def columns(self, span: Span | None) -> range:
        inside = set(covering(self._tokens, span)) if span else set()
        found = [column for column, token in enumerate(self._shown) if token in inside]
        return range(found[0], found[-1] + 1) if found else range(0)


def attention_figure(row: Row, pictures: Sequence[Picture], tokens: int = 60, width: float | None = None) -> Figure:
    # Every model shows every answer, so that their columns can be compared.
    spans = list(filter(None, dict.fromkeys([gold_span(row), *(answer_span(each.answer) for each in pictures)])))
    ends = SPAN_END_TOKENS
    if width:
        tokens = min(tokens, int((width - _MARGINS) / _NARROWEST_CELL) - len(spans) - 1)
        ends = min(ends, max(tokens // (2 * len(spans) + 1), 1))
    excerpts = [Excerpt(row["context"], picture, spans, tokens, ends) for picture in pictures]
    columns = [len(excerpt.labels) for excerpt, each in zip(excerpts, pictures, strict=True) if not each.reliance]
    width = width or 3 + _CELL_INCHES * max([40, *columns])
    tables = [_table(row, *pair) for pair in zip(pictures, excerpts, strict=True)]
    titles = [textwrap.fill(_title(picture), int(_TITLE_CHARACTERS_AN_INCH * (width - 1))) for picture in pictures]

    heights, inches = [], 0.6
    for picture, (values, _), title in zip(pictures, tables, titles, strict=True):
        fewest = 1 if picture.reliance else 4  # rows, to leave room for a colour bar
        heights += [2] * ("start" in picture.strips) + [max(len(values), fewest)]
        inches += 0.18 * title.count("\n") + (0.4 if picture.reliance else 1.5)
    figure = InlineFigure((width, _CELL_INCHES * sum(heights) + inches), layout="constrained")
    axes = iter(figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0])
    pointing, by_scale = list[Axes](), defaultdict[Any, list[Axes]](list)
    for at, (picture, scale) in enumerate(zip(pictures, scales(pictures), strict=True)):
        own = [next(axes) for _ in range(1 + ("start" in picture.strips))]
        excerpt, (values, labels) = excerpts[at], tables[at]
        own[0].set_title(titles[at], loc="left", fontsize=10, parse_math=False)
        if picture.reliance:
            _list_parts(own[0], values, labels, scale[1], int(_CHARACTERS_AN_INCH * (width - _MARGINS)))
            continue
        if "start" in picture.strips:
            chances = excerpt.cut(np.stack([picture.strips["start"], picture.strips["end"]]))
            _heatmap(own[0], chances, ["start", "end"], _colours(0, 1, "Purples"))
            pointing += own
        _heatmap(own[-1], values, labels, _colours(*scale))
        _mark(own, excerpt, gold_span(row), answer_span(picture.answer))
        if picture.origin:
            own[-1].set_xlabel("to" if picture.origin == "rows" else "from", fontsize=8, fontstyle="italic")
            own[-1].set_ylabel("from" if picture.origin == "rows" else "to", fontsize=8, fontstyle="italic")
        by_scale[picture.map, scale] += own

    bars = [(_colours(0, 1, "Purples"), "probability of start and end", pointing)] * bool(pointing)
    for colours, label, beside in bars + [(_colours(*scale), name, own) for (name, scale), own in by_scale.items()]:
        bar = figure.colorbar(colours, ax=beside, pad=0.01, fraction=0.02, aspect=25)
        bar.set_label(textwrap.fill(label, 28), fontsize=8, parse_math=False)
        bar.ax.tick_params(labelsize=8)
    _add_legend(figure, row, pictures, excerpts)
    return figure


def _colours(low: float, high: float, shades: str = "Blues") -> ScalarMappable:
    return ScalarMappable(*((Normalize(low, high), "RdBu") if low < 0 else (PowerNorm(0.5, low, high), shades)))


def _title(picture: Picture) -> str:
    relies = ", relying on" * bool(picture.reliance)
    return _answered(picture.name, picture.answer.text) + relies + "".join(f" ({each})" for each in picture.remarks)


def _answered(name: str, text: str) -> str:
    return f"{name} answers “{_clipped(text)}”" if text else f"{name} gives no answer"


def _clipped(text: str, most: int = 60) -> str:
    return " ".join(text[:most].split()) + "…" * (len(text) > most)


def _table(row: Row, picture: Picture, excerpt: Excerpt) -> tuple[Array, list[str]]:
    """The map's values in the excerpt's columns, and a label for each row."""
    if picture.reliance:
        return _weightiest(row, picture.reliance)
    if picture.values is None:
        return np.full((1, len(excerpt.labels)), np.nan), []
    if picture.rows == "passage":
        return excerpt.cut(excerpt.cut(picture.values).T).T, excerpt.labels
    text = row["question"] if picture.rows == "question" else picture.answer.text
    labels = [_clipped(text[start:end], 16) for start, end in picture.row_tokens] or [picture.map]
    if len(labels) > MOST_ROWS:
        labels[MOST_ROWS - 1 :] = [f"{labels[MOST_ROWS - 1]} …"]
    return excerpt.cut(picture.values[:MOST_ROWS]), labels


def _weightiest(row: Row, found: Reliance) -> tuple[Array, list[str]]:
    """A row for each of the question's words and the sentences that matter most, in the order of the text."""
    listed = []
    for source, most in (("question", MOST_WORDS), ("passage", MOST_SENTENCES)):
        parts = [part for part in found.parts[source] if source == "passage" or abs(part[1]) >= 0.005]
        for span, value in sorted(sorted(parts, key=lambda part: -abs(part[1]))[:most]):
            is_gold = overlaps(span, gold_span(row) or (0, 0))
            text = f"“{row['question'][slice(*span)]}” in the question" if source == "question" else None
            listed.append((value, text or "[gold] " * is_gold + row["context"][slice(*span)]))
    if (others := len(found.parts["passage"]) - MOST_SENTENCES) > 0:
        listed.append((np.nan, f"… and {counted(others, 'sentence')} that matter no more than these"))
    return np.array([[value] for value, _ in listed]), [text for _, text in listed]


def _list_parts(ax: Axes, values: Array, texts: Sequence[str], high: float, characters: int) -> None:
    scores = ["" if np.isnan(value) else f"{value:.2f}" for value in values[:, 0]]
    _heatmap(ax, values, scores, _colours(-2 * high, 2 * high))  # pale enough to write on
    for at, text in enumerate(texts):
        ax.text(0.005, at + 0.55, _clipped(text, characters), fontsize=8, va="center", parse_math=False, clip_on=True)


def _heatmap(ax: Axes, values: Array, labels: Sequence[str], scale: ScalarMappable) -> None:
    ax.pcolormesh(values, cmap=scale.cmap).set_norm(scale.norm)
    ax.set(xticks=[], xlim=(0, values.shape[1]), ylim=(len(values), 0), frame_on=False)
    ax.set_yticks(np.arange(len(labels)) + 0.5, list(map(literal, labels)), fontsize=8)
    ax.tick_params(length=0, pad=6)
    ax.grid(False)


def _mark(axes: Sequence[Axes], excerpt: Excerpt, gold: Span | None, answer: Span | None) -> None:
    """Label the columns, hatch the breaks, grey what wasn't read, box the answer and underline the gold."""
    below = axes[-1]
    below.set_xticks(np.arange(len(excerpt.labels)) + 0.5, list(map(literal, excerpt.labels)), rotation=90, fontsize=8)
    labels = below.get_xticklabels()
    for marked, style in ((excerpt.breaks, _BREAK), (excerpt.unread, _UNREAD)):
        for column in marked:
            labels[column].set(color="0.4", fontstyle="italic")
            for ax in axes:
                ax.axvspan(column, column + 1, **style)
    if columns := excerpt.columns(answer):
        for ax in axes:
            place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "zorder": 3}
            ax.add_patch(Rectangle((columns.start, 0), len(columns), 1, **place, **_PREDICTION))
        for column in columns:
            labels[column].set(color=ORANGE, fontweight="bold")
    if columns := excerpt.columns(gold):
        for ax in axes:
            under = ax.get_ylim()[0] + 0.2
            ax.plot([columns.start, columns.stop], [under, under], clip_on=False, **_GOLD)
        for column in columns:
            labels[column].set(color=GREEN, fontweight="bold")


def _add_legend(figure: Figure, row: Row, pictures: Sequence[Picture], excerpts: Sequence[Excerpt]) -> None:
    if span := gold_span(row):
        gold = f"gold: {_clipped(row['context'][slice(*span)], 40)}"
    elif row["answers"]:
        gold = f"gold, not in this text: {_clipped(row['answers'][0], 40)}"
    else:
        gold = "gold: none was given" if row["answers"] is None else "gold: no answer"
    keys: list[Any] = [Line2D([], [], label=literal(gold), **_GOLD)]
    drawn_in_columns = [pair for pair in zip(pictures, excerpts, strict=True) if not pair[0].reliance]
    if any(answer_span(picture.answer) for picture, _ in drawn_in_columns):
        keys.append(Patch(label="the model's answer", **_PREDICTION))
    if any(excerpt.breaks for _, excerpt in drawn_in_columns):
        keys.append(Patch(label="text left out", **_BREAK))
    if any(excerpt.unread for _, excerpt in drawn_in_columns):
        keys.append(Patch(label="not read in this window", **_UNREAD))
    other = table_answer(row, pictures)
    title = other and literal(f"In the table, {_answered(*other)}")
    figure.legend(
        handles=keys,
        loc="outside lower left",
        ncols=4 if figure.get_figwidth() > 9 else 2,
        frameon=False,
        fontsize=8,
        title=title,
        title_fontsize=8,
        alignment="left",
    )
