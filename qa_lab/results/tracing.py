"""Find the right passage, and the gold in it, among those retrieved. docs/retrieval.md states the rule."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from qa_lab.core.protocol import Retrieved, Span
from qa_lab.core.text import is_whole, occurrences, words
from qa_lab.formats.golds import gold_spans
from qa_lab.results.features import STOP_WORDS
from qa_lab.results.reading import passage_spans

SURROUNDINGS = 40  # characters around a gold that show a chunk to be part of the right passage
CUT_SURROUNDINGS = 10  # enough, where a chunk shares all that it could before one text or the other ends
NAME_WORDS, SENTENCE_WORDS = 5, 10
_VERBS = {"is", "are", "was", "were", "has", "have", "had", "can", "will"}


class Trace(NamedTuple):
    rank: int | None
    golds: list[Span]  # in the joined passages


class Anchor(NamedTuple):
    """A gold in the right passage, with no white space or capitals."""

    before: str
    gold: str
    after: str


def trace(passages: Sequence[Retrieved], context: str, golds: Sequence[str], starts: Sequence[int]) -> Trace:
    texts = [passage["text"] for passage in passages]
    if not golds:
        return Trace(None, [])
    if not context:
        found = _by_text(texts, golds)
    elif located := gold_spans(golds, starts):
        found = _by_surroundings(texts, context, located)
    else:
        return Trace(_rank_by_shared_text(texts, context), [])
    offsets, hits = passage_spans(passages), list(found)
    spans = [(offsets[at][0] + start, offsets[at][0] + end) for at, (start, end) in hits]
    return Trace(hits[0][0] + 1 if hits else None, list(dict.fromkeys(spans)))


def is_traceable(context: str, golds: Sequence[str]) -> bool:
    """With no right passage to look for, a yes, a no or a written sentence can't be expected to turn up."""
    return bool(context) or any(not _is_written(gold) for gold in golds)


def _is_written(gold: str) -> bool:
    tokens = gold.split()
    if len(tokens) > SENTENCE_WORDS or _is_yes_or_no(gold) or gold.endswith("。"):
        return True
    if len(tokens) > 2 and gold[0].isupper() and gold.endswith((".", "!", "?")):  # unless it is a name, as in `Jr.`
        return len(tokens) > NAME_WORDS or any(token.islower() and token not in STOP_WORDS for token in tokens)
    return len(tokens) > 3 and not _VERBS.isdisjoint(tokens)


def _by_text(texts: Sequence[str], golds: Sequence[str]) -> Iterator[tuple[int, Span]]:
    """The golds' words, whole and in order, in any case and with any punctuation between them."""
    wanted = [words(re.sub(r"(?i)^(the|an?) ", "", gold)) for gold in dict.fromkeys(golds) if not _is_yes_or_no(gold)]
    for at, text in enumerate(texts):
        lowered = text.lower()
        for parts in wanted:
            if parts and all(part.lower() in lowered for part in parts):
                matches = re.finditer(r"\W*".join(map(re.escape, parts)), text, re.IGNORECASE)
                yield from ((at, match.span()) for match in matches if is_whole(text, match.span()))


def _is_yes_or_no(gold: str) -> bool:
    return gold.rstrip(".").casefold() in ("yes", "no", "true", "false")


def _by_surroundings(texts: Sequence[str], context: str, located: Sequence[Span]) -> Iterator[tuple[int, Span]]:
    reach = 10 * SURROUNDINGS  # before white space is taken out
    anchors = [
        Anchor(
            *map(_squeezed, (context[max(start - reach, 0) : start], context[start:end], context[end : end + reach]))
        )
        for start, end in located
    ]
    for at, text in enumerate(texts):
        chunk = _squeezed(text)
        for anchor in anchors:
            for start in occurrences(chunk, anchor.gold):
                if _is_same_place(anchor, chunk[:start], chunk[start + len(anchor.gold) :]):
                    places = [
                        place for place, letter in enumerate(text) if not letter.isspace() for _ in letter.lower()
                    ]
                    yield at, (places[start], places[start + len(anchor.gold) - 1] + 1)


def _is_same_place(anchor: Anchor, before: str, after: str) -> bool:
    left, right = Postfix.similarity(anchor.before, before), Prefix.similarity(anchor.after, after)
    is_cut = left in (len(before), len(anchor.before)) and right in (len(after), len(anchor.after))
    is_whole = (left, right) == (len(anchor.before), len(anchor.after))
    return is_whole or left + right >= (CUT_SURROUNDINGS if is_cut else SURROUNDINGS)


def _rank_by_shared_text(texts: Sequence[str], context: str) -> int | None:
    """For a gold that isn't a span of the right passage: any chunk of that passage will do."""
    right, size = _squeezed(context), 2 * SURROUNDINGS
    stretches = [right[start : start + size] for start in range(0, max(len(right) - size, 0) + 1, SURROUNDINGS)]
    for rank, chunk in enumerate(map(_squeezed, texts), start=1):
        if (len(chunk) >= CUT_SURROUNDINGS and chunk in right) or any(stretch in chunk for stretch in stretches):
            return rank
    return None


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())
