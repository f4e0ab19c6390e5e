"""A model's answers to the unchanged questions, kept so that a series of probes works them out once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from qa_lab.core.protocol import Answer, Example, Model

MODELS_REMEMBERED = 8


class Remembering:
    """An answer is reused only for the same weights and options, and the same passage and question."""

    def __init__(self, model: Any) -> None:
        self._model, self.name = model, model.name
        self._answers = _answers_of(type(model).__qualname__, model.name, model.identity)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        new = {example.id: example for example in examples if example not in self._answers}
        yield from (self._answers[example] for example in examples if example.id not in new)
        for answer in self._model.predict(list(new.values())) if new else ():
            yield answer  # the caller checks it before it is kept
            self._answers[new[answer.id]] = answer


def remembering(model: Model) -> Model:
    """A function, or any model with no `identity`, may have changed unseen, so it is always asked again."""
    return Remembering(model) if getattr(model, "identity", None) else model


@lru_cache(maxsize=MODELS_REMEMBERED)
def _answers_of(kind: str, name: str, identity: str) -> dict[Example, Answer]:
    return {}
