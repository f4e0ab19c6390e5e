"""The answers that a person can give, each with its key and with what they have added up to so far."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from qa_lab.core.messages import counted
from qa_lab.tags.events import RIGHT, WRONG
from qa_lab.tags.shares import tag_shares, tags_needed
from qa_lab.tags.state import State
from qa_lab.views.tagger.worklist import Worklist

KEYS = "1234567890qwertyiopdfgjklzxhv"  # the letters that no other action uses
CHECKS = {
    RIGHT: "A fair answer to the question, though its words aren't a gold's",
    WRONG: "Wrong, incomplete, or no answer at all",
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
    counts = Counter(answers[at] for at in done)
    whose = f"by {by}" + (f" on {model}" if len(own) < len(worklist) else "")
    if not done:
        return Tally(counts, f"No {action}s {whose} yet.")
    counts_of = f"Counts of {counted(len(done), action)} {whose}."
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
    return Tally(counts, f"{counts_of} They are not a random sample of losses (seed {worklist.seed}), so no shares.")


def choices(definitions: dict[str, str], tally: Tally) -> list[dict[str, Any]]:
    keys = dict(zip(definitions, KEYS, strict=False))
    return [
        {"name": name, "key": keys.get(name), "definition": definition, "n": tally.counts[name]}
        | (tally.shares[name] if tally.shares else {})
        for name, definition in definitions.items()
    ]
