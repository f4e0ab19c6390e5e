"""The scores that go into a run's record, from 0 to 100."""

import numpy as np
import pandas as pd

from qa_lab.corpus.datasets import examples_of
from qa_lab.corpus.intervals import score_interval
from qa_lab.corpus.metrics import score
from qa_lab.models.decoding import DECODERS
from qa_lab.models.predictor import Predictor


def measure(model: Predictor, data: pd.DataFrame) -> dict[str, float]:
    predicted = {answer.id: answer.text for answer in model.predict(examples_of(data))}
    scores = np.array([score(predicted[row.id], row.answers, row.rules) for row in data.itertuples()])
    passages = pd.factorize(data["context"])[0]
    return {
        name + suffix: round(100 * value, 3)
        for name, column in zip(("em", "f1"), scores.T, strict=True)
        for suffix, value in zip(("", "_low", "_high"), score_interval(column, passages), strict=True)
    }


def measure_decoders(model: Predictor, data: pd.DataFrame) -> dict[str, object]:
    chosen, scores = model.decoder, {}
    for model.decoder in DECODERS:
        scores[model.decoder] = measure(model, data)
    model.decoder = chosen
    return {"questions": len(data), **scores}
