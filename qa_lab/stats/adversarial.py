"""Results on Adversarial SQuAD (Jia and Liang, 2017), whose added questions have ids like `<original id>-high-conf`."""

from typing import NamedTuple

import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.results.rows import as_rows


class Attacked(NamedTuple):
    before: pd.DataFrame  # the original questions that have an adversarial version
    after: pd.DataFrame  # each one's worst version by F1, under the original's id
    benchmark: pd.DataFrame  # what the benchmark averages: `after`, plus the originals that have no such version


def split_adversarial(results: pd.DataFrame) -> Attacked:
    """Pair each adversarial question with its original, and pick the rows that the benchmark averages."""
    results = as_rows(results)
    original_ids = results["id"].str.replace(r"-.*", "", regex=True)
    originals = results[results["id"] == original_ids]
    attacks = results.assign(id=original_ids)[(results["id"] != original_ids) & original_ids.isin(originals["id"])]
    if attacks.empty:
        raise InputError(
            "Expected results on Adversarial SQuAD, with original questions and their variants. Received: no such pair"
        )
    worst = attacks.sort_values("f1", kind="stable").drop_duplicates("id").sort_index()
    attacked = originals["id"].isin(worst["id"])
    return Attacked(originals[attacked], worst, pd.concat([worst, originals[~attacked]]))
