"""What a scorer is, and how any one is run. A new scorer is a `Scorer`, and needs nothing else."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from types import MappingProxyType
from typing import Any, NamedTuple

from qa_lab.core.calls import Callee, call
from qa_lab.core.failures import JUDGE_FAILED
from qa_lab.core.folders import PathLike
from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Answer, Example, Unanswered

ACCEPT_FROM = 0.5
# With the digits that say where it stood: 1.25 is not 12.5.
_SYMBOL = re.compile(r"(?<![\w-])-(?=\$?\.?\d)|\.\d+|(?<=\d)[-/:]\d+|,\d{1,2}(?!\d)|(?<=\b\w)-(?!\S)|[$%+#<=>^]")


class Case(NamedTuple):
    """A whole row of the results table, with its main parts to hand."""

    id: str
    question: str
    golds: tuple[str, ...] | None
    prediction: str  # its final answer; the row has the output as it was written
    passages: tuple[str, ...] = ()  # the texts that the system read
    row: Mapping[str, Any] = MappingProxyType({})

    @property
    def text_read(self) -> str:
        return "\n\n".join(self.passages)


class Verdict(NamedTuple):
    score: float  # the probability that the answer is acceptable, or NaN if that is undecided
    reason: str
    spans: Sequence[Sequence[int]] = ()  # the start and end of the parts of the output that it objects to
    by: str | None = None  # the scorer's name, which the runner fills in


UNSCORED = Verdict(nan, "")  # the scorer has nothing to go on, so the row is neither right nor a loss


def by_golds(case: Case) -> Verdict | None:
    """The verdict where the golds leave nothing to weigh."""
    if case.golds is None:
        return UNSCORED
    if is_exact(case):
        return Verdict(1.0, "an exact match")
    if not case.prediction.strip():
        return Verdict(0.0, "there is no answer")
    if not case.golds:
        declines = case.row["kind"] == "refusal"
        return Verdict(float(declines), f"it {'declines' if declines else 'answers'} a question that has no answer")
    return None


def is_exact(case: Case) -> bool:
    """An exact match that doesn't rest on dropping a sign, a decimal point or a symbol, as the official rules do."""
    if case.row["em"] != 1 or not case.golds:
        return case.row["em"] == 1
    texts = case.prediction, *case.golds
    said, *golds = ((normalize(text, case.row["rules"]), _SYMBOL.findall(text)) for text in texts)
    return said in golds


@dataclass(frozen=True)
class Scorer:
    name: str  # recorded in `judged_by`
    score: Callable[[Sequence[Case]], Iterable[Verdict]]  # a verdict for each case, in order
    in_batches: bool = False  # whether it is quicker on many cases at once
    settled: Callable[[Case], Verdict | None] = by_golds  # it is asked only where this gives None
    also_reads: Callable[[Case], Sequence[Any]] = lambda case: ()  # beyond the question, golds and prediction
    identity: Callable[[], str | None] = lambda: None  # a text that changes whenever its verdicts may


def verdicts_of(
    scorer: Scorer, cases: Sequence[Case], save: PathLike | None = None, *, workers: int = 1, keep_going: bool = False
) -> list[Verdict]:
    """A verdict travels through the runner as an answer: its reason is the text, and its score the confidence."""
    settled = list(map(scorer.settled, cases))
    asked = [(_key(scorer, case), case) for case, verdict in zip(cases, settled, strict=True) if verdict is None]
    by_key = dict(asked)

    def ask(examples: Sequence[Example]) -> Iterator[Answer]:
        verdicts = scorer.score([by_key[example.id] for example in examples])
        for example, (score, reason, spans, _) in zip(examples, verdicts, strict=True):
            extras = {"spans": spans} if spans else {}
            yield Answer(example.id, reason, confidence=None if score != score else score, extras=extras)

    examples = [Example(key, "", case.question) for key, case in asked]
    callee = Callee(scorer.name, ask, scorer.in_batches, scorer.identity)
    answers = iter(call(callee, examples, save, workers=workers, keep_going=keep_going))
    verdicts = (verdict or _verdict(next(answers)) for verdict in settled)
    return [verdict if verdict is UNSCORED else verdict._replace(by=scorer.name) for verdict in verdicts]


def _key(scorer: Scorer, case: Case) -> str:
    """It holds all that the scorer is shown, so a saved verdict is never taken for another answer's."""
    shown = json.dumps([case.question, case.golds, case.prediction, *scorer.also_reads(case)], default=str)
    return f"{case.id}#{hashlib.sha256(shown.encode()).hexdigest()[:16]}"


def _verdict(answer: Answer) -> Verdict:
    if isinstance(answer, Unanswered):
        return Verdict(nan, JUDGE_FAILED + answer.extras["error"])
    score = nan if answer.confidence is None else answer.confidence
    return Verdict(score, answer.text, answer.extras.get("spans", ()))
