"""What a system retrieved, as a card lists it: in rank order, open only where there is something to see."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from qa_lab.core.protocol import Retrieved
from qa_lab.formats.golds import gold_spans, locate
from qa_lab.results.reading import passage_spans
from qa_lab.views.cards.marking import Marks, Stretch, stretches, within

OPENING_CHARACTERS = 90


def passage_runs(
    passages: Sequence[Retrieved], marks: Marks, gold_rank: float, fold_holds: int
) -> list[list[dict[str, Any]]]:
    """The passages in runs that are all open or all folded, so that a long folded run can take one line."""
    listed = []
    for rank, (passage, span) in enumerate(zip(passages, passage_spans(passages), strict=True), 1):
        text, own_marks = passage["text"], within(marks, *span)
        is_open = rank == gold_rank or any(own_marks.values())
        kept = text[:fold_holds]
        listed.append(
            {
                "rank": rank,
                "label": passage["title"] or text[:OPENING_CHARACTERS],
                "id": passage["id"],
                "score": passage["score"],
                "open": is_open,
                "right": rank == gold_rank,
                "predicted": bool(own_marks["prediction"]),
                "text": stretches(text, own_marks, fold_holds)
                if is_open
                else [Stretch([(kept, [])], len(text), left_out=len(text) - len(kept))],
            }
        )
    return [list(run) for _, run in groupby(listed, lambda passage: passage["open"])]


def right_passage(row: Mapping[str, Any], fold_holds: int) -> list[Stretch]:
    """The dataset's own passage with its gold marked, to show what a retriever missed."""
    context, golds = row["context"], row["answers"]
    starts = [locate(gold, start, context) for gold, start in zip(golds, row["answer_starts"], strict=False)]
    return stretches(context, {"gold": gold_spans(golds[: len(starts)], starts)[:1]}, fold_holds)
