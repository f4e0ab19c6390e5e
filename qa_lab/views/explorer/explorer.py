"""Browse a results table by its slices."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, one_or_many
from qa_lab.core.protocol import Array
from qa_lab.probes.reliance import CALLS
from qa_lab.results.rows import as_rows, by_system
from qa_lab.results.sampling import loss_order, sampled, shuffled
from qa_lab.results.stages import STAGES
from qa_lab.stats.conditions import mask_of, slices_of
from qa_lab.stats.finder import feature_columns, find_worst
from qa_lab.stats.printing import with_interval
from qa_lab.stats.repeats import in_turns, with_steadiness
from qa_lab.stats.slices import (
    METRICS,
    at_most,
    judge_of,
    metric_names,
    metrics_of,
    score_table,
    shares_of,
    size_in_words,
    tidy,
    unit_of,
    with_bounds,
)
from qa_lab.tags.events import Event, losses_of
from qa_lab.tags.store import TagStore, person, store_to_tag_in
from qa_lab.views.attention.sources import source_behind
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html, columns_to_show
from qa_lab.views.figures import as_png
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.score_figures import plot_intervals
from qa_lab.views.tagger.tagger import Tagger

PAGE_SIZE = 3
# Such a slice's score is plain, so its size is shown.
SAY_THE_SCORE = ("outcome", "stage", "steadiness", "grounded", "kind")


class Explorer(View):
    """Click a bar or type a query, and read those examples. `selection` holds them.

    With `tags`, cards show the tags made by `by`, and can be sent to the tagger. Sending all of a slice's losses is a
    random draw, unless you have searched or the table has repeats. `model` and `calls` are for `AttentionView`.
    The search looks in questions, answers, golds and notes, and `columns` names further columns to show and search.
    Several systems' results are shown one system at a time.
    """

    def __init__(
        self,
        results: pd.DataFrame,
        *,
        tags: TagStore | PathLike | None = None,
        model: Any = None,
        by: str | None = None,
        columns: Any = None,
        calls: int = CALLS,
    ) -> None:
        results = as_rows(results)
        self._systems = {name: _to_browse(rows) for name, rows in (by_system(results) or {"": results}).items()}
        self._tags, self._by = None if tags is None else store_to_tag_in(tags), by
        self._models = [source_behind(each, results, calls, 1) for each in one_or_many(model) or [None]]
        self._worst = cache(lambda system: _worst_bars(self._systems[system]))
        self._shown_columns, self._opened = columns_to_show(results, columns), ""
        self._column: Any = None
        self._asked: dict[str, Any] = {"query": "", "words": "", "losses_only": True}
        self._choose_system(next(iter(self._systems)))
        actions: dict[str, Any] = {
            "system": self._choose_system,
            "group": self._group,
            "select": self._select,
            "turn": self._turn,
            "open": self._open,
        }
        self._panel = Panel("explorer", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        systems = f", {len(self._systems)} systems" if len(self._systems) > 1 else ""
        return f"<Explorer: {size_in_words(self._rows)}{systems}>"

    def _static(self) -> dict[str, Any]:
        label = self._system if len(self._systems) > 1 else None
        return {"image/png": as_png(plot_intervals(tidy(self._bars), label=label))}

    def _choose_system(self, system: str) -> None:
        self._system, self._rows = system, self._systems[system]
        self._columns = {str(column): column for column in _columns_to_group_by(self._rows)}
        self._group(str(self._column) if str(self._column) in self._columns else next(iter(self._columns)))
        query = self._asked["query"]
        self._select(query="")  # so that no card of the last system stays, should this one lack the query's columns
        if query:
            self._select(query=query)

    def _group(self, column: str) -> None:
        self._column, self._bars = self._columns[column], _bars_by(self._rows, self._columns[column])

    def _select(self, **changes: Any) -> None:
        """The `query` and the `words` give a slice. With `losses_only`, its losses are selected, if it has any."""
        asked = self._asked | {name: new.strip() if isinstance(new, str) else new for name, new in changes.items()}
        rows = self._rows[mask_of(self._rows, asked["query"])] if asked["query"] else self._rows
        self._slice = rows[self._having(asked["words"].casefold().split(), rows)] if asked["words"] else rows
        self._asked, self._first, losses = asked, 0, roles.losses(self._slice)
        self.selection = losses if asked["losses_only"] and len(losses) else self._slice
        if self._opened:
            self._show_below("" if self.selection.empty else self._opened)

    def _having(self, words: list[str], rows: pd.DataFrame) -> Array:
        fields = [rows[name].tolist() for name in ("question", "prediction", *self._shown_columns)]
        fields.append([" ".join(golds or ()) for golds in rows["answers"].tolist()])
        fields.append([" ".join(tag.note for tag in tags) for tags in self._tags_on(rows)])
        texts = (" ".join(map(str, row)).casefold() for row in zip(*fields, strict=True))
        return np.array([all(word in text for word in words) for text in texts], bool)

    def _tags_on(self, rows: pd.DataFrame) -> list[list[Event]]:
        """Everyone's, for each row. A comparison's row has two answers that may be tagged."""
        if self._tags is None or rows.empty:
            return [[] for _ in range(len(rows))]
        state, sides = self._tags.state(), [rows]
        if "before_prediction" in rows:
            sides.append(rows.assign(**roles.first_side(rows)))
        return [
            [tag for loss in dict.fromkeys(losses) for tag in state.on(loss).values() if tag.says_something]
            for losses in zip(*map(losses_of, sides), strict=True)
        ]

    def _turn(self, step: int) -> None:
        if 0 <= self._first + step * PAGE_SIZE < len(self.selection):
            self._first += step * PAGE_SIZE

    def _open(self, view: str) -> None:
        if self.selection.empty:
            raise InputError("No examples are selected")
        self._show_below(view)
        self.children[1]._panel.refresh(summoned=True)

    def _show_below(self, view: str) -> None:
        """The view that this replaces is left open, as keys pressed in it may still be on their way."""
        self._opened, self.children = "", (self._panel,)
        if view:
            self.children += (self._tagger() if view == "tagger" else AttentionView(self._models, self.selection),)
            self._opened = view

    def _tagger(self) -> Tagger:
        model = next((model for model in self._models if model.name == self._system), self._models[0])
        rows, title = self.selection, self._slice_name()
        # What the tags themselves may have picked out, as a search of notes does, is no sample.
        is_every_loss = len(rows) == len(roles.to_review(self._slice)) and not self._asked["words"]
        if is_every_loss and not roles.has_repeats(rows):
            rows = sampled(self._slice, loss_order, None, 0, self._asked["query"])
        return Tagger(rows, self._tags or "", model=model, by=self._by, title=title, columns=self._shown_columns)

    def _slice_name(self) -> str:
        system, words = f"{self._system}, " if len(self._systems) > 1 else "", self._asked["words"]
        return system + (self._asked["query"] or "all questions") + (f", with “{words}”" if words else "")

    def _remarks(self) -> Iterator[str]:
        if not metrics_of(self._rows):
            yield "With no golds and no verdicts, no answer is counted as right or wrong."
            return
        if roles.is_judged(self._rows):
            yield f"A loss is an answer that {judge_of(self._rows)} didn't accept."
        if undecided := roles.is_undecided(self._slice).sum():
            yield f"It left {undecided:,} of these undecided, so the score is a range."
        if (losses := roles.losses(self._slice)).empty and len(self._slice) and self._asked["losses_only"]:
            yield "None of these is a loss, so all are shown."
        if len(losses) and _has_stages(self._slice):
            counts = losses["stage"].value_counts()
            yield f"Losses by stage: {', '.join(f'{counts[stage]:,} {stage}' for stage in STAGES if stage in counts)}."

    def _state(self) -> State:
        rows = self._rows
        has_text = roles.retrieves(rows) or bool(rows["context"].ne("").any())
        score = metric_names(rows)["judged"] if roles.is_judged(rows) else "Exact match"
        page = self.selection.iloc[self._first : self._first + PAGE_SIZE]
        # Only one's own, so that browsing doesn't spoil a blind second reading.
        own = [[tag for tag in tags if tag.by == person(self._by)] for tags in self._tags_on(page)]
        return self._asked | {
            "systems": list(self._systems),
            "system": self._system,
            "columns": list(self._columns),
            "column": str(self._column),
            "measure": f"Share of {unit_of(rows)}s" if _shows_sizes(rows, self._column) else score,
            "unit": unit_of(rows),
            "scored": bool(metrics_of(rows)),
            "bars": _as_state(self._bars),
            "worst_measure": judge_of(rows),
            "worst": self._worst(self._system),
            "summary": _scores_in_words(self._slice),
            "remarks": " ".join(self._remarks()),
            "cards": cards_html(page, tags=own, columns=self._shown_columns),
            "range": [self._first + 1, self._first + len(page), len(self.selection)],
            "can": {"tagger": self._tags is not None, "attention": has_text},
            "calls": sum(model.calls for model in self._models[:2]),
            "below": self._opened and f"The view below follows this selection: {self._slice_name()}",
        }


def _to_browse(rows: pd.DataFrame) -> pd.DataFrame:
    is_rated = roles.has_repeats(rows) and metrics_of(rows) and not roles.is_by_grounding(rows)
    return in_turns(shuffled(with_steadiness(rows) if is_rated else rows, 0))


def _has_stages(rows: pd.DataFrame) -> bool:
    return roles.retrieves(rows) and not roles.is_by_grounding(rows) and bool(rows["stage"].ne("unknown").any())


def _columns_to_group_by(rows: pd.DataFrame) -> list[Any]:
    """The first is the one that the explorer opens on."""
    ours = roles.outcome_columns(rows)
    first = [*["stage", "gold_rank"] * _has_stages(rows), *["steadiness"] * ("steadiness" in ours)]
    return [*first, *feature_columns(rows), *(name for name in ("outcome", "grounded") if name in ours), "kind"]


def _shows_sizes(rows: pd.DataFrame, column: Any) -> bool:
    return not metrics_of(rows) or (column in SAY_THE_SCORE and column in roles.outcome_columns(rows))


def _bars_by(rows: pd.DataFrame, column: Any) -> pd.DataFrame:
    parts = slices_of(rows, column)
    masks, labels = [part.mask for part in parts], pd.Index([part.label for part in parts])
    if _shows_sizes(rows, column):
        table = shares_of(rows, dict(enumerate(masks))).set_axis(labels)
    else:
        table = score_table(rows, masks, labels)
    table["query"] = [part.query for part in parts]
    return table


def _worst_bars(rows: pd.DataFrame) -> list[State]:
    if rows.empty or not metrics_of(rows):
        return []
    table, parts = find_worst(rows)
    return _as_state(table.assign(query=table.index).set_axis([part.words for part in parts]))


def _as_state(bars: pd.DataFrame) -> list[State]:
    """Each bar shows the table's first figure that has an interval."""
    name = next(name for name in ("share", *METRICS) if name in bars.columns)
    bars = bars.assign(label=bars.index, stage=bars.get("commonest_stage"), most=bars.get(at_most(name), bars[name]))
    bars = bars.astype(object).replace({np.nan: None})
    bars["share"] = bars[with_bounds(name)].to_numpy().tolist()
    return roles.records(bars, ["label", "query", "n", "stage", "share", "most"])


def _scores_in_words(rows: pd.DataFrame) -> str:
    if rows.empty or not metrics_of(rows):
        return size_in_words(rows)
    (first, *others), row = metrics_of(rows), score_table(rows, [np.ones(len(rows), bool)], pd.RangeIndex(1)).iloc[0]
    label = "95% interval " if row.get("undecided") else ""
    figures = [f"{metric_names(rows)[first]} {with_interval(row, first, label=label)}"]
    figures += [f"{METRICS[metric]} {row[metric]:.1%}" for metric in others]
    scored = f", {row['n']:,.0f} of them scored" if row["n"] < len(rows) else ""
    return f"{size_in_words(rows)}{scored}: {', '.join(figures)}"
