"""The built-in judge: fitted trees weigh the words, and a few plain rules overrule them."""

from collections.abc import Sequence

from qa_lab.core.messages import counted, notice, some_of
from qa_lab.scorers.judge import trees
from qa_lab.scorers.judge.depth import OUT_OF_DEPTH, beyond_depth
from qa_lab.scorers.judge.evidence import evidence
from qa_lab.scorers.judge.matching import Comparison, compare
from qa_lab.scorers.judge.objections import objection
from qa_lab.scorers.judge.reasons import reason
from qa_lab.scorers.verdict import ACCEPT_FROM, Case, Verdict

OVERRULED = 0.1  # the most that an answer scores once a rule objects to it
BATCH = 250  # cases whose words are held in memory at once


def decide(cases: Sequence[Case], forest: trees.Forest | None = None) -> list[Verdict]:
    forest = forest or trees.shipped()
    verdicts = [verdict for at in range(0, len(cases), BATCH) for verdict in _decide(cases[at : at + BATCH], forest)]
    if ids := [
        case.id for case, verdict in zip(cases, verdicts, strict=True) if verdict.reason.startswith(OUT_OF_DEPTH)
    ]:
        notice(
            f"The built-in judge is for short English golds, and is {OUT_OF_DEPTH} on {len(ids):,} of "
            f"{counted(len(cases), 'answer')} ({some_of(ids, 3)}). Those verdicts are guesses. "
            "Check them with qa.sample_to_check, or pass a judge of your own as using=."
        )
    return verdicts


def _decide(cases: Sequence[Case], forest: trees.Forest) -> list[Verdict]:
    comparisons = [compare(case) for case in cases]
    scores = iter(forest.probabilities([evidence(each) for each in comparisons if each]).round(3).tolist())
    return [
        _verdict(case, comparison, next(scores)) if comparison else Verdict(0.0, "there are no words to compare")
        for case, comparison in zip(cases, comparisons, strict=True)
    ]


def _verdict(case: Case, comparison: Comparison, score: float) -> Verdict:
    if score > OVERRULED and (objected := objection(comparison, case.passage)):
        score, why = OVERRULED, objected
    else:
        why = reason(comparison, accepted=score >= ACCEPT_FROM)
    if limit := beyond_depth(case.question, comparison.closest.text):
        why = f"{OUT_OF_DEPTH} ({limit}): {why}"
    return Verdict(score, why)
