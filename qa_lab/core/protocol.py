"""What a model must offer to be analysed. Offsets count code points, and ends are exclusive."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypedDict, runtime_checkable

from numpy.typing import NDArray

from qa_lab.core.messages import InputError

Span = tuple[int, int]
Array = NDArray[Any]
Axis = Literal["passage", "question", "answer"]
MAY_ABSTAIN = "may_abstain"  # an outcome that a reader records, so that it is run alike on any part of its results


class Example(NamedTuple):
    """What a model is shown. It never sees the gold answers. With no passage, `context` is empty."""

    id: str
    context: str
    question: str


def content_hash(context: str, question: str) -> str:
    """What saved answers and tags keep, to know which question they are about."""
    return hashlib.sha256(json.dumps([context, question]).encode()).hexdigest()[:16]


class Retrieved(TypedDict):
    """A passage that a system fetched, or should have. A text, title or id that it doesn't have is empty."""

    text: str
    title: str
    id: str
    score: float | None
    has_answer: NotRequired[bool | None]  # whether it holds a gold, where the retriever's own file says


def plain_passage(text: str) -> Retrieved:
    return Retrieved(text=text, title="", id="", score=None)


@dataclass(frozen=True)
class Answer:
    """A model's answer to the example `id`. An empty text abstains."""

    id: str
    text: str
    start: int | None = None
    confidence: float | None = None
    alternatives: Sequence[tuple[str, float]] = ()  # runners-up, as (text, confidence), best first
    no_answer: float | None = None
    passages: Sequence[Retrieved] | None = None  # what a system that retrieves read, best first
    extras: Mapping[str, Any] = field(default_factory=dict, hash=False)  # further outcomes, such as latency


@dataclass(frozen=True)
class Unanswered(Answer):
    """The system returned None, or failed. That is no abstention, so it never scores."""

    text: str = ""


@runtime_checkable
class Model(Protocol):
    """A model may also have `identity`, a text that changes whenever its weights or options do,
    `trained_on(data)`, which counts the rows of a dataset that it is known to have been trained on, and
    `for_unanswerable()`, which gives the model to run on data in which some questions have no answer.
    """

    name: str

    def predict(self, examples: Sequence[Example]) -> Iterable[Answer]:
        """One answer an example, in any order. Yield them, and progress can be shown and saved."""


@runtime_checkable
class Weigher(Model, Protocol):
    """A model that always gives one input the same answer, and can say how likely it finds any answer."""

    def likelihoods(self, examples: Sequence[Example], answers: Sequence[str]) -> Sequence[float]:
        """For each example, the probability of the answer in the same place."""


@dataclass(frozen=True)
class AttentionMap:
    """Weights from the tokens of `rows` to those of `columns`. With no `rows`, a single row."""

    name: str
    values: Array
    rows: Axis | None
    columns: Axis
    layer: int | None = None
    head: int | None = None


@dataclass(frozen=True)
class Explanation:
    """The inside of a model on one example. Distributions have an entry for each passage token that it read."""

    answer: Answer
    passage_tokens: Sequence[Span]
    question_tokens: Sequence[Span]
    start: Array | None  # a model that writes its answer has neither
    end: Array | None
    maps: Sequence[AttentionMap]
    passage_saliency: Array | None = None
    question_saliency: Array | None = None
    answer_tokens: Sequence[Span] = ()  # for a map whose rows are the answer


@runtime_checkable
class Explainer(Protocol):
    name: str

    def explain(self, example: Example) -> Explanation: ...


def as_explainer(model: Any) -> Explainer:
    if not isinstance(model, Explainer):
        raise InputError(
            f"Expected a model with attention to show, from qa.load_model. Received: {type(model).__name__}"
        )
    return model
