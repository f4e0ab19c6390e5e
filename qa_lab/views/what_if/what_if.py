"""Edit one example, and watch several systems' answers change."""

from collections.abc import Callable
from functools import cached_property
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, named_apart, some_of
from qa_lab.core.protocol import Explainer
from qa_lab.core.text import sentences
from qa_lab.formats.datasets import COLUMNS, DataSource, load_dataset
from qa_lab.formats.golds import gold_spans, locate
from qa_lab.probes.challenge_set import save_case
from qa_lab.probes.distractors import Distractors
from qa_lab.probes.edits import changes, insert_sentence
from qa_lab.results.reading import retrieved
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model
from qa_lab.views.assets import styles
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html
from qa_lab.views.cards.marking import pieces, within
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.systems import row_as_read, to_rerun
from qa_lab.views.what_if.answers import ask, described, failure
from qa_lab.views.what_if.history import History, Step, absent_golds


class WhatIf(View):
    """Starts from `row`, or from the first question of `data`. Saved cases go to the dataset file `challenge_set`.

    Distractors take their names and false answers from `data`, which is the starter set unless another is given.
    """

    def __init__(
        self,
        models: Any,
        row: pd.Series | None = None,
        *,
        challenge_set: PathLike = "challenge.jsonl",
        data: DataSource = "starter",
    ) -> None:
        systems = [as_model(model) for model in to_rerun(models, "What-if")]
        self._models = dict(zip(named_apart(model.name for model in systems), systems, strict=True))
        self._data = as_rows(data, COLUMNS) if _is_loaded(data) else load_dataset(data)
        rows = self._data.head(1) if row is None else as_rows(row, COLUMNS)
        if len(rows) != 1:
            raise InputError(f"Expected one row, such as losses.iloc[0]. Received: {len(rows)} rows")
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
                step.tables[name] = ask(model, name, step.case, self._source["context"])
        return [step.tables[name] for name in self._models]

    def _retry(self) -> None:
        step = self._history.step
        step.tables = {name: table for name, table in step.tables.items() if not failure(table)}

    @cached_property
    def _distractors(self) -> Distractors:
        return Distractors(self._data)

    def _distract(self) -> None:
        case = self._history.step.case
        if problem := self._history.problem():
            raise InputError(f"No distractor: {problem}.")
        if (sentence := self._distractors.write(case, self._random)) is None:
            raise InputError(f"No distractor: {self._distractors.why_none(case)}. You can type one into the passage.")
        self._history.add_distractor(insert_sentence(case["context"], sentence, len(sentences(case["context"]))))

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
        case = self._history.step.case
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
            described(model, *pair, self._source) for model, pair in zip(self._models.values(), tables, strict=True)
        ]

    def _state(self) -> State:
        history, answers = self._history, self._answers()
        self._lead_attention()
        case, context, lost = history.step.case, history.step.case["context"], history.lost_golds()
        added = {
            text: [new for _, new in changes(history.original[text], case[text])] for text in ("context", "question")
        }
        marks = {"gold": gold_spans(case["answers"], case["answer_starts"]), "edit": added["context"]}
        spans = sentences(context) if context.strip() else []
        fetched, (saved_step, status) = retrieved(self._source), self._saved
        return {
            "context": context,
            "question": case["question"],
            "gold": history.step.typed_golds,
            "fetched": None if fetched is None else len(fetched),
            "problem": history.problem(),
            "lost": lost,
            "lost_appears": any(locate(text, None, context) >= 0 for text in lost),
            "gold_absent": bool(spans and absent_golds(case) and not marks["gold"] and not lost),
            "marked_question": pieces(case["question"], {"edit": added["question"]}),
            "sentences": [pieces(context[start:end], within(marks, start, end)) for start, end in spans],
            "answers": answers,
            "history": [step.label for step in history.steps],
            "step": history.position,
            "status": status if saved_step is history.step else "",
        }


def _is_loaded(data: DataSource) -> bool:
    """Such a table needs no second check, and may be a stack of results, with each question twice."""
    return isinstance(data, pd.DataFrame) and set(COLUMNS) <= set(data.columns)
