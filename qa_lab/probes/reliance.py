"""What an answer depends on, for any system that can be called."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from qa_lab.probes.inquiry import FEWEST_CALLS, Inquiry, Part, Reliance, Request
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model, callee_of, suited_to
from qa_lab.results.table import Scoring
from qa_lab.results.text_read import text_read

CALLS = 48
WEIGHED_AT_ONCE = 200  # enough to batch by length, and few enough to show progress and be saved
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
    in its probability if the model can give that, and otherwise in its word F1 with the first answer, where a word
    with content that the question lacks counts tenfold. It is negative for a part that works against the answer, and
    blank if it could not be measured. `prediction` is the answer that is explained, and `caution` says when the map
    means little.

    The system is called at most `calls` times for a row. `save`, `workers` and `keep_going` work as in `evaluate`.
    """
    rows = as_rows(rows, ("id", "context", "question"))
    model = suited_to(as_model(system), rows)
    records = {(row["id"], text_read(row), row["question"]): row for row in roles.records(rows, rows.columns)}
    if len(twice := (ids := pd.Index([id_ for id_, _, _ in records]))[ids.duplicated()]):
        raise InputError(f"Expected one passage and question for each id. Received: several for {some_of(twice)}")
    require_calls(calls)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"Expected the seed to be a whole number, 0 or more. Received: {seed!r}")
    found = inquire(model, rows, list(records.values()), calls, seed, save, workers, keep_going)

    table, told = [], defaultdict(list)
    for row, (answer, parts, cautions) in zip(records.values(), found, strict=True):
        if row.get("model") == model.name and row["prediction"] != answer.text:
            cautions.append(OTHER_ANSWER)
        for caution in cautions:
            told[caution].append(row["id"])
        table += [(row["id"], *part, model.name, answer.text, "; ".join(cautions)) for part in parts]
    for caution, where in told.items():
        notice(f"For {counted(len(where), 'question')} ({some_of(where, 3)}), {caution}")
    return pd.DataFrame(table, columns=["id", *Part._fields, "model", "prediction", "caution"])


def require_calls(calls: object) -> None:
    if not isinstance(calls, Integral) or calls < FEWEST_CALLS:
        raise InputError(f"Expected calls to be a whole number, {FEWEST_CALLS} or more. Received: {calls!r}")


def inquire(
    model: Model,
    table: pd.DataFrame,
    rows: Sequence[Mapping[str, Any]],
    calls: int,
    seed: int = 0,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Reliance]:
    """Take these rows of the table through their rounds together, so that each round is one batch."""
    # A probability is of the whole output, so it doesn't matter how final answers were found.
    scoring = Scoring(roles.recorded(table, roles.REFUSALS)) if isinstance(model, Weigher) else Scoring.of(table)
    notice(f"Reliance calls {model.name} up to {len(rows) * calls:,} times, for {counted(len(rows), 'question')}")
    inquiries = [Inquiry(model, row, calls, seed, scoring).rounds() for row in rows]
    waiting = {at: next(inquiry) for at, inquiry in enumerate(inquiries)}
    found, requests = {}, dict[str, Request]()
    with Run(_callee(model, requests), save, workers, total=len(rows) * calls, delay=2) as run:
        while waiting:
            ids = {at: [f"{rows[at]['id']}~{digest_of(*each[:4])}" for each in own] for at, own in waiting.items()}
            asked = {id_: each for at, own in waiting.items() for id_, each in zip(ids[at], own, strict=True)}
            requests |= asked
            answers: dict[str, Answer] = {}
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
            for each, text, chance in zip(batch, texts, cast(Weigher, model).likelihoods(batch, texts), strict=True):
                yield Answer(each.id, text, confidence=chance)

    return replace(answering, ask=ask)
