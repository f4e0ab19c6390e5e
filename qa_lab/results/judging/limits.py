"""Where counting words misleads: answers that hold the gold and are still wrong, and golds that it can't judge.

Too few of these are in the people's judgements for the trees to learn them, so they are rules.
"""

import regex

from qa_lab.results.judging.matching import Comparison
from qa_lab.results.judging.terms import FILLERS, MARKS, NEGATIONS, UNITS, is_number, is_year, terms
from qa_lab.results.judging.verdict import Case

OUT_OF_DEPTH = "out of its depth"
SENTENCE_WORDS = 15  # a gold longer than this is a sentence, which has too many fair wordings
ECHO_WORDS = 40  # a passage shorter than this may fairly be an answer
ECHO_SHARE = 0.8
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_LETTER = regex.compile(r"\p{L}")
_HEDGES = frozenset(("either", "maybe", "perhaps", "possibly", "could", "might"))


def beyond_depth(case: Case, comparison: Comparison) -> str | None:
    gold = comparison.closest.text
    if _in_another_script(case.question) or _in_another_script(gold):
        return "another script"
    return "a sentence-length gold" if len(gold.split()) > SENTENCE_WORDS else None


def _in_another_script(text: str) -> bool:
    return not text.isascii() and len(_OTHER_SCRIPT.findall(text)) > max(len(_LETTER.findall(text)) / 2, 1)


def objection(case: Case, comparison: Comparison) -> str | None:
    if _echoes_passage(case, comparison):
        return "it repeats the passage instead of answering"
    if _echoes_question(comparison):
        return "it only repeats the question"
    if _denies(comparison):
        return f"it denies “{comparison.closest.text}”"
    if _guesses(comparison):
        return f"“{comparison.closest.text}” is only one of several guesses"
    if _chooses_another(comparison):
        return f"the question offers “{comparison.closest.text}”, but it puts another choice first"
    return _other_year(comparison) or _other_quantity(comparison)


def _echoes_passage(case: Case, comparison: Comparison) -> bool:
    if len(case.prediction) < ECHO_SHARE * len(case.passage) or len(case.passage.split()) < ECHO_WORDS:
        return False
    passage = set(terms(case.passage).content)
    copied = len(passage & comparison.prediction.said) >= ECHO_SHARE * len(passage)
    return copied and len(comparison.closest.gold.content) < len(passage) / 2


def _echoes_question(comparison: Comparison) -> bool:
    return sorted(comparison.prediction.content) == sorted(comparison.prediction.question.content)


def _denies(comparison: Comparison) -> bool:
    """Each mention of the gold comes right after a negation that neither the gold nor the question has."""
    prediction, match = comparison.prediction, comparison.closest
    if NEGATIONS.isdisjoint(prediction.said) or not NEGATIONS.isdisjoint([*match.gold.keys, *prediction.asked]):
        return False
    passed_over = (FILLERS - MARKS) | prediction.asked - MARKS
    return not match.missing and all(
        _neighbour(prediction.keys, start, -1, passed_over) in NEGATIONS - {"no"} for start, _ in comparison.mentions()
    )


def _guesses(comparison: Comparison) -> bool:
    """The answer is one sentence, which joins the gold by `or` to rival names or numbers, or hedges between them."""
    prediction, gold = comparison.prediction, comparison.closest.gold
    keys, mentions = prediction.keys, comparison.mentions()
    if "or" not in keys or "or" in gold.keys or len(mentions) != 1 or "." in keys[:-1]:
        return False
    (start, end), passed_over = mentions[0], {"the", "a", "in", *_HEDGES}
    beside = {_neighbour(keys, start, -1, passed_over), _neighbour(keys, end - 1, 1, passed_over)}
    last_or = len(keys) - 1 - keys[::-1].index("or")
    if "or" not in beside and not ("," in beside and end <= last_or):
        return False
    known = FILLERS | prediction.asked | comparison.forms_of_any_gold
    rivals = [word for key, word in zip(keys, prediction.words, strict=True) if key not in known]
    if not _HEDGES.isdisjoint(keys):
        return bool(rivals)
    renames = keys[last_or - 1] == "," and keys.count(",") == 1  # the Bulla Aurea, or Golden Bull
    return bool(rivals) and not renames and not any(word[0].islower() for word in rivals if word != "answer")


def _chooses_another(comparison: Comparison) -> bool:
    """To `Is A or B larger?`, with the gold B, the prediction opens with A."""
    prediction, gold = comparison.prediction, comparison.closest.gold.content
    question = prediction.question.keys
    if "or" not in prediction.asked or not prediction.asked.issuperset(gold) or not prediction.content:
        return False
    choices = {_neighbour(question, question.index("or"), step, FILLERS) for step in (-1, 1)}
    return not choices.isdisjoint(gold) and prediction.content[0] in choices.difference(gold)


def _other_year(comparison: Comparison) -> str | None:
    """The gold and the answer each name one year, and they differ."""
    wanted = set(filter(is_year, comparison.closest.new))
    offered = set(filter(is_year, comparison.prediction.new))
    if len(wanted) == len(offered) == 1 and offered.isdisjoint(comparison.forms_of_any_gold):
        return f"the years differ: {offered.pop()}, not {wanted.pop()}"
    return None


def _other_quantity(comparison: Comparison) -> str | None:
    """The gold's number with another unit, or the gold's unit with a number that is not close to the gold's."""
    wanted, offered = _quantities(comparison.closest.gold.keys), _quantities(comparison.prediction.keys)
    if len(wanted) != 1 or not offered or wanted[0] in offered:
        return None
    number, unit = wanted[0]
    if number in comparison.prediction.said:
        same = [other_unit for other, other_unit in offered if other == number]
        return f"the units differ: {same[0]}, not {unit}" if same else None
    others = [other for other, other_unit in offered if other_unit == unit]
    numbers = [key for key in comparison.prediction.new if is_number(key)]
    if numbers == others and len(others) == 1 and abs(float(others[0]) - float(number)) > abs(float(number)) / 20:
        return f"the numbers differ: {others[0]}, not {number}"
    return None


def _quantities(keys: list[str]) -> list[tuple[str, str]]:
    keys = [key for key in keys if key != "degree"]
    return [(number, unit) for number, unit in zip(keys, keys[1:], strict=False) if unit in UNITS and is_number(number)]


def _neighbour(keys: list[str], at: int, step: int, passed_over: set[str] | frozenset[str]) -> str | None:
    at += step
    while 0 <= at < len(keys) and keys[at] in passed_over:
        at += step
    return keys[at] if 0 <= at < len(keys) else None
