"""See where one model, or two side by side, looked."""

import html
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError, counted, named_apart
from qa_lab.core.protocol import Explainer, Explanation, as_explainer
from qa_lab.formats.datasets import COLUMNS
from qa_lab.results.rows import as_rows
from qa_lab.results.running import suited_to
from qa_lab.results.text_read import text_read
from qa_lab.views.attention.data import Choice, attention_state, example_of, map_names, settled
from qa_lab.views.attention.figure import attention_figure
from qa_lab.views.figures import as_png
from qa_lab.views.panel.panel import Panel, State, View, explain_failure
from qa_lab.views.systems import row_as_read, to_rerun

_SHOWN = ("id", "context", "question", "answers", "answer_starts", "model", "prediction")


class AttentionView(View):
    """Linked text and a zoomable matrix for each of the rows. Given several models, it shows two at a time."""

    def __init__(self, models: Explainer | Sequence[Explainer], rows: pd.DataFrame | pd.Series) -> None:
        explainers = [as_explainer(model) for model in to_rerun(models, "The attention view")]
        self._names = named_apart(model.name for model in explainers)
        self._rows, self._position, self._choice = as_rows(rows, COLUMNS), 0, Choice()
        self._models = [suited_to(model, self._rows) for model in explainers]
        if self._rows.empty:
            raise InputError("Expected at least one row to show. Received: none")
        if not any(text_read(row) for _, row in self._rows.iterrows()):
            raise InputError("Attention needs a passage to look at. Received: rows with none, given or retrieved")
        self._shown = list(range(len(self._models)))[:2]
        self._explain = lru_cache(maxsize=8)(lambda model, example: self._models[model].explain(example))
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
        return {"image/png": as_png(attention_figure(self._row(), self._explained(), self._choice))}

    def _show(self, row: Any) -> None:
        """For widgets that lead this one: show just that row."""
        rows = as_rows(row, COLUMNS)
        new, old = row_as_read(rows), self._row()
        if any(new.get(column) != old.get(column) for column in _SHOWN):
            self._rows, self._position = rows, 0
            self._panel.refresh()

    def _row(self) -> dict[str, Any]:
        return row_as_read(self._rows, self._position)

    def _explained(self) -> list[tuple[str, Explanation]]:
        example = example_of(self._row())
        return [(self._names[model], self._explain(model, example)) for model in self._shown]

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

    def _next_map(self) -> None:
        explanations = [explanation for _, explanation in self._explained()]
        names, current = map_names(explanations), str(settled(self._choice, explanations).map)
        self._choose(map=names[(names.index(current) + 1) % len(names)])

    def _pick_models(self, shown: list[int]) -> None:
        self._shown = shown

    def _state(self) -> State:
        row = self._row()
        try:
            drawn = attention_state(row, self._explained(), self._choice) | {"problem": ""}
        except Exception as error:  # one example's trouble must neither show another's picture nor block the rest
            drawn = {"id": str(row["id"]), "problem": explain_failure(error), "maps": [], "layers": [], "heads": []}
        return drawn | {
            "position": self._position,
            "total": len(self._rows),
            "models": self._names,
            "shown": self._shown,
        }
