"""People's judgements of systems' answers, split by question into a part to fit on and a part held out."""

from dataclasses import replace
from functools import partial

import pandas as pd

import qa_lab as qa
from benchmarks.common import real_data
from qa_lab.core import roles
from qa_lab.core.metrics import score
from qa_lab.results.sampling import draw
from qa_lab.scorers.judge import built_in
from qa_lab.scorers.judge.forest import Forest
from qa_lab.scorers.scorer import Case

FOLDS = 4


def judgements() -> pd.DataFrame:
    """Short golds. Three questions in ten are `held_out`, and the others have a `fold` for cross-validation."""
    return _split("judgements", 3)


def graded() -> pd.DataFrame:
    """Numbers and sentences as golds. Nothing is fitted on these, and half were not read while rules were written."""
    return _split("graded", 5)


def _split(name: str, held_out_of_ten: int) -> pd.DataFrame:
    rows = pd.read_json(real_data() / "answers" / f"{name}.jsonl.gz", lines=True, dtype=False)
    numbers = pd.Series([draw(0, question) for question in rows["question"]])
    rows[["em", "f1"]] = list(map(score, rows["prediction"], rows["answers"]))
    return rows.assign(held_out=numbers % 10 < held_out_of_ten, fold=numbers // 10 % FOLDS)


def scored(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows as a results table, with the same index."""
    golds = rows["answers"].map(lambda golds: [gold for gold in golds if gold.strip()] or None)
    data = rows.drop(columns=["prediction", "system", "em", "f1"]).assign(id=rows.index.astype(str), answers=golds)
    results = qa.evaluate(data, dict(zip(data["id"], rows["prediction"], strict=True)))
    return results.set_axis(rows.index).assign(system=rows["system"])


def cases(results: pd.DataFrame) -> list[Case]:
    parts = zip(results["id"], results["question"], results["answers"], roles.final_answers(results), strict=True)
    return [Case(id_, question, tuple(golds or ()), answer) for id_, question, golds, answer in parts]


def judged(results: pd.DataFrame, forest: Forest | None = None) -> pd.DataFrame:
    return qa.judge(results, using=replace(built_in.JUDGE, score=partial(built_in.decide, forest=forest)))


def judge_scores(rows: pd.DataFrame) -> pd.Series:
    return judged(scored(rows))["judge_score"]


def agreement(rows: pd.DataFrame, accepts: pd.Series, by: str | list[str] = "source") -> pd.DataFrame:
    """The share of answers that a judge decides, how often those verdicts equal the people's, and Cohen's kappa."""
    verdicts = rows.assign(decided=accepts.notna(), accepts=accepts.astype(float))
    both = verdicts[verdicts["decided"]].assign(agrees=lambda rows: rows["accepts"] == rows["accepted"])
    shares = both.groupby(by)[["accepted", "accepts", "agrees"]].mean()
    chance = shares["accepted"] * shares["accepts"] + (1 - shares["accepted"]) * (1 - shares["accepts"])
    table = verdicts.groupby(by)["decided"].agg(answers="size", decided="mean")
    return table.assign(agreement=shares["agrees"], kappa=(shares["agrees"] - chance) / (1 - chance))
