"""An answer as the sentences that grounding rated, each tied to its evidence in the text that was read."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.text import overlaps, whole_occurrences
from qa_lab.results.text_read import text_read
from qa_lab.scorers.grounding.claims import answer_span, claims_of
from qa_lab.scorers.grounding.support import findings, given_to
from qa_lab.views.cards.marking import Marks, Piece, pieces

EVIDENCE = "for-"  # and a claim's number: the name of a mark


class Part(NamedTuple):
    pieces: list[Piece]
    number: int | None = None  # none for what lies between the claims
    is_doubtful: bool = False


def flag_on(row: Mapping[str, Any]) -> str:
    """What grounding said of the row's answer. It is empty if it wasn't asked."""
    if not roles.is_grounder(row.get("grounded_by")):
        return ""
    return roles.UNDECIDED if pd.isna(row["grounded"]) else "not flagged" if row["grounded"] else "flagged"


def claims_and_evidence(row: Mapping[str, Any], *, verdict: bool) -> tuple[list[Part], Marks]:
    """Without the `verdict`, no sentence is doubtful, and the words that no passage has are marked in all of them.

    A span that is boxed in its passage, and in no doubt, is its own evidence.
    """
    if flag_on(row) in ("", roles.UNDECIDED) or (row["prediction_start"] >= 0 and row["grounded"]):
        return [], {}
    output, parts, evidence = row["prediction"], [], {}
    position, end = answer_span(output, roles.final_answer_of(row))
    for number, found in enumerate(findings(claims_of(row), text_read(row), given_to(row))):
        is_doubtful = verdict and any(overlaps(found.claim.span, span) for span in row["ungrounded"])
        shown = found.new if is_doubtful or not verdict else []
        new = [(at, at + len(word)) for word in shown for at in whole_occurrences(found.claim.text, word)]
        first, last = found.claim.span
        parts += [
            Part(pieces(output[position:first], {})),
            Part(pieces(output[first:last], {"new": new}), number, is_doubtful),
        ]
        position, evidence[f"{EVIDENCE}{number}"] = last, found.evidence
    return [*parts, Part(pieces(output[position:end], {}))] if parts else [], evidence
