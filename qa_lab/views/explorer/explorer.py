"""Browse a results table by its slices."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from qa_lab.core.arguments import one_or_many
from qa_lab.core.messages import counted
from qa_lab.core.protocol import Explainer
from qa_lab.results import roles
from qa_lab.results.rows import as_rows
from qa_lab.results.sampling import shuffled
from qa_lab.stats.slices import Slice, feature_columns, mask_of, score_table, slices_of
from qa_lab.tags.store import TagStore
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html
from qa_lab.views.figures import as_png
from qa_lab.views.interval_figure import plot_intervals
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.tagger.tagger import Tagger

PAGE_SIZE = 3


class Explorer(View):
    """Click a bar or type a query, and read those examples. `selection` holds them.

    With `tags` they can be sent to the tagger, and with `model` to the attention view.
    """

    def __init__(
        self,
        results: pd.DataFrame,
        *,
        tags: TagStore | None = None,
        model: Explainer | Sequence[Explainer] | None = None,
        by: str | None = None,
    ) -> None:
        self._results, self._tags, self._model, self._by = shuffled(as_rows(results), 0), tags, model, by
        about_answers = [name for name in ("outcome", "kind", "model") if name in self._results]
        self._columns = list(dict.fromkeys([*feature_columns(self._results), *about_answers]))
        self._group(self._columns[0])
        self._select("", losses_only=True)
        actions: dict[str, Callable[..., Any]] = {
            "group": self._group,
            "select": self._select,
            "turn": self._turn,
            "open": self._open,
        }
        self._panel = Panel("explorer", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        return f"<Explorer: {counted(len(self._results), 'question')}>"

    def _static(self) -> dict[str, Any]:
        return {"image/png": as_png(plot_intervals(self._scores))}

    def _group(self, column: str) -> None:
        slices = slices_of(self._results, column)
        self._column, self._slices, self._scores = column, slices, score_table(self._results, slices, column)

    def _select(self, query: str, losses_only: bool) -> None:
        rows = self._results[mask_of(self._results, query)] if query.strip() else self._results
        self._summary = score_table(rows, [Slice("", "", rows["em"].ge(0).to_numpy())], "").iloc[0]
        self.selection = roles.losses(rows) if losses_only else rows
        self._query, self._losses_only, self._first = query, losses_only, 0

    def _turn(self, step: int) -> None:
        if 0 <= self._first + step * PAGE_SIZE < len(self.selection):
            self._first += step * PAGE_SIZE

    def _open(self, view: str) -> None:
        models = one_or_many(self._model)
        if view == "tagger" and self._tags is not None:
            opened: View = Tagger(self.selection, self._tags, model=models[0], by=self._by)
        else:
            opened = AttentionView(models, self.selection)
        self.children = (self._panel, opened)

    def _state(self) -> State:
        summary, page = self._summary, self.selection.iloc[self._first : self._first + PAGE_SIZE]
        scores = (
            f": EM {summary.em:.1%} ({summary.em_low:.1%} to {summary.em_high:.1%}), F1 {summary.f1:.1%}"
            if summary.n
            else ""
        )
        return {
            "columns": self._columns,
            "column": self._column,
            "bars": [
                {"label": part.label, "query": part.query, **scores}
                for part, scores in zip(self._slices, self._scores.to_dict("records"), strict=True)
            ],
            "query": self._query,
            "losses_only": self._losses_only,
            "summary": counted(int(summary.n), "question") + scores,
            "cards": cards_html(page),
            "range": [self._first + 1, self._first + len(page), len(self.selection)],
            "can": {"tagger": self._tags is not None, "attention": self._model is not None},
        }
