"""How well the built-in judge, and three simpler rules, agree with people on the held-out questions."""

import pandas as pd

from benchmarks.judge_data import agreement, judge_scores, judgements
from qa_lab.core.metrics import normalize
from qa_lab.scorers.scorer import ACCEPT_FROM


def contains_gold(prediction: str, golds: list[str]) -> bool:
    text = " ".join(normalize(prediction))
    return any(f" {' '.join(words)} " in f" {text} " for words in map(normalize, golds) if words)


def verdicts(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "exact match": rows["em"] == 1,
        "F1 of 0.5": rows["f1"] >= 0.5,
        "containment": pd.Series(map(contains_gold, rows["prediction"], rows["answers"]), rows.index),
        "judge": judge_scores(rows) >= ACCEPT_FROM,
    }


if __name__ == "__main__":
    rows = judgements().query("held_out")
    accepted_by = verdicts(rows)
    print(
        rows.groupby("source")
        .agg(answers=("em", "size"), questions=("question", "nunique"), accepted=("accepted", "mean"))
        .round(3)
    )
    print(
        pd.concat({name: agreement(rows, accepts) for name, accepts in accepted_by.items()}, axis=1)
        .round(3)
        .to_string()
    )
    systems = rows.assign(judged=accepted_by["judge"]).query("system != ''")
    by = ["source", "system"]
    print(
        systems.groupby(by)[["em", "judged", "accepted"]]
        .mean()
        .join(agreement(systems, systems["judged"], by))
        .round(3)
    )
