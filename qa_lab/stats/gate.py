"""A comparison held to limits, so that it can fail a build."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError, counted
from qa_lab.stats.comparison import UNSTEADY, Comparison, compare
from qa_lab.stats.printing import markdown_text, to_markdown
from qa_lab.stats.slices import METRICS

MOST_LISTED = 100
LONGEST_CELL = 200


class Gate:
    """`failures` has a sentence for each limit that was passed. `max_drop` is in points, from 0 to 100."""

    def __init__(self, before: pd.DataFrame, after: pd.DataFrame, max_broken: int | None, max_drop: float | None):
        self.limits = {"max_broken": max_broken, "max_drop": max_drop}
        for name, limit in self.limits.items():
            if limit is not None and not 0 <= limit < float("inf"):
                raise InputError(f"Expected --{name.replace('_', '-')} to be 0 or more. Received: {limit}")
        self.comparison = _with_missing_as_broken(compare(before, after))
        self.failures = []
        if max_broken is not None and (broken := self.comparison.counts["broken"]) > max_broken:
            self.failures.append(f"{counted(broken, 'question')} broke, and the limit is {max_broken:,}.")
        # A system that starts to answer in sentences loses all its EM, so with a judge only the verdict counts.
        for metric in ["judged"] if self.comparison.judged else ["em", "f1"]:
            drop = round(-100 * self.comparison.difference["change"][metric], 9)
            if max_drop is not None and drop > max_drop:
                self.failures.append(f"{METRICS[metric]} fell by {drop:.4g} points, and the limit is {max_drop:g}.")

    def as_text(self) -> str:
        lines = [repr(self.comparison), *self._notes(), self._verdict()]
        for row in self._listed().itertuples():
            lines += ["", f"Broken {row.id}: {row.question}"]
            lines += [f"  gold:   {row.gold}", f"  before: {row.before}", f"  after:  {row.after}"]
        return "\n".join(lines)

    def as_markdown(self) -> str:
        summary = " ".join(repr(self.comparison).splitlines()[:2]) + "."
        parts = [f"**{self._verdict()}**", *map(markdown_text, [summary, *self._notes()])]
        parts.append(to_markdown(self.comparison.difference.rename(index=METRICS)))
        if len(listed := self._listed()):
            parts += ["Broken questions:", to_markdown(listed)]
        return "\n\n".join(part.strip() for part in parts)

    def as_json(self) -> str:
        comparison = self.comparison
        return json.dumps(
            {
                "passed": not self.failures,
                "failures": self.failures,
                **self.limits,
                **dict(zip(("before", "after"), comparison.names, strict=True)),
                "total": len(comparison.rows),
                **comparison.counts.to_dict(),
                "missing": self._missing(),
                **(100 * comparison.difference.loc[:, "before":]).rename(index={"em": "exact_match"}).to_dict("index"),
                "broken_questions": self._broken(),
            }
        )

    def _verdict(self) -> str:
        if self.failures:
            return f"Failed: {' '.join(self.failures)}"
        if all(limit is None for limit in self.limits.values()):
            return "Passed, as no limit was given. Set one with --max-broken or --max-drop."
        return "Passed."

    def _notes(self) -> list[str]:
        notes = []
        if missing := self._missing():
            notes.append(f"Predictions missing: {missing:,}. Each counts as broken, unless it was missing before too.")
        if UNSTEADY in self.comparison.counts:
            notes.append("An unsteady question's answers vary, with no clear change. Only --max-drop counts them.")
        if self.comparison.counts["broken"] > MOST_LISTED:
            notes.append(f"The first {MOST_LISTED} broken questions are listed. --json gives them all.")
        return notes

    def _missing(self) -> int:
        return int(self.comparison.rows["kind"].eq("missing").sum())

    def _broken(self) -> list[dict[str, Any]]:
        return [
            {
                "id": row.id,
                "question": row.question,
                "golds": list(dict.fromkeys(row.answers or ())),
                "before": None if row.before_kind == "missing" else row.before_prediction,
                "after": None if row.kind == "missing" else row.prediction,
            }
            for row in self.comparison.rows.query("outcome == 'broken'").itertuples()
        ]

    def _listed(self) -> pd.DataFrame:
        rows = [
            (case["id"], case["question"], " / ".join(case["golds"]), case["before"], case["after"])
            for case in self._broken()[:MOST_LISTED]
        ]
        return pd.DataFrame(
            [map(_one_line, row) for row in rows], columns=["id", "question", "gold", "before", "after"]
        )


def _with_missing_as_broken(comparison: Comparison) -> Comparison:
    """A question that the system no longer answers has broken, even if its old answer was wrong."""
    rows = comparison.rows
    dropped = rows["kind"].eq("missing") & rows["before_kind"].ne("missing")
    return replace(comparison, rows=rows.assign(outcome=rows["outcome"].mask(dropped, "broken")))


def _one_line(text: str | None) -> str:
    line = "(missing)" if text is None else " ".join(text.split()) or "(no answer)"
    return line if len(line) <= LONGEST_CELL else line[:LONGEST_CELL] + "…"
