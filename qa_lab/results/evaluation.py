"""The results table: a row for each question, with the model's answer, its scores and what to slice by."""

import os
import unicodedata
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset
from qa_lab.formats.predictions import load_predictions
from qa_lab.results import roles
from qa_lab.results.features import Features, Passage, describe
from qa_lab.results.kinds import classify
from qa_lab.results.running import as_model, default_name, is_runnable, run


class Outcome(NamedTuple):
    model: str
    prediction: str
    em: int
    f1: float
    kind: str
    prediction_start: int
    prediction_end: int
    position_inferred: bool
    gold_start: int
    gold_end: int
    confidence: float
    no_answer: float
    alternatives: list[tuple[str, float]]


COMPUTED = [*Outcome._fields, *Features._fields]


def evaluate(data: DataSource, model: Any, *, name: str | None = None, save: PathLike | None = None) -> pd.DataFrame:
    """Score a model, a function(question, context), a predictions file or an `{id: answer}` dict.

    `save` names a JSON Lines file that keeps a running model's answers: an interrupted call goes on from it,
    and it can later be passed as the predictions.
    """
    data = load_dataset(data)
    name = default_name(model) if name is None else name
    if is_runnable(model):
        answers = run(as_model(model), examples_of(data), name, save)
    elif save is not None:
        raise InputError("save= keeps the answers of a model that runs; these predictions are already made")
    elif isinstance(model, str) and not os.path.exists(os.path.expanduser(model)):
        raise InputError(f"There is no predictions file {model}. If it names a model, pass qa.load_model({model!r}).")
    else:
        answers = load_predictions(model)
    _report_coverage(data, answers, os.fspath(model) if isinstance(model, str | os.PathLike) else name)
    results = results_table(data, answers, name)
    _report_unicode_mismatches(results)
    return results


def results_table(data: pd.DataFrame, answers: Mapping[str, Answer], name: str) -> pd.DataFrame:
    read_passage = lru_cache(maxsize=1)(Passage)
    rows: list[tuple[Any, ...]] = [()] * len(data)
    contexts = data["context"].tolist()
    columns = [data[column].tolist() for column in ("id", "question", "answers", "answer_starts", "rules")]
    # In passage order, each is read once and dropped, so the garbage collector's work doesn't grow with the table.
    for at in sorted(range(len(data)), key=contexts.__getitem__):
        context, (id_, question, golds, starts, rules) = contexts[at], (column[at] for column in columns)
        answer, passage = answers.get(id_), read_passage(context)
        em, f1 = score(answer.text if answer else None, golds, rules)
        kind, span, inferred, gold = classify(answer, em, context, passage.sentences, golds, starts, rules)
        answer = answer or Answer(id_, "")
        confidence, no_answer = (np.nan if value is None else value for value in (answer.confidence, answer.no_answer))
        outcome = Outcome(
            name, answer.text, em, f1, kind, *span, inferred, *gold, confidence, no_answer, list(answer.alternatives)
        )
        rows[at] = outcome + describe(passage, question, golds, starts)
    if set(Outcome._fields) <= set(data.columns):  # another model's results, given as the questions
        data = data.drop(columns=[*COMPUTED, *roles.outcome_columns(data)], errors="ignore")
    data = data.rename(columns={column: f"data_{column}" for column in COMPUTED})
    return pd.concat([data.reset_index(drop=True), pd.DataFrame(rows, columns=COMPUTED)], axis=1)


def _report_coverage(data: pd.DataFrame, answers: Mapping[str, Answer], source: str) -> None:
    ids = data["id"].tolist()
    missing = [id_ for id_ in ids if id_ not in answers]
    if len(missing) == len(ids):
        raise InputError(
            f"{source} and the dataset have no id in common. "
            f"The dataset has {some_of(ids, 3)}; the predictions have {some_of(answers, 3) or 'none'}."
        )
    if missing:
        notice(f"{source}: no prediction for {counted(len(missing), 'question')}, scored 0 ({some_of(missing)})")
    if extra := len(answers) - (len(ids) - len(missing)):
        notice(f"{source}: ignored {counted(extra, 'prediction')} whose id isn't in the dataset")


def _report_unicode_mismatches(results: pd.DataFrame) -> None:
    """Such answers look identical on screen, yet the official scripts score them as wrong."""
    composed = partial(unicodedata.normalize, "NFC")
    rows = results[results["kind"] == "format"].itertuples()
    if ids := [row.id for row in rows if score(composed(row.prediction), list(map(composed, row.answers)))[0]]:
        notice(f"Wrong only in how accents are encoded (NFC or NFD): {counted(len(ids), 'answer')} ({some_of(ids)})")
