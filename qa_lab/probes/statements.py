"""Turn an English question and an answer into a statement, by rule. No parser, so it is sometimes clumsy."""

import re
from itertools import pairwise

from qa_lab.results.features import QUESTION_WORD, STOP_WORDS

_BE = {"is", "are", "was", "were"}
_DO = {"do", "does", "did"}
_AUXILIARIES = _BE | _DO | {"has", "have", "had", "can", "could", "will", "would", "may", "might", "should", "must"}
_PREPOSITIONS = {"in", "on", "at", "to", "for", "from", "by", "with", "of", "during", "as", "after", "into", "since"}
_PAST = """beat:beat catch:caught drive:drove eat:ate feel:felt know:knew put:put set:set stand:stood stop:stopped
become:became begin:began break:broke bring:brought build:built buy:bought choose:chose come:came do:did
draw:drew fall:fell fight:fought find:found fly:flew get:got give:gave go:went grow:grew have:had hold:held keep:kept
lead:led leave:left lose:lost make:made meet:met pay:paid rise:rose run:ran say:said see:saw sell:sold send:sent
sing:sang speak:spoke spend:spent take:took teach:taught think:thought win:won write:wrote"""
_PAST_OF = dict(pair.split(":") for pair in _PAST.split())
_PARTICIPLE = re.compile(rf"[a-z]{{2,}}ed|{'|'.join(_PAST_OF.values())}|born|known|written|given|taken|seen|shown|set")
_ADVERB = re.compile(r"first|also|often|finally|[a-z]{4,}ly")
_LINK = {"when": "in", "where": "in", "why": "because of", "how": "through"}


def state(question: str, answer: str) -> str | None:
    """None if the question has no question word to put the answer in place of."""
    question = question.strip().rstrip("?. ")
    if not (asked := QUESTION_WORD.search(question)):
        return None
    lead, word, rest = question[: asked.start()].split(), asked[0].lower(), question[asked.end() :].split()
    verb_at = next((at for at, token in enumerate(rest) if token in _AUXILIARIES or _PARTICIPLE.fullmatch(token)), None)
    phrase = rest[:verb_at] if verb_at is not None else []
    if verb_at is not None:
        rest = rest[verb_at:]
    elif lead and word in ("what", "which") and len(rest) <= 2:  # `... is in which country?`
        rest = []
    needs_noun = word == "whose" or (word == "how many" and not set(phrase) & set(answer.split()))
    filler = [answer + "'s" * (word == "whose"), *(phrase if needs_noun else [])]
    if lead and lead[-1].lower() in _PREPOSITIONS and rest and rest[0] in _AUXILIARIES:
        filler.insert(0, lead.pop().lower())
    elif phrase == ["year"] and rest[-1] not in _PREPOSITIONS:
        filler.insert(0, "in")
    elif word in _LINK and not phrase and not (rest and rest[-1] in _PREPOSITIONS):
        filler.insert(0, _LINK[word])

    is_subject = len(rest) < 2 or rest[0] not in _AUXILIARIES or rest[1] in ("be", "been", "not")
    if is_subject or _PARTICIPLE.fullmatch(rest[1]):
        tokens = [*lead, *filler, *rest]
    else:
        clause, after_verb = _uninvert(rest[0], rest[1:])
        # An object goes straight after its verb: `photographed X in 1989`.
        is_object = filler[0] == answer and clause[after_verb:-1] and clause[after_verb] in _PREPOSITIONS
        at = after_verb if is_object and clause[-1] not in _PREPOSITIONS else len(clause)
        tokens = [*lead, *clause[:at], *filler, *clause[at:]]
    sentence = " ".join(tokens)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _uninvert(auxiliary: str, clause: list[str]) -> tuple[list[str], int]:
    """`was | the bridge built` becomes `the bridge was built`. Also gives the position after the verb."""
    if auxiliary in _DO:
        verb_at = _bare_verb(clause)
        return [*clause[:verb_at], _inflect(clause[verb_at], auxiliary), *clause[verb_at + 1 :]], verb_at + 1
    verbs = (
        at
        for at, (previous, token) in enumerate(pairwise(clause), start=1)
        if (token in ("be", "been") or _PARTICIPLE.fullmatch(token))
        and previous not in {*_AUXILIARIES, "that", "the", "a"}
    )
    verb_at = next(verbs, len(clause) - (clause[-1] in _PREPOSITIONS or auxiliary not in _BE))
    return [*clause[:verb_at], auxiliary, *clause[verb_at:]], verb_at + 2


def _bare_verb(clause: list[str]) -> int:
    """A verb we know; else the word after a name; else the last word before a preposition or article."""
    inner = range(1, len(clause))
    open_words = [
        at for at in inner if clause[at].islower() and not (clause[at] in STOP_WORDS or _ADVERB.fullmatch(clause[at]))
    ]
    guesses = (
        [
            at
            for at in inner
            if clause[at] in _PAST_OF and clause[at - 1] not in STOP_WORDS - {"it", "he", "she", "they"}
        ],
        [at for at in open_words if not clause[at - 1].islower() and not clause[at - 1].endswith("'s")],
        [at for at in open_words if at + 1 < len(clause) and clause[at + 1] in STOP_WORDS - {"of", "and"}],
    )
    return next((found[0] for found in guesses if found), len(clause) - 1)


def _inflect(verb: str, auxiliary: str) -> str:
    if (
        auxiliary == "do"
        or not verb.islower()
        or (verb in STOP_WORDS and verb not in _PAST_OF)
        or re.search("[^s]s$", verb)
    ):
        return verb
    if auxiliary == "does":
        return (
            "has"
            if verb == "have"
            else re.sub(r"(?<=[^aeiou])y$", "ie", verb) + "es"[not verb.endswith(("s", "h", "o", "x")) :]
        )
    return _PAST_OF.get(verb) or re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"
