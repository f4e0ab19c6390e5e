"""Seeded samples that hold on any machine."""

import hashlib
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, notice
from qa_lab.results.rows import as_rows, by_system

Order = Callable[[pd.DataFrame, int], pd.DataFrame]


class Draw(NamedTuple):
    """A random sample: the first `size` of `of` rows, in the order that `seed` gives them."""

    seed: int
    size: int
    of: int
    answers: str  # a fingerprint of the rows drawn from
    questions: str  # and one of all the table's questions, which is the same after the answers have changed
    slice: str  # in words, if the table was part of a dataset

    @classmethod
    def from_text(cls, text: str) -> "Draw":
        try:
            return cls(**json.loads(text))
        except (ValueError, TypeError) as error:
            raise InputError(f"Expected a draw as qa.sample_losses records it. Received: {text!r:.80}") from error

    def to_text(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)


def sample_losses(results: pd.DataFrame, n: int = 25, seed: int = 0) -> pd.DataFrame:
    """A random `n` of each system's losses, or of its answers if nothing has scored them.

    A larger `n` keeps these and adds more. A question that was answered several times appears at most once.
    The column `drawn_from` records the draw, which is what earns an interval for the tags made on these rows.
    """
    return _sample(results, loss_order, n, seed)


def sample_to_check(
    results: pd.DataFrame, n: int | None = None, seed: int = 0, *, undecided: bool = False
) -> pd.DataFrame:
    """A random `n` (100) of the answers that are no exact match, whatever a judge said, for a person to mark.

    `undecided=True` gives only those that the judge left undecided, and by default all of them.
    """
    if undecided:
        results = (rows := as_rows(results))[roles.is_undecided(rows)]
    return _sample(results, check_order, n if n is not None or undecided else 100, seed)


def loss_order(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One system's losses in the order that they are drawn. Of a question's several, a random one stands for all."""
    if roles.has_repeats(losses := roles.to_review(rows)):
        losses = shuffled(losses, seed, each_answer=True).drop_duplicates("id")
    return shuffled(losses, seed)


def check_order(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Here every answer has the same chance, since the checks estimate a share of the answers."""
    return shuffled(roles.exact_match_losses(rows), seed, each_answer=roles.has_repeats(rows))


def draw(seed: int, id_: str) -> int:
    """A question's own random number, whatever the other rows are."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{id_}".encode()).digest()[:7])


def shuffled(rows: pd.DataFrame, seed: int, *, each_answer: bool = False) -> pd.DataFrame:
    """A question's several answers stay together, unless `each_answer` is to have a place of its own."""
    keys = rows["id"].tolist()
    if each_answer:
        keys = [f"{id_}#{sample}" for id_, sample in zip(keys, rows[roles.SAMPLE].tolist(), strict=True)]
    return rows.iloc[np.argsort([draw(seed, key) for key in keys], kind="stable")]


def draw_from(rows: pd.DataFrame, ordered: pd.DataFrame, seed: int, size: int, where: str = "") -> Draw:
    """`ordered` holds those of one system's `rows` that can be drawn."""
    answers = [ordered[name].tolist() for name in ("id", "question", "prediction")]
    questions = sorted(set(zip(map(str, rows["id"].tolist()), rows["question"].tolist(), strict=True)))
    if not where and len(questions) < (whole := rows.attrs.get("dataset", {}).get("questions", 0)):
        where = f"{len(questions):,} of the {whole:,} questions"
    prints = (hashlib.sha256(json.dumps(each).encode()).hexdigest()[:12] for each in (answers, questions))
    return Draw(int(seed), min(size, len(ordered)), len(ordered), next(prints), next(prints), where)


def sampled(rows: pd.DataFrame, order: Order, n: int | None, seed: int, where: str = "") -> pd.DataFrame:
    """The first `n` of one system's rows in a seed's order, or all, each with a record of the draw."""
    ordered = order(rows, seed)
    record = draw_from(rows, ordered, seed, len(ordered) if n is None else int(n), where)
    return ordered.iloc[:n].assign(**{roles.DRAW: record.to_text()})


def whole_draw(rows: pd.DataFrame) -> Draw | None:
    """The draw, if these rows are one sample and all of it. Rows that were picked out of a sample are none."""
    texts = set(rows[roles.DRAW].tolist()) if roles.DRAW in rows.columns else ()
    if len(texts) != 1 or not isinstance(text := next(iter(texts)), str):
        return None
    return record if (record := Draw.from_text(text)).size == len(rows) else None


def _sample(results: pd.DataFrame, order: Order, n: int | None, seed: int) -> pd.DataFrame:
    if n is not None and (not isinstance(n, int | np.integer) or n < 0):
        raise InputError(f"Expected n to be a whole number, 0 or more. Received: {n!r}")
    if not isinstance(seed, int | np.integer):
        raise InputError(f"Expected the seed to be a whole number. Received: {seed!r}")
    drawn = {name: sampled(rows, order, n, seed) for name, rows in by_system(results).items()}
    for name, rows in drawn.items():
        if n and len(rows) < n:
            notice(f"Asked for {counted(n, 'loss')}, but {name} has only {len(rows):,}")
    return pd.concat(list(drawn.values()) or [as_rows(results)])
