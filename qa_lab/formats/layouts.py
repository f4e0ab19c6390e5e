"""Which of a dataset's columns is which, in people's own sheets and in the files of retrieval tools."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.formats.columns import (
    ANSWER_NAMES,
    CONTEXT_NAMES,
    GOLD_NAMES,
    ID_NAMES,
    PREDICTION_NAMES,
    QUESTION_NAMES,
    Row,
    Schema,
    headers_of,
    is_blank,
    named,
    plain_name,
)
from qa_lab.formats.passages import marked_as_right, passages_header, read_passages
from qa_lab.formats.tables import with_roles

SWAPPED = "the arguments are swapped: the dataset comes first"
_RAGAS_GOLDS = ("ground_truth", "ground_truths")  # beside one of these, older Ragas' `answer` is the prediction
_DEEPEVAL_GOLDS = ("expected_output", "expectedoutput")  # beside one of these, `context` is a list, and optional


def _advice(headers: list[Any]) -> str:
    has_answers = named(headers, PREDICTION_NAMES) or (named(headers, ANSWER_NAMES) and named(headers, ["score"]))
    if has_answers and not named(headers, (*QUESTION_NAMES, *CONTEXT_NAMES, *GOLD_NAMES)):
        return f"These look like predictions, so {SWAPPED}."
    role, example = ("answers", "Solution") if named(headers, QUESTION_NAMES) else ("question", "Asked")
    return f'Name other columns with columns={{"{role}": "{example}"}}, or --column {role}={example}.'


SCHEMA = Schema(
    {
        "id": ID_NAMES,
        "title": ("title",),
        "context": CONTEXT_NAMES,
        "question": QUESTION_NAMES,
        "answers": (*ANSWER_NAMES, *GOLD_NAMES),
        "answer_starts": ("answer_starts", "answer_start"),
        "prediction": (),  # these two are renamed only if the user chooses a column
        "passages": (),
    },
    required=("question", "answers"),
    advice=_advice,
)


def in_our_layout(rows: list[Row], schema: Schema, source: str, *, loaded_before: bool) -> list[Row]:
    """The rows with the columns renamed to their roles, and ranked passages under `passages`.

    A row has a `context` only if it should have a passage.
    """
    rows = [(place, cells) for place, cells in rows if not all(map(is_blank, cells.values()))]
    headers = headers_of(rows)
    if not loaded_before:
        schema = schema.choosing(_gold_choice(headers, schema, source))
        rows = _with_unmarked_rows(rows, schema.match(headers).get("answers"), source)
    if named(headers, ["query", "query_id", "question", *ID_NAMES]) == ["query", "query_id"]:  # RAGChecker's
        schema = replace(schema, chosen={"id": "query_id", **schema.chosen})
    found = schema.match(headers)
    rows = list(with_roles(rows, schema, source))

    if found.get("question") == "input" and plain_name(found.get("answers")) in _DEEPEVAL_GOLDS:
        rows = _with_right_passages(rows, "context", source)
    elif "context" in found:
        rows = [(place, cells if "context" in cells else cells | {"context": None}) for place, cells in rows]
    elif "reference_contexts" in headers:
        rows = _with_right_passages(rows, "reference_contexts", source)

    if "passages" in found:
        return _with_ranked_passages(rows, "passages", source)
    if "passages" not in schema.chosen and (ranked := passages_header(rows)):
        return _with_ranked_passages(rows, ranked, source)
    if not loaded_before and "context" not in (*schema.chosen, *headers_of(rows)):
        spare = [header for header in headers if header not in found.values()]
        how = 'holds them, name it with columns={"context": "Body"}, or --column context=Body.'
        advice = f" If one of the other columns ({some_of(spare, 10)}) {how}" if spare else ""
        notice(f"{source} has no passage column, so its questions have no passages.{advice}")
    return rows


def _gold_choice(headers: list[Any], schema: Schema, source: str) -> Mapping[str, str]:
    """Where two columns could be the gold, a wrong guess would score a system against itself."""
    taken = set(map(plain_name, schema.chosen.values()))
    candidates = [header for header in named(headers, SCHEMA.names["answers"]) if plain_name(header) not in taken]
    candidates = candidates[:1] + [name for name in candidates[1:] if plain_name(name) not in ("answer_1", "answer1")]
    if "answers" in schema.chosen:
        return {}
    if candidates == ["answer"] and "contexts" in headers and "context" not in schema.match(headers):
        notice(
            f"{source}: answer is read as the gold. If it is the prediction, as in Ragas, add a ground_truth column."
        )
    if len(candidates) < 2:
        return {}
    first, second = map(plain_name, candidates[:2])
    if first == "answer" and second in _RAGAS_GOLDS and "context" not in schema.match(headers):
        notice(f"{source}: as in Ragas, {candidates[1]} is read as the gold, not {candidates[0]}")
        return {"answers": candidates[1]}
    rivals = named(candidates[1:], GOLD_NAMES) or candidates[1:]
    how = f'columns={{"answers": "{rivals[0]}"}}, or --column answers={rivals[0]}'
    # `reference` is as often a citation, and `answers` is the usual name for the whole list of golds.
    if plain_name(rivals[0]) == "reference" or (first == "answers" and plain_name(rivals[0]) in ANSWER_NAMES):
        notice(f"{source}: {candidates[0]} is read as the gold, not {rivals[0]}. To change that, pass {how}.")
        return {}
    raise InputError(f"{source}: {candidates[0]} and {rivals[0]} could each be the gold. Choose one, as in {how}.")


def _with_unmarked_rows(rows: list[Row], gold_header: Any, source: str) -> list[Row]:
    """Annotation tools leave the answer's field out where nothing was marked."""
    usual = set(headers_of(row for row in rows if gold_header in row[1]))
    unmarked = {place: None for place, cells in rows if gold_header not in cells and usual.issuperset(cells)}
    if not unmarked:
        return rows
    notice(f"{source}: no {gold_header} field in {counted(len(unmarked), 'row')} ({some_of(unmarked)}): unanswerable")
    return [(place, cells | {gold_header: None} if place in unmarked else cells) for place, cells in rows]


def _with_right_passages(rows: list[Row], header: Any, source: str) -> list[Row]:
    """The passages that should have been retrieved become the question's own passage."""
    return [
        (place, _as_context(_read(cells, header, f"{source}, {place}") or []) | _without(cells, header))
        for place, cells in rows
    ]


def _with_ranked_passages(rows: list[Row], header: Any, source: str) -> list[Row]:
    ranked = [_read(cells, header, f"{source}, {place}") for place, cells in rows]
    right = [marked_as_right(cells.get(header)) for _, cells in rows]
    # A file that lists only the right passages is a dataset in a retriever's layout.
    is_retrieval = not any(right) or any(len(all_ or ()) > len(some) for all_, some in zip(ranked, right, strict=True))
    completed = []
    for (place, cells), passages, right_passages in zip(rows, ranked, right, strict=True):
        if header != "passages" and "passages" in cells:  # the user's own column makes way
            cells = _without(cells, "passages") | {"data_passages": cells["passages"]}
        if header != "passages" or not is_retrieval:
            cells = _without(cells, header)
        completed.append(
            (place, _as_context(right_passages) | cells | ({"passages": passages} if is_retrieval else {}))
        )
    return completed


def _read(cells: dict[str, Any], header: Any, place: str) -> list[Any] | None:
    try:
        return read_passages(cells.get(header), header)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _as_context(passages: list[Any]) -> dict[str, str]:
    if not passages:
        return {}
    return {"title": passages[0]["title"], "context": "\n\n".join(passage["text"] for passage in passages)}


def _without(cells: dict[str, Any], header: Any) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if name != header}
