"""A dataset is a DataFrame with a row for each question, or for each answer. This is the one validator of those.

files.py turns a file into rows, and tables.py gives their columns roles, by layouts.py. `checked` then takes the
passages, the golds and the ids in turn, and each of those has its own file.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, system_name
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.core.metrics import RULES, normalize
from qa_lab.core.protocol import Example, Retrieved
from qa_lab.core.text import is_unspaced
from qa_lab.formats.columns import NUMBER, Doubtful, Schema, as_text, is_blank, named
from qa_lab.formats.downloads import SQUAD_FILES, dataset_path
from qa_lab.formats.golds import choose_gold, golds_as_loaded, golds_as_meant, located
from qa_lab.formats.ids import made_ids, take_systems, varies, with_golds_joined, with_samples
from qa_lab.formats.layouts import DETAILS, LOADED, NAMES
from qa_lab.formats.passages import joined, take_gold_passages, take_passages
from qa_lab.formats.paths import ABSENT
from qa_lab.formats.tables import Expected, Table, Told, read_table

DataSource: TypeAlias = PathLike | pd.DataFrame | Iterable[Mapping[str, Any]]
COLUMNS = list(roles.INPUTS)
MAX_PASSAGE_CHARACTERS = 2_000_000
FILES_SYSTEM = "system"  # in a dataset's attrs: the name for the answers that its file holds, which tags are tied to
SWAPPED = "the arguments are swapped: the dataset comes first"
_HINTS = Schema({role: NAMES[role] for role in (*COLUMNS, "prediction")}, expected=("question", "answers"))
_DATASET = Expected("the dataset", NAMES, _HINTS, [LOADED])


def load_dataset(
    source: DataSource = "starter",
    *,
    columns: Mapping[str, str] | None = None,
    rows: str | None = None,
    layout: str | None = None,
    rules: str | None = None,
) -> pd.DataFrame:
    """Load `starter`, `squad/dev`, `squad/train`, `squad2/dev`, a file, a DataFrame or a `datasets.Dataset`.

    `columns` gives a header or a dotted path for a role, as in `{"context": "Body", "question": "vars.query"}`, and
    `rows` is the path to the rows. `layout` names the tool that wrote the file, if it isn't recognised.
    `rules` chooses how answers are scored: `1.1`, `2.0`, `hotpot`, `characters`, `literal`, or `mlqa-` and one of
    `ar`, `de`, `en`, `es`, `hi`, `vi` and `zh`. A `rules` column gives each row its own.

    A gold whose offset is missing or wrong moves to its nearest occurrence as whole words. One that is not in the
    passage gets -1, is scored by its text, and is never trained on. Rows that share an id and differ only in their
    golds are one question. Your own columns become numbers unless that would change a text such as `007`. In Excel, a
    merged cell holds for each of its rows, and a plain number, percentage or price reads as it is shown.
    """
    told = Told.of(columns, rows, layout)
    table = read_dataset(source, told)
    told.require_found(table)
    return checked(table, rules)


def examples_of(data: pd.DataFrame) -> list[Example]:
    return list(map(Example, data["id"].tolist(), data["context"].tolist(), data["question"].tolist()))


def read_dataset(source: DataSource, told: Told) -> Table:
    if not isinstance(source, str | os.PathLike):
        return read_table(source, _DATASET, told)
    return replace(read_table(dataset_path(os.fspath(source)), _DATASET, told), file=os.fspath(source))


def checked(table: Table, rules: str | None = None) -> pd.DataFrame:
    """The dataset that a table holds. The table keeps the headers of any answers that are in it."""
    rules = _rules_name(rules)
    _require_questions(table)
    choose_gold(table)
    ranked, marked = take_passages(table)
    gold_passages, needed = take_gold_passages(table, marked)
    contexts = table.each(_context, table.get("context"), gold_passages)
    if table.layout is LOADED:
        golds = golds_as_loaded(table, contexts)
    else:
        if not (ranked or needed):
            _say_if_absent(table, "context", "has no passage column, so its questions have no passages")
        _say_if_absent(table, "answers", "has no column of golds, so nothing is scored against them")
        golds = golds_as_meant(table, contexts, rules)
    answers, starts = located(table, golds, contexts)
    columns = {
        "id": table.each(lambda cell: as_text(cell, "id").strip(), table.get("id")),
        "title": table.each(_title, table.get("title"), gold_passages),
        "context": contexts,
        "question": table.each(_question, table.get("question")),
        "answers": answers,
        "answer_starts": starts,
        "rules": table.each(_rules_name, table.get("rules")),
    }
    data = pd.DataFrame(columns)
    data["rules"] = rules or _rules(data, table)

    for role in COLUMNS:
        table.take(role)
    if needed:
        table.put("gold_passages", gold_passages)
        table.put("passages_needed", needed)
    if ranked:
        table.put("passages", ranked)
    if "prediction" not in table.headers and (spare := named(table.spare(), ["answer"])):
        table.headers["prediction"] = spare[0]  # since it is not the gold
    data = _with_own_columns(data, table)

    if table.frame is not None:
        data.attrs = dict(table.frame.attrs)
        return data[table.frame.columns] if table.layout is LOADED and set(data) == set(table.frame) else data
    if table.file:  # attrs are saved and reported, and the user's folders are private
        name = table.file if table.file in SQUAD_FILES else os.path.basename(table.file)
        data.attrs["dataset"] = {"name": name, "questions": data["id"].nunique()}
        data.attrs[FILES_SYSTEM] = system_name(table.file)
    return data


def _require_questions(table: Table) -> None:
    if not table.rows:
        raise InputError(f"{table.name} has no questions")
    if "question" not in table.headers or isinstance(table.get("question")[0], dict | list):
        advice = f"{table.advice('question', 'answers')} If these are predictions, {SWAPPED}."
        raise InputError(f"{table.name}: expected a column for question, with a text in each row. {advice}")
    if isinstance(table.get("context")[0], list):
        header = table.headers["context"]
        how = f'columns={{"passages": "{header}"}} or columns={{"gold_passages": "{header}"}}'
        raise InputError(f"{table.place(0)}: the passage is a list. Say whether it was retrieved or is right: {how}.")


def _say_if_absent(table: Table, role: str, what: str) -> None:
    """In case the column was only misnamed."""
    if role not in table.headers and role not in table.declared:
        how = f'name it with columns={{"{role}": "NAME"}}, or --column {role}=NAME'
        advice = f" If one of the other columns ({some_of(table.spare(), 10)}) holds them, {how}."
        notice(f"{table.name} {what}.{advice if table.spare() else ''}")


def _context(cell: Any, gold_passages: list[Retrieved]) -> str:
    if is_blank(cell):
        cell = joined(passage for passage in gold_passages if passage["text"])
    return _within_limit(cell, "passage")


def _question(cell: Any) -> str:
    if is_blank(cell):
        raise InputError("the question is empty")
    return _within_limit(cell, "question")


def _title(cell: Any, gold_passages: list[Retrieved]) -> str:
    return as_text(cell, "title") or (gold_passages[0]["title"] if gold_passages else "")


def _within_limit(cell: Any, what: str) -> str:
    if len(text := as_text(cell, what)) > MAX_PASSAGE_CHARACTERS:
        raise InputError(f"the {what} has {len(text):,} characters, over the limit of {MAX_PASSAGE_CHARACTERS:,}")
    return text


def _rules_name(cell: Any) -> str:
    rules = "" if is_blank(cell) else "2.0" if str(cell) == "2" else str(cell)
    if rules:
        require_choice("rules", rules, RULES)
    return rules


def _rules(data: pd.DataFrame, table: Table) -> pd.Series:
    """A row's own come first, then those that its script needs, then the layout's, and then SQuAD's."""
    if not (unset := data["rules"].eq("")).any():
        return data["rules"]
    unspaced = data["question"].map(is_unspaced) & unset
    if unspaced.mean() <= 0.5:  # a few questions may only quote such a script
        unspaced &= data["answers"].map(lambda golds: not "".join(golds or ()).isascii())
    if not table.rules:  # an official file's scores stay official
        unspaced |= unset & data["answers"].map(lambda golds: bool(golds) and all(map(is_unspaced, golds)))
    if unspaced.any():
        notice(f"{table.name}: F1 is by character for {counted(int(unspaced.sum()), 'question')} without spaces")
    unanswerable = [at for at, golds in enumerate(data["answers"]) if golds == []]
    if unanswerable and not table.rules:
        notice(f"{table.name}: no answer for {table.listed(unanswerable)}, so SQuAD 2.0's rules apply")
    usual = table.rules or ("2.0" if unanswerable else "1.1")
    literal = unset & data["answers"].map(lambda golds: not table.rules and any(map(_is_token, golds or ())))
    return data["rules"].mask(unset, usual).mask(unspaced, "characters").mask(literal, "literal")


def _is_token(gold: str) -> bool:
    """A choice's letter, or a gold that is all articles and punctuation."""
    return bool(re.fullmatch(r"\W*[A-Za-z]\W*", gold)) or not normalize(gold)


def _with_own_columns(data: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With ids, the table's other columns, and a record of those that depend on the answer."""
    answered: list[str] = [role for role in ("prediction", "passages") if role in table.headers]
    holds_answers = "prediction" in answered or bool(answered and named(table.cells, ("model", "system")))
    data["id"] = made_ids(data, share_id=holds_answers)
    if answered and (systems := take_systems(table, data["id"].tolist())):
        table.put("model", systems)
        table.outcomes.append("model")
        answered.append("model")

    golds, prediction = [golds or () for golds in data["answers"]], table.headers.get("prediction")
    own = {name: _predictions(table) if name == prediction else table.series(name, golds) for name in table.cells}
    data = pd.concat([data, pd.DataFrame(own, index=data.index)], axis=1)
    outcomes = [*table.outcomes, *(name for name in own if table.layout.adds_scores and _are_scores(data[name]))]
    if data["id"].duplicated().any():
        data = with_golds_joined(data, table, [table.headers[role] for role in answered])
        data = with_samples(data, table, has_systems="model" in answered)
        outcomes += [name for name in data.columns[len(COLUMNS) :] if varies(data, name)]
    if roles.is_results(data):  # whose outcomes are known by their names
        return data
    known = (*map(table.headers.get, ("prediction", *DETAILS)), "passages", roles.SAMPLE, *roles.GOLD_PASSAGES)
    return roles.with_outcomes(data, [name for name in outcomes if name not in (*known, roles.EXTRA_OUTCOMES)])


def _predictions(table: Table) -> pd.Series:
    """A column that may be a system's answers becomes numbers only if each of them reads back as the same text."""
    if table.frame is not None:
        return table.series(table.headers["prediction"], ())
    cells = [None if cell is ABSENT else cell for cell in table.get("prediction")]
    table.each(lambda cell: isinstance(cell, Doubtful) and as_text(cell, "prediction"), cells)
    if all(isinstance(cell, str) and NUMBER.fullmatch(cell) and cell == as_text(float(cell), "") for cell in cells):
        return pd.to_numeric(pd.Series(cells))
    return pd.Series(cells, dtype=object if any(cell is None for cell in cells) else None)  # a null is no blank


def _are_scores(column: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return False
    return "score" in str(column.name) or not column.abs().round(2).gt(1).any()
