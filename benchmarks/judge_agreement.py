"""How well the built-in judge agrees with people, on the held-out questions."""

import pandas as pd

from benchmarks.judge_data import agreement, graded, judged, judgements, scored
from qa_lab.core.metrics import normalize
from qa_lab.scorers.judge.built_in import is_sentence


def contains_gold(prediction: str, golds: list[str] | None) -> bool:
    text = " ".join(normalize(prediction))
    return any(f" {' '.join(words)} " in f" {text} " for words in map(normalize, golds or ()) if words)


def on_short_golds() -> pd.DataFrame:
    """Beside three simpler rules."""
    rows = judged(scored(judgements().query("held_out")))
    verdicts = {
        "exact match": rows["em"] == 1,
        "F1 of 0.5": rows["f1"] >= 0.5,
        "containment": pd.Series(map(contains_gold, rows["prediction"], rows["answers"]), rows.index),
        "judge": rows["judge_correct"],
    }
    return pd.concat({name: agreement(rows, accepts) for name, accepts in verdicts.items()})


def sort_of(gold: str) -> str:
    return "sentence" if is_sentence(gold) else "other" if pd.isna(pd.to_numeric(gold, "coerce")) else "number"


def on_numbers_and_sentences() -> pd.DataFrame:
    rows = judged(scored(graded().query("held_out")))
    return agreement(rows.assign(gold=rows["answers"].str[0].map(sort_of)), rows["judge_correct"], ["source", "gold"])


def on_refusals() -> dict[str, float]:
    rows = scored(graded().query("held_out and source == 'financebench'"))
    found, declined = rows["kind"].eq("refusal"), rows["declined"].eq(True)
    return {"refusals": int(declined.sum()), "recall": found[declined].mean(), "precision": declined[found].mean()}


if __name__ == "__main__":
    for table in (on_short_golds(), on_numbers_and_sentences(), pd.Series(on_refusals())):
        print(table.round(4).to_string())
