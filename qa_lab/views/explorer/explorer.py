"""Browse a results table by its slices."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, one_or_many
from qa_lab.core.protocol import Explainer
from qa_lab.results.rows import as_rows, by_system
from qa_lab.results.sampling import shuffled
from qa_lab.stats.queries import mask_of
from qa_lab.stats.slices import scores
from qa_lab.tags.store import TagStore
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html
from qa_lab.views.explorer import bars
from qa_lab.views.figures import as_png
from qa_lab.views.interval_figure import plot_intervals
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.tagger.tagger import Tagger, store_to_tag_in

PAGE_SIZE = 3


class Explorer(View):
    """Click a bar or type a query, and read those examples. `selection` holds them.

    With `tags` they can be sent to the tagger, and with `model` to the attention view.
    Several systems' results are shown one system at a time.
    """

    def __init__(
        self,
        results: pd.DataFrame,
        *,
        tags: TagStore | PathLike | None = None,
        model: Explainer | Sequence[Explainer] | None = None,
        by: str | None = None,
    ) -> None:
        systems = by_system(results) or {"": as_rows(results)}
        self._systems = {name: shuffled(rows, 0) for name, rows in systems.items()}
        self._tags, self._by = None if tags is None else store_to_tag_in(tags), by
        self._models = [] if model is None else one_or_many(model)
        self._worst = cache(lambda system: bars.worst_bars(self._systems[system]))
        self._column: Any = None
        self._query, self._losses_only, self._opened = "", True, ""
        self._choose_system(next(iter(systems)))
        actions: dict[str, Callable[..., Any]] = {
            "system": self._choose_system,
            "group": self._group,
            "select": self._select,
            "filter": self._filter,
            "turn": self._turn,
            "open": self._open,
        }
        self._panel = Panel("explorer", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        systems = f", {len(self._systems)} systems" if len(self._systems) > 1 else ""
        return f"<Explorer: {counted(len(self._rows), 'question')}{systems}>"

    def _static(self) -> dict[str, Any]:
        if self._rows.empty:
            return {"text/plain": repr(self)}
        column = "gold_rank" if self._column == "stage" and roles.retrieves(self._rows) else self._column
        label = self._system if len(self._systems) > 1 else None
        return {"image/png": as_png(plot_intervals(scores(self._rows, column), label=label))}

    def _choose_system(self, system: str) -> None:
        self._system, self._rows = system, self._systems[system]
        self._columns = {str(column): column for column in bars.columns_to_group_by(self._rows)}
        self._group(str(self._column) if str(self._column) in self._columns else next(iter(self._columns)))
        self._select(self._query)

    def _group(self, column: str) -> None:
        self._column, self._bars = self._columns[column], bars.bars_by(self._rows, self._columns[column])

    def _select(self, query: str) -> None:
        self._slice = self._rows[mask_of(self._rows, query)] if query.strip() else self._rows
        self._query = query.strip()
        self._filter(self._losses_only)

    def _filter(self, losses_only: bool) -> None:
        losses = roles.losses(self._slice)
        self._losses_only, self._first = losses_only, 0
        self._has_no_losses = losses.empty and not self._slice.empty
        self.selection = losses if losses_only and not self._has_no_losses else self._slice
        if self._opened:
            self._show_below("" if self.selection.empty else self._opened)

    def _turn(self, step: int) -> None:
        if 0 <= self._first + step * PAGE_SIZE < len(self.selection):
            self._first += step * PAGE_SIZE

    def _open(self, view: str) -> None:
        if self.selection.empty:
            raise InputError("No examples are selected")
        self._show_below(view)
        self.children[1]._panel.summon()

    def _show_below(self, view: str) -> None:
        """The view that this replaces is left open, as keys pressed in it may still be on their way."""
        self._opened, self.children = "", (self._panel,)
        if view:
            self.children += (self._tagger() if view == "tagger" else AttentionView(self._models, self.selection),)
            self._opened = view

    def _tagger(self) -> Tagger:
        named = (model for model in self._models if model.name == self._system)
        model = next(named, next(iter(self._models), None))
        return Tagger(self.selection, self._tags or "", model=model, by=self._by, title=self._slice_name())

    def _slice_name(self) -> str:
        system = f"{self._system}, " if len(self._systems) > 1 else ""
        return system + (self._query or "all questions")

    def _remarks(self) -> str:
        remarks = (
            roles.is_judged(self._rows) and "A loss is an answer that the judge rejected.",
            self._has_no_losses and self._losses_only and "None of these is a loss, so all are shown.",
            bars.stages_in_words(self._slice),
        )
        return " ".join(remark for remark in remarks if remark)

    def _state(self) -> State:
        page = self.selection.iloc[self._first : self._first + PAGE_SIZE]
        return {
            "systems": list(self._systems),
            "system": self._system,
            "columns": list(self._columns),
            "column": str(self._column),
            "measure": bars.measure(self._rows, self._column),
            "bars": self._bars,
            "worst_measure": "the judge's verdict" if roles.is_judged(self._rows) else "exact match",
            "worst": self._worst(self._system),
            "query": self._query,
            "losses_only": self._losses_only,
            "summary": bars.scores_in_words(self._slice),
            "remarks": self._remarks(),
            "cards": cards_html(page),
            "range": [self._first + 1, self._first + len(page), len(self.selection)],
            "can": {"tagger": self._tags is not None, "attention": bool(self._models)},
            "below": self._opened and f"The view below follows this selection: {self._slice_name()}",
        }
