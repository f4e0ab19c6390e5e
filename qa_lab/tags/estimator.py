"""A score from a judge on every row and a person on a few: prediction-powered inference, with a fitted weight."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from qa_lab.core.intervals import Z, clustered_variance, score_interval
from qa_lab.core.protocol import Array

# Four imagined half-misses keep the interval open when a small sample happens to show no miss at all.
IMAGINED_MISSES = 4 * 0.5**2
# A right and a wrong answer that the judge is imagined to have told apart steady its weight in such a sample.
IMAGINED_HITS = 2 * 0.5**2


class Estimate(NamedTuple):
    score: float
    low: float
    high: float
    from_tags: float = 0  # the part of the squared margin that tagging every loss would remove


def estimate(exact: Array, judge: Array, groups: Array, sample: Array, right: Array) -> Estimate:
    """The share of rows that a person would call right, with a 95% interval.

    `exact`, `judge` and `groups` have an entry for each row. `sample` holds the positions of a random sample of the
    rows that aren't exact matches, and `right` the person's verdicts on them. A constant `judge` is no judge.
    """
    rows, losses, n = len(exact), int((~exact).sum()), len(sample)
    values = exact.astype(float)
    if n == losses:
        values[sample] = right
        return Estimate(*score_interval(values, groups))
    if not n:
        return Estimate(math.nan, math.nan, math.nan)
    leaning = judge - judge[sample].mean()
    seen = leaning[sample]
    weight = np.clip((seen @ right + IMAGINED_HITS) / (seen @ seen + IMAGINED_HITS), 0, 1)
    values[~exact] = right.mean() + weight * leaning[~exact]
    misses = right - values[sample]
    values[sample] += misses * losses / n  # each tagged row's miss stands for those of the rows that weren't tagged
    score = float(np.clip(values.mean(), 1 - losses / rows, 1))
    variance, count = clustered_variance(values, groups)
    if count < 2:
        return Estimate(score, 0, 1)

    untagged = 1 - n / losses
    per_miss = (losses / rows / n) ** 2 * untagged
    quantile = stdtrit(min(count - 1, max(n - 2, 1)), 0.975)
    margin = quantile * math.sqrt(variance + IMAGINED_MISSES * per_miss)
    # As Agresti and Coull do, centre the interval nearer a half, but less so the more that the judge explains.
    unexplained = (misses @ misses + IMAGINED_MISSES) / (n * right.var() + IMAGINED_MISSES)
    pull = losses / rows * untagged * min(unexplained, 1) * (0.5 - right.mean()) * Z**2 / (n + Z**2)
    centre = score + pull + (0.5 - score) * Z**2 / (rows + Z**2)
    low, high = max(min(centre - margin, score), 0), min(max(centre + margin, score), 1)
    return Estimate(score, low, high, quantile**2 * (misses @ misses + IMAGINED_MISSES) * per_miss)


def more_tags(found: Estimate, n: int, losses: int, margin: float) -> float:
    """How many more tags would bring the interval within ±margin. NaN if only more questions could."""
    excess = ((found.high - found.low) / 2) ** 2 - margin**2
    if excess <= 0:
        return 0
    if not excess <= found.from_tags:
        return math.nan
    # The tags' part of the variance is proportional to 1/n - 1/losses.
    return math.ceil(1 / (1 / n - (1 / n - 1 / losses) * excess / found.from_tags)) - n
