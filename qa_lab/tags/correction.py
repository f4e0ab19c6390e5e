"""The true score: a judge's verdicts, corrected by one person's on a random sample."""

import math
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Array
from qa_lab.results.rows import by_system, one_system
from qa_lab.tags.estimator import estimate, more_tags
from qa_lab.tags.events import JUDGEMENTS, RIGHT, Event, losses_of
from qa_lab.tags.samples import Sample, current_tags, random_sample
from qa_lab.tags.shares import Agreement, agreement_between, person_to_count
from qa_lab.tags.state import State
from qa_lab.tags.store import TagStore, as_store

ACCEPTABLE = "acceptable"
COLUMNS = ["n", "skipped", "questions", "em", "judged", "agreement", "score", "score_low", "score_high", "more_tags"]


def corrected_score(
    results: pd.DataFrame, tags: TagStore, seed: int = 0, by: str | None = None, *, margin: float = 0.05
) -> pd.DataFrame:
    """For each system, the share of its answers that the person `by` would call right, with a 95% interval.

    It rests on the person's checks and tags of `sample_to_check(results, seed=seed)`, and on the judge's scores if
    the table was judged. `more_tags` is about how many more would bring the interval within ±`margin`.
    """
    if not (isinstance(margin, int | float) and 0 < margin < 1):
        raise InputError(f"Expected the margin to be between 0 and 1, such as 0.05 for 5 points. Received: {margin!r}")
    systems, state = by_system(results), as_store(tags).state()
    keys = [key for rows in systems.values() for key in losses_of(roles.exact_match_losses(rows))]
    by = person_to_count(keys, state, by, JUDGEMENTS)
    scores = [_corrected(name, rows.reset_index(drop=True), state, by, seed, margin) for name, rows in systems.items()]
    table = pd.DataFrame(scores, pd.Index(systems, name="model"), COLUMNS)
    if table["judged"].isna().all():
        table = table.drop(columns=["judged", "agreement"])
    return table.rename_axis(columns=f"checked by {by}" if by else None)


def judge_agreement(results: pd.DataFrame, tags: TagStore, seed: int = 0, by: str | None = None) -> Agreement:
    """The judge's agreement with one person on their random sample, and the rows where they differ, to reopen."""
    results, state = one_system(results, "qa.judge_agreement"), as_store(tags).state()
    if not roles.is_judged(results):
        raise InputError("Expected a judged table, from qa.judge(results). Received: one with no verdicts")
    losses = roles.exact_match_losses(results)
    by = person_to_count(losses_of(losses), state, by, JUDGEMENTS)
    sample, right = _checked_sample(str(results["model"].iloc[0]), losses, state, by, seed)
    return _with_judge(losses.iloc[sample.members], right)


def _corrected(name: str, rows: pd.DataFrame, state: State, by: str, seed: int, margin: float) -> dict[str, Any]:
    losses = roles.exact_match_losses(rows)
    sample, right = _checked_sample(name, losses, state, by, seed)
    exact, judged = ~rows.index.isin(losses.index), roles.is_judged(rows)
    judge = rows["judge_score"].astype(float).fillna(0).to_numpy() if judged else np.zeros(len(rows))
    found = estimate(exact, judge, roles.groups(rows), losses.index.to_numpy()[sample.members], right.astype(float))
    needed = more_tags(found, len(right), len(losses), margin)
    if len(right) and math.isnan(needed):
        notice(
            f"{name}: a margin of {100 * margin:g} points needs more than {counted(len(rows), 'question')}, "
            "even if every loss is checked"
        )
    return {
        "n": len(right),
        "skipped": len(sample.skipped),
        "questions": len(rows),
        "em": exact.mean(),
        "judged": roles.is_right(rows).mean() if judged else math.nan,
        "agreement": _with_judge(losses.iloc[sample.members], right).share if judged else math.nan,
        "score": found.score,
        "score_low": found.low,
        "score_high": found.high,
        "more_tags": needed,
    }


def _with_judge(checked: pd.DataFrame, right: Array) -> Agreement:
    both = checked.assign(person_correct=right).dropna(subset="judge_correct")
    return agreement_between(both.astype({"judge_correct": bool}), "judge_correct", "person_correct")


def _checked_sample(name: str, losses: pd.DataFrame, state: State, by: str, seed: int) -> tuple[Sample, Array]:
    """The person's random sample of the exact-match losses, and whether they call each of its members right."""
    verdicts = _verdicts(losses, state, by)
    done = np.array([verdict is not None for verdict in verdicts], bool)
    sample = random_sample(losses, done, seed, hidden=roles.is_right(losses))
    remarks = sample.remarks(seed)
    if len(losses) and not len(sample.members):
        whose = f" by {by}" if by else ""
        remarks.append(f"No random sample has been checked yet{whose}. Draw it with qa.sample_to_check(seed={seed}).")
    if remarks:
        notice(f"{name}: {' '.join(remarks)}")
    return sample, np.array([verdicts[at] for at in sample.members], bool)


def _verdicts(losses: pd.DataFrame, state: State, by: str) -> list[bool | None]:
    """Right or wrong, by the later of the person's check and their tag."""
    keys, acceptable = losses_of(losses), state.current_name(ACCEPTABLE)
    checks, tags = current_tags(keys, state, by, "check"), current_tags(keys, state, by)
    if any(tags) and _is_merged_away(state):
        notice(f"Only checks count, and no tags, as the category {ACCEPTABLE} was merged into {acceptable}")
        tags = [None] * len(keys)
    latest = (max(filter(None, pair), key=Event.order, default=None) for pair in zip(checks, tags, strict=True))
    return [event and event.category == (RIGHT if event.action == "check" else acceptable) for event in latest]


def _is_merged_away(state: State) -> bool:
    name = ACCEPTABLE
    for rename in state.renames:
        if rename.old == name:
            if rename.merged:
                return ACCEPTABLE not in state.categories
            name = rename.new
    return False
