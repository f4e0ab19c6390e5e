"""Ways to hold much of a gold and still be wrong. People's grades have too few of these for the trees to learn."""

from collections.abc import Container, Iterable
from itertools import groupby, pairwise

from qa_lab.core.messages import some_of
from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import FILLERS, MARKS, MONTHS, NEGATIONS, Terms, is_number, terms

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


def objection(comparison: Comparison, passage: str) -> str | None:
    if _repeats(comparison, passage):
        return "it only repeats what it was given"
    steps = (opposite, _denial, _guessing, _other_choice, _other_value, _other_word, _half)
    return next(filter(None, (step(comparison) for step in steps)), None)


def _repeats(comparison: Comparison, passage: str) -> bool:
    prediction = comparison.prediction
    if sorted(prediction.content) == sorted(prediction.question.content):
        return True
    # The first test spares most answers the reading of a passage that is far longer than they are.
    if len(passage) > 20 * len(prediction.keys) or len(passage.split()) < ECHO_WORDS:
        return False
    held = set(terms(passage).content)
    return len(held & prediction.said) >= ECHO_SHARE * len(held) and len(comparison.closest.new) < len(held) / 2


def opposite(comparison: Comparison) -> str | None:
    given, gold = comparison.prediction.terms, comparison.closest.gold
    is_opposite = {given.keys[0], gold.keys[0]} in ({"yes", "no"}, {"true", "false"})
    return f"it says {given.words[0]}, not {gold.words[0]}" if is_opposite else None


def _denial(comparison: Comparison) -> str | None:
    """It negates every mention of the gold, and neither that nor the question is negative."""
    prediction, match, _ = comparison
    keys, gold = prediction.keys, match.gold.keys
    if not match.found or NEGATIONS.isdisjoint(prediction.said) or not NEGATIONS.isdisjoint([*gold, *prediction.asked]):
        return None
    empty = (FILLERS - MARKS) | prediction.asked | _ABOUT_ANSWERS

    def is_negated(start: int, end: int) -> bool:
        """`not Canberra`, `wasn't written by Eliot`, or `Canberra is not the capital`, with nothing more."""
        before = keys[: start - 2] if keys[start - 1 : start] == ["by"] else keys[:start]
        rest = [key for key in keys[end:] if key not in empty and key not in MARKS]
        is_subject = "not" in keys[end : end + 2] and keys[end] not in MARKS and len(rest) <= 2
        return is_subject or _first(before[::-1], empty - MARKS) in NEGATIONS - {"no"}

    mentions = comparison.mentions()
    return f"it denies “{match.text}”" if mentions and all(is_negated(*span) for span in mentions) else None


def _guessing(comparison: Comparison) -> str | None:
    """Its one sentence offers the gold or something else, or lists it among other numbers."""
    prediction, match, forms = comparison
    keys = prediction.keys
    if (
        "or" in match.gold.keys
        or "(" in keys
        or not prediction.is_one_sentence
        or len(mentions := comparison.mentions()) != 1
    ):
        return None
    rivals = [word for key, word in prediction.terms.written() if key in prediction.new and key not in forms]
    (start, end), passed_over = mentions[0], {"the", "a", "in", *_HEDGES}
    beside = {_first(keys[:start][::-1], passed_over), _first(keys[end:], passed_over)}
    renames = keys.count(",") == 1 and (",", "or") in pairwise(keys)  # George Eliot, or Mary Ann Evans
    is_unsure = not _HEDGES.isdisjoint(keys) or not (renames or any(word[0].islower() for word in rivals))
    is_choice = is_unsure and ("or" in beside or ("," in beside and "or" in keys[end:]))
    is_list = keys.count(",") > 1 and all(map(is_number, prediction.content))
    return f"“{match.text}” is only one of several guesses" if rivals and (is_choice or is_list) else None


def _other_choice(comparison: Comparison) -> str | None:
    """The question holds the gold, so the gold's words show nothing: what does the answer put first, or add?"""
    prediction, match, forms = comparison
    question, gold = prediction.question.keys, match.gold.content
    if match.missing or not prediction.asked.issuperset(gold):
        return None
    added = [key for key in prediction.new if key not in {"than", *forms, *_ABOUT_ANSWERS}]
    if "or" in question:
        at = question.index("or")
        choices = {_first(question[:at][::-1], FILLERS), _first(question[at:], FILLERS)}
        named = [key for key in prediction.content if key in choices]
        picks_other = (
            not added
            and len(choices.intersection(gold)) == 1
            and max(named, key=named.count, default=gold[0]) not in gold
        )
    else:
        restates = len(prediction.asked & set(prediction.content)) > (len(prediction.question.content) + len(gold)) / 2
        only_there = all(prediction.keys.count(key) <= question.count(key) for key in gold)
        picks_other = (
            restates
            and only_there
            and bool(added)
            and all(prediction.terms.as_written(key)[0].isupper() for key in added)
        )
    return f"“{match.text}” is in the question, and it picks something else" if picks_other else None


def _other_value(comparison: Comparison) -> str | None:
    """A value of the gold's has no equal in the answer, which offers another of its sort."""
    prediction, match, forms = comparison
    for wanted in match.values:
        if prediction.equal_to(wanted) or wanted.key in prediction.asked or comparison.is_in_period():
            continue
        for offered in prediction.values:
            is_new = offered.key not in forms and offered.key not in prediction.asked
            # In a long answer, a number may be about something else, unless its unit shows otherwise.
            is_rival = offered.sort == wanted.sort and (prediction.is_one_sentence or bool(wanted.unit))
            if offered.key == wanted.key or (is_new and is_rival):
                return f"the values differ: {offered.written}, not {wanted.written}"
    return None


def _other_word(comparison: Comparison) -> str | None:
    prediction, match, _ = comparison
    for wanted, given in comparison.replacements():
        if len(wanted) == len(given) == 1 or any({wanted, given} <= words for words in _CONTRASTS):
            return f"it says {prediction.terms.as_written(given)}, not {match.gold.as_written(wanted)}"
    return None


def _half(comparison: Comparison) -> str | None:
    """The gold lists names or single words, and nothing that sets one of them apart is there."""
    match = comparison.closest
    keys = [key for key in match.gold.keys if key not in ("the", ".")]
    if "and" not in keys or not match.found:
        return None
    items = [list(item) for is_joint, item in groupby(keys, lambda key: key in ("and", ",")) if not is_joint]
    if any(len(item) > 1 and not match.gold.as_written(key)[0].isupper() for item in items for key in item):
        return None
    for item in items:
        own = [key for key in item if key in match.new and keys.count(key) == 1]
        if own and not match.share_found(own):
            return f"part of “{match.text}” is missing ({listed(match.gold, own)})"
    return None


def listed(text: Terms, keys: Iterable[str]) -> str:
    return some_of(map(text.as_written, dict.fromkeys(keys)), 3)


def _first(keys: list[str], passed_over: Container[str]) -> str | None:
    return next((key for key in keys if key not in passed_over), None)
