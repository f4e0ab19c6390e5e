"""Which columns are fair to search: those known before the system answered."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import notice, some_of
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import KINDS
from qa_lab.stats.queries import is_scalar

MOST_LEVELS = 60
MIN_QUESTIONS = 20
NEED_A_PASSAGE = ("answer_position", "overlap", "rival_sentence")
SHEET_SCORES = ("data_em", "data_f1", "data_judge_score", "data_judge_correct")
_OUTCOME_NAMES = "score|accuracy|right|wrong|good|bad|loss|error|passed|failed|verdict|boundary"
_KIND_NAMES = "|".join(kind for kind in KINDS if "_" in kind)
# Some words count anywhere in a name. Others must be all of it, since difficulty_score and ocr_error are features.
_NAMED_LIKE_AN_OUTCOME = re.compile(
    rf"(?<![a-z])(em|f1|exact|correct|incorrect)(?![a-z])|^(is_)?({_OUTCOME_NAMES}|{_KIND_NAMES})$", re.IGNORECASE
)


def feature_columns(results: pd.DataFrame) -> list[Hashable]:
    """The features, the title and the user's own columns, if they vary and can be cut into a few slices."""
    lacks_passages = results["context"].eq("").any()
    return [
        column
        for column in (*roles.FEATURES, "title", *roles.own_columns(results))
        if column in results.columns
        and not (lacks_passages and column in NEED_A_PASSAGE)
        and is_scalar(results[column])
        and (levels := results[column].nunique()) + results[column].hasnans > 1
        and (levels <= MOST_LEVELS or pd.api.types.is_numeric_dtype(results[column]))
    ]


def fair_features(rows: pd.DataFrame) -> list[Hashable]:
    """One system's feature columns, less those of the user's that only restate its outcome."""
    columns, own = feature_columns(rows), roles.own_columns(rows)
    if len(rows) <= MIN_QUESTIONS:  # too few to search, or to tell a restatement from a coincidence
        return columns
    if left_out := [column for column in columns if column in own and _restates_outcome(rows, column)]:
        notice(
            f"Left out of the search, for restating the outcome of {rows['model'].iloc[0]}: {some_of(left_out, 20)}. "
            "To choose the columns yourself, use qa.worst_slices(results, features=[...])."
        )
    return [column for column in columns if column not in left_out]


def _restates_outcome(rows: pd.DataFrame, column: Hashable) -> bool:
    """A restatement can be worked out from the outcome. A feature can't, however well it predicts the outcome.

    A column that is named like a score may come from another scorer, so it needs only to be close.
    """
    values, suspect = rows[column], bool(_NAMED_LIKE_AN_OUTCOME.search(str(column)))
    if column in SHEET_SCORES:
        return True
    if not suspect and _determined(values, roles.groups(rows)) == 1:
        return False  # it describes the passage
    scores = _scores(rows)
    explained = [_determined(part, score) for score in scores for part in (values, values.isna())]
    if suspect or values.nunique() > 2:  # a real feature with two values can coincide with one kind of failure
        explained += [_determined(values, rows[name].to_numpy()) for name in ("kind", "stage") if _ours(rows, name)]
    if pd.api.types.is_numeric_dtype(values):
        explained += [_squared_correlation(values.astype(float).to_numpy(), score) for score in scores]
    return max(explained) >= (0.5 if suspect else 0.98)


def _scores(rows: pd.DataFrame) -> list[Array]:
    """Each score in the table. In a comparison's rows, that includes the earlier score and the change."""
    scores = []
    for name in ("em", "f1", "judge_correct", "judge_score"):
        sides = [rows[side].astype(float).to_numpy() for side in (name, f"before_{name}") if _ours(rows, side)]
        scores += [*sides, sides[0] - sides[1]] if len(sides) == 2 else sides
    return scores


def _ours(rows: pd.DataFrame, name: str) -> bool:
    return name in roles.outcome_columns(rows)


def _determined(values: pd.Series, by: Array) -> float:
    """Goodman and Kruskal's tau: 1 if rows that agree in `by` always agree in their values, 0 if no more than any."""
    table = pd.DataFrame({"value": pd.factorize(values)[0], "by": pd.factorize(by)[0]})
    table = table[table.duplicated("by", keep=False)]

    def others_sharing(*columns: str) -> pd.Series:
        return table.groupby(list(columns))["by"].transform("size") - 1

    if len(table) < MIN_QUESTIONS or table["value"].nunique() < 2:
        return 0.0
    differ_within = 1 - (others_sharing("by", "value") / others_sharing("by")).mean()
    differ_overall = 1 - others_sharing("value").mean() / (len(table) - 1)
    return float(1 - differ_within / differ_overall)


def _squared_correlation(first: Array, second: Array) -> float:
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < MIN_QUESTIONS or not (np.ptp(first[known]) and np.ptp(second[known])):
        return 0.0
    return float(np.corrcoef(first[known], second[known])[0, 1] ** 2)
