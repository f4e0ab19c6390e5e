"""The report's opening: what was found, in sentences."""

from collections.abc import Iterator, Sequence

import pandas as pd

from qa_lab.core.messages import counted
from qa_lab.results.kinds import BOUNDARY_KINDS, KINDS
from qa_lab.stats.comparison import Comparison
from qa_lab.stats.slices import scores

FEW_QUESTIONS = 100


def findings(
    results: pd.DataFrame,
    kinds: pd.DataFrame,
    worst: pd.DataFrame,
    comparisons: Sequence[Comparison],
    shares: pd.DataFrame | None,
) -> Iterator[str]:
    name, overall, losses = results["model"].iloc[0], scores(results).iloc[0], int(kinds["n"].sum())
    yield (
        f"{name} gets {len(results) - losses:,} of {counted(len(results), 'question')} exactly right: {overall.em:.1%} "
        f"(95% interval {overall.em_low:.1%} to {overall.em_high:.1%}), with an F1 of {overall.f1:.1%}."
    )
    if losses:
        commonest = kinds["n"].idxmax()
        boundary = kinds["share"].reindex(BOUNDARY_KINDS).sum()
        yield (
            f"Of its {counted(losses, 'loss')}, the commonest kind is {commonest} ({kinds['share'][commonest]:.0%}): "
            f"the prediction {KINDS[commonest]}. Wrong boundaries around the right place make up {boundary:.0%}."
        )
    if len(worst):
        costliest = worst["shortfall"].idxmax()
        yield (
            f"The costliest slice is where {costliest}: exact match falls to {worst['em'][costliest]:.1%} "
            f"on {counted(worst['n'][costliest], 'question')}."
        )
    for comparison in comparisons:
        change, counts = comparison.difference.loc["f1"], comparison.counts
        verdict = "better" if change.change_low > 0 else "worse" if change.change_high < 0 else "not clearly different"
        yield (
            f"Next to {comparison.names[0]}, {comparison.names[1]} is {verdict}: {100 * change.change:+.1f} F1 "
            f"({100 * change.change_low:+.1f} to {100 * change.change_high:+.1f}). "
            f"It fixes {counts.fixed:,} and breaks {counts.broken:,}."
        )
    if shares is not None and shares["n"].any():
        top = shares.loc[shares["n"].idxmax()]
        yield (
            f"Among {counted(shares['n'].sum(), 'tagged loss')}, the commonest category is {top.name}: "
            f"{top.share:.0%} ({top.share_low:.0%} to {top.share_high:.0%})."
        )
    if len(results) < FEW_QUESTIONS:
        yield f"With only {counted(len(results), 'question')}, the intervals are wide: read the examples."
