"""What `evaluate` says about a table whose scores could be taken for something they are not."""

import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.results.stages import traceable

WORDY_SHARE = 0.2  # of the losses


def report_coverage(data: pd.DataFrame, answers: Mapping[str, Answer], source: str) -> None:
    ids = data["id"].tolist()
    if not (given := [answers[id_] for id_ in ids if id_ in answers]):
        raise InputError(
            f"{source} and the dataset have no id in common. "
            f"The dataset has {some_of(ids, 3)}; the predictions have {some_of(answers, 3) or 'none'}."
        )
    failed = {answer.id: answer for answer in given if isinstance(answer, Unanswered) and "error" in answer.extras}
    missing = [id_ for id_ in ids if id_ not in failed and isinstance(answers.get(id_, Unanswered("")), Unanswered)]
    if failed:
        notice(
            f"{source} failed on {counted(len(failed), 'question')}, scored 0 ({some_of(failed)}). The first error: "
            f"{next(iter(failed.values())).extras['error']}. With save=, the same call asks only those again."
        )
    if len(missing) == len(ids) and any(answer.passages is not None for answer in given):
        notice(f"{source} has passages but no answers. Use qa.retrieval_scores, or qa.evaluate(results, a_reader).")
    elif missing:
        notice(f"{source}: no prediction for {counted(len(missing), 'question')}, scored 0 ({some_of(missing)})")
    if extra := len(answers) - len(given):
        notice(f"{source}: ignored {counted(extra, 'prediction')} whose id isn't in the dataset")


def report_training_overlap(data: pd.DataFrame, model: Any) -> None:
    if hasattr(model, "trained_on") and (seen := model.trained_on(data)):
        notice(
            f"{model.name} was trained on {seen:,} of these {counted(len(data), 'question')}, "
            "so its scores here are higher than it would get on new ones"
        )


def report_doubts(results: pd.DataFrame) -> None:
    _report_unicode_mismatches(results)
    losses = roles.losses(results)
    wordy = int(losses["kind"].eq("contains_gold").sum())
    if wordy > WORDY_SHARE * len(losses) and not roles.is_judged(results):
        notice(
            f"{wordy:,} of the {counted(len(losses), 'loss')} contain a gold, which exact match gives no credit for. "
            "qa.judge(results) says which are acceptable answers."
        )
    if roles.retrieves(results):
        if untraced := int((results["answerable"] & results["gold_rank"].isna() & ~traceable(results)).sum()):
            notice(
                f"For {counted(untraced, 'question')}, the gold is a written sentence, a yes or a no, which can't be "
                "looked for in the passages, so a loss's stage is unknown. A column with the right passage settles it."
            )
        if unsupported := int(results["unsupported"].sum()):
            notice(f"{counted(unsupported, 'right answer')} came without the right passage: see the column unsupported")


def _report_unicode_mismatches(results: pd.DataFrame) -> None:
    """Such answers look identical on screen, yet the official scripts score them as wrong."""
    composed = partial(unicodedata.normalize, "NFC")
    rows = results[results["kind"] == "format"].itertuples()
    if ids := [row.id for row in rows if score(composed(row.prediction), list(map(composed, row.answers)))[0]]:
        notice(f"Wrong only in how accents are encoded (NFC or NFD): {counted(len(ids), 'answer')} ({some_of(ids)})")
