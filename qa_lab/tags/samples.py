"""Whose judgements to count, and which of them form a random sample."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.messages import counted
from qa_lab.core.protocol import Array
from qa_lab.results.sampling import shuffled
from qa_lab.tags.events import Event, Loss
from qa_lab.tags.state import State

MOST_SKIPPED = 0.25  # of a sample's rows; with more, the person was choosing what to tag
FEWEST_AMONG_OTHERS = 10  # a shorter run, among more tags elsewhere, may have fallen at the start by chance


def people_on(losses: Iterable[Loss], state: State, actions: Sequence[str] = ("tag",)) -> list[str]:
    """Who has judged any of these losses. The first is the one to count when nobody is named.

    People who work in this store come before those who were imported, and then whoever began first.
    """
    judgements = (state.on(loss, action) for loss in losses for action in actions)
    found = {by for people in judgements for by, event in people.items() if event.category}
    return sorted((by for by in state.people if by in found), key=lambda by: not state.people[by])


def current_tags(
    losses: Iterable[Loss], state: State, by: str | None = None, action: str = "tag"
) -> list[Event | None]:
    """Each loss's tag, or with `action="check"` its check, by one person. A note alone is neither."""
    losses = list(losses)
    by = by or next(iter(people_on(losses, state, [action])), "")
    events = (state.latest_on(loss, by, action) for loss in losses)
    return [event if event.category else None for event in events]


class Sample(NamedTuple):
    """Positions in a table of losses, each in the seed's order."""

    members: Array  # judged, and in the sample
    skipped: Array  # passed over within it
    others: Array  # judged, but outside it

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
    losses: pd.DataFrame, judged: Sequence[bool] | Array, seed: int, hidden: Array | None = None
) -> Sample:
    """The judged rows that make up the start of the seed's order, allowing for a few that were skipped.

    The sample ends where the judged rows lead the skipped ones by the most. So it goes on past a gap only if as
    many rows were judged after it, and isn't drawn out by tags that were chosen in some other way.

    `hidden` marks rows that another sample of the same seed leaves out, as `sample_losses` does those that a judge
    accepts. Where only that sample was tagged, they weren't skipped by chance, so this one ends there.
    """
    order = shuffled(losses[["id"]].reset_index(drop=True), seed).index.to_numpy()
    done = np.asarray(judged, bool)[order]
    tagged, passed = np.cumsum(done), np.cumsum(~done)
    ends = np.flatnonzero(done & (passed <= np.maximum(MOST_SKIPPED * (tagged + passed), 1)))
    length = max(ends, key=lambda end: (tagged[end] - passed[end], end), default=-1) + 1
    if hidden is not None:
        places = np.flatnonzero(hidden[order][:length])
        never_reached = places[places > max(places[done[places]], default=-1)]
        length = never_reached[0] if len(never_reached) > 1 else length
    if done[:length].sum() < min(FEWEST_AMONG_OTHERS, done[length:].sum()):
        length = 0
    inside = np.arange(len(order)) < length
    return Sample(order[inside & done], order[inside & ~done], order[~inside & done])
