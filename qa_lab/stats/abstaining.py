"""When should a system that can abstain do so?"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import difference_interval, score_interval
from qa_lab.core.messages import InputError, counted, require_choice
from qa_lab.core.metrics import score
from qa_lab.results.rows import by_system
from qa_lab.results.sampling import draw
from qa_lab.stats.confidence import having, is_answered, with_golds
from qa_lab.stats.slices import chosen_metric, metrics_of, per_system, values_of, with_bounds


class Choices(NamedTuple):
    """What each question scores if the system speaks and if it stays silent, indexed by its no-answer score."""

    speaking: pd.DataFrame
    silent: pd.DataFrame


def no_answer_curve(results: pd.DataFrame) -> pd.DataFrame:
    """Scores, and the share answered, if the system abstains whenever its no-answer score is above each threshold.

    Where it did abstain, its best runner-up stands in as the answer that a higher threshold would let through.
    With no runner-up, the question stays unanswered.
    """
    return per_system(
        having(with_golds(results), "no_answer", or_unanswered=True), lambda rows: _curve(*_choices(rows))
    )


def best_threshold(results: pd.DataFrame, *, metric: str | None = None, folds: int = 5, seed: int = 0) -> pd.DataFrame:
    """Each system's best no-answer threshold, and the `score` to expect of it on new questions.

    `promised` is the best point of the curve, which flatters. `score` is cross-validated: each passage is scored at
    a threshold chosen without it. `default` is the score of the answers as they stand, and `change` the gain on that.
    `metric` is em, f1 or judged: by default the verdict if there is one, or else f1.
    """
    if not isinstance(folds, int | np.integer) or folds < 2:
        raise InputError(f"Expected folds to be a whole number, 2 or more. Received: {folds!r}")
    systems = by_system(having(with_golds(results), "no_answer", or_unanswered=True))
    table = [_best(rows, chosen_metric(rows, metric, "f1"), folds, seed) for rows in systems.values()]
    return pd.DataFrame(table, pd.Index(systems, name="model"))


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
    held_out = np.empty(len(rows))
    for fold in np.unique(fold_of):
        here = fold_of == fold
        threshold = _curve(speaking[~here], silent[~here])[metric].idxmax()
        held_out[here] = np.where(speaking.index <= threshold, speaking[metric], silent[metric])[here]
    curve, default = _curve(speaking, silent), values_of(rows, metric)
    threshold = curve[metric].idxmax()
    figures = (*score_interval(held_out, groups), *difference_interval(held_out - default, groups))
    return {
        "metric": metric,
        "n": len(rows),
        **({"questions": rows["id"].nunique()} if roles.has_repeats(rows) else {}),
        "threshold": threshold,
        "answered": curve.loc[threshold, "answered"],
        "default": default.mean(),
        "promised": curve.loc[threshold, metric],
        **dict(zip(with_bounds("score", "change"), figures, strict=True)),
    }


def _choices(rows: pd.DataFrame) -> Choices:
    """A runner-up or a silence that the system didn't give was never judged, so exact match stands as its verdict."""
    speaking, silent = [], []
    for row, right, answered in zip(rows.itertuples(), roles.is_right(rows), is_answered(rows), strict=True):
        as_given = (right, row.em, row.f1, answered)
        if row.prediction.strip():
            speaking.append(as_given)
            silent.append(_scored("", row))
        else:
            runner_up = next((text for text, _ in row.alternatives if text.strip()), "")
            speaking.append(_scored(runner_up, row) if runner_up else as_given)
            silent.append(as_given)
    index = pd.Index(rows["no_answer"].to_numpy(float), name="threshold")
    tables = (pd.DataFrame(table, index, ["judged", "em", "f1", "answered"], float) for table in (speaking, silent))
    return Choices(*(table[[*metrics_of(rows), "answered"]] for table in tables))


def _scored(text: str, row: Any) -> tuple[float, float, float, bool]:
    em, f1 = score(text, row.answers, row.rules)
    return em, em, f1, bool(text)


def _curve(speaking: pd.DataFrame, silent: pd.DataFrame) -> pd.DataFrame:
    gains = (speaking - silent.to_numpy()).groupby("threshold").sum()
    if -np.inf not in gains.index:
        gains.loc[-np.inf] = 0.0
    return (gains.sort_index().cumsum() + silent.sum()) / len(silent)
