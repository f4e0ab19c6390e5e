"""The one runner for systems and scorers: several calls at once, going on past failures, and keeping finished work."""

import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from filelock import Timeout
from tqdm import tqdm

from qa_lab.core.failures import UnusableReply, failure_of
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Answer, Example, Unanswered
from qa_lab.core.saved_answers import SavedAnswers
from qa_lab.core.writing import lock_on

SHOW_PROGRESS_FROM = 1000  # questions; a smaller run shows its bar only once it has proved slow
WORTH_KEEPING_SECONDS = 5


@dataclass(frozen=True)
class Callee:
    name: str
    ask: Callable[[Sequence[Example]], Iterable[Answer]]
    in_batches: bool  # if not, it is asked one example at a time, so that a failure can name its question
    identity: Callable[[], str | None]  # it takes time to work out, and only a file needs it


def call(
    callee: Callee,
    examples: Sequence[Example],
    save: PathLike | None = None,
    *,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Answer]:
    """An answer for each example, in order. Examples that share an id are asked once.

    With `save`, each answer is appended to that file as it comes, and those already there are reused.
    """
    if not isinstance(workers, int) or workers < 1:
        raise InputError(f"Expected workers to be a whole number, 1 or more. Received: {workers!r}")
    by_id = {example.id: example for example in examples}
    file_at = partial(SavedAnswers, name=callee.name, examples=by_id)
    saved = None if save is None else file_at(in_home(save), identity=callee.identity())
    with ExitStack() as stack:
        if saved:
            _wait_for_other_runs(saved, stack)
        answers = saved.resume() if saved else {}
        remaining = [example for example in by_id.values() if example.id not in answers]
        delay, began = 2 if len(remaining) >= SHOW_PROGRESS_FROM else 30, time.monotonic()
        bar = tqdm(desc=callee.name, total=len(by_id), initial=len(answers), delay=delay, leave=False)
        stack.enter_context(bar)
        try:
            for answer in stack.enter_context(closing(_answers(callee, remaining, workers, keep_going))):
                if answer.id not in by_id:
                    raise InputError(f"Expected {callee.name} to answer with an example's id. Received: {answer!r}")
                if saved and answer.id not in answers:
                    saved.append([answer])
                answers[answer.id] = answer
                bar.update()
        except BaseException as stop:
            slow = isinstance(stop, KeyboardInterrupt) or time.monotonic() - began > WORTH_KEEPING_SECONDS
            if answers and not saved and slow:
                file_name = re.sub(r"[^\w.+-]", "_", callee.name)
                path = in_home(f"unfinished-{file_name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl")
                saved = file_at(path, identity=callee.identity())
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
    callee: Callee, examples: Sequence[Example], workers: int, keep_going: bool
) -> Generator[Answer, None, None]:
    attempt = partial(_attempt, callee, keep_going=keep_going)
    if workers > 1:
        yield from _concurrently(attempt, examples, workers)
    elif keep_going or not callee.in_batches:
        yield from map(attempt, examples)
    elif examples:
        yield from callee.ask(examples)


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


def _attempt(callee: Callee, example: Example, *, keep_going: bool) -> Answer:
    try:
        return next(iter(callee.ask([example])), Unanswered(example.id))
    except Exception as error:
        if keep_going or isinstance(error, UnusableReply):
            return Unanswered(example.id, extras={"error": failure_of(error)})
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{callee.name} failed on question {example.id} ({example.question!r}): {cause}") from error
