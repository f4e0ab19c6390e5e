"""The rows that a tagger goes through, and those it can still draw."""

from collections.abc import Collection, Mapping

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice
from qa_lab.results.rows import by_system
from qa_lab.results.sampling import Draw, Order, check_order, draw_from, loss_order, sampled, whole_draw
from qa_lab.tags.events import UNRECORDED, Loss, losses_of
from qa_lab.tags.samples import Pool
from qa_lab.tags.shares import pool_of

DRAW_SIZE = 25


class Worklist:
    """`pool` is the table that `rows` were drawn from, if more are to be drawn."""

    def __init__(self, rows: pd.DataFrame, pool: pd.DataFrame | None, action: str) -> None:
        systems = {str(name): own for name, own in rows.groupby("model", sort=False)}
        if not all(map(whole_draw, systems.values())):  # what is picked out of a sample is no sample
            rows = rows.drop(columns=roles.DRAW, errors="ignore")
        self.rows, self.keys, self._action = rows, losses_of(rows, action), action
        self.pools: dict[str, Pool] = {}  # for each system, the rows that its shares are about
        self._draws: dict[str, Draw] = {}  # for each system whose pool was given, like the next
        self._sources: dict[str, tuple[pd.DataFrame, Order]] = {}
        sources = {} if pool is None else by_system(pool)
        for name, own in systems.items():
            self.pools[name] = pool_of(own)
            if (draw := whole_draw(own)) and name in sources:
                self._find_source(name, draw, sources[name])
        if sources and len(rows) and not self._draws:
            notice("These rows are not a whole sample of pool=, as sample_losses gives, so no more can be drawn.")

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def can_draw(self) -> bool:
        return any(draw.size < draw.of for draw in self._draws.values())

    def draw_more(self) -> None:
        for name, draw in self._draws.items():
            self._grow(name, draw.size + DRAW_SIZE)

    def draw_again(self, recorded: Mapping[str, Collection[Loss]]) -> None:
        """Repeat the draws of an earlier sitting, as far as the last that holds any of the person's work."""
        for text, losses in recorded.items():
            for name in self._draws.keys() & {loss.model for loss in losses if text != UNRECORDED}:
                made, draw = Draw.from_text(text), self._draws[name]
                if (made.seed, made.answers) == (draw.seed, draw.answers) and made.size > draw.size:
                    order = losses_of(self._sample(name, made.size), self._action)
                    last = max((order.index(loss) for loss in losses if loss in order), default=0)
                    self._grow(name, min(made.size, last + 1 + (draw.size - last - 1) % DRAW_SIZE))

    def _find_source(self, name: str, draw: Draw, rows: pd.DataFrame) -> None:
        for order in (loss_order, check_order):
            if draw_from(rows, order(rows, draw.seed), draw.seed, 0).answers == draw.answers:
                self.pools[name], self._draws[name], self._sources[name] = pool_of(rows), draw, (rows, order)
                return

    def _sample(self, name: str, size: int) -> pd.DataFrame:
        return sampled(*self._sources[name], size, self._draws[name].seed)

    def _grow(self, name: str, size: int) -> None:
        """New rows go at the end, as keys that are on their way name a row by its position."""
        if len(added := self._sample(name, size).iloc[self._draws[name].size :]):
            text = added[roles.DRAW].iloc[0]
            self.rows, self.keys = pd.concat([self.rows, added]), self.keys + losses_of(added, self._action)
            self.rows[roles.DRAW] = self.rows[roles.DRAW].mask(self.rows["model"].eq(name).to_numpy(), text)
            self._draws[name] = Draw.from_text(text)
