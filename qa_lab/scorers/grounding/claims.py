"""The sentences of an answer that claim something. A refusal, a lead-in or talk about the passages doesn't."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from qa_lab.core import roles
from qa_lab.core.protocol import Span
from qa_lab.core.text import sentences
from qa_lab.scorers.final_answer import CITATION
from qa_lab.scorers.refusals import ADVICE, SOURCE, declines

_LINE = re.compile(r"[^\n]+")
_LIST_MARK = re.compile(r"^[ \t>*•+-]*(?:\d{1,2}[.)]|step \d{1,2}[:.]|[*•+-])\**(?=\s)", re.IGNORECASE | re.MULTILINE)
_NUMBERED_SOURCE = r"\b(?:passage|document|source|context|excerpt|chunk)s? #?\d\d?\b(?:(?:,? and|,| &) \d\d?\b)*"
# The lookahead spares most characters the last two patterns.
_MARKS = re.compile(
    rf"{_LIST_MARK.pattern}|(?= ?[\[(【]|[pdsce][aoxh])(?:{CITATION.pattern}|{_NUMBERED_SOURCE})",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING_OR_GREETING = re.compile(
    r"#+ |\W*(?:sure(?: thing)?|certainly|of course|great question|here(?:'s| is| are) (?:my|the) answers?)\W*$"
)
_TALK = re.compile(
    r"\b(?:i hope|hope (?:this|that)|let me know|feel free|happy to help|i apologi[sz]e|i'm sorry)\b(?:(?! but )[^,])*$"
    rf"|\b(?:none|neither) of (?:the|these) (?:\w+ )?{SOURCE}|\bunable to answer\b"
    rf"|(?:^\W*|{SOURCE} )(?:also )?(?:provide|contain|give|offer)s? (?:\w+ ){{0,2}}"
    r"(?:information|details|instructions)\b[^,]*$"
)
_HINT = re.compile("hope|know|free|help|apolog|sorry|none|neither|unable|information|details|instr")  # far quicker


class Claim(NamedTuple):
    span: Span  # in the output, as it was written
    text: str  # with spaces over its citations

    @property
    def plain(self) -> str:
        return " ".join(self.text.split())


def claims_of(row: Mapping[str, Any]) -> list[Claim]:
    phrases = json.loads(own) if isinstance(own := row.get(roles.REFUSALS), str) else ()
    return claims_in(row["prediction"], roles.final_answer_of(row), row["kind"] == "refusal", phrases)


def claims_in(output: str, final: str, is_refusal: bool = False, refusals: Sequence[str] = ()) -> list[Claim]:
    """Only the final answer claims anything. A refusal's advice on where else to look doesn't."""
    plain = _unmarked(output).replace("’", "'")
    spans = sentences_and_lines(_LIST_MARK.sub(_spaces, output), *answer_span(output, final))
    found = (Claim(span, plain[slice(*span)]) for span in spans)
    return [
        claim
        for claim in found
        if not _says_nothing(claim.text.strip().lower())
        and not declines(output[slice(*claim.span)], refusals)
        and not (is_refusal and ADVICE.search(claim.text))
    ]


def _says_nothing(sentence: str) -> bool:
    if not any(map(str.isalnum, sentence)) or sentence.rstrip("*_").endswith((":", "：", "?")):
        return True
    return bool(_HEADING_OR_GREETING.match(sentence) or (_HINT.search(sentence) and _TALK.search(sentence)))


def answer_span(output: str, final: str) -> Span:
    """The part of the output that the final answer was cut from, or all of it if the answer was rewritten."""
    if final == output:
        return 0, len(output)
    plain, wanted = _unmarked(output), "".join(_unmarked(final).split())
    squeezed = "".join(plain.split())
    if wanted in ("", squeezed) or (start := squeezed.rfind(wanted)) < 0:
        return 0, len(output)
    places = [at for at, character in enumerate(plain) if not character.isspace()]
    first, last = places[start], places[start + len(wanted) - 1] + 1
    line = output.rfind("\n", 0, first) + 1
    return first if plain[line:first].strip() else line, last  # with any number or citation that opens its line


def sentences_and_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """The items of a list seldom end in a stop, so a line's end is a sentence's too."""
    for line in _LINE.finditer(text, start, end):
        for first, last in sentences(line[0]):
            if sentence := line[0][first:last].strip():
                begins = line.start() + line[0].index(sentence, first)
                yield begins, begins + len(sentence)


@lru_cache(maxsize=2)  # an output is read once for its claims, and once to find its final answer
def _unmarked(text: str) -> str:
    return _MARKS.sub(_spaces, text)


def _spaces(mark: re.Match[str]) -> str:
    return " " * len(mark[0])
