"""Exact match and F1, by the rules of SQuAD's two official scripts."""

import re
import string
from collections.abc import Sequence
from functools import lru_cache

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(a|an|the)\b")


@lru_cache(maxsize=256)  # scoring, kinds and features all ask about the same few texts in turn
def normalize(text: str) -> tuple[str, ...]:
    """The words that are compared: lower case, with no ASCII punctuation and no articles."""
    return tuple(_ARTICLES.sub(" ", _PUNCTUATION.sub("", text.lower())).split())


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
    shared = sum(min(predicted.count(word), gold.count(word)) for word in set(predicted).intersection(gold))
    return 2 * shared / (len(predicted) + len(gold)) if shared else 0.0
