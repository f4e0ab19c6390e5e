"""Tokens and sentences, as spans of a text that is never rewritten."""

import re
from collections.abc import Sequence

import regex

from qa_lab.core.protocol import Span

# These scripts put no space between words, so each character, with its marks, is a token.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_WORD = rf"\d+(?:[.,]\d+)+|{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*"
_TOKEN = regex.compile(rf"{_WORD}|(?!\s)\X|\S", regex.V1)
_WORDS = regex.compile(rf"{_WORD}|{_UNSPACED}\p{{M}}*", regex.V1)
_ASCII_WORDS = re.compile(r"\d+(?:[.,]\d+)+|[A-Za-z0-9]+")  # the same on ASCII, and several times faster

_ABBREVIATION = r"\p{Lu}|Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Rev|Gen|Col|Lt|Capt|Gov|Sen|No|Vol|vs?|ca?|e\.g|i\.e|al"
_CLOSERS = r"""[\p{Pe}\p{Pf}"']*"""
_STOP = re.compile(r"[.!?。！？؟۔।॥\n]")  # a quick search for where the full rule is worth trying
_SENTENCE_END = regex.compile(
    rf"(?:\.(?<!\b(?:{_ABBREVIATION})\.)|[!?]){_CLOSERS}(?:\[[^\]]{{1,20}}\])*\s++(?!\p{{Ll}})"
    rf"|[。！？؟۔।॥]+{_CLOSERS}\s*|\n\s*\n\s*"
)


def tokenize(text: str) -> list[Span]:
    return [match.span() for match in _TOKEN.finditer(text)]


def words(text: str) -> list[str]:
    """The tokens that are not punctuation or symbols."""
    return (_ASCII_WORDS if text.isascii() else _WORDS).findall(text)


def sentences(text: str) -> list[Span]:
    """Spans that tile the text: each sentence keeps the space that follows it."""
    matches = (_SENTENCE_END.match(text, stop.start()) for stop in _STOP.finditer(text))
    ends = sorted({match.end() for match in matches if match} - {len(text)})
    return list(zip([0, *ends], [*ends, len(text)], strict=True))


def overlaps(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def covering(units: Sequence[Span], span: Span) -> list[int]:
    """The positions of the tokens or sentences that a span touches."""
    return [position for position, (start, end) in enumerate(units) if start < span[1] and span[0] < end]


def occurrences(text: str, part: str) -> list[int]:
    """Where `part` starts in `text`, overlapping matches included."""
    found = []
    start = text.find(part) if part else -1
    while start >= 0:
        found.append(start)
        start = text.find(part, start + 1)
    return found


def whole_occurrences(text: str, part: str) -> list[int]:
    """Like `occurrences`, but `red` is found inside `bored` only if it never stands alone."""
    found = occurrences(text, part)
    if len(found) < 2:
        return found
    whole = [at for at in found if not (_inside_word(text, at) or _inside_word(text, at + len(part)))]
    return whole or found


_JOINED = regex.compile(rf"(?<=[{_LETTER}\p{{M}}])[{_LETTER}\p{{M}}]", regex.V1)


def _inside_word(text: str, position: int) -> bool:
    return _JOINED.match(text, position) is not None


def stem(word: str) -> str:
    """A crude stem, enough to match `discovered` with `discovery`."""
    word = word.casefold()
    if not word.isalpha():
        return word
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word.removesuffix(suffix)[:6]
    return word[:6]
