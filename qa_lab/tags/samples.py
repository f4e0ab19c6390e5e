"""Which of a person's judgements are a random sample, going by the draws that they recorded."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property
from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.core.protocol import Array
from qa_lab.results.sampling import Draw, Order, draw_from
from qa_lab.tags.events import UNRECORDED, Loss, losses_of

MOST_SKIPPED = 0.25  # of the rows that a draw offered; with more, the person was choosing
FEWEST_UNRECORDED = 10  # a shorter run may have fallen at the start of the order by chance


class Sample(NamedTuple):
    members: list[int]  # positions in the rows, in the order drawn
    draw: Draw | None  # what it is a sample of, if it has members
    skipped: int
    remarks: list[str]  # what a reader of its figures should be told


def outside_the_sample(tags: int) -> str:
    return f"Not in a random sample of these rows, and so in no interval: {counted(tags, 'tag')}."


class Pool:
    """One system's rows, and the order in which each seed draws from them.

    `given` is their own draw, where the rows are only a sample, and so only the start of that order.
    """

    def __init__(self, rows: pd.DataFrame, order: Order, given: Draw | None = None, action: str = "tag") -> None:
        self.rows, self.losses, self.given = rows.reset_index(drop=True), losses_of(rows, action), given
        self._order, self._lined_up = order, cache(self._line_up)

    @cached_property
    def to_review(self) -> Array:
        """Which rows are losses. That is all of them, if nothing has scored any."""
        return self.rows.index.isin(roles.to_review(self.rows).index)

    @property
    def noun(self) -> str:
        return "loss" if roles.is_scored(self.rows).any() else "answer"

    def sample(self, judged: Array, draws: Mapping[str, Collection[Loss]], seed: int | None) -> Sample:
        """`judged` marks the rows that the person has judged, and `draws` has the losses that recorded each draw.

        A draw reaches as far as the last row that recorded it. Every judged row within that is in the sample,
        however it came to be judged. `seed` limits this to one seed's draws.
        """
        reached: dict[int, None] = {}
        found, skipped, stale = None, 0, set[int]()
        for made, losses in self._recorded(draws, judged, seed):
            order, here = self._lined_up(made.seed)
            is_same = made.answers == here.answers
            if not (is_same or made.questions == here.questions):
                continue
            if not (read := self._places(order, losses, by_answer=is_same)):
                continue
            reach = order[: made.size if judged[order[: made.size]].all() else read[-1] + 1]
            gaps = [at for at in reach if not judged[at] and at not in reached]
            offered = len({*gaps, *(order[place] for place in read)})
            # A gap among the rows that were drawn is a skip. Among other rows, it is where the answers changed.
            if len(gaps) <= (max(MOST_SKIPPED * offered, 1) if is_same else 0):
                found, reached = here, reached | dict.fromkeys(reach)
            elif is_same:
                skipped = len(gaps)
            else:
                stale.update(at for at in order[: max(len(reach), len(losses))] if not judged[at])
        members = [at for at in reached if judged[at]]
        remarks = []
        if len(members) < len(reached):
            remarks.append(f"The sample leaves out {counted(len(reached) - len(members), 'skipped row')}.")
        if skipped:
            remarks.append(f"A draw counts only once more of its {counted(skipped, 'skipped row')} are done.")
        if stale := stale - reached.keys():
            remarks.append(f"The losses have changed since they were drawn, so {len(stale):,} must be read again.")
        return Sample(members, found if members else None, len(reached) - len(members), remarks)

    def was_drawn_from(self, text: str) -> bool:
        """Was this draw made from these very rows? One that wasn't recorded may have been."""
        return text == UNRECORDED or (made := Draw.from_text(text)).answers == self._lined_up(made.seed)[1].answers

    def _line_up(self, seed: int) -> tuple[list[int], Draw]:
        ordered = self._order(self.rows, seed)
        return ordered.index.tolist(), self.given or draw_from(self.rows, ordered, seed, len(ordered))

    def _recorded(
        self, draws: Mapping[str, Collection[Loss]], judged: Array, seed: int | None
    ) -> list[tuple[Draw, Collection[Loss]]]:
        """The draws on this system, smallest first."""
        seed, models = self.given.seed if self.given else seed, {loss.model for loss in self.losses[:1]}
        own = {text: mine for text, losses in draws.items() if (mine := {one for one in losses if one.model in models})}
        recorded = [(Draw.from_text(text), losses) for text, losses in own.items() if text != UNRECORDED]
        if UNRECORDED in own:  # an unbroken start of the order stands for the draw that wasn't recorded
            order, here = self._lined_up(seed or 0)
            run = [*(judged[at] and self.losses[at] in own[UNRECORDED] for at in order), False].index(False)
            if run >= FEWEST_UNRECORDED and (self.given or run < len(order)):
                recorded.append((here._replace(size=run), {self.losses[order[0]]}))
        return sorted((pair for pair in recorded if seed in (None, pair[0].seed)), key=lambda pair: pair[0].size)

    def _places(self, order: list[int], losses: Collection[Loss], *, by_answer: bool) -> list[int]:
        """Where in the order each of the losses, or each of their questions, first comes."""
        left, places = {loss if by_answer else loss.id for loss in losses}, []
        for place, at in enumerate(order):
            if (key := self.losses[at] if by_answer else self.losses[at].id) in left:
                left.remove(key)
                places.append(place)
        return places
