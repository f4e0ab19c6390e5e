"""Edit one example, and watch several systems' answers change."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, named_apart, one_or_many, some_of
from qa_lab.core.protocol import Answer, Example, Explainer, Model, Unanswered
from qa_lab.core.text import sentences
from qa_lab.formats.datasets import COLUMNS, DataSource, load_dataset
from qa_lab.formats.golds import gold_spans, locate
from qa_lab.probes.challenge_set import save_case
from qa_lab.probes.distractors import Distractors
from qa_lab.probes.edits import changes, insert_sentence
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model, run, suited_to
from qa_lab.results.table import Scoring, results_table
from qa_lab.views.assets import styles
from qa_lab.views.attention.pictures import clipped
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html
from qa_lab.views.cards.marking import golds_in, pieces, within
from qa_lab.views.panel.panel import Panel, State, View, explain_failure
from qa_lab.views.systems import judged_as, one_row, row_as_read
from qa_lab.views.what_if.history import Case, History, Step, absent_golds
from qa_lab.views.what_if.letters import added

MOST_PASSAGES_SHOWN, MOST_CHARACTERS_SHOWN = 20, 1_000


class WhatIf(View):
    """Starts from `row`, or from the first question of `data`. Saved cases go to the dataset file `challenge_set`.

    Distractors take their names and false answers from `data`, which is the starter set unless another is given.
    Edited cases are scored by exact match and F1, and aren't judged. An empty gold box means no answer. A row with
    retrieved passages starts from those, and is saved with them as its passage.
    """

    def __init__(
        self,
        models: Any,
        row: pd.Series | None = None,
        *,
        challenge_set: PathLike = "challenge.jsonl",
        data: DataSource = "starter",
    ) -> None:
        systems = _to_rerun(models)
        # A loaded table needs no second check, and may be a stack of results, with each question twice.
        is_loaded = isinstance(data, pd.DataFrame) and roles.has(data, COLUMNS)
        self._data = as_rows(data, COLUMNS) if is_loaded else load_dataset(data)
        rows = one_row(self._data.head(1) if row is None else row, COLUMNS)
        systems = [suited_to(model, rows, self._data) for model in systems]
        self._models = dict(zip(named_apart(model.name for model in systems), systems, strict=True))
        self._scoring = Scoring.of(rows)
        self._source, self._history = rows.iloc[0].to_dict(), History(row_as_read(rows))
        self._path, self._random = in_home(challenge_set), Random(0)
        self._saved: tuple[Step | None, str] = (None, "")
        self._attention: AttentionView | None = None
        actions: dict[str, Callable[..., Any]] = {
            "edit": self._history.edit,
            "remove": self._history.remove,
            "find_golds": self._history.find_golds,
            "go": self._history.go,
            "move": lambda by: self._history.go(self._history.position + by),
            "distract": self._distract,
            "retry": self._retry,
            "save": self._save,
        }
        super().__init__()
        self._panel = Panel("what_if", self._state, actions)
        self.children = (self._panel, *self.children)

    @property
    def results(self) -> pd.DataFrame:
        """The current case as a results table, with a row for each system. It has none while a text is empty."""
        if self._history.problem():
            return pd.concat(self._tables(self._history.steps[0])).head(0)
        return pd.concat(self._tables(self._history.step), ignore_index=True)

    def __repr__(self) -> str:
        return f"<WhatIf: {', '.join(self._models)} on {self._source['id']}>"

    def _static(self) -> dict[str, Any]:
        return {"text/html": f"<style>{styles()}</style>{cards_html(self.results)}"}

    def _tables(self, step: Step) -> list[pd.DataFrame]:
        for name, model in self._models.items():
            if name not in step.tables:
                step.tables[name] = _ask(model, name, step.case, self._source, self._scoring)
        return [step.tables[name] for name in self._models]

    def _retry(self) -> None:
        step = self._history.step
        step.tables = {name: table for name, table in step.tables.items() if not _failure(table)}

    @cached_property
    def _distractors(self) -> Distractors:
        return Distractors(self._data)

    def _distract(self) -> None:
        case = self._history.step.case
        if problem := self._history.problem():
            raise InputError(f"No distractor: {problem}.")
        if (sentence := self._distractors.write(case, self._random)) is None:
            raise InputError(f"No distractor: {self._distractors.why_none(case)}. You can type one into the passage.")
        self._history.add_distractor(insert_sentence(case["context"], sentence))

    def _save(self) -> None:
        if problem := self._history.problem():
            raise InputError(f"Not saved: {problem}.")
        if lost := self._history.lost_golds():
            raise InputError(
                f"Not saved: the passage doesn't have the gold {some_of(f'“{text}”' for text in lost)}. "
                "Change the passage, or change or delete that gold."
            )
        cases = save_case(self._history.step.case, self._path)
        self._saved = (self._history.step, f"Saved. {self._path.name} has {counted(cases, 'case')}.")

    def _lead_attention(self) -> None:
        """The attention view opens with the first step that has a passage, and is hidden for any that has none."""
        # It scores new answers as the first row's were, and learns how from these columns.
        case = self._history.step.case | {name: self._source[name] for name in roles.FINAL if name in self._source}
        explainers = [model for model in self._models.values() if isinstance(model, Explainer)]
        readable = bool(explainers and case["context"].strip() and not self._history.problem())
        if self._attention is None and readable:
            self._attention = AttentionView(explainers, pd.Series(case))
            self.children = (*self.children, self._attention)
        elif self._attention is not None:
            self._attention.layout.display = None if readable else "none"
            if readable:
                self._attention._show(case)

    def _answers(self) -> list[dict[str, Any]]:
        if self._history.problem():
            return []
        tables = zip(self._tables(self._history.step), self._tables(self._history.steps[0]), strict=True)
        return [
            _described(model, *pair, self._source) for model, pair in zip(self._models.values(), tables, strict=True)
        ]

    def _state(self) -> State:
        history, answers = self._history, self._answers()
        self._lead_attention()
        case, context, lost = history.step.case, history.step.case["context"], history.lost_golds()
        asked = [new for _, new in changes(history.original["question"], case["question"])]
        marks = {"gold": gold_spans(case["answers"] or (), case["answer_starts"]), "edit": added(history.letters)}
        spans = sentences(context) if context.strip() else []
        fetched, (saved_step, status) = roles.retrieved(self._source), self._saved
        return {
            "context": context,
            "passage": history.step.passage,
            "question": case["question"],
            "gold": history.step.typed_golds,
            "had_gold": history.original["answers"] is not None,
            "fetched": None if fetched is None else len(fetched),
            "problem": history.problem(),
            "lost": lost,
            "lost_appears": any(locate(text, None, context) >= 0 for text in lost),
            "gold_absent": bool(spans and absent_golds(case) and not marks["gold"] and not lost),
            "marked_question": pieces(case["question"], {"edit": asked}),
            "sentences": [pieces(context[start:end], within(marks, start, end)) for start, end in spans],
            "answers": answers,
            "history": [step.label for step in history.steps],
            "step": history.position,
            "status": status if saved_step is history.step else "",
        }


def _to_rerun(systems: Any) -> list[Model]:
    if not (listed := one_or_many(systems)):
        raise InputError("What-if needs at least one model. Received: none")
    for system in listed:
        if isinstance(system, str | os.PathLike | Mapping):
            received = "a dict of predictions" if isinstance(system, Mapping) else repr(os.fspath(system))
            raise InputError(
                "What-if runs the system again, so it needs the system itself, such as a model from qa.load_model. "
                f"A name or a file of predictions can't be run. Received: {received}"
            )
    return list(map(as_model, listed))


def _ask(model: Model, name: str, case: Case, source: Mapping[str, Any], scoring: Scoring) -> pd.DataFrame:
    """A results table of one row. A failure goes in its `error` column."""
    example = Example(case["id"], case["context"], case["question"])
    try:
        (answer,) = run(model, [example], name, keep_going=True)
        if isinstance(model, Explainer) and "error" in answer.extras and not example.context.strip():
            raise InputError("it picks its answer from a passage, so type one")
        return _scored(answer, name, case, source, scoring)
    except Exception as error:  # whatever one system does, the edit and the others' answers must still be shown
        return _scored(Unanswered(example.id, extras={"error": explain_failure(error)}), name, case, source, scoring)


def _scored(answer: Answer, name: str, case: Case, source: Mapping[str, Any], scoring: Scoring) -> pd.DataFrame:
    if answer.passages is not None:
        # A retriever is scored on finding the dataset's passages, while they fit the gold, and not the edited text.
        starts = [locate(gold, None, source["context"]) for gold in case["answers"] or ()]
        wanted = {column: source[column] for column in ("context", *roles.GOLD_PASSAGES) if column in source}
        still_fit = case["answers"] == source["answers"] or max(starts, default=0) >= 0
        case = case | {"answer_starts": starts} | (wanted if still_fit else {"context": ""})
    return results_table(pd.DataFrame([case]), [answer], name, scoring)


def _failure(table: pd.DataFrame) -> str:
    error = table.iloc[0].get("error")
    return error if isinstance(error, str) else ""


def _described(model: Model, table: pd.DataFrame, first: pd.DataFrame, source: Mapping[str, Any]) -> dict[str, Any]:
    """`first` is the system's table before any edit, and `source` is the row that the edits began from."""
    row = table.iloc[0].to_dict()
    prediction, passages = roles.final_answer_of(row), roles.retrieved(row)
    was_judged = (row["question"], row["answers"]) == (source["question"], source["answers"])
    return {
        "model": row["model"],
        "error": _failure(table),
        "prediction": prediction,
        "pieces": pieces(
            prediction, {"gold": golds_in(prediction, row["answers"]) if row["kind"] == "contains_gold" else []}
        ),
        "confidence": None if pd.isna(row["confidence"]) else row["confidence"],
        "kind": row["kind"],
        "verdict": judged_as(row["prediction"], source) if was_judged else "",
        "was": prediction if _failure(first) else roles.final_answers(first).iloc[0],
        "reads_passage": getattr(model, "reads_context", True),
        "fetched": None if passages is None else len(passages),
        "passages": [
            (passage["title"] or passage["id"], clipped(passage["text"], MOST_CHARACTERS_SHOWN))
            for passage in (passages or [])[:MOST_PASSAGES_SHOWN]
        ],
    }
