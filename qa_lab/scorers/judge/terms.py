"""English text as terms, so that two spellings of one thing compare equal: `Twenty-four ships` and `24 ship`."""

# Lists of words read best as text.
# ruff: noqa: SIM905

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from qa_lab.core.messages import some_of

MARKS = frozenset(".,;:!?()\n")
FILLERS = MARKS | frozenset(
    "a an the of in on at to for by from with as and or is are was were be been being it its this that these those "
    "his her their he she they them has have had do does did which who whom what when where why how there into "
    "also about approximately around roughly some called known named mr mrs ms dr sir".split()
)
NEGATIONS = frozenset(("not", "no", "never", "neither", "nor"))
MONTHS = "january february march april may june july august september october november december".split()
_SIGNS = dict(
    pair.split(":")
    for pair in "$:dollar usd:dollar £:pound gbp:pound €:euro eur:euro ¥:yen ₹:rupee %:percent pct:percent "
    "percentage:percent bce:bc ce:ad °:degree °c:celsius centigrade:celsius °f:fahrenheit".split()
)

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ROMAN = "II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX".split()
SCALES = {"hundred": 1e2, "thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7, "billion": 1e9, "trillion": 1e12}
_SHORT_SCALES = {"k": "thousand", "m": "million", "mm": "million", "mn": "million", "b": "billion", "bn": "billion"}
# Only those that don't begin like their country, as `Canadian` does.
_NATIONALITIES = dict(
    pair.split(":")
    for pair in "english:england british:britain french:france spanish:spain greek:greece irish:ireland welsh:wales "
    "scottish:scotland polish:poland dutch:netherlands swiss:switzerland danish:denmark finnish:finland "
    "chinese:china turkish:turkey norwegian:norway italian:italy roman:rome".split()
)
_SPELLINGS = {
    **{nationality: country.removesuffix("s") for nationality, country in _NATIONALITIES.items()},
    **{word: str(value) for words in (_CARDINALS, _ORDINALS) for value, word in enumerate(words.split())},
    **{word: str(10 * value) for value, word in enumerate(_TENS, 2)},
    **_SIGNS,
    **{month[:3]: month for month in MONTHS},
    **{"sept": "september", "st": "saint", "mt": "mount", "jr": "junior", "cannot": "not"},
    **{"once": "1", "twice": "2", "usa": "us", "men": "man", "women": "woman", "children": "child"},
}
_NUMERALS = {numeral: str(value) for value, numeral in enumerate(_ROMAN, 2) if len(numeral) > 1}
_LONE_CAPITALS = {"A": "A", "I": "1"}  # neither an article nor a pronoun in `vitamin A` and `World War I`
_COMPOUNDING = frozenset((*SCALES, *map(_SPELLINGS.get, _TENS)))

_TOKEN = re.compile(
    r"(?! )(?:[A-Za-z][a-z]++(?= )"  # spaces and plain words are most of a text, and are spared the rest
    r"|(?:[A-Za-z]\.){2,}|°\s?[CF]\b|[A-Z]\.(?= [A-Z])|[A-Z](?:\+\+|#)"  # U.S., °C, an initial, C++
    r"|(?:(?<![^\s($£€*])[-−])?[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?(?:(?:st|nd|rd|th|'?s)\b)?"
    r"|[\u2e80-\u9fff]|[^\W0-9_\u2e80-\u9fff]+(?:'[a-z]{1,2}\b)?"  # Chinese and Japanese go by the character
    r"|[.,;:!?()\n%$£€¥₹°])"
)
_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?:st|nd|rd|th)?")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_DIGIT = re.compile("[0-9]")
_SHORT_RANGE = re.compile(r"\b(1[0-9]|20)([0-9]{2}) ?(?:–|--?) ?([0-9]{2})\b(?!-)")
_ISO_DATE = re.compile(r"\b([0-9]{4})-(0[1-9]|1[0-2])-([0-9]{2})\b")
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[\u00a0\u2009\u202f](?=[0-9]{3}\b)")
_SHORT_SCALE = re.compile(r"([$£€] ?-?[0-9][0-9.,]*+ ?|[0-9](?=[BMKk]|bn))((?i:k|m[mn]?|bn?))\b")  # $5m or 7B, not 5m
_BARE_POINT = re.compile(r"\.(?<![^\s$-]\.)(?=[0-9])")
_MINUS = re.compile(r"\b(?:minus|negative) (?=\$?[0-9])")
_RESPELT = {":00": "", "per cent": "percent", "-$": "$-", "−$": "$-"}


class Terms(NamedTuple):
    keys: list[str]  # what is compared
    words: list[str]  # the same as they were written
    content: list[str]  # the keys that aren't fillers

    def written(self) -> Iterator[tuple[str, str]]:
        return zip(self.keys, self.words, strict=True)

    def as_written(self, key: str) -> str:
        return self.words[self.keys.index(key)]

    def listed(self, keys: Iterable[str]) -> str:
        return some_of(map(self.as_written, dict.fromkeys(keys)), 3)


@lru_cache(maxsize=4096)
def terms(text: str) -> Terms:
    keys, words = keys_and_words(text)
    content = [key for key in keys if key not in FILLERS]
    return Terms(keys, words, content or [key for key in keys if key not in MARKS])


def keys_and_words(text: str) -> tuple[list[str], list[str]]:
    words = _TOKEN.findall(_tidied(text))
    keys = list(map(_key, words))
    is_plain = _LONE_CAPITALS.keys().isdisjoint(words) and _COMPOUNDING.isdisjoint(keys)
    return (keys, words) if is_plain else _in_context(keys, words)


def _in_context(*alone: list[str]) -> tuple[list[str], list[str]]:
    """For the few words whose meaning depends on the one before."""
    keys, words = ["."], ["."]
    for key, word in zip(*alone, strict=True):
        if word in _LONE_CAPITALS and keys[-1] not in MARKS and (word == "A" or words[-1].istitle()):
            key = _LONE_CAPITALS[word]
        if is_number(keys[-1]) and (value := _continued(keys[-1], words[-1], key, word)):
            keys[-1], words[-1] = _written(value), f"{words[-1]} {word}"
        else:
            keys.append(key)
            words.append(word)
    return keys[1:], words[1:]


def is_number(key: str) -> bool:
    return "0" <= key[-1] <= "9"


def is_year(key: str) -> bool:
    return len(key) == 4 and "1000" <= key <= "2100" and key.isdigit()


def _tidied(text: str) -> str:
    """One way to write each date, time and sum of money."""
    if not text.isascii():
        text = _SPACED_THOUSANDS.sub("", text)
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).replace("’", "'")
    if not _DIGIT.search(text):
        return text
    text = _ISO_DATE.sub(lambda date: f"{date[3]} {MONTHS[int(date[2]) - 1]} {date[1]}", text)
    text = _SHORT_SCALE.sub(lambda size: f"{size[1]} {_SHORT_SCALES[size[2].lower()]}", _BARE_POINT.sub("0.", text))
    text = _MINUS.sub("-", text)
    for spelling, usual in _RESPELT.items():
        text = text.replace(spelling, usual)
    return _SHORT_RANGE.sub(r"\1\2 to \1\3", text)


@lru_cache(maxsize=65536)
def _key(word: str) -> str:
    if word in MARKS or word in _NUMERALS:
        return _NUMERALS.get(word, word)
    if number := _NUMBER.fullmatch(word.replace(",", "").replace("−", "-")):
        return _written(float(number[1])) if len(word) < 16 else number[1]
    word = word.casefold().replace(" ", "")
    if word.endswith("n't"):
        return "not"
    word = word.replace("'", "") if word[0].isdigit() else word.partition("'")[0].replace(".", "")
    if word not in _SPELLINGS and word not in FILLERS and word.isalpha():
        word = _singular(word)
    return _SPELLINGS.get(word, word)


def _singular(word: str) -> str:
    if len(word) < 4 or word.endswith(("ss", "us", "is")) or word in ("mars", "seconds"):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


def _continued(number: str, as_written: str, key: str, word: str) -> float | None:
    """The value of a number with its next word, if that is part of it: `3 million`, `twenty-four`."""
    if key in SCALES:
        return float(number) * SCALES[key]
    if word.isalpha() and key.isdigit() and as_written[-1].isalpha():
        last = as_written.split()[-1].casefold()
        if (last in _TENS and len(key) == 1) or last == "hundred":
            return float(number) + int(key)
    return None


def _written(value: float) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".") if value % 1 and abs(value) < 1e5 else f"{value:.0f}"


def in_period(keys: list[str], text: list[str]) -> bool:
    """Is one of these numbers inside a decade, century or range that the text names?"""
    numbers = [float(key) for key in keys if is_number(key)]
    return bool(numbers) and any(low <= number <= high for low, high in _periods(text) for number in numbers)


def _periods(keys: list[str]) -> Iterator[tuple[float, float]]:
    for key, following, third in zip(keys, [*keys[1:], "."], [*keys[2:], ".", "."], strict=False):
        if key.endswith("0s") and key[:-1].isdecimal():
            yield float(key[:-1]), float(key[:-1]) + (99 if key.endswith("00s") else 9)
        elif is_number(key) and following == "century":
            yield 100 * float(key) - 100, 100 * float(key)
        elif is_number(key) and following in ("to", "and") and is_number(third):
            yield float(key), float(third)
