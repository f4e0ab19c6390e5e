"""Seeded samples that hold on any machine."""

import hashlib

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice
from qa_lab.results.rows import as_rows, by_system


def draw(seed: int, id_: str) -> int:
    """A question's own random number, whatever the other rows are."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{id_}".encode()).digest()[:7])


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.argsort([draw(seed, id_) for id_ in rows["id"].tolist()], kind="stable")]


def sample_losses(results: pd.DataFrame, n: int = 25, seed: int = 0) -> pd.DataFrame:
    """A random `n` of each system's losses. A larger `n` keeps these and adds more."""
    return _sample(roles.losses(as_rows(results)), n, seed)


def sample_to_check(results: pd.DataFrame, n: int = 100, seed: int = 0) -> pd.DataFrame:
    """A random `n` of the exact-match losses, whatever a judge said of them, for a person to mark right or wrong."""
    return _sample(roles.exact_match_losses(as_rows(results)), n, seed)


def _sample(losses: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    if not isinstance(n, int | np.integer) or n < 0:
        raise InputError(f"Expected n to be a whole number, 0 or more. Received: {n!r}")
    systems = by_system(losses)
    for name, rows in (systems or {"the table": losses}).items():
        if len(rows) < n:
            notice(f"Asked for {n:,} losses, but {name} has only {len(rows):,}")
    if len(systems) > 1:
        notice(f"Drew up to {n:,} losses for each of the {len(systems)} systems")
    return pd.concat([shuffled(rows, seed).head(n) for rows in systems.values()] or [losses])
