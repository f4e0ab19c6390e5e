"""The built-in judge: fitted trees weigh the words, a few plain rules overrule them, and each verdict has a reason."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from qa_lab.core.messages import some_of
from qa_lab.scorers.judge.evidence import SORTS, Forest, evidence, shipped
from qa_lab.scorers.judge.matching import Comparison, compare
from qa_lab.scorers.judge.objections import objection
from qa_lab.scorers.judge.terms import Terms
from qa_lab.scorers.scorer import ACCEPT_FROM, Case, Scorer, Verdict, by_golds

OVERRULED = 0.1  # the most that an answer scores once a rule objects to it
BATCH = 250  # cases whose words are held in memory at once
OUT_OF_DEPTH = "out of its depth"
# A sentence has too many fair wordings. A gold is one if it is long, or shorter but written as a sentence.
LONG_WORDS, SENTENCE_WORDS = 16, 6
_LETTER = regex.compile(r"\p{L}")
_LATIN = regex.compile(r"\p{Latin}")


def decide(cases: Sequence[Case], forest: Forest | None = None) -> Iterator[Verdict]:
    for at in range(0, len(cases), BATCH):
        yield from _decide(cases[at : at + BATCH], forest or shipped())


def _settled(case: Case) -> Verdict | None:
    return by_golds(case) or (Verdict(0.0, "it declines to answer") if case.row["kind"] == "refusal" else None)


JUDGE = Scorer("the built-in judge", decide, in_batches=True, settled=_settled)


def _decide(cases: Sequence[Case], forest: Forest) -> list[Verdict]:
    comparisons = [compare(case) for case in cases]
    scores = iter(forest.probabilities([evidence(each) for each in comparisons if each]).round(3).tolist())
    return [
        _verdict(case, comparison, next(scores)) if comparison else Verdict(0.0, "there are no words to compare")
        for case, comparison in zip(cases, comparisons, strict=True)
    ]


def _verdict(case: Case, comparison: Comparison, score: float) -> Verdict:
    if score > OVERRULED and (objected := objection(comparison, case.text_read)):
        score, why = OVERRULED, objected
    else:
        why = _reason(comparison, accepted=score >= ACCEPT_FROM)
    if limit := _beyond_depth(case.question, comparison.closest.text):
        why = f"{OUT_OF_DEPTH} ({limit}): {why}"
    return Verdict(score, why)


def _beyond_depth(question: str, gold: str) -> str | None:
    """It was fitted to short English golds. This is how it knows that it has been given something else."""
    if _in_another_script(question) or _in_another_script(gold):
        return "another script"
    written_as_sentence = gold[0].isupper() and gold.endswith(".") and not gold.istitle()
    return (
        "a sentence-length gold"
        if len(gold.split()) >= (SENTENCE_WORDS if written_as_sentence else LONG_WORDS)
        else None
    )


def _in_another_script(text: str) -> bool:
    """Most of its letters aren't Latin. A lone one, such as π, is a symbol."""
    if text.isascii():
        return False
    latin = len(_LATIN.findall(text))
    return len(_LETTER.findall(text)) - latin > max(latin, 1)


def _reason(comparison: Comparison, *, accepted: bool) -> str:
    """The fact about the words that a person can check against the answer."""
    match = comparison.closest
    gold = f"“{match.text}”"
    if not match.missing:
        return _with_whole_gold(comparison, gold, accepted)
    if not accepted and (conflict := _conflict(comparison)):
        return conflict
    if not match.found:
        return f"no word of {gold} appears" + (", but answers of this form are often accepted" if accepted else "")
    found, missing = _as_written(match.gold, match.found), _as_written(match.gold, match.missing)
    if accepted:
        return f"part of {gold} appears ({found}), though not all ({missing})"
    return f"part of {gold} is missing ({missing})"


def _with_whole_gold(comparison: Comparison, gold: str, accepted: bool) -> str:
    prediction, match = comparison.prediction, comparison.closest
    respelt = [form for key, form in match.found.items() if key != form]
    fact = f"all the words of {gold} appear"
    if respelt:
        fact += f" in some form (see {_as_written(prediction.terms, respelt)})"
    if accepted:
        return fact
    if prediction.asked.issuperset(match.gold.content):
        return f"{fact}, but the question has them too"
    added = [key for key in prediction.new if key not in match.found.values()]
    return f"{fact}, but so do others ({_as_written(prediction.terms, added)})" if added else f"{fact}, but not as one"


def _conflict(comparison: Comparison) -> str | None:
    prediction, match = comparison.prediction, comparison.closest
    for sort, belongs in SORTS.items():
        wanted = list(filter(belongs, match.missing))
        offered = [key for key in prediction.new if belongs(key) and key not in match.gold.content]
        if wanted and offered:
            return f"the {sort} differ: {_as_written(prediction.terms, offered)}, not {_as_written(match.gold, wanted)}"
    return None


def _as_written(text: Terms, keys: Iterable[str]) -> str:
    return some_of((text.words[text.keys.index(key)] for key in dict.fromkeys(keys)), 3)
