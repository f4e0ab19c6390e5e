"""Does the system know when it is wrong, and when to abstain? These need more from it than its answer's text."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from qa_lab.core import roles
from qa_lab.core.intervals import difference_interval, over_range, score_interval
from qa_lab.core.messages import InputError, counted, notice, require_choice
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Array, Explainer, as_explainer
from qa_lab.formats.datasets import examples_of
from qa_lab.results.rows import as_rows, by_system
from qa_lab.results.sampling import draw
from qa_lab.results.text_read import as_read
from qa_lab.scorers.final_answer import WHOLE, final_answer
from qa_lab.stats.slices import (
    at_most,
    chosen_metric,
    ends_of,
    having,
    loss_shares,
    metrics_of,
    per_system,
    require_scores,
    score_table,
    tidy,
    with_range,
)


def calibration(results: pd.DataFrame, *, bins: int = 5) -> pd.DataFrame:
    """Scores in equal ranges of confidence. In a calibrated system, `confidence` equals `em`, or `judged`."""
    _require_whole("bins", bins, 1)
    return per_system(_having(results, "confidence"), lambda rows: _calibration(rows, bins))


def coverage(results: pd.DataFrame) -> pd.DataFrame:
    """Scores of the answers at or above each confidence. The index is their share of the questions.

    An abstention or a refusal is no answer, so a system that gives some never reaches 1.
    """
    return per_system(_having(results, "confidence", or_unanswered=True), _coverage)


def runners_up(results: pd.DataFrame) -> pd.DataFrame:
    """The share of losses with an exact match among the first 1, 2, ... runners-up."""
    results = _with_golds(results)
    offered = results["alternatives"].map(len).gt(0).to_numpy(bool)
    return per_system(having(results, offered, "runners-up", "alternatives", excused=True), _runners_up)


def _require_whole(what: str, number: int, least: int) -> None:
    if not isinstance(number, int | np.integer) or number < least:
        raise InputError(f"Expected {what} to be a whole number, {least} or more. Received: {number!r}")


def _having(results: pd.DataFrame, column: str, *, or_unanswered: bool = False) -> pd.DataFrame:
    """The scored rows with a value in the column. A question with no answer needs none to count as unanswered."""
    require_scores(results := as_rows(results))
    rows = results[roles.is_scored(results)]
    excused = or_unanswered & ~roles.is_answered(rows)
    return having(rows, rows[column].notna().to_numpy(), f"{column} values", column, excused)


def _with_golds(results: pd.DataFrame) -> pd.DataFrame:
    if not (has_gold := roles.has_gold(results := as_rows(results))).any():
        raise InputError("Expected golds, to score the answers that the system didn't give. Received: none")
    return results[has_gold]


def confidence_ranges(rows: pd.DataFrame, bins: int) -> list[tuple[str, Array]]:
    """Each range's label and rows."""
    confidence = rows["confidence"].to_numpy(float)
    if confidence.min() < 0 or confidence.max() > 1 + 1e-6:
        raise InputError(f"Expected confidences from 0 to 1. Received: {confidence.min():g} to {confidence.max():g}")
    position = np.minimum(confidence * bins, bins - 1).astype(int)
    return [(f"{at / bins:.0%} to {(at + 1) / bins:.0%}", position == at) for at in range(bins)]


def _calibration(rows: pd.DataFrame, bins: int) -> pd.DataFrame:
    labels, masks = zip(*confidence_ranges(rows, bins), strict=True)
    index = pd.Index(labels, name="range")
    table = score_table(rows, masks, index)
    table.insert(1, "confidence", score_table(rows, masks, index, "confidence")["confidence"])
    return table


def _scores_of(rows: pd.DataFrame) -> pd.DataFrame:
    """Both ends of each metric, for each row."""
    names = [name for metric in metrics_of(rows) for name in (metric, at_most(metric))]
    return pd.DataFrame(np.concatenate([ends_of(rows, metric) for metric in metrics_of(rows)]).T, columns=names)


def _coverage(rows: pd.DataFrame) -> pd.DataFrame:
    answers = _scores_of(rows).assign(confidence=rows["confidence"].to_numpy(float))[roles.is_answered(rows)]
    levels = answers.groupby("confidence")
    totals = levels.sum().iloc[::-1].cumsum() / levels.count().iloc[::-1].cumsum()
    totals.insert(0, "n", levels.size().iloc[::-1].cumsum())
    return totals.reset_index().set_axis(pd.Index(totals["n"] / len(rows), name="coverage"))


def _runners_up(rows: pd.DataFrame) -> pd.DataFrame:
    ranks, most = np.full(len(rows), np.inf), max(map(len, rows["alternatives"]))
    ranks[roles.is_loss(rows)] = list(map(_first_match, roles.losses(rows).itertuples()))
    masks = {within: ranks <= within for within in range(1, most + 1)}
    return loss_shares(rows, masks, keep_empty=True).rename_axis("within")


def _first_match(row: Any) -> float:
    return next((rank for rank, (text, _) in enumerate(row.alternatives, 1) if _scored(text, row)["em"]), np.inf)


def no_answer_curve(results: pd.DataFrame) -> pd.DataFrame:
    """Scores, and the share answered, if the system abstains whenever its no-answer score is above each threshold.

    Where it did abstain, its best runner-up stands in as the answer that a higher threshold would let through.
    With no runner-up, the question stays unanswered.
    """
    results = _having(_with_golds(results), "no_answer", or_unanswered=True)
    return per_system(results, lambda rows: _curve(*_choices(rows)))


def best_threshold(results: pd.DataFrame, *, metric: str | None = None, folds: int = 5, seed: int = 0) -> pd.DataFrame:
    """Each system's best no-answer threshold, and the `score` to expect of it on new questions.

    `promised` is the best point of the curve, which flatters. `score` is cross-validated: each passage is scored at
    a threshold chosen without it. `default` is the score of the answers as they stand, and `change` the gain on that.
    `metric` is em, f1 or judged: by default the verdict if there is one, or else f1. The choice takes undecided
    answers as right, so that none is withheld merely for being undecided. The intervals don't fully allow for the luck
    of the chosen threshold.
    """
    _require_whole("folds", folds, 2)
    systems = by_system(_having(_with_golds(results), "no_answer", or_unanswered=True))
    table = [_best(rows, chosen_metric(rows, metric, "f1"), folds, seed) for rows in systems.values()]
    return tidy(pd.DataFrame(table, pd.Index(systems, name="model")))


def _best(rows: pd.DataFrame, metric: str, folds: int, seed: int) -> dict[str, Any]:
    require_choice("metric", metric, metrics_of(rows))
    (speaking, silent), groups = _choices(rows), roles.groups(rows)
    if groups.max() < 1:
        raise InputError(
            "Expected questions on two or more passages, to choose a threshold on some and try it on others. "
            f"Received: {counted(rows['id'].nunique(), 'question')} on one"
        )
    # A passage's fold depends on its questions' ids, and not on the order of the rows.
    draws = pd.Series([draw(seed, id_) for id_ in rows["id"]]).groupby(groups).transform("min")
    fold_of = pd.factorize(draws, sort=True)[0] % folds
    ends, held_out = [metric, at_most(metric)], np.empty((2, len(rows)))
    for fold in np.unique(fold_of):
        here = fold_of == fold
        threshold = _curve(speaking[~here], silent[~here])[at_most(metric)].idxmax()
        held_out[:, here] = np.where(speaking.index <= threshold, speaking[ends].T, silent[ends].T)[:, here]
    curve, default = _curve(speaking, silent), ends_of(rows, metric)
    threshold = curve[at_most(metric)].idxmax()
    figures = [*default.mean(axis=1), *curve.loc[threshold, ends], *over_range(score_interval, held_out, groups)]
    figures += over_range(difference_interval, np.sort(held_out - default, axis=0), groups)
    names = ["default", at_most("default"), "promised", at_most("promised"), *with_range("score", "change")]
    return {
        "metric": metric,
        "n": len(rows),
        **({"questions": rows["id"].nunique()} if roles.has_repeats(rows) else {}),
        "threshold": threshold,
        "answered": curve.loc[threshold, "answered"],
        **dict(zip(names, figures, strict=True)),
    }


def _choices(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """What each question scores if the system speaks and if it stays silent, indexed by its no-answer score."""
    speaking, silent, given = [], [], _scores_of(rows).assign(answered=roles.is_answered(rows))
    has_text = roles.final_answers(rows).str.strip().ne("")
    for row, spoke, as_given in zip(rows.itertuples(), has_text, given.to_dict("records"), strict=True):
        if spoke:
            speaking.append(as_given)
            silent.append(_scored("", row))
        else:
            runner_up = next((text for text, _ in row.alternatives if text.strip()), "")
            speaking.append(_scored(runner_up, row) if runner_up else as_given)
            silent.append(as_given)
    index = pd.Index(rows["no_answer"].to_numpy(float), name="threshold")
    return [pd.DataFrame(table, index, given.columns, float) for table in (speaking, silent)]


def _scored(text: str, row: Any) -> dict[Any, float]:
    """A runner-up or a silence that the system didn't give was never judged, so exact match stands as its verdict."""
    em, f1 = score(text, row.answers, row.rules)
    if not em and getattr(row, "final_answer_by", None) != WHOLE.name:
        em, f1 = score(final_answer(text) or text, row.answers, row.rules)
    figures = {"judged": em, "em": em, "f1": f1}
    return figures | {at_most(name): figure for name, figure in figures.items()} | {"answered": bool(text)}


def _curve(speaking: pd.DataFrame, silent: pd.DataFrame) -> pd.DataFrame:
    gains = (speaking - silent.to_numpy()).groupby("threshold").sum()
    if -np.inf not in gains.index:
        gains.loc[-np.inf] = 0.0
    return (gains.sort_index().cumsum() + silent.sum()) / len(silent)


def attention_entropy(model: Explainer, rows: pd.DataFrame) -> pd.DataFrame:
    """For each question and attention map: 0 if every word attends to one word, 1 if evenly to all.

    It is the mean over the map's rows, layers and heads, each row rescaled to sum to 1.
    For a system that retrieves, the model is given the passages that were retrieved.
    """
    rows, entropies = as_read(as_rows(rows, ("id", "context", "question"))), []
    readable = rows[rows["context"].ne("")]
    if len(readable) < len(rows):
        if readable.empty:
            raise InputError("Attention needs a passage to read. Received: questions that have none")
        notice(f"Left out {counted(len(rows) - len(readable), 'question')} with no passage to attend to")
    for example in examples_of(readable):
        by_name: dict[str, list[float]] = {}
        for attention in as_explainer(model).explain(example).maps:
            weights = np.atleast_2d(attention.values).astype(float) + 1e-30
            if attention.name != "raw similarity":
                entropy = entr(weights / weights.sum(axis=1, keepdims=True)).sum(axis=1).mean()
                by_name.setdefault(attention.name, []).append(entropy / np.log(max(weights.shape[1], 2)))
        entropies.append({name: np.mean(values) for name, values in by_name.items()})
    return pd.DataFrame(entropies, pd.Index(readable["id"]))
