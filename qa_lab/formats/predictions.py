"""Predictions that were made elsewhere, or that the dataset itself holds, matched to their questions."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, system_name, to_read
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Unanswered, content_hash
from qa_lab.core.writing import write_file
from qa_lab.formats.answers import take_answers, with_passages
from qa_lab.formats.columns import Schema, as_number, as_text, is_blank, named
from qa_lab.formats.datasets import FILES_SYSTEM, SWAPPED, DataSource, checked, read_dataset
from qa_lab.formats.files import read_bytes
from qa_lab.formats.ids import take_systems, varies, with_samples
from qa_lab.formats.layouts import (
    ANSWER_NAMES,
    DETAILS,
    GOLD_NAMES,
    LOADED,
    NAMES,
    PLAIN,
    PREDICTION_FILE_NAMES,
    RESULTS,
    SAVED_ANSWERS,
)
from qa_lab.formats.passages import Ranked, joined, passages_in, take_passages
from qa_lab.formats.tables import Expected, Table, Told, read_table

_ANSWERED = ("prediction", "model", *DETAILS)
_HASH = re.compile("[0-9a-f]{16}")
_IDS = PREDICTION_FILE_NAMES["id"]
_SCORE_NAMES = (*NAMES["no_answer"], "na_prob", "null_odds")
_ATTACH_SCORES = "Give the predictions themselves, and attach these with no_answer=, or --no-answer."
_HINTS = Schema(
    {
        "id": (*_IDS, *NAMES["question"]),
        "prediction": (*NAMES["prediction"], "text", *NAMES["answers"], *NAMES["passages"]),
    },
    expected=("id", "prediction"),
)
_PREDICTIONS = Expected(
    "the predictions", PREDICTION_FILE_NAMES | {"answers": ()}, _HINTS, [SAVED_ANSWERS, RESULTS], by_id="prediction"
)
_SCORE_HINTS = Schema({"id": _IDS, "no_answer": (*_SCORE_NAMES, "score")}, expected=("id", "no_answer"))
_SCORES = Expected("the no-answer scores", _SCORE_HINTS.names, _SCORE_HINTS, by_id="no_answer")
_COMPUTED = (*roles.INPUTS, *roles.GOLD_PASSAGES, *roles.FEATURES, *roles.RESERVED, roles.ORIGINAL_CONTEXT)


@dataclass
class Predictions:
    """Answers, and for each a row in every one of these tables."""

    name: str  # of the system, where the rows don't say
    questions: pd.DataFrame
    answers: list[Answer]
    systems: Sequence[str] | None = None  # where the predictions say whose they are
    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)  # their own columns, such as a tool's scores
    results: pd.DataFrame | None = None  # where they come from a results table


def load_predictions(data: DataSource, source: Any, told: Told, rules: str | None = None) -> Predictions:
    """With no source, the data holds its own. Otherwise each of the user's paths applies to the file that has it."""
    if source is None:
        told.require_found(dataset := read_dataset(data, told))
        return _own_predictions(dataset, checked(dataset, rules))
    if isinstance(source, str) and not to_read(source).exists():
        raise InputError(f"There is no predictions file {source}. For a model, pass qa.load_system({source!r}).")
    # A dataset can't be without its questions, nor can predictions always be without their ids.
    for_data = {role: path for role, path in told.columns.items() if role not in _ANSWERED}
    of_data = {role: path for role, path in for_data.items() if path or role != "question"}
    of_source = {role: path for role, path in told.columns.items() if path or role != "id"}
    table = read_table(source, _PREDICTIONS, replace(told, columns=of_source, if_it_fits=True))
    dataset = read_dataset(data, replace(told, columns=of_data, if_it_fits=table.layout is told.layout))
    told.require_found(dataset, table)
    if told.columns.get("id") == "" and "question" in table.headers:
        table.take("id")
    return _matched(table, checked(dataset, rules))


def holds_answers(data: DataSource, *, columns: Mapping[str, str] | None = None, rows: str | None = None) -> bool:
    """Whether a dataset has a system's answers in it, so that `evaluate` needs no system."""
    with redirect_stderr(io.StringIO()):  # evaluate gives the same notices
        checked(table := read_dataset(data, Told.of(columns, rows, None)), None)
    return "prediction" in table.headers


def questions_in(data: pd.DataFrame) -> tuple[pd.DataFrame, list[Ranked]]:
    """A loaded dataset's questions, once each, for another system to answer, and the passages that come with them."""
    if data["id"].duplicated().any():
        is_stack = (roles.is_results(data) or "model" in roles.extra_outcomes(data)) and varies(data, "model")
        if is_stack and "passages" in data and varies(data, "passages"):
            raise InputError(
                f"The data holds what several systems retrieved ({some_of(data['model'].unique())}). "
                f'Choose one, as in data.query("model == {data["model"].iloc[0]!r}").'
            )
        kept = (*roles.INPUTS, *roles.GOLD_PASSAGES, *roles.added_columns(data), "passages")
        answered = [name for name in data if name not in kept and varies(data, name)]
        return _unanswered(data.drop_duplicates("id").reset_index(drop=True), answered)
    return _unanswered(data)


def load_no_answer_scores(source: Any) -> dict[str, float]:
    """From the official `na_prob.json`, transformers' `null_odds.json`, a dict or a table."""
    table = read_table(source, _SCORES, Told())
    if not table.headers.keys() >= {"id", "no_answer"}:
        raise InputError(f"{table.name}: expected the columns id and no_answer_probability. {table.advice()}")
    ids = table.each(_id, table.get("id"))
    scores = table.each(lambda cell: as_number(cell, "no-answer score"), table.get("no_answer"))
    return {id_: score for id_, score in zip(ids, scores, strict=True) if score is not None}


def write_predictions(answers: Mapping[str, str], path: PathLike) -> None:
    """The official format, `{id: answer}`."""
    content = json.dumps(answers, indent=0).encode()
    write_file(Path(path).expanduser(), content, kind="an {id: answer} file", may_replace=holds_only_answers)


def holds_only_answers(path: Path) -> bool:
    old = json.loads(read_bytes(path))
    are_texts = isinstance(old, dict) and all(isinstance(value, str) for value in old.values())
    return are_texts and not named(old, (*_IDS, *NAMES["question"]))  # a JSON Lines file of one row is not one


def _unanswered(data: pd.DataFrame, answered: Sequence[Any] = ()) -> tuple[pd.DataFrame, list[Ranked]]:
    """The rows without these columns or any other outcome, and their ranked passages."""
    fetched = passages_in(data)
    ranked = ["passages"] if any(passages is not None for passages in fetched) else []
    return data.drop(columns=[*answered, *roles.added_columns(data), *ranked], errors="ignore"), fetched


def _own_predictions(table: Table, data: pd.DataFrame) -> Predictions:
    """Those that a dataset holds, one for each of its rows. `data` is what `checked` made of the table."""
    headers, ranked = {role: table.headers[role] for role in _ANSWERED if role in table.headers}, passages_in(data)
    if "prediction" not in headers and all(passages is None for passages in ranked):
        advice = table.advice("prediction")
        raise InputError(f"Expected a system to score, or data with predictions. {table.name} has none. {advice}")
    if headers.get("prediction") == "answer":
        notice(f"{table.name}: the column answer is scored as the predictions")
    questions, _ = _unanswered(data, list(headers.values()))
    outcomes = data[[name for name in roles.extra_outcomes(data) if name != "model"]]
    results = data if roles.is_results(data) else None

    # The cells are the dataset's, so that it makes no difference whether a file was loaded first.
    cells = {header: data[header].tolist() for header in headers.values()}
    table = replace(table, layout=LOADED if results is None else RESULTS, is_sheet=True, cells=cells, headers=headers)
    answers = take_answers(table, data["id"].tolist(), ranked)
    name = data.attrs.get(FILES_SYSTEM, "predictions")
    return Predictions(name, questions, answers, cells.get("model"), outcomes, results)


def _matched(table: Table, data: pd.DataFrame) -> Predictions:
    """Those of another file, by their ids or else their questions."""
    questions, fetched = questions_in(data)
    _choose_prediction(table)
    _refuse_scores(table, questions)
    ids, systems = _identified(table, questions)
    were_read = _require_same_questions(table, ids, questions, fetched)
    if roles.is_results(data) and data["kind"].ne("missing").any() and not were_read:
        fetched = [None] * len(fetched)  # those are what another system read
    ranked, _ = take_passages(table)
    if not ranked and table.layout is PLAIN and (unread := named(table.cells, NAMES["passages"])):
        notice(f"{table.name}: {unread[0]} is not read as passages. Expected lists of texts, or of objects with one.")
    answers = take_answers(table, ids, ranked or [None] * len(ids))

    pairs = _pairs(questions["id"].tolist(), ids, systems)
    given = [Unanswered(id_) if row < 0 else answers[row] for id_, row in pairs[["id", "row"]].to_numpy().tolist()]
    given = with_passages(given, [fetched[place] for place in pairs["place"]])
    questions = questions.iloc[pairs["place"]].reset_index(drop=True)
    own = _in_order(_own_columns(table), pairs["row"])
    if pairs.duplicated(["model", "id"]).any():
        keys = pairs.join(own.filter([roles.SAMPLE]).fillna(0))
        samples = with_samples(keys, table, has_systems=True)[roles.SAMPLE].astype(int)
        questions = roles.making_room(questions, [roles.SAMPLE]).assign(**{roles.SAMPLE: samples})
    outcomes = own[[header for header in own if header not in questions or _differ(own[header], questions[header])]]
    results = _in_order(table.frame, pairs["row"]) if roles.is_results(table.frame) else None
    name = system_name(table.file) if table.file else "predictions"
    return Predictions(name, questions, given, pairs["model"].tolist(), outcomes, results)


def _pairs(asked: list[str], ids: list[str], systems: list[str]) -> pd.DataFrame:
    """Each question's place and its answer's row, which is -1 if it has none. One system comes after another."""
    wanted = pd.DataFrame({"id": asked, "place": range(len(asked))})
    given = pd.DataFrame({"model": systems, "id": ids, "row": range(len(ids))})
    pairs = given[["model"]].drop_duplicates().merge(wanted, how="cross").merge(given, how="left")
    return pairs.fillna({"row": -1}).astype({"row": int})


def _in_order(frame: Any, rows: pd.Series) -> pd.DataFrame:
    """The rows at these positions, with a blank one for each -1."""
    return frame.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def _choose_prediction(table: Table) -> None:
    """Beside its question, an `answer` is the gold, unless something shows that it is a system's."""
    headers, is_asked = table.headers, "question" in table.headers
    if not table.rows or "prediction" in headers:
        return
    has_gold = "answers" in headers or named(table.spare(), (*GOLD_NAMES, "answers"))
    found = named(table.spare(), ("answer", "answer_text", "text") if is_asked else (*ANSWER_NAMES, "text"))
    if found and (not is_asked or has_gold or "confidence" in headers):
        headers["prediction"] = found[0]
    elif named(table.cells, _SCORE_NAMES):
        raise InputError(f"{table.name}: these look like no-answer scores. {_ATTACH_SCORES}")
    elif found or not headers.keys() & {"passages", "retrieved_ids"}:
        advice = f"{table.advice('prediction')} If this is the dataset, {SWAPPED}."
        raise InputError(f"{table.name} has no column of predictions. {advice}")


def _refuse_scores(table: Table, questions: pd.DataFrame) -> None:
    """Nothing but fractions, none of which is a gold, are no-answer scores in the place of the answers."""
    ids, cells = table.get("id"), table.get("prediction")
    is_by_id = bool(table.rows) and table.rows[0][0].startswith("id ")
    if is_by_id and all(isinstance(cell, int | float) for cell in cells) and any(cell % 1 > 0 for cell in cells):
        golds = dict(zip(questions["id"], questions["answers"], strict=True))
        if not any(as_text(cell, "") in (golds.get(str(id_)) or ()) for id_, cell in zip(ids, cells, strict=True)):
            raise InputError(
                f"{table.name} has only numbers ({some_of(cells, 3)}), which look like no-answer scores, not answers. "
                f"{_ATTACH_SCORES} If they are answers, give them as text."
            )


def _identified(table: Table, questions: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Each row's id and system. Rows with no ids are matched by their questions."""
    if table.rows and not table.headers.keys() & {"id", "question"}:
        raise InputError(f"{table.name}: expected a column for id. {table.advice('id')}")
    asked = zip(table.get("question"), table.get("context"), strict=True)
    ids = table.each(_id, table.get("id")) if "id" in table.headers else list(map(str, asked))
    systems = take_systems(table, ids) or [""] * len(ids)
    if "id" not in table.headers:
        ids = _ids_by_question(table, questions, systems)
    known = dict.fromkeys(questions["id"].tolist())
    if (ignored := [id_ for id_ in ids if id_ not in known]) == ids:
        raise InputError(
            f"{table.name} and the dataset have no id in common. "
            f"The dataset has {some_of(known, 3)}; the predictions have {some_of(ids, 3) or 'none'}. "
            'If their rows are further in, give the path to them as rows="a.b".'
        )
    if ignored:
        notice(f"{table.name}: ignored {counted(len(ignored), 'prediction')} whose id isn't in the dataset")
    return ids, systems


def _id(cell: Any) -> str:
    if not (id_ := as_text(cell, "id").strip()):
        raise InputError("the id is empty")
    return id_


def _ids_by_question(table: Table, questions: pd.DataFrame, systems: Sequence[str]) -> list[str]:
    """Where the dataset itself repeats a question, a system's answers to it are paired with those rows in order."""
    ids_by_passage: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for id_, context, question in questions[["id", "context", "question"]].to_numpy():
        ids_by_passage[question.strip()][context].append(id_)
    seen = Counter[tuple[str, str]]()

    def id_of(question: Any, context: Any, system: str) -> str:
        candidates = ids_by_passage[question := as_text(question, "question").strip()]
        context = context if isinstance(context, str) else ""
        if len(candidates) > 1 and context not in candidates:
            raise InputError(f"{question[:60]!r} is asked of several passages. Add an id column.")
        ids = candidates.get(context) or next(iter(candidates.values()), [repr(question[:40])])
        seen[system, ids[0]] += 1
        return ids[(seen[system, ids[0]] - 1) % len(ids)]

    return table.each(id_of, table.get("question"), table.get("context"), systems)


def _require_same_questions(table: Table, ids: list[str], questions: pd.DataFrame, fetched: list[Ranked]) -> bool:
    """Refuse answers to other questions. The result says whether saved answers were given the fetched passages."""
    if not table.headers.keys() & {"question", "content"}:
        return False
    rows = roles.records(questions, ("context", "question"))
    known = dict(zip(questions["id"], zip(rows, fetched, strict=True), strict=True))
    asked = {(row["context"], row["question"]) for row in rows}
    other, were_read = list[str](), False
    columns = table.get("question"), table.get("context"), table.take("content")
    for id_, question, context, content in zip(ids, *columns, strict=True):
        if id_ not in known:
            continue
        row, passages = known[id_]
        if _HASH.fullmatch(str(content)) and content != content_hash(row["context"], row["question"]):
            is_same = were_read = passages is not None and content == content_hash(joined(passages), row["question"])
        else:  # the file may have a whole prompt, with the question in it
            is_same = is_blank(question) or _squeezed(row["question"]) in _squeezed(question)
        is_anothers = isinstance(context, str) and context != row["context"] and (context, row["question"]) in asked
        other += [] if is_same and not is_anothers else [id_]
    if other:
        how = 'To match by the questions, pass columns={"id": ""}, or to ignore them, columns={"question": ""}.'
        raise InputError(
            f"{table.name} is on other data: under the same ids, it has {counted(len(set(other)), 'other question')} "
            f"({some_of(other)}). {how if 'question' in table.headers else 'The passages that were read may differ.'}"
        )
    return were_read


def _squeezed(text: Any) -> str:
    return "".join(str(text).casefold().split())


def _own_columns(table: Table) -> pd.DataFrame:
    """The columns that say neither what was asked nor what was answered, nor anything that is worked out again."""
    known = {*table.headers.values(), *named(table.spare(), (*NAMES["answers"], "end")), roles.EXTRA_OUTCOMES}
    if table.layout is RESULTS:
        known |= {*_COMPUTED, *(() if table.frame is None else roles.outcome_columns(table.frame))} - {*table.outcomes}
    no_golds = [()] * len(table.rows)
    return pd.DataFrame({name: table.series(name, no_golds) for name in table.cells if name not in known})


def _differ(given: pd.Series, known: pd.Series) -> bool:
    """Whether a column says more than the dataset's of the same name. A blank makes whole numbers into floats."""
    pairs = zip(given.tolist(), known.tolist(), strict=True)
    return any(str(new).removesuffix(".0") != str(old).removesuffix(".0") for new, old in pairs if not is_blank(new))
