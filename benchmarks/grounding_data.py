"""Answers with the spans that people found unsupported, and the faults and golds that are planted in them."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import qa_lab as qa
from benchmarks.common import real_data
from qa_lab.core.protocol import Span
from qa_lab.core.text import overlaps
from qa_lab.results.sampling import draw

TEST, QA = "ragtruth-qa-test", "ragtruth-qa"
FOLDS = 5
NLI = "hf:cross-encoder/nli-deberta-v3-xsmall"
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*(?!\w)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")
_NEGATION = re.compile(r" not\b(?! only)|(?<=can)not\b|(?<!ca)(?<!wo)n't\b| never\b")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will|should|would|could|must|may|do|does|did)\b")


def labelled(*sources: str) -> pd.DataFrame:
    """Answers to one question, or about one text, share a `fold`."""
    rows = pd.read_json(real_data() / "grounding" / "labels.jsonl.gz", lines=True, dtype=False)
    rows = rows[rows["source"].isin(sources)].reset_index(drop=True)
    folds = [draw(0, "".join(passages)) % FOLDS for passages in rows["passages"]]
    return rows.assign(faulty=rows["unsupported"].map(bool), fold=folds)


def as_results(rows: pd.DataFrame) -> pd.DataFrame:
    """A results table with the same rows. Two of RAGTruth's tasks have no question."""
    log = rows.filter(["passages", "prediction", "answers"]).assign(question=rows["question"].replace("", "?"))
    return qa.evaluate(log.assign(id=rows.index.astype(str))).set_axis(rows.index)


def is_marked(span: Span, marked: Sequence[Span]) -> bool:
    return any(overlaps(span, each) for each in marked)


def swapped(sentence: str, passages: Sequence[str], chance: random.Random) -> Iterator[tuple[str, str]]:
    """The sentence with a number, or a name, swapped for another of the passages', and with a negation put in or cut.

    A name is a run of capitalised words, inside a sentence, that the passages never have in lower case.
    """
    text = "\n".join(passages)
    pools = {
        "number": (_NUMBER, set(_NUMBER.findall(text))),
        "name": (_NAME, {name for name in _NAME.findall(text) if name.lower() not in text}),
    }
    for kind, (pattern, pool) in pools.items():
        if own := [found for found in pattern.finditer(sentence) if found[0] in pool]:
            old = chance.choice(own)
            if others := sorted(new for new in pool if new not in sentence and not {*new.split()} & {*old[0].split()}):
                yield kind, sentence[: old.start()] + chance.choice(others) + sentence[old.end() :]
    if found := _NEGATION.search(sentence):
        yield "negation cut", sentence[: found.start()] + sentence[found.end() :]
    elif found := _AUXILIARY.search(sentence):
        yield "negation added", f"{sentence[: found.end()]} not{sentence[found.end() :]}"


def planted_golds(rows: pd.DataFrame) -> pd.DataFrame:
    """Each sound answer as a gold, twice: beside its `own` passages, and those of the nearest other question."""
    asked = rows.drop_duplicates("question")
    texts = asked["question"] + " " + asked["passages"].str.join(" ")
    vectors: Any = TfidfVectorizer(stop_words="english").fit_transform(texts)
    nearest = ((vectors @ vectors.T).toarray() - 2 * np.eye(len(asked))).argmax(axis=1)
    others = dict(zip(asked["question"], asked["passages"].iloc[nearest], strict=True))
    sound = rows[~rows["faulty"]].assign(answers=lambda own: own["prediction"].map(lambda gold: [gold]), prediction="?")
    moved = sound.assign(passages=sound["question"].map(others), own=False)
    return pd.concat([sound.assign(own=True), moved], ignore_index=True)
