"""95% intervals for shares and mean scores."""

import numpy as np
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


def clustered_variance(values: Array, passages: Array) -> tuple[float, int]:
    """The variance of a mean when a passage's questions rise and fall together, and the number of passages.

    It is never taken to be less than that of independent questions, which few passages could suggest by luck.
    """
    _, passage = np.unique(passages, return_inverse=True)
    n, count = len(values), int(passage.max()) + 1
    residuals = values - values.mean()
    between = np.square(np.bincount(passage, residuals)).sum() * count / max(count - 1, 1)
    return float(max(between, np.square(residuals).sum())) / n**2, count


def score_interval(scores: Array, passages: Array) -> tuple[float, float, float]:
    """The mean of scores between 0 and 1, with its bounds: Agresti-Coull at the effective sample size."""
    if not len(scores) or np.isnan(scores).any():
        return np.nan, np.nan, np.nan
    mean = float(scores.mean())
    variance, count = clustered_variance(scores, passages)
    if count < 2:
        return mean, 0.0, 1.0
    effective_n = mean * (1 - mean) / variance if variance > 1e-12 else count
    low, high = agresti_coull(mean * effective_n, effective_n, stdtrit(count - 1, 0.975))
    return mean, float(low), float(high)


def difference_interval(differences: Array, passages: Array) -> tuple[float, float, float]:
    """The mean of paired differences between -1 and 1, with its bounds."""
    if not len(differences):
        return np.nan, np.nan, np.nan
    mean = float(differences.mean())
    error, count = difference_error(differences, passages)
    if count < 2:
        return mean, -1.0, 1.0
    margin = float(stdtrit(count - 1, 0.975) * error)
    return mean, max(mean - margin, -1.0), min(mean + margin, 1.0)


def difference_p_value(differences: Array, passages: Array) -> float:
    """The two-sided test that goes with `difference_interval`."""
    error, count = difference_error(differences, passages)
    return two_sided_p_value(differences.mean() / error, count)


def difference_error(differences: Array, passages: Array) -> tuple[float, int]:
    """The standard error of the mean of paired differences, and the number of passages."""
    variance, count = clustered_variance(differences, passages)
    # One imagined disagreement keeps the interval open when two models happen to agree on every question.
    return float(np.sqrt(variance + 1 / len(differences) ** 2)), count


def two_sided_p_value(t: float, passage_count: int) -> float:
    return float(2 * stdtr(passage_count - 1, -abs(t))) if passage_count > 1 else 1.0
