"""Seeded samples that hold on any machine."""

import hashlib

import numpy as np
import pandas as pd

from qa_lab.analysis.results import as_rows
from qa_lab.corpus.messages import InputError, notice


def draw(seed: int, id_: str) -> int:
    """A question's own random number, whatever the other rows are."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{id_}".encode()).digest()[:7])


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.argsort([draw(seed, id_) for id_ in rows["id"].tolist()], kind="stable")]


def sample_losses(results: pd.DataFrame, n: int = 25, seed: int = 0) -> pd.DataFrame:
    """A random `n` of the exact-match losses. A larger `n` keeps these and adds more."""
    if not isinstance(n, int | np.integer) or n < 0:
        raise InputError(f"Expected n to be a whole number, 0 or more. Received: {n!r}")
    losses = as_rows(results).query("em == 0")
    if len(losses) < n:
        notice(f"Asked for {n:,} losses, but the table has only {len(losses):,}")
    return shuffled(losses, seed).head(n)
