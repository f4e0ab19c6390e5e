"""The scores that go into a run's record, from 0 to 100."""

import numpy as np
import pandas as pd

from qa_lab.core.intervals import score_interval
from qa_lab.core.metrics import score
from qa_lab.formats.datasets import examples_of
from qa_lab.models.decoding import DECODERS, decode
from qa_lab.models.predictor import Predictor


def measure(model: Predictor, data: pd.DataFrame) -> dict[str, dict[str, float]]:
    """EM and F1 with their intervals under each decoder, from one pass through the network."""
    examples, rows = examples_of(data), list(zip(data["answers"], data["rules"], strict=True))
    scores = np.zeros((len(DECODERS), 2, len(data)))
    for position, tokens, start, end in model.distributions(examples):
        for decoder_scores, decoder in zip(scores, DECODERS, strict=True):
            decoder_scores[:, position] = score(
                decode(examples[position], tokens, start, end, decoder).text, *rows[position]
            )
    passages = pd.factorize(data["context"])[0]
    return {
        decoder: {
            name + suffix: round(100 * value, 3)
            for name, values in zip(("em", "f1"), decoder_scores, strict=True)
            for suffix, value in zip(("", "_low", "_high"), score_interval(values, passages), strict=True)
        }
        for decoder, decoder_scores in zip(DECODERS, scores, strict=True)
    }
