"""Numbers as values with units, so that `$1.2 billion` is `1200` where millions were asked for, and no `£1.2bn`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from qa_lab.scorers.judge.terms import FILLERS, SCALES, Terms, is_number, is_year

ROUNDING = 0.05  # the most that rounding may move a number, as a share of it
CURRENCIES = ("dollar", "pound", "euro", "yen", "rupee")  # a pound is left to pint, as it is also a weight
# Each is its own dimension. Pint would take some for others: `pm` for picometres.
_LABELS = ("dollar", "euro", "yen", "rupee", "percent", "am", "pm", "bc", "ad")
_PREFIXES = ("", "nano", "micro", "milli", "centi", "kilo", "mega", "giga", "tera")  # `pins` are no picoinches
_ASKED_SCALE = re.compile(r"\bin (?:\S+ ){0,3}?\W*(thousand|million|billion|trillion)s?\b", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9,]*(?:\.([0-9]+))?")


class Unit(NamedTuple):
    dimension: str
    size: float = 1
    zero: float = 0


class Value(NamedTuple):
    places: range  # of its terms in the text
    written: str
    key: str  # its number
    step: float  # what one in its last written place is worth
    unit: Unit | None
    is_scaled: bool  # by a word such as million

    @property
    def sort(self) -> str:
        return self.unit.dimension if self.unit else "year" if is_year(self.key) else "number"


def values_in(text: Terms) -> list[Value]:
    return [_value(text, at) for at, key in enumerate(text.keys) if is_number(key)]


def _value(text: Terms, at: int) -> Value:
    keys, words = text.keys, text.words
    after = at + 1 + (keys[at + 1 : at + 2] == ["degree"])
    unit, places = _unit(keys[after], words[after]) if after < len(keys) else None, range(at, after + 1)
    if at and keys[at - 1] in CURRENCIES:
        unit, places = _unit(keys[at - 1], keys[at - 1]), range(at - 1, at + 1)
    digits, _, scale = words[at].lstrip("-−").partition(" ")
    decimals = (_DIGITS.match(digits) or [None, ""])[1] or ""
    step = SCALES.get(scale.casefold(), 1) / 10 ** min(len(decimals), 15)
    places = places if unit else range(at, at + 1)
    written = " ".join(words[places.start : places.stop])
    return Value(places, written, keys[at], step, unit, scale.casefold() in SCALES)


@lru_cache(maxsize=4096)
def _unit(key: str, word: str) -> Unit | None:
    if key in _LABELS:
        return Unit(key)
    if key in FILLERS or key in ("A", "point", "degree") or not key.isalpha():
        return None
    readings = (parts for spelling in (word, key, key.upper()) for parts in _pint().parse_unit_name(spelling))
    prefix, name = next(((prefix, name) for prefix, name, _ in readings if prefix in _PREFIXES), ("", ""))
    if not name:
        return None
    try:
        zero, one = (_pint().Quantity(number, prefix + name).to_base_units() for number in (0, 1))
    except TypeError:  # a prefix that the unit can't take
        return None
    return Unit(str(one.units), one.magnitude - zero.magnitude, zero.magnitude)


@cache
def _pint() -> Any:
    import pint  # it takes half a second to load, and many tables have no units

    return pint.UnitRegistry()


def asked_scale(question: str) -> float:
    """What a bare number stands for, if the question says."""
    return SCALES[found[1].casefold()] if (found := _ASKED_SCALE.search(question)) else 1


def are_equal(wanted: Value, offered: Value, scale: float) -> bool:
    if not (wanted.unit or offered.unit or scale > 1 or wanted.step != offered.step):
        return wanted.key == offered.key  # the usual case, and a quick one
    if wanted.unit and offered.unit and wanted.unit.dimension != offered.unit.dimension:
        return False
    for (gold, gold_step), (given, step) in product(
        _readings(wanted, offered, scale), _readings(offered, wanted, scale)
    ):
        # Either may be the other, rounded. A gold with decimals says itself how exact it is.
        leeway = min(max(gold_step, step) / 2, ROUNDING * abs(gold))
        if abs(gold - given) <= 1.000001 * max(leeway, gold_step / 2 if wanted.step < 1 else 0):
            return True
    return False


def _readings(value: Value, other: Value, scale: float) -> Iterator[tuple[float, float]]:
    """The amounts that it may mean beside the other, each with its step. With no unit, it has the other's."""
    unit = value.unit if value.unit and other.unit else Unit("")
    sizes = [unit.size]
    if value.unit == Unit("percent") and other.unit is None:
        sizes.append(0.01)
    if scale > 1 and not value.is_scaled:
        sizes.append(unit.size * scale)
    return ((unit.zero + float(value.key) * size, value.step * size) for size in sizes)
