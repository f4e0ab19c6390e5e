"""How often `qa.corrected_score`'s interval covers the truth, and how much a judge narrows it, by simulation.

Each trial draws a table from one EVOUNA system's answers to the questions that the judge was not fitted on, and lets
the people's judgements play the tagger on a random sample of its losses. The truth is the score of all those answers.
A last table does the same on grades of answers to sentence golds and numbers, with judges that leave many undecided.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.judge_data import graded, judge_scores, judgements
from qa_lab.core.protocol import Array
from qa_lab.tags.correction import NEUTRAL, estimate

TRIALS, QUESTIONS, TAGS, PER_PASSAGE = 2000, 1400, (25, 50, 100, 200), 5
TERSE = "fid"


Judges = Callable[[Array, np.random.Generator], dict[str, Array]]


def judges(scores: Array, random: np.random.Generator) -> dict[str, Array]:
    return {
        "built-in": scores,
        "none": np.zeros_like(scores),
        "useless": random.integers(2, size=scores.shape).astype(float),
        "lenient": 1.0 * ((scores >= 0.5) | (random.random(scores.shape) < 0.5)),
        "harsh": 1.0 * ((scores >= 0.5) & (random.random(scores.shape) < 0.7)),
    }


def undecided_judges(right: Array, random: np.random.Generator) -> dict[str, Array]:
    """Each errs on a tenth of what it decides. It leaves these shares of the right and the wrong answers undecided."""
    shares = {"at random": (0.4, 0.4), "mostly right": (0.7, 0.1), "mostly wrong": (0.1, 0.7), "nearly all": (0.9, 0.9)}
    verdicts = np.where(random.random(right.shape) < 0.1, 1 - right, right)
    return {
        name: np.where(random.random(right.shape) < np.where(right, *each), NEUTRAL, verdicts)
        for name, each in shares.items()
    }


def trials(
    answers: pd.DataFrame, per_passage: int, random: np.random.Generator, judges: Judges = judges
) -> Iterator[dict[str, Any]]:
    """Questions of one passage are copies of one answer, which is as closely as they could rise and fall together."""
    drawn = random.integers(len(answers), size=(TRIALS, QUESTIONS // per_passage)).repeat(per_passage, axis=1)
    groups, truth = np.arange(QUESTIONS) // per_passage, answers["right"].mean()
    exact, right = answers["em"].to_numpy(bool)[drawn], answers["right"].to_numpy(float)[drawn]
    order = np.argsort(random.random(drawn.shape) + exact, axis=1)  # the losses first, shuffled
    for name, judge in judges(answers["score"].to_numpy()[drawn], random).items():
        for n in TAGS:
            samples = (places[: min(n, (~row).sum())] for places, row in zip(order, exact, strict=True))
            found = [estimate(exact[at], judge[at], groups, rows, right[at, rows]) for at, rows in enumerate(samples)]
            _, low, high, _ = np.array(found).T
            covered = (low <= truth) & (truth <= high)
            yield {"judge": name, "tags": n, "coverage": covered.mean(), "width": (high - low).mean()}


def with_undecided() -> None:
    rows = graded()
    rows, random = rows.assign(em=0, right=rows["accepted"], score=1.0 * rows["accepted"]), np.random.default_rng(0)
    found = pd.DataFrame(
        trial for _, own in rows.groupby("source") for trial in trials(own, 1, random, undecided_judges)
    )
    coverage = found.pivot_table("coverage", "judge", "tags", "min", sort=False)
    print("\nCoverage with undecided answers, for the worst of the sources", (100 * coverage).round(1), sep="\n")


def main() -> None:
    rows, random = judgements().query("held_out and source.str.startswith('evouna')"), np.random.default_rng(0)
    rows = rows.assign(score=judge_scores(rows).fillna(NEUTRAL), right=rows["accepted"] | (rows["em"] == 1))
    found = pd.DataFrame(
        trial | {"source": source, "system": system, "per_passage": per_passage}
        for (source, system), answers in rows.groupby(["source", "system"])
        for per_passage in (1, PER_PASSAGE)
        for trial in trials(answers, per_passage, random)
    )
    coverage = found.pivot_table("coverage", ["per_passage", "judge"], "tags", "min", sort=False)
    print("Coverage, for the worst of the systems", (100 * coverage).round(1), sep="\n")
    alone = found.query("per_passage == 1")
    coverage = alone.query("judge == 'built-in'").pivot_table("coverage", ["source", "system"], "tags")
    print("\nCoverage with the built-in judge", (100 * coverage).round(1), sep="\n")
    widths = alone.query("tags == 100").pivot_table("width", ["source", "system"], "judge")
    ratios = widths.div(widths["none"], axis=0).drop(columns="none")
    print("\nWidth at 100 tags, in points", (100 * widths).round(1), sep="\n")
    wordy = ratios.drop(TERSE, level="system").groupby("source").mean()
    print("\nWidth as a percentage of the tags' alone, over the wordy systems", (100 * wordy).round(1), sep="\n")


if __name__ == "__main__":
    main()
    with_undecided()
