"""How long the built-in judge takes over 10,000 chat-length answers. The limit is 10 seconds."""

import pandas as pd

import qa_lab as qa
from benchmarks.common import heading, seconds
from benchmarks.judge_data import judgements

ANSWERS, CHAT_WORDS, LIMIT_SECONDS = 10_000, 20, 10


def chat_results() -> pd.DataFrame:
    """Chat models' real answers, repeated to make up the number. Each copy is numbered, so none is found in a cache."""
    rows = judgements().query("source.str.startswith('evouna')")
    rows = rows[rows["prediction"].str.split().str.len() >= CHAT_WORDS]
    rows = rows[rows["answers"].map(lambda golds: all(map(str.strip, golds)))]
    rows = rows.sample(ANSWERS, replace=True, random_state=0, ignore_index=True)
    rows["id"] = rows.index.astype(str)
    predictions = dict(zip(rows["id"], rows["prediction"] + " #" + rows["id"], strict=True))
    return qa.evaluate(rows[["id", "question", "answers"]], predictions)


if __name__ == "__main__":
    results = chat_results()
    heading("The built-in judge")
    words = results["prediction"].str.split().str.len().mean()
    took = seconds(lambda: qa.judge(results))
    print(f"{len(results):,} answers of {words:.0f} words on average: {took:.1f} s (limit {LIMIT_SECONDS} s)")
