"""The role of each of the results table's columns, and the only definitions of a loss and of a group.

An input comes from the dataset. A feature is known before the system answers, so it is fair to slice by.
An outcome depends on the answer. Some outcomes appear only when they are used, and until then a column
of the same name is the user's own.
"""

import json
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.protocol import Array

INPUTS = ("id", "title", "context", "question", "answers", "answer_starts", "rules")
FEATURES = (
    "question_type",
    "answer_type",
    "answerable",
    "answer_words",
    "passage_words",
    "answer_position",
    "overlap",
    "rival_sentence",
    "golds_disagree",
)
OUTCOMES = (
    "model",
    "prediction",
    "em",
    "f1",
    "kind",
    "prediction_start",
    "prediction_end",
    "position_inferred",
    "gold_start",
    "gold_end",
    "confidence",
    "no_answer",
    "alternatives",
)
VERDICT = ("judge_score", "judge_correct", "judge_reason")
RETRIEVAL = ("passages", "gold_rank", "rank_inferred", "stage", "unsupported")
# Scores that Ragas, DeepEval and Haystack save beside a system's answers.
OTHER_TOOLS_SCORES = (
    "answer_correctness",
    "answer_relevancy",
    "answer_similarity",
    "context_precision",
    "context_recall",
    "context_relevance",
    "context_relevancy",
    "factual_correctness",
    "faithfulness",
    "sas",
    "semantic_similarity",
)
BLAME = ("alone_prediction", "alone_correct")  # the reader's answer from the right passage alone
SUSPICION = ("suspicion", "suspect_reason")
PROBED = ("probe", "flipped")
ORIGINAL_CONTEXT = "original_context"  # an input: the dataset's passage, in a row whose `context` was rewritten
EXTRA_OUTCOMES = "extra_outcomes"  # a JSON list that names the further columns a system returned, such as its latency

PAIRED = ("context", "question", "answers", *OUTCOMES, *VERDICT, *RETRIEVAL)  # `compare` keeps these as `before_*`


def is_judged(rows: pd.DataFrame) -> bool:
    return _has(rows, VERDICT) and bool(rows["judge_correct"].notna().any())


def retrieves(rows: pd.DataFrame) -> bool:
    return _has(rows, RETRIEVAL) and bool(rows["stage"].notna().any())


def is_right(rows: pd.DataFrame) -> Array:
    """The judge's verdict where there is one, and otherwise exact match."""
    exact = rows["em"].to_numpy(float) == 1
    if not is_judged(rows):
        return exact
    verdicts = rows["judge_correct"].astype("boolean")
    return np.where(verdicts.isna(), exact, verdicts.fillna(False).to_numpy(bool))


def losses(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~is_right(rows)]


def exact_match_losses(rows: pd.DataFrame) -> pd.DataFrame:
    """What a judge, or a person checking one, has to decide on: the losses before any verdict."""
    return rows[~is_right(rows[["em"]])]


def groups(rows: pd.DataFrame) -> Array:
    """A number for each row, shared by the rows that succeed and fail together.

    Those share the dataset's own passage, before any rewrite or retrieval. A question with no passage is its own group.
    """
    passages = rows["context"].to_numpy(object)
    if ORIGINAL_CONTEXT in rows.columns:
        originals = rows[ORIGINAL_CONTEXT].to_numpy(object)
        passages = np.where(pd.isna(originals), passages, originals)
    numbers, distinct = pd.factorize(passages)
    if not (alone := passages == "").any():
        return numbers
    return pd.factorize(np.where(alone, len(distinct) + pd.factorize(rows["id"])[0], numbers))[0]


def outcome_columns(rows: pd.DataFrame) -> list[str]:
    """Every column that is true only of this table's answers."""
    names = [*OUTCOMES]
    for family in (VERDICT, RETRIEVAL, BLAME, SUSPICION, PROBED):
        names += family if _has(rows, family) else ()
    if _has(rows, RETRIEVAL):
        names += OTHER_TOOLS_SCORES
    if "before_kind" in rows.columns:
        names += ["outcome", *(f"before_{name}" for name in PAIRED)]
    if EXTRA_OUTCOMES in rows.columns:
        names += [EXTRA_OUTCOMES, *returned_columns(rows)]
    return [name for name in dict.fromkeys(names) if name in rows.columns]


def returned_columns(rows: pd.DataFrame) -> list[str]:
    """The further outcomes that the system returned."""
    lists = rows[EXTRA_OUTCOMES].dropna().unique() if EXTRA_OUTCOMES in rows.columns else ()
    return [name for name in dict.fromkeys(name for names in lists for name in json.loads(names)) if name in rows]


def own_columns(rows: pd.DataFrame) -> list[Any]:
    """The user's own columns, which are features unless they restate the outcome."""
    ours = {*INPUTS, ORIGINAL_CONTEXT, *FEATURES, *outcome_columns(rows)}
    return [column for column in rows.columns if column not in ours]


def _has(rows: pd.DataFrame, names: tuple[str, ...]) -> bool:
    return all(name in rows.columns for name in names)
