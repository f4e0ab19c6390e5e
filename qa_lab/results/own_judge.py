"""The user's own judge, run like a system: several calls at once, saved as they come, and resumed."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Example
from qa_lab.results.running import FunctionModel, run
from qa_lab.scorers.verdict import ACCEPT_FROM, Case, Verdict

JudgeFunction = Callable[[str, list[str], str], Any]


class _Judge(FunctionModel):
    """A verdict travels as an answer: its reason is the text, and its score the confidence."""

    def __init__(self, function: JudgeFunction, cases: Mapping[str, Case]) -> None:
        super().__init__(function)
        self.decide, self.cases = function, cases

    def ask(self, example: Example) -> Answer:
        case = self.cases[example.id]
        score, reason = _understood(self.decide(case.question, list(case.golds), case.prediction))
        action = "accepted" if score >= ACCEPT_FROM else "rejected"
        return Answer(example.id, reason or f"{self.name} {action} it", confidence=score)


def decide(
    cases: Sequence[Case], using: JudgeFunction, *, save: PathLike | None, workers: int, keep_going: bool
) -> list[Verdict]:
    if not callable(using):
        raise InputError(
            f"Expected using to be a function(question, golds, prediction). Received: {type(using).__name__}"
        )
    keys = list(map(_key, cases))
    judge = _Judge(using, dict(zip(keys, cases, strict=True)))
    examples = [Example(key, "", case.question) for key, case in judge.cases.items()]
    answers = run(judge, examples, f"the judge {judge.name}", save, workers=workers, keep_going=keep_going)
    by_key = {answer.id: answer for answer in answers}
    verdicts = [_verdict(by_key.get(key)) for key in keys]
    if failed := [case.id for case, verdict in zip(cases, verdicts, strict=True) if np.isnan(verdict.score)]:
        notice(
            f"No verdict for {counted(len(failed), 'answer')} ({some_of(failed)}): judge_correct is blank, "
            "and they count as losses until they are judged again."
        )
    return verdicts


def _key(case: Case) -> str:
    """It holds all that the judge is shown, so a saved verdict is never taken for another answer's."""
    shown = json.dumps([case.question, case.golds, case.prediction])
    return f"{case.id}#{hashlib.sha256(shown.encode()).hexdigest()[:16]}"


def _understood(returned: Any) -> Verdict:
    score, reason = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, "")
    if not (isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1 and isinstance(reason, str)):
        raise InputError(
            "Expected True, False or a probability from 0 to 1, or a pair of that and a reason. "
            f"Received: {returned!r:.80}"
        )
    return Verdict(float(score), reason.strip())


def _verdict(answer: Answer | None) -> Verdict:
    if answer is None or answer.confidence is None:
        error = answer.extras.get("error") if answer else None
        return Verdict(np.nan, f"the judge failed: {error}" if error else "the judge failed")
    return Verdict(answer.confidence, answer.text)
