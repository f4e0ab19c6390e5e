"""Rows as people read them: the question, the answers, and the text that was read, with its spans marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.failures import shareable_error, shareable_reason
from qa_lab.core.messages import InputError, counted, one_or_many, some_of
from qa_lab.core.protocol import Retrieved, plain_passage
from qa_lab.formats.golds import gold_spans, locate
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows
from qa_lab.results.stages import STAGES
from qa_lab.results.text_read import passage_spans, text_read
from qa_lab.tags.events import Event
from qa_lab.views.assets import render, styles
from qa_lab.views.cards.claims import EVIDENCE, Part, claims_and_evidence, flag_on
from qa_lab.views.cards.marking import ROOMY, Folding, Marks, Stretch, golds_in, stretches, within

Row = Mapping[str, Any]
MOST_CARDS = 25
LONGEST_BOXED_ANSWER = 100
OPEN_WITH_NO_MARK = 3  # passages, where nothing says which of them matters
OPENING_CHARACTERS = 60  # which name a passage that has no title


def card(
    row: Any, *, verdict: bool = True, others: Sequence[Row] = (), columns: Sequence[Any] = (), folding: Folding = ROOMY
) -> dict[str, Any]:
    """What the card template needs. A row from `compare` shows both answers, and `others` adds further systems'.

    `verdict=False` hides the verdict and all that follows from it, for a person who is checking the judge.
    """
    row = dict(row)
    compared = "before_prediction" in row
    sides = [_before(row), row] if compared else [row]
    if not compared and len(others) == 1 and _was_given(others[0]) != _was_given(row):
        sides, others = [row, *others], ()
    return {
        "id": row["id"],
        "title": row["title"],
        "outcome": row["outcome"].replace("_", " ") if compared and verdict else "",
        "suspect": _text(row, "suspect_reason") if "suspicion" in row else "",
        "sides": [_side(side, verdict, folding) for side in sides],
        "others": [_answer(other, verdict, folding, _unlinked(other, verdict)) for other in others],
        "fields": [(name, _lines(row[name], folding)) for name in columns],
        "is_tight": folding.is_tight,
    }


def cards_html(rows: pd.DataFrame, *, tags: Sequence[Sequence[Event]] = (), **options: Any) -> str:
    """`tags` holds those to show on each row's card."""
    cards = [card(row, **options) for row in rows.to_dict("records")]
    return render("cards/cards.html", cards=zip_longest(cards, tags, fillvalue=()))


def columns_to_show(rows: pd.DataFrame, columns: Any) -> list[Any]:
    names = [] if columns is None else one_or_many(columns)
    if absent := [name for name in names if name not in rows.columns]:
        raise InputError(f"Expected columns of the table, such as {some_of(rows.columns)}. Received: {absent[0]!r}")
    return names


def _lines(value: Any, folding: Folding) -> list[Stretch]:
    """A user's own field. A list, such as a chain's steps, has a line for each item, and so has a dict."""
    if isinstance(value, Mapping):
        value = [f"{key}: {item}" for key, item in value.items()]
    items = value if pd.api.types.is_list_like(value) else [] if pd.isna(value) else [value]
    return [_whole(str(item), folding) for item in items]


def verdict_on(row: Row) -> str:
    """What a judge, or the user's column, said of the row's answer. It is empty if neither was asked."""
    if not _text(row, "judged_by") or "judge_correct" not in row:
        return ""
    if roles.is_grounder(row["judged_by"]):
        return flag_on(row)
    return roles.UNDECIDED if pd.isna(correct := row["judge_correct"]) else roles.RIGHT if correct else roles.WRONG


def _was_given(row: Row) -> tuple[str, str]:
    return row["question"], text_read(row)


def _unlinked(row: Row, verdict: bool) -> list[Part]:
    """The claims of a system whose passages aren't on the card."""
    return [part._replace(number=None) for part in claims_and_evidence(row, verdict=verdict)[0]]


def _answer(row: Row, verdict: bool, folding: Folding, claims: list[Part]) -> dict[str, Any]:
    """One system's answer, and what is known about it."""
    text, is_exact, sample = roles.final_answer_of(row), row["em"] == 1, row.get(roles.SAMPLE, "")
    is_long = len(text) > LONGEST_BOXED_ANSWER
    golds = golds_in(text, row["answers"] or ()) if is_long or not (row["prediction_start"] >= 0 or is_exact) else []
    said = verdict_on(row) if verdict and not roles.is_grounder(row.get("judged_by")) else ""
    flag = flag_on(row) if verdict else ""
    reason = shareable_reason(_text(row, "judge_reason"))
    says_more = said and not (is_exact and said == roles.RIGHT)
    stage = _text(row, "stage") if verdict and roles.retrieved(row) is not None else ""
    whole = Folding(longest_whole=folding.holds) if folding.is_tight else folding
    shown = "".join(words for part in claims for words, _ in part.pieces) or text
    is_wrong = said == roles.WRONG if said else row["em"] == 0
    return {name: row[name] for name in ("model", "kind", "f1", "confidence", "position_inferred")} | {
        "sample": int(sample) if pd.api.types.is_number(sample) and pd.notna(sample) else None,
        "text": stretches(text, {"gold": golds}, whole) if text else [],
        "is_long": is_long,
        "claims": claims,
        "grounding": flag and {"said": flag, "by": row["grounded_by"], "reason": row["grounding_reason"]},
        "output": [_whole(row["prediction"], folding)] if shown != row["prediction"] else [],
        "meaning": KINDS.get(row["kind"], ""),
        "error": shareable_error(_text(row, "error")) if row["kind"] == "missing" else "",
        "verdict": says_more and {"said": said, "by": row["judged_by"], "reason": reason, "score": row["judge_score"]},
        "stage": "" if stage == "correct" or (stage == "unknown" and not is_wrong) else stage,
        "stage_inferred": row.get("stage_inferred") is True,
        "stage_meaning": STAGES.get(stage, ""),
        "unsupported": stage == "correct" and bool(row["unsupported"]),
        "alone": _text(row, "alone_prediction") if stage else "",
    }


def _side(row: Row, verdict: bool, folding: Folding) -> dict[str, Any]:
    marks = {name: [(int(row[f"{name}_start"]), int(row[f"{name}_end"]))] for name in ("gold", "prediction")}
    claims, evidence = claims_and_evidence(row, verdict=verdict)
    marks |= {name: list(spans) for name, spans in evidence.items()}
    side = {
        "question": row["question"],
        "golds": None if row["answers"] is None else list(dict.fromkeys(row["answers"])),
        "answer": _answer(row, verdict, folding, claims),
        "claims": len(evidence),
        "alternatives": row["alternatives"],
    }
    if evidence:  # whether a claim is supported may turn on any part of a passage
        folding = folding._replace(deepest_mark=ROOMY.deepest_mark, around=ROOMY.around)
    if (passages := roles.retrieved(row)) is None:
        return side | {"passage": stretches(row["context"], marks, folding) if row["context"] else []}
    return side | _retrieval(row, passages, marks, folding)


def _retrieval(row: Row, passages: Sequence[Retrieved], marks: Marks, folding: Folding) -> dict[str, Any]:
    """What was retrieved, and what became of the right passages."""
    gold_ranks = row.get(roles.GOLD_RANKS)
    fates = list(zip(row["gold_passages"], gold_ranks, strict=True)) if isinstance(gold_ranks, list) else []
    # Where the retrieved passages are only names, a text can't be seen to be missing from them.
    is_readable = not passages or any(passage["text"] for passage in passages)
    is_missed = pd.isna(row["gold_rank"]) and row["answers"] != [] and (fates or is_readable)
    own = [(plain_passage(row["context"]), None)] if row["context"] else []
    missed = [passage for passage, rank in fates or own if is_missed and not rank]
    labels = {row["gold_rank"]: "has a gold's words" if row["rank_inferred"] else "the right passage"}
    labels |= {rank: "a right passage" for _, rank in fates if len(fates) > 1}
    each_marks = [within(marks, *span) for span in passage_spans(passages)]
    ranks = range(1, len(passages) + 1)
    opened = [rank for rank in ranks if rank in labels or any(each_marks[rank - 1].values())]
    opened = opened or list(ranks[:OPEN_WITH_NO_MARK] if folding.is_tight else ())
    if f"{EVIDENCE}0" in marks:
        opened += ranks[:OPEN_WITH_NO_MARK]
    listed = [
        _retrieved(passage, own_marks, rank in opened, folding) | {"rank": rank, "label": labels.get(rank, "")}
        for rank, passage, own_marks in zip(ranks, passages, each_marks, strict=True)
    ]
    return {
        # In runs that are all open or all folded, so that a long folded run can take one line.
        "runs": [list(run) for _, run in groupby(listed, lambda passage: passage["open"])],
        "fates": sorted(((_name(passage), rank) for passage, rank in fates), key=lambda fate: fate[1] or 0),
        "needed": row["passages_needed"] if len(fates) > 1 else "",
        "missed": [(_name(passage), _with_gold(passage["text"], row, folding)) for passage in missed],
        "lacks_gold": is_missed and not missed and bool(row["answers"]),
    }


def _retrieved(passage: Retrieved, marks: Marks, is_open: bool, folding: Folding) -> dict[str, Any]:
    text = passage["text"]
    return {
        "name": _name(passage),
        "id": passage["id"],
        "score": passage["score"],
        "open": is_open,
        "predicted": bool(marks["prediction"]),
        "text": text and (stretches(text, marks, folding) if is_open else [_whole(text, folding)]),
    }


def _whole(text: str, folding: Folding) -> Stretch:
    """For a text that is folded away as one."""
    return Stretch([(text[: folding.holds], [])], len(text), left_out=max(len(text) - folding.holds, 0))


def _name(passage: Retrieved) -> str:
    opening = passage["text"][:OPENING_CHARACTERS] + "…" * (len(passage["text"]) > OPENING_CHARACTERS)
    return passage["title"] or opening or passage["id"]


def _with_gold(text: str, row: Row, folding: Folding) -> list[Stretch]:
    """One of the dataset's own passages, to show what a retriever missed."""
    golds, offset = row["answers"] or [], row["context"].find(text)
    starts = [locate(gold, start, row["context"]) for gold, start in zip(golds, row["answer_starts"], strict=False)]
    spans = within({"gold": gold_spans(golds[: len(starts)], starts)}, offset, offset + len(text))["gold"]
    return stretches(text, {"gold": spans[:1] if offset >= 0 else []}, folding) if text else []


def _before(row: Row) -> Row:
    """The first system's side of a comparison. It must not inherit what only the second has, such as a verdict."""
    second_only = {*roles.PAIRED, *roles.BLAME, "error"}
    shared = {name: value for name, value in row.items() if name not in second_only}
    return shared | {name.removeprefix("before_"): row[name] for name in row if str(name).startswith("before_")}


def _text(row: Row, name: str) -> str:
    """A column that a row may lack, or have blank in a stack of tables."""
    return row[name] if isinstance(row.get(name), str) else ""


@dataclass(frozen=True, repr=False)
class Cards:
    rows: pd.DataFrame
    most: int
    columns: list[Any]

    def __repr__(self) -> str:
        shown = f"the first {self.most} of " if len(self.rows) > self.most else ""
        return f"<{shown}{counted(len(self.rows), 'example')}>"

    def _repr_html_(self) -> str:
        rest = f"<p>{len(self.rows) - self.most:,} more are not shown.</p>" if len(self.rows) > self.most else ""
        return f"<style>{styles()}</style>{cards_html(self.rows.head(self.most), columns=self.columns)}{rest}"


def show(rows: pd.DataFrame | pd.Series, *, most: int = MOST_CARDS, columns: Any = None) -> Cards:
    """Display rows as cards, with the gold and the prediction marked in the text that was read.

    `columns` names further columns to show, such as a chain's steps.
    """
    rows = as_rows(rows)
    return Cards(rows, most, columns_to_show(rows, columns))
