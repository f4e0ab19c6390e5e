"""The answers that a person can give, each with its key and its count so far, and the one to suggest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from qa_lab.core.messages import counted
from qa_lab.core.roles import WRONG
from qa_lab.results.kinds import BOUNDARY_KINDS
from qa_lab.results.tracing import needs_several
from qa_lab.tags.events import SUPPORT
from qa_lab.tags.shares import Tally, drawn_in_words, share_table, tags_needed
from qa_lab.tags.state import State
from qa_lab.views.cards.cards import verdict_on

KEYS = "1234567890qwertyiopdfgjklzxhv"  # the letters that no other action uses
SUPPORT_QUESTION = "Is all of this supported?"
ANSWERS = {
    "check": {
        "right": "A fair answer to the question, whatever its words",
        "wrong": "Wrong, incomplete, or no answer at all",
    },
    SUPPORT: {
        "supported": "The passages say all that it claims, or it claims nothing",
        "unsupported": "It says something that the passages contradict or don't say, even if true",
    },
}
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


def counts_so_far(
    definitions: Mapping[str, str], counts: Counter[str], noun: str, whose: str, remarks: Sequence[str]
) -> dict[str, Any]:
    caption = [f"Counts of {counted(counts.total(), noun)} {whose}.", *remarks] if counts else []
    return {"categories": choices(definitions, counts), "caption": " ".join(caption), "needed": None}


def shares_so_far(found: Tally, state: State, whose: str, margin: float) -> dict[str, Any]:
    assert found.draw
    table = share_table(found.categories(found.read), state, is_random=True)
    shares = zip(choices(state.categories, {}), table.to_dict("records"), strict=True)
    sample = drawn_in_words(found.draw, len(found.read), found.pool.noun)
    return {
        "categories": [choice | share for choice, share in shares],
        "caption": " ".join([f"Shares and 95% intervals, from {sample}, {whose}.", *found.remarks]),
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
