"""Numbers with units, and the periods that hold a year."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from qa_lab.scorers.judge.terms import UNITS, is_number

CLOSE = 0.05  # two amounts within this share of each other may be roundings of one
_SIZES = (
    {
        "millimetre": 1e-3,
        "centimetre": 0.01,
        "metre": 1,
        "kilometre": 1e3,
        "inch": 0.0254,
        "foot": 0.3048,
        "yard": 0.9144,
        "mile": 1609.3,
    },
    {"milligram": 1e-3, "gram": 1, "kilogram": 1e3, "tonne": 1e6, "ounce": 28.35, "pound": 453.6},
    {"minute": 1, "hour": 60, "day": 1440, "week": 10080, "month": 43830, "year": 525960, "decade": 5259600},
    {"millilitre": 1, "litre": 1e3},
    {"acre": 0.4047, "hectare": 1},
)


class Quantity(NamedTuple):
    number: str
    unit: str

    def is_close_to(self, other: "Quantity") -> bool:
        sizes = next((sizes for sizes in _SIZES if self.unit in sizes), {self.unit: 1.0})
        if other.unit not in sizes:
            return False
        amount = float(self.number) * sizes[self.unit]
        return abs(amount - float(other.number) * sizes[other.unit]) <= CLOSE * abs(amount)


def quantities(keys: list[str]) -> list[Quantity]:
    if UNITS.isdisjoint(keys):
        return []
    pairs = pairwise(key for key in keys if key != "degree")
    return [Quantity(number, unit) for number, unit in pairs if unit in UNITS and is_number(number)]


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
