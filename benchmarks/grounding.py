"""The published figures for `qa.grounding`, on RAGTruth's QA test set, where nothing was fitted or chosen.

python -m benchmarks.grounding [hf:cross-encoder/nli-deberta-v3-xsmall]
"""

import random
import sys

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

import qa_lab as qa
from benchmarks.grounding_data import TEST, as_results, is_marked, labelled, planted_golds, swapped
from qa_lab.core import roles
from qa_lab.results.stages import clear_support
from qa_lab.scorers.grounding.claims import claims_of
from qa_lab.tags.correction import NEUTRAL, estimate

TRIALS, CHECKS = 4000, (25, 50, 100, 200)


def by_answer(rows: pd.DataFrame, results: pd.DataFrame) -> dict[str, float]:
    """An undecided answer counts as not flagged."""
    flagged = roles.is_flagged(results)
    precision, recall, f1, _ = precision_recall_fscore_support(rows["faulty"], flagged, average="binary")
    auc = roc_auc_score(rows["faulty"], 1 - results["grounding_score"].fillna(NEUTRAL))
    counts = {"flagged": flagged.sum(), "undecided": results["grounded"].isna().sum()}
    return counts | {"precision": precision, "recall": recall, "f1": f1, "auc": auc}


def swaps(rows: pd.DataFrame, results: pd.DataFrame, using: str | None) -> pd.DataFrame:
    """Each sound sentence, as it is and with each swap, as the whole answer to its question."""
    chance, cases = random.Random(0), []
    for row, answer in zip(rows.itertuples(), roles.records(results, results.columns), strict=True):
        for claim in claims_of(answer):
            if not is_marked(claim.span, row.unsupported):
                versions = [("untouched", claim.plain), *swapped(claim.plain, row.passages, chance)]
                cases += [(row.question, row.passages, change, text) for change, text in versions]
    table = pd.DataFrame(cases, columns=["question", "passages", "change", "prediction"])
    table["flagged"] = roles.is_flagged(qa.grounding(as_results(table), using=using))
    return table.groupby("change")["flagged"].agg(["size", "mean"])


def stages(rows: pd.DataFrame) -> dict[str, float]:
    planted = planted_golds(rows)
    absent, present = clear_support(as_results(planted))
    right = (present & planted["own"]) | (absent & ~planted["own"])
    return {"golds": len(planted), "decided": (absent | present).mean(), "rightly": right[absent | present].mean()}


def intervals(rows: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Each trial draws a log of as many questions, with all their answers, and the labels play the checker."""
    chance, answers_to = np.random.default_rng(0), list(rows.groupby("question").indices.values())
    sound, scores = 1.0 - rows["faulty"].to_numpy(), results["grounding_score"].fillna(NEUTRAL).to_numpy()
    found = []
    for _ in range(TRIALS):
        drawn = [answers_to[at] for at in chance.integers(len(answers_to), size=len(answers_to))]
        log, groups = np.concatenate(drawn), np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
        order, exact = chance.permutation(len(log)), np.zeros(len(log), bool)
        for checks in CHECKS:
            for name, judge in {"with flags": scores[log], "checks alone": np.zeros(len(log))}.items():
                _, low, high, _ = estimate(exact, judge, groups, order[:checks], sound[log[order[:checks]]])
                found.append((checks, name, low <= sound.mean() <= high, high - low))
    table = pd.DataFrame(found, columns=["checks", "by", "coverage", "width"]).pivot_table(index="checks", columns="by")
    table["narrower", ""] = 1 - table["width", "with flags"] / table["width", "checks alone"]
    return table


def main(using: str | None = None) -> None:
    rows = labelled(TEST)
    results = qa.grounding(as_results(rows), using=using)
    print("By answer", pd.Series(by_answer(rows, results)).round(3), sep="\n", flush=True)
    print("The corrected share", intervals(rows, results).round(3), sep="\n", flush=True)
    print("Flagged sentences", swaps(rows, results, using).round(3), sep="\n")
    if using is None:
        print("Planted golds", pd.Series(stages(rows)).round(3), sep="\n")
        other = labelled("ragtruth-data2txt")
        print("Texts written from tables", pd.Series(by_answer(other, qa.grounding(as_results(other)))).round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
