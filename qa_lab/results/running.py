"""Get answers from whatever the user calls a model."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from qa_lab.core.calls import Callee, call
from qa_lab.core.folders import PathLike
from qa_lab.core.identity import identity_of
from qa_lab.core.messages import InputError, function_name
from qa_lab.core.protocol import MAY_ABSTAIN, Answer, Example, Model, Unanswered
from qa_lab.formats.answers import as_answer
from qa_lab.formats.passages import read_passages


class FunctionModel:
    """A `function(question, context)`, or a `function(question)` that needs no passage or fetches its own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, function_name(function)
        self.reads_context = _takes_two_arguments(function)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for id_, context, question in examples:
            returned = self.function(question, context) if self.reads_context else self.function(question)
            yield (
                replace(returned, id=id_) if isinstance(returned, Answer) else as_answer(id_, {"prediction": returned})
            )


def is_runnable(model: Any) -> bool:
    return isinstance(model, Model) or callable(model)


def as_model(model: Any) -> Model:
    if hasattr(model, "trainable_variables"):
        raise InputError("Expected a trained model from qa.load_model or qa.train. Received: a bare Keras network")
    if not is_runnable(model):
        raise InputError(
            f"Expected a model from qa.load_model, or a function(question, context). Received: {type(model).__name__}"
        )
    return model if isinstance(model, Model) else FunctionModel(model)


def suited_to(model: Any, *tables: pd.DataFrame) -> Any:
    """The model, free to abstain if these rows have an unanswerable question, or come from a run that had one."""
    if hasattr(model, "for_unanswerable"):
        for rows in tables:
            if any(golds == [] for golds in rows.get("answers", ())) or (
                MAY_ABSTAIN in rows and rows[MAY_ABSTAIN].any()
            ):
                return model.for_unanswerable()
    return model


def run(
    model: Model,
    examples: Sequence[Example],
    name: str,
    save: PathLike | None = None,
    *,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Answer]:
    """An answer for each example, in order. The options are those of `evaluate`."""
    return call(callee_of(model, name), examples, save, workers=workers, keep_going=keep_going)


def callee_of(model: Model, name: str) -> Callee:
    def ask(batch: Sequence[Example]) -> Iterator[Answer]:
        return (_tidied(answer, name) for answer in model.predict(batch))

    def identity() -> str | None:
        return identity_of(model.function) if isinstance(model, FunctionModel) else getattr(model, "identity", None)

    return Callee(name, ask, not isinstance(model, FunctionModel), identity)


def _tidied(answer: Answer, name: str) -> Answer:
    """A user's own `qa.Answer` may have None for its text, and plain texts for its passages."""
    if not isinstance(answer, Answer):
        raise InputError(f"Expected {name} to yield a qa.Answer with an example's id. Received: {answer!r}")
    if answer.passages is not None:
        answer = replace(answer, passages=read_passages(answer.passages))
    return Unanswered(answer.id, passages=answer.passages, extras=answer.extras) if answer.text is None else answer


def _takes_two_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("question", "context")
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature
        pass
    return True
