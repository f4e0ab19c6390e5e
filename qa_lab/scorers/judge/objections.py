"""Answers that hold the gold's words and are still wrong.

People's judgements have too few of these for the trees to learn them, so they are rules. Each is narrow, because
a rule overrules the trees.
"""

from collections.abc import Container
from itertools import pairwise, takewhile

from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import FILLERS, MARKS, MONTHS, NEGATIONS, is_number, is_year, quantities, terms

ECHO_WORDS = 40  # a passage shorter than this may fairly be an answer
ECHO_SHARE = 0.8
_HEDGES = frozenset(("either", "maybe", "perhaps", "possibly", "could", "might"))
_ABOUT_ANSWERS = frozenset(("answer", "correct", "right"))


def objection(comparison: Comparison, passage: str) -> str | None:
    gold = f"“{comparison.closest.text}”"
    if _echoes_passage(comparison, passage):
        return "it repeats the passage instead of answering"
    if sorted(comparison.prediction.content) == sorted(comparison.prediction.question.content):
        return "it only repeats the question"
    if _denies(comparison) or _says_the_opposite(comparison):
        return f"it denies {gold}"
    if _guesses(comparison):
        return f"{gold} is only one of several guesses"
    if _chooses_another(comparison):
        return f"the question offers {gold}, but it picks the other choice"
    if _only_restates(comparison):
        return f"{gold} appears only where it restates the question"
    return _other_date(comparison) or _other_quantity(comparison)


def _echoes_passage(comparison: Comparison, passage: str) -> bool:
    prediction = comparison.prediction
    # The first test spares most answers the reading of a passage that is far longer than they are.
    if len(passage) > 20 * len(prediction.keys) or len(passage.split()) < ECHO_WORDS:
        return False
    held = set(terms(passage).content)
    return len(held & prediction.said) >= ECHO_SHARE * len(held) and len(comparison.closest.new) < len(held) / 2


def _denies(comparison: Comparison) -> bool:
    """Every mention of the gold is negated, and neither the gold nor the question is negative itself."""
    prediction, match = comparison.prediction, comparison.closest
    if match.missing or NEGATIONS.isdisjoint(prediction.said):
        return False
    if not NEGATIONS.isdisjoint([*match.gold.keys, *prediction.asked]):
        return False
    keys, restated = prediction.keys, (prediction.asked - FILLERS) | _ABOUT_ANSWERS
    return all(
        _follows_negation(keys[:start], restated) or _precedes_negation(keys[end:], restated)
        for start, end in comparison.mentions()
    )


def _follows_negation(before: list[str], restated: set[str]) -> bool:
    """`not Canberra`, `didn't sink in 1912`, `wasn't written by Eliot`."""
    before = before[:-2] if before[-1:] == ["by"] else before
    return _first(before[::-1], (FILLERS - MARKS) | restated) in NEGATIONS - {"no"}


def _precedes_negation(after: list[str], restated: set[str]) -> bool:
    """`Canberra is not the capital`: the rest of the clause is the question's words, give or take one."""
    clause = list(takewhile(lambda key: key not in MARKS, after))
    if clause[:1] != ["not"] and not (clause[1:2] == ["not"] and clause[0] in FILLERS):
        return False
    rest = {key for key in clause if key not in FILLERS} - {"not"}
    return bool(rest & restated) and len(rest - restated) <= 1 and "but" not in after


def _says_the_opposite(comparison: Comparison) -> bool:
    """The gold is yes or no, and the answer opens with the other."""
    return {comparison.prediction.keys[0], *comparison.closest.gold.content} == {"yes", "no"}


def _guesses(comparison: Comparison) -> bool:
    """One sentence lists the gold among rival names or numbers, or hedges between it and anything else."""
    prediction, gold = comparison.prediction, comparison.closest.gold
    keys = prediction.keys
    if "or" in gold.keys or "(" in keys or not prediction.is_one_sentence:
        return False
    if len(mentions := comparison.mentions()) != 1:
        return False
    (start, end), passed_over = mentions[0], {"the", "a", "in", *_HEDGES}
    beside = {_first(keys[:start][::-1], passed_over), _first(keys[end:], passed_over)}
    known = FILLERS | _ABOUT_ANSWERS | prediction.asked | comparison.forms_of_any_gold
    rivals = {key: word for key, word in prediction.terms.written() if key not in known}
    if not rivals or beside.isdisjoint(("or", ",")):
        return False
    if "or" not in keys:  # a list of names may be one address, but a list of numbers is a list
        return len(rivals) > 1 and keys.count(",") > 1 and all(map(is_number, [*rivals, *gold.content]))
    if "or" not in beside and "or" not in keys[end:]:
        return False
    renames = keys.count(",") == 1 and (",", "or") in pairwise(keys)  # George Eliot, or Mary Ann Evans
    only_names = not any(word[0].islower() for word in rivals.values())
    return not _HEDGES.isdisjoint(keys) or (only_names and not renames)


def _chooses_another(comparison: Comparison) -> bool:
    """To `Which is larger, A or B?`, whose gold is B, it puts A first and adds no word that could turn that round."""
    prediction, gold = comparison.prediction, comparison.closest.gold.content
    question = prediction.question.keys
    if "or" not in question or not prediction.asked.issuperset(gold) or set(prediction.new) - {"than", *_ABOUT_ANSWERS}:
        return False
    at = question.index("or")
    choices = {_first(question[:at][::-1], FILLERS), _first(question[at:], FILLERS)}
    named = [key for key in prediction.content if key in choices]
    return len(choices.intersection(gold)) == 1 and bool(named) and max(named, key=named.count) not in gold


def _only_restates(comparison: Comparison) -> bool:
    """It restates a question that holds the gold, and the name that it adds is another one."""
    prediction, gold = comparison.prediction, comparison.closest.gold.content
    question = prediction.question
    if "or" in question.keys or comparison.closest.missing or not prediction.asked.issuperset(gold):
        return False
    if any(prediction.keys.count(key) > question.keys.count(key) for key in gold):
        return False
    topic = set(question.content).difference(gold)
    added = [
        word
        for key, word in prediction.terms.written()
        if key in prediction.new and key not in comparison.forms_of_any_gold
    ]
    return len(topic & prediction.said) > len(topic) / 2 and bool(added) and all(word[0].isupper() for word in added)


def _other_date(comparison: Comparison) -> str | None:
    """The gold and a one-sentence answer each name one year, or one month, and they differ."""
    prediction, gold = comparison.prediction, comparison.closest.new
    if not prediction.is_one_sentence:
        return None
    dated = {key for key, following in pairwise(prediction.keys) if key in MONTHS and is_number(following)}
    for sort, wanted, offered in (
        ("years", set(filter(is_year, gold)), set(filter(is_year, prediction.new))),
        ("months", set(gold).intersection(MONTHS), dated),
    ):
        if len(wanted) == len(offered) == 1 and comparison.forms_of_any_gold.isdisjoint(wanted | offered):
            return f"the {sort} differ: {offered.pop().title()}, not {wanted.pop().title()}"
    return None


def _other_quantity(comparison: Comparison) -> str | None:
    """The gold's number with another unit, or the gold's unit with a number that is not close to the gold's."""
    prediction = comparison.prediction
    if len(in_gold := quantities(comparison.closest.gold.keys)) != 1:
        return None
    wanted, offered = in_gold[0], quantities(prediction.keys)
    if any(map(wanted.is_close_to, offered)):
        return None
    numbers = list(filter(is_number, prediction.new))
    for number, unit in offered:
        if number == wanted.number:
            return f"the units differ: {unit}, not {wanted.unit}"
        if unit == wanted.unit and numbers == [number]:
            return f"the numbers differ: {number}, not {wanted.number}"
    return None


def _first(keys: list[str], passed_over: Container[str]) -> str | None:
    return next((key for key in keys if key not in passed_over), None)
