"""Two results tables, question by question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from qa_lab.core import roles
from qa_lab.core.intervals import clustered_variance, difference_error, difference_interval, two_sided_p_value
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows, one_system
from qa_lab.results.stages import STAGES, staged
from qa_lab.stats.features import MIN_QUESTIONS, fair_features
from qa_lab.stats.finder import FALSE_DISCOVERY_RATE
from qa_lab.stats.queries import slices_of
from qa_lab.stats.slices import METRICS, metrics_of, values_of, with_bounds

OUTCOMES = ["both_wrong", "fixed", "broken", "both_right"]  # indexed by 2 * right before + right after


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`rows` is the second table, with each row's `outcome` and the first table's answer in `before_*` columns."""

    names: tuple[str, str]
    rows: pd.DataFrame

    @property
    def judged(self) -> bool:
        """Whether right and wrong are a judge's verdicts, as they are when both tables were judged."""
        return roles.is_judged(self.rows)

    @property
    def retrieves(self) -> bool:
        """Whether both systems retrieve, so that there is a `stage_flow`."""
        return roles.retrieves(self.rows) and roles.retrieves(self._before)

    @property
    def metric(self) -> str:
        """The score that `slices` follows."""
        return "judged" if self.judged else "f1"

    @property
    def counts(self) -> pd.Series:
        order = ["fixed", "broken", "both_right", "both_wrong"]
        return self.rows["outcome"].value_counts().reindex(order, fill_value=0)

    @property
    def difference(self) -> pd.DataFrame:
        """Each score before and after, with a paired 95% interval on the change."""
        metrics, groups, table = metrics_of(self.rows), roles.groups(self.rows), []
        for before, after in map(self._values, metrics):
            table.append((before.mean(), after.mean(), *difference_interval(after - before, groups)))
        return pd.DataFrame(table, metrics, ["before", "after", *with_bounds("change")])

    @property
    def flow(self) -> pd.DataFrame:
        """How many questions went from each kind (rows) to each kind (columns)."""
        return self._flow("kind", KINDS)

    @property
    def stage_flow(self) -> pd.DataFrame:
        """How many questions went from each stage (rows) to each stage (columns)."""
        if not self.retrieves:
            raise InputError("stage_flow needs two systems that retrieve. Received: results with no passages")
        return self._flow("stage", STAGES)

    @property
    def slices(self) -> pd.DataFrame:
        """The slices whose `metric` moved, most first, with false discoveries controlled.

        `against_rest` says whether a slice moved `more` or `less` than the other questions, or `alike`.
        """
        before, after = self._values(self.metric)
        change, groups = after - before, roles.groups(self.rows)
        parts = [part for column in fair_features(self.rows) for part in slices_of(self.rows, column)]
        parts = [part for part in parts if MIN_QUESTIONS <= part.mask.sum() < len(change)]
        rows, tests = [], []
        for _, _, mask in parts:
            mean, low, high = difference_interval(change[mask], groups[mask])
            error, count = difference_error(change[mask], groups[mask])
            variance_of_rest = clustered_variance(change[~mask], groups[~mask])[0]
            gap = (mean - change[~mask].mean()) / np.sqrt(error**2 + variance_of_rest)
            rows.append((int(mask.sum()), mean, low, high, "more" if gap * mean > 0 else "less"))
            tests.append([two_sided_p_value(mean / error, count), two_sided_p_value(gap, count)])
        index = pd.Index([part.query for part in parts], name="slice")
        table = pd.DataFrame(rows, index, ["n", *with_bounds("change"), "against_rest"])
        moved, unlike = false_discovery_control(np.reshape(tests, (-1, 2)), method="by").T <= FALSE_DISCOVERY_RATE
        table.loc[~unlike, "against_rest"] = "alike"
        return table[moved].sort_values("change", key=abs, ascending=False, kind="stable")

    @property
    def _before(self) -> pd.DataFrame:
        names = {f"before_{name}": name for name in roles.PAIRED if f"before_{name}" in self.rows.columns}
        return self.rows[list(names)].rename(columns=names)

    def _values(self, metric: str) -> tuple[Array, Array]:
        return values_of(self._before, metric), values_of(self.rows, metric)

    def _flow(self, column: str, order: Iterable[str]) -> pd.DataFrame:
        table = pd.crosstab(self.rows[f"before_{column}"].to_numpy(), self.rows[column].to_numpy())
        names = [name for name in order if name in table.index or name in table.columns]
        table = table.reindex(index=names, columns=names, fill_value=0)
        return table.rename_axis(index=self.names[0], columns=self.names[1])

    def __repr__(self) -> str:
        counts, verdict = self.counts, ", by the judge's verdict" if self.judged else ""
        lines = [
            f"From {self.names[0]} to {self.names[1]}, on {counted(len(self.rows), 'question')}{verdict}:",
            f"{counts.fixed:,} fixed, {counts.broken:,} broken, "
            f"{counts.both_right:,} both right, {counts.both_wrong:,} both wrong",
        ]
        lines += [
            f"{METRICS[metric]} {row.before:.1%} → {row.after:.1%}: {100 * row.change:+.1f} points "
            f"(95% interval {100 * row.change_low:+.1f} to {100 * row.change_high:+.1f})"
            for metric, row in self.difference.iterrows()
        ]
        if self.retrieves:
            flow = self.stage_flow
            stages = ", ".join(f"{name} {flow.loc[name].sum():,} → {flow[name].sum():,}" for name in flow.index)
            lines.append(f"Stages: {stages}. See .stage_flow for the moves between them.")
        return "\n".join(lines)


def compare(before: pd.DataFrame, after: pd.DataFrame) -> Comparison:
    """Compare two systems' results on the questions that they share. `fixed` means wrong before and right after."""
    before, after = _one_answer_each(before, "first"), _one_answer_each(after, "second")
    rows = after[after["id"].isin(before["id"])]
    if rows.empty:
        raise InputError("The two tables have no question id in common")
    if len(rows) < max(len(before), len(after)):
        notice(f"Comparing the {counted(len(rows), 'question')} in common, of {len(before):,} and {len(after):,}")
    paired, rows = judged_alike([before.set_index("id", drop=False).loc[rows["id"]].set_axis(rows.index), rows])
    paired, rows = _blamed_alike(paired, rows)
    if "outcome" in roles.own_columns(rows):
        rows = rows.rename(columns={"outcome": "data_outcome"})
    rows = rows.drop(columns=[name for name in roles.outcome_columns(rows) if name.startswith("before_")])
    for column in paired.columns.intersection(roles.PAIRED, sort=False).difference(roles.own_columns(paired), False):
        rows[f"before_{column}"] = paired[column].array
    same_passage = rows["before_context"].eq(rows["context"]) & rows["context"].ne("")
    unrelated = ~same_passage & rows["before_question"].ne(rows["question"])
    if unrelated.any() and "probe" not in rows.columns:
        notice(f"{unrelated.sum():,} of the shared ids have another passage and question. Is it the same dataset?")
    rows["outcome"] = np.array(OUTCOMES)[2 * roles.is_right(paired) + roles.is_right(rows)]
    first, second = str(paired["model"].iloc[0]), str(rows["model"].iloc[0])
    return Comparison((first, second) if first != second else (f"{first} (before)", f"{second} (after)"), rows)


def judged_alike(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The tables without their verdicts, unless all have them. A judge is kinder, which would look like a gain."""
    unjudged = [rows["model"].iloc[0] for rows in tables if not roles.is_judged(rows)]
    if len(unjudged) in (0, len(tables)):
        return list(tables)
    notice(
        f"Comparing by exact match and F1, without the judge's verdicts, because {some_of(unjudged)} has none. "
        "To compare by the verdict, pass every table through qa.judge."
    )
    return [staged(rows.drop(columns=list(roles.VERDICT))) if roles.is_judged(rows) else rows for rows in tables]


def _blamed_alike(*tables: pd.DataFrame) -> Sequence[pd.DataFrame]:
    """Only `blame` tells distracted from misread. Run on one side, it would look like a move between them."""
    blamed = {"alone_correct" in roles.outcome_columns(rows) and rows["alone_correct"].notna().any() for rows in tables}
    if len(blamed) == 1 or not all(map(roles.retrieves, tables)):
        return tables
    notice("Counting distracted as misread, because only one of the tables has been through qa.blame")
    return [rows.assign(stage=rows["stage"].replace("distracted", "misread")) for rows in tables]


def _one_answer_each(results: pd.DataFrame, which: str) -> pd.DataFrame:
    rows = as_rows(results)
    if len(repeated := rows["id"][rows["id"].duplicated()]):
        raise InputError(
            f"The {which} table has id {repeated.iloc[0]} twice, in results of {some_of(rows['model'].unique())}. "
            "Compare one system's results with another's, or rank many with qa.leaderboard."
        )
    return one_system(rows, "Each side of qa.compare")
