"""Whose judgements to count, and which of them form a random sample."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.messages import counted
from qa_lab.core.protocol import Array
from qa_lab.tags.events import Event, Loss
from qa_lab.tags.state import State

MOST_SKIPPED = 0.25  # of a sample's rows; with more, the person was choosing what to tag
FEWEST_AMONG_OTHERS = 10  # a shorter run, among more tags elsewhere, may have fallen at the start by chance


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
    losses: Sequence[Loss], judged: Sequence[bool] | Array, order: Array, hidden: Array | None = None
) -> Sample:
    """The judged rows that make up the start of `order`, the positions as drawn, allowing for a few that were skipped.

    The sample ends where the judged rows lead the skipped ones by the most. So it goes on past a gap only if as
    many rows were judged after it, and isn't drawn out by tags that were chosen in some other way. A row that repeats
    an earlier answer was judged along with it, so it says nothing of how far the person read.

    `hidden` marks rows that another sample of the same seed leaves out, as `sample_losses` does those that a judge
    accepts. Where only that sample was tagged, they weren't skipped by chance, so this one ends there.
    """
    first_rows: dict[Loss, int] = {}
    same = np.array([first_rows.setdefault(loss, at) for at, loss in enumerate(losses)], int)
    judged = np.asarray(judged, bool)
    done, is_new = judged[order], ~pd.Index(same[order]).duplicated()
    tagged, passed = np.cumsum(done & is_new), np.cumsum(~done & is_new)
    ends = np.flatnonzero(done & (passed <= np.maximum(MOST_SKIPPED * (tagged + passed), 1)))
    length = max(ends, key=lambda end: (tagged[end] - passed[end], end), default=-1) + 1
    if hidden is not None:
        places = np.flatnonzero((hidden[order] & is_new)[:length])
        never_reached = places[places > max(places[done[places]], default=-1)]
        length = never_reached[0] if len(never_reached) > 1 else length
    others = np.setdiff1d(same[judged], same[order[:length]])
    if (done & is_new)[:length].sum() < min(FEWEST_AMONG_OTHERS, len(others)):
        length, others = 0, np.unique(same[judged])
    return Sample(order[:length][done[:length]], order[:length][~done[:length]], others)
