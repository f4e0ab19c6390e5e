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
from qa_lab.stats.slices import OF_FLAGS, at_most, ends_of, tidy, with_bounds
from qa_lab.tags.events import CHECKS, SUPPORT, TAGS_AND_CHECKS, Loss, check_of, losses_of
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

    It rests on the person's checks and tags of `sample_to_check(results)`, and on the judge's scores if the table
    was judged. `seed` counts only the draws of one seed.
    `more_tags` is about how many more would bring the interval within ±`margin`.
    `judged` is a range if some answers are `undecided`, and `with_checks` is what the person's checks of those leave.

    Where grounding is the verdict, the score is the share of answers that the person would call wholly supported.
    """
    if not (isinstance(margin, int | float) and 0 < margin < 1):
        raise InputError(f"Expected the margin to be between 0 and 1, such as 0.05 for 5 points. Received: {margin!r}")
    systems, state = by_system(results), as_store(tags).state_for(as_rows(results))
    if len(checks := set(map(check_of, systems.values()))) > 1:
        raise InputError(
            "Some of these systems' verdicts are about support, and some about being right. Take each apart."
        )
    by = _checker(as_rows(results), state, by)
    scores = [_corrected(name, rows.reset_index(drop=True), state, by, seed, margin) for name, rows in systems.items()]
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
    by = _checker(results, state, by)
    sample, right = _checked_sample(str(results["model"].iloc[0]), results.reset_index(drop=True), state, by, seed)
    return _with_judge(results.iloc[sample.members], right)


def judgements_of(rows: pd.DataFrame) -> tuple[list[Loss], Sequence[str]]:
    """The answers to be checked, and the kinds of judgement that count."""
    check = check_of(rows)
    return losses_of(roles.exact_match_losses(rows), check), [SUPPORT] if check == SUPPORT else TAGS_AND_CHECKS


def _checker(rows: pd.DataFrame, state: State, by: str | None) -> str:
    losses, actions = judgements_of(rows)
    return person_to_count(losses, state, by, actions)


def _corrected(name: str, rows: pd.DataFrame, state: State, by: str, seed: int | None, margin: float) -> dict[str, Any]:
    losses = roles.exact_match_losses(rows)
    sample, right = _checked_sample(name, rows, state, by, seed)
    exact, judged = ~rows.index.isin(losses.index), roles.is_judged(rows)
    judge = rows["judge_score"].astype(float).fillna(0).to_numpy(copy=True) if judged else np.zeros(len(rows))
    undecided, ends = roles.is_undecided(rows), ends_of(rows, "judged") if judged else np.full((2, len(rows)), np.nan)
    checks = np.array(_verdicts(rows[undecided], state, by), float)
    # If only some were checked, those in the sample would flatter the judge's scores of the rest.
    judge[undecided] = NEUTRAL if np.isnan(checks).any() else checks
    with_checks = ends.copy()
    with_checks[:, undecided] = np.where(np.isnan(checks), ends[:, undecided], checks)
    found = estimate(exact, judge, roles.groups(rows), np.array(sample.members, int), right.astype(float))
    questions = rows["id"].nunique() if roles.has_repeats(rows) else len(rows)
    needed = more_tags(found, len(right), len(losses), margin)
    if len(right) and math.isnan(needed):
        notice(
            f"{name}: a margin of {100 * margin:g} points needs more than {counted(questions, 'question')}, "
            "even if every loss is checked"
        )
    return {
        "n": len(right),
        "skipped": sample.skipped,
        "questions": questions,
        "em": rows["em"].mean(),
        "undecided": undecided.sum(),
        **dict(zip(RANGES, pd.DataFrame(np.vstack([ends, with_checks]).T).mean(), strict=True)),
        "agreement": _with_judge(rows.iloc[sample.members], right).share if judged else math.nan,
        "score": found.score,
        "score_low": found.low,
        "score_high": found.high,
        "more_tags": needed,
    }


def _with_judge(checked: pd.DataFrame, right: Array) -> Agreement:
    is_decided = np.isin(roles.verdicts(checked), (roles.RIGHT, roles.WRONG))
    both = checked.assign(judge_correct=roles.is_right(checked), person_correct=right)[is_decided]
    return agreement_between(both, "judge_correct", "person_correct")


def _checked_sample(name: str, rows: pd.DataFrame, state: State, by: str, seed: int | None) -> tuple[Sample, Array]:
    """The person's random sample of the answers that are no exact match, and whether they call each one right.

    The rows' index must be their positions.
    """
    check, losses, verdicts = check_of(rows), roles.exact_match_losses(rows).index, _verdicts(rows, state, by)
    pool = Pool(rows, check_order, action=check)
    done = np.array([verdict is not None for verdict in verdicts], bool)
    with_verdicts = {pool.losses[at] for at in losses if done[at]}
    if done[losses].all():  # with every one checked, nothing is left to chance
        sample = Sample(losses.tolist(), None, 0, [])
    else:
        # Tags on a draw of only what a judge rejected are no part of a sample that is to check that judge.
        checked, draws = state.recorded(by, check), state.recorded(by, *judgements_of(rows)[1])
        notes = {loss for loss, is_done in zip(pool.losses, done, strict=True) if not is_done}
        draws = {text: made - notes for text, made in draws.items() if text in checked or pool.was_drawn_from(text)}
        sample = pool.sample(done, draws, seed)
    remarks = sample.remarks
    if others := len(with_verdicts - {pool.losses[at] for at in sample.members}):
        remarks.append(outside_the_sample(others))
    if len(losses) and not sample.members:
        remarks.append(f"No random sample is checked yet{f' by {by}' if by else ''}. qa.sample_to_check draws one.")
    if remarks:
        notice(f"{name}: {' '.join(remarks)}")
    return sample, np.array([verdicts[at] for at in sample.members], bool)


def _verdicts(rows: pd.DataFrame, state: State, by: str) -> list[bool | None]:
    """Right or wrong, by the person's check, or failing that by whether they tagged it acceptable.

    A tag says nothing of support, of an answer that nothing has scored, or in a store where it couldn't have been
    `acceptable`.
    """
    acceptable = "" if ACCEPTABLE in state.merged else state.name_of(ACCEPTABLE)
    action = check_of(rows)
    losses, tags_count = losses_of(rows, action), acceptable in state.categories and action != SUPPORT
    checks, tags = state.work_on(losses, by, action), state.work_on(losses, by)
    return [
        check.category == CHECKS[action][0]
        if check.category
        else (tag.category == acceptable if tag.category and is_scored and tags_count else None)
        for check, tag, is_scored in zip(checks, tags, roles.is_scored(rows), strict=True)
    ]


class Estimate(NamedTuple):
    score: float
    low: float
    high: float
    from_tags: float = 0  # the part of the squared margin that tagging every loss would remove


def estimate(exact: Array, judge: Array, groups: Array, sample: Array, right: Array) -> Estimate:
    """The share of rows that a person would call right, with a 95% interval.

    `exact`, `judge` and `groups` have an entry for each row. `sample` holds the positions of a random sample of the
    rows that aren't exact matches, and `right` the person's verdicts on them. A constant `judge` is no judge.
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
