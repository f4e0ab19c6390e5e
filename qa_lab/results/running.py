"""Get answers from whatever the user calls a model, keeping finished work if the run stops."""

import inspect
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from filelock import Timeout
from tqdm import tqdm

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Answer, Example, Model, Unanswered
from qa_lab.core.writing import lock_on
from qa_lab.formats.answers import as_answer
from qa_lab.formats.passages import read_passages
from qa_lab.results.saved_answers import SavedAnswers

SHOW_PROGRESS_FROM = 1000  # questions; a smaller run shows its bar only once it has proved slow
WORTH_KEEPING_SECONDS = 5


class FunctionModel:
    """A `function(question, context)`, or a `function(question)` that needs no passage or fetches its own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)
        self.reads_context = _takes_two_arguments(function)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        return map(partial(_attempt, self, keep_going=False), examples)

    def ask(self, example: Example) -> Answer:
        arguments = (example.question, example.context) if self.reads_context else (example.question,)
        returned = self.function(*arguments)
        if returned is None:
            return Unanswered(example.id)
        if isinstance(returned, Answer):
            return replace(returned, id=example.id)
        return as_answer(example.id, {"prediction": returned})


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


def run(
    model: Model,
    examples: Sequence[Example],
    name: str,
    save: PathLike | None = None,
    *,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Answer]:
    """An answer for each example, in order. With `save`, each goes to that file, and those already there are reused."""
    if not isinstance(workers, int) or workers < 1:
        raise InputError(f"Expected workers to be a whole number, 1 or more. Received: {workers!r}")
    by_id = {example.id: example for example in examples}
    file_at = partial(SavedAnswers, name=name, identity=getattr(model, "identity", None), examples=by_id)
    saved = None if save is None else file_at(in_home(save))
    with ExitStack() as stack:
        if saved:
            _wait_for_other_runs(saved, stack)
        answers = saved.resume() if saved else {}
        remaining = [example for example in by_id.values() if example.id not in answers]
        delay, began = 2 if len(remaining) >= SHOW_PROGRESS_FROM else 30, time.monotonic()
        bar = stack.enter_context(tqdm(desc=name, total=len(by_id), initial=len(answers), delay=delay, leave=False))
        try:
            for answer in stack.enter_context(closing(_answers(model, remaining, workers, keep_going))):
                if not isinstance(answer, Answer) or answer.id not in by_id:
                    raise InputError(f"Expected {name} to yield a qa.Answer with an example's id. Received: {answer!r}")
                is_repeat, answers[answer.id] = answer.id in answers, _tidied(answer)
                if saved and not is_repeat:
                    saved.append([answers[answer.id]])
                bar.update()
        except BaseException as stop:
            slow = isinstance(stop, KeyboardInterrupt) or time.monotonic() - began > WORTH_KEEPING_SECONDS
            if answers and not saved and slow:
                file_name = re.sub(r"[^\w.+-]", "_", name)
                saved = file_at(in_home(f"unfinished-{file_name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"))
                saved.append(answers.values())
            if answers and saved:
                notice(
                    f"Stopped after {counted(len(answers), 'answer')}. "
                    f"To go on from there, pass save={str(saved.path)!r}"
                )
            raise
    return [answers.get(example.id) or Unanswered(example.id) for example in examples]


def _wait_for_other_runs(saved: SavedAnswers, stack: ExitStack) -> None:
    lock = lock_on(saved.path)
    try:
        stack.enter_context(lock.acquire(timeout=0))
    except Timeout:
        notice(f"Waiting for another run that is saving to {saved.path.name}")
        stack.enter_context(lock)


def _answers(
    model: Model, examples: Sequence[Example], workers: int, keep_going: bool
) -> Generator[Answer, None, None]:
    attempt = partial(_attempt, model, keep_going=keep_going)
    if workers > 1:
        yield from _concurrently(attempt, examples, workers)
    elif keep_going:
        yield from map(attempt, examples)
    elif examples:
        yield from model.predict(examples)


def _concurrently(ask: Callable[[Example], Answer], examples: Sequence[Example], workers: int) -> Iterator[Answer]:
    """After a failure no new call starts, but those under way are paid for, so their answers are still given."""
    pool, failure = ThreadPoolExecutor(workers), None
    try:
        calls = [pool.submit(ask, example) for example in examples]
        for call in as_completed(calls):
            if call.cancelled():
                continue
            if call.exception() is None:
                yield call.result()
            elif failure is None:
                failure = call.exception()
                for waiting in calls:
                    waiting.cancel()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failure is not None:
        raise failure


def _attempt(model: Model, example: Example, *, keep_going: bool) -> Answer:
    try:
        if isinstance(model, FunctionModel):
            return model.ask(example)
        return next(iter(model.predict([example])), Unanswered(example.id))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if keep_going:
            return Unanswered(example.id, extras={"error": cause})
        raise InputError(f"{model.name} failed on question {example.id} ({example.question!r}): {cause}") from error


def _tidied(answer: Answer) -> Answer:
    """A user's own `qa.Answer` may have None for its text, and plain texts for its passages."""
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
