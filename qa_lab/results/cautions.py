"""What the author of a table is told about it, so that its scores aren't taken for something they are not.

The notebook, the command line and the report all show this one list, which is worked out from the columns.
"""

import unicodedata
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted, notice, some_of
from qa_lab.core.metrics import score
from qa_lab.results.stages import first_ranks, stage_is_inferred, traceable

WORDY_SHARE = 0.2  # of the losses
REWORDED = ["part_of_gold", "shares_words"]


def cautions(rows: pd.DataFrame) -> list[str]:
    """For one system's results."""
    if rows.empty:
        return []
    return [*_on_coverage(rows), *_on_scoring(rows), *_on_verdicts(rows), *_on_grounding(rows), *_on_retrieval(rows)]


def say_cautions(results: pd.DataFrame, *, since: pd.DataFrame | None = None) -> None:
    """Print each system's, but for those that already held of the table `since`."""
    for name, rows in results.groupby("model", sort=False):
        known = [] if since is None else cautions(since[since["model"].eq(name)])
        for caution in cautions(rows):
            if caution not in known:
                notice(f"{name}: {caution}")


def _on_coverage(rows: pd.DataFrame) -> Iterator[str]:
    missing = rows["kind"].eq("missing")
    failed = missing & rows["error"].notna() if "error" in roles.extra_outcomes(rows) else missing & False
    unfinished = missing & roles.final_answers(rows).ne(rows["prediction"])
    if failed.any():
        yield (
            f"It failed on {_listed(rows[failed], 'question')}, and the column error says why. "
            "With save=, the same call asks only those again."
        )
    if roles.only_retrieves(rows) and not failed.any():
        yield "It has passages but no answers. Use qa.retrieval_scores, or qa.evaluate(results, a_reader)."
    elif (absent := missing & ~failed & ~unfinished).any():
        yield f"There is no prediction for {_listed(rows[absent], 'question')}, which scores as wrong."
    if unfinished.any():
        yield f"The output has no final answer for {_listed(rows[unfinished], 'question')}. Was it cut off?"
    if not (has_gold := roles.has_gold(rows)).any():
        yield "There are no golds, so there is no exact match or F1."
    elif not has_gold.all():
        yield f"There is no gold for {_listed(rows[~has_gold], 'answer')}, which exact match and F1 leave out."


def _on_scoring(rows: pd.DataFrame) -> Iterator[str]:
    losses = roles.losses(rows)
    wordy, reworded = (int(losses["kind"].isin(kinds).sum()) for kinds in (["contains_gold"], REWORDED))
    if wordy + reworded > WORDY_SHARE * len(losses) and not roles.is_judged(rows):
        n, what = (wordy, "a gold") if wordy >= reworded else (wordy + reworded, "some or all of a gold's words")
        yield (
            f"{n:,} of the {counted(len(losses), 'loss')} contain{'s' * (n == 1)} {what}, which exact match gives no "
            "credit for. qa.judge(results) says which are acceptable answers."
        )
    # Such answers look identical on screen, yet the official scripts score them as wrong.
    near, composed = losses[losses["kind"].eq("format")], partial(unicodedata.normalize, "NFC")
    pairs = zip(roles.final_answers(near), near["answers"], strict=True)
    alike = [score(composed(text), list(map(composed, golds)))[0] == 1 for text, golds in pairs]
    if any(alike):
        yield f"Wrong only in how accents are encoded (NFC or NFD): {_listed(near[alike], 'answer')}."
    unanswerable = losses["kind"].eq("should_abstain")
    if unanswerable.any() and roles.is_answered(rows).all():
        yield f"It never abstains, so it loses the {counted(int(unanswerable.sum()), 'question')} with no answer."


def _on_verdicts(rows: pd.DataFrame) -> Iterator[str]:
    if (undecided := roles.is_undecided(rows)).any() and not roles.is_by_grounding(rows):
        yield (
            f"There is no verdict for {_listed(rows[undecided], 'answer')}, so the score is a range. "
            "The column judge_reason says why. To decide them, check qa.sample_to_check(results, undecided=True), "
            'or call qa.judge(results, using="openai:NAME", only="undecided").'
        )


def _on_grounding(rows: pd.DataFrame) -> Iterator[str]:
    if not roles.has_grounding(rows):
        return
    yield (
        f"The grounding check flags {roles.is_flagged(rows).sum():,} of {counted(len(rows), 'answer')} to be read. "
        "That is no rate of invention, since it flags many sound answers and misses some faulty ones. "
        "qa.corrected_score gives the rate, from a person's checks."
    )
    if (undecided := rows["grounded"].isna()).any():
        yield f"It couldn't check {_listed(rows[undecided], 'answer')}, and the column grounding_reason says why."


def _on_retrieval(rows: pd.DataFrame) -> Iterator[str]:
    if not roles.retrieves(rows):
        return
    is_inferred = stage_is_inferred(rows)
    if inferred := int(is_inferred.sum()):
        yield (
            f"For {counted(inferred, 'answer')}, the stage is inferred from how well the passages' words support "
            "a gold that is a sentence: see the column stage_inferred."
        )
    if untraced := _count_untraced(rows[rows["stage"].eq("unknown") & ~is_inferred]):
        why = (
            "the gold passages and the retrieved ones have no text, id or title to be compared by."
            if roles.has(rows, roles.GOLD_PASSAGES)
            else "the gold can't be looked for in the passages: it may be a written sentence, a yes or a no. "
            "A column with the right passage settles it."
        )
        yield f"For {counted(untraced, 'answer')}, the stage is unknown, as {why}"
    if roles.has(rows, [roles.GOLD_RANKS]) and np.isinf(first_ranks(rows)).all() and traceable(rows).any():
        yield "No gold passage was ever retrieved. Check that the dataset and the retriever name passages alike."
    if unsupported := int(rows["unsupported"].sum()):
        yield f"{counted(unsupported, 'right answer')} came without the right passage: see the column unsupported."


def _count_untraced(rows: pd.DataFrame) -> int:
    has_target = rows["answers"].map(bool).astype(bool) | (
        rows["answers"].isna() & roles.has(rows, roles.GOLD_PASSAGES)
    )
    return int((~traceable(rows[has_target & rows["gold_rank"].isna()])).sum())


def _listed(rows: pd.DataFrame, noun: str) -> str:
    return f"{counted(len(rows), noun)} ({some_of(rows['id'].unique(), 3)})"
