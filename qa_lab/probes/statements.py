"""Turn an English question and an answer into a statement, by rule. Where the rules are unsure, there is none.

They find the question's verbs, put its words back in a statement's order, and find the gap that the answer fills.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from qa_lab.probes import english
from qa_lab.probes.english import AUXILIARIES, BARE, BE, DETERMINERS, PAST, PREPOSITIONS, PRONOUNS, SUBORDINATORS
from qa_lab.results.features import MONTHS

Words = list[str]
_ASKING = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")
_OPENERS = PREPOSITIONS | {"when", "if", "while", "once", "although", "because", "other", "aside", "apart", "instead"}
_TIMES = re.compile(r"(\w+ )?(and )?(years?|months?|date|day|decade|century|period|era)")
_MEASURES = ("long", "old", "far", "large", "big", "tall", "high", "wide", "deep", "fast")
_LINKS = {"where": "in", "why": "because of", "how": "through"}
_TWO_QUESTIONS = re.compile(r"\?|[a-z]{3}[.;:] |n't\b|^(\w+ )?\w+ (and|or) (wh|how)|\band (when|where|why|how|who)\b")
_NAMING = {"call", "name", "consider", "give", "rename", "nickname", "term", "dub", "deem", "label", "award", "title"}
_NAMED = {"given", *(verb.removesuffix("e") + "ed" for verb in _NAMING), "dubbed"}
_BEFORE_INFINITIVE = {"want", "try", "hope", "plan", "attempt", "begin", "decide", "agree", "seek", "intend", "refuse"}
_BEFORE_INFINITIVE |= {"fail", "continue", "aim", "wish", "tend", "choose", "start", "promise", "threaten"}
_LIGHT = {"be", "help", "take", "make", "give", "have", "get", "become", "lose"}  # `take place`, `lose control`
_FIRST_OF_TWO = {"according", "due", "prior", "outside", "inside", "along", "over"}  # as in `due to`
_AFTER_A_GAP = (PREPOSITIONS - {"about", "over", "around"}) | {"when", "if"}
_REPORTING = {"say", "believe", "think", "claim", "feel", "argue", "state", "suggest", "find", "hope", "fear"}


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
    if word.removeprefix("how ") in _MEASURES and {"when", "from", "to"} & set(rest) and {"be", *BE} & set(rest):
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


def finite_verb(words: Words) -> int | None:
    """The main verb among the words that follow a question word."""
    limit = next((at for at, word in enumerate(words) if at and word in SUBORDINATORS), len(words))
    free = [at for at in range(limit) if not (at and english.opens_a_noun(words[at - 1]))]
    auxiliaries = [at for at in range(limit) if words[at] in AUXILIARIES and words[at - 1 : at] != ["to"]]
    present = [at for at in free if words[at] in BARE or (at and words[at] in PAST)]
    past = [at for at in free if english.is_past(words[at])]
    verbs = [at for at in sorted({*past, *present}) if words[at + 1 : at + 2] != ["of"] or "consist" in words[at]]
    # A verb is surer if a noun phrase of its own follows: `What group leads the ...`, but `What forms does ...`.
    sure = [at for at in verbs if at + 1 < len(words) and _starts_a_noun(words[at + 1])]
    unambiguous = [at for at in past if at and words[at] not in PAST]
    if auxiliaries:
        return min([*auxiliaries, *sure])
    return min([*sure, *unambiguous], default=verbs[0] if len(verbs) == 1 else None)


def is_about_subject(rest: Words) -> bool:
    """`built the tower` and `was built here`, but not `was the tower built`."""
    verb, after = rest[0], [word for word in rest[1:] if not english.is_adverb(word)]
    if verb not in AUXILIARIES or not after:
        return True
    if verb in BE:
        opens_subject = len(after) > 2 and after[1] not in PREPOSITIONS and english.is_participle(after[-1])
        is_verb = english.is_participle(after[0]) or english.is_gerund(after[0])
        return (is_verb and not opens_subject) or after[0] in PREPOSITIONS | english.PREDICATES
    if verb in english.HAVE:
        return english.is_participle(after[0]) or after[0] == "to" or _participle(rest[1:]) is None
    return after[0] in PAST and _bare_verb(after) is None if verb in english.DO else after[0] in PAST


def uninverted(rest: Words, filler: Words, *, link: str, link_is_given: bool) -> Words | None:
    """`did Ada write` becomes `Ada wrote X`. `link` is the preposition that the filler needs, if it is no object."""
    auxiliary, clause = rest[0], rest[1:]
    if auxiliary not in AUXILIARIES or not clause:
        return None
    if auxiliary in BE and (said := _copular(auxiliary, clause, filler, link)):
        return said
    verb = (
        _participle(clause)
        if auxiliary in english.HAVE
        else _predicate(clause)
        if auxiliary in BE
        else _bare_verb(clause)
    )
    if verb is None:
        return None
    start = verb
    while start > 1 and (english.is_adverb(clause[start - 1]) or clause[start - 1] in ("most", "more")):
        start -= 1
    subject, adverbs, predicate = clause[:start], clause[start:verb], clause[verb:]
    if not (filled := _filled(predicate, filler, link, link_is_given)):
        return None
    if auxiliary in english.DO and "not" not in adverbs:
        forms = {"did": PAST, "does": english.PRESENT}.get(auxiliary, {})
        return [*subject, *adverbs, forms.get(filled[0], filled[0]), *filled[1:]]
    return [*subject, auxiliary, *adverbs, *filled]


def _copular(be: str, clause: Words, filler: Words, link: str) -> Words | None:
    """`is the capital of Peru` becomes `the capital of Peru is X`, if `is` is the main verb."""
    if clause[0] == "there":
        return None if link else ["there", be, *filler, *clause[1:]]
    verb, main = _predicate(clause), _main_part(clause)
    has_another_verb = AUXILIARIES & set(main) or english.is_gerund(clause[-1])
    if has_another_verb or clause[-1] == "there" or clause[0] in PRONOUNS or _stranded(main) is not None:
        return None
    if not link and clause[:2] in (["the", "name"], ["the", "term"], ["the", "title"]) and verb == 2 < len(clause) - 1:
        return [*clause, be, *filler]  # `the name given to ...`
    if clause[-1] in _NAMED or (link and any(english.is_adverb(word) or word in PAST for word in clause[2:])):
        return None
    if verb is not None and (link or clause[verb] in _NAMED or verb == len(clause) - 1 or "to" in main[verb:][-2:-1]):
        return None
    if link in ("because of", "through") or not (_starts_a_noun(clause[0]) or len(clause) <= 3):
        return None
    if any(word in ("a", "an", "the") and not english.opens_a_noun(main[at]) for at, word in enumerate(main[1:])):
        return None if verb is None else [*clause, be, *filler]  # two noun phrases, as in `was Ada a pupil`
    return [*clause, be, *([] if link in ("", "for") else [link]), *filler]


def _filled(predicate: Words, filler: Words, link: str, link_is_given: bool) -> Words | None:
    """The predicate, from its verb on, with the filler in its gap."""
    stranded = _stranded(predicate)
    if stranded is not None:
        is_sure = stranded == len(predicate) - 1 if link else predicate[stranded] not in ("between", "among")
        if link_is_given or not is_sure:
            return None
        return [*predicate[: stranded + 1], *filler, *predicate[stranded + 1 :]]
    if link:
        is_duration = link == "for" and predicate[0] in ("last", "take") and not link_is_given
        return [*predicate, *filler] if is_duration else [*predicate, link, *filler]
    verb = 0
    while predicate[verb + 1 :] and (step := _to_next_verb(predicate[verb:])):
        verb += step
    gap = verb + 1 + bool(english.PARTICLES & set(predicate[verb + 1 : verb + 2]))
    after = predicate[gap:]
    if {"do", "doing", "done"} & set(predicate) or predicate[verb] in english.TAKE_NO_OBJECT:
        return None  # it asks for a verb, or has left out a preposition
    if len(after) == 2 and after[0] == "to" and after[1] in PAST:
        return [*predicate, *filler]
    if not after or after[0] in PREPOSITIONS | SUBORDINATORS or english.is_gerund(after[0]):
        return [*predicate[:gap], *filler, *after]
    if english.is_adverb(after[0]) or after[0] in ("each", "every"):
        return [*predicate[:gap], *filler, *after]
    if predicate[verb] in _REPORTING and (after[0] in AUXILIARIES or after[0] in BARE or english.is_past(after[0])):
        return [*predicate[:gap], *filler, english.agreeing(after[0], english.is_plural(" ".join(filler))), *after[1:]]
    return [*predicate, *filler] if predicate[verb] in _NAMING or after[-1] in BE else None


def _to_next_verb(words: Words) -> int:
    """The distance to the verb that takes the object, in `want to build` or `be given`, or 0."""
    if words[0] in ("be", "been", "being", "have") and english.is_participle(words[1]):
        return 1
    leads_on = words[0] in _BEFORE_INFINITIVE or words[0] in english.PREDICATES or english.is_participle(words[0])
    return 2 if (leads_on or english.is_gerund(words[0])) and words[1] == "to" and PAST.keys() & words[2:3] else 0


def _stranded(words: Words) -> int | None:
    """A preposition that has lost its object: `made of`, `known as in Peru`."""
    for at, (word, following) in enumerate(pairwise(words)):
        if word in PREPOSITIONS - _FIRST_OF_TWO and following in _AFTER_A_GAP - ({"of"} if word == "as" else set()):
            return at
    return len(words) - 1 if words[-1] in PREPOSITIONS else None


def _main_part(clause: Words) -> Words:
    return clause[: next((at for at, word in enumerate(clause) if at and word in SUBORDINATORS), None)]


def _starts_a_noun(word: str) -> bool:
    return word in DETERMINERS or word in PRONOUNS or not word[0].islower()


def _after_subject(clause: Words) -> list[int]:
    return [at for at in range(1, len(_main_part(clause))) if not english.opens_a_noun(clause[at - 1])]


def _participle(clause: Words) -> int | None:
    """The last of a run, as in `the proposed law passed`."""
    found = [at for at in _after_subject(clause) if english.is_participle(clause[at])]
    return next((at for at in found if at + 1 not in found or clause[at] == "been"), None)


def _predicate(clause: Words) -> int | None:
    """Where the subject ends, after a form of `be`."""
    if len(clause) > 1 and clause[-1] in _NAMED:
        return len(clause) - 1
    if (participle := _participle(clause)) is not None:
        return participle - (clause[participle - 1] == "being")
    ends_open = clause[-1] in PREPOSITIONS
    for at in _after_subject(clause):
        word, following = clause[at], "".join(clause[at + 1 : at + 2])
        takes_object = word in english.PREDICATES or english.is_gerund(word)
        if takes_object and following in PREPOSITIONS and (ends_open or following == "to"):
            return at
        if ends_open and (word in ("a", "an", "the") or at == len(clause) - 1):
            return at
    return None


def _bare_verb(clause: Words) -> int | None:
    """In `the peace process begin`, a word that could be a verb is followed by the real one."""
    found = [at for at in _after_subject(clause) if clause[at] in PAST]
    for at in found:
        following = [word for word in clause[at + 1 :] if not english.is_adverb(word)][:1]
        is_noun = following == ["of"] and at < found[-1]
        if clause[at] in _LIGHT or not (is_noun or PAST.keys() & following):
            return at
    return None
