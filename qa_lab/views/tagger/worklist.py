"""The rows that a tagger goes through, and those it can still draw."""

from collections.abc import Callable, Sequence

import pandas as pd

from qa_lab.results.sampling import shuffled
from qa_lab.tags.events import Loss, losses_of

DRAW_SIZE = 25


class Worklist:
    """`pool` holds every row that `rows` might have been sampled from under `seed`, or is None if that is unknown."""

    def __init__(self, rows: pd.DataFrame, pool: pd.DataFrame | None, seed: int) -> None:
        self.rows, self.keys, self.seed = rows, losses_of(rows), seed
        if pool is not None and len(rows):
            pool = pool[pool["model"].isin(rows["model"])]
        order = shuffled(rows if pool is None else pool, seed)
        self._reserve = order[~_questions(order).isin(_questions(rows))]
        self.is_sample = all(
            own["id"].tolist() == order.loc[order["model"] == model, "id"].tolist()[: len(own)]
            for model, own in rows.groupby("model", sort=False)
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
        numbered = zip(self._draw_numbers(), losses_of(self._reserve), strict=True)
        self.draw(max((number for number, loss in numbered if worked_on(loss)), default=0))

    def _draw_numbers(self) -> pd.Series:
        return self._reserve.groupby("model", sort=False).cumcount() // DRAW_SIZE + 1


def nearest(positions: Sequence[int], start: int, step: int) -> int | None:
    """The first of the positions that lies beyond `start`, going forward or back."""
    ahead = (position for position in positions if (position - start) * step > 0)
    return min(ahead, key=lambda position: position * step, default=None)


def _questions(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["model", "id"]])
