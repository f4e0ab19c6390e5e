"""What every judge is asked, and what it answers."""

from typing import NamedTuple

ACCEPT_FROM = 0.5


class Case(NamedTuple):
    id: str
    question: str
    golds: tuple[str, ...]
    prediction: str
    passage: str = ""  # the text that the system read


class Verdict(NamedTuple):
    score: float  # the probability that the answer is acceptable, or NaN if the judge failed
    reason: str
