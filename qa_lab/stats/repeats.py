"""A system that answered each question several times: how steady is it?"""

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from qa_lab.core import roles
from qa_lab.core.intervals import over_range, score_interval
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.slices import ends_of, per_system, question_numbers, require_scores, with_range

STEADINESS = {
    "always": "every answer is right",
    "sometimes": "some answers are right",
    "never": "no answer is right",
    roles.UNDECIDED: "it depends on answers that are undecided",
}
ADDED = ["samples", "right", "steadiness"]


def steadiness(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each system and question: its `samples`, how many were `right`, and its `steadiness`.

    That is always, sometimes, never, or undecided if it depends on answers that are. The other columns are those of the
    question's most typical answer, so the rows can be shown and tagged. Answers that nothing has scored don't count.
    """
    table = pd.concat(typical(with_steadiness(rows)) for rows in by_system(_repeated(results)).values())
    first = ["model", "id", "question", *ADDED]
    return table[[*first, *table.columns.drop(first)]].reset_index(drop=True)


def pass_at_k(results: pd.DataFrame) -> pd.DataFrame:
    """For each k, the chance that one or more of k answers to a question is right, and that all of them are.

    Both are unbiased: they average over every choice of k of a question's samples (Chen et al. 2021).
    `n` counts the questions that have k samples or more.
    """
    return per_system(_repeated(results), _pass_at_k)


def tally(rows: pd.DataFrame) -> list[Array]:
    """For each question: how many of its answers have a verdict, and the least and the most that are right."""
    questions, (least, most) = question_numbers(rows), ends_of(rows, "judged")
    return [np.bincount(questions, each).astype(int) for each in (~np.isnan(least), least == 1, most == 1)]


def with_steadiness(rows: pd.DataFrame) -> pd.DataFrame:
    """Every answer, with its question's `samples`, `right` and `steadiness`."""
    samples, right, most = np.take(tally(rows), question_numbers(rows), axis=1)
    cases = {"sometimes": (right > 0) & (most < samples), roles.UNDECIDED: most > right, "always": right > 0}
    names = pd.Series(np.select(list(cases.values()), list(cases), "never"), rows.index).where(samples > 0)
    rows = roles.making_room(rows, () if set(ADDED) <= set(roles.extra_outcomes(rows)) else ADDED)
    return roles.with_outcomes(rows.assign(samples=samples, right=right, steadiness=names), ADDED)


def typical(rows: pd.DataFrame, preferred: Array | None = None) -> pd.DataFrame:
    """One answer to each question, in the questions' order. It is among the `preferred` rows, if any are."""
    if not roles.has_repeats(rows):
        return rows
    chosen = typical_first(rows, preferred).drop_duplicates(["model", "id"])
    return roles.with_outcomes(chosen, [roles.SAMPLE])  # which sample is chosen depends on the answers


def typical_first(rows: pd.DataFrame, preferred: Array | None = None) -> pd.DataFrame:
    """Each question's answers together, led by the one with the commonest verdict, then kind, then text."""
    keys = pd.DataFrame({"question": question_numbers(rows), "verdict": roles.verdicts(rows)})
    keys = keys.assign(kind=rows["kind"].to_numpy(), text=roles.final_answers(rows).to_numpy())
    votes = [keys.groupby(list(keys.columns[:depth]))["question"].transform("size") for depth in (4, 3, 2)]
    wanted = [keys["verdict"].ne("")] if preferred is None else [keys["verdict"].ne(""), preferred]
    return rows.iloc[np.lexsort([*(-np.asarray(key, int) for key in (*votes, *wanted)), keys["question"]])]


def in_turns(rows: pd.DataFrame) -> pd.DataFrame:
    """For reading: a right and a wrong answer to every question, before a second of either to any."""
    if not roles.has_repeats(rows):
        return rows
    verdicts = roles.verdicts(rows)
    turns = pd.Series(verdicts).groupby([question_numbers(rows), verdicts]).cumcount()
    return rows.iloc[np.argsort(turns, kind="stable")]


def _repeated(results: pd.DataFrame) -> pd.DataFrame:
    require_scores(results := as_rows(results))
    if not roles.has_repeats(results):
        raise InputError(
            "Expected several answers to each question, which share its id and are numbered in the column sample. "
            "Received: one answer to each"
        )
    return results[roles.is_scored(results)]


def _pass_at_k(rows: pd.DataFrame) -> pd.DataFrame:
    questions, groups, table = question_numbers(rows), roles.groups(rows), {}
    samples, *right = tally(rows)
    for k in range(1, samples.max() + 1):
        # Blank with fewer than k samples.
        none, every = (hypergeom.pmf(hits, samples, right, k)[:, questions] for hits in (0, k))
        passes, holds = (over_range(score_interval, ends, groups, 1 / samples[questions]) for ends in (1 - none, every))
        table[k] = (samples >= k).sum(), *passes, *holds
    return pd.DataFrame(list(table.values()), pd.Index(table, name="k"), ["n", *with_range("pass_at_k", "all_of_k")])
