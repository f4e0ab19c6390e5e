"""Seeded samples that hold on any machine."""

import hashlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice
from qa_lab.results.rows import as_rows, by_system


def sample_losses(results: pd.DataFrame, n: int = 25, seed: int = 0) -> pd.DataFrame:
    """A random `n` of each system's losses, or of its answers if nothing has scored them.

    A larger `n` keeps these and adds more. A question that was answered several times appears at most once.
    """
    return _sample(results, loss_order, n, seed)


def sample_to_check(
    results: pd.DataFrame, n: int | None = None, seed: int = 0, *, undecided: bool = False
) -> pd.DataFrame:
    """A random `n` (100) of the answers that are no exact match, whatever a judge said, for a person to mark.

    `undecided=True` gives only those that the judge left undecided, and by default all of them.
    """
    if undecided:
        results = (rows := as_rows(results))[roles.is_undecided(rows)]
    return _sample(results, check_order, n if n is not None or undecided else 100, seed)


def loss_order(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One system's losses in the order that they are drawn. Of a question's several, a random one stands for all."""
    if not roles.has_repeats(losses := roles.to_review(rows)):
        return shuffled(losses, seed)
    return shuffled(_each_answer_shuffled(losses, seed).drop_duplicates("id"), seed)


def check_order(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Here every answer has the same chance, since the checks estimate a share of the answers."""
    return (_each_answer_shuffled if roles.has_repeats(rows) else shuffled)(roles.exact_match_losses(rows), seed)


def draw(seed: int, id_: str) -> int:
    """A question's own random number, whatever the other rows are."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{id_}".encode()).digest()[:7])


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.argsort([draw(seed, id_) for id_ in rows["id"].tolist()], kind="stable")]


def _each_answer_shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    answers = zip(rows["id"].tolist(), rows[roles.SAMPLE].tolist(), strict=True)
    return rows.iloc[np.argsort([draw(seed, f"{id_}#{sample}") for id_, sample in answers], kind="stable")]


def _sample(
    results: pd.DataFrame, order: Callable[[pd.DataFrame, int], pd.DataFrame], n: int | None, seed: int
) -> pd.DataFrame:
    if n is not None and (not isinstance(n, int | np.integer) or n < 0):
        raise InputError(f"Expected n to be a whole number, 0 or more. Received: {n!r}")
    drawn = {name: order(rows, seed).iloc[:n] for name, rows in by_system(results).items()}
    for name, rows in drawn.items():
        if n and len(rows) < n:
            notice(f"Asked for {n:,} losses, but {name} has only {len(rows):,}")
    return pd.concat(list(drawn.values()) or [as_rows(results)])
