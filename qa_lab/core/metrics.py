"""Exact match and F1, by the rules of SQuAD's, HotpotQA's or MLQA's official scripts, by character, or literally."""

import re
import string
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from qa_lab.core.text import words

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_MLQA_ARTICLES = {
    "mlqa-ar": re.compile("ال"),  # anywhere in a word, as the official script has it
    "mlqa-de": re.compile(r"\b(d(er|ie|as|e[mns])|ein(e[mnrs]?)?)\b"),
    "mlqa-en": _ARTICLES,
    "mlqa-es": re.compile(r"\b(el|la|l[ao]s|un(a|[ao]s)?)\b"),
    "mlqa-hi": None,
    "mlqa-vi": re.compile(r"\b(cái|chiếc|của|là|những)\b"),
    "mlqa-zh": None,
}
_CHINESE_WORDS = re.compile(r"[\u4e00-\u9fa5]|[^\s\u4e00-\u9fa5]+")
_ALL_OR_NOTHING = {("yes",), ("no",), ("noanswer",)}  # in HotpotQA
RULES = ("1.1", "2.0", "hotpot", "characters", "literal", *_MLQA_ARTICLES)


@lru_cache(maxsize=256)  # scoring, kinds and features all ask about the same few texts in turn
def normalize(text: str, rules: str = "1.1") -> tuple[str, ...]:
    """The words that are compared: lower case, with no punctuation (for SQuAD, ASCII only) and no articles."""
    if rules == "literal":  # for a gold such as `A` or `+`, of which the other rules leave nothing
        return tuple(_PUNCTUATION.sub("", text.lower()).split() or text.split())
    text = _PUNCTUATION.sub("", text.lower())
    if rules == "characters":  # in a script with no spaces, each character counts as a word
        return tuple(words(_ARTICLES.sub(" ", text)))
    if rules not in _MLQA_ARTICLES:
        return tuple(_ARTICLES.sub(" ", text).split())
    text = "".join(character for character in text if not unicodedata.category(character).startswith("P"))
    if articles := _MLQA_ARTICLES[rules]:
        text = articles.sub(" ", text)
    return tuple(_CHINESE_WORDS.findall(text) if rules == "mlqa-zh" else text.split())


def score(prediction: str | None, golds: Sequence[str], rules: str = "1.1") -> tuple[int, float]:
    """EM and F1 against the best gold. A missing prediction, None, scores nothing."""
    if prediction is None:
        return 0, 0.0
    predicted = normalize(prediction, rules)
    wanted = [normalize(gold, rules) for gold in dict.fromkeys(golds)]
    if rules == "2.0" or not wanted:
        wanted = [gold for gold in wanted if gold]
        if not wanted:
            return int(not predicted), float(not predicted)
    if predicted in wanted:
        return 1, float(bool(predicted))
    if rules == "hotpot":
        wanted = [gold for gold in wanted if _ALL_OR_NOTHING.isdisjoint((predicted, gold))]
    return 0, max((word_f1(predicted, gold) for gold in wanted), default=0.0)


def word_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    shared = sum(min(predicted.count(word), gold.count(word)) for word in set(predicted).intersection(gold))
    return 2 * shared / (len(predicted) + len(gold)) if shared else 0.0
