"""Rewrite every example in one way, and see whose answers change."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.intervals import score_interval
from qa_lab.core.messages import InputError, counted, notice, require_choice
from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Answer, Example, Model, Span, Unanswered
from qa_lab.core.text import covering, sentences
from qa_lab.formats.datasets import DataSource, examples_of, load_dataset
from qa_lab.formats.golds import NOT_FOUND, gold_spans
from qa_lab.formats.predictions import questions_in
from qa_lab.probes.distractors import Distractors, names_in
from qa_lab.probes.edits import edited, follow, insert_sentence
from qa_lab.results.evaluation import evaluate
from qa_lab.results.features import STOP_WORDS
from qa_lab.results.running import as_model, is_runnable, run, suited_to
from qa_lab.results.sampling import draw
from qa_lab.results.table import Scoring, results_table
from qa_lab.results.text_read import as_read, text_read
from qa_lab.scorers.final_answer import BY_MARKS

Row = Mapping[str, Any]
Fields = dict[str, Any] | None  # what a probe changes, or None to skip the row
Rewrite = Callable[[Row, Random], Fields | str]

POSITIONS = ("last", "first", "random")
NEED_A_PASSAGE = ("distractor", "gold_sentence_only", "without_chosen_sentence", "unrelated_sentence", "swap_name")
NEED_A_GOLD = ("distractor", "gold_sentence_only")
FIRST_WORDS = 3
DISTRACTED_SHARE = 0.2  # more teaches a model to distrust the right sentence too
MODELS_REMEMBERED = 8
_WITHOUT_PASSAGES = "The probes first_words, typo and lower_case work on the question alone."
_UNRELATED = [
    "Bread dough rises faster in a warm kitchen.",
    "Most ladders are stored flat to keep them from warping.",
    "Wet paint should be kept away from dust.",
]


@dataclass(frozen=True, repr=False, eq=False)
class Probed:
    """Results tables for the rewritten examples, with the same ids. `skipped` counts those it couldn't apply to."""

    name: str
    before: pd.DataFrame
    after: pd.DataFrame
    skipped: int

    @property
    def summary(self) -> pd.Series:
        rate, low, high = score_interval(self.after["flipped"].to_numpy(float), roles.groups(self.before))
        counts = {"n": len(self.after), "skipped": self.skipped}
        scores = {"f1_before": self.before["f1"].mean(), "f1_after": self.after["f1"].mean()}
        flips = {"flip_rate": rate, "flip_rate_low": low, "flip_rate_high": high}
        return pd.Series(counts | scores | flips, name=self.name, dtype=object)

    def __repr__(self) -> str:
        summary = self.summary
        if not summary.n:
            return f"{self.name} could not apply to any of the {counted(self.skipped, 'question')}"
        scores = f"; F1 {summary.f1_before:.1%} → {summary.f1_after:.1%}" if pd.notna(summary.f1_after) else ""
        return (
            f"{self.name} changed {summary.flip_rate:.0%} of {counted(summary.n, 'answer')} "
            f"(95% interval {summary.flip_rate_low:.0%} to {summary.flip_rate_high:.0%}){scores}. "
            f"It could not apply to {self.skipped:,}."
        )


def probe(model: Any, data: DataSource, probe: str | Rewrite, *, seed: int = 0, position: str = "last") -> Probed:
    """Run a model before and after a rewrite. `position` places an added sentence: last, first or random.

    Your own `probe(row, random)` returns a new passage, a dict with any of `context`, `question` and `answers`,
    or None to skip the row. Gold offsets follow the change, and a row whose gold it destroys is skipped.
    A question that the data repeats is asked once, and new answers are scored as the data's own were. Within one
    process, a model that has an `identity` answers each unchanged question only once.
    """
    require_choice("position", position, POSITIONS)
    if not is_runnable(model):
        raise InputError(
            "A probe asks the system new questions, so it needs a model from qa.load_model, or a function(question, "
            f"context), and can't use predictions that are already made. Received: {type(model).__name__}"
        )
    data = load_dataset(data)
    model, scoring = suited_to(as_model(model), data), Scoring.of(data)
    data = _as_shown_to(model, data)
    name = probe if isinstance(probe, str) else getattr(probe, "__name__", "probe")
    if isinstance(probe, str):
        require_choice("the probe", probe, rewrites := built_in(data, position))
        probe = rewrites[probe]
        if name in NEED_A_PASSAGE and data["context"].eq("").all():
            raise InputError(f"The probe {name} needs passages, and these questions have none. {_WITHOUT_PASSAGES}")
        if name in NEED_A_GOLD and (without := int((~roles.has_gold(data)).sum())):
            notice(f"The probe {name} needs a gold, so it skips {counted(without, 'question')} with none")
    # A function, or any model with no identity, may have changed unseen, so it is always asked again.
    asked = Remembering(model) if getattr(model, "identity", None) else model
    before = evaluate(data, asked, refusals=scoring.refusals, final_answer=scoring.finder is BY_MARKS)
    if roles.retrieves(before):
        probe = _on_the_question_alone(probe, name)
    rows = (_rewritten(row, probe, name, seed) for row in before.to_dict("records"))
    after = pd.DataFrame([row for row in rows if row], columns=before.columns)
    originals = dict(zip(before["id"], before.get(roles.ORIGINAL_CONTEXT, before["context"]), strict=True))
    after[roles.ORIGINAL_CONTEXT] = after["id"].map(originals)
    after = results_table(after, run(model, examples_of(after), model.name), model.name, scoring).assign(probe=name)
    before = before[before["id"].isin(after["id"])].reset_index(drop=True)
    after["flipped"] = np.fromiter(map(_flipped, before.to_dict("records"), after.to_dict("records")), bool)
    return Probed(name, before, after, len(data) - len(after))


def add_distractors(data: pd.DataFrame, seed: int) -> pd.DataFrame:
    """An augmentation for `qa.train`: one question in five is offered a distractor, at a random place."""
    distract = built_in(data.drop_duplicates("id"), "random")["distractor"]

    def sometimes(row: Row, random: Random) -> Fields | str:
        return distract(row, random) if random.random() < DISTRACTED_SHARE else None

    return pd.DataFrame([_rewritten(row, sometimes, "distractor", seed) or row for row in data.to_dict("records")])


def _as_shown_to(model: Model, data: pd.DataFrame) -> pd.DataFrame:
    """Each question once. Where the data has retrieved passages, a reader is probed on those."""
    questions, fetched = questions_in(data)
    if all(passages is None for passages in fetched):
        return questions
    if not roles.retrieves(data):
        unanswered = [Unanswered(id_, passages=found) for id_, found in zip(questions["id"], fetched, strict=True)]
        data = results_table(questions, unanswered, model.name)
    read, _ = questions_in(as_read(data))
    if run(model, examples_of(read.head(1)), model.name)[0].passages is not None:  # it fetches its own
        return questions
    notice(f"{model.name} is probed on the passages that were retrieved")
    return read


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


def _rewritten(row: Row, rewrite: Rewrite, name: str, seed: int) -> dict[str, Any] | None:
    """None if the rewrite changes nothing, or leaves no passage, question or gold where there was one."""
    try:
        fields = rewrite(dict(row), Random(draw(seed, row["id"])))
        fields = {"context": fields} if isinstance(fields, str) else fields or {}
        if not isinstance(fields, Mapping) or not set(fields) <= set(row):
            raise TypeError(
                f"expected a passage, a dict of context, question or answers, or None. Received: {fields!r:.80}"
            )
        changed = [key for key in ("context", "question", "answers") if fields.get(key, row[key]) != row[key]]
        if not changed:
            return None
        after = edited(row, **{key: fields[key] for key in changed})
    except Exception as error:
        raise InputError(f"The probe {name} failed on question {row['id']}: {type(error).__name__}: {error}") from error
    if not after["question"].strip() or (row["context"] and not after["context"].strip()):
        return None
    lost_its_gold = max(row["answer_starts"], default=-1) >= 0 and set(after["answer_starts"]) == {NOT_FOUND}
    # Taking away the model's sentence is meant to take the gold too, whenever the model was right.
    return None if lost_its_gold and name != "without_chosen_sentence" else after


def _flipped(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """An answer that points at the same words hasn't flipped, even if the rewrite renamed them."""
    if normalize(roles.final_answer_of(before)) == normalize(roles.final_answer_of(after)):
        return False
    old, new = ((row["prediction_start"], row["prediction_end"]) for row in (before, after))
    return min(old[0], new[0]) < 0 or follow(old, text_read(before), text_read(after)) != new


def built_in(data: pd.DataFrame, position: str) -> dict[str, Rewrite]:
    distractors = cache(lambda: Distractors(data))  # reading a large dataset is slow, and most probes have no need
    return {
        "distractor": lambda row, random: add_sentence(distractors().write, position, row, random),
        "gold_sentence_only": gold_sentence_only,
        "without_chosen_sentence": without_chosen_sentence,
        "first_words": first_words,
        "typo": typo,
        "lower_case": lower_case,
        "unrelated_sentence": partial(add_sentence, lambda row, random: random.choice(_UNRELATED), position),
        "swap_name": lambda row, random: swap_name(distractors(), row, random),
    }


def add_sentence(write: Callable[[Row, Random], str | None], position: str, row: Row, random: Random) -> Fields:
    if not row["context"] or (sentence := write(row, random)) is None:
        return None
    count = len(sentences(row["context"]))
    before = {"first": 0, "last": count, "random": random.randint(0, count)}[position]
    return {"context": insert_sentence(row["context"], sentence, before)}


def gold_sentence_only(row: Row, random: Random) -> Fields:
    golds = gold_spans(row["answers"] or (), row["answer_starts"])
    return {"context": row["context"][slice(*_sentences_around(row, golds[0]))].rstrip()} if golds else None


def without_chosen_sentence(row: Row, random: Random) -> Fields:
    if row["prediction_start"] < 0:
        return None
    start, end = _sentences_around(row, (row["prediction_start"], row["prediction_end"]))
    return {"context": row["context"][:start] + row["context"][end:]}


def first_words(row: Row, random: Random) -> Fields:
    found = row["question"].split()
    return {"question": " ".join(found[:FIRST_WORDS]) + "?"} if len(found) > FIRST_WORDS else None


def typo(row: Row, random: Random) -> Fields:
    """Swap two neighbouring letters inside one of the question's longer words."""
    question = row["question"]
    words = (found for found in re.finditer(r"[^\W\d_]{5,}", question) if found[0].lower() not in STOP_WORDS)
    inside = (at for found in words for at in range(found.start() + 1, found.end() - 2))
    if not (places := [at for at in inside if question[at] != question[at + 1]]):
        return None
    at = random.choice(places)
    return {"question": question[:at] + question[at + 1] + question[at] + question[at + 2 :]}


def lower_case(row: Row, random: Random) -> Fields:
    return _everywhere(str.lower, row)


def swap_name(distractors: Distractors, row: Row, random: Random) -> Fields:
    """Rename something that both the question and the passage mention, everywhere, golds included."""
    if not (names := [name for name in names_in(row["question"]) if name[0] in row["context"]]):
        return None
    name = random.choice(names)
    return _everywhere(partial(re.compile(rf"\b{name[0]}\b").sub, distractors.other_name(name, row, random)), row)


def _everywhere(change: Callable[[str], str], row: Row) -> Fields:
    golds = row["answers"] and list(map(change, row["answers"]))
    return {"context": change(row["context"]), "question": change(row["question"]), "answers": golds}


def _sentences_around(row: Row, span: Span) -> Span:
    units = sentences(row["context"])
    touched = covering(units, span)
    return units[touched[0]][0], units[touched[-1]][1]


class Remembering:
    """A model that keeps its answers, so that a series of probes works out those to the unchanged questions once."""

    def __init__(self, model: Any) -> None:
        self._model, self.name = model, model.name
        self._answers = _answers_of(type(model).__qualname__, model.name, model.identity)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def for_unanswerable(self) -> "Remembering":
        return self  # `probe` has already suited the model to the data

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        new = {example.id: example for example in examples if example not in self._answers}
        yield from (self._answers[example] for example in examples if example.id not in new)
        for answer in self._model.predict(list(new.values())) if new else ():
            yield answer  # the caller checks it before it is kept
            self._answers[new[answer.id]] = answer


@lru_cache(maxsize=MODELS_REMEMBERED)
def _answers_of(kind: str, name: str, identity: str) -> dict[Example, Answer]:
    return {}
