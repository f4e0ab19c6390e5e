"""Edit one example, and watch several models' answers change."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted
from qa_lab.core.protocol import Explainer
from qa_lab.core.text import sentences
from qa_lab.formats.datasets import COLUMNS, examples_of, load_dataset
from qa_lab.formats.golds import gold_spans
from qa_lab.probes.challenge_set import save_case
from qa_lab.probes.distractors import Distractors
from qa_lab.probes.edits import changes, edited
from qa_lab.probes.rewrites import add_sentence
from qa_lab.results.evaluation import results_table
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model
from qa_lab.views.assets import styles
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html, pieces
from qa_lab.views.panel.panel import Panel, State, View

Case = dict[str, Any]


class WhatIf(View):
    """Starts from `row`, or from the first starter question. Saved cases go to the dataset file `challenge_set`."""

    def __init__(
        self, models: Any, row: pd.Series | None = None, *, challenge_set: PathLike = "challenge.jsonl"
    ) -> None:
        self._models = [
            as_model(model)
            for model in (models if isinstance(models, Sequence) and not isinstance(models, str) else [models])
        ]
        rows = load_dataset("starter").head(1) if row is None else as_rows(row, COLUMNS)
        if len(rows) != 1 or not self._models:
            raise InputError(
                f"Expected some models and one row. Received: {len(self._models)} models and {len(rows)} rows"
            )
        self._path, self._distractors, self._random = in_home(challenge_set), Distractors(rows), Random(0)
        self._history: list[tuple[str, Case, pd.DataFrame]] = []
        self._record("original", rows[COLUMNS].iloc[0].to_dict())
        explainers = [model for model in self._models if isinstance(model, Explainer)]
        self._attention = AttentionView(explainers, rows) if explainers else None
        actions: dict[str, Callable[..., Any]] = {
            "edit": self._edit,
            "distract": self._distract,
            "remove": self._remove,
            "go": self._go,
            "save": self._save,
        }
        self._panel = Panel("what_if", self._state, actions)
        super().__init__([self._panel, *filter(None, [self._attention])])

    @property
    def results(self) -> pd.DataFrame:
        """The current case as a results table, with a row for each model."""
        return self._history[self._step][2]

    def __repr__(self) -> str:
        return f"<WhatIf: {', '.join(model.name for model in self._models)} on {self._case()['id']}>"

    def _static(self) -> dict[str, Any]:
        return {"text/html": f"<style>{styles()}</style>{cards_html(self.results)}"}

    def _case(self) -> Case:
        return self._history[self._step][1]

    def _record(self, label: str, case: Case) -> None:
        rows = pd.DataFrame([case])
        tables = [
            results_table(rows, {answer.id: answer for answer in model.predict(examples_of(rows))}, model.name)
            for model in self._models
        ]
        self._history.append((label, case, pd.concat(tables, ignore_index=True)))
        self._go(len(self._history) - 1)

    def _change(self, label: str, **fields: Any) -> None:
        case = edited(self._case(), **fields)
        if "answers" not in fields and max(case["answer_starts"], default=0) < 0:
            # Retyping a deleted gold should bring it back, so follow it from the last step that had it.
            earlier = (
                old
                for _, old, _ in self._history[::-1]
                if old["answers"] == case["answers"] and max(old["answer_starts"]) >= 0
            )
            case = edited(next(earlier, case), context=case["context"], question=case["question"])
        load_dataset([case | {"answers": [], "answer_starts": []}])  # refuses an empty or overlong text
        self._record(label, case)

    def _edit(self, context: str, question: str, gold: str) -> None:
        case = self._case()
        typed = {"passage": ("context", context), "question": ("question", question)}
        # A text box turns every line ending into \n, which is no edit.
        fields = {label: pair for label, pair in typed.items() if pair[1] != case[pair[0]].replace("\r\n", "\n")}
        if gold.strip() != next(iter(case["answers"]), ""):
            fields["gold"] = ("answers", [gold.strip()] if gold.strip() else [])  # type: ignore[assignment]
        if fields:
            self._change(f"edited the {' and '.join(fields)}", **dict(fields.values()))

    def _distract(self) -> None:
        if not (fields := add_sentence(self._distractors.write, "last", self._case(), self._random)):
            raise InputError(
                "No distractor could be written: the question needs a question word, and a name or number to change"
            )
        self._change("added a distractor", **fields)

    def _remove(self, sentence: int) -> None:
        context = self._case()["context"]
        start, end = sentences(context)[sentence]
        self._change(f"removed sentence {sentence + 1}", context=context[:start] + context[end:])

    def _go(self, step: int) -> None:
        self._step, self._status = min(max(step, 0), len(self._history) - 1), ""

    def _save(self) -> None:
        if self._gold_is_lost():
            raise InputError(
                "Not saved: the gold answer is not in the passage. Type the new one, or clear it if there is none."
            )
        self._status = f"Saved. {self._path.name} has {counted(save_case(self._case(), self._path), 'case')}."

    def _gold_is_lost(self) -> bool:
        return max(self._case()["answer_starts"], default=0) < 0

    def _state(self) -> State:
        case, (_, original, first_results) = self._case(), self._history[0]
        if self._attention is not None:
            self._attention._show(case)
        golds = gold_spans(case["answers"], case["answer_starts"])
        added = {text: [new for _, new in changes(original[text], case[text])] for text in ("context", "question")}

        def marked_sentence(start: int, end: int) -> Any:
            marks = {"gold": golds[:1], "edit": added["context"]}
            return pieces(
                case["context"][start:end],
                {name: [(left - start, right - start) for left, right in spans] for name, spans in marks.items()},
            )

        answers = self.results[["model", "prediction", "confidence", "kind"]].assign(was=first_results["prediction"])
        return {
            "context": case["context"],
            "question": case["question"],
            "gold": next(iter(case["answers"]), ""),
            "gold_lost": self._gold_is_lost(),
            "marked_question": pieces(case["question"], {"edit": added["question"]}),
            "sentences": [marked_sentence(*span) for span in sentences(case["context"])],
            "answers": answers.astype(object).where(answers.notna(), None).to_dict("records"),
            "history": [label for label, _, _ in self._history],
            "step": self._step,
            "status": self._status,
        }
