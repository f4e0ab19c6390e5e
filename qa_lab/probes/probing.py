"""Rewrite every example in one way, and see whose answers change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, counted, notice, require_choice
from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Model
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset
from qa_lab.probes.edits import edited, follow, gold_destroyed
from qa_lab.probes.remembering import remembering
from qa_lab.probes.rewrites import NEED_A_PASSAGE, POSITIONS, Fields, Rewrite, Row, built_in
from qa_lab.results.evaluation import evaluate
from qa_lab.results.reading import as_read, text_read
from qa_lab.results.rows import as_rows
from qa_lab.results.running import as_model, is_runnable, run
from qa_lab.results.sampling import draw
from qa_lab.results.table import results_table

DISTRACTED_SHARE = 0.2  # more teaches a model to distrust the right sentence too
_WITHOUT_PASSAGES = "The probes first_words, typo and lower_case work on the question alone."


@dataclass(frozen=True, repr=False, eq=False)
class Probed:
    """Results tables for the rewritten examples, with the same ids. `skipped` counts those it couldn't apply to."""

    name: str
    before: pd.DataFrame
    after: pd.DataFrame
    skipped: int

    @property
    def summary(self) -> pd.Series:
        rate = score_interval(self.after["flipped"].to_numpy(float), roles.groups(self.before))
        figures = {
            "n": len(self.after),
            "skipped": self.skipped,
            "f1_before": self.before["f1"].mean(),
            "f1_after": self.after["f1"].mean(),
        }
        return pd.Series(
            figures | dict(zip(("flip_rate", "flip_rate_low", "flip_rate_high"), rate, strict=True)),
            name=self.name,
            dtype=object,
        )

    def __repr__(self) -> str:
        summary = self.summary
        if not summary.n:
            return f"{self.name} could not apply to any of the {counted(self.skipped, 'question')}"
        return (
            f"{self.name} changed {summary.flip_rate:.0%} of {counted(summary.n, 'answer')} "
            f"(95% interval {summary.flip_rate_low:.0%} to {summary.flip_rate_high:.0%}); "
            f"F1 {summary.f1_before:.1%} → {summary.f1_after:.1%}. It could not apply to {self.skipped:,}."
        )


def probe(model: Any, data: DataSource, probe: str | Rewrite, *, seed: int = 0, position: str = "last") -> Probed:
    """Run a model before and after a rewrite. `position` places an added sentence: last, first or random.

    Your own `probe(row, random)` returns a new passage, a dict with any of `context`, `question` and `answers`,
    or None to skip the row. Gold offsets follow the change, and a row whose gold it destroys is skipped.
    """
    require_choice("position", position, POSITIONS)
    if not is_runnable(model):
        raise InputError(
            "A probe asks the system new questions, so it needs a model from qa.load_model, or a function(question, "
            f"context), and can't use predictions that are already made. Received: {type(model).__name__}"
        )
    model = as_model(model)
    data = load_dataset(_as_shown_to(model, data))
    name = probe if isinstance(probe, str) else getattr(probe, "__name__", "probe")
    if isinstance(probe, str):
        require_choice("the probe", probe, rewrites := built_in(data, position))
        probe = rewrites[probe]
        if name in NEED_A_PASSAGE and data["context"].eq("").all():
            raise InputError(f"The probe {name} needs passages, and these questions have none. {_WITHOUT_PASSAGES}")
    before = evaluate(data, remembering(model))
    if roles.retrieves(before):
        probe = _on_the_question_alone(probe, name)
    # Taking away the model's sentence is meant to take the gold too, whenever the model was right.
    rows = list(_rewritten(before, probe, name, seed, keep_destroyed=name == "without_chosen_sentence"))
    after = pd.DataFrame(rows, columns=before.columns)
    originals = dict(zip(before["id"], before.get(roles.ORIGINAL_CONTEXT, before["context"]), strict=True))
    after[roles.ORIGINAL_CONTEXT] = after["id"].map(originals)
    after = results_table(after, run(model, examples_of(after), model.name), model.name).assign(probe=name)
    before = before[before["id"].isin(after["id"])].reset_index(drop=True)
    after["flipped"] = np.fromiter(map(_flipped, before.to_dict("records"), after.to_dict("records")), bool)
    return Probed(name, before, after, len(data) - len(after))


def add_distractors(data: pd.DataFrame, seed: int) -> pd.DataFrame:
    """An augmentation for `qa.train`: one question in five is offered a distractor, at a random place."""
    distract = built_in(data, "random")["distractor"]
    changed = _rewritten(
        data,
        lambda row, random: distract(row, random) if random.random() < DISTRACTED_SHARE else None,
        "distractor",
        seed,
    )
    by_id = {row["id"]: row for row in changed}
    return pd.DataFrame([by_id.get(row["id"], row) for row in data.to_dict("records")])


def _as_shown_to(model: Model, data: DataSource) -> DataSource:
    """Given a retrieving system's results, a reader is probed on the passages that were retrieved."""
    if not (isinstance(data, pd.DataFrame) and roles.retrieves(data)):
        return data
    rows = as_rows(data)
    if any(answer.passages is not None for answer in run(model, examples_of(rows.head(1)), model.name)):
        return rows
    notice(f"{model.name} is probed on the passages that were retrieved")
    return as_read(rows)


def _on_the_question_alone(rewrite: Rewrite, name: str) -> Rewrite:
    """A system that retrieves never sees the dataset's passage, so a change to that would seem to do no harm."""
    refusal = (
        "rewrites the passage, but this system fetches its own. Probe its reader, with "
        f"qa.probe(reader, results, ...), where results is the whole system's table. {_WITHOUT_PASSAGES}"
    )
    if name in NEED_A_PASSAGE:
        raise InputError(f"The probe {name} {refusal}")

    def rewrite_question(row: Row, random: Random) -> Fields:
        fields = rewrite(row, random)
        if fields and (isinstance(fields, str) or "question" not in fields):
            raise InputError(f"it {refusal}")
        return {**fields, "context": row["context"]} if isinstance(fields, Mapping) else None

    return rewrite_question


def _rewritten(
    data: pd.DataFrame, rewrite: Rewrite, name: str, seed: int, *, keep_destroyed: bool = False
) -> Iterator[dict[str, Any]]:
    for row in data.to_dict("records"):
        try:
            fields = rewrite(dict(row), Random(draw(seed, row["id"])))
            fields = {"context": fields} if isinstance(fields, str) else fields or {}
            if not isinstance(fields, Mapping) or not set(fields) <= set(row):
                raise TypeError(
                    f"expected a passage, a dict of context, question or answers, or None. Received: {fields!r:.80}"
                )
            fields = {
                key: fields[key] for key in ("context", "question", "answers") if fields.get(key, row[key]) != row[key]
            }
            after = edited(row, **fields) if fields else None
        except Exception as error:
            raise InputError(
                f"The probe {name} failed on question {row['id']}: {type(error).__name__}: {error}"
            ) from error
        if (
            after
            and (after["context"].strip() or not row["context"])
            and after["question"].strip()
            and (keep_destroyed or not gold_destroyed(row, after))
        ):
            yield after


def _flipped(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """An answer that points at the same words hasn't flipped, even if the rewrite renamed them."""
    if normalize(before["prediction"]) == normalize(after["prediction"]):
        return False
    old, new = ((row["prediction_start"], row["prediction_end"]) for row in (before, after))
    return min(old[0], new[0]) < 0 or follow(old, text_read(before), text_read(after)) != new
