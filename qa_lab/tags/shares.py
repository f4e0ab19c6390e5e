"""What tags add up to: each category's share, whether new ones still appear, and agreement between people."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import Z, agresti_coull
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.results.rows import as_rows, by_system, one_system
from qa_lab.results.sampling import Draw, loss_order, whole_draw
from qa_lab.stats.slices import sliced
from qa_lab.tags.events import LOSS_COLUMNS, Event, Loss, losses_of
from qa_lab.tags.samples import MOST_SKIPPED, Pool, outside_the_sample
from qa_lab.tags.state import State
from qa_lab.tags.store import TagStore, as_store

PAPER_PERCENTS = {"boundary": 44, "attention": 40, "knowledge": 8, "multi_sentence": 8}


class Tally(NamedTuple):
    """One person's tags on one system's losses. A row is known by its position."""

    pool: Pool
    by: str
    tags: list[Event]  # for every row
    every: list[int]  # a row for each loss that is tagged or noted, in the order that they were first read
    read: list[int]  # the rows that are counted: the random sample if there is one, and otherwise `every`
    draw: Draw | None  # what `read` is a sample of, if it earns intervals
    remarks: list[str]  # sentences on what was skipped or left out

    def categories(self, rows: Iterable[int]) -> list[str]:
        """A loss that is only noted has an empty one. Leaving it out would favour the losses that are easy to sort."""
        return [self.tags[at].category for at in rows]


def pool_of(rows: pd.DataFrame) -> Pool:
    return Pool(rows, loss_order, whole_draw(rows))


def tally(pool: Pool, state: State, by: str, seed: int | None = None) -> Tally:
    tags, is_loss = state.work_on(pool.losses, by), pool.to_review
    is_read = np.array([tag.says_something for tag in tags], bool)
    worked = {pool.losses[at]: at for at in np.flatnonzero(is_read)[::-1].tolist()}
    turns = {loss: turn for turn, loss in enumerate(state.judgements["tag"])}
    every = sorted((at for at in worked.values() if is_loss[at]), key=lambda at: turns[tags[at].loss()])
    members, draw, _, remarks = pool.sample(is_read, state.recorded(by, "tag"), seed)
    read = members or every
    if others := {pool.losses[at] for at in every if tags[at].category} - {pool.losses[at] for at in members}:
        remarks.append(outside_the_sample(len(others)))
    if unsorted := sum(not tags[at].category for at in read):
        remarks.append(f"The total of {len(read):,} includes {counted(unsorted, 'note')} in no category yet.")
    if draw and unsorted > MOST_SKIPPED * len(read):
        draw = None
        remarks.append("Intervals appear once three quarters have a category.")
    if right := sum(bool(tags[at].category) for at in worked.values() if not is_loss[at]):
        remarks.append(f"Shares count only losses, which leaves out {counted(right, 'tag')} on other answers.")
    return Tally(pool, by, tags, every, read, draw, remarks)


def drawn_in_words(draw: Draw, n: int, noun: str = "loss") -> str:
    how_many = "all" if n == draw.of else f"a random {n:,} of the"
    return f"{how_many} {counted(draw.of, noun)}" + (f" in a slice ({draw.slice})" if draw.slice else "")


def share_table(categories: Sequence[str], state: State, *, is_random: bool) -> pd.DataFrame:
    counts, names = Counter(categories), list(state.categories)
    n = np.array([counts[name] for name in names], int)
    low, high = agresti_coull(n, len(categories)) if categories and is_random else (np.nan, np.nan)
    columns = {"n": n, "share": n / (len(categories) or np.nan), "share_low": low, "share_high": high}
    return pd.DataFrame(columns, pd.Index(names, name="category"))


def category_shares(
    losses: pd.DataFrame, tags: TagStore, *, by: str | None = None, seed: int | None = None, slices: Any = None
) -> pd.DataFrame:
    """Each category's share of the losses that one person has tagged or noted. Stacked systems each get their rows.

    Tags on a sample from `sample_losses` get a 95% Agresti-Coull interval. Pass the rows that it was drawn from, or
    the whole sample. Other tags are left out, or are given with no interval if there is no sample. Draws with several
    seeds add up, unless `seed` picks one. Tags from before release 0.3 recorded no draw, so they count where they cover
    the first ten or more rows of the seed's order. With repeats, a share is of the questions that were ever lost.
    `slices` gives the shares within each slice, and takes what `scores` takes as `by`.
    """

    def shares(found: Tally, state: State) -> pd.DataFrame:
        if slices is None:
            table = share_table(found.categories(found.read), state, is_random=bool(found.draw))
            paper = pd.Series(PAPER_PERCENTS).groupby(state.papers).sum().reindex(table.index) / 100
            return table.assign(paper=paper) if paper.notna().any() else table
        masks, labels = sliced(found.pool.rows, slices)
        parts = [found.categories(at for at in found.read if mask[at]) for mask in masks]
        tables = [share_table(part, state, is_random=bool(found.draw)) for part in parts]
        return pd.concat(tables, keys=labels, names=labels.names).dropna(subset="share")

    return _for_each_system(losses, tags, by, seed, shares)


def saturation(
    results: pd.DataFrame, tags: TagStore, *, by: str | None = None, seed: int | None = None
) -> pd.DataFrame:
    """A row for each loss read: how many `categories` were needed so far, and the `chance_of_new` for the next loss.

    That is Good and Turing's estimate: the share of the losses so far that are alone in their category.
    A note that is in no category counts as alone. It reads the tags that `category_shares` counts.
    """

    def curve(found: Tally, _: State) -> pd.DataFrame:
        table = saturation_curve(found.categories(found.read))
        table.insert(0, "id", found.pool.rows["id"].iloc[found.read].tolist())
        return table

    return _for_each_system(results, tags, by, seed, curve)


def saturation_in_words(found: Tally) -> str:
    if not any(categories := found.categories(found.read)):
        return ""
    last = saturation_curve(categories).iloc[-1]
    needed = f"{last['categories']} {'category' if last['categories'] == 1 else 'categories'}"
    chance = f"{'about' if all(categories) else 'at most about'} {last['chance_of_new']:.0%}"
    read = counted(len(categories), found.pool.noun)
    return f"{needed} in {read}: the chance that the next needs a new one is {chance}."


def saturation_curve(categories: Sequence[str]) -> pd.DataFrame:
    """An empty name is a loss that is in no category."""
    counts, lines = Counter[str](), []
    for read, category in enumerate(categories, 1):
        counts[category] += 1
        sizes = [size for name, size in counts.items() if name]
        lines.append((category, len(sizes), (sizes.count(1) + counts[""]) / read))
    index = pd.RangeIndex(1, len(lines) + 1, name="losses read")
    table = pd.DataFrame(lines, index, ["category", "categories", "chance_of_new"])
    return table.astype({"categories": int, "chance_of_new": float})


def _for_each_system(
    results: Any, tags: TagStore, by: str | None, seed: int | None, table_of: Callable[[Tally, State], pd.DataFrame]
) -> pd.DataFrame:
    state = as_store(tags).state_for(results := as_rows(results))
    pools = {name: pool_of(rows) for name, rows in (by_system(results) or {"": results}).items()}
    by = person_to_count([loss for pool in pools.values() for loss in pool.losses], state, by)
    tables = {}
    for name, pool in pools.items():
        found = tally(pool, state, by, seed)
        if found.draw and found.draw.slice:
            found.remarks.insert(0, f"The figures are about {drawn_in_words(found.draw, len(found.read), pool.noun)}.")
        if not any(found.categories(found.every)):
            total = pool.to_review.sum()
            none = f"None of these {counted(total, pool.noun)}" if total > 1 else f"No {pool.noun}"
            found.remarks.append(f"{none} is tagged yet{f' by {by}' if by else ''}.")
        if found.remarks:
            notice(f"{name + ': ' if len(pools) > 1 else ''}{' '.join(found.remarks)}")
        tables[name] = table_of(found, state)
    table = pd.concat(tables, names=["model"]) if len(tables) > 1 else next(iter(tables.values()))
    return table.rename_axis(columns=f"tagged by {by}" if by else None)


def person_to_count(losses: Sequence[Loss], state: State, by: str | None, actions: Sequence[str] = ("tag",)) -> str:
    """The person named, or else the first of those who judged these losses, with a notice if there are others."""
    people = state.people_on(losses, actions)
    if by is None and len(people) > 1:
        notice(f"Counting the tags by {people[0]}, and not those by {some_of(people[1:])}. Choose with by=.")
    return by or next(iter(people), "")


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
        losses, disagreements = counted(self.n, "loss"), counted(len(self.disagreements), "disagreement")
        return f"Cohen's kappa {self.kappa:.2f} on {losses}, with {disagreements} ({self.share:.0%} agreement)"


def agreement_between(rows: pd.DataFrame, first: str, second: str) -> Agreement:
    """Cohen's kappa between two columns. Full agreement is 1, even on one category, where the formula gives 0 / 0."""
    differ = rows[first] != rows[second]
    by_chance = (rows[first].value_counts(normalize=True) * rows[second].value_counts(normalize=True)).sum()
    kappa = 1 - differ.mean() / (1 - by_chance) if differ.any() else 1 if len(rows) else math.nan
    return Agreement(float(kappa), len(rows), rows[differ])


def agreement(losses: pd.DataFrame, tags: TagStore, first: str, second: str) -> Agreement:
    """Cohen's kappa on the losses that both people tagged, and the rows where they differ, for the tagger."""
    rows = one_system(losses, "qa.agreement").drop(columns=roles.DRAW, errors="ignore")  # what is picked is no sample
    store, keys = as_store(tags), losses_of(rows)
    for column, by in {"first_category": first, "second_category": second}.items():
        rows[column] = [tag.category or None for tag in store.state().work_on(keys, by)]
    both = rows.dropna(subset=["first_category", "second_category"]).drop_duplicates(list(LOSS_COLUMNS))
    if both.empty:
        work = dict.fromkeys(f"{tag.by} on {tag.model!r}" for tag in store.to_frame().itertuples())
        raise InputError(
            f"None of these losses is tagged by both {first} and {second}. The store has tags by "
            f"{some_of(work, 10) or 'nobody'}. Both must give the system one name, with qa.evaluate(..., name=)."
        )
    return agreement_between(both, "first_category", "second_category")
