"""The sets of examples that a report's sentences and tables link to, which are also its filter's menu."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Selection(NamedTuple):
    group: str
    label: str
    ids: frozenset[str]


class Selections:
    def __init__(self) -> None:
        self._numbers: dict[Selection, int] = {}

    def link(self, group: str, label: str, ids: Iterable[str]) -> int | None:
        """The number by which the page links to these questions, or None if there are none to show."""
        selection = Selection(group, label, frozenset(ids))
        return self._numbers.setdefault(selection, len(self._numbers)) if selection.ids else None

    def __iter__(self) -> Iterator[Selection]:
        return iter(self._numbers)
