"""The scores that go into a run's record, from 0 to 100."""

from collections.abc import Iterator
from copy import copy

import pandas as pd

from qa_lab.core.intervals import score_interval
from qa_lab.core.metrics import score
from qa_lab.core.protocol import Answer
from qa_lab.formats.datasets import examples_of
from qa_lab.models.assembling import OwnModel
from qa_lab.models.decoding import DECODERS, decode
from qa_lab.models.transformer import TransformerReader

Scores = dict[str, dict[str, float]]  # by decoder


def measure(model: OwnModel, data: pd.DataFrame) -> Scores:
    return summarise(question_scores(model, data))


def question_scores(model: OwnModel, data: pd.DataFrame) -> pd.DataFrame:
    """Each question's EM and F1 under each decoder. It holds no text: a passage is only a number."""
    golds = dict(zip(data["id"], zip(data["answers"], data["rules"], strict=True), strict=True))
    scored: dict[str, dict[str, float]] = {id_: {} for id_ in golds}
    for decoder, answer in _answers(model, data):
        em, f1 = score(answer.text, *golds[answer.id])
        scored[answer.id] |= {f"{decoder}_em": em, f"{decoder}_f1": f1}
    questions = pd.DataFrame({"id": list(golds), "passage": pd.factorize(data["context"])[0]})
    return questions.join(pd.DataFrame(scored.values()))


def summarise(questions: pd.DataFrame) -> Scores:
    """EM and F1, with their intervals."""

    def with_bounds(decoder: str, metric: str) -> dict[str, float]:
        values = score_interval(questions[f"{decoder}_{metric}"].to_numpy(float), questions["passage"].to_numpy())
        return {metric + end: round(100 * value, 3) for end, value in zip(("", "_low", "_high"), values, strict=True)}

    decoders = [decoder for decoder in DECODERS if f"{decoder}_f1" in questions]
    return {decoder: with_bounds(decoder, "em") | with_bounds(decoder, "f1") for decoder in decoders}


def _answers(model: OwnModel, data: pd.DataFrame) -> Iterator[tuple[str, Answer]]:
    """Each decoder's answers, from one pass through the network."""
    examples = examples_of(data)
    if isinstance(model, TransformerReader):
        reader = copy(model)
        reader.abstain = not all(data["answers"])
        yield from (("span", answer) for answer in reader.predict(examples))
    else:
        for position, tokens, start, end in model.distributions(examples):
            yield from ((decoder, decode(examples[position], tokens, start, end, decoder)) for decoder in DECODERS)
