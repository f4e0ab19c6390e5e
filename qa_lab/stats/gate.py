"""A comparison held to limits, so that it can fail a build."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted
from qa_lab.stats.comparison import FLAGGED, compare
from qa_lab.stats.printing import markdown_text, to_markdown
from qa_lab.stats.slices import at_most, metric_names, require_answers

MOST_LISTED = 100
LONGEST_CELL = 200


class Gate:
    """`failures` has a sentence for each limit that was passed. `max_drop` is in points, from 0 to 100."""

    def __init__(self, before: pd.DataFrame, after: pd.DataFrame, max_broken: int | None, max_drop: float | None):
        self.limits = {"max_broken": max_broken, "max_drop": max_drop}
        for name, limit in self.limits.items():
            if limit is not None and not 0 <= limit < float("inf"):
                raise InputError(f"Expected --{name.replace('_', '-')} to be 0 or more. Received: {limit}")
        comparison = compare(before, after)
        if max_broken is not None or max_drop is not None:  # a build reads only the exit status
            require_answers(before)
            if roles.is_judged(before) and roles.is_judged(after) and not comparison.judged:
                raise InputError("The two systems have different judges, so no limit can be checked. Add --judge.")
        rows, missing = comparison.rows, comparison.rows["kind"].eq("missing")
        # A question that the system no longer answers has broken, even if its old answer was wrong.
        broke = comparison.newly_lost | (missing & rows["before_kind"].ne("missing"))
        self.comparison = replace(comparison, rows=rows.assign(outcome=rows["outcome"].mask(broke, "broken")))
        self.missing = int(missing.sum())
        self.broken = list(map(_case, rows[broke].to_dict("records"), roles.is_undecided(rows[broke])))
        self.failures = []
        if max_broken is not None and len(self.broken) > max_broken:
            self.failures.append(f"{counted(len(self.broken), 'question')} broke, and the limit is {max_broken:,}.")
        # A system that starts to answer in sentences loses all its EM, so with a judge only the verdict counts.
        for metric in ["judged"] if self.comparison.judged else ["em", "f1"]:
            line = comparison.difference.loc[metric]
            if max_drop is not None and (drop := round(-100 * line["change"], 9)) > max_drop:
                fell = "may have fallen by up to" if line.get(at_most("change"), -1) > line["change"] else "fell by"
                self.failures.append(
                    f"{metric_names(after)[metric]} {fell} {drop:.4g} points, and the limit is {max_drop:g}."
                )

    def as_text(self) -> str:
        lines = [repr(self.comparison), *self._notes(), self._verdict()]
        for row in self._listed().itertuples():
            lines += ["", f"Broken {row.id}: {row.question}"]
            lines += [f"  gold:   {row.gold}", f"  before: {row.before}", f"  after:  {row.after}"]
        return "\n".join(lines)

    def as_markdown(self) -> str:
        summary = " ".join(repr(self.comparison).splitlines()[:2]) + "."
        parts = [f"**{self._verdict()}**", *map(markdown_text, [summary, *self._notes()])]
        if flagged := self.comparison.flagged:
            parts.append(FLAGGED.format(**flagged))
        parts.append(to_markdown(self.comparison.difference.rename(index=metric_names(self.comparison.rows))))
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
                "missing": self.missing,
                **({"flagged": comparison.flagged} if comparison.flagged else {}),
                **(100 * comparison.difference.loc[:, "before":]).rename(index={"em": "exact_match"}).to_dict("index"),
                "broken_questions": self.broken,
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
        if self.missing:
            notes.append(f"Predictions missing: {self.missing:,}. Each counts as broken, unless it was missing before.")
        if unsure := sum("undecided" in case for case in self.broken):
            notes.append(f"Right before and undecided now: {unsure:,}. Each counts as broken.")
        if roles.UNDECIDED in self.comparison.counts:
            notes.append(
                "A question whose outcome is undecided counts only for --max-drop, which takes the worst case."
            )
        if "unsteady" in self.comparison.counts:
            notes.append("An unsteady question's answers vary, with no clear change. Only --max-drop counts them.")
        if len(self.broken) > MOST_LISTED:
            notes.append(f"The first {MOST_LISTED} broken questions are listed. --json gives them all.")
        return notes

    def _listed(self) -> pd.DataFrame:
        cases = [case | {"gold": " / ".join(case["golds"])} for case in self.broken[:MOST_LISTED]]
        cases = [case | {"after": f"(undecided) {case['after']}"} if "undecided" in case else case for case in cases]
        return pd.DataFrame(cases, columns=["id", "question", "gold", "before", "after"], dtype=object).map(_one_line)


def _case(new: dict[Any, Any], undecided: bool) -> dict[str, Any]:
    old = roles.first_side(new)
    before, after = (None if row["kind"] == "missing" else roles.final_answer_of(row) for row in (old, new))
    case = {"id": new["id"], "question": new["question"], "golds": list(dict.fromkeys(new["answers"] or ()))}
    return case | {"before": before, "after": after} | ({"undecided": True} if undecided else {})


def _one_line(text: str | None) -> str:
    line = "(missing)" if text is None else " ".join(text.split()) or "(no answer)"
    return line if len(line) <= LONGEST_CELL else line[:LONGEST_CELL] + "…"
