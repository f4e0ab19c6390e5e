"""The results table's columns, each with its role, and the only definitions of a verdict, a loss and a group.

An input comes from the dataset. A feature is known before the system answers, so it is fair to slice by.
An outcome depends on the answer. Some columns appear only when they are used, and until then a column
of the same name is the user's own.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.protocol import Array, Retrieved

# `answers` is empty for an unanswerable question, and None where nobody gave a gold.
INPUTS = ("id", "title", "context", "question", "answers", "answer_starts", "rules")
# Where a dataset lists the passages that should be retrieved: a list of `Retrieved`, each with a text, an id or a
# title, and whether "all" are needed or "any" will do. `context` is their joined text.
GOLD_PASSAGES = ("gold_passages", "passages_needed")
ORIGINAL_CONTEXT = "original_context"  # the dataset's passage, in a row whose `context` was rewritten
SAMPLE = "sample"  # numbers a system's several answers to one question, which share an id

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
# The part of `prediction` that is scored, and what found it. They appear once that is not always the whole.
FINAL = ("final_answer", "final_answer_by")
# `judged_by` says who decided. Beside it, a blank `judge_correct` is undecided. Without it, exact match decides.
VERDICT = ("judge_score", "judge_correct", "judge_reason", "judged_by")
# Do the passages support the answer? `grounded` is blank where that is undecided.
GROUNDING = ("grounded", "grounding_score", "ungrounded", "grounding_reason", "grounded_by")
GROUNDER = "the grounding check"  # how `grounded_by` begins, and so `judged_by` where grounding is the verdict
RETRIEVAL = ("passages", "gold_rank", "rank_inferred", "stage", "unsupported")
GOLD_RANKS = "gold_ranks"  # beside `gold_passages`: the rank of each, or None if it never came
INFERRED = ("gold_support", "stage_inferred")  # for a gold that is a sentence, and so can't be looked for
BLAME = ("alone_prediction", "alone_correct")  # the reader's answer from the right passage alone
SUSPICION = ("suspicion", "suspect_reason")
PROBED = ("probe", "flipped")
REFUSALS = "refusal_phrases"  # a JSON list of the phrases that the user added, so that the table is scored alike again
DRAW = "drawn_from"  # in a random sample: a `Draw` as JSON, which every tag and check on the row records
EXTRA_OUTCOMES = "extra_outcomes"  # a JSON list of further outcomes: a system's latency, a tool's scores, a label

LIST_COLUMNS = ("answers", "answer_starts", "alternatives", "passages", "gold_passages", GOLD_RANKS, "ungrounded")
# A system's own columns can't have these names. The other families are known only by all their columns together.
RESERVED = ("context", "question", "answers", *OUTCOMES, *FINAL, *VERDICT, *RETRIEVAL, GOLD_RANKS)
PAIRED = (*RESERVED, *GROUNDING, *INFERRED)  # `compare` keeps these as `before_*`

RIGHT, WRONG, UNDECIDED = "right", "wrong", "undecided"
UNNAMED_JUDGE = "a judge"  # in results that were saved before `judged_by` was recorded


def is_results(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and has(table, OUTCOMES)


def is_judged(rows: pd.DataFrame) -> bool:
    return has(rows, VERDICT) and bool(rows["judged_by"].notna().any())


def has_grounding(rows: pd.DataFrame) -> bool:
    return has(rows, GROUNDING) and bool(rows["grounded_by"].notna().any())


def is_by_grounding(rows: pd.DataFrame) -> bool:
    """Whether the verdict says "supported or not", where it would otherwise say "right or wrong"."""
    return has(rows, VERDICT) and any(map(is_grounder, rows["judged_by"].unique()))


def is_grounder(judged_by: Any) -> bool:
    return str(judged_by).startswith(GROUNDER)


def is_flagged(rows: pd.DataFrame) -> Array:
    return rows["grounded"].to_numpy(float, na_value=np.nan) == 0


def retrieves(rows: pd.DataFrame) -> bool:
    return has(rows, RETRIEVAL) and bool(rows["stage"].notna().any())


def retrieved(row: Mapping[str, Any]) -> list[Retrieved] | None:
    """A row's passages in rank order, or None if its system doesn't retrieve."""
    return row["passages"] if "gold_rank" in row and isinstance(row.get("passages"), list) else None


def only_retrieves(rows: pd.DataFrame) -> bool:
    return retrieves(rows) and bool(rows["kind"].eq("missing").all())


def has_repeats(rows: pd.DataFrame) -> bool:
    """Whether some system answered some question more than once."""
    return SAMPLE in rows.columns and bool(rows.duplicated(["model", "id"]).any())


def has_gold(rows: pd.DataFrame) -> Array:
    return rows["answers"].notna().to_numpy()


def final_answers(rows: pd.DataFrame) -> pd.Series:
    """The text that is scored in each row."""
    if not has(rows, FINAL):
        return rows["prediction"]
    return rows["prediction"].mask(rows["final_answer_by"].notna(), rows["final_answer"].fillna(""))


def final_answer_of(row: Mapping[str, Any]) -> str:
    return row["final_answer"] if isinstance(row.get("final_answer_by"), str) else row["prediction"]


def is_answered(rows: pd.DataFrame) -> Array:
    return (final_answers(rows).str.strip().ne("") & rows["kind"].ne("refusal")).to_numpy(bool)


def verdicts(rows: pd.DataFrame) -> Array:
    """RIGHT, WRONG or UNDECIDED for each row, or an empty text where nothing has scored it."""
    exact = rows["em"].to_numpy(float, na_value=np.nan)
    by_match = np.select([exact == 1, exact == 0], [RIGHT, WRONG], "")
    if not is_judged(rows):
        return by_match
    correct = rows["judge_correct"].to_numpy(float, na_value=np.nan)
    return np.where(
        rows["judged_by"].isna(), by_match, np.select([correct == 1, correct == 0], [RIGHT, WRONG], UNDECIDED)
    )


def is_right(rows: pd.DataFrame) -> Array:
    return verdicts(rows) == RIGHT


def is_wrong(rows: pd.DataFrame) -> Array:
    return verdicts(rows) == WRONG


def is_undecided(rows: pd.DataFrame) -> Array:
    return verdicts(rows) == UNDECIDED


def is_scored(rows: pd.DataFrame) -> Array:
    return verdicts(rows) != ""


def is_loss(rows: pd.DataFrame) -> Array:
    return np.isin(verdicts(rows), (WRONG, UNDECIDED))


def losses(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[is_loss(rows)]


def to_review(rows: pd.DataFrame) -> pd.DataFrame:
    """What a person samples and tags: the losses, or every answer if nothing has scored any."""
    return losses(rows) if is_scored(rows).any() else rows


def exact_match_losses(rows: pd.DataFrame) -> pd.DataFrame:
    """What a judge, or a person checking one, has to decide on: all but the exact matches that stand."""
    if is_by_grounding(rows):  # a match says nothing of support
        return rows
    return rows[~(is_right(rows[["em"]]) & is_right(rows))]


def groups(rows: pd.DataFrame) -> Array:
    """A number for each row, shared by the rows that succeed and fail together.

    Those share the dataset's own passage, before any rewrite or retrieval, or else the question.
    """
    passages = rows["context"].to_numpy(object)
    if ORIGINAL_CONTEXT in rows.columns:
        originals = rows[ORIGINAL_CONTEXT].to_numpy(object)
        passages = np.where(pd.isna(originals), passages, originals)
    numbers, distinct = pd.factorize(passages)
    if not (alone := passages == "").any():
        return numbers
    return pd.factorize(np.where(alone, len(distinct) + pd.factorize(rows["question"])[0], numbers))[0]


def outcome_columns(rows: pd.DataFrame) -> list[str]:
    """Every column that is true only of this table's answers."""
    names = [*OUTCOMES, GOLD_RANKS, REFUSALS, DRAW, EXTRA_OUTCOMES, *extra_outcomes(rows)]
    for family in (FINAL, VERDICT, GROUNDING, RETRIEVAL, INFERRED, BLAME, SUSPICION, PROBED):
        names += family if has(rows, family) else ()
    if "before_kind" in rows.columns:
        names += ["outcome", *(f"before_{name}" for name in PAIRED)]
    return [name for name in dict.fromkeys(names) if name in rows.columns]


def first_side(compared: pd.DataFrame | dict[Any, Any]) -> dict[str, Any]:
    """The first system's values in a comparison's rows, or in one row, under their usual names. None if it has none."""
    return {name: compared.get(f"before_{name}") for name in PAIRED}


def added_columns(rows: pd.DataFrame) -> list[str]:
    """The columns to drop before another system answers these questions."""
    return [*outcome_columns(rows), *FEATURES] if is_results(rows) else [*extra_outcomes(rows), EXTRA_OUTCOMES]


def extra_outcomes(rows: pd.DataFrame) -> list[str]:
    return [name for name in recorded(rows, EXTRA_OUTCOMES) if name in rows.columns]


def with_outcomes(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The rows, with a record that these columns depend on the answer."""
    names = list(dict.fromkeys([*extra_outcomes(rows), *names]))
    return rows.assign(**{EXTRA_OUTCOMES: json.dumps(names)}) if names else rows


def recorded(rows: pd.DataFrame, column: str) -> list[str]:
    """The items of a column of JSON lists. Unlike a list, a text survives any trip through a file."""
    lists = rows[column].dropna().unique() if column in rows.columns else ()
    return list(dict.fromkeys(item for items in lists for item in json.loads(items)))


def own_columns(rows: pd.DataFrame) -> list[Any]:
    """The user's own columns, which count as features."""
    ours = {*INPUTS, *(GOLD_PASSAGES if has(rows, GOLD_PASSAGES) else ()), ORIGINAL_CONTEXT, *FEATURES}
    ours.update(outcome_columns(rows))
    return [column for column in rows.columns if column not in ours]


def making_room(rows: pd.DataFrame, names: Iterable[Any]) -> pd.DataFrame:
    """The rows with any column of one of these names kept as `data_<name>`."""
    renamed = {}
    for name in (name for name in names if name in rows.columns):
        renamed[name] = f"data_{name}"
        while renamed[name] in rows.columns:
            renamed[name] = f"data_{renamed[name]}"
    outcomes = [renamed[name] for name in extra_outcomes(rows) if name in renamed]
    return with_outcomes(rows.rename(columns=renamed), outcomes)


def has(rows: pd.DataFrame, names: Iterable[str]) -> bool:
    return all(name in rows.columns for name in names)


def records(rows: pd.DataFrame, names: Iterable[Any]) -> list[dict[Any, Any]]:
    """Each row as a dict of those of these columns that the table has. It is far quicker than `to_dict`."""
    columns = {name: rows[name].tolist() for name in names if name in rows.columns}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
