"""People's judgements of systems' answers, split by question into a part to fit on and a part held out."""

import pandas as pd

from benchmarks.common import real_data
from qa_lab.core.metrics import score
from qa_lab.results.sampling import draw
from qa_lab.scorers.judge import built_in
from qa_lab.scorers.judge.evidence import Forest
from qa_lab.scorers.scorer import Case

FOLDS = 4


def judgements() -> pd.DataFrame:
    """A row an answer. Three questions in ten are `held_out`, and the others have a `fold` for cross-validation."""
    rows = pd.read_json(real_data() / "answers" / "judgements.jsonl.gz", lines=True, dtype=False)
    numbers = pd.Series([draw(0, question) for question in rows["question"]])
    rows[["em", "f1"]] = list(map(score, rows["prediction"], rows["answers"]))
    return rows.assign(held_out=numbers % 10 < 3, fold=numbers // 10 % FOLDS)


def cases(rows: pd.DataFrame) -> list[Case]:
    return [Case(str(row.Index), row.question, tuple(row.answers), row.prediction) for row in rows.itertuples()]


def judge_scores(rows: pd.DataFrame, forest: Forest | None = None) -> pd.Series:
    """The built-in judge's score for each row. As in `qa.judge`, an exact match scores 1."""
    losses = rows[rows["em"] == 0]
    scores = pd.Series([verdict.score for verdict in built_in.decide(cases(losses), forest)], losses.index)
    return scores.reindex(rows.index, fill_value=1.0)


def agreement(rows: pd.DataFrame, accepts: pd.Series, by: str | list[str] = "source") -> pd.DataFrame:
    """How often a judge's verdicts equal the people's, and Cohen's kappa, which discounts agreement by chance."""
    verdicts = rows.assign(accepts=accepts, agrees=lambda rows: rows["accepts"] == rows["accepted"])
    shares = verdicts.groupby(by)[["accepted", "accepts", "agrees"]].mean()
    chance = shares["accepted"] * shares["accepts"] + (1 - shares["accepted"]) * (1 - shares["accepts"])
    return pd.DataFrame({"agreement": shares["agrees"], "kappa": (shares["agrees"] - chance) / (1 - chance)})
