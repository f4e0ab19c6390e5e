"""Exact match and F1, by the rules of SQuAD's two official scripts."""

import re
import string
from collections import Counter
from collections.abc import Sequence

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


def normalize(text: str) -> list[str]:
    """The words that are compared: lower case, with no ASCII punctuation and no articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def score(prediction: str | None, golds: Sequence[str], rules: str = "1.1") -> tuple[int, float]:
    """EM and F1 against the best gold. A missing prediction, None, scores nothing."""
    if prediction is None:
        return 0, 0.0
    predicted = normalize(prediction)
    wanted = [normalize(gold) for gold in dict.fromkeys(golds)]
    if rules == "2.0" or not wanted:
        wanted = [gold for gold in wanted if gold]
        if not wanted:
            return int(not predicted), float(not predicted)
    if predicted in wanted:
        return 1, float(bool(predicted))
    return 0, max(word_f1(predicted, gold) for gold in wanted)


def word_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    shared = sum((Counter(predicted) & Counter(gold)).values())
    return 2 * shared / (len(predicted) + len(gold)) if shared else 0.0
