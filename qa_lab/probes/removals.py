"""Which parts to take away, and what each was worth: a sparse linear model, as in ContextCite (Cohen-Wang et al. 2024).

A design has a row for each call and a column for each part, which is true where the part is kept.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np

from qa_lab.core.protocol import Array, Span

DESIGNS_TRIED = 20
PENALTY = 0.25  # as a share of the penalty that would leave no part any weight
FOLDS = 8


def without(text: str, spans: Iterable[Span]) -> str:
    """Of the spaces on either side of a cut, the wider stays, so that paragraphs don't run together."""
    for start, end in sorted(spans, reverse=True):
        before, after = text[:start].rstrip(), text[end:].lstrip()
        gaps = text[len(before) : start], text[end : len(text) - len(after)]
        text = before + (max(gaps, key=lambda gap: (gap.count("\n"), len(gap))) if before and after else "") + after
    return text


def is_exhaustive(parts: int, calls: int) -> bool:
    return 2**parts - 2 <= calls


def design(parts: int, calls: int, random: np.random.Generator) -> Array:
    """Every subset but the whole and the empty one, if the calls allow. Otherwise each part is missing from half of
    the calls, and of several such designs this is the one whose parts least often come and go together.
    """
    if is_exhaustive(parts, calls):
        return np.array(list(product([True, False], repeat=parts)), bool)[1:-1]
    column = np.arange(calls)[:, None] % 2 > 0
    tried = [random.permuted(column.repeat(parts, axis=1), axis=0) for _ in range(DESIGNS_TRIED)]
    # The calls' products have the same sum of squares as the parts', and are few however long the passage is.
    return min(tried, key=lambda kept: float(np.square((centred := kept - column.mean()) @ centred.T).sum()))


def lasso(kept: Array, outcomes: Array) -> Array:
    """Weights that are shrunk, and so rank the parts better when the calls are few."""
    from sklearn.linear_model import Lasso  # it is slow to import, and most views never draw reliance

    strongest = np.abs(kept.T @ (outcomes - outcomes.mean())).max() / len(outcomes)
    if strongest < 1e-6:
        return np.zeros(kept.shape[1])
    return Lasso(PENALTY * strongest, tol=1e-3, max_iter=10_000).fit(kept, outcomes).coef_


def effects(kept: Array, outcomes: Array) -> Array:
    """What keeping each part adds. The Lasso picks the parts, and least squares gives their full sizes."""
    # Parts that always came and went together can't be told apart, so they share their weight.
    alike, weights = np.unique(kept, axis=1, return_inverse=True)[1], np.zeros(kept.shape[1])
    picked = np.isin(alike, alike[lasso(kept, outcomes) != 0])
    weights[picked] = np.linalg.lstsq((kept - kept.mean(axis=0))[:, picked], outcomes - outcomes.mean())[0]
    return weights


def held_out_fit(kept: Array, outcomes: Array) -> float:
    """R², with each outcome predicted by a fit that didn't see it."""
    errors = []
    for fold in range(FOLDS):
        seen = np.arange(len(outcomes)) % FOLDS != fold
        centred = kept[~seen] - kept[seen].mean(axis=0)
        errors += list(outcomes[seen].mean() + centred @ effects(kept[seen], outcomes[seen]) - outcomes[~seen])
    return float(1 - np.square(errors).mean() / outcomes.var())
