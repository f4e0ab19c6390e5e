"""The built-in judge. It decides every short English gold, and otherwise only the clear cases, each with a reason.

Values are compared as values, fitted trees weigh the words, and a few objections overrule both.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import nan

from qa_lab.core.language import in_another_script, is_foreign
from qa_lab.scorers.judge.choices import picked_letter
from qa_lab.scorers.judge.evidence import Forest, evidence, shipped
from qa_lab.scorers.judge.matching import Comparison, compare
from qa_lab.scorers.judge.objections import listed, objection, opposite
from qa_lab.scorers.judge.terms import FILLERS, MARKS, NEGATIONS, Terms
from qa_lab.scorers.judge.values import Value
from qa_lab.scorers.scorer import ACCEPT_FROM, Case, Scorer, Verdict, by_golds

CLEARLY_WRONG, CLEARLY_RIGHT = 0.1, 0.9  # also the scores that stand for a verdict by rule
BATCH = 250  # cases whose words are held in memory at once
# A sentence has too many fair wordings. A gold is one if it is long, or shorter but written as a sentence.
LONG_WORDS, SENTENCE_WORDS = 16, 6
LITTLE, MOST = 0.1, 2 / 3  # of the words that a sentence adds to its question


def decide(cases: Sequence[Case], forest: Forest | None = None) -> Iterator[Verdict]:
    for at in range(0, len(cases), BATCH):
        batch = cases[at : at + BATCH]
        comparisons = list(map(compare, batch))
        scores = iter((forest or shipped()).probabilities([evidence(each) for each in comparisons if each]).tolist())
        for case, comparison in zip(batch, comparisons, strict=True):
            yield (
                _verdict(case, comparison, round(next(scores), 3))
                if comparison
                else Verdict(0.0, "there are no words to compare")
            )


def _settled(case: Case) -> Verdict | None:
    """The golds, or the answer's kind, may leave nothing to weigh."""
    kind = case.row["kind"]
    is_written = kind == "should_abstain" and case.row["prediction_start"] < 0
    if is_written and is_foreign(f"{case.question} {case.prediction}"):
        return Verdict(nan, "it is not in English, so it may be a refusal")
    return by_golds(case) or (Verdict(0.0, "it declines to answer") if kind == "refusal" else None)


JUDGE = Scorer("the built-in judge", decide, in_batches=True, settled=_settled)


def _verdict(case: Case, comparison: Comparison, score: float) -> Verdict:
    if _is_foreign(case, comparison, score):
        return _in_any_language(comparison)
    if (gold := comparison.closest.text.strip("().")).isalpha() and len(gold) == 1:
        picked = picked_letter(case.question, case.prediction)
        return Verdict(float(picked == gold.upper()), f"it picks {picked or 'no one letter'}")
    objected = objection(comparison, case.text_read)
    # An answer that is cut from its gold is a span like any other, however long that gold is.
    if is_sentence(comparison.closest.text) and case.prediction.strip(" .") not in comparison.closest.text:
        return _on_sentence(comparison, score, objected)
    if objected:
        return Verdict(min(score, CLEARLY_WRONG), objected)
    if value := _concluding_value(comparison):
        return Verdict(max(score, CLEARLY_RIGHT), f"{value.written} has the value of “{comparison.closest.text}”")
    return Verdict(score, _reason(comparison, accepted=score >= ACCEPT_FROM))


def is_sentence(gold: str) -> bool:
    return len(gold.split()) >= (SENTENCE_WORDS if gold.endswith(".") and not gold.istitle() else LONG_WORDS)


def _is_foreign(case: Case, comparison: Comparison, score: float) -> bool:
    """Of the answer, only the words that it puts round the gold count, and not names."""
    prediction, match, forms = comparison
    if is_foreign(case.question) or in_another_script(match.text):
        return True
    if score < ACCEPT_FROM:
        return in_another_script(case.prediction)
    given = {*forms, *match.gold.keys, *(prediction.asked - FILLERS)}
    own = [word for key, word in prediction.terms.written() if key not in given and word.isalpha()]
    return any(len(word) > 2 and not word[0].isupper() for word in own) and is_foreign(" ".join(own))


def _in_any_language(comparison: Comparison) -> Verdict:
    """Only the same words, or two whole numbers, can be compared without knowing the language."""
    given, gold = (
        [word.casefold() for key, word in text.written() if key not in MARKS]
        for text in (comparison.prediction.terms, comparison.closest.gold)
    )
    if given == gold:
        return Verdict(1.0, f"it is “{comparison.closest.text}”, but for punctuation")
    if len(given) == len(gold) == 1 and (given[0] + gold[0]).replace("-", "").isdigit():
        return Verdict(0.0, f"the values differ: {given[0]}, not {gold[0]}")
    return Verdict(nan, "it is not in English")


def _on_sentence(comparison: Comparison, score: float, objected: str | None) -> Verdict:
    share = comparison.closest.share_found(comparison.closest.new)
    if _negated(comparison.closest.gold, comparison) != _negated(comparison.prediction.terms, comparison):
        objected = objected or "it negates other words than the gold does"
    fact = objected or f"it has {share:.0%} of the words that the gold adds to the question"
    if opposite(comparison) or (share <= LITTLE and score < ACCEPT_FROM):
        return Verdict(min(score, CLEARLY_WRONG), fact)
    if not objected and (share >= MOST or score >= CLEARLY_RIGHT):
        return Verdict(max(score, CLEARLY_RIGHT), fact)
    return Verdict(nan, f"the gold is a sentence, and {fact}")


def _negated(text: Terms, comparison: Comparison) -> set[str]:
    """The words of both texts that follow a negation in this one."""
    shared = set(comparison.closest.gold.content) & comparison.prediction.said
    return {
        key for before, key in pairwise(text.content[text.keys[0] == "no" :]) if before in NEGATIONS and key in shared
    }


def _concluding_value(comparison: Comparison) -> Value | None:
    """For a gold that is only a value: its equal, if the answer opens or closes on that. The rest is working."""
    prediction, match, _ = comparison
    if len(match.values) != 1 or set(match.gold.content) - {match.gold.keys[at] for at in match.values[0].places}:
        return None
    (wanted,), equals = match.values, prediction.equal_to(match.values[0])
    offered = [
        value
        for value in prediction.values
        if value.key not in prediction.asked and (value.sort == "year") == (wanted.sort == "year")
    ]
    return next((value for value in offered[-1:] + offered[:1] if value in equals), None)


def _reason(comparison: Comparison, *, accepted: bool) -> str:
    """The fact about the words that a person can check against the answer."""
    prediction, match, forms = comparison
    gold = f"“{match.text}”"
    if not match.found:
        return f"no word of {gold} appears" + (", but answers of this form are often accepted" if accepted else "")
    if match.missing:
        found, missing = listed(match.gold, match.found), listed(match.gold, match.missing)
        return f"part of {gold} " + (
            f"appears ({found}), though not all ({missing})" if accepted else f"is missing ({missing})"
        )
    fact = f"all the words of {gold} appear"
    if respelt := [form for key, form in match.found.items() if key != form]:
        fact += f" in some form (see {listed(prediction.terms, respelt)})"
    if accepted:
        return fact
    if prediction.asked.issuperset(match.gold.content):
        return f"{fact}, but the question has them too"
    added = [key for key in prediction.new if key not in forms]
    return f"{fact}, but so do others ({listed(prediction.terms, added)})" if added else f"{fact}, but not as one"
