"""The rows that a tagger goes through, and those it can still draw."""

from collections.abc import Callable

import pandas as pd

from qa_lab.core import roles
from qa_lab.results.sampling import check_order, loss_order
from qa_lab.tags.events import Loss, losses_of

DRAW_SIZE = 25


class Worklist:
    """`pool` holds every row that `rows` might have been sampled from under `seed`, or is None if that is unknown."""

    def __init__(self, rows: pd.DataFrame, pool: pd.DataFrame | None, seed: int, *, check: bool) -> None:
        self.rows, self.keys, self.seed = rows, losses_of(rows), seed
        source = rows if pool is None else pool[pool["model"].isin(rows["model"])] if len(rows) else pool
        in_order = check_order if check else loss_order
        order = pd.concat([in_order(own, seed) for _, own in source.groupby("model", sort=False)] or [source])
        names = ["model", "id", *([roles.SAMPLE] if roles.has_repeats(source) and roles.SAMPLE in rows.columns else [])]

        def answers(table: pd.DataFrame) -> pd.MultiIndex:
            return pd.MultiIndex.from_frame(table[names])

        self._reserve = order[~answers(order).isin(answers(rows))]
        self.is_sample = all(
            answers(own).equals(answers(order[order["model"] == model].head(len(own))))
            for model, own in (rows if check else roles.to_review(rows)).groupby("model", sort=False)
        )
        # Rows that were picked for their questions, such as suspect golds, may each come from another system.
        self.is_stack = self.is_sample or rows["id"].duplicated().any()

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def can_draw(self) -> bool:
        return not self._reserve.empty

    def draw(self, times: int = 1) -> int:
        """Add each system's next rows in the seed's order, and return how many."""
        is_next = (self._draw_numbers() <= times).to_numpy()
        drawn, self._reserve = self._reserve[is_next], self._reserve[~is_next]
        if len(drawn):
            self.rows, self.keys = pd.concat([self.rows, drawn]), self.keys + losses_of(drawn)
        return len(drawn)

    def draw_again(self, worked_on: Callable[[Loss], bool]) -> None:
        """Repeat the draws of an earlier sitting, as far as the last that holds any of the person's work."""
        first_drawn = dict.fromkeys(self.keys, 0)  # another sample may give the same answer, much later in the order
        for loss, number in zip(losses_of(self._reserve), self._draw_numbers(), strict=True):
            first_drawn.setdefault(loss, number)
        self.draw(max((number for loss, number in first_drawn.items() if worked_on(loss)), default=0))

    def _draw_numbers(self) -> pd.Series:
        return self._reserve.groupby("model", sort=False).cumcount() // DRAW_SIZE + 1
