"""Two sets of results, question by question: two systems', or one's before and after an attack."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, hypergeom

from qa_lab.core import roles
from qa_lab.core.intervals import clustered_variance, difference_error, difference_interval, over_range, p_value
from qa_lab.core.messages import InputError, counted, named_apart, notice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import one_system
from qa_lab.results.stages import STAGES, staged
from qa_lab.stats.conditions import slices_of
from qa_lab.stats.finder import FALSE_DISCOVERY_RATE, MIN_QUESTIONS, fair_features
from qa_lab.stats.printing import in_words, with_interval
from qa_lab.stats.repeats import tally, typical
from qa_lab.stats.slices import (
    METRICS,
    OWN_UNITS,
    Scale,
    at_most,
    chosen_metric,
    each_system,
    judge_of,
    metric_names,
    metrics_of,
    name_of,
    question_means,
    question_numbers,
    require_scores,
    tidy,
    with_range,
)

OUTCOMES = ("fixed", "broken", "both_right", "both_wrong")
OCCASIONAL = (roles.UNDECIDED, "unsteady", "unscored")  # outcomes that are counted only where they occur
FLAGGED = "Answers flagged by the grounding check: {before:,} → {after:,}."


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`rows` is the second table, with each row's `outcome` and the first table's answer in `before_*` columns.

    With repeats it has a typical answer to each question. `metric` is the score that `slices` follows.
    """

    names: tuple[str, str]
    rows: pd.DataFrame
    metric: str
    flagged: dict[str, int]  # how many answers one grounding check flagged `before` and `after`, if it saw both
    _means: dict[str, Array]  # by metric, the ends of each question's mean before, after, and of its change
    newly_lost: Array  # the questions that are broken if no undecided answer is taken as right

    @property
    def judged(self) -> bool:
        """Whether right and wrong are a judge's verdicts, as they are when one judge saw both tables."""
        return "judged" in self._means

    @property
    def retrieves(self) -> bool:
        """Whether both systems retrieve, so that there is a `stage_flow`."""
        return roles.retrieves(self.rows) and "before_stage" in self.rows and self.rows["before_stage"].notna().any()

    @property
    def counts(self) -> pd.Series:
        counts = self.rows["outcome"].value_counts()
        return counts.reindex([*OUTCOMES, *(name for name in OCCASIONAL if name in counts)], fill_value=0)

    @property
    def difference(self) -> pd.DataFrame:
        """Each score before and after, with a paired 95% interval on the change. If some lack it, `n` have it."""
        groups, figures = roles.groups(self.rows), []
        for means in self._means.values():
            change = over_range(difference_interval, means[2], groups, _span(means))
            figures.append((np.isfinite(means[0, 0]).sum(), *np.nanmean(means[:2], axis=2).flat, *change))
        columns = ["n", "before", at_most("before"), "after", at_most("after"), *with_range("change")]
        table = pd.DataFrame(figures, list(self._means), columns)
        return self._in_units(table if table["n"].lt(len(self.rows)).any() else table.drop(columns="n"))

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
        means = self._means[self.metric]
        span, known = _span(means), np.isfinite(means[0, 0])
        change, groups = means[2][:, known], roles.groups(self.rows)[known]
        searched = [least for each in self._means.values() for least, _ in each]
        rows, tests = {}, []
        for column in fair_features(self.rows, self.metric, searched):
            for part in slices_of(self.rows, column):
                if not MIN_QUESTIONS <= (mask := part.mask[known]).sum() < len(groups):
                    continue
                least, most, low, high = over_range(difference_interval, change[:, mask], groups[mask], span)
                error, count = max(difference_error(end, groups[mask], span) for end in change[:, mask])
                # Each test is of the value in the range that is nearest to no change.
                mean, gap = np.clip(0, least, most), np.clip(0, *([least, most] - change[::-1, ~mask].mean(axis=1)))
                gap_error = np.sqrt(
                    error**2 + max(clustered_variance(end, groups[~mask])[0] for end in change[:, ~mask])
                )
                rows[part.query] = mask.sum(), least, most, low, high, "more" if gap * mean > 0 else "less"
                tests.append([p_value(mean, error, count), p_value(gap, gap_error, count)])
        index = pd.Index(rows, name="slice")
        table = pd.DataFrame(list(rows.values()), index, ["n", *with_range("change"), "against_rest"])
        moved, unlike = false_discovery_control(np.reshape(tests, (-1, 2)), method="by").T <= FALSE_DISCOVERY_RATE
        table.loc[~unlike, "against_rest"] = "alike"
        return self._in_units(table[moved].sort_values("change", key=abs, ascending=False, kind="stable"))

    def _in_units(self, table: pd.DataFrame) -> pd.DataFrame:
        if _span(self._means[self.metric]) > 1:
            table.attrs[OWN_UNITS] = True
        return tidy(table)

    def _flow(self, column: str, order: Iterable[str]) -> pd.DataFrame:
        table = pd.crosstab(self.rows[f"before_{column}"].to_numpy(), self.rows[column].to_numpy())
        names = [name for name in order if name in table.index or name in table.columns]
        table = table.reindex(index=names, columns=names, fill_value=0)
        return table.rename_axis(index=self.names[0], columns=self.names[1])

    def __repr__(self) -> str:
        verdict = f", by the verdict of {judge_of(self.rows)}" if self.judged else ""
        verdict += ", where right means not flagged" * roles.is_by_grounding(self.rows)
        lines = [
            f"From {self.names[0]} to {self.names[1]}, on {counted(len(self.rows), 'question')}{verdict}:",
            ", ".join(f"{count:,} {str(name).replace('_', ' ')}" for name, count in self.counts.items()),
        ]
        for metric, (_, row) in zip(self._means, self.difference.iterrows(), strict=True):
            name = metric_names(self.rows).get(metric, metric)
            part = f", on {row['n']:,.0f} of them" if "n" in row else ""
            in_points = _span(self._means[metric]) <= 1
            before, after = (in_words(row, side, "{:.1%}" if in_points else "{:.4g}") for side in ("before", "after"))
            change = (100 * row, "change", "{:+.1f}", " points") if in_points else (row, "change", "{:+.3g}", "")
            lines.append(f"{name} {before} → {after}: {with_interval(*change)}{part}")
        if self.flagged:
            lines.append(FLAGGED.format(**self.flagged))
        if self.retrieves and not roles.is_by_grounding(self.rows):
            flow = self.stage_flow
            stages = ", ".join(f"{name} {flow.loc[name].sum():,} → {flow[name].sum():,}" for name in flow.index)
            lines.append(f"Stages: {stages}. See .stage_flow for the moves between them.")
        return "\n".join(lines)


def compare(before: pd.DataFrame, after: pd.DataFrame | None = None, *, metric: str | None = None) -> Comparison:
    """Compare two systems' results on the questions that they share. `fixed` means wrong before and right after.

    With repeats, scores are each question's mean, and a question whose answers vary with no clear change is `unsteady`.
    A question whose outcome depends on an undecided answer is `undecided`, and the scores and their change are ranges.
    `metric` is the score for `slices` to follow. A column of your own is added to `difference` too.
    """
    if after is None:
        raise InputError(
            "qa.compare needs two systems, each in a table of its own: qa.compare(before, after). Received: only one "
            "argument. For one system's scores, use qa.scores. For a list or a stack of systems, use qa.leaderboard."
        )
    before, after = _blamed_alike(*paired([one_system(rows, "Each side of qa.compare") for rows in (before, after)]))
    metric, means = common_metric([before, after], metric), {}
    shared = [name for name in metrics_of(before) if name in metrics_of(after)]
    for name in shared if metric in METRICS else [metric, *shared]:
        if not (blank := np.isnan(ends := _means(before, after, name)).any(axis=(0, 1))).all():
            means[name] = np.where(blank, np.nan, ends)
    if metric not in means:
        raise InputError(f"No question has a score for {metric} in both tables")
    (tried, least, most), (tried_after, least_after, most_after) = tally(before), tally(after)
    is_one_system = _are_samples_of_one_system(before, after)
    as_losses, at_worst, at_best = (
        _outcomes(tried, right, tried_after, right_after, is_one_system)
        for right, right_after in [(least, least_after), (most, least_after), (least, most_after)]
    )
    first, rows = _shown(before, as_losses, "broken", "fixed"), _shown(after, as_losses, "fixed", "broken")
    further = [metric] * (metric not in (*METRICS, *roles.PAIRED))
    if roles.has_repeats(before) or roles.has_repeats(after) or is_one_system:
        further.append(roles.SAMPLE)
    rows = _beside(first, rows, further).assign(outcome=np.where(at_worst == at_best, at_worst, roles.UNDECIDED))
    first_name, second_name = named_apart(map(name_of, (before, after)))
    return Comparison((first_name, second_name), rows, metric, _flagged(before, after), means, as_losses == "broken")


def _flagged(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, int]:
    if not all(map(roles.has_grounding, (before, after))) or set(before["grounded_by"]) != set(after["grounded_by"]):
        return {}
    return {"before": int(roles.is_flagged(before).sum()), "after": int(roles.is_flagged(after).sum())}


def _means(before: pd.DataFrame, after: pd.DataFrame, metric: str) -> Array:
    first, second = (question_means(rows, metric).to_numpy().T for rows in (before, after))
    change = second - first[::-1]
    if metric == "judged":  # an answer that both sides give is right on both or on neither
        same, theirs = np.zeros(change.shape[1]), _undecided_answers(after)
        for answer, share in _undecided_answers(before).items():
            same[answer[0]] += min(share, theirs[answer])
        change = np.round(change + np.outer([1, -1], same), 12)
    return np.array([first, second, change])


def _undecided_answers(rows: pd.DataFrame) -> dict[tuple[int, str, str], float]:
    """Each one's share of its question's answers, by the question's number, its golds and the answer."""
    undecided, samples = roles.is_undecided(rows), tally(rows)[0]
    shares: dict[tuple[int, str, str], float] = defaultdict(float)
    answers = roles.records(rows[undecided], ("answers", "prediction", *roles.FINAL))
    for question, row in zip(question_numbers(rows)[undecided], answers, strict=True):
        shares[question, str(row["answers"]), roles.final_answer_of(row)] += 1 / samples[question]
    return shares


def _span(means: Array) -> float:
    return Scale.of(means[:2]).span


def _beside(first: pd.DataFrame, rows: pd.DataFrame, further: list[str]) -> pd.DataFrame:
    """The rows, with the first answer and its `further` columns as `before_*`, in place of an earlier comparison's."""
    rows = roles.making_room(rows, {"outcome"}.intersection(roles.own_columns(rows)))
    rows = rows.drop(columns=[name for name in roles.outcome_columns(rows) if str(name).startswith("before_")])
    ours = first.columns.intersection(roles.PAIRED, sort=False).difference(roles.own_columns(first), sort=False)
    for column, values in first.reindex(columns=[*ours, *further]).items():
        rows[f"before_{column}"] = values.array
    return roles.with_outcomes(rows, [name for column in further for name in (column, f"before_{column}")])


def paired(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each system's rows for the questions that all of them have, held to one standard of right and wrong.

    They take the last table's order of questions, so figures for each question line up across the tables.
    """
    for rows in tables:
        if (twice := rows.duplicated(["id", roles.SAMPLE] if roles.has_repeats(rows) else "id")).any():
            raise InputError(
                f"The results of {name_of(rows)} have id {rows['id'][twice].iloc[0]} twice, so it can't be paired. "
                "If they are two systems', name them apart, with qa.evaluate(..., name=) or .assign(model=...)."
            )
    ids = [pd.Index(rows["id"].unique(), object) for rows in tables]
    if (shared := reduce(pd.Index.intersection, reversed(ids))).empty:
        raise InputError("The results have no question id in common")
    if len(shared) < (most := max(map(len, ids))):
        notice(f"Using the {counted(len(shared), 'question')} in common, of up to {most:,}")
    tables = [_in_order(rows, shared) for rows in tables]
    first, *others = (rows.drop_duplicates("id", ignore_index=True) for rows in tables)
    for other in others:
        same_passage = other["context"].eq(first["context"]) & other["context"].ne("")
        if (unrelated := ~same_passage & other["question"].ne(first["question"])).any() and "probe" not in other:
            notice(f"Is it the same dataset? The passage and question differ for {counted(unrelated.sum(), 'id')}.")
    if judged_alike(tables):
        return tables
    judges = dict.fromkeys(map(judge_of, tables))
    # A kinder judge on one side would look like a gain.
    notice(
        f"Leaving out the verdicts, because the systems aren't judged alike, but by {some_of(judges)}. "
        "To compare by the verdict, pass every table through qa.judge with one judge."
    )
    return [staged(rows.drop(columns=list(roles.VERDICT))) if roles.is_judged(rows) else rows for rows in tables]


def judged_alike(tables: Sequence[pd.DataFrame]) -> bool:
    judges = set(map(judge_of, tables))
    of_rightness = all(roles.is_judged(rows) and not roles.is_by_grounding(rows) for rows in tables)
    return len(judges) == 1 or (of_rightness and len(judges - {roles.UNNAMED_JUDGE}) == 1)


def _in_order(rows: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    places = ids.get_indexer(rows["id"])
    return rows[places >= 0].iloc[np.argsort(places[places >= 0], kind="stable")]


def common_metric(tables: Sequence[pd.DataFrame], metric: str | None) -> str:
    """For `paired` tables, each of which must have it."""
    [metric] = {chosen_metric(rows, metric, "f1") for rows in tables}
    return metric


def _outcomes(tried: Array, right: Array, tried_after: Array, right_after: Array, is_one_system: bool) -> Array:
    """A question has moved if it went from never right to always or back, or changed by more than chance would.

    Between samples of one system any flip is luck, so only the test counts.
    """
    gain, total, total_right = right_after * tried - right * tried_after, tried + tried_after, right + right_after
    scored = (tried > 0) & (tried_after > 0)
    moved = (abs(gain) == tried * tried_after) & (not is_one_system)
    if (tested := scored & (total_right > 0) & (total_right < total) & (total > 2)).any():
        chance = hypergeom(total[tested], total_right[tested], tried[tested])  # Fisher's exact test
        p_values = np.minimum(2 * np.minimum(chance.cdf(right[tested]), chance.sf(right[tested] - 1)), 1)
        moved[tested] |= false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    cases = [~scored, moved & (gain > 0), moved & (gain < 0), total_right == total, total_right == 0]
    return np.select(cases, ["unscored", *OUTCOMES], "unsteady")


def _are_samples_of_one_system(*sides: pd.DataFrame) -> bool:
    if not all(roles.SAMPLE in rows.columns for rows in sides):
        return False
    both = pd.concat([rows[["model", "id", roles.SAMPLE]] for rows in sides])
    return both["model"].nunique() == 1 and not both.duplicated().any()


def _shown(rows: pd.DataFrame, outcomes: Array, right_if: str, wrong_if: str) -> pd.DataFrame:
    """One answer to each question. Where the question moved, the answer shows that."""
    return typical(rows, outcomes[question_numbers(rows)] == np.where(roles.is_right(rows), right_if, wrong_if))


def _blamed_alike(*tables: pd.DataFrame) -> Sequence[pd.DataFrame]:
    """Only `blame` tells distracted from misread. Run on one side, it would look like a move between them."""
    blamed = {"alone_correct" in roles.outcome_columns(rows) and rows["alone_correct"].notna().any() for rows in tables}
    if len(blamed) == 1 or not all(map(roles.retrieves, tables)):
        return tables
    return [rows.assign(stage=rows["stage"].replace("distracted", "misread")) for rows in tables]


class Attacked(NamedTuple):
    before: pd.DataFrame  # the original questions that have an adversarial version
    after: pd.DataFrame  # each one's worst version, by the verdict and then F1, under the original's id
    benchmark: pd.DataFrame  # what the benchmark averages: `after`, plus the originals that have no such version


def split_adversarial(results: pd.DataFrame) -> Attacked:
    """Pair each adversarial question with its original, and pick the rows that the benchmark averages.

    It is for Adversarial SQuAD (Jia and Liang, 2017), whose added questions have ids like `<original id>-high-conf`.
    Several systems are split one by one, and each of the three tables stacks their rows.
    """
    return Attacked(*map(pd.concat, zip(*map(_split, each_system(results)), strict=True)))


def _original(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"-.*", "", regex=True)


def _split(rows: pd.DataFrame) -> Attacked:
    require_scores(rows)
    original_ids = _original(rows["id"])
    originals = rows[rows["id"] == original_ids]
    attacks = rows[(rows["id"] != original_ids) & original_ids.isin(originals["id"])]
    if attacks.empty:
        raise InputError(
            "Expected results on Adversarial SQuAD, with original questions and their variants. Received: no such pair"
        )
    # With repeats, a version is judged on all its samples. The worst sample would measure luck, and not the attack.
    versions = question_means(attacks, "judged").assign(f1=question_means(attacks, "f1")["least"])
    worst_first = versions.sort_values(["most", "least", "f1"]).index.to_series()
    worst = attacks[attacks["id"].isin(worst_first[~_original(worst_first).duplicated()])]
    worst = worst.assign(id=_original(worst["id"]))
    attacked = originals["id"].isin(worst["id"])
    passages = dict(zip(originals["id"], originals.get(roles.ORIGINAL_CONTEXT, originals["context"]), strict=True))
    benchmark = pd.concat([worst, originals[~attacked]])
    benchmark[roles.ORIGINAL_CONTEXT] = benchmark["id"].map(passages).array
    return Attacked(originals[attacked], benchmark.iloc[: len(worst)].copy(), benchmark)
