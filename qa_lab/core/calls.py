"""The one runner for systems and scorers: several calls at once, going on past failures, and keeping finished work."""

import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Self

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


class Run:
    """Calls to one callee, which may be made in rounds. Used in `with`, it keeps finished work however it is stopped.

    With `save`, each answer is appended to that file as it comes, and those already there are reused.
    The bar of progress towards `total` appears after `delay` seconds.
    """

    def __init__(self, callee: Callee, save: PathLike | None, workers: int, *, total: int, delay: float) -> None:
        if not isinstance(workers, int) or workers < 1:
            raise InputError(f"Expected workers to be a whole number, 1 or more. Received: {workers!r}")
        self._callee, self._workers, self._began = callee, workers, time.monotonic()
        self._examples: dict[str, Example] = {}
        self._answers: dict[str, Answer] = {}
        self._saved = None if save is None else SavedAnswers(in_home(save), callee.name, callee.identity())
        self._stack = ExitStack()
        if self._saved:
            lock = lock_on(self._saved.path)
            try:
                self._stack.enter_context(lock.acquire(timeout=0))
            except Timeout:
                notice(f"Waiting for another run that is saving to {self._saved.path.name}")
                self._stack.enter_context(lock)
        self._bar = self._stack.enter_context(tqdm(desc=callee.name, total=total, delay=delay, leave=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, stop: BaseException | None, trace: object) -> None:
        with self._stack:
            if stop is None or not self._answers:
                return
            slow = isinstance(stop, KeyboardInterrupt) or time.monotonic() - self._began > WORTH_KEEPING_SECONDS
            if slow and not self._saved:
                name = re.sub(r"[^\w.+-]", "_", self._callee.name)
                path = in_home(f"unfinished-{name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl")
                self._saved = SavedAnswers(path, self._callee.name, self._callee.identity())
                self._saved.append(self._answers.values(), self._examples)
            if self._saved:
                done = counted(len(self._answers), "answer")
                notice(f"Stopped after {done}. To go on from there, pass save={str(self._saved.path)!r}")

    def ask(self, examples: Sequence[Example], *, keep_going: bool = False) -> list[Answer]:
        """An answer for each example, in order. An id is asked only once."""
        new = {example.id: example for example in examples if example.id not in self._examples}
        self._examples |= new
        if self._saved and new:
            self._answers |= (kept := self._saved.resume(new))
            self._bar.update(len(kept))
        remaining = [example for example in new.values() if example.id not in self._answers]
        with closing(_answers(self._callee, remaining, self._workers, keep_going)) as answers:
            for answer in answers:
                if answer.id not in new:
                    name = self._callee.name
                    raise InputError(f"Expected {name} to answer with an example's id. Received: {answer!r}")
                if self._saved and answer.id not in self._answers:
                    self._saved.append([answer], new)
                self._answers[answer.id] = answer
                self._bar.update()
        return [self._answers.get(example.id) or Unanswered(example.id) for example in examples]


def call(
    callee: Callee,
    examples: Sequence[Example],
    save: PathLike | None = None,
    *,
    workers: int = 1,
    keep_going: bool = False,
) -> list[Answer]:
    """A run of one round."""
    total = len({example.id for example in examples})
    with Run(callee, save, workers, total=total, delay=2 if total >= SHOW_PROGRESS_FROM else 30) as run:
        return run.ask(examples, keep_going=keep_going)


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
