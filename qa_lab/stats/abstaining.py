"""When should a model that can abstain do so?"""

import numpy as np
import pandas as pd

from qa_lab.core.metrics import score
from qa_lab.stats.confidence import _having


def no_answer_curve(results: pd.DataFrame) -> pd.DataFrame:
    """Scores if the model abstains whenever its no-answer score is above each threshold.

    Where it did abstain, its best runner-up stands in as the answer that a higher threshold would let through.
    """
    results = _having(results, "no_answer")
    rows = []
    for row in results.itertuples():
        text = row.prediction or next((text for text, _ in row.alternatives if text), "")
        rows.append((*score(text, row.answers, row.rules), score("", row.answers, row.rules)[0], row.no_answer))
    table = pd.DataFrame(rows, columns=["em", "f1", "silent", "threshold"])
    gains = table[["em", "f1"]].sub(table["silent"], axis=0).assign(answered=1).groupby(table["threshold"]).sum()
    gains.loc[-np.inf] = 0
    curve = gains.sort_index().cumsum() / len(table)
    curve[["em", "f1"]] += table["silent"].mean()
    return curve
