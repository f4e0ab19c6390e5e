"""A JSON Lines file of a running system's answers, appended to as they come, to resume from.

Format 1's lines have no `format`, `identity`, `passages`, `extras` or `failed`.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Answer, Example, Unanswered, content_hash
from qa_lab.core.writing import writing_to

SAVED_ANSWERS_FORMAT = 2
_OPENING = f'{{"format": {SAVED_ANSWERS_FORMAT}, "identity": '.encode()


@dataclass(frozen=True)
class SavedAnswers:
    path: Path
    name: str
    identity: str | None  # of the model's weights or code, and its options, where that can be known

    def resume(self, examples: Mapping[str, Example]) -> dict[str, Answer]:
        """The answers to reuse. Failed questions are left out, so that they are asked again."""
        with writing_to(self.path):
            content = self.path.read_bytes() if self.path.exists() else b""
            whole = _without_half_line(content)
            try:
                lines = [self._checked(json.loads(line), examples) for line in whole.splitlines() if line.strip()]
                lines = [line for line in lines if line["id"] in examples and not line.get("failed")]
                answers = {line["id"]: _answer(line) for line in lines}
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{self.path} doesn't hold saved answers of {self.name} on this data ({error}), "
                    "so it was left as it is. Choose another file."
                ) from error
            with self.path.open("ab") as file:
                os.truncate(self.path, len(whole))
                file.write(b"\n" if whole and not whole.endswith(b"\n") else b"")
        if answers and not (self.identity and all(line.get("identity") for line in lines)):
            notice(
                f"Reusing {counted(len(answers), 'answer')} from {self.path.name}. "
                "There is no telling whether the model has changed: if it has, delete the file."
            )
        return answers

    def append(self, answers: Iterable[Answer], examples: Mapping[str, Example]) -> None:
        lines = (self._line(answer, examples[answer.id]) for answer in answers)
        with writing_to(self.path), self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(line, default=_plain) + "\n" for line in lines)

    def _line(self, answer: Answer, example: Example) -> dict[str, Any]:
        line: dict[str, Any] = {
            "format": SAVED_ANSWERS_FORMAT,
            "identity": self.identity,
            "model": self.name,
            "id": answer.id,
            "content": content_hash(example.context, example.question),
            "prediction": None if isinstance(answer, Unanswered) else answer.text,
            "start": answer.start,
            "confidence": answer.confidence,
            "alternatives": answer.alternatives,
            "no_answer": answer.no_answer,
        }
        if answer.passages is not None:
            line["passages"] = answer.passages
        if answer.extras:
            line["extras"] = dict(answer.extras)
        if isinstance(answer, Unanswered) and ("error" in answer.extras or answer.passages is None):
            line["failed"] = True
        return line

    def _checked(self, line: dict[str, Any], examples: Mapping[str, Example]) -> dict[str, Any]:
        if not {"id", "model", "content", "prediction"} <= line.keys() or "uid" in line:
            raise ValueError("it is another kind of file")
        if line.get("format", 1) > SAVED_ANSWERS_FORMAT:
            raise ValueError(f"it has format {line['format']}, from a newer qa_lab")
        if line["model"] != self.name:
            raise ValueError(f"they are {line['model']}'s")
        if self.identity and line.get("identity") not in (None, self.identity) and not line.get("failed"):
            raise ValueError(
                "they came from other code, or other weights or options; "
                f"to keep them after a harmless edit to a function, set its attribute identity to {line['identity']!r}"
            )
        example = examples.get(line["id"])
        if example and line["content"] != content_hash(example.context, example.question):
            raise ValueError(f"question {example.id} has changed")
        return line


def _answer(line: Mapping[str, Any]) -> Answer:
    passages, extras = line.get("passages"), line.get("extras", {})
    if line["prediction"] is None:
        return Unanswered(line["id"], passages=passages, extras=extras)
    alternatives = [(text, confidence) for text, confidence in line.get("alternatives") or ()]
    start, confidence, no_answer = map(line.get, ("start", "confidence", "no_answer"))
    return Answer(line["id"], line["prediction"], start, confidence, alternatives, no_answer, passages, extras)


def _without_half_line(content: bytes) -> bytes:
    """A kill can leave half a line at the end. Alone in a file, it counts as one only if it begins as ours do."""
    before, _, last = content.rpartition(b"\n")
    try:
        json.loads(last)
    except ValueError:
        if before or _OPENING.startswith(last[: len(_OPENING)]):
            return content.removesuffix(last)
    return content


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
