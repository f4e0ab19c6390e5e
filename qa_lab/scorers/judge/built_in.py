"""The built-in judge. It decides every short English gold, and otherwise only the clear cases, each with a reason.

Values are compared as values, fitted trees weigh the words, and a few objections overrule both.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import nan

from qa_lab.core.language import in_another_script, is_foreign
from qa_lab.scorers.judge.choices import picked_letter
from qa_lab.scorers.judge.forest import Forest, evidence, shipped
from qa_lab.scorers.judge.matching import Comparison, compare
from qa_lab.scorers.judge.objections import objection, opposite
from qa_lab.scorers.judge.terms import FILLERS, MARKS, NEGATIONS, Terms
from qa_lab.scorers.judge.values import Value
from qa_lab.scorers.scorer import ACCEPT_FROM, Case, Scorer, Verdict, by_golds

CLEARLY_WRONG, CLEARLY_RIGHT = 0.1, 0.9  # also the scores that stand for a verdict by rule
BATCH = 250  # cases whose words are held in memory at once
# A sentence has too many fair wordings. A gold is one if it is long, or shorter but written as a sentence.
LONG_WORDS, SENTENCE_WORDS = 16, 6
LITTLE, MOST = 0.1, 2 / 3  # of the words that a sentence adds to its question
_NO_WORDS = Verdict(0.0, "there are no words to compare")


def decide(cases: Sequence[Case], forest: Forest | None = None) -> Iterator[Verdict]:
    for at in range(0, len(cases), BATCH):
        batch = cases[at : at + BATCH]
        answers = list(map(compare, batch))
        scores = iter((forest or shipped()).probabilities([evidence(each) for each in answers if each]).tolist())
        for case, answer in zip(batch, answers, strict=True):
            yield _verdict(case, answer, round(next(scores), 3)) if answer else _NO_WORDS


def _settled(case: Case) -> Verdict | None:
    """The golds, or the answer's kind, may leave nothing to weigh."""
    kind = case.row["kind"]
    is_written = kind == "should_abstain" and case.row["prediction_start"] < 0
    if is_written and is_foreign(f"{case.question} {case.prediction}"):
        return Verdict(nan, "it is not in English, so it may be a refusal")
    return by_golds(case) or (Verdict(0.0, "it declines to answer") if kind == "refusal" else None)


JUDGE = Scorer("the built-in judge", decide, in_batches=True, settled=_settled)


def _verdict(case: Case, answer: Comparison, score: float) -> Verdict:
    gold = answer.match.text
    if _is_foreign(case, answer, score):
        return _in_any_language(answer)
    if (letter := gold.strip("().")).isalpha() and len(letter) == 1:
        picked = picked_letter(case.question, case.prediction)
        return Verdict(float(picked == letter.upper()), f"it picks {picked or 'no one letter'}")
    objected = objection(answer, case.text_read)
    # An answer that is cut from its gold is a span like any other, however long that gold is.
    if is_sentence(gold) and case.prediction.strip(" .") not in gold:
        return _on_sentence(answer, score, objected)
    if objected:
        return Verdict(min(score, CLEARLY_WRONG), objected)
    if value := _concluding_value(answer):
        return Verdict(max(score, CLEARLY_RIGHT), f"{value.written} has the value of “{gold}”")
    return Verdict(score, _reason(answer, accepted=score >= ACCEPT_FROM))


def is_sentence(gold: str) -> bool:
    return len(gold.split()) >= (SENTENCE_WORDS if gold.endswith(".") and not gold.istitle() else LONG_WORDS)


def _is_foreign(case: Case, answer: Comparison, score: float) -> bool:
    """Of the answer, only the words that it puts round the gold count, and not names."""
    if is_foreign(case.question) or in_another_script(answer.match.text):
        return True
    if score < ACCEPT_FROM:
        return in_another_script(case.prediction)
    given = {*answer.known, *answer.match.gold.keys, *(answer.asked - FILLERS)}
    own = [word for key, word in answer.terms.written() if key not in given and word.isalpha()]
    return any(len(word) > 2 and not word[0].isupper() for word in own) and is_foreign(" ".join(own))


def _in_any_language(answer: Comparison) -> Verdict:
    """Only the same words, or two whole numbers, can be compared without knowing the language."""
    texts = answer.terms, answer.match.gold
    given, gold = ([word.casefold() for key, word in text.written() if key not in MARKS] for text in texts)
    if given == gold:
        return Verdict(1.0, f"it is “{answer.match.text}”, but for punctuation")
    if len(given) == len(gold) == 1 and (given[0] + gold[0]).replace("-", "").isdigit():
        return Verdict(0.0, f"the values differ: {given[0]}, not {gold[0]}")
    return Verdict(nan, "it is not in English")


def _on_sentence(answer: Comparison, score: float, objected: str | None) -> Verdict:
    gold, share = answer.match.gold, answer.match.share_found(answer.match.new)
    if (_negated(gold) ^ _negated(answer.terms)) & set(gold.content) & answer.said:
        objected = objected or "it negates other words than the gold does"
    fact = objected or f"it has {share:.0%} of the words that the gold adds to the question"
    if opposite(answer) or (share <= LITTLE and score < ACCEPT_FROM):
        return Verdict(min(score, CLEARLY_WRONG), fact)
    if not objected and (share >= MOST or score >= CLEARLY_RIGHT):
        return Verdict(max(score, CLEARLY_RIGHT), fact)
    return Verdict(nan, f"the gold is a sentence, and {fact}")


def _negated(text: Terms) -> set[str]:
    """The words that follow a negation. An opening `No` negates none."""
    return {key for before, key in pairwise(text.content[text.keys[0] == "no" :]) if before in NEGATIONS}


def _concluding_value(answer: Comparison) -> Value | None:
    """For a gold that is only a value: its equal, if the answer opens or closes on that. The rest is working."""
    gold, values = answer.match.gold, answer.match.values
    if len(values) != 1 or set(gold.content) - {gold.keys[at] for at in values[0].places}:
        return None
    is_year, equals = values[0].sort == "year", answer.equal_to(values[0])
    offered = [value for value in answer.values if value.key not in answer.asked and (value.sort == "year") == is_year]
    return next((value for value in offered[-1:] + offered[:1] if value in equals), None)


def _reason(answer: Comparison, *, accepted: bool) -> str:
    """The fact about the words that a person can check against the answer."""
    match, gold = answer.match, f"“{answer.match.text}”"
    if not match.found:
        return f"no word of {gold} appears" + (", but answers of this form are often accepted" if accepted else "")
    if match.missing:
        found, missing = match.gold.listed(match.found), match.gold.listed(match.missing)
        fact = f"appears ({found}), though not all" if accepted else "is missing"
        return f"part of {gold} {fact} ({missing})"
    fact = f"all the words of {gold} appear"
    if respelt := [form for key, form in match.found.items() if key != form]:
        fact += f" in some form (see {answer.terms.listed(respelt)})"
    if accepted:
        return fact
    if answer.asked.issuperset(match.gold.content):
        return f"{fact}, but the question has them too"
    others = answer.terms.listed(answer.added)
    return f"{fact}, but so do others ({others})" if others else f"{fact}, but not as one"
