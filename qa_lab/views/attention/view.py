"""See where one model, or two side by side, looked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from qa_lab.core.arguments import one_or_many
from qa_lab.core.messages import InputError, counted
from qa_lab.core.protocol import Example, Explainer, Explanation, as_explainer
from qa_lab.formats.datasets import COLUMNS
from qa_lab.results.rows import as_rows
from qa_lab.views.attention.data import Choice, attention_state
from qa_lab.views.attention.figure import attention_figure
from qa_lab.views.figures import as_png
from qa_lab.views.panel.panel import Panel, State, View


class AttentionView(View):
    """Linked text and a zoomable matrix for each of the rows. Given several models, it shows two at a time."""

    def __init__(self, models: Explainer | Sequence[Explainer], rows: pd.DataFrame | pd.Series) -> None:
        self._models = [as_explainer(model) for model in one_or_many(models)]
        self._rows, self._position, self._choice = as_rows(rows, COLUMNS), 0, Choice()
        if self._rows.empty or not self._models:
            raise InputError("Expected at least one model and one row to show. Received: none")
        self._shown = list(range(len(self._models)))[:2]
        self._explain = lru_cache(maxsize=8)(lambda model, example: self._models[model].explain(example))
        self._panel = Panel(
            "attention",
            self._state,
            {"go": self._go, "find": self._find, "choose": self._choose, "models": self._pick_models},
        )
        super().__init__([self._panel])

    def __repr__(self) -> str:
        names = ", ".join(model.name for model in self._models)
        return f"<AttentionView: {names} on {counted(len(self._rows), 'example')}>"

    def _static(self) -> dict[str, Any]:
        return {"image/png": as_png(attention_figure(self._row(), self._explained(), self._choice))}

    def _show(self, row: Any) -> None:
        """For widgets that lead this one: show just that row."""
        shown = self._row()
        if any(row[column] != shown[column] for column in ("id", "context", "question", "answers")):
            self._rows, self._position = as_rows(row, COLUMNS), 0
            self._panel.refresh()

    def _row(self) -> dict[str, Any]:
        return self._rows.iloc[self._position].to_dict()

    def _explained(self) -> list[tuple[str, Explanation]]:
        row = self._row()
        example = Example(row["id"], row["context"], row["question"])
        return [(self._models[model].name, self._explain(model, example)) for model in self._shown]

    def _go(self, position: int) -> None:
        self._position = min(max(position, 0), len(self._rows) - 1)

    def _find(self, text: str) -> None:
        """Go to the row with that id or number, or the next one whose question has that text."""
        if not (found := self._rows["id"].eq(text).to_numpy().nonzero()[0]).size:
            if text.isdecimal() and 0 < int(text) <= len(self._rows):
                return self._go(int(text) - 1)
            found = self._rows["question"].str.contains(text, case=False, regex=False).to_numpy().nonzero()[0]
        if not found.size:
            raise InputError(f"No example has {text!r} as its id or in its question")
        return self._go(int(next(iter(found[found > self._position]), found[0])))

    def _choose(self, **changes: Any) -> None:
        self._choice = replace(self._choice, **changes)

    def _pick_models(self, shown: list[int]) -> None:
        self._shown = shown

    def _state(self) -> State:
        return attention_state(self._row(), self._explained(), self._choice) | {
            "position": self._position,
            "total": len(self._rows),
            "models": [model.name for model in self._models],
            "shown": self._shown,
        }
