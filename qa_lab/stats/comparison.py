"""Two results tables, question by question."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from qa_lab.core.intervals import clustered_variance, difference_interval
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.results.kinds import KINDS
from qa_lab.results.roles import PAIRED, groups, own_columns
from qa_lab.results.rows import as_rows
from qa_lab.stats.finder import FALSE_DISCOVERY_RATE, MIN_QUESTIONS, adjusted
from qa_lab.stats.slices import feature_columns, slices_of

OUTCOMES = ["both_wrong", "fixed", "broken", "both_right"]  # indexed by 2 * EM before + EM after


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`rows` is the second table, with each row's `outcome` and the first table's answer in `before_*` columns."""

    names: tuple[str, str]
    rows: pd.DataFrame

    @property
    def counts(self) -> pd.Series:
        order = ["fixed", "broken", "both_right", "both_wrong"]
        return self.rows["outcome"].value_counts().reindex(order, fill_value=0)

    @property
    def difference(self) -> pd.DataFrame:
        """EM and F1 before and after, with a paired 95% interval on the change."""
        rows, passages = self.rows, groups(self.rows)
        table = [
            (rows[f"before_{metric}"].mean(), rows[metric].mean(), *difference_interval(self._change(metric), passages))
            for metric in ("em", "f1")
        ]
        return pd.DataFrame(table, ["em", "f1"], ["before", "after", "change", "change_low", "change_high"])

    @property
    def flow(self) -> pd.DataFrame:
        """How many questions went from each kind (rows) to each kind (columns)."""
        table = pd.crosstab(self.rows["before_kind"].to_numpy(), self.rows["kind"].to_numpy())
        kinds = [kind for kind in KINDS if kind in table.index or kind in table.columns]
        return table.reindex(index=kinds, columns=kinds, fill_value=0).rename_axis(
            index=self.names[0], columns=self.names[1]
        )

    @property
    def slices(self) -> pd.DataFrame:
        """The slices whose F1 moved, most first, with false discoveries controlled.

        `against_rest` says whether a slice moved `more` or `less` than the other questions, or `alike`.
        """
        change, passages = self._change("f1"), groups(self.rows)
        parts = [part for column in feature_columns(self.rows) for part in slices_of(self.rows, column)]
        parts = [part for part in parts if MIN_QUESTIONS <= part.mask.sum() < len(change)]
        rows, tests = [], []
        for _, _, mask in parts:
            mean, low, high = difference_interval(change[mask], passages[mask])
            variance, count = clustered_variance(change[mask], passages[mask])
            variance += 1 / mask.sum() ** 2
            gap = (mean - change[~mask].mean()) / np.sqrt(
                variance + clustered_variance(change[~mask], passages[~mask])[0]
            )
            rows.append((int(mask.sum()), mean, low, high, "more" if gap * mean > 0 else "less"))
            tests.append(2 * stdtr(count - 1, -np.abs([mean / np.sqrt(variance), gap])) if count > 1 else [1, 1])
        index = pd.Index([part.query for part in parts], name="slice")
        table = pd.DataFrame(rows, index, ["n", "change", "change_low", "change_high", "against_rest"])
        moved, unlike = (adjusted(p) <= FALSE_DISCOVERY_RATE for p in np.reshape(tests, (-1, 2)).T)
        table.loc[~unlike, "against_rest"] = "alike"
        return table[moved].sort_values("change", key=abs, ascending=False, kind="stable")

    def _change(self, metric: str) -> np.ndarray:
        return self.rows[metric].to_numpy(float) - self.rows[f"before_{metric}"].to_numpy(float)

    def __repr__(self) -> str:
        counts = self.counts
        changes = [
            f"{metric.upper()} {row.before:.1%} → {row.after:.1%}: {100 * row.change:+.1f} points "
            f"(95% interval {100 * row.change_low:+.1f} to {100 * row.change_high:+.1f})"
            for metric, row in self.difference.iterrows()
        ]
        return "\n".join(
            [
                f"From {self.names[0]} to {self.names[1]}, on {counted(len(self.rows), 'question')}:",
                f"{counts.fixed:,} fixed, {counts.broken:,} broken, "
                f"{counts.both_right:,} both right, {counts.both_wrong:,} both wrong",
                *changes,
            ]
        )


def compare(before: pd.DataFrame, after: pd.DataFrame) -> Comparison:
    """Compare two results tables on the questions that they share. `fixed` means wrong before and right after."""
    before, after = as_rows(before), as_rows(after)
    for which, table in (("first", before), ("second", after)):
        if len(repeated := table["id"][table["id"].duplicated()]):
            raise InputError(
                f"The {which} table has id {repeated.iloc[0]} twice. Compare one model's results with another's."
            )
    rows = after[after["id"].isin(before["id"])].copy()
    if "outcome" in own_columns(rows):
        rows = rows.rename(columns={"outcome": "data_outcome"})
    if rows.empty:
        raise InputError("The two tables have no question id in common")
    if len(rows) < max(len(before), len(after)):
        notice(f"Comparing the {counted(len(rows), 'question')} in common, of {len(before):,} and {len(after):,}")
    paired = before.set_index("id").loc[rows["id"]].set_axis(rows.index)
    for column in paired.columns.intersection(PAIRED, sort=False):
        rows[f"before_{column}"] = paired[column].array
    unrelated = (rows["before_context"].ne(rows["context"]) & rows["before_question"].ne(rows["question"])).sum()
    if unrelated and "probe" not in rows.columns:
        notice(f"{unrelated:,} of the shared ids have another passage and question. Is it the same dataset?")
    rows["outcome"] = np.array(OUTCOMES)[2 * rows["before_em"].to_numpy(int) + rows["em"].to_numpy(int)]
    first, second = str(paired["model"].iloc[0]), str(rows["model"].iloc[0])
    return Comparison((first, second) if first != second else (f"{first} (before)", f"{second} (after)"), rows)
