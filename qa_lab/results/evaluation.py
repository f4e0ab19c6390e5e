"""From a dataset and any kind of system to the results table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, to_read
from qa_lab.core.messages import InputError, counted, notice, one_or_many, some_of
from qa_lab.core.protocol import Answer, Example, Retrieved, Unanswered
from qa_lab.core.roles import is_results
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset, prediction_column
from qa_lab.formats.passages import passages_in
from qa_lab.formats.predictions import load_predictions, own_predictions
from qa_lab.results.notices import report_coverage, report_doubts, report_training_overlap
from qa_lab.results.reading import joined
from qa_lab.results.rows import as_rows, one_system
from qa_lab.results.running import as_model, is_runnable, run
from qa_lab.results.storage import is_saved_results, load_results
from qa_lab.results.table import results_table
from qa_lab.results.thresholds import with_no_answer_scores, with_threshold


def evaluate(
    data: DataSource,
    model: Any = None,
    *,
    name: str | None = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
    refusals: Sequence[str] = (),
    no_answer: PathLike | Mapping[str, float] | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """Score a model, a function(question, context), predictions or saved results, and give the results table.

    With no `model`, the data holds its own predictions. Where the data has retrieved passages, a model reads those.
    `save` names a JSON Lines file that keeps a running model's answers: an interrupted call goes on from it,
    and it can later be passed as the predictions. `workers` makes that many calls at once. `keep_going` records a
    failed call in the column `error`, where it would otherwise stop the run. `refusals` adds to the phrases that
    decline to answer. `no_answer` attaches no-answer scores, and an answer that scores above `threshold` is withheld.
    """
    data = load_dataset(_opened(data))
    source = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    model = data if model is None and is_results(data) else _opened(model)
    if is_results(model):
        model = one_system(model, "qa.evaluate")
    name = _default_name(model, data) if name is None else name
    fetched = _fetched(data, model)
    if is_runnable(model):
        examples = [_as_given(example, fetched.get(example.id)) for example in examples_of(data)]
        ran = run(as_model(model), examples, name, save, workers=workers, keep_going=keep_going)
        answers = {answer.id: answer for answer in ran}
        report_training_overlap(data, model)
    elif save is not None:
        raise InputError("save= keeps the answers of a model that runs; these predictions are already made")
    else:
        answers = _already_made(data, model, fetched)
    report_coverage(data, answers, source or name)
    answers = _with_passages(answers, fetched)
    if no_answer is not None:
        answers = with_no_answer_scores(answers, no_answer)
    if threshold is not None:
        answers = with_threshold(answers, threshold)

    given = [answers.get(id_) or Unanswered(id_) for id_ in data["id"].tolist()]
    results = results_table(data.drop(columns=_consumed(data, model)), given, name, one_or_many(refusals))
    if is_results(model):
        results = _with_verdicts(results, model)
    report_doubts(results)
    results.attrs = dict(data.attrs)
    return results


def _opened(source: Any) -> Any:
    """Saved results as a table, and anything else as it is."""
    if isinstance(source, str | os.PathLike) and is_saved_results(to_read(source)):
        return load_results(source)
    return as_rows(source) if is_results(source) else source


def _default_name(model: Any, data: pd.DataFrame) -> str:
    if is_results(model) and len(model):
        return str(model["model"].iloc[0])
    if is_runnable(model):
        return as_model(model).name
    file = data.attrs.get("dataset", {}).get("name") if model is None else model
    return Path(Path(file).name.removesuffix(".gz")).stem if isinstance(file, str | os.PathLike) else "predictions"


def _fetched(data: pd.DataFrame, model: Any) -> dict[str, list[Retrieved]]:
    """The passages that come with the questions, unless they are what another system read to give its own answers."""
    if is_results(data) and not is_runnable(model) and data["kind"].ne("missing").any():
        return {}
    rows = zip(data["id"].tolist(), passages_in(data) or (), strict=False)
    return {id_: passages for id_, passages in rows if isinstance(passages, list)}


def _as_given(example: Example, passages: list[Retrieved] | None) -> Example:
    return example if passages is None else example._replace(context=joined(passages))


def _already_made(data: pd.DataFrame, model: Any, fetched: Mapping[str, list[Retrieved]]) -> dict[str, Answer]:
    if is_results(model):
        _require_same_questions(data, model)
        return answers_of(model)
    if isinstance(model, str) and not to_read(model).exists():
        raise InputError(f"There is no predictions file {model}. If it names a model, pass qa.load_system({model!r}).")
    if model is not None:
        return load_predictions(model, data)
    if (own := own_predictions(data)) is not None:
        return own
    if not fetched:
        raise InputError(
            "Expected a system to score, or data with a column of predictions. "
            f"Received: only data, with the columns {some_of(data.columns, 12)}"
        )
    return {id_: Unanswered(id_, passages=passages) for id_, passages in fetched.items()}


def _require_same_questions(data: pd.DataFrame, saved: pd.DataFrame) -> None:
    both = data[["id", "question"]].merge(saved[["id", "question"]], on="id", suffixes=("", "_saved"))
    if len(other := both["id"][both["question"] != both["question_saved"]]):
        raise InputError(
            f"These results are on other data: under the same ids, they have {counted(len(other), 'other question')} "
            f"({some_of(other)}). To use their own questions, give them as the data."
        )


def _with_passages(answers: Mapping[str, Answer], fetched: Mapping[str, list[Retrieved]]) -> dict[str, Answer]:
    """An answer that doesn't say what was read was given for the passages that came with its question."""
    completed = dict(answers)
    for id_, passages in fetched.items():
        answer = answers.get(id_, Unanswered(id_))
        if answer.passages is None:
            completed[id_] = replace(answer, passages=passages)
    return completed


def _consumed(data: pd.DataFrame, model: Any) -> list[str]:
    """The dataset's columns that the table holds as outcomes, and so need not hold twice."""
    if is_results(data):
        return []
    passages = None if passages_in(data) is None else "passages"
    return [name for name in (passages, prediction_column(data) if model is None else None) if name is not None]


def _with_verdicts(results: pd.DataFrame, saved: pd.DataFrame) -> pd.DataFrame:
    """A judge's verdicts, and what `blame` found, hold for as long as the golds and predictions are the same."""
    scores = (*roles.VERDICT, *roles.BLAME)
    kept = [name for name in roles.outcome_columns(saved) if name in scores]
    if not kept:
        return results
    saved = saved.drop_duplicates("id").set_index("id").reindex(results["id"]).reset_index()
    if any(saved[name].tolist() != results[name].tolist() for name in ("context", "answers", "prediction")):
        notice("The saved verdicts were left out, since they don't cover these golds and answers. Judge them again.")
        return results
    restaged = {name: saved[name] for name in ("stage", "unsupported") if roles.retrieves(saved)}
    return results.assign(**restaged, **{name: saved[name] for name in kept})


def answers_of(results: pd.DataFrame) -> dict[str, Answer]:
    """The answers that one system's table was made from."""
    returned, retrieves = roles.extra_outcomes(results), roles.retrieves(results)
    answers = {}
    for row in results.to_dict("records"):
        is_placed = row["prediction_start"] >= 0 and not row["position_inferred"]
        answers[row["id"]] = (Unanswered if row["kind"] == "missing" else Answer)(
            row["id"],
            row["prediction"],
            int(row["prediction_start"]) if is_placed else None,
            None if pd.isna(row["confidence"]) else row["confidence"],
            row["alternatives"],
            None if pd.isna(row["no_answer"]) else row["no_answer"],
            row["passages"] if retrieves and isinstance(row["passages"], list) else None,
            {name: row[name] for name in returned if pd.isna(row[name]) is not True},
        )
    return answers
