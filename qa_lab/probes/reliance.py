"""What an answer depends on, for any system that can be called."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, cast

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.calls import Callee, Run
from qa_lab.core.folders import PathLike
from qa_lab.core.identity import digest_of
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Example, Model, Weigher
from qa_lab.probes.inquiry import FEWEST_CALLS, Inquiry, Reliance, Request
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model, callee_of, suited_to
from qa_lab.results.table import USUAL, Scoring
from qa_lab.results.text_read import text_read

CALLS = 48
WEIGHED_AT_ONCE = 200  # enough to batch by length, and few enough to show progress and be saved
COLUMNS = ("id", "source", "start", "end", "text", "reliance", "model", "prediction", "caution")
OTHER_ANSWER = "the answer that is explained is not the one in the table"


def reliance(
    system: Any,
    rows: pd.DataFrame | pd.Series,
    *,
    calls: int = CALLS,
    seed: int = 0,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> pd.DataFrame:
    """How much the system's answer depends on each sentence of the passage, and on each word of the question.

    The table has a row for each part. `source` is passage or question, and `start` and `end` count in that text, or
    in the joined passages that were retrieved. `reliance` is how much of the answer goes when the part does: the fall
    in its probability if the model can give that, and otherwise in its word F1 with the first answer. It is negative
    for a part that works against the answer. `prediction` is the answer that is explained, and `caution` says
    when the map means little.

    The system is called at most `calls` times for a row. `save`, `workers` and `keep_going` work as in `evaluate`.
    """
    rows = as_rows(rows, ("id", "context", "question"))
    model = suited_to(as_model(system), rows)
    records = {(row["id"], text_read(row), row["question"]): row for row in roles.records(rows, rows.columns)}
    if len(twice := (ids := pd.Index([id_ for id_, _, _ in records]))[ids.duplicated()]):
        raise InputError(f"Expected one passage and question for each id. Received: several for {some_of(twice)}")
    scoring = scoring_for(model, rows)
    say_total(model, len(records), calls)
    found = inquire(model, list(records.values()), scoring, calls, seed, save, workers, keep_going)

    table, told = [], defaultdict(list)
    for ((id_, context, question), row), each in zip(records.items(), found, strict=True):
        is_other = row.get("model") == model.name and row["prediction"] != each.answer.text
        cautions = [*each.cautions, *[OTHER_ANSWER] * is_other]
        for caution in cautions:
            told[caution].append(id_)
        for source, text in (("passage", context), ("question", question)):
            table += [
                (id_, source, start, end, text[start:end], value, model.name, each.answer.text, "; ".join(cautions))
                for (start, end), value in each.parts[source]
            ]
    for caution, where in told.items():
        notice(f"For {counted(len(where), 'question')} ({some_of(where, 3)}), {caution}")
    return pd.DataFrame(table, columns=COLUMNS)


def scoring_for(model: Model, rows: pd.DataFrame) -> Scoring:
    """A probability is of the whole output, so it doesn't matter how final answers were found."""
    return (
        USUAL._replace(refusals=roles.recorded(rows, roles.REFUSALS))
        if isinstance(model, Weigher)
        else Scoring.of(rows)
    )


def require_calls(calls: object) -> None:
    if not isinstance(calls, Integral) or calls < FEWEST_CALLS:
        raise InputError(f"Expected calls to be a whole number, {FEWEST_CALLS} or more. Received: {calls!r}")


def say_total(model: Model, questions: int, calls: int) -> None:
    require_calls(calls)
    notice(f"Reliance calls {model.name} up to {questions * calls:,} times, for {counted(questions, 'question')}")


def inquire(
    model: Model,
    rows: Sequence[dict[str, Any]],
    scoring: Scoring,
    calls: int,
    seed: int = 0,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Reliance]:
    """Take every row through its rounds together, so that each round is one batch."""
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"Expected the seed to be a whole number, 0 or more. Received: {seed!r}")
    inquiries = [Inquiry(model, row, calls, seed, scoring).rounds() for row in rows]
    waiting = {at: next(inquiry) for at, inquiry in enumerate(inquiries)}
    found, requests = {}, dict[str, Request]()
    with Run(_callee(model, requests), save, workers, total=len(rows) * calls, delay=2) as run:
        while waiting:
            ids = {at: [f"{rows[at]['id']}~{digest_of(*each[:4])}" for each in own] for at, own in waiting.items()}
            asked = {id_: each for at, own in waiting.items() for id_, each in zip(ids[at], own, strict=True)}
            requests |= asked
            answers = {}
            for may_fail in (False, True):
                examples = [Example(id_, *each[:2]) for id_, each in asked.items() if each.may_fail == may_fail]
                answers |= {answer.id: answer for answer in run.ask(examples, keep_going=keep_going or may_fail)}
            for at, own in ids.items():
                try:
                    waiting[at] = inquiries[at].send([answers[id_] for id_ in own])
                except StopIteration as finished:
                    found[at] = finished.value
                    del waiting[at]
    return [found[at] for at in range(len(rows))]


def _callee(model: Model, requests: dict[str, Request]) -> Callee:
    """A probability comes back, and is saved, as the confidence of the answer that was weighed."""
    answering = callee_of(model, model.name)

    def ask(examples: Sequence[Example]) -> Iterator[Answer]:
        weighed = [(each, text) for each in examples if (text := requests[each.id].weigh) is not None]
        if to_answer := [each for each in examples if requests[each.id].weigh is None]:
            yield from answering.ask(to_answer)
        for first in range(0, len(weighed), WEIGHED_AT_ONCE):
            batch, texts = zip(*weighed[first : first + WEIGHED_AT_ONCE], strict=True)
            chances = cast(Weigher, model).likelihoods(batch, texts)
            yield from (
                Answer(each.id, text, None, chance) for each, text, chance in zip(batch, texts, chances, strict=True)
            )

    return replace(answering, ask=ask)
