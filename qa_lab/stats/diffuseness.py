"""How widely a model spreads its attention."""

import numpy as np
import pandas as pd
from scipy.special import entr

from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.formats.datasets import examples_of
from qa_lab.results.reading import as_read
from qa_lab.results.rows import as_rows


def attention_entropy(model: Explainer, rows: pd.DataFrame) -> pd.DataFrame:
    """For each question and attention map: 0 if every word attends to one word, 1 if evenly to all.

    It is the mean over the map's rows, layers and heads, each row rescaled to sum to 1.
    For a system that retrieves, the model is given the passages that were retrieved.
    """
    rows, entropies = as_read(as_rows(rows, ("id", "context", "question"))), []
    readable = rows[rows["context"].ne("")]
    if len(readable) < len(rows):
        if readable.empty:
            raise InputError("Attention needs a passage to read. Received: questions that have none")
        notice(f"Left out {counted(len(rows) - len(readable), 'question')} with no passage to attend to")
    for example in examples_of(readable):
        by_name: dict[str, list[float]] = {}
        for attention in as_explainer(model).explain(example).maps:
            weights = np.atleast_2d(attention.values).astype(float) + 1e-30
            if attention.name != "raw similarity":
                entropy = entr(weights / weights.sum(axis=1, keepdims=True)).sum(axis=1).mean()
                by_name.setdefault(attention.name, []).append(entropy / np.log(max(weights.shape[1], 2)))
        entropies.append({name: np.mean(values) for name, values in by_name.items()})
    return pd.DataFrame(entropies, pd.Index(readable["id"]))
