"""No-answer scores that come apart from the predictions, and a threshold on them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Unanswered
from qa_lab.formats.predictions import load_no_answer_scores


def with_no_answer_scores(answers: Mapping[str, Answer], source: PathLike | Mapping[str, float]) -> dict[str, Answer]:
    scores = load_no_answer_scores(source)
    if len(without := [id_ for id_ in answers if id_ not in scores]) == len(answers):
        raise InputError(
            f"The no-answer scores and the predictions have no id in common. They have {some_of(scores, 3)}."
        )
    if without:
        notice(f"No no-answer score for {counted(len(without), 'prediction')} ({some_of(without)})")
    return {id_: replace(answer, no_answer=scores.get(id_, answer.no_answer)) for id_, answer in answers.items()}


def with_threshold(answers: Mapping[str, Answer], threshold: float) -> dict[str, Answer]:
    if not isinstance(threshold, Real) or math.isnan(threshold):
        raise InputError(f"Expected the threshold to be a number. Received: {threshold!r}")
    if all(answer.no_answer is None for answer in answers.values()):
        raise InputError(
            "A threshold needs no-answer scores, and these answers have none. Attach them with no_answer=."
        )
    return {id_: _decided(answer, threshold) for id_, answer in answers.items()}


def _decided(answer: Answer, threshold: float) -> Answer:
    """A withheld answer becomes the first runner-up, and one that is let through stops being it."""
    if answer.no_answer is None or isinstance(answer, Unanswered):
        return answer
    texts = [(text, confidence) for text, confidence in answer.alternatives if text]
    if answer.no_answer > threshold and answer.text:
        withheld = (answer.text, answer.confidence or 0.0)
        return replace(answer, text="", start=None, confidence=None, alternatives=[withheld, *texts])
    if answer.no_answer <= threshold and not answer.text and texts:
        return replace(answer, text=texts[0][0], start=None, confidence=texts[0][1], alternatives=texts[1:])
    return answer
