"""Get answers from whatever the user calls a model, keeping finished work if the run stops."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Answer, Example, Model
from qa_lab.core.writing import write_atomically
from qa_lab.formats.datasets import content_hash
from qa_lab.formats.predictions import as_answer

SHOW_PROGRESS_FROM = 1000  # questions; a smaller run shows its bar only once it has proved slow
WORTH_KEEPING_SECONDS = 5


class FunctionModel:
    def __init__(self, function: Callable[[str, str], Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for example in examples:
            try:
                returned = self.function(example.question, example.context)
                is_answer = isinstance(returned, Answer)
                yield replace(returned, id=example.id) if is_answer else as_answer(example.id, {"prediction": returned})
            except Exception as error:
                raise InputError(
                    f"{self.name} failed on question {example.id} ({example.question!r}): "
                    f"{type(error).__name__}: {error}"
                ) from error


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


def default_name(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        return Path(Path(model).name.removesuffix(".gz")).stem
    return as_model(model).name if is_runnable(model) else "predictions"


def run(model: Model, examples: Sequence[Example], name: str, save: PathLike | None = None) -> dict[str, Answer]:
    """With `save`, each answer is appended to that file as it comes, and those already there are reused."""
    by_id = {example.id: example for example in examples}
    path = None if save is None else in_home(save)
    answers = {} if path is None else _saved_answers(path, by_id, name)
    remaining = [example for example in examples if example.id not in answers]
    delay, began = 2 if len(remaining) >= SHOW_PROGRESS_FROM else 30, time.monotonic()
    try:
        with ExitStack() as stack:
            bar = stack.enter_context(
                tqdm(desc=name, total=len(examples), initial=len(answers), delay=delay, leave=False)
            )
            file = None if path is None else stack.enter_context(path.open("a", buffering=1, encoding="utf-8"))
            for answer in model.predict(remaining) if remaining else ():
                if not isinstance(answer, Answer) or answer.id not in by_id:
                    raise InputError(f"Expected {name} to yield a qa.Answer with an example's id. Received: {answer!r}")
                answers[answer.id] = answer
                if file:
                    file.write(_line(answer, by_id[answer.id], name))
                bar.update()
    except BaseException as stop:
        slow = isinstance(stop, KeyboardInterrupt) or time.monotonic() - began > WORTH_KEEPING_SECONDS
        if answers and path is None and slow:
            file_name = re.sub(r"[^\w.+-]", "_", name)
            path = in_home(f"unfinished-{file_name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl")
            write_atomically(path, "".join(_line(answer, by_id[id_], name) for id_, answer in answers.items()).encode())
        if answers and path is not None:
            notice(f"Stopped after {counted(len(answers), 'answer')}. To go on from there, pass save={str(path)!r}")
        raise
    return answers


def _line(answer: Answer, example: Example, name: str) -> str:
    fields = asdict(answer) | {"model": name, "content": content_hash(example.context, example.question)}
    fields["prediction"] = fields.pop("text")
    return json.dumps(fields, default=float) + "\n"


def _saved_answers(path: Path, examples: Mapping[str, Example], name: str) -> dict[str, Answer]:
    path.parent.mkdir(parents=True, exist_ok=True)
    *lines, unfinished = (path.read_bytes() if path.exists() else b"").split(b"\n")
    answers = {}
    try:
        if not b'{"id": "'.startswith(unfinished[:8]):
            raise ValueError("unexpected text")
        for saved in map(json.loads, lines):
            example = examples.get(saved["id"])
            if saved["model"] != name:
                raise ValueError(f"they are {saved['model']}'s")
            if example and saved["content"] != content_hash(example.context, example.question):
                raise ValueError(f"question {example.id} has changed")
            if example:
                answers[example.id] = as_answer(example.id, saved)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} doesn't hold saved answers of {name} on this data ({error}). Choose another file."
        ) from error
    if unfinished:  # half a line, left by a kill
        os.truncate(path, path.stat().st_size - len(unfinished))
    if answers:
        notice(f"Reusing {counted(len(answers), 'answer')} from {path.name}. Delete it if the model has changed.")
    return answers
