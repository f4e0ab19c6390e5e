"""Fit data/grounding.json, and cross-validate it. RAGTruth's QA test set is never read here.

    python -m benchmarks.grounding_fit [words | entailment]

The entailment model takes about a quarter of an hour. `words` also sets the bounds for a gold's support.
"""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.grounding_data import FOLDS, NLI, QA, as_results, is_marked, labelled, planted_golds
from qa_lab.core import roles
from qa_lab.core.protocol import Array
from qa_lab.results.text_read import text_read
from qa_lab.scorers.grounding.claims import claims_of
from qa_lab.scorers.grounding.entailment import Entailment
from qa_lab.scorers.grounding.support import FILE, findings, support_for_gold

# The other kinds of answer are many times as many, and should steady the fit without taking it over.
WEIGHTS = {QA: 1, "qa-feedback": 0.2, "ragtruth-summary": 0.2}
FAULTY_SHARE = 0.2  # of a system's answers, as assumed in choosing the line; the labelled ones are richer in faults
# Of the golds beside another question's passages, the shares that fall below each bound. People's golds are further
# from their own passages' words than the planted ones are, so the first is kept low.
BELOW_BOUNDS = {"absent": 0.8, "present": 0.98}


def sentences(rows: pd.DataFrame, model: Entailment | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each claim's measures, and what else is known of it. The index is that of its answer."""
    results, measures, facts = as_results(rows), [], []
    for at, row in zip(rows.index, roles.records(results, results.columns), strict=True):
        found = findings(claims_of(row), text_read(row), row["question"])
        if model and found:
            model.add_measures(found, text_read(row))
        for each in found:
            measures.append(each.measures)
            facts.append((at, is_marked(each.claim.span, rows["unsupported"].loc[at]), bool(each.conflict)))
    known = pd.DataFrame(facts, columns=["answer", "marked", "conflict"]).set_index("answer")
    return pd.DataFrame(measures, known.index, dtype=float), known.join(rows[["source", "fold"]])


def fit(measures: pd.DataFrame, known: pd.DataFrame) -> Array:
    """Each source has its own intercept, so that how often it is faulty teaches nothing."""
    sources = 3.0 * pd.get_dummies(known["source"])
    model = LogisticRegression(max_iter=1000)
    model.fit(np.hstack([measures, sources]), known["marked"], known["source"].map(WEIGHTS))
    return model.coef_[0, : measures.shape[1]]


def held_out(measures: pd.DataFrame, known: pd.DataFrame, by: str) -> pd.Series:
    doubt = np.zeros(len(known))
    for part in known[by].unique():
        out = known[by].eq(part).to_numpy()
        doubt[out] = measures[out] @ fit(measures[~out], known[~out])
    return pd.Series(doubt, known.index)


def by_answer(values: pd.Series, rows: pd.DataFrame) -> pd.Series:
    return values.astype(float).groupby(level=0).max().reindex(rows.index, fill_value=0)


def best_line(doubt: pd.Series, conflicts: pd.Series, faulty: pd.Series) -> tuple[float, float]:
    """The middle of the best stretch of lines, since a few answers move the best single one. And its F1."""
    weights = np.where(faulty, FAULTY_SHARE / faulty.mean(), (1 - FAULTY_SHARE) / (1 - faulty.mean()))
    lines = np.arange(0, 8, 0.05)
    f1s = [f1_score(faulty, (doubt > line) | (conflicts > 0), sample_weight=weights) for line in lines]
    best = np.convolve(f1s, np.ones(13), "same").argmax()
    return lines[best], f1s[best]


def gold_bounds(weights: dict[str, float]) -> dict[str, float]:
    planted = planted_golds(labelled(QA)).query("not own")
    support = pd.Series(
        support_for_gold(gold, "\n\n".join(passages), question, weights)
        for [gold], passages, question in planted[["answers", "passages", "question"]].to_numpy()
    )
    return {name: round(float(support.quantile(share)), 2) for name, share in BELOW_BOUNDS.items()}


def main(name: str = "words") -> None:
    rows = labelled(*WEIGHTS)
    measures, known = sentences(rows, Entailment(NLI) if name == "entailment" else None)
    for by, title in {"fold": f"{FOLDS} folds", "source": "fitted on the other sources"}.items():
        doubt = by_answer(held_out(measures, known, by), rows)
        aucs = {source: roc_auc_score(own["faulty"], doubt[own.index]) for source, own in rows.groupby("source")}
        print(f"AUC by answer, {title}:", pd.Series(aucs).round(3).to_dict())
    answers = rows[rows["source"] == QA]
    doubt, conflicts = (by_answer(each, answers) for each in (held_out(measures, known, "fold"), known["conflict"]))
    line, f1 = best_line(doubt, conflicts, answers["faulty"])
    print(f"Cross-validated F1 on {QA}, if {FAULTY_SHARE:.0%} of answers are faulty: {f1:.3f}")
    weights = dict(zip(["bias", *measures], np.round([-line, *fit(measures, known)], 2).tolist(), strict=True))
    fitted = (
        json.loads(FILE.read_bytes()) | {name: weights} | ({"gold": gold_bounds(weights)} if name == "words" else {})
    )
    FILE.write_text(json.dumps(fitted, indent=1) + "\n")
    print(fitted)


if __name__ == "__main__":
    main(*sys.argv[1:])
