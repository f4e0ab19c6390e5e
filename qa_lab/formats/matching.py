"""Ids for predictions that come with only their question."""

from collections import Counter, defaultdict

import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import CONTEXT_NAMES, QUESTION_NAMES, Row, as_text, headers_of, named
from qa_lab.formats.repeats import made_id


def with_ids(rows: list[Row], data: pd.DataFrame | None, source: str) -> list[Row]:
    """Each row takes the id of the same question in the data. Repeats of a question are paired in order."""
    ids_by_passage: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for id_, context, question in () if data is None else data[["id", "context", "question"]].to_numpy():
        ids_by_passage[question.strip()][context].append(id_)

    headers = headers_of(rows)
    question_header, context_headers = named(headers, QUESTION_NAMES)[0], named(headers, CONTEXT_NAMES)
    seen, identified = Counter[str](), []
    for place, cells in rows:
        question = as_text(cells.get(question_header), "question")
        context = next((cells[name] for name in context_headers if isinstance(cells.get(name), str)), "")
        candidates = ids_by_passage[question.strip()]
        if len(candidates) > 1 and context not in candidates:
            raise InputError(f"{source}, {place}: {question[:60]!r} is asked of several passages. Add an id column.")
        ids, made = candidates.get(context, next(iter(candidates.values()), [])), made_id(context, question, seen)
        identified.append((place, cells | {"id": ids.pop(0) if ids else made}))
    return identified
