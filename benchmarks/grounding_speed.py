"""How long `qa.grounding` takes over 10,000 answers with three passages each. The limit is 20 seconds."""

import pandas as pd

import qa_lab as qa
from benchmarks.common import heading, seconds
from benchmarks.grounding_data import QA, as_results, labelled
from qa_lab.scorers.grounding import evidence, support

ANSWERS, LIMIT_SECONDS = 10_000, 20


def log(answers: int, passages: int) -> pd.DataFrame:
    """Real answers, each with its own three passages and then the next answers'."""
    rows = labelled(QA).sample(answers, replace=True, random_state=0, ignore_index=True)
    pooled = [passage for own in rows["passages"] for passage in own] * 2
    return as_results(rows.assign(passages=[pooled[3 * at : 3 * at + passages] for at in rows.index]))


if __name__ == "__main__":
    heading("Grounding")
    # The answers are repeated to make up the number, so the cache of sentences is taken out.
    support.read = evidence.read = evidence.read.__wrapped__
    for answers, passages in ((ANSWERS, 3), (1000, 30), (100, 300)):
        results = log(answers, passages)
        took = seconds(lambda results=results: qa.grounding(results))
        print(f"{answers:,} answers with {passages} passages each: {took:.1f} s")
    print(f"The limit for the first is {LIMIT_SECONDS} s. Each line reads as much text.")
