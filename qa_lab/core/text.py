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

_JOINED = regex.compile(  # Korean has spaces, but writes a noun and its particle as one word
    rf"(?<={_LETTER}\p{{M}}*)(?!\p{{Hangul}})[{_LETTER}\p{{M}}]|(?<=\d)[.,]\d|(?<=\d[.,])\d", regex.V1
)
_HAS_UNSPACED = regex.compile(rf"{_UNSPACED}{{2}}")

_NEVER_LAST = (
    r"Mr|Mrs|Ms|Messrs|Dr|Prof|St|Mt|Ft|Rev|Gen|Col|Lt|Maj|Sgt|Adm|Capt|Gov|Sen|Rep|Pres|Hon|Fr|Hr|Sra|Mme"
    r"|vs?|ca?|cf|e\.g|i\.e|z|d\.\s?h|u\.\s?a|bzw|sog|vgl|ggf|inkl|evtl|Mio|Mrd"
)
_BEFORE_NUMBER = (
    r"(?i:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|O[ck]t|Nov|De[cz]|Nos?|Nr|Vols?|Figs?|Abb|Eq|Sec|Ch|Art|Abs|Op|Tab"
    r"|pp?|[bdr]|approx|est|Rs|Tel)"
)
_SOMETIMES_LAST = r"\p{Lu}|Jr|Sr|al|Inc|Ltd|Corp|Co|Bros|Ave|Dept|Univ|[ap]\.m"
_OPENER = r"The|An?|He|She|It|Its|They|We|His|Her|Their|This|These|That|There|Then|In|On|At|But|However|After|When"
_NO_INITIAL = (  # a capital that names a thing, and so can end a sentence
    r"\b(?i:war|part|act|phase|type|class|group|plan|grade|level|vitamin|hepatitis|appendix|exhibit|weltkrieg) \p{Lu}"
    r"|\b(?:Elizabeth|Mary|Charles|James|Henry|Edward|George|William|Richard|Louis|Philip|Napoleon|Leo) [IVX]|°[CF]"
)
_GERMAN_ORDINAL = (
    r"(?<=\b(?:[Aa]m|[Ii]m|[Vv]om|[Zz]u[mr]|[Bb]eim|[Ii]ns|[Dd](?:e[mnrs]|ie|as)|(?:[Ss]ein|[Ii]hr)e[mnrs]?) \d{1,3})\."
    r"|(?<=\b\d{1,2})\.\s+(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|(?:Septem|Okto|Novem|Dezem)ber|Jahrhunderts?)\b"
)
_MID_SENTENCE_STOP = (
    rf"(?<=\b(?:{_NEVER_LAST}))\.|(?<=\b{_BEFORE_NUMBER})\.\s*\p{{Sc}}?\d"
    rf"|(?<=\b(?:{_SOMETIMES_LAST}))(?<!{_NO_INITIAL})\.(?!\s+(?:{_OPENER})[\s,])"
    rf"|{_GERMAN_ORDINAL}|(?<=(?:^|[:.\n]\s*\n) *\d{{1,2}})\."  # the last is a list item's number
)
_CLOSERS = r"""[\p{Pe}\p{Pf}"']*"""
_STOP = re.compile(r"[.!?。！？؟۔।॥\n]")  # a quick search for where the full rule is worth trying
_SENTENCE_END = regex.compile(
    rf"(?!{_MID_SENTENCE_STOP})[.!?]{_CLOSERS}(?:\[[^\]]{{1,20}}\])*\s++(?!\p{{Ll}})"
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
    """The occurrences that split no word or number: `red` is not in `bored`, nor `5` in `1950` or `3.5`."""
    return [start for start in occurrences(text, part) if is_whole(text, (start, start + len(part)))]


def is_whole(text: str, span: Span) -> bool:
    """Whether the span begins and ends outside a word. In a script without spaces, any place will do."""
    return not (_JOINED.match(text, span[0]) or _JOINED.match(text, span[1]))


def is_label(text: str) -> bool:
    """Whether a text reads as an id or a title, and not as a passage: it is short, and no sentence."""
    return 0 < len(text) <= 100 and not re.search(r"[.!?。]\W*$|\n", text)


def is_unspaced(text: str) -> bool:
    """Whether some of the text is in a script that puts no space between words."""
    return not text.isascii() and _HAS_UNSPACED.search(text) is not None
