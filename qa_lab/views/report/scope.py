"""What a report is about, and what its reader should know before trusting a figure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, some_of
from qa_lab.views.report.page import Finding
from qa_lab.views.report.selections import Selections

FEW_QUESTIONS = 100


class Dataset(NamedTuple):
    description: str
    questions: int  # in the whole dataset, as far as is known


def dataset_of(rows: pd.DataFrame, name: str | None) -> Dataset:
    """By the name given, or else the one that the table remembers, or else by what the rows hold."""
    if not isinstance(name, str | None):
        raise InputError(
            f"Expected dataset to be a name to print, such as 'SQuAD dev'. Received: {type(name).__name__}"
        )
    known = rows.attrs.get("dataset") or {}
    passages, titles = rows["context"][rows["context"] != ""].nunique(), rows["title"][rows["title"] != ""].unique()
    name = name or known.get("name") or "An unnamed dataset" + (f" about {some_of(titles, 3)}" if len(titles) else "")
    size = counted(len(rows), "question") + (f" on {counted(passages, 'passage')}" if passages else "")
    return Dataset(f"{name}: {size}", known.get("questions", len(rows)))


def only_retrieves(rows: pd.DataFrame) -> bool:
    """Whether this is a retriever's output alone, with no answers to score."""
    return roles.retrieves(rows) and bool(rows["kind"].eq("missing").all())


def caveats(tables: Sequence[pd.DataFrame], dataset: Dataset, selections: Selections) -> Iterator[Finding]:
    first = tables[0]
    if len(first) < dataset.questions:
        yield Finding(
            f"This is a sample: {len(first):,} of the dataset's {counted(dataset.questions, 'question')}. "
            "The figures hold for the whole dataset only if these were picked at random."
        )
    if len(first) < FEW_QUESTIONS:
        yield Finding(f"With only {counted(len(first), 'question')}, the intervals are wide, so read the examples.")
    if roles.is_judged(first):
        failed = int(first["judge_correct"].isna().sum())
        yield Finding(
            "Right and wrong follow the verdict of an automatic judge, which can itself be wrong."
            + (f" It gave none on {counted(failed, 'answer')}, which exact match decides." if failed else "")
        )
    for rows in tables:
        name, shared = rows["model"].iloc[0], int(first["id"].isin(rows["id"]).sum())
        if shared < len(first):
            yield Finding(f"The comparison with {name} covers {shared:,} of the {counted(len(first), 'question')}.")
        if only_retrieves(rows):
            yield Finding(f"{name} gave passages but no answers, so only its retrieval can be scored.")
        elif len(missing := rows[rows["kind"] == "missing"]):
            errors = missing["error"].dropna() if "error" in roles.extra_outcomes(rows) else []
            cause = f" ({counted(failed, 'failed call')})" if (failed := sum(map(bool, errors))) else ""
            yield Finding(
                f"{name} has no prediction for {len(missing):,} of its {counted(len(rows), 'question')}{cause}. "
                "Each counts as wrong.",
                selections.link(
                    "Questions", f"No prediction from {name}", first["id"][first["id"].isin(missing["id"])]
                ),
            )
