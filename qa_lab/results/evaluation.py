"""From a dataset and any kind of system to the results table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, one_or_many, some_of
from qa_lab.core.protocol import Answer, Example, Unanswered
from qa_lab.formats.answers import with_passages
from qa_lab.formats.datasets import FILES_SYSTEM, DataSource, examples_of, load_dataset
from qa_lab.formats.passages import Ranked, joined
from qa_lab.formats.predictions import Predictions, load_no_answer_scores, load_predictions, questions_in
from qa_lab.formats.tables import Told
from qa_lab.results.cautions import say_cautions
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model, is_runnable, run, suited_to
from qa_lab.results.stages import staged
from qa_lab.results.table import Scoring, results_table
from qa_lab.scorers.final_answer import BY_MARKS, Finder, finder_for


def evaluate(
    data: DataSource,
    model: Any = None,
    *,
    name: str | None = None,
    columns: Mapping[str, str] | None = None,
    rows: str | None = None,
    layout: str | None = None,
    rules: str | None = None,
    save: PathLike | None = None,
    workers: int = 1,
    keep_going: bool = False,
    final_answer: bool | Callable[[str], str | None] | None = None,
    refusals: Sequence[str] = (),
    no_answer: PathLike | Mapping[str, float] | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """Score a model, a function(question, context), predictions or saved results, and give the results table.

    With no `model`, the data holds its own predictions. Where the data has retrieved passages, a model reads those.
    `columns`, `rows`, `layout` and `rules` work as in `load_dataset`, and reach a file of predictions too.
    `save` names a JSON Lines file that keeps a running model's answers: an interrupted call goes on from it,
    and it can later be passed as the predictions. `workers` makes that many calls at once. `keep_going` records a
    failed call's type and status in the column `error`, and goes on. `refusals` adds to the phrases that
    decline to answer. `no_answer` attaches no-answer scores, and an answer that scores above `threshold` is withheld.

    Only an output's final answer is scored, where it marks one. `final_answer=False` scores the whole output, and a
    function(output) gives the part to score, or None if there is none. Saved results keep the final answers they had.

    Saved answers are refused if a question has changed, or the system's name, weights, options or code. A function's
    code includes the helpers and plain values that it reads, but not files, tables or library objects, so use a new
    file when those change. Without `save`, an interrupted run writes its answers to `unfinished-*.jsonl`.
    """
    finder = None if final_answer is None else finder_for(final_answer)
    phrases = one_or_many(refusals)
    _require_usable(name, phrases, threshold)
    scores = None if no_answer is None else load_no_answer_scores(no_answer)
    if is_runnable(model):
        data = load_dataset(data, columns=columns, rows=rows, layout=layout, rules=rules)
        model, (questions, fetched) = suited_to(as_model(model), data), questions_in(data)
        _require_scores_for(questions, scores)
        if not getattr(model, "reads_context", True):
            fetched = [None] * len(fetched)
        shown = list(map(_as_shown, examples_of(questions), fetched))
        answers = run(model, shown, name or model.name, save, workers=workers, keep_going=keep_going)
        given = Predictions(model.name, questions, with_passages(answers, fetched))
        _say_training_overlap(questions, model)
    elif save is not None:
        raise InputError("save= keeps the answers of a model that runs; these predictions are already made")
    else:
        given = load_predictions(data, model, Told.of(columns, rows, layout), rules)
        _require_scores_for(given.questions, scores)

    answers = given.answers
    if scores is not None:
        answers = [replace(answer, no_answer=scores.get(answer.id, answer.no_answer)) for answer in answers]
    if threshold is not None:
        if all(answer.no_answer is None for answer in answers):
            cause = "A threshold needs no-answer scores, and these answers have none. Attach them with no_answer=."
            if not is_runnable(model):
                raise InputError(cause)
            notice(cause)  # it can't be known before the run, which an error would now throw away
        answers = [_decided(answer, threshold) for answer in answers]
    results = _table(replace(given, answers=answers), _names(given, name), phrases, finder)
    say_cautions(results)
    results.attrs = {key: value for key, value in given.questions.attrs.items() if key != FILES_SYSTEM}
    return results


def _require_usable(name: Any, phrases: list[Any], threshold: Any) -> None:
    if name is not None and (not isinstance(name, str) or not name.strip()):
        raise InputError(f"Expected the name to be a text. Received: {name!r}")
    if not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
        raise InputError(f"Expected refusals to be a list of phrases. Received: {phrases!r}")
    if threshold is not None and (not isinstance(threshold, Real) or math.isnan(threshold)):
        raise InputError(f"Expected the threshold to be a number. Received: {threshold!r}")


def _as_shown(example: Example, passages: Ranked) -> Example:
    if passages and not any(passage["text"] for passage in passages):
        raise InputError(f"The passages for question {example.id} have no text, so a reader has nothing to read")
    return example if passages is None else example._replace(context=joined(passages))


def _require_scores_for(questions: pd.DataFrame, scores: Mapping[str, float] | None) -> None:
    if scores is None:
        return
    ids = questions["id"].unique()
    if len(without := [id_ for id_ in ids if id_ not in scores]) == len(ids):
        raise InputError(f"The no-answer scores and the dataset have no id in common. They have {some_of(scores, 3)}.")
    if without:
        notice(f"No no-answer score for {counted(len(without), 'question')} ({some_of(without)})")


def _say_training_overlap(questions: pd.DataFrame, model: Any) -> None:
    if hasattr(model, "trained_on") and (seen := model.trained_on(questions)):
        notice(
            f"{model.name} was trained on {seen:,} of these {counted(len(questions), 'question')}, "
            "so its scores here are higher than it would get on new ones"
        )


def _decided(answer: Answer, threshold: float) -> Answer:
    """A withheld answer becomes the first runner-up, and one that is let through stops being it."""
    if answer.no_answer is None or isinstance(answer, Unanswered):
        return answer
    texts = [(text, confidence) for text, confidence in answer.alternatives if text]
    if answer.no_answer > threshold and answer.text:
        withheld = (answer.text, answer.confidence or 0.0)
        return replace(answer, text="", start=None, confidence=None, alternatives=[withheld, *texts])
    if answer.no_answer <= threshold and not answer.text and texts:
        return replace(answer, text=texts[0][0], start=None, confidence=texts[0][1], alternatives=texts[1:])
    return answer


def _names(given: Predictions, name: str | None) -> list[str]:
    systems = given.systems or [""] * len(given.answers)
    if name and len(distinct := dict.fromkeys(systems)) > 1:
        raise InputError(f"name= is for one system, and these are the answers of {some_of(distinct)}")
    return [name or system or given.name for system in systems]


def _table(given: Predictions, names: list[str], phrases: list[str], finder: Finder | None) -> pd.DataFrame:
    """With the predictions' own columns, and all that still holds of the results table that they came from."""
    earlier = pd.DataFrame(index=given.questions.index) if given.results is None else as_rows(given.results)
    options = [roles.REFUSALS, "final_answer_by"]
    recorded = earlier.reindex(columns=options).astype(object).fillna("")
    parts = []
    for (_, found_by), rows in recorded.groupby(options).indices.items():  # a stack may be scored in several ways
        before, answers = earlier.iloc[rows], [given.answers[at] for at in rows]
        refusals = list(dict.fromkeys([*roles.recorded(before, roles.REFUSALS), *phrases]))
        scoring = Scoring(refusals, finder or _earlier_finder(before, found_by))
        part = results_table(given.questions.iloc[rows], answers, [names[at] for at in rows], scoring)
        parts.append(part.set_axis(rows))
    results = (pd.concat(parts).sort_index() if len(parts) > 1 else parts[0]).reset_index(drop=True)
    own = given.outcomes.rename(columns=lambda name: f"returned_{name}" if name in results else name)
    results = roles.with_outcomes(pd.concat([results, own], axis=1), own.columns) if len(own.columns) else results
    if any(roles.has(earlier, family) for family in (roles.VERDICT, roles.GROUNDING, roles.BLAME)):
        results = _with_verdicts(results, earlier)
    return results[earlier.columns] if set(earlier) == set(results) else results


def _earlier_finder(earlier: pd.DataFrame, name: str) -> Finder:
    if name in ("", BY_MARKS.name):
        return BY_MARKS
    found = dict(zip(earlier["prediction"], earlier["final_answer"], strict=True))
    return Finder(name, lambda output: found.get(output, output))


def _with_verdicts(results: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Verdicts, grounding and blame hold for the same golds and answers. A new question has no answer to judge."""
    answered = earlier["id"].notna()
    if not _is_same(results[answered], earlier[answered]):
        notice("The earlier verdicts were left out, since they don't cover these golds and answers. Judge them again.")
        return results
    if roles.has(earlier, roles.GROUNDING):
        results = results.assign(**earlier[list(roles.GROUNDING)])
    if roles.has(earlier, roles.VERDICT):
        results = staged(results.assign(**earlier[list(roles.VERDICT)]))
    if roles.has(earlier, roles.BLAME):
        results = results.assign(stage=earlier["stage"].fillna(results["stage"]), **earlier[list(roles.BLAME)])
    return results


def _is_same(results: pd.DataFrame, earlier: pd.DataFrame) -> bool:
    """A table that was edited has only its old scores to show it."""
    has_moved = (earlier["f1"].fillna(-1) - results["f1"].fillna(-1)).abs() > 1e-6
    if (has_moved & earlier["rules"].eq(results["rules"])).any():
        return False
    if roles.final_answers(earlier).tolist() != roles.final_answers(results).tolist():
        return False
    return all(earlier[name].tolist() == results[name].tolist() for name in ("context", "answers", "prediction"))
