"""The answers that a person can give, each with its key and its count so far, and the one to suggest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from qa_lab.core.messages import counted
from qa_lab.core.roles import WRONG
from qa_lab.results.kinds import BOUNDARY_KINDS
from qa_lab.results.tracing import needs_several
from qa_lab.tags.events import CHECKS, SUPPORT
from qa_lab.tags.shares import Tally, drawn_in_words, share_table, tags_needed
from qa_lab.tags.state import State
from qa_lab.views.cards.cards import verdict_on

KEYS = "1234567890qwertyiopdfgjklzxhv"  # the letters that no other action uses
SUPPORT_QUESTION = "Is all of this supported?"
_MEANINGS = {
    "check": ("A fair answer to the question, whatever its words", "Wrong, incomplete, or no answer at all"),
    SUPPORT: (
        "The passages say all that it claims, or it claims nothing",
        "It says something that the passages contradict or don't say, even if true",
    ),
}
ANSWERS = {check: dict(zip(CHECKS[check], meanings, strict=True)) for check, meanings in _MEANINGS.items()}
_NEAR_A_GOLD = {
    "format": "only punctuation, spacing or Unicode form differs",
    "contains_gold": "the answer has a gold in it",
    "part_of_gold": "the answer is part of a gold, which may be enough",
}


def choices(definitions: Mapping[str, str], counts: Mapping[str, int]) -> list[dict[str, Any]]:
    keys = dict(zip(definitions, KEYS, strict=False))
    return [
        {"name": name, "key": keys.get(name), "definition": definition, "n": counts.get(name, 0)}
        for name, definition in definitions.items()
    ]


def checks_so_far(check: str, answers: Sequence[str], whose: str) -> dict[str, Any]:
    counts = Counter(filter(None, answers))
    caption = f"Counts of {counted(counts.total(), 'check')} {whose}. qa.corrected_score turns them into a score."
    return {"categories": choices(ANSWERS[check], counts), "caption": caption if counts else "", "needed": None}


def tags_so_far(
    answers: Sequence[str], found: Tally, state: State, whose: str, noun: str, margin: float
) -> dict[str, Any]:
    """A random sample's shares and intervals, or else the counts of `answers`."""
    if not found.draw:
        counts = Counter(filter(None, answers))
        caption = [f"Counts of {counted(counts.total(), 'tag')} {whose}.", *found.remarks] if counts else []
        return {"categories": choices(state.categories, counts), "caption": " ".join(caption), "needed": None}
    table = share_table(found.categories(found.read), state, is_random=True)
    shares = zip(choices(state.categories, {}), table.to_dict("records"), strict=True)
    caption = [f"Shares and 95% intervals, from {drawn_in_words(found.draw, len(found.read), noun)}, {whose}."]
    return {
        "categories": [choice | share for choice, share in shares],
        "caption": " ".join(caption + found.remarks),
        "needed": tags_needed(table["n"].tolist(), margin),
    }


def suggest(row: Mapping[str, Any]) -> tuple[str, str] | None:
    """A category to consider, and why, or None where the row gives no ground for one. It is never saved or counted."""
    kind = row["kind"]
    if kind in _NEAR_A_GOLD:
        is_rejected = verdict_on(row) == WRONG  # a judge has read more than the kind has
        return None if is_rejected else ("acceptable", _NEAR_A_GOLD[kind])
    if "gold_rank" in row and row.get("stage") in ("not_retrieved", "partly_retrieved", "unknown"):
        return None  # neither the reader nor the question need be at fault
    if kind in BOUNDARY_KINDS:
        return "boundary", "the prediction overlaps a gold span"
    if kind == "same_sentence":
        return "attention", "it has the right sentence, but the wrong part of it"
    if kind not in ("other_sentence", "other_passage", "gold_absent"):
        return None
    if needs_several(row):
        return "multi_sentence", "the question needs several passages"
    if kind == "other_passage":
        return "attention", "the prediction comes from another of the retrieved passages"
    if row["gold_start"] < 0:
        return "bad_question", "no gold answer is in the passage"
    if row["rival_sentence"] and row["overlap"] < 0.3:
        return "multi_sentence", "the question's words are mostly in a sentence other than the gold's"
    if row["overlap"] < 0.3:
        return "knowledge", "no sentence shares many words with the question"
    return "attention", "the prediction comes from another sentence"
