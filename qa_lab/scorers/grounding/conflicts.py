"""What one word can make false: a number, a name or a negation that is in the wrong place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import eq
from typing import NamedTuple

from qa_lab.scorers.grounding.evidence import NAME, NOT, NUMBER, Passages, Sentence

NEARNESS = (1, 0.8, 0.6, 0.5, 0.4, 0.3)  # what a neighbouring word counts for, by its distance
MARGINS = {NUMBER: 0.6, NAME: 0.9, NOT: 1.5}  # by which a rival must fit better
# A paraphrase often moves a negation, so one counts only where a passage's sentence has this much of the claim.
TO_DENY, TO_AFFIRM = 0.5, 1
_NEGATIVE = re.compile(
    r"\b(?:no[rt]?|never|neither|none|nothing|without|cannot|unable|unl\w+|less|free|yet|rather|instead"
    r"|(?:avoid|lack|fail|prevent|refus|den[iy])\w*)\b|n['’]t",
    re.IGNORECASE,
)


class Slot(NamedTuple):
    """The words of a sentence that make one number, name or negation. It is empty where a negation could stand."""

    sentence: Sentence
    start: int
    end: int
    kind: str

    @property
    def keys(self) -> set[str]:
        return {word.key for word in self.sentence.words[self.start : self.end]}

    @property
    def written(self) -> str:
        return " ".join(word.written for word in self.sentence.words[self.start : self.end])

    def neighbours(self) -> tuple[str, str]:
        words = self.sentence.words
        return words[self.start - 1].key if self.start else "", words[self.end].key if self.end < len(words) else ""

    def surroundings(self) -> dict[str, float]:
        words, reach = self.sentence.words, len(NEARNESS)
        sides = words[max(self.start - reach, 0) : self.start][::-1], words[self.end : self.end + reach]
        pairs = [(nearness, word.key) for side in sides for nearness, word in zip(NEARNESS, side, strict=False)]
        return {key: nearness for nearness, key in sorted(pairs)}


def conflict(claim: Sentence, passages: Passages, closest: Sequence[Sentence]) -> str:
    """What is wrong, in words, or nothing."""

    def holding(share: float) -> list[Sentence]:
        said = claim.keys - {NOT}
        return [sentence for sentence in closest if len(sentence.keys & said) >= share * len(said)]

    for slot in _slots(claim, passages):
        if slot.kind == NOT:
            if _rival(slot, _gaps(holding(TO_DENY)), _mentions(slot, passages)):
                return "it denies what a passage says"
        elif slot.keys.isdisjoint(passages.asked):
            others = (other for sentence in closest for other in _slots(sentence, passages, slot.kind))
            rivals = (other for other in others if other.keys.isdisjoint(claim.keys))
            if rival := _rival(slot, rivals, _mentions(slot, passages)):
                return f"a passage has “{rival.written}” where it has “{slot.written}”"
    denials = (slot for sentence in holding(TO_AFFIRM)[:1] for slot in _slots(sentence, passages, NOT))
    if any(_rival(slot, _gaps([claim]), _gaps(closest)) for slot in denials):
        return "it says what a passage denies"
    return ""


def _rival(slot: Slot, rivals: Iterable[Slot], own: Iterable[Slot]) -> Slot | None:
    """The one that the slot's surroundings fit clearly better than they fit any of its `own` places."""
    neighbours = slot.neighbours()
    touching = (rival for rival in rivals if any(map(eq, neighbours, rival.neighbours())))
    if not (rival := max(touching, key=partial(_fit, slot), default=None)):
        return None
    lead = _fit(slot, rival) - MARGINS[slot.kind]
    return rival if lead > 0 and not any(_fit(slot, each) >= lead or _is_moved(slot, each) for each in own) else None


def _is_moved(slot: Slot, own: Slot) -> bool:
    """A paraphrase moves a name along with a word beside it, and a negation along with the word that it denies."""
    before, after = map(eq, slot.neighbours(), own.neighbours())
    return {NAME: before or after, NOT: after}.get(slot.kind, False)


def _fit(slot: Slot, other: Slot) -> float:
    mine, theirs = slot.surroundings(), other.surroundings()
    return sum(mine[key] * theirs[key] for key in mine if key in theirs)


def _slots(sentence: Sentence, passages: Passages, kind: str | None = None) -> Iterator[Slot]:
    words = sentence.words
    for start in sentence.marked:
        if kind not in (None, words[start].kind):
            continue
        end = start + 1
        while end < len(words) and words[end].joins:
            end += 1
        slot = Slot(sentence, start, end, words[start].kind)
        # A capital may only open a sentence or a heading.
        if slot.kind != NAME or not (slot.keys <= passages.common or (end == 1 and not slot.keys & passages.names)):
            yield slot


def _gaps(sentences: Iterable[Sentence]) -> Iterator[Slot]:
    for sentence in sentences:
        if not _NEGATIVE.search(sentence.text):
            yield from (Slot(sentence, at, at, NOT) for at in range(len(sentence.words)))


def _mentions(slot: Slot, passages: Passages) -> Iterator[Slot]:
    """Where the passages have it, as a slot or as any word of one."""
    keys = slot.keys
    for sentence in (each for each in passages.sentences if not keys.isdisjoint(each.keys)):
        yield from (other for other in _slots(sentence, passages) if other.keys & keys)
        yield from (Slot(sentence, at, at + 1, "") for at, word in enumerate(sentence.words) if word.key in keys)
