"""The true score: a judge's verdicts, corrected by one person's on a random sample (prediction-powered inference)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from qa_lab.core import roles
from qa_lab.core.intervals import Z, clustered_variance, score_interval
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows, by_system, one_system
from qa_lab.results.sampling import check_order
from qa_lab.stats.slices import OF_FLAGS, at_most, ends_of, name_of, tidy, with_bounds
from qa_lab.tags.events import CHECKS, SUPPORT, Loss, check_of, losses_of
from qa_lab.tags.samples import Pool, Sample, outside_the_sample
from qa_lab.tags.shares import Agreement, agreement_between, person_to_count
from qa_lab.tags.state import State
from qa_lab.tags.store import TagStore, as_store

ACCEPTABLE = "acceptable"
RANGES = ["judged", at_most("judged"), "with_checks", at_most("with_checks")]
COLUMNS = ["n", "skipped", "questions", "em", "undecided", *RANGES, "agreement", *with_bounds("score"), "more_tags"]
NEUTRAL = 0.5  # the score of an undecided answer: it leans neither way
# Four imagined half-misses keep the interval open when a small sample happens to show no miss at all.
IMAGINED_MISSES = 4 * 0.5**2
# A right and a wrong answer that the judge is imagined to have told apart steady its weight in such a sample.
IMAGINED_HITS = 2 * 0.5**2


def corrected_score(
    results: pd.DataFrame, tags: TagStore, seed: int | None = None, by: str | None = None, *, margin: float = 0.05
) -> pd.DataFrame:
    """For each system, the share of its answers that the person `by` would call right, with a 95% interval.

    It rests on the person's checks of `sample_to_check(results)`, and on the judge's scores if the table was judged.
    Where a row has no check, the tag `acceptable` counts as right and any other as wrong, but tags on a sample of only
    what a judge rejected can't show its leniency, and are left out. `seed` counts only the draws of one seed.
    `n` and `skipped` count the sample's rows. `more_tags` is about how many more would bring the interval within
    ±`margin`, and is missing if only more questions could.
    `judged` is a range if some answers are `undecided`, and `with_checks` is what the person's checks of those leave.

    Where grounding is the verdict, the score is the share of answers that the person would call wholly supported.
    """
    if not (isinstance(margin, int | float) and 0 < margin < 1):
        raise InputError(f"Expected the margin to be between 0 and 1, such as 0.05 for 5 points. Received: {margin!r}")
    systems, state = by_system(results := as_rows(results)), as_store(tags).state_for(results)
    if len(checks := set(map(check_of, systems.values()))) > 1:
        raise InputError("Some of these verdicts are about support, and some about being right. Score each apart.")
    by = _checker(results, state, by)
    scores = [_corrected(rows, state, by, seed, margin) for rows in systems.values()]
    table = tidy(pd.DataFrame(scores, pd.Index(systems, name="model"), COLUMNS))
    table = table.drop(columns=["judged", "agreement"] * bool(table["judged"].isna().all()))
    table = table.drop(columns=["with_checks"] * ("undecided" not in table))
    if SUPPORT in checks:
        table = table.drop(columns="em", errors="ignore")
        table.attrs[OF_FLAGS] = True
    return table.rename_axis(columns=f"{'support ' * (SUPPORT in checks)}checked by {by}" if by else None)


def judge_agreement(results: pd.DataFrame, tags: TagStore, seed: int | None = None, by: str | None = None) -> Agreement:
    """The judge's agreement with one person on their random sample, and the rows where they differ, to reopen."""
    results = one_system(results, "qa.judge_agreement")
    state = as_store(tags).state_for(results)
    if not roles.is_judged(results):
        raise InputError("Expected a judged table, from qa.judge(results). Received: one with no verdicts")
    sample, right = _checked_sample(results, state, _checker(results, state, by), seed)
    return _with_judge(results, right, sample)


def judgements_of(rows: pd.DataFrame) -> tuple[list[Loss], Sequence[str]]:
    """The answers to be checked, and the kinds of judgement that count."""
    check = check_of(rows)
    return losses_of(roles.exact_match_losses(rows), check), [SUPPORT] if check == SUPPORT else ["tag", check]


def _checker(rows: pd.DataFrame, state: State, by: str | None) -> str:
    losses, actions = judgements_of(rows)
    return person_to_count(losses, state, by, actions)


def _corrected(rows: pd.DataFrame, state: State, by: str, seed: int | None, margin: float) -> dict[str, Any]:
    sample, right = _checked_sample(rows, state, by, seed)
    exact, undecided, judged = _is_exact(rows), roles.is_undecided(rows), roles.is_judged(rows)
    judge = rows["judge_score"].astype(float).fillna(0).to_numpy(copy=True) if judged else np.zeros(len(rows))
    # If only some were checked, those in the sample would flatter the judge's scores of the rest.
    judge[undecided] = NEUTRAL if np.isnan(right[undecided]).any() else right[undecided]
    found = estimate(exact, judge, roles.groups(rows), np.array(sample.members, int), right[sample.members])
    ends = ends_of(rows, "judged") if judged else np.full((2, len(rows)), np.nan)
    with_checks = np.where(undecided & ~np.isnan(right), right, ends)
    questions = rows["id"].nunique() if roles.has_repeats(rows) else len(rows)
    needed = more_tags(found, len(sample.members), int((~exact).sum()), margin)
    if sample.members and math.isnan(needed):
        notice(
            f"{name_of(rows)}: a margin of {100 * margin:g} points needs more than {counted(questions, 'question')}, "
            "even if every loss is checked"
        )
    return {
        "n": len(sample.members),
        "skipped": sample.skipped,
        "questions": questions,
        "em": rows["em"].mean(),
        "undecided": undecided.sum(),
        **dict(zip(RANGES, pd.DataFrame(np.vstack([ends, with_checks]).T).mean(), strict=True)),
        "agreement": _with_judge(rows, right, sample).share if judged else math.nan,
        **dict(zip(with_bounds("score"), found[:3], strict=True)),
        "more_tags": needed,
    }


def _is_exact(rows: pd.DataFrame) -> Array:
    return ~np.isin(np.arange(len(rows)), roles.exact_match_losses(rows.reset_index(drop=True)).index)


def _with_judge(rows: pd.DataFrame, right: Array, sample: Sample) -> Agreement:
    checked = rows.assign(judge_correct=roles.is_right(rows), person_correct=right == 1).iloc[sample.members]
    is_decided = np.isin(roles.verdicts(rows)[sample.members], (roles.RIGHT, roles.WRONG))
    return agreement_between(checked[is_decided], "judge_correct", "person_correct")


def _checked_sample(rows: pd.DataFrame, state: State, by: str, seed: int | None) -> tuple[Sample, Array]:
    """The person's random sample of the answers that are no exact match, and their verdict on every row."""
    check, losses = check_of(rows), np.flatnonzero(~_is_exact(rows))
    pool = Pool(rows, check_order, action=check)
    done = ~np.isnan(right := _verdicts(pool, state, by, check))
    if done[losses].all():  # with every one checked, nothing is left to chance
        sample = Sample(losses.tolist(), None, 0, [])
    else:
        # Tags on a draw of only what a judge rejected are no part of a sample that is to check that judge.
        checked, draws = state.recorded(by, check), state.recorded(by, *judgements_of(rows)[1])
        notes = {loss for loss, is_done in zip(pool.losses, done, strict=True) if not is_done}
        draws = {text: made - notes for text, made in draws.items() if text in checked or pool.was_drawn_from(text)}
        sample = pool.sample(done, draws, seed)
    remarks = sample.remarks
    if others := {pool.losses[at] for at in losses if done[at]} - {pool.losses[at] for at in sample.members}:
        remarks.append(outside_the_sample(len(others)))
    if len(losses) and not sample.members:
        remarks.append(f"No random sample is checked yet{f' by {by}' if by else ''}. qa.sample_to_check draws one.")
    if remarks:
        notice(f"{name_of(rows)}: {' '.join(remarks)}")
    return sample, right


def _verdicts(pool: Pool, state: State, by: str, check: str) -> Array:
    """1 for right and 0 for wrong, by the person's check, or failing that by whether they tagged it acceptable.

    A tag says nothing of support, of an answer that nothing has scored, or in a store that has no `acceptable`.
    """
    checks, tags = (np.array([one.category for one in state.work_on(pool.losses, by, kind)]) for kind in (check, "tag"))
    acceptable = "" if ACCEPTABLE in state.merged else state.name_of(ACCEPTABLE)
    tag_counts = (tags != "") & roles.is_scored(pool.rows) & (acceptable in state.categories and check != SUPPORT)
    return np.select([checks != "", tag_counts], [checks == CHECKS[check][0], tags == acceptable], np.nan)


class Estimate(NamedTuple):
    score: float
    low: float
    high: float
    from_tags: float = 0  # the part of the squared margin that tagging every loss would remove


def estimate(exact: Array, judge: Array, groups: Array, sample: Array, right: Array) -> Estimate:
    """The share of rows that a person would call right, with a 95% interval.

    `exact`, `judge` and `groups` have an entry for each row. `sample` holds the positions of a random sample of the
    rows that aren't exact matches, and `right` the person's verdicts on them. A constant `judge` is no judge.
    This is PPI++: the judge's weight is the slope of the verdicts on its scores, so a useless one gets almost none.
    """
    rows, losses, n = len(exact), int((~exact).sum()), len(sample)
    values = exact.astype(float)
    if n == losses:
        values[sample] = right
        return Estimate(*score_interval(values, groups))
    if not n:
        return Estimate(math.nan, math.nan, math.nan)
    leaning = judge - judge[sample].mean()
    seen = leaning[sample]
    weight = np.clip((seen @ right + IMAGINED_HITS) / (seen @ seen + IMAGINED_HITS), 0, 1)
    values[~exact] = right.mean() + weight * leaning[~exact]
    misses = right - values[sample]
    values[sample] += misses * losses / n  # each tagged row's miss stands for those of the rows that weren't tagged
    score = float(np.clip(values.mean(), 1 - losses / rows, 1))
    variance, count = clustered_variance(values, groups)
    if count < 2:
        return Estimate(score, 0, 1)

    untagged = 1 - n / losses
    per_miss = (losses / rows / n) ** 2 * untagged
    quantile = stdtrit(min(count - 1, max(n - 2, 1)), 0.975)
    margin = quantile * math.sqrt(variance + IMAGINED_MISSES * per_miss)
    # As Agresti and Coull do, centre the interval nearer a half, but less so the more that the judge explains.
    unexplained = (misses @ misses + IMAGINED_MISSES) / (n * right.var() + IMAGINED_MISSES)
    pull = losses / rows * untagged * min(unexplained, 1) * (0.5 - right.mean()) * Z**2 / (n + Z**2)
    centre = score + pull + (0.5 - score) * Z**2 / (rows + Z**2)
    low, high = max(min(centre - margin, score), 0), min(max(centre + margin, score), 1)
    return Estimate(score, low, high, quantile**2 * (misses @ misses + IMAGINED_MISSES) * per_miss)


def more_tags(found: Estimate, n: int, losses: int, margin: float) -> float:
    """How many more tags would bring the interval within ±margin. NaN if only more questions could."""
    excess = ((found.high - found.low) / 2) ** 2 - margin**2
    if excess <= 0:
        return 0
    if not excess <= found.from_tags:
        return math.nan
    # The tags' part of the variance is proportional to 1/n - 1/losses.
    return math.ceil(1 / (1 / n - (1 / n - 1 / losses) * excess / found.from_tags)) - n
