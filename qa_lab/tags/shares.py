"""What tags add up to: whose to count, which form a random sample, their shares, and agreement between people."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import Z, agresti_coull
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows, by_system, one_system
from qa_lab.results.sampling import loss_order
from qa_lab.tags.events import LOSS_COLUMNS, Event, Loss, State, losses_of
from qa_lab.tags.store import TagStore, as_store

MOST_SKIPPED = 0.25  # of a sample's rows; with more, the person was choosing what to tag
FEWEST_AMONG_OTHERS = 10  # a shorter run, among more tags elsewhere, may have fallen at the start by chance
PAPER_SHARES = {"boundary": 0.44, "attention": 0.40, "knowledge": 0.08, "multi_sentence": 0.08}


def people_on(losses: Iterable[Loss], state: State, actions: Sequence[str] = ("tag",)) -> list[str]:
    """Who has judged any of these losses. The first is the one to count when nobody is named.

    People who work in this store come before those who were imported, and then whoever began first.
    """
    judgements = (state.on(loss, action) for loss in state.judged().intersection(losses) for action in actions)
    found = {by for people in judgements for by, event in people.items() if event.category}
    return sorted((by for by in state.people if by in found), key=lambda by: not state.people[by])


def current_tags(losses: Iterable[Loss], state: State, by: str, action: str = "tag") -> list[Event | None]:
    """Each loss's tag, or with `action="check"` its check, by one person. A note alone is neither."""
    events = {loss: event for loss in state.judged() if (event := state.latest_on(loss, by, action)).category}
    return list(map(events.get, losses))


class Sample(NamedTuple):
    """Positions in a table of rows."""

    members: Array  # judged, and in the sample, in the order drawn
    skipped: Array  # passed over within it
    others: Array  # judged, but outside it: a row for each loss

    def remarks(self, seed: int) -> list[str]:
        """What a reader of the sample's figures should be told."""
        remarks = []
        if len(self.skipped):
            remarks.append(f"The sample leaves out {counted(len(self.skipped), 'skipped row')}.")
        if len(self.others):
            remarks.append(
                f"Not in the random sample of seed {seed}, and so in no interval: {counted(len(self.others), 'tag')}."
            )
        return remarks


def random_sample(
    losses: Sequence[Loss], judged: Sequence[bool] | Array, order: Array, hidden: Sequence[Array] = ()
) -> Sample:
    """The judged rows that make up the start of `order`, the positions as drawn, allowing for a few that were skipped.

    The sample ends where the judged rows lead the skipped ones by the most. So it goes on past a gap only if as
    many rows were judged after it, and isn't drawn out by tags that were chosen in some other way. A row that repeats
    an earlier answer was judged along with it, so it says nothing of how far the person read.

    Each of `hidden` marks rows that another list leaves out, as `sample_losses` does those that a judge
    accepts. Where only that list was tagged, they weren't skipped by chance, so this one ends there.
    """
    first_rows: dict[Loss, int] = {}
    same = np.array([first_rows.setdefault(loss, at) for at, loss in enumerate(losses)], int)
    judged = np.asarray(judged, bool)
    done, is_new = judged[order], ~pd.Index(same[order]).duplicated()
    tagged, passed = np.cumsum(done & is_new), np.cumsum(~done & is_new)
    ends = np.flatnonzero(done & (passed <= np.maximum(MOST_SKIPPED * (tagged + passed), 1)))
    length = max(ends, key=lambda end: (tagged[end] - passed[end], end), default=-1) + 1
    for left_out in hidden:
        places = np.flatnonzero((left_out[order] & is_new)[:length])
        never_reached = places[places > max(places[done[places]], default=-1)]
        length = never_reached[0] if len(never_reached) > 1 else length
    others = np.setdiff1d(same[judged], same[order[:length]])
    if (done & is_new)[:length].sum() < min(FEWEST_AMONG_OTHERS, len(others)):
        length, others = 0, np.unique(same[judged])
    return Sample(order[:length][done[:length]], order[:length][~done[:length]], others)


class Shares(NamedTuple):
    """One person's tags on one system's losses."""

    by: str  # empty if nobody has tagged them
    table: pd.DataFrame  # of the random sample if there is one, and otherwise of every tag, with no interval
    counts: pd.Series  # of every tag, by category
    sample: Sample
    remarks: list[str]  # sentences on what was skipped or left out

    @property
    def is_random(self) -> bool:
        return len(self.sample.members) > 0


def tag_shares(rows: pd.DataFrame, state: State, by: str | None = None, seed: int = 0) -> Shares:
    """The shares of `roles.to_review(rows)`, with intervals only where the tags are a random sample of them."""
    rows = one_system(rows, "A table of shares").reset_index(drop=True)
    losses = roles.to_review(rows)
    keys = losses_of(losses)
    by = by or next(iter(people_on(keys, state)), "")
    tags = current_tags(keys, state, by)
    order = loss_order(losses.reset_index(drop=True), seed).index.to_numpy()
    sample = random_sample(keys, [tag is not None for tag in tags], order)
    everything = share_table(set(tags), state).assign(share_low=np.nan, share_high=np.nan)
    table = share_table([tags[at] for at in sample.members], state) if len(sample.members) else everything
    remarks = sample.remarks(seed)
    if left_out := set(current_tags(losses_of(rows.drop(losses.index)), state, by)) - {None, *tags}:
        remarks.append(f"Shares count only losses, which leaves out {counted(len(left_out), 'tag')} on other answers.")
    return Shares(by, table, everything["n"], sample, remarks)


def category_shares(losses: pd.DataFrame, tags: TagStore, *, by: str | None = None, seed: int = 0) -> pd.DataFrame:
    """Each category's share of one person's tagged losses, beside the paper's. Stacked systems each get their rows.

    The 95% Agresti-Coull interval is given where the tags are a random sample of these losses, drawn under `seed`.
    Where nothing has scored any answer, every answer counts.
    """
    systems, state = by_system(losses) or {"": losses}, as_store(tags).state_for(as_rows(losses))
    keys = [key for rows in systems.values() for key in losses_of(roles.to_review(rows))]
    by = person_to_count(keys, state, by)
    tables = {}
    for name, rows in systems.items():
        shares = tag_shares(rows, state, by, seed)
        if not shares.counts.any():
            whose = f" by {by}" if by else ""
            these = counted(len(roles.to_review(rows)), "loss" if roles.is_scored(rows).any() else "answer")
            shares.remarks.append(f"None of these {these} is tagged yet{whose}, so there are no shares")
        if shares.remarks:
            notice(f"{name + ': ' if len(systems) > 1 else ''}{' '.join(shares.remarks)}")
        tables[name] = shares.table
    table = pd.concat(tables, names=["model"]) if len(tables) > 1 else next(iter(tables.values()))
    return table.rename_axis(columns=f"tagged by {by}" if by else None)


def person_to_count(losses: Sequence[Loss], state: State, by: str | None, actions: Sequence[str] = ("tag",)) -> str:
    """The person named, or else the first of those who judged these losses, with a notice if there are others."""
    people = people_on(losses, state, actions)
    if by is None and len(people) > 1:
        notice(f"Counting the tags by {people[0]}, and not those by {some_of(people[1:])}. Choose with by=.")
    return by or next(iter(people), "")


def share_table(tags: Iterable[Event | None], state: State) -> pd.DataFrame:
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

    @property
    def share(self) -> float:
        """The share of the losses on which the two agree."""
        return 1 - len(self.disagreements) / self.n if self.n else math.nan

    def __repr__(self) -> str:
        if not self.n:
            return "There is nothing to compare yet"
        disagreements = counted(len(self.disagreements), "disagreement")
        return (
            f"Cohen's kappa {self.kappa:.2f} on {counted(self.n, 'loss')}, with {disagreements} "
            f"({self.share:.0%} agreement)"
        )


def agreement_between(rows: pd.DataFrame, first: str, second: str) -> Agreement:
    """Cohen's kappa between two columns. Full agreement is 1, even on one category, where the formula gives 0 / 0."""
    differ = rows[first] != rows[second]
    by_chance = (rows[first].value_counts(normalize=True) * rows[second].value_counts(normalize=True)).sum()
    kappa = 1 - differ.mean() / (1 - by_chance) if differ.any() else 1 if len(rows) else math.nan
    return Agreement(float(kappa), len(rows), rows[differ])


def agreement(losses: pd.DataFrame, tags: TagStore, first: str, second: str) -> Agreement:
    """Cohen's kappa on the losses that both people tagged, and the rows where they differ, for the tagger."""
    losses, state = one_system(losses, "qa.agreement"), as_store(tags).state()
    keys = losses_of(losses)
    one, other = ([tag and tag.category for tag in current_tags(keys, state, by)] for by in (first, second))
    both = losses.assign(first_category=one, second_category=other)
    both = both.dropna(subset=["first_category", "second_category"]).drop_duplicates(list(LOSS_COLUMNS))
    if both.empty:
        renamed = "".join(
            f"{by} tagged the same predictions under the model name {theirs!r}, where this table has {ours!r}. "
            "A tag belongs to the name, so both people must give qa.evaluate the same name=. "
            for by, theirs, ours in state.under_other_names(keys)
            if by in (first, second)
        )
        raise InputError(
            f"None of these losses is tagged by both {first} and {second}. {renamed}"
            f"The store has tags by {some_of(state.people) or 'nobody'}."
        )
    return agreement_between(both, "first_category", "second_category")
