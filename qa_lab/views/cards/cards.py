"""Rows as people read them: the question, the answers, and the passage with its spans marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from qa_lab.core.messages import counted
from qa_lab.core.protocol import Span
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows
from qa_lab.views.assets import render, styles

Piece = tuple[str, list[str]]
MOST_CARDS = 25


def pieces(text: str, marks: Mapping[str, Sequence[Span]]) -> list[Piece]:
    """Cut the text wherever a mark starts or ends. This happens in Python, as JavaScript counts offsets differently."""
    cuts = sorted(
        {0, len(text), *(edge for spans in marks.values() for span in spans for edge in span if 0 <= edge <= len(text))}
    )
    return [
        (
            text[start:end],
            [name for name, spans in marks.items() if any(first <= start < last for first, last in spans)],
        )
        for start, end in pairwise(cuts)
    ]


def marks_of(row: Any) -> dict[str, list[Span]]:
    return {name: [(int(row[f"{name}_start"]), int(row[f"{name}_end"]))] for name in ("gold", "prediction")}


def card(row: Any) -> dict[str, Any]:
    """What the card template needs. A row from `compare` shows both answers."""
    row = dict(row)
    sides = [row]
    if "before_prediction" in row:
        sides.insert(
            0, row | {name.removeprefix("before_"): row[name] for name in row if str(name).startswith("before_")}
        )
    return {
        "id": row["id"],
        "title": row["title"],
        "outcome": row["outcome"].replace("_", " ") if len(sides) > 1 else "",
        "sides": [
            side
            | {
                "golds": list(dict.fromkeys(side["answers"])),
                "meaning": KINDS.get(side["kind"], ""),
                "pieces": pieces(side["context"], marks_of(side)),
            }
            for side in sides
        ],
    }


def cards_html(rows: pd.DataFrame) -> str:
    return render("cards/cards.html", cards=[card(row) for row in rows.to_dict("records")])


@dataclass(frozen=True, repr=False)
class Cards:
    rows: pd.DataFrame
    most: int

    def __repr__(self) -> str:
        shown = f"the first {self.most} of " if len(self.rows) > self.most else ""
        return f"<{shown}{counted(len(self.rows), 'example')}>"

    def _repr_html_(self) -> str:
        rest = f"<p>{len(self.rows) - self.most:,} more are not shown.</p>" if len(self.rows) > self.most else ""
        return f"<style>{styles()}</style>{cards_html(self.rows.head(self.most))}{rest}"


def show(rows: pd.DataFrame | pd.Series, *, most: int = MOST_CARDS) -> Cards:
    """Display rows with the gold and predicted spans marked in the passage."""
    return Cards(as_rows(rows), most)
