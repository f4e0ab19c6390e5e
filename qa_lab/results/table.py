"""The results table: a row for each answer, with its scores and what to slice by."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, some_of
from qa_lab.core.metrics import normalize, score
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.formats.golds import gold_spans
from qa_lab.formats.passages import joined
from qa_lab.results.features import Passage, describe
from qa_lab.results.kinds import Reading, classify
from qa_lab.results.stages import staged, with_gold_support
from qa_lab.results.text_read import passage_spans
from qa_lab.results.tracing import Trace, trace
from qa_lab.scorers.final_answer import BY_MARKS, WHOLE, Finder


class Scoring(NamedTuple):
    """The options of `evaluate` that say how an output is read."""

    refusals: Sequence[str] = ()
    finder: Finder = BY_MARKS

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Scoring":
        """As these rows were scored, so that new answers can be set beside theirs."""
        names = set(rows["final_answer_by"].dropna()) if roles.has(rows, roles.FINAL) else set()
        if own := names - {BY_MARKS.name, WHOLE.name}:
            raise InputError(
                f"These final answers were found by {some_of(own)}, which a table can't keep for new answers. "
                "Call it inside your system, and evaluate that."
            )
        return cls(roles.recorded(rows, roles.REFUSALS), WHOLE if WHOLE.name in names else BY_MARKS)


USUAL = Scoring()


def results_table(
    data: pd.DataFrame, given: Sequence[Answer], name: str | Sequence[str], scoring: Scoring = USUAL
) -> pd.DataFrame:
    """`given` has an answer for each row of the data. `name` is the system's, or else a name for each row."""
    if roles.is_results(data):
        data = data.drop(columns=roles.added_columns(data), errors="ignore")
    data = data.reset_index(drop=True)
    questions = roles.records(data, (*roles.INPUTS, *roles.GOLD_PASSAGES))
    names = [name] * len(data) if isinstance(name, str) else name
    read_passage = lru_cache(maxsize=1)(Passage)
    rows: list[tuple[Any, ...]] = [()] * len(data)
    traces: dict[int, Trace] = {}
    finals = [""] * len(data)
    # In passage order, each is read once and dropped, so the garbage collector's work doesn't grow with the table.
    for at in sorted(range(len(data)), key=lambda at: questions[at]["context"]):
        answer, row = given[at], questions[at]
        context, golds = row["context"], row["answers"]
        located = gold_spans(golds or (), row["answer_starts"])
        if answer.passages is None:
            reading = Reading(context, [(0, len(context))], located)
        else:
            traces[at] = trace(answer.passages, row)
            reading = Reading(joined(answer.passages), passage_spans(answer.passages), traces[at].golds)
        features = map(describe(read_passage(context), row["question"], golds, located).get, roles.FEATURES)
        finals[at] = _final(answer, row, reading, scoring.finder)
        rows[at] = (names[at], answer.text, *_outcome(answer, finals[at], row, reading, scoring.refusals), *features)

    added = pd.DataFrame(rows, columns=[*roles.OUTCOMES, *roles.FEATURES])
    if added["answerable"].hasnans:
        added["answerable"] = added["answerable"].astype("boolean")
    if traces:
        added = added.assign(**_retrieval(data, given, names, traces))
    if scoring.finder is not BY_MARKS or finals != added["prediction"].tolist():
        added.insert(2, "final_answer", finals)
        added["final_answer_by"] = scoring.finder.name
    if scoring.refusals:
        added[roles.REFUSALS] = json.dumps(list(scoring.refusals))
    unused = set(roles.FINAL) - set(added)
    returned = _returned(given, taken={*data.columns, *added.columns, *roles.RESERVED} - unused)
    added = added.assign(**returned)
    table = roles.with_outcomes(pd.concat([roles.making_room(data, added.columns), added], axis=1), returned)
    return staged(with_gold_support(table)) if traces else table


def _final(answer: Answer, row: Mapping[str, Any], reading: Reading, finder: Finder) -> str:
    final = answer.text and finder.find(answer.text)
    if finder is not BY_MARKS or final == answer.text:
        return final
    # In a copy of the passage's words, or of a gold, what looks like a mark is part of the answer.
    is_copy = answer.text.strip() in reading.text or normalize(answer.text) in map(normalize, row["answers"] or ())
    return answer.text if is_copy else final


def _outcome(
    answer: Answer, final: str, row: Mapping[str, Any], reading: Reading, refusals: Sequence[str]
) -> tuple[Any, ...]:
    """In the order of roles.OUTCOMES, after the model's name and the prediction."""
    confidence, no_answer = (np.nan if value is None else value for value in (answer.confidence, answer.no_answer))
    details = confidence, no_answer, list(answer.alternatives)
    if final != answer.text:  # an output that is all working is no abstention
        answer = Answer(answer.id, final) if final else Unanswered(answer.id)
    text = None if isinstance(answer, Unanswered) else answer.text
    em, f1 = (np.nan, np.nan) if row["answers"] is None else score(text, row["answers"], row["rules"])
    kind, span, inferred, gold = classify(answer, row, em, reading, refusals)
    return em, f1, kind, *span, inferred, *gold, *details


def _retrieval(
    data: pd.DataFrame, given: Sequence[Answer], names: Sequence[str], traces: Mapping[int, Trace]
) -> dict[str, Any]:
    """`staged` fills in the last two of roles.RETRIEVAL. A system that never lists passages gets blanks."""
    found = [traces.get(at) or Trace(None, not context, []) for at, context in enumerate(data["context"].tolist())]
    retrievers = {names[at] for at in traces}
    columns = {
        "passages": [None if answer.passages is None else list(answer.passages) for answer in given],
        "gold_rank": np.array([each.rank for each in found], float),
        "rank_inferred": [
            each.inferred if name in retrievers else np.nan for each, name in zip(found, names, strict=True)
        ],
        "stage": "",
        "unsupported": False,
    }
    if roles.has(data, roles.GOLD_PASSAGES):
        columns[roles.GOLD_RANKS] = [each.ranks for each in found]
    return columns


def _returned(answers: Sequence[Answer], taken: set[Any]) -> dict[str, Any]:
    """A column for each further key that the system returned."""
    keys = dict.fromkeys(key for answer in answers for key in answer.extras)
    return {
        f"returned_{key}" if key in taken else str(key): [answer.extras.get(key) for answer in answers] for key in keys
    }
