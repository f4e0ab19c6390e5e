"""The attention view as a static figure."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from qa_lab.core.arguments import one_or_many
from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.protocol import Example, Explainer, Explanation, as_explainer
from qa_lab.core.text import covering, overlaps
from qa_lab.formats.golds import gold_spans
from qa_lab.results.rows import as_rows
from qa_lab.views.attention.data import Choice, grid, map_names, pick, shared_scale
from qa_lab.views.figures import GREEN, InlineFigure, literal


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
    import seaborn as sns  # slow to import, and a live view rarely needs it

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
    passage = [literal(row["context"][start:end]) for start, end in spans[window]]
    strips = pd.DataFrame([explanation.start[window], explanation.end[window]], ["start", "end"], passage)
    strips.attrs["is_gold"] = [any(overlaps(span, gold) for gold in golds) for span in spans[window]]
    if attention is None:
        return strips, strips.head(0)
    values, rows = grid(attention)
    question = [literal(row["question"][start:end]) for start, end in explanation.question_tokens]
    labels = {"question": question, "passage": passage, None: [attention.name]}[rows]
    return strips, pd.DataFrame(values[window if rows == "passage" else slice(None), window], labels, passage)
