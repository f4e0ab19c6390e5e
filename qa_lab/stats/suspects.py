"""Questions whose gold may be at fault, ranked for a person to read."""

import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice
from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Array, Span, Unanswered
from qa_lab.core.text import tokenize
from qa_lab.formats.datasets import load_dataset
from qa_lab.formats.golds import gold_spans
from qa_lab.results.judging import without_verdicts
from qa_lab.results.sampling import shuffled
from qa_lab.results.table import results_table
from qa_lab.stats.comparison import paired
from qa_lab.stats.ranking import ability
from qa_lab.stats.repeats import typical
from qa_lab.stats.slices import each_system

LONGEST_WORD = 40  # how far to look on each side of a gold, for the rest of a word that it cuts
_ONLY_PUNCTUATION = regex.compile(rf"[\s\p{{P}}{regex.escape(string.punctuation)}]*")


class Doubt(NamedTuple):
    question: int
    weight: float  # from 0 to 1
    reason: str
    system: int = 0  # whose row shows it, counting from the best


def suspect_golds(results: Any) -> pd.DataFrame:
    """Rows whose gold may be faulty or incomplete, likeliest first, with `suspicion` and `suspect_reason`.

    Give several systems' results, as a list or a stack, to find where they agree against the gold. Each row is then
    that of the best system that agrees. The checks on the golds themselves need only a dataset. A system that
    answered a question several times has one voice, which is its typical answer, and one that missed the right passage
    has none. `suspicion` orders the list, and is no probability.
    """
    tables = paired(each_system(_as_results(results)))
    if not (has_gold := np.all([roles.has_gold(rows.drop_duplicates("id")) for rows in tables], axis=0)).any():
        raise InputError("Expected questions with golds to check. Received: questions that have none")
    tables.sort(key=ability, reverse=True)
    abilities = np.array([ability(rows) for rows in tables]) + 0.01  # so that some weight is left if all score 0
    tables = [typical(rows)[has_gold] for rows in tables]
    if len(tables) < 2:
        notice("Checked only the golds themselves. With two or more systems' results, it also finds where they agree.")
    doubts: list[list[Doubt]] = [[] for _ in range(len(tables[0]))]
    for doubt in (*_faults(tables[0]), *_asked_twice(tables[0]), *_agreements(tables, abilities)):
        doubts[doubt.question].append(doubt)
    findings = {
        "suspicion": [1 - np.prod([1 - doubt.weight for doubt in each]) for each in doubts],
        "suspect_reason": ["; ".join(doubt.reason for doubt in sorted(each, reverse=True)) for each in doubts],
    }
    shown = np.array([max((doubt.system for doubt in each), default=-1) for each in doubts])
    suspects = pd.concat([table.assign(**findings)[shown == system] for system, table in enumerate(tables)])
    suspects = shuffled(suspects, seed=0)  # so that ties don't favour the first articles
    return suspects.sort_values("suspicion", ascending=False, kind="stable").reset_index(drop=True)


def _as_results(given: Any) -> Any:
    """A dataset becomes results with no answers, since the tagger and the cards take those."""
    if isinstance(given, list | tuple) and all(isinstance(table, pd.DataFrame) for table in given):
        return given
    if isinstance(given, pd.DataFrame) and roles.has(given, ("model", "em", "kind")):
        return given
    questions = load_dataset(given)
    return results_table(questions, list(map(Unanswered, questions["id"])), "no system")


def _faults(rows: pd.DataFrame) -> Iterator[Doubt]:
    for at, row in enumerate(roles.records(rows, roles.INPUTS)):
        for gold in filter(_ONLY_PUNCTUATION.fullmatch, dict.fromkeys(row["answers"])):
            yield Doubt(at, 0.95, f"the gold “{gold}” is only punctuation")
        for start, end in gold_spans(row["answers"], row["answer_starts"]):
            if word := _word_cut(row["context"], (start, end)):
                yield Doubt(at, 0.6, f"the gold “{row['context'][start:end]}” is marked partway through “{word}”")


def _word_cut(context: str, gold: Span) -> str | None:
    offset = max(gold[0] - LONGEST_WORD, 0)
    nearby = context[offset : gold[1] + LONGEST_WORD]
    cut = (nearby[start:end] for start, end in tokenize(nearby) if any(start < edge - offset < end for edge in gold))
    return next(cut, None)


def _asked_twice(rows: pd.DataFrame) -> Iterator[Doubt]:
    """The same question on the same passage. On another passage, it may well have another answer."""
    ids, golds, askings = rows["id"].tolist(), rows["answers"].tolist(), defaultdict(list)
    for at, (context, question) in enumerate(zip(rows["context"], rows["question"], strict=True)):
        askings[context, tuple(question.casefold().rstrip("?？. ").split())].append(at)
    for positions in askings.values():
        accepted = {at: frozenset(map(normalize, golds[at])) for at in positions} if len(positions) > 1 else {}
        for at, own in accepted.items():
            if others := [other for other in positions if accepted[other] != own]:
                other = min(others, key=lambda other: len(accepted[other] & own))
                theirs = ", ".join(f"“{gold}”" for gold in dict.fromkeys(golds[other])) or "none"
                reason = f"question {ids[other]} is the same, with other golds: {theirs}"
                yield Doubt(at, 0.2 if accepted[other] & own else 0.7, reason)


def _agreements(tables: Sequence[pd.DataFrame], abilities: Array) -> Iterator[Doubt]:
    """Each question on which two or more systems give one wrong answer, with the best of those systems."""
    predictions = [roles.final_answers(rows).tolist() for rows in tables]
    wrong = np.transpose(list(map(_contradicts_gold, tables)))
    for at, (golds, rules) in enumerate(zip(tables[0]["answers"], tables[0]["rules"], strict=True)):
        backers = defaultdict(list)
        for system in np.flatnonzero(wrong[at]).tolist():
            backers[normalize(predictions[system][at], rules)].append(system)
        if not (camps := [systems for systems in backers.values() if len(systems) > 1]):
            continue
        systems = max(camps, key=lambda systems: abilities[systems].sum())
        # More systems, and better ones, count against the gold. People who gave the same gold count for it.
        support = max(Counter(map(normalize, golds)).values(), default=1)
        weight = abilities[systems].sum() / abilities.sum() * (1 - 0.5 ** len(systems)) * 0.9 ** (support - 1)
        against = "which no gold matches" if golds else "though it is marked unanswerable"
        reason = f"{len(systems)} of {len(tables)} systems answer “{predictions[systems[0]][at]}”, {against}"
        yield Doubt(at, weight, reason, systems[0])


def _contradicts_gold(rows: pd.DataFrame) -> Array:
    """A system that never retrieved the right passage didn't see the gold, so its answer says nothing against it."""
    rows = without_verdicts(rows) if roles.is_by_grounding(rows) else rows  # a flag is about the passages
    wrong = roles.is_answered(rows) & roles.is_loss(rows)
    if not roles.retrieves(rows):
        return wrong
    return wrong & ~rows["stage"].isin(["not_retrieved", "partly_retrieved"]).to_numpy()
