"""Turn an English question and an answer into a statement, by rule. Where the rules are unsure, there is none."""

import re
from typing import NamedTuple

from qa_lab.probes import english
from qa_lab.probes.clauses import Words, finite_verb, is_about_subject, uninverted
from qa_lab.probes.english import AUXILIARIES, DETERMINERS, PREPOSITIONS, SUBORDINATORS
from qa_lab.results.features import MONTHS

_ASKING = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")
_OPENERS = PREPOSITIONS | {"when", "if", "while", "once", "although", "because", "other", "aside", "apart", "instead"}
_TIMES = re.compile(r"(\w+ )?(and )?(years?|months?|date|day|decade|century|period|era)")
_MEASURES = ("long", "old", "far", "large", "big", "tall", "high", "wide", "deep", "fast")
_LINKS = {"where": "in", "why": "because of", "how": "through"}
_TWO_QUESTIONS = re.compile(r"\?|[a-z]{3}[.;:] |n't\b|^(\w+ )?\w+ (and|or) (wh|how)|\band (when|where|why|how|who)\b")


class Asked(NamedTuple):
    """`In 1990, | in | which | city | did Ada live`"""

    lead: Words
    preposition: Words
    word: str
    phrase: Words
    rest: Words


def state(question: str, answer: str) -> str | None:
    """`When was it built?` and `1850` give `It was built in 1850.` The answer should be a noun phrase."""
    question = re.sub(r"\b([Ww]hat|[Ww]ho|[Ww]here)['’]s\b", r"\1 is", question.strip().rstrip("?. "))
    if _TWO_QUESTIONS.search(question) or not answer.strip():
        return None
    words = question.split()
    if (at := _question_word(words)) is None:
        return None
    fronted = _fronted(words, at)
    said = _answering(fronted, answer) if fronted else _in_place(words, at, answer)
    if not said:
        return None
    sentence = " ".join(said).rstrip(",")
    return f"{sentence[0].upper()}{sentence[1:].removesuffix('.')}."


def _question_word(words: Words) -> int | None:
    """In `When Ada left, who stayed?` and `The man who left is called what?`, it isn't the first."""
    found = [at for at, word in enumerate(words) if word.lower().rstrip(",") in _ASKING]
    if not found:
        return None
    first = found[0]
    opens_a_clause = words[first].lower() == "when" and not AUXILIARIES & set(words[first + 1 : first + 2])
    if first <= 1 and not opens_a_clause:
        return first
    after_commas = [at for at in found if at and words[at - 1].endswith(",")]
    return next((at for at in reversed(found) if words[at].lower() == "what"), (after_commas or found)[-1])


def _fronted(words: Words, at: int) -> Asked | None:
    """The question's parts, if it asks before its main verb."""
    lead, word, after = words[:at], words[at].lower(), words[at + 1 :]
    while lead and lead[-1].lower() in ("approximately", "about", "roughly", "around") and word == "how":
        lead = lead[:-1]
    is_governed = lead and lead[-1].lower() in PREPOSITIONS and (len(lead) == 1 or lead[-2].endswith(","))
    lead, preposition = (lead[:-1], [lead[-1].lower()]) if is_governed else (lead, [])
    if lead and not (lead[-1].endswith(",") or (lead[0].lower() in _OPENERS and lead[-1] not in PREPOSITIONS)):
        return None
    if word == "how" and after and after[0] in ("many", "much", *_MEASURES):
        word, after = f"how {after[0]}", after[1:]
    if (verb := finite_verb(after)) is None:
        return None
    return Asked(lead, preposition, word, after[:verb], after[verb:])


def _answering(asked: Asked, answer: str) -> Words | None:
    lead, preposition, word, phrase, rest = asked
    if word in ("who", "whom", "when", "where", "why", "how") and not all(map(english.is_adverb, phrase)):
        return None
    if (
        word.removeprefix("how ") in _MEASURES
        and {"when", "from", "to"} & set(rest)
        and {"be", *english.BE} & set(rest)
    ):
        return None  # `How far is Oslo from Bergen?` has its gap in the middle
    if not (filler := _filler(word, phrase, answer)):
        return None
    is_time = word == "when" or (word in ("what", "which") and bool(_TIMES.fullmatch(" ".join(phrase))))
    link = _time_preposition(answer) if is_time else _LINKS.get(word, "for" if word == "how long" else "")
    link = "in" if phrase[-1:] in (["direction"], ["way"], ["ways"]) else link
    if not preposition and word not in ("when", *_LINKS) and is_about_subject(rest):
        plural = word == "how many" or english.is_plural(" ".join(filler))
        return [*lead, *filler, english.agreeing(rest[0], plural), *rest[1:]]
    if is_time and preposition in (["in"], ["on"], ["at"]):
        preposition = [link]
    clause = uninverted(rest, filler, link=" ".join(preposition) or link, link_is_given=bool(preposition))
    return clause and [*lead, *clause]


def _filler(word: str, phrase: Words, answer: str) -> Words | None:
    """What takes the place of the question word and its phrase."""
    if word == "whose":
        return [answer + ("'" if answer.endswith("s") else "'s"), *phrase]
    if word == "how many" or (word == "how much" and phrase[:1] == ["of"]):
        has_its_noun = re.search(r"[a-z]s$", answer) and word == "how many"
        return [answer] if has_its_noun else [answer, *phrase]
    if word.startswith("how ") and phrase and word != "how much":
        return None
    if phrase[:1] in (["percentage"], ["percent"], ["proportion"]) and phrase[1:2] == ["of"]:
        return [answer + "%" * answer[-1].isdigit(), *phrase[1:]]
    return [answer]


def _time_preposition(answer: str) -> str:
    return "on" if re.search(rf"\b\d\d?(st|nd|rd|th)? ({MONTHS})|({MONTHS}) \d\d?(st|nd|rd|th)?\b", answer) else "in"


def _in_place(words: Words, at: int, answer: str) -> Words | None:
    """`The tower is made of what metal?` needs no reordering."""
    lead, word, after = words[:at], words[at].lower(), words[at + 1 :]
    if word == "how" and after[:1] in (["many"], ["much"]):
        word, after = f"how {after[0]}", after[1:]
    if not lead or lead[0].lower() in {*AUXILIARIES, "name"} or word in ("how", "why") or lead[-1] in DETERMINERS:
        return None
    if word not in ("what", "which", "whose", "how many", "how much") and after and after[0] not in PREPOSITIONS:
        return None
    stops = (PREPOSITIONS - {"of"}) | SUBORDINATORS | AUXILIARIES | {"the", "and"}
    end = next((at for at, token in enumerate(after) if token in stops or (at and english.is_past(token))), len(after))
    rest = after[end:]
    if after[:end][-1:] == ["of"] or AUXILIARIES & set(rest[:1]):
        return None
    if finite_verb([word.rstrip(",") for word in lead[1:]]) is None:
        return None
    link = [] if lead[-1] in PREPOSITIONS else {"when": [_time_preposition(answer)], "where": ["in"]}.get(word, [])
    filler = _filler(word, after[:end], answer)
    return filler and [*lead, *link, *filler, *rest]
