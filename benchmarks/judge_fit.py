"""Fit the built-in judge, and write data/judge.json. It takes under a minute.

python -m benchmarks.judge_fit                    # fit on all but the held-out questions
python -m benchmarks.judge_fit --cross-validate   # compare settings without touching those questions
"""

import argparse
import json

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from benchmarks.judge_data import FOLDS, cases, judge_scores, judgements
from qa_lab.results.judging import trees
from qa_lab.results.judging.evidence import evidence
from qa_lab.results.judging.matching import compare

SETTINGS = {
    "max_iter": 150,
    "learning_rate": 0.06,
    "max_depth": 5,
    "l2_regularization": 5,
    "max_features": 0.3,
    "max_bins": 63,
    "early_stopping": False,
    "random_state": 0,
}


def measured(rows: pd.DataFrame) -> pd.DataFrame:
    """The evidence on each row that the trees would be asked about."""
    losses = rows[rows["em"] == 0]
    comparisons = zip(losses.index, map(compare, cases(losses)), strict=True)
    return pd.DataFrame.from_dict({at: evidence(each) for at, each in comparisons if each}, "index", float)


def fit(features: pd.DataFrame, rows: pd.DataFrame) -> trees.Forest:
    model = HistGradientBoostingClassifier(**SETTINGS).fit(features, rows.loc[features.index, "accepted"])
    # scikit-learn has no public way to read these trees, so the copy is checked against its predictions.
    copied = [as_tree(predictor.nodes) for (predictor,) in model._predictors]
    forest = trees.Forest(list(features.columns), round(model._baseline_prediction.item(), 4), copied)
    difference = forest.probabilities(features.to_dict("records")) - model.predict_proba(features)[:, 1]
    assert np.quantile(abs(difference), 0.999) < 0.01
    return forest


def as_tree(nodes: np.ndarray, at: int = 0) -> trees.Tree:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    threshold = round(float(node["num_threshold"]) + 1e-6, 6)  # above any value that it equals, on every machine
    return [int(node["feature_idx"]), threshold, as_tree(nodes, node["left"]), as_tree(nodes, node["right"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true")
    rows = judgements().query("not held_out")
    features = measured(rows)
    forest = fit(features, rows)
    about = {"format": trees.FORMAT, "recipe": "python -m benchmarks.judge_fit", "answers": len(features)}
    trees.FILE.write_text(json.dumps(about | forest._asdict(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
