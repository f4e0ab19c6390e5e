"""Heatmaps of one system, or of two side by side."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, require_choice
from qa_lab.formats.datasets import COLUMNS
from qa_lab.probes.reliance import CALLS
from qa_lab.results.rows import as_rows
from qa_lab.results.text_read import text_read
from qa_lab.views.attention.data import attention_state
from qa_lab.views.attention.figure import attention_figure
from qa_lab.views.attention.pictures import Choice, Picture
from qa_lab.views.attention.sources import Source, drawn, levels, map_names, sources_of
from qa_lab.views.figures import as_png
from qa_lab.views.panel.panel import Panel, State, View, explain_failure
from qa_lab.views.systems import row_as_read

_SHOWN = ("id", "context", "question", "answers", "answer_starts", "model", "prediction")


class AttentionView(View):
    """Linked text and a zoomable matrix for each of the rows. Given several systems, it shows two at a time.

    A model has its attention, and any system that can be called has its reliance, for which `calls`, `workers` and
    `save` work as in `reliance`. A file of predictions, or None for the rows' own, shows where the answer's words
    come from. `map` names the map to open on. Saliency is the length of the gradient of the answer's log-probability
    with respect to a word's vector. Co-attention's weights can sum to less than 1, since its sentinel isn't drawn.
    """

    def __init__(
        self,
        models: Any,
        rows: pd.DataFrame | pd.Series,
        *,
        map: str | None = None,
        calls: int = CALLS,
        workers: int = 1,
        save: PathLike | None = None,
    ) -> None:
        self._rows, self._position, self._choice, self._beside = as_rows(rows, COLUMNS), 0, Choice(map), ""
        if self._rows.empty:
            raise InputError("Expected at least one row to show. Received: none")
        readable = next((at for at, (_, row) in enumerate(self._rows.iterrows()) if text_read(row)), None)
        if readable is None:
            raise InputError("A heatmap needs a passage to look at. Received: rows with none, given or retrieved")
        self._sources = sources_of(models, self._rows, calls, workers, save)
        if map is not None:
            require_choice("map", map, map_names(self._sources, row_as_read(self._rows, readable)))
        self._names = [source.name for source in self._sources]
        self._shown = list(range(len(self._sources)))[:2]
        actions: dict[str, Callable[..., Any]] = {
            "move": lambda by: self._go(self._position + by),
            "find": self._find,
            "choose": self._choose,
            "next_map": self._next_map,
            "models": self._pick_models,
        }
        self._panel = Panel("attention", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        return f"<AttentionView: {', '.join(self._names)} on {counted(len(self._rows), 'example')}>"

    def _static(self) -> dict[str, Any]:
        if problem := self._panel.state["problem"]:
            return {"text/html": f"<p>{html.escape(problem)}</p>"}
        return {"image/png": as_png(attention_figure(self._row(), self._pictures()))}

    def _show(self, row: Any) -> None:
        """For widgets that lead this one: show just that row."""
        rows = as_rows(row, COLUMNS)
        new, old = row_as_read(rows), self._row()
        if any(new.get(column) != old.get(column) for column in _SHOWN):
            self._rows, self._position = rows, 0
            self._panel.refresh()

    def _row(self) -> dict[str, Any]:
        return row_as_read(self._rows, self._position)

    def _sides(self) -> list[Source]:
        return [self._sources[at] for at in self._shown]

    def _pictures(self) -> list[Picture]:
        choices = [self._choice, replace(self._choice, map=self._beside or self._choice.map)][: len(self._shown)]
        return drawn(self._sides(), self._row(), choices)

    def _go(self, position: int) -> None:
        self._position = min(max(position, 0), len(self._rows) - 1)

    def _find(self, text: str) -> None:
        """Go to the row with that number, or the next one that has that text as its id or in its question."""
        if not (found := self._rows["id"].eq(text).to_numpy().nonzero()[0]).size:
            if text.isdecimal() and 0 < int(text) <= len(self._rows):
                return self._go(int(text) - 1)
            found = self._rows["question"].str.contains(text, case=False, regex=False).to_numpy().nonzero()[0]
        if not found.size:
            raise InputError(f"No example has {text!r} as its id or in its question")
        return self._go(int(next(iter(found[found > self._position]), found[0])))

    def _choose(self, **changes: Any) -> None:
        self._choice = replace(self._choice, **changes)

    def _map(self) -> str:
        names = map_names(self._sides(), self._row())
        return self._choice.map if self._choice.map in names else names[0]

    def _next_map(self) -> None:
        names = map_names(self._sides(), self._row())
        self._choose(map=names[(names.index(self._map()) + 1) % len(names)])

    def _pick_models(self, shown: list[int], beside: str = "") -> None:
        self._shown, self._beside = shown, beside

    def _state(self) -> State:
        row, sides = self._row(), self._sides()
        state: State = {"id": str(row["id"]), "problem": "", "maps": [], "layers": [], "heads": []}
        try:
            state |= {"maps": map_names(sides, row), "map": self._map()}  # first, to leave a map that fails
            pictures = self._pictures()
            state |= attention_state(row, pictures) | {
                "layers": levels(sides, row, [picture.map for picture in pictures], "layer"),
                "heads": levels(sides, row, [picture.map for picture in pictures], "head"),
                "layer": next((picture.layer for picture in pictures if picture.layer is not None), None),
            }
        except Exception as error:  # one example's trouble must neither show another's picture nor block the rest
            state["problem"] = explain_failure(error)
        return state | {
            "head": self._choice.head if self._choice.head in state["heads"] else None,
            "beside": self._beside if self._beside in state["maps"] else "",
            "calls": sum(source.calls for source in set(sides)),
            "position": self._position,
            "total": len(self._rows),
            "models": self._names,
            "shown": self._shown,
        }
