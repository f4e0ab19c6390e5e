"""Search for the slices where a system does worst, without being fooled by chance or by a copy of the score."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc
from scipy.stats import false_discovery_control

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice, require_choice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows
from qa_lab.results.stages import STAGES
from qa_lab.stats.conditions import Slice, is_scalar, slices_of
from qa_lab.stats.slices import (
    Scale,
    chosen_metric,
    ends_of,
    metrics_of,
    name_of,
    per_system,
    question_numbers,
    score_table,
    stage_masks,
    weights_of,
)

FALSE_DISCOVERY_RATE = 0.05
MOST_LEVELS = 60
MIN_QUESTIONS = 20
ALL = slice(None)
NEED_A_PASSAGE = ("answer_position", "overlap", "rival_sentence")
# Renamed to make room for ours.
SHEET_SCORES = ("data_em", "data_f1", "data_judge_score", "data_judge_correct", "data_grounded", "data_grounding_score")
# Some words count anywhere in a name. Others must be all of it, since difficulty_score and ocr_error are features.
_NAMED_LIKE_A_SCORE = re.compile(
    r"(?<![a-z])(em|f1|exact|(in)?correct)(?![a-z])"
    r"|^(is_)?(score|accuracy|right|wrong|good|bad|loss|error|passed|failed|verdict|accepted)$",
    re.IGNORECASE,
)


class Candidate(NamedTuple):
    conditions: tuple[Slice, ...]  # one or two
    rows: Array  # the positions of the scored rows that meet them


def worst_slices(
    results: pd.DataFrame,
    *,
    metric: str | None = None,
    most: int = 10,
    features: Sequence[Hashable] | None = None,
    stage: str | None = None,
) -> pd.DataFrame:
    """Each system's slices, on one or two features, that score below the rest, worst first. The index holds queries.

    `metric` is em, f1, judged or a column in which higher is better: by default the verdict if there is one, or else
    em. `features` names the columns to search. With `stage`, it looks for the slices where that stage has the greatest
    `share` of the questions. `q` is the p-value adjusted for the search. `shortfall` is how many more questions would
    be right, or out of that stage, if the slice were like the whole table.

    Each slice gets a binomial test at its effective sample size, and must be worse even with its own undecided answers
    right and all the others wrong. A pair of conditions must also be worse than the rest of each one. The strongest
    is taken first, and another only if those taken don't explain it. Text and dates with over 60 values are skipped.
    So is a column of yours that restates a score, by Goodman and Kruskal's tau or the squared correlation: the bar is
    0.98, or 0.5 for a name such as `is_correct`.
    """
    results = as_rows(results)
    if features is not None:
        features = [features] if isinstance(features, str) else list(dict.fromkeys(features))
        if absent := [column for column in features if column not in results.columns]:
            raise InputError(f"Expected features to name columns of the table. Received: {some_of(absent)}")
    if stage is not None:
        require_choice("stage", stage, [name for name in STAGES if name != "correct"])
    return per_system(results, lambda rows: find_worst(rows, metric, most, features, stage)[0])


def find_worst(
    rows: pd.DataFrame,
    metric: str | None = None,
    most: int = 10,
    features: Sequence[Hashable] | None = None,
    stage: str | None = None,
) -> tuple[pd.DataFrame, list[Slice]]:
    """One system's table of `worst_slices`, and the slice behind each of its rows."""
    metric = chosen_metric(rows, metric, "em")
    if stage and not roles.retrieves(rows):
        raise InputError("stage= needs the results of a system that retrieves. Received: results with no passages")
    ends, further = ends_of(rows, metric), {}
    if features is None:
        features = fair_features(rows, metric, [ends[0]])
    if stage:
        in_stage = stage_masks(rows)[stage]
        further["share"] = np.where(np.isnan(ends), np.nan, [in_stage & ~roles.is_undecided(rows), in_stage])
        ends = 1 - further["share"][::-1]
    scale, found = Scale.of(ends), []
    if pd.Series(ends[1]).nunique() > 1:
        search = _Search(scale.shrunk(ends), question_numbers(rows), roles.groups(rows))
        found = search.worst([slices_of(rows, column) for column in features if column != metric], most)
    masks, index = [part.mask for part, _, _ in found], pd.Index([part.query for part, _, _ in found], name="slice")
    table = score_table(rows, masks, index, metric, **further)
    if roles.retrieves(rows) and not (stage or roles.is_by_grounding(rows)):
        table["commonest_stage"] = [rows["stage"][mask & roles.is_wrong(rows)].mode().get(0) for mask in masks]
    table["shortfall"] = np.round([scale.span * shortfall for _, shortfall, _ in found]).astype(int)
    table["q"] = [q for _, _, q in found]
    return table, [part for part, _, _ in found]


def feature_columns(rows: pd.DataFrame) -> list[Hashable]:
    """The features, the title and the user's own columns, if they vary and can be cut into a few slices."""
    unfit = [*NEED_A_PASSAGE * bool(rows["context"].eq("").any()), *[roles.SAMPLE] * roles.has_repeats(rows)]
    return [
        column
        for column in (*roles.FEATURES, "title", *roles.own_columns(rows))
        if column in rows.columns
        and column not in unfit
        and is_scalar(rows[column])
        and (levels := rows[column].nunique()) + rows[column].hasnans > 1
        and (levels <= MOST_LEVELS or pd.api.types.is_numeric_dtype(rows[column]))
    ]


def fair_features(rows: pd.DataFrame, metric: str, searched: Sequence[Array]) -> list[Hashable]:
    """One system's feature columns, less the metric and any that restates the `searched` values or a built-in score."""
    columns, own = [column for column in feature_columns(rows) if column != metric], roles.own_columns(rows)
    scores = [*searched, *(ends_of(rows, name)[0] for name in metrics_of(rows))]
    if left_out := [column for column in columns if column in own and _restates(rows, column, scores)]:
        notice(
            f"Left out of the search, for restating the outcome of {name_of(rows)}: {some_of(left_out, 20)}. "
            "To choose the columns yourself, use qa.worst_slices(results, features=[...])."
        )
    return [column for column in columns if column not in left_out]


def _restates(rows: pd.DataFrame, column: Hashable, scores: Sequence[Array]) -> bool:
    """A restatement can be worked out from the outcome. A feature can't, however well it predicts the outcome.

    A column that is named like a score may come from another scorer, so it needs only to be close.
    """
    if column in SHEET_SCORES:
        return True
    values, suspect = rows[column], bool(_NAMED_LIKE_A_SCORE.search(str(column)))
    if len(rows) <= MIN_QUESTIONS or (not suspect and _determined(values, roles.groups(rows)) == 1):
        return False  # too few rows to tell, or it describes the passage
    explained = [_determined(part, score) for score in scores for part in (values, values.isna())]
    if values.nunique() > 2:  # a real feature with two values can coincide with one kind of failure
        explained.append(_determined(values, rows["kind"].to_numpy()))
    if pd.api.types.is_numeric_dtype(values):
        explained += list(pd.DataFrame([values.astype(float).to_numpy(), *scores]).T.corr().iloc[0, 1:] ** 2)
    return any(share >= (0.5 if suspect else 0.98) for share in explained)


def _determined(values: pd.Series, by: Array) -> float:
    """Goodman and Kruskal's tau: 1 if rows that agree in `by` always agree in their values, 0 if no more than any."""
    value, group = pd.factorize(values, use_na_sentinel=False)[0], pd.factorize(by)[0]
    has_company = (group >= 0) & (_others_alike(group) > 0)
    value, group = value[has_company], group[has_company]
    if len(value) < MIN_QUESTIONS or not np.ptp(value):
        return 0.0
    differ_within = 1 - np.mean(_others_alike(group * len(values) + value) / _others_alike(group))
    differ_overall = 1 - np.mean(_others_alike(value)) / (len(value) - 1)
    return float(1 - differ_within / differ_overall)


def _others_alike(numbers: Array) -> Array:
    codes = pd.factorize(numbers)[0]
    return np.bincount(codes)[codes] - 1


class _Search:
    """Tests of slices against the whole table, on scores from 0 to 1. Only the rows that have a score take part.

    A slice is taken at its `most`, and what it is compared with at its `least`.
    """

    def __init__(self, ends: Array, questions: Array, groups: Array) -> None:
        self.scored = ~np.isnan(ends[0])
        self.weights, (self.least, self.most) = weights_of(ends[0], questions)[self.scored], ends[:, self.scored]
        self.questions, self.groups = questions[self.scored], groups[self.scored]
        self.has_repeats = bool((self.weights < 1).any())
        self.is_graded = bool(((self.most > 0) & (self.most < 1)).any())
        self.overall_spread = self._spread(ALL)
        # The correlations of a score with itself, with the others of its question, and with the rest of its group.
        products = self._pair_sums(self.weights * (self.most - self._mean(self.most)), ALL)
        covariances = products / np.maximum(self._pair_sums(self.weights, ALL), 1e-9)
        self.correlations = np.clip(covariances / covariances[0], 0, 1)

    def worst(self, by_column: Sequence[Sequence[Slice]], most: int) -> list[tuple[Slice, float, float]]:
        """The slices that are found, worst first, each with its shortfall and its q."""
        candidates = list(self._candidates(by_column))
        sizes = np.array([self._effective_size(rows) for _, rows in candidates])
        means = np.array([self._mean(self.most, rows) for _, rows in candidates])
        counts = np.array([self.weights[rows].sum() for _, rows in candidates])
        # The whole table's mean, with the slice's own rows at their most.
        gaps = means - [self._mean(self.least, rows) for _, rows in candidates]
        overall = self._mean(self.least) + gaps * counts / self.weights.sum()
        p_values, shortfalls = _chance_of_so_low(means, overall, sizes), counts * (overall - means)
        q_values = false_discovery_control(p_values, method="by")  # holds however much the slices overlap
        discovered = np.flatnonzero(q_values <= FALSE_DISCOVERY_RATE).tolist()
        bar = p_values[discovered].max(initial=0) / max(len(discovered), 1)

        # Take the strongest, then keep only those that the slices already taken don't explain.
        remaining = [at for at in discovered if self._beats_its_parts(candidates[at], means[at], sizes[at])]
        design, root, chosen = np.ones((len(self.most), 1)), np.sqrt(self.weights), dict[int, Slice]()
        while remaining and len(chosen) < most:
            fitted = design @ np.linalg.lstsq(design * root[:, None], self.least * root, rcond=None)[0]
            expected = np.array([self._mean(fitted, candidates[at].rows) for at in remaining])
            left_over = _chance_of_so_low(means[remaining], expected, sizes[remaining])
            if chosen and left_over.min() > bar:
                break
            strength = (means[remaining] - expected) * np.sqrt(sizes[remaining])  # breaks ties when p underflows
            best = remaining.pop(np.lexsort((strength, left_over))[0])
            first, *second = candidates[best].conditions
            chosen[best] = first & second[0] if second else first
            design = np.column_stack([design, chosen[best].mask[self.scored]])
        return [(chosen[at], shortfalls[at], q_values[at]) for at in sorted(chosen, key=means.__getitem__)]

    def _candidates(self, by_column: Sequence[Sequence[Slice]]) -> Iterator[Candidate]:
        columns = []
        for parts in by_column:
            singles = (Candidate((part,), np.flatnonzero(part.mask[self.scored])) for part in parts)
            columns.append([one for one in singles if self._is_enough(one.rows) and len(one.rows) < len(self.most)])
            yield from columns[-1]
        positions = np.flatnonzero(self.scored)
        for first, second in (pair for two in combinations(columns, 2) for pair in product(*two)):
            if self._is_enough(rows := first.rows[second.conditions[0].mask[positions[first.rows]]]):
                yield Candidate(first.conditions + second.conditions, rows)

    def _is_enough(self, rows: Array) -> bool:
        return len(np.unique(self.questions[rows]) if self.has_repeats else rows) >= MIN_QUESTIONS

    def _mean(self, values: Array, rows: Array | slice = ALL) -> float:
        return float(values[rows] @ (weights := self.weights[rows]) / weights.sum())

    def _spread(self, rows: Array | slice) -> float:
        """The scores' variance, as a share of what it would be if each were 0 or 1."""
        values, weights = self.most[rows], self.weights[rows] / self.weights[rows].sum()
        mean = weights @ values
        return float(weights @ np.square(values - mean) / max(mean * (1 - mean), 1e-12))

    def _pair_sums(self, terms: Array, rows: Array | slice) -> Array:
        """Sums of products of terms: with themselves, with others of their question, and with others of their group."""
        alone, in_group = terms @ terms, np.square(np.bincount(self.groups[rows], terms)).sum()
        in_question = np.square(np.bincount(self.questions[rows], terms)).sum() if self.has_repeats else alone
        return np.array([alone, in_question - alone, in_group - in_question])

    def _effective_size(self, rows: Array) -> float:
        """How many separate right-or-wrong answers would tell as much as these rows."""
        weights = self.weights[rows]
        # A slice's own spread counts if it is wider, or a few outliers would pass for a weakness.
        spread = max(self._spread(rows), self.overall_spread) if self.is_graded else 1
        return float(weights.sum() ** 2 / (spread * self.correlations @ self._pair_sums(weights, rows)))

    def _beats_its_parts(self, candidate: Candidate, mean: float, size: float) -> bool:
        """A pair is worth its second condition only if it is worse than the rest of each single one."""
        for single, other in permutations(candidate.conditions, 2):
            if not len(rest := np.flatnonzero((single.mask & ~other.mask)[self.scored])):
                return False
            joint_size = 1 / (1 / size + 1 / self._effective_size(rest))
            if _chance_of_so_low(mean, self._mean(self.least, rest), joint_size) >= 0.001:
                return False
        return True


def _chance_of_so_low(mean: Array | float, expected: Array | float, size: Array | float) -> Array:
    """The binomial tail, which unlike the normal one holds for small slices of a good model."""
    tail = betainc(np.maximum(size * (1 - mean), 1e-9), size * mean + 1, 1 - np.clip(expected, 1e-6, 1 - 1e-6))
    return np.where(mean < expected, tail, 1.0)
