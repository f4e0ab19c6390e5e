"""Ask one system about one edited case, and describe its answer for the browser."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Answer, Example, Explainer, Model, Unanswered
from qa_lab.formats.golds import locate
from qa_lab.results.reading import retrieved
from qa_lab.results.running import run
from qa_lab.results.table import results_table
from qa_lab.views.cards.marking import golds_in, pieces
from qa_lab.views.panel.panel import explain_failure
from qa_lab.views.systems import verdict_on
from qa_lab.views.what_if.history import Case

MOST_PASSAGES_SHOWN, MOST_CHARACTERS_SHOWN = 20, 1_000


def ask(model: Model, name: str, case: Case, own_passage: str) -> pd.DataFrame:
    """A results table of one row. A failure goes in its `error` column. `own_passage` is the dataset's."""
    example = Example(case["id"], case["context"], case["question"])
    try:
        if isinstance(model, Explainer) and not example.context.strip():
            raise InputError("it picks its answer from a passage, so type one")
        return _scored(run(model, [example], name, keep_going=True)[0], name, case, own_passage)
    except Exception as error:  # whatever one system does, the edit and the others' answers must still be shown
        return _scored(Unanswered(example.id, extras={"error": explain_failure(error)}), name, case, own_passage)


def _scored(answer: Answer, name: str, case: Case, own_passage: str) -> pd.DataFrame:
    if answer.passages is not None:
        # A retriever is scored on finding the dataset's passage, if that holds the gold, and not the edited text.
        starts = [locate(gold, None, own_passage) for gold in case["answers"]]
        case = case | {"context": own_passage if max(starts, default=0) >= 0 else "", "answer_starts": starts}
    return results_table(pd.DataFrame([case]), [answer], name)


def failure(table: pd.DataFrame) -> str:
    error = table.iloc[0].get("error")
    return error if isinstance(error, str) else ""


def described(model: Model, table: pd.DataFrame, first: pd.DataFrame, source: Mapping[str, Any]) -> dict[str, Any]:
    """`first` is the system's table before any edit, and `source` is the row that the edits began from."""
    row = table.iloc[0].to_dict()
    prediction, passages = row["prediction"], retrieved(row)
    was_judged = (row["question"], row["answers"]) == (source["question"], source["answers"])
    return {
        "model": row["model"],
        "error": failure(table),
        "prediction": prediction,
        "pieces": pieces(
            prediction, {"gold": golds_in(prediction, row["answers"]) if row["kind"] == "contains_gold" else []}
        ),
        "confidence": None if pd.isna(row["confidence"]) else row["confidence"],
        "kind": row["kind"],
        "verdict": verdict_on(prediction, source) if was_judged else "",
        "was": prediction if failure(first) else first["prediction"].iloc[0],
        "reads_passage": getattr(model, "reads_context", True),
        "fetched": None if passages is None else len(passages),
        "passages": [
            _shortened(passage["title"], passage["text"]) for passage in (passages or [])[:MOST_PASSAGES_SHOWN]
        ],
    }


def _shortened(title: str, text: str) -> tuple[str, str]:
    return title, text[:MOST_CHARACTERS_SHOWN] + "…" * (len(text) > MOST_CHARACTERS_SHOWN)
