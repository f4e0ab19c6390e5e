"""Static figures, for papers and for readers without a kernel. Save one with `figure.savefig("name.pdf")`."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from qa_lab.analysis.diffuseness import as_explainer
from qa_lab.analysis.results import as_rows
from qa_lab.corpus.arguments import one_or_many
from qa_lab.corpus.golds import gold_spans
from qa_lab.corpus.messages import InputError, require_choice
from qa_lab.corpus.protocol import Example, Explainer, Explanation
from qa_lab.corpus.text import covering, overlaps
from qa_lab.views.attention_data import Choice, grid, map_names, pick, shared_scale

BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#007a59"


class InlineFigure(Figure):
    """Shows itself in a notebook, exactly once, whether or not pyplot has been imported."""

    def _repr_png_(self) -> str:
        return as_png(self)

    def __repr__(self) -> str:
        return "<Figure>"


def as_png(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(image, format="png", dpi=90)
    return base64.b64encode(image.getvalue()).decode()


def _literal(text: object) -> str:
    """For tick labels, which matplotlib may remake at any time under the user's own settings."""
    return str(text).replace("$", r"\$")


def plot_intervals(
    table: pd.DataFrame, value: str | None = None, *, reference: str | None = None, ax: Axes | None = None
) -> Figure:
    """A dot and an interval for each row of a table of shares, scores or changes.

    `value` is the column to draw, by default the first with an interval. `reference` is a column to mark beside it.
    """
    choices = [column for column in table.columns if f"{column}_low" in table.columns]
    if not choices:
        raise InputError(
            f"Expected a table with intervals, such as qa.scores gives. Received: {', '.join(map(str, table.columns))}"
        )
    value = choices[0] if value is None else value
    require_choice("value", value, choices)
    ax = ax or InlineFigure((7.5, 0.9 + 0.3 * len(table)), layout="constrained").subplots()
    rows = np.arange(len(table))
    ax.hlines(rows, table[f"{value}_low"], table[f"{value}_high"], color=BLUE, linewidth=2, alpha=0.6)
    ax.plot(table[value], rows, "o", color=BLUE, label="measured, with its 95% interval")
    if reference is not None:
        ax.plot(table[reference], rows, "D", color=ORANGE, fillstyle="none", label=_literal(reference))
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    if value == "change":
        ax.axvline(0, color="grey", linewidth=1)
    counts = [f"  (n = {n:,})" for n in table["n"]] if "n" in table else [""] * len(table)
    ax.set_yticks(rows, [_literal(label) + count for label, count in zip(table.index, counts, strict=True)])
    ax.set(xlabel={"em": "exact match", "f1": "F1"}.get(value, value), ylim=(max(len(table), 1) - 0.5, -0.5))
    if not table[value].abs().max() > 1:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    ax.grid(axis="x", alpha=0.3)
    return ax.figure  # type: ignore[return-value]


def plot_attention(
    models: Explainer | Sequence[Explainer],
    row: pd.Series,
    *,
    map: str | None = None,
    layer: int | None = None,
    head: int | None = None,
    tokens: int = 60,
) -> Figure:
    """The attention view's twin: a heatmap for each model, on one scale, of the `tokens` around the gold, in bold."""
    rows = as_rows(row, ("id", "context", "question", "answers", "answer_starts"))
    if len(rows) != 1:
        raise InputError(f"Expected one row, such as losses.iloc[0]. Received: {len(rows)} rows")
    fields = rows.iloc[0].to_dict()
    example = Example(fields["id"], fields["context"], fields["question"])
    explainers = [as_explainer(model) for model in one_or_many(models)]
    explained = [(model.name, model.explain(example)) for model in explainers]
    if map is not None:
        require_choice("map", map, map_names([explanation for _, explanation in explained]))
    return attention_figure(fields, explained, Choice(map, layer, head), tokens)


def attention_figure(
    row: Mapping[str, Any], explained: Sequence[tuple[str, Explanation]], choice: Choice, tokens: int = 60
) -> Figure:
    import seaborn as sns  # slow to import, and the other figures do without

    choice = Choice(
        choice.map or map_names([explanation for _, explanation in explained])[0], choice.layer, choice.head
    )
    maps = [pick(explanation, choice) for _, explanation in explained]
    low, high = shared_scale(maps)
    norm, colours = (Normalize(low, high), "PuOr") if low < 0 else (PowerNorm(0.5, low, high), "Blues")
    focus = next((start for start in row["answer_starts"] if start >= 0), explained[0][1].answer.start or 0)
    tables = [
        _labelled(row, explanation, attention, focus, tokens)
        for (_, explanation), attention in zip(explained, maps, strict=True)
    ]

    heights = [height for strips, table in tables for height in (len(strips), max(len(table), 1))]
    width = 2.5 + 0.16 * max(40, *(strips.shape[1] for strips, _ in tables))
    figure = InlineFigure((width, 0.17 * sum(heights) + 1.5 * len(tables)), layout="constrained")
    axes = figure.subplots(len(heights), height_ratios=heights)
    for (name, explanation), (strips, table), above, below in zip(
        explained, tables, axes[::2], axes[1::2], strict=True
    ):
        sns.heatmap(
            strips,
            ax=above,
            cmap="Oranges",
            norm=PowerNorm(0.5, 0, 1),
            cbar=False,
            xticklabels=False,
            yticklabels=False,
        )
        missing = f" (it has no {choice.map} map)" if table.empty else ""
        above.set_title(
            f"{name} answers “{explanation.answer.text}”{missing}", loc="left", fontsize=10, parse_math=False
        )
        if not table.empty:
            sns.heatmap(table, ax=below, cmap=colours, norm=norm, cbar=False, xticklabels=False, yticklabels=False)
        # Labelled here, because seaborn would draw the whole figure to see whether labels overlap.
        below.set_xticks(np.arange(strips.shape[1]) + 0.5, strips.columns, rotation=90, fontsize=8)
        for label in compress(below.get_xticklabels(), strips.attrs["is_gold"]):
            label.set(fontweight="bold", color=GREEN)
        for ax, labels in ((above, strips.index), (below, table.index)):
            ax.set_yticks(np.arange(len(labels)) + 0.5, labels, fontsize=8)
            ax.tick_params(length=0)
    figure.colorbar(matplotlib.cm.ScalarMappable(norm, colours), ax=axes, shrink=0.7, pad=0.01).set_label(
        str(choice.map), fontsize=8
    )
    return figure


def _labelled(
    row: Mapping[str, Any], explanation: Explanation, attention: Any, focus: int, tokens: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The start and end rows, and the map, cut to the tokens around the character `focus`."""
    spans, golds = explanation.passage_tokens, gold_spans(row["answers"], row["answer_starts"])
    centre = next(iter(covering(spans, (focus, focus + 1))), 0)
    first = max(0, min(centre - tokens // 2, len(spans) - tokens))
    window = slice(first, first + tokens)
    passage = [_literal(row["context"][start:end]) for start, end in spans[window]]
    strips = pd.DataFrame([explanation.start[window], explanation.end[window]], ["start", "end"], passage)
    strips.attrs["is_gold"] = [any(overlaps(span, gold) for gold in golds) for span in spans[window]]
    if attention is None:
        return strips, strips.head(0)
    values, rows = grid(attention)
    question = [_literal(row["question"][start:end]) for start, end in explanation.question_tokens]
    labels = {"question": question, "passage": passage, None: [attention.name]}[rows]
    return strips, pd.DataFrame(values[window if rows == "passage" else slice(None), window], labels, passage)
