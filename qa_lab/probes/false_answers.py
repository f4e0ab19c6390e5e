"""Wrong answers of the right type, taken from the dataset's other questions."""

import re
from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.metrics import normalize
from qa_lab.probes import english
from qa_lab.results.features import MONTHS, STOP_WORDS, answer_type, question_type

PLACES = ["Lisbon", "Quito", "Nairobi", "Hobart", "Tallinn", "Osaka", "Calgary", "Valencia"]
# For a dataset too small to supply its own.
_STOCK = {
    "name": ["Magellan", "Vermeer", "Copernicus", "Sibelius"],
    "phrase": ["copper wire", "barley", "a wooden frame", "tidal currents"],
}
_NUMBER_WORDS = ["three", "four", "six", "seven", "nine", "eleven"]
_DIGITS = r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?"
_DATE = re.compile(rf"(\d\d? )?({MONTHS})( \d\d?\b)?(,? \d{{4}})?|\d+(st|nd|rd|th)[ -]century|\d+ BCE?|\d{{3,4}}s?")
_QUANTITY = re.compile(rf"[$£€]?{_DIGITS}( ?%| (hundred|thousand|[mb]illion))?")
_ASKS_A_MEASURE = re.compile(rf"\bhow (?!(?:{'|'.join(english.AUXILIARIES)})\b)", re.IGNORECASE)
_NOUN_ENDING = re.compile(r"(ion|ment|ism|ity|ness|ance|ence|ure|ogy|[^su]s)$")


class FalseAnswers:
    def __init__(self, data: pd.DataFrame) -> None:
        self._by_question: dict[tuple[str, str], list[str]] = defaultdict(list)
        columns = (data[column].tolist() for column in ("question", "context", "answers", "answer_starts"))
        for question, context, golds, starts in zip(*columns, strict=True):
            if golds and (phrase := _noun_phrase(golds[0].rstrip(".,"), context, starts[0])):
                for asked in dict.fromkeys([question_type(question), _asked_for(question)]):
                    self._by_question[asked, answer_type(golds[0])].append(phrase)

    def choose(self, row: Mapping[str, Any], random: Random) -> str | None:
        """None if the one that was drawn is in the passage, or shares a word with a gold."""
        question, asked = row["question"], question_type(row["question"])
        gold = row["answers"][0] if row["answers"] else "Name"
        if asked == "when" or _asked_for(question) in ("year", "month", "date", "decade", "century"):
            answer: str | None = _other_date(gold, random)
        elif re.search(r"\bhow many\b", question, re.IGNORECASE):
            count = _QUANTITY.search(gold)
            answer = _with_other_number(count[0], random) if count else random.choice(_NUMBER_WORDS)
        elif asked not in ("where", "why") and answer_type(gold) in ("date", "number") and re.search(r"\d", gold):
            answer = _with_other_number(_without_preposition(gold), random)
        elif _ASKS_A_MEASURE.search(question):
            word = re.search(r"\b(two|three|four|five|six|seven|eight|nine|ten|twelve|twenty) \w+$", gold)
            answer = word and word[0].replace(word[1], random.choice(_NUMBER_WORDS), 1)
        else:
            return self._other_phrase(row, "name" if answer_type(gold) == "name" else "phrase", random)
        return None if not answer or answer in row["answers"] else answer

    def _other_phrase(self, row: Mapping[str, Any], wanted: str, random: Random) -> str | None:
        asked = question_type(row["question"])
        stock = PLACES if wanted == "name" and asked == "where" else _STOCK[wanted]
        alike = self._by_question[_asked_for(row["question"]), wanted]
        answer = random.choice(alike if len(alike) > len(stock) else self._by_question[asked, wanted] + stock)
        shared = set(normalize(answer)) & {word for gold in row["answers"] for word in normalize(gold)} - STOP_WORDS
        return None if shared or answer.removeprefix("the ") in row["context"] else answer


def other_number(number: str, random: Random) -> str:
    """A number nearby, of the same form: `21st` may give `18th`, and `1,250` give `4,250`."""
    digits, rest = re.findall(r"(\d+)(.*)", number)[0]
    value = int(digits)
    step = 10 * random.randint(1, 4) if rest == "s" else random.randint(1, 9 if value < 100 else 40)
    value += -step if value > step + 1 and random.random() < 0.7 else step
    if rest in ("st", "nd", "rd", "th"):
        rest = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return str(value).zfill(len(digits) * digits.startswith("0")) + rest


def _with_other_number(text: str, random: Random) -> str:
    return re.sub(_DIGITS, lambda found: other_number(found[0], random), text, count=1)


def _other_date(gold: str, random: Random) -> str:
    """A date as exact as the gold's, in a form that can follow `in` or `on`."""
    if not (date := _DATE.search(gold)):
        return str(random.randint(1820, 1990))
    other = re.sub(r"\d{3,4}s?|\d+(st|nd|rd|th|(?= BC))", lambda found: other_number(found[0], random), date[0])
    other = re.sub(MONTHS, random.choice([month for month in MONTHS.split("|") if month not in gold] or ["May"]), other)
    return f"the {other}" if other.endswith(("century", "0s")) else other


def _without_preposition(gold: str) -> str:
    return re.sub(r"^(in|on|at|by|for) ", "", gold.rstrip(".,"), flags=re.IGNORECASE)


def _noun_phrase(gold: str, context: str, start: int) -> str | None:
    """The gold with the article that it has in its passage, if it is clearly a short noun phrase."""
    end = start + len(gold)
    before, after = (context[max(start - 5, 0) : start], context[end : end + 20]) if start >= 0 else ("", "")
    if not re.fullmatch(r"[^\W\d][\w'-]*( [\w'-]+){0,4}", gold) or english.goes_on_to_a_noun(after):
        return None
    if article := re.search(r"\b(the|an?) $", before, re.IGNORECASE):
        gold = f"{article[0].lower()}{gold}"
    first, *others = re.sub(r"^(The|An?) ", lambda found: found[0].lower(), gold).split()
    words = [first, *others]
    if answer_type(gold) == "name":
        is_adjective = len(words) - bool(article) == 1 and re.search("(an|ish|ese|ic)$", gold)
        is_unfit = (
            is_adjective or first.lower() in {"a", "an", *english.PREPOSITIONS} or english.is_participle(first.lower())
        )
        return None if is_unfit else " ".join(words)
    has_verb = first in english.PAST or first in english.BARE or any(map(english.is_past, words))
    has_clause = set(words) & (english.AUXILIARIES | english.SUBORDINATORS | english.PRONOUNS | {"to"})
    if has_verb or has_clause or first in english.PREPOSITIONS or english.is_adverb(first) or not first.islower():
        return None
    has_article = first in ("the", "a", "an")
    is_whole = (has_article and not article) or (
        _NOUN_ENDING.search(gold) and (has_article or not gold.endswith("ion"))
    )
    return " ".join(words) if is_whole else None


def _asked_for(question: str) -> str:
    """`river`, in `Which river ...`: other questions that ask for a river have the best false answers."""
    noun = re.search(r"\b(?:what|which) (?:(?:type|kind) of )?([a-z]+)", question, re.IGNORECASE)
    return noun[1] if noun and noun[1] not in STOP_WORDS else question_type(question)
