"""Results on Adversarial SQuAD (Jia and Liang, 2017), whose added questions have ids like `<original id>-high-conf`."""

from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError
from qa_lab.results.rows import as_rows, by_system
from qa_lab.stats.slices import question_means, require_scores


class Attacked(NamedTuple):
    before: pd.DataFrame  # the original questions that have an adversarial version
    after: pd.DataFrame  # each one's worst version, by the verdict and then F1, under the original's id
    benchmark: pd.DataFrame  # what the benchmark averages: `after`, plus the originals that have no such version


def split_adversarial(results: pd.DataFrame) -> Attacked:
    """Pair each adversarial question with its original, and pick the rows that the benchmark averages.

    Several systems are split one by one, and each of the three tables stacks their rows.
    """
    splits = [_split(rows) for rows in by_system(results).values()] or [_split(as_rows(results))]
    return Attacked(*map(pd.concat, zip(*splits, strict=True)))


def _original(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"-.*", "", regex=True)


def _split(rows: pd.DataFrame) -> Attacked:
    require_scores(rows)
    original_ids = _original(rows["id"])
    originals = rows[rows["id"] == original_ids]
    attacks = rows[(rows["id"] != original_ids) & original_ids.isin(originals["id"])]
    if attacks.empty:
        raise InputError(
            "Expected results on Adversarial SQuAD, with original questions and their variants. Received: no such pair"
        )
    # With repeats, a version is judged on all its samples. The worst sample would measure luck, and not the attack.
    versions = pd.DataFrame({"right": question_means(attacks, "judged"), "f1": question_means(attacks, "f1")})
    worst_first = versions.sort_values(["right", "f1"]).index.to_series()
    worst = attacks[attacks["id"].isin(worst_first[~_original(worst_first).duplicated()])]
    worst = worst.assign(id=_original(worst["id"]))
    attacked = originals["id"].isin(worst["id"])
    passages = dict(zip(originals["id"], originals.get(roles.ORIGINAL_CONTEXT, originals["context"]), strict=True))
    benchmark = pd.concat([worst, originals[~attacked]])
    benchmark[roles.ORIGINAL_CONTEXT] = benchmark["id"].map(passages).array
    return Attacked(originals[attacked], benchmark.iloc[: len(worst)].copy(), benchmark)
