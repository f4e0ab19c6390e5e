"""A category for the person to consider. It is never saved or counted."""

from typing import Any

from qa_lab.results.kinds import BOUNDARY_KINDS

_BY_KIND = {
    "format": ("acceptable", "only punctuation, spacing or Unicode form differs"),
    "contains_gold": ("acceptable", "the answer has a gold in it"),
    "same_sentence": ("attention", "it has the right sentence, but the wrong part of it"),
    "other_passage": ("attention", "the prediction comes from another of the retrieved passages"),
    **dict.fromkeys(BOUNDARY_KINDS, ("boundary", "the prediction overlaps a gold span")),
}


def suggest(row: Any) -> tuple[str, str] | None:
    """The category and the reason, or None where the row's columns give no ground for one."""
    kind, stage = row["kind"], row.get("stage") if "gold_rank" in row else None
    if kind == "contains_gold" and "judge_reason" in row and not row["judge_correct"]:
        return None  # the judge has read more than the kind has
    if kind in ("format", "contains_gold"):
        return _BY_KIND[kind]
    if stage in ("not_retrieved", "unknown"):
        return None  # neither the reader nor the question need be at fault
    if kind in _BY_KIND:
        return _BY_KIND[kind]
    if kind not in ("other_sentence", "gold_absent"):
        return None
    if row["gold_start"] < 0:
        return "bad_question", "no gold answer is in the passage"
    if row["rival_sentence"] and row["overlap"] < 0.3:
        return "multi_sentence", "the question's words are mostly in a sentence other than the gold's"
    if row["overlap"] < 0.3:
        return "knowledge", "no sentence shares many words with the question"
    return "attention", "the prediction comes from another sentence"
