"""The attention view as a static figure."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from qa_lab.core.messages import InputError, counted, named_apart, require_choice, some_of
from qa_lab.core.protocol import Array, AttentionMap, Explainer, Explanation, Span, as_explainer
from qa_lab.core.text import covering
from qa_lab.results.running import suited_to
from qa_lab.views.attention import data
from qa_lab.views.attention.data import Choice
from qa_lab.views.figures import GREEN, ORANGE, InlineFigure, literal
from qa_lab.views.systems import one_row, row_as_read, to_rerun

_BREAK: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.6", "hatch": "////", "linewidth": 0}
_PREDICTION: dict[str, Any] = {"fill": False, "edgecolor": ORANGE, "linewidth": 1.5}
_GOLD: dict[str, Any] = {"color": GREEN, "linewidth": 3, "solid_capstyle": "butt"}
_CELL_INCHES, _TITLE_CHARACTERS_AN_INCH = 0.165, 10
SPAN_END_TOKENS = 20  # a very long span is sure to keep only this many at each end


def plot_attention(
    models: Explainer | Sequence[Explainer],
    row: pd.Series,
    *,
    map: str | None = None,
    layer: int | None = None,
    head: int | None = None,
    tokens: int = 60,
) -> Figure:
    """The attention view's twin: a heatmap for each model, on one scale.

    It shows the gold, every model's answer, and the text nearest to them, up to about `tokens` tokens in all.
    """
    rows = one_row(row, ("id", "context", "question", "answers", "answer_starts"))
    fields = row_as_read(rows)
    if not _is_whole_number(tokens) or tokens < 1:
        raise InputError(f"Expected tokens to be a whole number, 1 or more. Received: {tokens!r}")
    explainers = [suited_to(as_explainer(model), rows) for model in to_rerun(models, "plot_attention")]
    explanations = [model.explain(data.example_of(fields)) for model in explainers]
    choice = Choice(map, layer, head)
    _require_available(choice, explanations)
    names = named_apart(model.name for model in explainers)
    return attention_figure(fields, list(zip(names, explanations, strict=True)), choice, tokens)


def _is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _require_available(choice: Choice, explanations: Sequence[Explanation]) -> None:
    if choice.map is not None:
        require_choice("map", choice.map, data.map_names(explanations))
    name = data.settled(Choice(choice.map), explanations).map
    for level in ("layer", "head"):
        asked, available = getattr(choice, level), data.levels(explanations, name, level)
        if asked is not None and not available:
            raise InputError(f"Expected no {level}, since the {name} map has no {level}s here. Received: {asked!r}")
        if asked is not None and not (_is_whole_number(asked) and asked in available):
            raise InputError(f"Expected {level} to be one of {some_of(available, 48)}. Received: {asked!r}")


class Excerpt:
    """What a figure has room for: the `spans` and the nearest tokens, `count` in all, with a column for each gap."""

    def __init__(self, text: str, tokens: Sequence[Span], spans: Sequence[Span], count: int) -> None:
        self._tokens = tokens
        covered = [covering(tokens, span) for span in spans]
        needed = {token for span in covered for token in span[:SPAN_END_TOKENS] + span[-SPAN_END_TOKENS:]} or {0}
        distance = np.min([np.abs(np.arange(len(tokens)) - token) for token in needed], axis=0)
        kept = set(np.argsort(distance, kind="stable")[: max(count, len(needed))].tolist())

        columns: list[tuple[int | None, str]] = []
        for is_kept, group in groupby(range(len(tokens)), kept.__contains__):
            stretch = list(group)
            if is_kept or len(stretch) == 1:
                columns += [(token, text[slice(*tokens[token])]) for token in stretch]
            else:
                columns.append((None, f"… {counted(len(stretch), 'token')}"))
        # A model that reads in windows explains only one of them.
        if text[: tokens[0][0]].strip():
            columns[: columns[0][0] is None] = [(None, "… earlier text")]
        if text[tokens[-1][1] :].strip():
            columns[len(columns) - (columns[-1][0] is None) :] = [(None, "… later text")]
        self._shown = [token for token, _ in columns]
        self.labels = [label for _, label in columns]
        self.breaks = [column for column, token in enumerate(self._shown) if token is None]

    def cut(self, values: Array) -> Array:
        """From a column for each token to a column for each label, with NaN at the breaks."""
        cut = values[:, [token or 0 for token in self._shown]].astype(float)
        cut[:, self.breaks] = np.nan
        return cut

    def columns(self, span: Span | None) -> range:
        inside = set(covering(self._tokens, span)) if span else set()
        found = [column for column, token in enumerate(self._shown) if token in inside]
        return range(found[0], found[-1] + 1) if found else range(0)


def attention_figure(
    row: Mapping[str, Any], explained: Sequence[tuple[str, Explanation]], choice: Choice, tokens: int = 60
) -> Figure:
    explanations = [explanation for _, explanation in explained]
    choice = data.settled(choice, explanations)
    maps = [data.pick(explanation, choice) for explanation in explanations]
    low, high = data.shared_scale(maps)
    weights = ScalarMappable(*((Normalize(low, high), "RdBu") if low < 0 else (PowerNorm(0.5, low, high), "Blues")))
    probabilities = ScalarMappable(PowerNorm(0.5, 0, 1), "Purples")

    # Every model shows every answer, so that their columns can be compared.
    gold, answers = data.gold_span(row), [data.answer_span(explanation.answer) for explanation in explanations]
    spans = [span for span in (gold, *answers) if span]
    excerpts = [Excerpt(row["context"], explanation.passage_tokens, spans, tokens) for explanation in explanations]
    tables = [_table(row, *parts) for parts in zip(explanations, maps, excerpts, strict=True)]

    heights = [height for _, labels in tables for height in (2, max(len(labels), 1))]
    width = 3 + _CELL_INCHES * max(40, *(len(excerpt.labels) for excerpt in excerpts))
    figure = InlineFigure((width, _CELL_INCHES * sum(heights) + 1.5 * len(tables) + 0.5), layout="constrained")
    axes = figure.subplots(len(heights), height_ratios=heights)
    for at, (name, explanation) in enumerate(explained):
        above, below, excerpt = axes[2 * at], axes[2 * at + 1], excerpts[at]
        _heatmap(above, excerpt.cut(np.stack([explanation.start, explanation.end])), ["start", "end"], probabilities)
        _heatmap(below, *tables[at], weights)
        _mark(above, below, excerpt, gold, answers[at])
        notes = "".join(f" ({remark})" for remark in data.remarks(row, explanation, choice))
        title = textwrap.fill(_answered(name, explanation.answer.text) + notes, int(_TITLE_CHARACTERS_AN_INCH * width))
        above.set_title(title, loc="left", fontsize=10, parse_math=False)

    for scale, label in ((probabilities, "probability of start and end"), (weights, str(choice.map))):
        bar = figure.colorbar(scale, ax=axes, shrink=0.8, pad=0.01, fraction=0.02, aspect=25)
        bar.set_label(label, fontsize=8, parse_math=False)
        bar.ax.tick_params(labelsize=8)
    _add_legend(figure, row, explanations)
    return figure


def _answered(name: str, text: str) -> str:
    return f"{name} answers “{_clipped(text)}”" if text else f"{name} gives no answer"


def _clipped(text: str, most: int = 60) -> str:
    return " ".join(text[:most].split()) + "…" * (len(text) > most)


def _table(
    row: Mapping[str, Any], explanation: Explanation, attention: AttentionMap | None, excerpt: Excerpt
) -> tuple[Array, list[str]]:
    """The map's values in the excerpt's columns, and a label for each row."""
    if attention is None:
        return np.full((1, len(excerpt.labels)), np.nan), []
    values, rows = data.grid(attention)
    if rows == "passage":
        return excerpt.cut(excerpt.cut(values).T).T, excerpt.labels
    question = [row["question"][start:end] for start, end in explanation.question_tokens]
    return excerpt.cut(values), question if rows else [attention.name]


def _heatmap(ax: Axes, values: Array, labels: Sequence[str], scale: ScalarMappable) -> None:
    ax.pcolormesh(values, cmap=scale.cmap).set_norm(scale.norm)
    ax.set(xticks=[], xlim=(0, values.shape[1]), ylim=(len(values), 0), frame_on=False)
    ax.set_yticks(np.arange(len(labels)) + 0.5, list(map(literal, labels)), fontsize=8)
    ax.tick_params(length=0, pad=6)
    ax.grid(False)


def _mark(above: Axes, below: Axes, excerpt: Excerpt, gold: Span | None, answer: Span | None) -> None:
    """Label the columns, hatch the breaks, box the answer and underline the gold."""
    below.set_xticks(np.arange(len(excerpt.labels)) + 0.5, list(map(literal, excerpt.labels)), rotation=90, fontsize=8)
    labels = below.get_xticklabels()
    for column in excerpt.breaks:
        labels[column].set(color="0.4", fontstyle="italic")
        for ax in (above, below):
            ax.axvspan(column, column + 1, **_BREAK)
    if columns := excerpt.columns(answer):
        for ax in (above, below):
            place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "zorder": 3}
            ax.add_patch(Rectangle((columns.start, 0), len(columns), 1, **place, **_PREDICTION))
        for column in columns:
            labels[column].set(color=ORANGE, fontweight="bold")
    if columns := excerpt.columns(gold):
        for ax in (above, below):
            under = ax.get_ylim()[0] + 0.2
            ax.plot([columns.start, columns.stop], [under, under], clip_on=False, **_GOLD)
        for column in columns:
            labels[column].set(color=GREEN, fontweight="bold")


def _add_legend(figure: Figure, row: Mapping[str, Any], explanations: Sequence[Explanation]) -> None:
    if span := data.gold_span(row):
        gold = f"gold: {_clipped(row['context'][slice(*span)], 40)}"
    elif row["answers"]:
        gold = f"gold, not in this text: {_clipped(row['answers'][0], 40)}"
    else:
        gold = "gold: none was given" if row["answers"] is None else "gold: no answer"
    keys = [Line2D([], [], label=literal(gold), **_GOLD), Patch(label="the model's answer", **_PREDICTION)]
    keys.append(Patch(label="text left out", **_BREAK))
    other = data.table_answer(row, explanations)
    title = other and literal(f"In the table, {_answered(*other)}")
    figure.legend(
        handles=keys,
        loc="outside lower left",
        ncols=3,
        frameon=False,
        fontsize=8,
        title=title,
        title_fontsize=8,
        alignment="left",
    )
