"""The results table: a row for each question, with the system's answer, its scores and what to slice by."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.formats.golds import gold_spans
from qa_lab.results.features import Passage, describe
from qa_lab.results.kinds import Reading, classify
from qa_lab.results.reading import joined, passage_spans
from qa_lab.results.stages import staged
from qa_lab.results.tracing import trace

COMPUTED = [*roles.OUTCOMES, *roles.FEATURES]


def results_table(
    data: pd.DataFrame, given: Sequence[Answer], name: str | Sequence[str], refusals: Sequence[str] = ()
) -> pd.DataFrame:
    data = questions_of(data).reset_index(drop=True)
    names = [name] * len(data) if isinstance(name, str) else name
    read_passage, contexts = lru_cache(maxsize=1)(Passage), data["context"].tolist()
    columns = [data[column].tolist() for column in ("question", "answers", "answer_starts", "rules")]
    rows: list[tuple[Any, ...]] = [()] * len(data)
    ranks = np.full(len(data), np.nan)
    # In passage order, each is read once and dropped, so the garbage collector's work doesn't grow with the table.
    for at in sorted(range(len(data)), key=contexts.__getitem__):
        answer, context, (question, golds, starts, rules) = given[at], contexts[at], (cells[at] for cells in columns)
        if answer.passages is None:
            reading = Reading(context, [(0, len(context))], gold_spans(golds, starts))
        else:
            rank, found = trace(answer.passages, context, golds, starts)
            reading, ranks[at] = Reading(joined(answer.passages), passage_spans(answer.passages), found), rank or np.nan
        outcome = _outcome(answer, reading, golds, rules, refusals)
        rows[at] = (names[at], *outcome, *describe(read_passage(context), question, golds, starts))

    added = pd.DataFrame(rows, columns=COMPUTED)
    retrieves = any(answer.passages is not None for answer in given)
    if retrieves:
        passages = [None if answer.passages is None else list(answer.passages) for answer in given]
        added = added.assign(
            passages=passages, gold_rank=ranks, rank_inferred=data["context"].eq(""), stage="", unsupported=False
        )
    added = added.assign(**_returned(given, taken={*data.columns, *roles.PAIRED, *roles.INPUTS, *roles.FEATURES}))
    data = data.rename(columns={column: f"data_{column}" for column in added.columns})
    table = pd.concat([data, added], axis=1)
    return staged(table) if retrieves else table


def questions_of(data: pd.DataFrame) -> pd.DataFrame:
    """Without what was true of another system's answers, if its results were given as the questions."""
    if not roles.is_results(data):
        return data
    return data.drop(columns=[*roles.outcome_columns(data), *roles.FEATURES], errors="ignore")


def _outcome(
    answer: Answer, reading: Reading, golds: Sequence[str], rules: str, refusals: Sequence[str]
) -> tuple[Any, ...]:
    """In the order of roles.OUTCOMES, after the model's name."""
    em, f1 = score(None if isinstance(answer, Unanswered) else answer.text, golds, rules)
    kind, span, inferred, gold = classify(answer, em, reading, golds, rules, refusals)
    confidence, no_answer = (np.nan if value is None else value for value in (answer.confidence, answer.no_answer))
    return answer.text, em, f1, kind, *span, inferred, *gold, confidence, no_answer, list(answer.alternatives)


def _returned(answers: Sequence[Answer], taken: set[Any]) -> dict[str, Any]:
    """A column for each further key that the system returned, and one that marks those as outcomes."""
    keys = dict.fromkeys(key for answer in answers for key in answer.extras)
    columns = {
        f"returned_{key}" if key in taken else str(key): [answer.extras.get(key) for answer in answers] for key in keys
    }
    return columns | {roles.EXTRA_OUTCOMES: json.dumps(list(columns))} if columns else {}
