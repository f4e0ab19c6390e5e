"""What tags add up to: shares, how many more are needed, and agreement between two people."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.intervals import Z, agresti_coull
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.results.kinds import BOUNDARY_KINDS
from qa_lab.results.rows import as_rows
from qa_lab.tags.events import Event, Loss, State, losses_of
from qa_lab.tags.store import TagStore

PAPER_SHARES = {"boundary": 0.44, "attention": 0.40, "knowledge": 0.08, "multi_sentence": 0.08}


def current_tags(losses: Iterable[Loss], state: State, by: str | None = None) -> list[Event | None]:
    """Each loss's tag: that of the person `by`, or else the most recent of anyone's."""

    def latest(people: dict[str, Event]) -> Event | None:
        return next((tag for tag in reversed(people.values()) if tag.category and by in (None, tag.by)), None)

    return [latest(people) if people else None for people in map(state.tags.get, losses)]


def category_shares(losses: pd.DataFrame, tags: TagStore, *, by: str | None = None) -> pd.DataFrame:
    """Each category's share of the tagged losses, with a 95% Agresti-Coull interval, beside the paper's.

    A loss counts once: by the tag of the person `by`, or else by the most recent.
    """
    losses, state = as_rows(losses), tags.state()
    table = share_table(current_tags(losses_of(losses), state, by), state)
    if not table["n"].any():
        notice(f"None of these {counted(len(losses), 'loss')} is tagged yet, so there are no shares")
    return table


def share_table(tags: Sequence[Event | None], state: State) -> pd.DataFrame:
    counts = Counter(tag.category for tag in tags if tag)
    n, total = np.array([counts[name] for name in state.categories]), counts.total()
    share, (low, high) = (n / total, agresti_coull(n, total)) if total else (np.nan, (np.nan, np.nan))
    paper = Counter[str]()
    for name, value in PAPER_SHARES.items():
        paper[state.current_name(name)] += round(100 * value)
    columns = {"n": n, "share": share, "share_low": low, "share_high": high}
    columns["paper"] = [paper.get(name, np.nan) / 100 for name in state.categories]
    return pd.DataFrame(columns, pd.Index(state.categories, name="category"))


def tags_needed(counts: Sequence[int], margin: float) -> int:
    """How many more tags bring every interval within ±margin, if the shares stay as they are."""
    total = sum(counts)
    centres = [(count + Z**2 / 2) / (total + Z**2) for count in counts]
    variance = max(centre * (1 - centre) for centre in centres)
    return max(0, math.ceil(Z**2 * variance / margin**2 - Z**2) - total)


class Agreement(NamedTuple):
    kappa: float
    n: int
    disagreements: pd.DataFrame

    def __repr__(self) -> str:
        disagreements = counted(len(self.disagreements), "disagreement")
        return f"Cohen's kappa {self.kappa:.2f} on {counted(self.n, 'loss')}, with {disagreements}"


def agreement(losses: pd.DataFrame, tags: TagStore, first: str, second: str) -> Agreement:
    """Cohen's kappa on the losses that both people tagged, and the rows where they differ, for the tagger."""
    losses, state = as_rows(losses), tags.state()
    keys = losses_of(losses)
    one, other = ([tag and tag.category for tag in current_tags(keys, state, by)] for by in (first, second))
    both = losses.assign(first_category=one, second_category=other).dropna(subset=["first_category", "second_category"])
    if both.empty:
        people = ", ".join(tags.to_frame()["by"].unique()) or "nobody"
        raise InputError(
            f"None of these losses is tagged by both {first} and {second}. The store has tags by {people}."
        )
    differ = both["first_category"] != both["second_category"]
    shares = [both[column].value_counts(normalize=True) for column in ("first_category", "second_category")]
    by_chance = (shares[0] * shares[1]).sum()
    kappa = 1 - differ.mean() / (1 - by_chance) if by_chance < 1 else math.nan
    return Agreement(float(kappa), len(both), both[differ])


def suggest(row: Any) -> tuple[str, str] | None:
    """A category for the person to consider, with the reason. It is never saved or counted."""
    if row["kind"] in ("correct", "missing", "not_in_passage", "should_abstain", "should_answer"):
        return None
    if row["gold_start"] < 0:
        return "bad_question", "no gold answer is in the passage"
    if row["kind"] == "format":
        return "acceptable", "only punctuation, spacing or Unicode form differs"
    if row["kind"] in BOUNDARY_KINDS:
        return "boundary", "the prediction overlaps a gold span"
    if row["kind"] == "same_sentence":
        return "attention", "it has the right sentence, but the wrong part of it"
    if row["rival_sentence"] and row["overlap"] < 0.3:
        return "multi_sentence", "the question's words are mostly in a sentence other than the gold's"
    if row["overlap"] < 0.3:
        return "knowledge", "no sentence shares many words with the question"
    return "attention", "the prediction comes from another sentence"
