"""Find the right passages, and the gold in them, among those retrieved.

A right passage is known by its id or title, or else by its gold in the same surroundings, so that the chunk with the
answer counts and another chunk doesn't. Where one passage is enough, another that plainly states the answer counts too.
If the dataset names no passage, the gold's own words are looked for. Only letters and digits are compared.
"""

import re
import string
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from qa_lab.core.protocol import Retrieved, Span, plain_passage
from qa_lab.core.text import covering, is_label, is_whole, occurrences, sentences, words
from qa_lab.formats.golds import gold_spans
from qa_lab.results.features import STOP_WORDS, content_stems
from qa_lab.results.text_read import passage_spans

Row = Mapping[str, Any]
Hit = tuple[int, Span]  # which retrieved passage, from 0, and where in it

# Lengths count only letters and digits.
SURROUNDINGS = 36  # around a gold, to show that a chunk is part of the right passage
CUT_SURROUNDINGS = 10  # enough, where a chunk shares all that it could before one text or the other ends
STRETCH = 24  # texts are compared in pieces of this length
PLAIN_SHARE = 0.5  # with more of the question's words than this, a gold's sentence states the answer
NAME_WORDS, SENTENCE_WORDS = 5, 10
_VERBS = {"is", "are", "was", "were", "has", "have", "had", "can", "will"}
_ASCII_MARKS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters + string.digits)
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,100}>")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


class Trace(NamedTuple):
    rank: int | None  # by which all that is needed had come
    inferred: bool  # from the gold's text, and not from the dataset's own passage
    golds: list[Span]  # in the joined passages
    ranks: list[int | None] | None = None  # of each passage that the dataset lists


def trace(passages: Sequence[Retrieved], row: Row) -> Trace:
    wanted = _wanted(passages, row)
    if row["answers"] == []:
        return Trace(None, not wanted, [])
    chunks = [_squeezed(passage["text"]) for passage in passages]
    if not wanted:
        hits = list(_by_text(passages, chunks, row["answers"] or ()))
        rank = _rank_by_answer(passages, chunks, row, hits) if _answer_will_do(passages, row) else None
        return Trace(rank, True, _joined(hits, passages))

    arrivals = [_arrival(right, passages, chunks, row) for right in wanted]
    ranks, hits = [rank for rank, _ in arrivals], [hit for _, found in arrivals for hit in found]
    came, inferred = [rank for rank in ranks if rank], False
    if needs_several(row):
        rank = max(came) if len(came) == len(wanted) else None
    else:
        rank = min(came, default=None)
        earlier = chunks[: rank - 1] if rank else chunks
        if stated := [hit for hit, share in _mentions(passages, earlier, row) if share > PLAIN_SHARE]:
            rank, inferred, hits = stated[0][0] + 1, True, stated + hits
    if not hits:
        arrived = [chunk if at + 1 in came else "" for at, chunk in enumerate(chunks)]
        hits = list(_by_text(passages, arrived, row["answers"] or ()))
    return Trace(rank, inferred, _joined(hits, passages), ranks if wanted is row.get("gold_passages") else None)


def is_traceable(row: Row) -> bool:
    """Whether a miss would show. With no right passage to look for, a yes or a written sentence need not turn up."""
    passages, golds = row["passages"] if isinstance(row["passages"], list) else [], row["answers"]
    if golds == []:
        return False
    if _wanted(passages, row):
        return True
    return _answer_will_do(passages, row) and (_are_flagged(passages) or not all(map(_is_written, golds or ())))


def is_mentioned(row: Row) -> bool:
    """Whether a retrieved sentence has a gold beside any word of the question, so that a reader could have used it."""
    chunks = [_squeezed(passage["text"]) for passage in row["passages"]]
    return any(share for _, share in _mentions(row["passages"], chunks, row))


def _mentions(passages: Sequence[Retrieved], chunks: Sequence[str], row: Row) -> Iterator[tuple[Hit, float]]:
    """Each place that has a gold, with the share of the question's words in its sentence or its passage's title."""
    for at, span in _by_text(passages, chunks, row["answers"] or ()):
        text, units = passages[at]["text"], sentences(passages[at]["text"])
        beside = " ".join([passages[at]["title"], *(text[slice(*units[unit])] for unit in covering(units, span))])
        asked = content_stems(row["question"]) - content_stems(text[slice(*span)])
        yield (at, span), len(asked & content_stems(beside)) / max(len(asked), 2)  # one word could be chance


def _listed(row: Row) -> list[Retrieved]:
    return row.get("gold_passages") or [] if "passages_needed" in row else []


def _wanted(passages: Sequence[Retrieved], row: Row) -> list[Retrieved]:
    """The right passages, if they and the retrieved ones can be compared: both by text, or both by name."""
    by_text = not passages or any(passage["text"] for passage in passages)
    by_name, listed = not passages or any(map(_names, passages)), _listed(row)
    if listed and all((by_text and right["text"]) or (by_name and _names(right)) for right in listed):
        return listed
    if by_text and row["context"] and not needs_several(row):
        return [plain_passage(row["context"])]
    return []


def needs_several(row: Row) -> bool:
    return len(_listed(row)) > 1 and row["passages_needed"] == "all"


def _answer_will_do(passages: Sequence[Retrieved], row: Row) -> bool:
    """Whether a passage that has the answer can stand for the right one. One of several that are needed can't."""
    return not needs_several(row) and (_are_flagged(passages) or not passages or bool(passages[0]["text"]))


def _arrival(
    right: Retrieved, passages: Sequence[Retrieved], chunks: Sequence[str], row: Row
) -> tuple[int | None, list[Hit]]:
    """The rank of one right passage. If a gold is in it, only a chunk with that gold counts."""
    ranks = [rank for rank, passage in enumerate(passages, 1) if _is_named_alike(right, passage)]
    whole, anchors = _squeezed(right["text"]), _anchors(right["text"], row)
    hits = list(_by_surroundings(passages, chunks, anchors))
    if hits:
        ranks.append(hits[0][0] + 1)
    elif anchors:
        ranks += _rank_of_cut_gold(chunks, whole, anchors)
    elif whole:
        ranks += [rank for rank, chunk in enumerate(chunks, 1) if _share_text(chunk, whole)]
    return min(ranks, default=None), hits


def _is_named_alike(right: Retrieved, passage: Retrieved) -> bool:
    """Many passages may share a title, so it counts only where there are no texts to compare."""
    if right["text"] and passage["text"]:
        return bool(right["id"]) and right["id"] == passage["id"]
    if right["id"] and passage["id"] and right["id"] != right["title"]:
        return right["id"] in _names(passage)
    return not _names(right).isdisjoint(_names(passage))


def _names(passage: Retrieved) -> set[str]:
    """A system may list ids or titles in the place of texts."""
    return {passage["id"], passage["title"]} - {""} or set(filter(is_label, [passage["text"]]))


class Anchor(NamedTuple):
    """A gold in the right passage, which is squeezed and cut in three."""

    before: str
    gold: str
    after: str
    written: str


def _anchors(text: str, row: Row) -> list[Anchor]:
    offset = row["context"].find(text)
    spans = [(start - offset, end - offset) for start, end in gold_spans(row["answers"] or (), row["answer_starts"])]
    parts = [(text[:start], text[start:end], text[end:]) for start, end in spans if 0 <= start < end <= len(text)]
    anchors = [Anchor(_squeezed(before), _squeezed(gold), _squeezed(after), gold) for before, gold, after in parts]
    return [anchor for anchor in anchors if anchor.gold and offset >= 0]


def _by_surroundings(passages: Sequence[Retrieved], chunks: Sequence[str], anchors: list[Anchor]) -> Iterator[Hit]:
    for at, chunk in enumerate(chunks):
        for anchor in anchors:
            for start in occurrences(chunk, anchor.gold) if anchor.gold in chunk else ():
                if _is_same_place(anchor, chunk[:start], chunk[start + len(anchor.gold) :]):
                    yield at, _unsqueezed(passages[at]["text"], start, anchor.written)


def _is_same_place(anchor: Anchor, before: str, after: str) -> bool:
    left, right = Postfix.similarity(anchor.before, before), Prefix.similarity(anchor.after, after)
    is_cut = left in (len(before), len(anchor.before)) and right in (len(after), len(anchor.after))
    has_all = (left, right) == (len(anchor.before), len(anchor.after))
    return has_all or left + right >= (CUT_SURROUNDINGS if is_cut else SURROUNDINGS)


def _rank_of_cut_gold(chunks: Sequence[str], whole: str, anchors: list[Anchor]) -> Iterator[int]:
    """The ranks by which the chunks of the right passage hold a gold between them."""
    covered: set[int] = set()
    golds = [range(len(anchor.before), len(anchor.before) + len(anchor.gold)) for anchor in anchors]
    for rank, chunk in enumerate(chunks, 1):
        if (tail := chunk[-STRETCH:]) and tail in whole:  # by its end, since a title may open it
            end = whole.rindex(tail) + len(tail)
            covered.update(range(end - Postfix.similarity(whole[:end], chunk), end))
            if any(covered.issuperset(gold) and len(covered) >= len(gold) + CUT_SURROUNDINGS for gold in golds):
                yield rank


def _share_text(first: str, second: str) -> bool:
    """Whether half of the shorter text is in the longer one."""
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) < CUT_SURROUNDINGS:
        return shorter == longer
    starts = range(0, max(len(shorter) - STRETCH, 0) + 1, STRETCH)
    return 2 * sum(shorter[start : start + STRETCH] in longer for start in starts) >= len(starts)


def _rank_by_answer(passages: Sequence[Retrieved], chunks: Sequence[str], row: Row, hits: list[Hit]) -> int | None:
    """Where the dataset names no passage: as the retriever's own file says, or else where a gold's words are."""
    if _are_flagged(passages):
        found: Iterable[int] = (at for at, passage in enumerate(passages) if passage.get("has_answer"))
    else:
        found = [at for at, _ in hits] or _in_any_order(passages, chunks, row["answers"] or ())
    return next((at + 1 for at in found), None)


def _are_flagged(passages: Sequence[Retrieved]) -> bool:
    return any(passage.get("has_answer") is not None for passage in passages)


def _by_text(passages: Sequence[Retrieved], chunks: Sequence[str], golds: Sequence[str]) -> Iterator[Hit]:
    """The golds' words, whole and in order, in any case and with any accents or punctuation."""
    bare = [re.sub(r"(?i)^(the|an?) ", "", gold) for gold in dict.fromkeys(golds) if not _is_yes_or_no(gold)]
    wanted = [(gold, _squeezed(gold)) for gold in bare]
    for at, chunk in enumerate(chunks):
        for gold, letters in wanted:
            for start in occurrences(chunk, letters) if letters in chunk else ():
                span = _unsqueezed(text := passages[at]["text"], start, gold)
                if is_whole(text, span) and _means_the_same(text[slice(*span)], gold):
                    yield at, span


def _means_the_same(found: str, gold: str) -> bool:
    """The letters are the same, yet `15` is not `1.5`, `C` is not `C++`, and `us` is not `U.S.`."""
    if found == gold:
        return True
    numbers = [re.findall(r"\d+(?:\.\d+)?|\+\+|(?<=\w)#", text.replace(",", "")) for text in (found, gold)]
    is_other_word = len(_squeezed(gold)) <= 3 and found.islower() and gold != gold.lower()
    return numbers[0] == numbers[1] and not is_other_word


def _in_any_order(passages: Sequence[Retrieved], chunks: Sequence[str], golds: Sequence[str]) -> Iterator[int]:
    """The passages in which one sentence has every word of a gold. Two words could meet by chance."""
    wanted = [{_squeezed(word) for word in words(gold) if word.casefold() not in STOP_WORDS} for gold in golds]
    for at, chunk in enumerate(chunks):
        if likely := [gold for gold in wanted if len(gold) > 2 and all(word in chunk for word in gold)]:
            text = passages[at]["text"]
            said = [set(map(_squeezed, words(text[start:end]))) for start, end in sentences(text)]
            if any(gold <= sentence for gold in likely for sentence in said):
                yield at


def _is_written(gold: str) -> bool:
    tokens = gold.split()
    if len(tokens) > SENTENCE_WORDS or _is_yes_or_no(gold) or gold.endswith("。"):
        return True
    if len(tokens) > 2 and gold[0].isupper() and gold.endswith((".", "!", "?")):  # unless it is a name, as in `Jr.`
        return len(tokens) > NAME_WORDS or any(token.islower() and token not in STOP_WORDS for token in tokens)
    return len(tokens) > 3 and not _VERBS.isdisjoint(tokens)


def _is_yes_or_no(gold: str) -> bool:
    return gold.rstrip(".").casefold() in ("yes", "no", "true", "false")


def _joined(hits: list[Hit], passages: Sequence[Retrieved]) -> list[Span]:
    offsets = passage_spans(passages) if hits else []
    return list(dict.fromkeys((offsets[at][0] + start, offsets[at][0] + end) for at, (start, end) in hits))


def _squeezed(text: str) -> str:
    """Only the letters and digits, with no case or accents, so that no markup or cleaning hides a passage."""
    text = _untagged(text).encode(errors="ignore").translate(None, _ASCII_MARKS).lower().decode()
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: _plain_letters(run[0]), text)


def _untagged(text: str) -> str:
    """With spaces over HTML's tags, such as those with which a search engine highlights words."""
    return _TAG.sub(lambda tag: " " * len(tag[0]), text) if "<" in text else text


@lru_cache(maxsize=4096)
def _plain_letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _unsqueezed(text: str, start: int, gold: str) -> Span:
    """Where the gold is in a text, given where its letters start in the squeezed one."""
    text = _untagged(text)
    for at in occurrences(text.lower(), gold.lower()):  # nearly always, and far quicker than the search below
        if len(_squeezed(text[:at])) == start and text[at : at + len(gold)].lower() == gold.lower():
            return at, at + len(gold)

    def end_of(count: int) -> int:
        return bisect_left(range(len(text)), count, key=lambda end: len(_squeezed(text[:end])))

    return end_of(start + 1) - 1, end_of(start + len(_squeezed(gold)))
