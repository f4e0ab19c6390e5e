"""The systems that pictures are made of: those that can be called, and those whose answers are only on record."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, system_name, to_read
from qa_lab.core.messages import InputError, named_apart, one_or_many
from qa_lab.core.protocol import Answer, Example, Explainer, Explanation, Model, Unanswered, Weigher
from qa_lab.formats.passages import joined
from qa_lab.formats.predictions import load_predictions
from qa_lab.formats.tables import Told
from qa_lab.probes.inquiry import Reliance
from qa_lab.probes.reliance import inquire, require_calls
from qa_lab.results.running import as_model, is_runnable, suited_to
from qa_lab.views.attention import pictures
from qa_lab.views.attention.pictures import RELIANCE, WORDS, Choice, Picture, Row


class NoAnswer(InputError): ...


class Source:
    """Answers on record. Where none are given, each row's own."""

    calls = 0  # that its first map takes for each row

    def __init__(self, name: str, answers: Sequence[Answer] | None = None, remarks: Sequence[str] = ()) -> None:
        self.name, self._answers, self._remarks = name, answers, remarks

    def explanation(self, row: Row) -> Explanation | None:
        return None

    def maps(self, row: Row) -> list[str]:
        return [WORDS]

    def settle(self, row: Row, wanted: str) -> str:
        """Its first map, if it lacks that one. But models that point at spans are alike, so their gaps are shown."""
        points = getattr(self.explanation(row), "start", None) is not None
        return wanted if wanted in self.maps(row) or (points and wanted != WORDS) else self.maps(row)[0]

    def picture(self, row: Row, choice: Choice) -> Picture:
        if self._answers is None:
            start = None if row["position_inferred"] else int(row["prediction_start"])
            picture = pictures.of_words(str(row["model"]), row, Answer(row["id"], row["prediction"], start))
            return replace(picture, remarks=[*picture.remarks, *self._remarks])
        own = [answer for answer in self._answers if answer.id == row["id"]]
        answer = max(own, key=lambda answer: answer.text == row.get("prediction"))  # of several samples, the row's
        picture = pictures.of_words(self.name, row, Answer(row["id"], answer.text))
        if answer.passages is None or joined(answer.passages) == row["context"]:
            return picture
        return replace(picture, values=None, remarks=["it read other passages than these"])


class Called(Source):
    """Reliance is worked out only when it is to be drawn, and only once for a row, since calls may cost money."""

    def __init__(self, model: Model, rows: pd.DataFrame, calls: int, workers: int, save: PathLike | None) -> None:
        require_calls(calls)
        self.model, self.name, self._rows = suited_to(model, rows), model.name, rows
        self.calls = 0 if isinstance(model, Explainer) else calls
        self._options: dict[str, Any] = {"calls": calls, "workers": workers, "save": save}
        self._found: dict[Example, Reliance] = {}
        self._explain = lru_cache(maxsize=4)(self._explained)

    def explanation(self, row: Row) -> Explanation | None:
        explained = self._explain(_example(row))
        return explained if isinstance(explained, Explanation) else None

    def maps(self, row: Row) -> list[str]:
        return [*pictures.map_names(explained), RELIANCE] if (explained := self.explanation(row)) else [RELIANCE]

    def picture(self, row: Row, choice: Choice) -> Picture:
        explained = self._explain(_example(row))
        if isinstance(explained, Explanation) and choice.map != RELIANCE:
            return pictures.of_attention(self.name, row, explained, choice)
        self.prepare([row])
        if isinstance((found := self._found[_example(row)]).answer, Unanswered):
            del self._found[_example(row)]  # so that it is tried again
            raise NoAnswer(f"{self.name}: {found.cautions[0]}")
        picture = pictures.of_reliance(self.name, row, found)
        return replace(picture, remarks=[*picture.remarks, explained]) if isinstance(explained, str) else picture

    def prepare(self, rows: Sequence[Row]) -> None:
        """Work out the rows' reliance together."""
        if new := {_example(row): row for row in rows if _example(row) not in self._found}:
            may_fail = not isinstance(self.model, Weigher)
            found = inquire(self.model, self._rows, list(new.values()), keep_going=may_fail, **self._options)
            self._found |= zip(new, found, strict=True)

    def _explained(self, example: Example) -> Explanation | str | None:
        """Or else why a model's attention can't be shown, which leaves its reliance."""
        try:
            return self.model.explain(example) if isinstance(self.model, Explainer) else None
        except InputError as error:
            return str(error)


def source_of(system: Any, rows: pd.DataFrame, calls: int, workers: int, save: PathLike | None) -> Source:
    if isinstance(system, Source):
        return system
    own = str(rows["model"].iloc[0]) if roles.is_results(rows) and len(rows) else ""
    if is_runnable(system):
        model = as_model(system)
        if getattr(model, "reads_context", True) or not roles.is_results(rows):
            return Called(model, rows, calls, workers, save)
        return Source(own, remarks=[f"{model.name} takes only the question. For reliance, give the reader inside it"])
    if system is None and not roles.is_results(rows):
        raise InputError("Expected a system, or rows of a results table, which hold its answers. Received: neither")
    if system is None or (own and _is_file(system) and {system_name(system)} == set(rows["model"])):
        return Source(own)
    given = load_predictions(rows.drop_duplicates("id"), system, Told.of(None, None, None))
    return Source(given.name, given.answers)


def source_behind(system: Any, rows: pd.DataFrame, calls: int, workers: int, save: PathLike | None = None) -> Source:
    """For the system that gave these rows. Its file needn't be read again, since the rows hold its answers."""
    return source_of(None if _is_file(system) else system, rows, calls, workers, save)


def _is_file(system: Any) -> bool:
    return isinstance(system, str | os.PathLike) and to_read(system).is_file()


def sources_of(systems: Any, rows: pd.DataFrame, calls: int, workers: int, save: PathLike | None) -> list[Source]:
    if not (listed := one_or_many(systems)):
        raise InputError("Expected at least one model. Received: none")
    if save is not None and len(listed) > 1:
        raise InputError("save= keeps one system's answers. Received: several systems")
    sources = [source_of(system, rows, calls, workers, save) for system in listed]
    for source, name in zip(sources, named_apart(source.name for source in sources), strict=True):
        source.name = name
    return sources


def _example(row: Row) -> Example:
    if not row["context"].strip():
        raise InputError(f"A heatmap needs a passage to look at, and none was given or retrieved for {row['id']}")
    return Example(row["id"], row["context"], row["question"])


def map_names(sources: Sequence[Source], row: Row) -> list[str]:
    _example(row)
    return list(dict.fromkeys(name for source in sources for name in source.maps(row)))


def levels(sources: Sequence[Source], row: Row, names: Sequence[Any], level: str) -> list[int]:
    """The layers, or the heads, in which any of the systems has one of those maps."""
    maps = (each for source in sources if (found := source.explanation(row)) for each in found.maps)
    return sorted({getattr(each, level) for each in maps if each.name in names} - {None})


def drawn(sources: Sequence[Source], row: Row, choices: Sequence[Choice]) -> list[Picture]:
    """A picture for each source, with the default in place of any part of its choice that none of them has."""
    maps, found = map_names(sources, row), []
    for source, choice in zip(sources, choices, strict=True):
        name = source.settle(row, choice.map if choice.map in maps else maps[0])
        layer = choice.layer if choice.layer in levels(sources, row, [name], "layer") else None
        head = choice.head if choice.head in levels(sources, row, [name], "head") else None
        found.append(source.picture(row, Choice(name, layer, head)))
    return found
