"""Fit the built-in judge, and write data/judge.json. It takes under a minute.

python -m benchmarks.judge_fit                        # fit on all but the held-out questions
python -m benchmarks.judge_fit --cross-validate fold  # compare settings without touching those questions
"""

import argparse
import json

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from benchmarks.judge_data import agreement, cases, judged, judgements, scored
from qa_lab.scorers.judge.forest import FILE, Forest, Tree, evidence
from qa_lab.scorers.judge.matching import compare

SETTINGS = {
    "max_iter": 250,
    "learning_rate": 0.05,
    "max_depth": 4,
    "l2_regularization": 5,
    "max_features": 0.3,
    "max_bins": 63,
    "early_stopping": False,
    "random_state": 0,
}
# More of the gold never counts against an answer, nor a rival number for it. That keeps quirks of the data out.
HELPS = (
    "found found_new found_exactly found_beyond_question found_first found_last in_gold in_any_gold likeness "
    "part_likeness contains contained in_period"
)
HURTS = "missing_count negation replaced"
DIRECTIONS = dict.fromkeys(HELPS.split(), 1) | dict.fromkeys(HURTS.split(), -1)
# Two sources are lopsided, 15% and 83% accepted. Weighting their rejections makes it matter less which a row is from.
REJECTION_WEIGHTS = {"efficientqa": 0.5, "squad-spans": 2.0}


def measured(rows: pd.DataFrame) -> pd.DataFrame:
    """The evidence on each row that the trees would be asked about."""
    losses = rows[rows["em"] == 0]
    comparisons = zip(losses.index, map(compare, cases(losses)), strict=True)
    return pd.DataFrame.from_dict({at: evidence(each) for at, each in comparisons if each}, "index", float)


def fit(features: pd.DataFrame, rows: pd.DataFrame) -> Forest:
    rows = rows.loc[features.index]
    weights = np.where(rows["accepted"], 1.0, rows["source"].map(REJECTION_WEIGHTS).fillna(1.0))
    model = HistGradientBoostingClassifier(**SETTINGS, monotonic_cst=DIRECTIONS)
    model.fit(features, rows["accepted"], sample_weight=weights)
    # scikit-learn has no public way to read these trees, so the copy is checked against its predictions.
    copied = [as_tree(predictor.nodes) for (predictor,) in model._predictors]
    forest = Forest(list(features.columns), round(model._baseline_prediction.item(), 4), copied)
    difference = forest.probabilities(features.to_dict("records")) - model.predict_proba(features)[:, 1]
    assert np.quantile(abs(difference), 0.999) < 0.01
    return forest


def as_tree(nodes: np.ndarray, at: int = 0) -> Tree:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    threshold = round(float(node["num_threshold"]) + 1e-6, 6)  # above any value that it equals, on every machine
    return [int(node["feature_idx"]), threshold, as_tree(nodes, node["left"]), as_tree(nodes, node["right"])]


def cross_validated(features: pd.DataFrame, rows: pd.DataFrame, by: str) -> pd.Series:
    """Each row's verdict from trees that were fitted without its fold, or its source."""
    parts = (part for _, part in rows.groupby(by))
    return pd.concat(judged(part, fit(features.drop(part.index, errors="ignore"), rows)) for part in parts)[
        "judge_correct"
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cross-validate", choices=("fold", "source"))
    by = parser.parse_args().cross_validate
    rows = scored(judgements().query("not held_out"))
    features = measured(rows)
    if by:
        print(agreement(rows, cross_validated(features, rows, by)).round(3))
        return
    about = {"format": 1, "recipe": "python -m benchmarks.judge_fit", "answers": len(features)}
    FILE.write_text(json.dumps(about | fit(features, rows)._asdict(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
