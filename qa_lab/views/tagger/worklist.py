"""The rows that a tagger goes through, and those it can still draw."""

from collections.abc import Collection, Mapping

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice
from qa_lab.results.rows import by_system
from qa_lab.results.sampling import Draw, check_order, draw_from, loss_order, whole_draw
from qa_lab.tags.events import UNRECORDED, Loss, losses_of
from qa_lab.tags.shares import pool_of

DRAW_SIZE = 25


class Worklist:
    """`pool` is the table that `rows` were drawn from, if more are to be drawn."""

    def __init__(self, rows: pd.DataFrame, pool: pd.DataFrame | None, action: str) -> None:
        systems = {str(name): own for name, own in rows.groupby("model", sort=False)}
        if not all(map(whole_draw, systems.values())):  # what is picked out of a sample is no sample
            rows = rows.drop(columns=roles.DRAW, errors="ignore")
        self.rows, self.keys, self._action = rows, losses_of(rows, action), action
        self.pools = {name: pool_of(own) for name, own in systems.items()}  # the rows that each one's shares are about
        self._draws: dict[str, Draw] = {}  # for each system whose pool was given, like the next
        self._orders: dict[str, pd.DataFrame] = {}  # all that can be drawn, in turn
        sources = {} if pool is None else by_system(pool)
        for name, source in sources.items():
            if name in systems and (draw := whole_draw(systems[name])):
                self._find_order(name, draw, source)
        if sources and len(rows) and not self._draws:
            notice("These rows are not a whole sample of pool=, as sample_losses gives, so no more can be drawn.")

    @property
    def can_draw(self) -> bool:
        return any(draw.size < draw.of for draw in self._draws.values())

    def draw_more(self) -> int:
        return sum(self._grow(name, draw.size + DRAW_SIZE) for name, draw in self._draws.items())

    def draw_again(self, recorded: Mapping[str, Collection[Loss]]) -> None:
        """Repeat the draws of an earlier sitting, as far as the last that holds any of the person's work."""
        for text, losses in recorded.items():
            for name in self._draws.keys() & {loss.model for loss in losses if text != UNRECORDED}:
                made, draw = Draw.from_text(text), self._draws[name]
                if (made.seed, made.answers) == (draw.seed, draw.answers) and made.size > draw.size:
                    order = losses_of(self._orders[name].head(made.size), self._action)
                    last = max((order.index(loss) for loss in losses if loss in order), default=0)
                    self._grow(name, min(made.size, last + 1 + (draw.size - last - 1) % DRAW_SIZE))

    def _find_order(self, name: str, draw: Draw, source: pd.DataFrame) -> None:
        for ordered in (order(source, draw.seed) for order in (loss_order, check_order)):
            if draw_from(source, ordered, draw.seed, 0).answers == draw.answers:
                self.pools[name], self._draws[name], self._orders[name] = pool_of(source), draw, ordered
                return

    def _grow(self, name: str, size: int) -> int:
        """New rows go at the end, as keys that are on their way name a row by its position."""
        if len(added := self._orders[name].iloc[self._draws[name].size : size]):
            self._draws[name] = draw = self._draws[name]._replace(size=self._draws[name].size + len(added))
            self.rows, self.keys = pd.concat([self.rows, added]), self.keys + losses_of(added, self._action)
            self.rows.loc[self.rows["model"].eq(name).to_numpy(), roles.DRAW] = draw.to_text()
        return len(added)
