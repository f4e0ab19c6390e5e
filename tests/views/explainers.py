"""Models for the attention tests, with the awkward sides of real ones and none of their weight."""

from dataclasses import replace

import numpy as np

from qa_lab.core.protocol import Answer, AttentionMap
from tests.helpers import Matcher


class Signed(Matcher):
    """It also has a raw similarity, of 1 between equal words and -5 between the rest, in two layers of two heads."""

    def explain(self, example):
        explanation = super().explain(example)
        similarity = 6 * explanation.maps[0].values - 5
        layered = [
            AttentionMap("raw similarity", similarity * layer * head, "passage", "question", layer, head)
            for layer in (1, 2)
            for head in (1, 2)
        ]
        return replace(explanation, maps=[*explanation.maps, *layered])


class Speller(Matcher):
    """Every letter is a token, so its token numbers mean nothing to another model."""

    def explain(self, example):
        explanation = super().explain(example)
        letters = [(at, at + 1) for at, letter in enumerate(example.context) if not letter.isspace()]
        even = np.full(len(letters), 1 / len(letters))
        return replace(explanation, passage_tokens=letters, start=even, end=even, maps=[], passage_saliency=None)


class Windowed(Matcher):
    """It reads only the last three words, and each attends faintly to the next."""

    def explain(self, example):
        whole = super().explain(example)
        maps = [
            AttentionMap("passage to question", whole.maps[0].values[-3:] / 50 + 0.01, "passage", "question", 1, 1),
            AttentionMap("self-attention", np.roll(np.eye(3), 1, axis=1) / 50, "passage", "passage", 1, 1),
        ]
        cut = {name: getattr(whole, name)[-3:] for name in ("passage_tokens", "start", "end", "passage_saliency")}
        return replace(whole, maps=maps, **cut)


class Labeller(Matcher):
    """It writes its answer, after a label."""

    def explain(self, example):
        return replace(super().explain(example), answer=Answer(example.id, "Answer: fox"))
