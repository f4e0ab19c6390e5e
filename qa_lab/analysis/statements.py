"""Turn an English question and an answer into a statement, by rule. No parser, so it is sometimes clumsy."""

import re

from qa_lab.analysis.features import QUESTION_WORD

_BE = {"is", "are", "was", "were"}
_DO = {"do", "does", "did"}
_AUXILIARIES = _BE | _DO | {"has", "have", "had", "can", "could", "will", "would", "may", "might", "should", "must"}
_PREPOSITIONS = {"in", "on", "at", "to", "for", "from", "by", "with", "of", "during", "as", "after", "into", "since"}
_PAST = """become:became begin:began break:broke bring:brought build:built buy:bought choose:chose come:came
draw:drew fall:fell fight:fought find:found fly:flew get:got give:gave go:went grow:grew have:had hold:held keep:kept
lead:led leave:left lose:lost make:made meet:met pay:paid rise:rose run:ran say:said see:saw sell:sold send:sent
sing:sang speak:spoke spend:spent take:took teach:taught think:thought win:won write:wrote"""
_PAST_OF = dict(pair.split(":") for pair in _PAST.split())
_PARTICIPLE = re.compile(rf"[a-z]{{2,}}ed|{'|'.join(_PAST_OF.values())}|born|known|written|given|taken|seen|shown|set")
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
    filler = [answer + "'s" * (word == "whose"), *(phrase if word in ("how many", "whose") else [])]
    if lead and lead[-1].lower() in _PREPOSITIONS and rest and rest[0] in _AUXILIARIES:
        filler.insert(0, lead.pop().lower())
    elif word in _LINK and not phrase and not (rest and rest[-1] in _PREPOSITIONS):
        filler.insert(0, _LINK[word])

    is_subject = len(rest) < 2 or rest[0] not in _AUXILIARIES or rest[1] in ("be", "been", "not")
    if is_subject or _PARTICIPLE.fullmatch(rest[1]):
        tokens = [*lead, *filler, *rest]
    else:
        tokens = [*lead, *_uninvert(rest[0], rest[1:]), *filler]
    sentence = " ".join(tokens)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _uninvert(auxiliary: str, clause: list[str]) -> list[str]:
    """`was | the bridge built` becomes `the bridge was built`."""
    if auxiliary in _DO:
        verb_at = next((at for at, token in enumerate(clause) if at and token in _PAST_OF), None)
        if auxiliary == "did" and verb_at is not None:
            return [*clause[:verb_at], _PAST_OF[clause[verb_at]], *clause[verb_at + 1 :]]
        return clause
    verbs = (at for at, token in enumerate(clause) if at and (token in ("be", "been") or _PARTICIPLE.fullmatch(token)))
    verb_at = next(verbs, len(clause) - (clause[-1] in _PREPOSITIONS or auxiliary not in _BE))
    return [*clause[:verb_at], auxiliary, *clause[verb_at:]]
