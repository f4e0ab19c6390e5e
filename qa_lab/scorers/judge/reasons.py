"""A verdict's reason: the fact about the words that a person can check against the answer."""

from collections.abc import Iterable

from qa_lab.core.messages import some_of
from qa_lab.scorers.judge.evidence import SORTS
from qa_lab.scorers.judge.matching import Comparison
from qa_lab.scorers.judge.terms import Terms


def reason(comparison: Comparison, *, accepted: bool) -> str:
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
