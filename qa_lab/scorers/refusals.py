"""A refusal is an answer that gives none. Saying that something is unknown, beside an answer, is no refusal."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from qa_lab.core.text import sentences

OPENING = 400  # characters; most answers are spared any reading beyond these
_NOT = r"(?:\bnot|n't|\bcannot|\bunable to) (?:\w+ly )?"
_FACTS = r"(?:\w+[ -]){0,3}?(?:information|mention|data|details|figures|context|access|ability|answer|idea)\b"
SOURCE = (
    r"(?:passage|context|text|document|excerpt|article|source|filing|information|search result|the evidence"
    r"|(?:provided|given) (?:data|evidence)|(?:data|evidence) (?:provided|given))s?\b"
)
_TELL = r"(?:say|mention|state|specify|provide|contain|include|give|indicate|address|discuss|offer|cover|answer|list)\b"
_FIND_OUT = r"(?:answer|determin|calculat|comput|confirm|tell|say|find|provid|assess|verif|access|identif|help)"
_WAYS_TO_DECLINE = (
    rf"\b(?:I|we|assistant)\b[\w' ]{{0,9}}?{_NOT}(?:\w+ ){{0,2}}?(?:know|sure|certain|aware|have {_FACTS}|{_FIND_OUT})",
    rf"\b{SOURCE}[^.,]{{0,60}}?{_NOT}(?:{_TELL}|have {_FACTS})",
    rf"^\W*(?:it )?does ?{_NOT}(?:say|mention|specify)",
    rf"(?:{_NOT}(?:be|possible to) |\bimpossible to |^\W*(?:cannot|can't|unable to) ){_FIND_OUT}",
    rf"{_NOT}(?:mentioned|stated|specified|(?:provided|available|found|given|included) in the (?:\w+ )?{SOURCE})",
    rf"(?:(?:^\W*|\b(?:is|was|have|has|contains?|provides?|found|'s) )(?:no|insufficient)|{_NOT}enough) {_FACTS}",
    r"\byou have(?:n't| not) (?:provided|given)\b|\b(?:un|not )answerable\b",
    r"^\W*(?:unknown|n/a|not (?:sure|known|found|available|provided)|don't know)\W*$",
)
_DECLINES = re.compile("|".join(_WAYS_TO_DECLINE), re.IGNORECASE)
_HINT = re.compile(r"not |n't |no |unable|impossible|insufficient|unanswerable|unknown|n/a")  # a far quicker search
_APOLOGY = re.compile(r"[^.]{0,12}\b(?:sorry|apologi[sz]e|apologies)\b[^,.]{0,30}\W*", re.IGNORECASE)
_PLAN = re.compile(r"\W*(?:In order t|T)o [a-z][^\n]*?(?:,|\bneed)")
ADVICE = re.compile(
    rf"{_NOT}|\b(?:you (?-i:can|may|might|[cw]ould|should|provide|have)"
    r"|please|need|how to|general\w*|common|potential|factors|can vary)\b",
    re.IGNORECASE,
)
_TURN = re.compile(r"\b(?:but|however|though|that said|guess|probably|likely|as of my last)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;]? (?=but |(?:al)?though |however)|, (?=probably)|; |\n", re.IGNORECASE)


def declines(text: str, phrases: Sequence[str] = ()) -> bool:
    """It opens by saying that it can't answer, and no guess follows. `phrases` are the user's own ways to say so."""
    text, own = _plain(text), [_plain(phrase).casefold() for phrase in phrases]

    def cannot(clause: str) -> bool:
        folded = clause.casefold()
        return bool(_HINT.search(folded) and _DECLINES.search(clause)) or any(phrase in folded for phrase in own)

    def claims(clause: str) -> bool:
        return not (cannot(clause) or ADVICE.search(clause))

    if text.casefold() in own:
        return True
    is_plan = _PLAN.match(text)
    if not cannot(text if is_plan else text[:OPENING]):
        return False
    parts = (part for span in sentences(text) for part in _CLAUSE_END.split(text[slice(*span)]) if part.strip())
    clauses = list(dropwhile(lambda clause: _APOLOGY.fullmatch(clause) and not cannot(clause), parts)) or [text]
    if is_plan:  # it sets out what it would need, and must end without having got there
        return any(map(cannot, clauses)) and not claims(clauses[-1])
    return cannot(clauses[0]) and not any(_TURN.search(clause) and claims(clause) for clause in clauses[1:3])


def _plain(text: str) -> str:
    return text.replace("’", "'").replace("*", "").strip()
