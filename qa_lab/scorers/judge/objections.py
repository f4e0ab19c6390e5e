"""Ways to hold much of a gold and still be wrong. People's grades have too few of these for the trees to learn."""

from collections.abc import Container
from itertools import groupby, pairwise

from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import FILLERS, MARKS, MONTHS, NEGATIONS, is_number, terms

ECHO_WORDS = 40  # a passage shorter than this may fairly be an answer
ECHO_SHARE = 0.8
_HEDGES = frozenset(("either", "maybe", "perhaps", "possibly", "could", "might"))
_ABOUT_ANSWERS = frozenset(("answer", "correct", "right"))
# A thing is only one of each of these.
_CONTRASTS = [
    frozenset(words.split())
    for words in (
        "north south east west; northern southern eastern western; upper lower; left right; inner outer; old new; "
        "least most; more less fewer; over under; above below; before after; minimum maximum; increase decrease; "
        f"increased decreased; positive negative; male female; junior senior; am pm; bc ad; {' '.join(MONTHS)}"
    ).split("; ")
]


def objection(answer: Comparison, passage: str) -> str | None:
    if _repeats(answer, passage):
        return "it only repeats what it was given"
    steps = (opposite, _denial, _guessing, _other_choice, _other_value, _other_word, _half)
    return next(filter(None, (step(answer) for step in steps)), None)


def _repeats(answer: Comparison, passage: str) -> bool:
    if sorted(answer.content) == sorted(answer.question.content):
        return True
    # The first test spares most answers the reading of a passage that is far longer than they are.
    if len(passage) > 20 * len(answer.keys) or len(passage.split()) < ECHO_WORDS:
        return False
    held = set(terms(passage).content)
    return len(held & answer.said) >= ECHO_SHARE * len(held) and len(answer.match.new) < len(held) / 2


def opposite(answer: Comparison) -> str | None:
    given, gold = answer.terms, answer.match.gold
    is_opposite = {given.keys[0], gold.keys[0]} in ({"yes", "no"}, {"true", "false"})
    return f"it says {given.words[0]}, not {gold.words[0]}" if is_opposite else None


def _denial(answer: Comparison) -> str | None:
    """It negates every mention of the gold, and neither that nor the question is negative."""
    keys, match = answer.keys, answer.match
    if NEGATIONS.isdisjoint(answer.said) or not NEGATIONS.isdisjoint([*match.gold.keys, *answer.asked]):
        return None
    empty = (FILLERS - MARKS) | answer.asked | _ABOUT_ANSWERS

    def is_negated(start: int, end: int) -> bool:
        """`not Canberra`, `wasn't written by Eliot`, or `Canberra is not the capital`, with nothing more."""
        before = keys[: start - 2] if keys[start - 1 : start] == ["by"] else keys[:start]
        rest = [key for key in keys[end:] if key not in empty and key not in MARKS]
        is_subject = "not" in keys[end : end + 2] and keys[end] not in MARKS and len(rest) <= 2
        return is_subject or _first(before[::-1], empty - MARKS) in NEGATIONS - {"no"}

    mentions = answer.mentions()
    return f"it denies “{match.text}”" if mentions and all(is_negated(*span) for span in mentions) else None


def _guessing(answer: Comparison) -> str | None:
    """Its one sentence offers the gold or something else, or lists it among other numbers."""
    keys, match = answer.keys, answer.match
    if "or" in match.gold.keys or "(" in keys or not answer.is_one_sentence or len(mentions := answer.mentions()) != 1:
        return None
    rivals = [word for key, word in answer.terms.written() if key in answer.added]
    (start, end), passed_over = mentions[0], {"the", "a", "in", *_HEDGES}
    beside = {_first(keys[:start][::-1], passed_over), _first(keys[end:], passed_over)}
    renames = keys.count(",") == 1 and (",", "or") in pairwise(keys)  # George Eliot, or Mary Ann Evans
    is_unsure = not _HEDGES.isdisjoint(keys) or not (renames or any(word[0].islower() for word in rivals))
    is_choice = is_unsure and ("or" in beside or ("," in beside and "or" in keys[end:]))
    is_list = keys.count(",") > 1 and all(map(is_number, answer.content))
    return f"“{match.text}” is only one of several guesses" if rivals and (is_choice or is_list) else None


def _other_choice(answer: Comparison) -> str | None:
    """The question holds the gold, so the gold's words show nothing: what does the answer put first, or add?"""
    question, gold = answer.question.keys, answer.match.gold.content
    if answer.match.missing or not answer.asked.issuperset(gold):
        return None
    added = set(answer.added) - {"than", *_ABOUT_ANSWERS}
    if "or" in question:
        at = question.index("or")
        choices = {_first(question[:at][::-1], FILLERS), _first(question[at:], FILLERS)}
        named = [key for key in answer.content if key in choices]
        picked = max(named, key=named.count, default=gold[0])
        picks_other = not added and len(choices.intersection(gold)) == 1 and picked not in gold
    else:
        restates = len(answer.asked & set(answer.content)) > (len(answer.question.content) + len(gold)) / 2
        only_there = all(answer.keys.count(key) <= question.count(key) for key in gold)
        adds_a_name = bool(added) and all(answer.terms.as_written(key)[0].isupper() for key in added)
        picks_other = restates and only_there and adds_a_name
    return f"“{answer.match.text}” is in the question, and it picks something else" if picks_other else None


def _other_value(answer: Comparison) -> str | None:
    """A value of the gold's has no equal in the answer, which offers another of its sort."""
    for wanted in answer.match.values:
        if answer.equal_to(wanted) or wanted.key in answer.asked or answer.is_in_period():
            continue
        for offered in answer.values:
            # In a long answer, a number may be about something else, unless its unit shows otherwise.
            is_rival = offered.sort == wanted.sort and (answer.is_one_sentence or bool(wanted.unit))
            if offered.key == wanted.key or (is_rival and offered.key in answer.added):
                return f"the values differ: {offered.written}, not {wanted.written}"
    return None


def _other_word(answer: Comparison) -> str | None:
    for wanted, given in answer.replacements():
        if len(wanted) == len(given) == 1 or any({wanted, given} <= words for words in _CONTRASTS):
            return f"it says {answer.terms.as_written(given)}, not {answer.match.gold.as_written(wanted)}"
    return None


def _half(answer: Comparison) -> str | None:
    """The gold lists names or single words, and nothing that sets one of them apart is there."""
    match = answer.match
    keys = [key for key in match.gold.keys if key not in ("the", ".")]
    if "and" not in keys or not match.found:
        return None
    items = [list(item) for is_joint, item in groupby(keys, lambda key: key in ("and", ",")) if not is_joint]
    if any(len(item) > 1 and not match.gold.as_written(key)[0].isupper() for item in items for key in item):
        return None
    for item in items:
        own = [key for key in item if key in match.new and keys.count(key) == 1]
        if own and not match.share_found(own):
            return f"part of “{match.text}” is missing ({match.gold.listed(own)})"
    return None


def _first(keys: list[str], passed_over: Container[str]) -> str | None:
    return next((key for key in keys if key not in passed_over), None)
