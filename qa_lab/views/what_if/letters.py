"""A text whose every letter knows where it came from, so that a gold can be followed through edits with no search.

The browser sends each edit as a range in the text that it showed. That text may be out of date, if a click was still
being answered, but its letters are the same letters.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np

from qa_lab.core.protocol import Span
from qa_lab.probes.edits import changes

ORIGINAL = "original"


class Letter(NamedTuple):
    character: str
    source: str  # the edit that typed it
    place: int  # in what that edit typed


class Edit(TypedDict):
    name: str  # unique
    start: int
    end: int
    text: str


Letters = list[Letter]


def letters_of(text: str, source: str = ORIGINAL) -> Letters:
    return [Letter(character, source, place) for place, character in enumerate(text)]


def text_of(letters: Iterable[Letter]) -> str:
    return "".join(letter.character for letter in letters)


def added(letters: Letters) -> list[Span]:
    """The stretches that weren't in the original."""
    is_new = [False, *(letter.source != ORIGINAL for letter in letters), False]
    return [(start, end) for start, end in np.flatnonzero(np.diff(is_new)).reshape(-1, 2).tolist()]


def typed_into(current: Letters, seen: Letters, edits: Sequence[Edit], done: int) -> Letters:
    """`edits` are all that were made to `seen`, in order. The first `done` are already in `current`."""
    # A text box shows \r\n as one character.
    returns = {after: letter for letter, after in pairwise(seen) if letter.character + after.character == "\r\n"}
    hidden = set(returns.values())
    shown = [letter for letter in seen if letter not in hidden]
    for number, edit in enumerate(edits):
        for start, end, typed in _parts(edit, shown):
            if number >= done:
                gone = {*shown[start:end], *filter(None, map(returns.get, shown[start:end]))}
                current = [letter for letter in current if letter not in gone]
                present = set(current)
                at = next((current.index(letter) + 1 for letter in reversed(shown[:start]) if letter in present), 0)
                current[at:at] = typed
            shown[start:end] = typed
    return current


def _parts(edit: Edit, shown: Letters) -> list[tuple[int, int, Letters]]:
    """Last first. Text that is pasted over a selection may repeat much of it, and what it repeats is no change."""
    start, old, typed = edit["start"], shown[edit["start"] : edit["end"]], letters_of(edit["text"], edit["name"])
    parts = changes(text_of(old), edit["text"]) if old and typed else [((0, len(old)), (0, len(typed)))]
    return [(start + first, start + last, typed[slice(*new)]) for (first, last), new in reversed(parts)]
