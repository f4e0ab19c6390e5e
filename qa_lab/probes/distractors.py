"""A sentence that mirrors the question, about something else, with a false answer of the right type."""

import re
from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Span
from qa_lab.probes import english
from qa_lab.probes.statements import state
from qa_lab.results.features import MONTHS, STOP_WORDS, answer_type, question_type

_NAME = re.compile(r"(?<=[ (\"])[A-Z][^\W\d_]+(?:[ -](?:of |de |von |van |[A-Z]\. )?[A-Z][^\W\d_]+)*+(?![-\w])")
_NUMBER = re.compile(r"\b\d+(?:[.,]\d+)*(?:st|nd|rd|th|s)?\b")
_ENDS_A_NOUN = "|".join(sorted(english.PREPOSITIONS | english.AUXILIARIES))
# Only where it ends its phrase is a word sure to be a noun.
_NOUN = re.compile(
    r"\b(?:(?:the|an?|its|their|his|her) (?:[a-z]+(?:al|ic|ive|ous) )?|(?:of|in|for|on|with|by|from|do|are) (?=\w+s\b))"
    rf"([a-z]{{4,}})(?= (?:{_ENDS_A_NOUN})\b| [a-z]+ed\b|,|\W*$)"
)
_FRAMING_NOUNS = {"name", "term", "type", "kind", "sort", "example", "word", "part", "form", "number", "order", "same"}
_OPPOSITES = """first:last largest:smallest highest:lowest before:after north:south east:west early:late
longest:shortest oldest:newest major:minor increase:decrease main:secondary high:low large:small win:lose won:lost
northern:southern eastern:western common:rare modern:ancient public:private old:new second:fifth third:sixth two:nine
three:eight four:seven best:worst good:bad higher:lower larger:smaller increased:decreased primary:secondary
internal:external positive:negative strong:weak long:short male:female"""
_OPPOSITE_OF = {one: other for pair in _OPPOSITES.split() for one, other in (pair.split(":"), pair.split(":")[::-1])}
ATTEMPTS = 12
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


def names_in(question: str) -> list[re.Match[str]]:
    """Runs of capitalised words, leaving out the first word, which has a capital anyway."""
    return [found for found in _NAME.finditer(question.rstrip()) if found[0].lower() not in STOP_WORDS]


def _name_shape(name: re.Match[str]) -> tuple[bool, ...]:
    """Names of one shape tend to be of one sort: `the Rhine`, `Ada Lovelace's`, `in Peru`, `Roman roads`."""
    before, after = name.string[: name.start()], name.string[name.end() :]
    is_adjective = bool(re.search("(an|ish|ese|ic)$", name[0]))
    qualifies = english.goes_on_to_a_noun(after)
    surroundings = before.lower().endswith("the "), before.endswith("in "), after.startswith("'"), qualifies
    return " " in name[0], name[0].isupper(), name[0].endswith("s"), is_adjective, *surroundings


def _nouns_in(question: str) -> list[re.Match[str]]:
    unfit = STOP_WORDS | english.PRONOUNS | english.DETERMINERS | _FRAMING_NOUNS | _OPPOSITE_OF.keys()
    return [
        found
        for found in _NOUN.finditer(question)
        if not {found[1], found[1].removesuffix("s")} & unfit and not re.search("(ing|ed|ly|est|al|ic)$", found[1])
    ]


class Distractors:
    """Names, nouns and false answers come from the other questions in `data`, so a model can't learn them by heart."""

    def __init__(self, data: pd.DataFrame) -> None:
        self.answers = FalseAnswers(data)
        self.names: dict[tuple[bool, ...], list[str]] = defaultdict(list)
        self.nouns: dict[bool, list[str]] = defaultdict(list)  # the singular and the plural
        for question in data["question"].tolist():
            for name in names_in(question):
                self.names[_name_shape(name)].append(name[0])
            for noun in _nouns_in(question):
                self.nouns[english.is_plural(noun[1])].append(noun[1])

    def write(self, row: Mapping[str, Any], random: Random) -> str | None:
        """A distractor for this row, or None, for a reason that `why_none` gives."""
        if row["answers"] is None or not (row["context"] and state(row["question"], "X")):
            return None
        golds = [f" {' '.join(normalize(gold))} " for gold in row["answers"]]
        for _ in range(ATTEMPTS):
            question, answer = self._alter(row, random), self.answers.choose(row, random)
            if not (question and answer and (sentence := state(question, answer))):
                continue
            # If the change was in the words that the answer replaced, the sentence would answer the question.
            is_changed = sentence != state(row["question"], answer)
            if is_changed and not any(gold in f" {' '.join(normalize(sentence))} " for gold in golds):
                return _with_articles_mended(sentence)
        return None

    def why_none(self, row: Mapping[str, Any]) -> str:
        if not row["context"]:
            return "there is no passage to add it to"
        if row["answers"] is None:
            return "without the gold, there is no telling that an answer is false"
        if not state(row["question"], "X"):
            return "the rules, which are for English, can't turn this question into a statement with confidence"
        if not self._alter(row, Random(0)):
            return "the question has no name, number or noun to change, so the sentence would answer it"
        return "no false answer fits the question without giving away a gold"

    def other_name(self, old: re.Match[str], row: Mapping[str, Any], random: Random) -> str:
        names = self.names[_name_shape(old)]
        tried = (random.choice(names if len(names) > len(PLACES) else PLACES) for _ in range(ATTEMPTS))
        return next((name for name in tried if name not in row["context"] + row["question"]), "Zanzibar")

    def _alter(self, row: Mapping[str, Any], random: Random) -> str | None:
        """The question with one or two of its names and numbers changed, or else a word reversed or a noun replaced."""
        question = row["question"].strip()
        particulars = {name.span(): self._other_particular(name, row, random) for name in names_in(question)}
        particulars |= {found.span(): other_number(found[0], random) for found in _NUMBER.finditer(question)}
        words = re.finditer(r"(?<![-\w])(?<![Hh]ow )[a-z]+(?![-\w])", question)
        opposites = {word.span(): _OPPOSITE_OF[word[0]] for word in words if word[0] in _OPPOSITE_OF}
        nouns = {noun.span(1): self._other_noun(noun[1], random) for noun in _nouns_in(question)}
        nouns = {span: noun for span, noun in nouns.items() if noun not in row["context"] + question}
        options = (found for found in (particulars, opposites, nouns) if found and _shows(question, found))
        if not (changes := next(options, None)):
            return None
        chosen = random.sample(list(changes), min(len(changes), 2 if changes is particulars else 1))
        return _replaced(question, {span: changes[span] for span in chosen})

    def _other_noun(self, noun: str, random: Random) -> str:
        return random.choice(self.nouns[english.is_plural(noun)] or [noun])

    def _other_particular(self, name: re.Match[str], row: Mapping[str, Any], random: Random) -> str:
        if re.fullmatch(MONTHS, name[0]):
            return random.choice([month for month in MONTHS.split("|") if month != name[0]])
        return self.other_name(name, row, random)


def _shows(question: str, changes: Mapping[Span, str]) -> bool:
    """Changes to the words that the answer replaces, as in `Which Roman writer`, never reach the statement."""
    return state(_replaced(question, changes), "X") not in (None, state(question, "X"))


def _replaced(text: str, changes: Mapping[Span, str]) -> str:
    for start, end in sorted(changes, reverse=True):
        text = text[:start] + changes[start, end] + text[end:]
    return text


def _with_articles_mended(sentence: str) -> str:
    sentence = re.sub(r"(\ba|^A) (?=[aeioAEIO](?![uU]|ne\b))", r"\1n ", sentence)
    return re.sub(r"(\ba|^A)n (?=[b-df-gj-np-tv-zB-DF-GJ-NP-TV-Z][a-z])", r"\1 ", sentence)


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
