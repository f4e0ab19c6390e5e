"""Rows as people read them: the question, the answers, and the text that was read, with its spans marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.core.protocol import Span
from qa_lab.results.kinds import KINDS
from qa_lab.results.reading import retrieved, text_read
from qa_lab.results.rows import as_rows
from qa_lab.results.stages import STAGES
from qa_lab.views.assets import render, styles
from qa_lab.views.cards.marking import golds_in, stretches
from qa_lab.views.cards.passages import passage_runs, right_passage

Row = Mapping[str, Any]
MOST_CARDS = 25
FOLD_HOLDS = 20_000  # characters: a card stays light, though its document may have a million
LONGEST_BOXED_ANSWER = 100


def marks_of(row: Any) -> dict[str, list[Span]]:
    return {name: [(int(row[f"{name}_start"]), int(row[f"{name}_end"]))] for name in ("gold", "prediction")}


def card(row: Any, *, verdict: bool = True, others: Sequence[Row] = (), fold_holds: int = FOLD_HOLDS) -> dict[str, Any]:
    """What the card template needs. A row from `compare` shows both answers, and `others` adds further systems'.

    `verdict=False` hides the judge's verdict and all that follows from it, for a person who is checking the judge.
    """
    row = dict(row)
    compared = "before_prediction" in row
    sides = [_before(row), row] if compared else [row]
    if not compared and len(others) == 1 and _was_given(others[0]) != _was_given(row):
        sides, others = [row, *others], ()
    return {
        "id": row["id"],
        "title": row["title"],
        "outcome": row["outcome"].replace("_", " ") if compared and verdict else "",
        "suspect": _text(row, "suspect_reason") if "suspicion" in row else "",
        "sides": [_side(side, verdict, fold_holds) for side in sides],
        "others": [_answer(other, verdict, fold_holds) for other in others],
    }


def cards_html(rows: pd.DataFrame, *, verdict: bool = True) -> str:
    return render("cards/cards.html", cards=[card(row, verdict=verdict) for row in rows.to_dict("records")])


def _was_given(row: Row) -> tuple[str, str]:
    return row["question"], text_read(row)


def _answer(row: Row, verdict: bool, fold_holds: int) -> dict[str, Any]:
    """One system's answer, and what is known about it."""
    text, is_span = row["prediction"], row["prediction_start"] >= 0
    is_long = len(text) > LONGEST_BOXED_ANSWER
    golds = golds_in(text, row["answers"]) if is_long or not (is_span or row["em"]) else []
    judged = verdict and not row["em"] and all(name in row for name in roles.VERDICT) and pd.notna(row["judge_correct"])
    stage = _text(row, "stage") if verdict and retrieved(row) is not None else ""
    return {name: row[name] for name in ("model", "kind", "f1", "confidence", "position_inferred")} | {
        "text": stretches(text, {"gold": golds}, fold_holds) if text else [],
        "is_long": is_long,
        "meaning": KINDS.get(row["kind"], ""),
        "error": _text(row, "error") if row["kind"] == "missing" else "",
        "judge": judged and {name.removeprefix("judge_"): row[name] for name in roles.VERDICT},
        "stage": "" if stage == "correct" else stage,
        "stage_meaning": STAGES.get(stage, ""),
        "unsupported": stage == "correct" and bool(row["unsupported"]),
        "alone": _text(row, "alone_prediction") if stage else "",
    }


def _side(row: Row, verdict: bool, fold_holds: int) -> dict[str, Any]:
    side = {
        "question": row["question"],
        "golds": list(dict.fromkeys(row["answers"])),
        "answer": _answer(row, verdict, fold_holds),
        "alternatives": row["alternatives"],
    }
    if (passages := retrieved(row)) is None:
        return side | {"passage": stretches(row["context"], marks_of(row), fold_holds) if row["context"] else []}
    missed = pd.isna(row["gold_rank"]) and bool(row["context"] or row["answers"])
    return side | {
        "runs": passage_runs(passages, marks_of(row), row["gold_rank"], fold_holds),
        "rank_inferred": row["rank_inferred"],
        "missed": missed,
        "passage": right_passage(row, fold_holds) if missed and row["context"] else [],
    }


def _before(row: Row) -> Row:
    """The first system's side of a comparison. It must not inherit what only the second has, such as a verdict."""
    second_only = {*roles.VERDICT, *roles.RETRIEVAL, *roles.BLAME, "error"}
    shared = {name: value for name, value in row.items() if name not in second_only}
    return shared | {name.removeprefix("before_"): row[name] for name in row if str(name).startswith("before_")}


def _text(row: Row, name: str) -> str:
    """A column that a row may lack, or have blank in a stack of tables."""
    return row[name] if isinstance(row.get(name), str) else ""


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
    """Display rows as cards, with the gold and the prediction marked in the text that was read."""
    return Cards(as_rows(rows), most)
