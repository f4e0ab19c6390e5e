"""95% intervals for shares and mean scores. Rows of one group rise and fall together, and a blank is no score."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from qa_lab.core.protocol import Array

Z = 1.959964


def agresti_coull(successes: ArrayLike, trials: ArrayLike, z: ArrayLike = Z) -> tuple[Array, Array]:
    """The low and high ends of a 95% interval on a share, which hold up with few trials."""
    z = np.asarray(z)
    adjusted_trials = np.asarray(trials) + z**2
    centre = (np.asarray(successes) + z**2 / 2) / adjusted_trials
    margin = z * np.sqrt(centre * (1 - centre) / adjusted_trials)
    return np.clip(centre - margin, 0, 1), np.clip(centre + margin, 0, 1)


def clustered_variance(values: Array, groups: Array, weights: Array | None = None) -> tuple[float, int]:
    """The variance of a mean, and the number of groups.

    It is never taken to be less than that of independent rows, which few groups could suggest by luck.
    """
    group, distinct = pd.factorize(groups)
    count, weights = len(distinct), np.ones(len(values)) if weights is None else weights
    residuals = weights * (values - np.average(values, weights=weights))
    between = np.square(np.bincount(group, residuals)).sum() * count / max(count - 1, 1)
    return float(max(between, np.square(residuals).sum()) / weights.sum() ** 2), count


def score_interval(scores: Array, groups: Array, weights: Array | None = None) -> tuple[float, float, float]:
    """The mean of scores between 0 and 1, with its bounds: Agresti-Coull at the effective sample size.

    A question's several answers have `weights` that sum to 1.
    """
    if not (known := ~np.isnan(scores)).any():
        return np.nan, np.nan, np.nan
    scores, groups, weights = scores[known], groups[known], None if weights is None else weights[known]
    mean = float(np.average(scores, weights=weights))
    variance, count = clustered_variance(scores, groups, weights)
    if count < 2:
        return mean, 0.0, 1.0
    effective_n = mean * (1 - mean) / variance if variance > 1e-12 else count
    low, high = agresti_coull(mean * effective_n, effective_n, stdtrit(count - 1, 0.975))
    if weights is not None and (weights < 1).any():
        # However often these questions were asked, so few may have missed a kind that always fails, or never does.
        unseen = 1 - 0.025 ** (1 / weights.sum())
        low, high = np.minimum(low, mean * (1 - unseen)), np.maximum(high, mean + (1 - mean) * unseen)
    return mean, float(low), float(high)


def difference_interval(differences: Array, groups: Array, span: float = 1.0) -> tuple[float, float, float]:
    """The mean of paired differences between -span and span, with its bounds."""
    if not (known := ~np.isnan(differences)).any():
        return np.nan, np.nan, np.nan
    mean = float(differences[known].mean())
    error, count = difference_error(differences[known], groups[known], span)
    if count < 2:
        return mean, -span, span
    margin = float(stdtrit(count - 1, 0.975) * error)
    return mean, max(mean - margin, -span), min(mean + margin, span)


def over_range(interval: Callable[..., tuple[float, float, float]], ends: Array, *arguments: Any) -> tuple[float, ...]:
    """From each row's least and most value: the least and the most mean, and bounds that cover both."""
    distinct = ends[:1] if np.array_equal(ends[0], ends[1], equal_nan=True) else ends
    figures = [interval(end, *arguments) for end in distinct]
    (least, low, _), (most, _, high) = np.fmin.reduce(figures), np.fmax.reduce(figures)
    return least, most, low, high


def difference_error(differences: Array, groups: Array, span: float = 1.0) -> tuple[float, int]:
    """The standard error of the mean of paired differences, and the number of groups."""
    variance, count = clustered_variance(differences, groups)
    # One imagined disagreement keeps the interval open when two models happen to agree on every question.
    return float(np.sqrt(variance + (span / len(differences)) ** 2)), count


def p_value(gap: float, error: float, group_count: int) -> float:
    """Two-sided, by Student's t."""
    return float(2 * stdtr(group_count - 1, -abs(gap / error))) if group_count > 1 else 1.0
