"""The answers that a person can give, each with its key and its count so far, and the one to suggest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qa_lab.core.messages import counted
from qa_lab.results.kinds import BOUNDARY_KINDS
from qa_lab.results.tracing import needs_several
from qa_lab.tags.events import RIGHT, WRONG, State
from qa_lab.tags.shares import tag_shares, tags_needed
from qa_lab.views.cards.cards import verdict_on
from qa_lab.views.tagger.worklist import Worklist

KEYS = "1234567890qwertyiopdfgjklzxhv"  # the letters that no other action uses
CHECKS = {
    RIGHT: "A fair answer to the question, whatever its words",
    WRONG: "Wrong, incomplete, or no answer at all",
}
_NEAR_A_GOLD = {
    "format": "only punctuation, spacing or Unicode form differs",
    "contains_gold": "the answer has a gold in it",
    "part_of_gold": "the answer is part of a gold, which may be enough",
}


class Tally(NamedTuple):
    """`shares` has a category's share and interval, if the tags are a random sample. `caption` says what is counted."""

    counts: Counter[str]
    caption: str
    shares: dict[Any, dict[Any, float]] | None = None

    def needed(self, margin: float) -> int | None:
        return tags_needed([int(share["n"]) for share in self.shares.values()], margin) if self.shares else None


def tally(worklist: Worklist, answers: Sequence[str], model: str, state: State, by: str, action: str) -> Tally:
    """One person's answers. In a stack of systems, only those on the system `model` are counted."""
    own = [at for at, key in enumerate(worklist.keys) if key.model == model or not worklist.is_stack]
    done = [at for at in own if answers[at]]
    counts = Counter({worklist.keys[at]: answers[at] for at in done}.values())
    whose = f"by {by}" + (f" on {model}" if len(own) < len(worklist) else "")
    if not done:
        return Tally(counts, f"No {action}s {whose} yet.")
    counts_of = f"Counts of {counted(counts.total(), action)} {whose}."
    if action == "check":
        return Tally(counts, f"{counts_of} qa.corrected_score turns them into a score.")
    if worklist.is_sample:
        # Rows past the last tag can't be in the sample, and there may be thousands.
        shares = tag_shares(worklist.rows.iloc[[at for at in own if at <= done[-1]]], state, by, worklist.seed)
        if shares.is_random:
            tags = counted(len(shares.sample.members), "tag")
            caption = f"Shares and 95% intervals, from a random sample of {tags} {whose}."
            table = shares.table[["n", "share", "share_low", "share_high"]]
            return Tally(counts, " ".join([caption, *shares.remarks]), table.to_dict("index"))
    return Tally(counts, f"{counts_of} They are not a random sample (seed {worklist.seed}), so no shares.")


def choices(definitions: dict[str, str], tally: Tally) -> list[dict[str, Any]]:
    keys = dict(zip(definitions, KEYS, strict=False))
    return [
        {"name": name, "key": keys.get(name), "definition": definition, "n": tally.counts[name]}
        | (tally.shares[name] if tally.shares else {})
        for name, definition in definitions.items()
    ]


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
