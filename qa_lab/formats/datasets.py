"""A dataset is a DataFrame with a row for each question, or for each answer. This is the one validator of those."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, TypeAlias

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.core.metrics import RULES
from qa_lab.core.protocol import Example, Retrieved
from qa_lab.core.text import is_unspaced
from qa_lab.formats.columns import NUMBER, Doubtful, Schema, as_text, is_blank, named, plain_name
from qa_lab.formats.downloads import dataset_path
from qa_lab.formats.golds import NOT_FOUND, as_flag, locate, markers_among, read_golds
from qa_lab.formats.layouts import ANSWER_NAMES, DETAILS, GOLD_NAMES, LOADED, NAMES
from qa_lab.formats.mapping import Table, Told, read_table
from qa_lab.formats.passages import joined, take_gold_passages, take_passages
from qa_lab.formats.paths import ABSENT
from qa_lab.formats.repeats import made_ids, varies, with_golds_joined, with_samples

DataSource: TypeAlias = PathLike | pd.DataFrame | Iterable[Mapping[str, Any]]
COLUMNS = list(roles.INPUTS)
MAX_PASSAGE_CHARACTERS = 2_000_000
SWAPPED = "the arguments are swapped: the dataset comes first"
HINTS = Schema({role: NAMES[role] for role in (*COLUMNS, "prediction")}, expected=("question", "answers"))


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
    `rules` chooses how answers are scored: `1.1`, `2.0`, `hotpot`, `characters`, or MLQA's, such as `mlqa-de`.
    """
    told = Told.of(columns, rows, layout)
    table = read_dataset(source, told)
    told.require_found(table)
    return checked(table, rules)


def examples_of(data: pd.DataFrame) -> list[Example]:
    return list(map(Example, data["id"].tolist(), data["context"].tolist(), data["question"].tolist()))


def read_dataset(source: DataSource, told: Told) -> Table:
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    table = read_table(dataset_path(file) if file else source, "the dataset", told, hints=HINTS, ours=[LOADED])
    return replace(table, file=file)


def checked(table: Table, rules: str | None = None) -> pd.DataFrame:
    """The dataset that a table holds. One that was loaded before comes back as it was, unless it has been edited."""
    _require_questions(table)
    _choose_gold(table)
    if isinstance(table.get("context")[0], list):
        how = " or ".join(
            f'columns={{"{role}": "{table.headers["context"]}"}}' for role in ("passages", "gold_passages")
        )
        raise InputError(f"{table.place(0)}: the passage is a list. Say whether it was retrieved or is right: {how}.")
    ranked, marked = take_passages(table)
    gold_passages, needed = take_gold_passages(table, marked)
    if table.layout is not LOADED and "context" not in (*table.headers, *table.declared) and not (ranked or needed):
        _say_absent(table, "context", "has no passage column, so its questions have no passages")
    if "answers" not in (*table.headers, *table.declared):
        _say_absent(table, "answers", "has no column of golds, so nothing is scored against them")
    data = _Checker(table, _rules_name(rules)).questions(gold_passages)
    data["rules"] = _rules_name(rules) or _rules(data, table)
    for role in (*COLUMNS, *table.declared & {"answerable", "unanswerable"}):
        table.take(role)
    if needed:
        table.put("gold_passages", gold_passages)
        table.put("passages_needed", needed)
    if ranked:
        table.put("passages", ranked)
    data = _with_own_columns(data, table)
    if table.frame is None:
        data.attrs = {"dataset": {"name": table.file, "questions": data["id"].nunique()}} if table.file else {}
        return data
    data.attrs = dict(table.frame.attrs)
    return data[table.frame.columns] if table.layout is LOADED and set(data) == set(table.frame) else data


def prediction_header(table: Table) -> Any:
    """The header of the predictions that a dataset holds, or None. An `answer` that is not the gold is one."""
    return table.headers.get("prediction", next(iter(named(table.spare(), ["answer"])), None))


def _require_questions(table: Table) -> None:
    if not table.rows:
        raise InputError(f"{table.name} has no questions")
    if "question" in table.headers and not isinstance(table.get("question")[0], dict | list):
        return
    first = table.rows[0][1]
    is_by_id = len(table.rows) == 1 and not table.headers and not any("?" in str(cell) for cell in first.values())
    has_answers = "prediction" in table.headers or len(named(first, ("answer", "score"))) == 2
    advice = table.advice("question", "answers")
    if is_by_id or (has_answers and not table.headers.keys() & {"question", "context"}):
        advice += f" If these are predictions, {SWAPPED}."
    raise InputError(f"{table.name}: expected a column for question, with a text in each row. {advice}")


def _choose_gold(table: Table) -> None:
    """Where two columns could be the gold, a wrong guess would score a system against itself."""
    if table.layout is LOADED or "answers" in table.declared or "answers" not in table.headers:
        return
    first, has_passage = table.headers["answers"], "context" in table.headers
    if not (rivals := named(table.spare(), (*GOLD_NAMES, *ANSWER_NAMES[:3]))):
        if first == "answer" and "contexts" in table.cells and "prediction" not in table.headers and not has_passage:
            how = 'If it is the prediction, as in Ragas, pass columns={"prediction": "answer"}.'
            notice(f"{table.name}: answer is read as the gold. {how}")
        return
    rival, how = plain_name(rivals[0]), f'columns={{"answers": "{rivals[0]}"}}, or --column answers={rivals[0]}'
    if plain_name(first) == "answer" and rival in ("ground_truth", "ground_truths") and not has_passage:
        notice(f"{table.name}: as in Ragas, {rivals[0]} is read as the gold, not {first}")
        table.headers["answers"] = rivals[0]
    # `reference` is as often a citation, and `answers` is the usual name for the whole list of golds.
    elif rival == "reference" or (plain_name(first) == "answers" and rival in ANSWER_NAMES):
        notice(f"{table.name}: {first} is read as the gold, not {rivals[0]}. To change that, pass {how}.")
    else:
        raise InputError(f"{table.name}: {first} and {rivals[0]} could each be the gold. Choose one, as in {how}.")


def _say_absent(table: Table, role: str, what: str) -> None:
    """In case the column was only misnamed."""
    spare = [header for header in table.spare() if plain_name(header) not in NAMES["answers"]]
    how = f'holds them, name it with columns={{"{role}": "NAME"}}, or --column {role}=NAME.'
    notice(f"{table.name} {what}." + (f" If one of the other columns ({some_of(spare, 10)}) {how}" if spare else ""))


@dataclass
class _Checker:
    """Checks each row, and keeps count of what it had to change."""

    table: Table
    rules: str
    repaired: int = 0
    overruled: int = 0
    markers: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.is_new = self.table.layout is not LOADED
        self.has_passages = not all(map(is_blank, self.table.get("context")))
        self.needs_passage = "context" in self.table.headers and "gold_passages" not in self.table.declared

    def questions(self, gold_passages: list[list[Retrieved]]) -> pd.DataFrame:
        table = self.table
        if "answers" not in table.headers:
            table.put("answers", [None] * len(table.rows))
        _find_misnamed_golds(table)
        numbered = [name for name in table.cells if re.fullmatch(r"answer_?\d+", plain_name(name))]
        further = [table.cells.pop(name) for name in numbered if name != table.headers["answers"]]
        flags = list(map(self._is_answerable, table.get("answerable"), table.get("unanswerable")))
        questions = table.each(self._question, *map(table.get, COLUMNS), gold_passages, flags, *further)
        data = pd.DataFrame(questions, columns=COLUMNS)
        self._report(data)
        return data

    def _report(self, data: pd.DataFrame) -> None:
        name = self.table.name
        if self.repaired:
            notice(f"{name}: {counted(self.repaired, 'answer offset')} worked out from the text (not given, or wrong)")
        if self.markers:
            notice(f"{name}: read {some_of(self.markers)} as no answer, {counted(self.markers.total(), 'time')}")
        if self.overruled:
            notice(f"{name}: ignored the answer to {counted(self.overruled, 'question')} flagged as unanswerable")
        absent = data["context"].ne("") & data["answer_starts"].map(lambda starts: set(starts) == {NOT_FOUND})
        if absent.any() and (self.is_new or self.table.frame is None):
            listed = _listed(self.table, absent)
            notice(f"{name}: the answer is not in the passage for {listed}; scored by text, never trained on")

    def _question(
        self,
        id_: Any,
        title: Any,
        context: Any,
        question: Any,
        answers: Any,
        starts: Any,
        rules: Any,
        gold_passages: list[Retrieved],
        answerable: bool | None,
        *further: Any,
    ) -> tuple[Any, ...]:
        title = as_text(title, "title") or (gold_passages[0]["title"] if gold_passages else "")
        if is_blank(context):
            context = joined(passage for passage in gold_passages if passage["text"])
        if context or self._has_lost_its_passage(answers, starts):
            context = _checked_text(context, "passage")
        question, golds = _checked_text(question, "question"), read_golds(answers, starts, context)
        golds += [gold for cell in further for gold in read_golds(cell, None, context)]
        is_given = bool(golds) or answerable is False or self._means_unanswerable(answers, answerable)
        if answerable is False:
            self.overruled, golds = self.overruled + bool(golds), []
        if self.is_new and (markers := markers_among([text for text, _ in golds], context)):
            self.markers.update(markers)
            golds = [gold for gold in golds if gold[0] not in markers]
        starts = [locate(text, claimed, context) for text, claimed in golds]
        self.repaired += sum(start not in (gold[1], NOT_FOUND) for start, gold in zip(starts, golds, strict=True))
        texts = [text for text, _ in golds] if is_given else None
        return as_text(id_, "id").strip(), title, context, question, texts, starts, _rules_name(rules)

    def _has_lost_its_passage(self, answers: Any, starts: Any) -> bool:
        """Loaded questions may mix those with a passage and those without, but a gold's offset shows which had one."""
        if self.is_new:
            return self.needs_passage
        return self.has_passages and any(start not in (None, NOT_FOUND) for _, start in read_golds(answers, starts, ""))

    def _means_unanswerable(self, answers: Any, answerable: bool | None) -> bool:
        """An empty list does, and a null doesn't. A blank cell does beside a passage, as in SQuAD 2.0."""
        if not is_blank(answers):
            return True
        if answers is None or answerable:
            return False
        return (self.needs_passage or self.rules == "2.0") if self.is_new else isinstance(answers, str)

    def _is_answerable(self, answerable: Any, unanswerable: Any) -> bool | None:
        """As the flags say, if they do."""
        if not self.is_new or answerable is unanswerable is ABSENT:
            return None
        return False if as_flag(unanswerable) else as_flag(answerable)


def _find_misnamed_golds(table: Table) -> None:
    """Annotation tools leave the gold's field out where nothing was marked. Another spelling looks the same."""
    header, golds = table.headers["answers"], table.get("answers")
    if not (without := [number for number, gold in enumerate(golds) if gold is ABSENT]):
        return
    usual = {name for (_, cells), gold in zip(table.rows, golds, strict=True) if gold is not ABSENT for name in cells}
    for number in without:
        strays = [name for name in table.rows[number][1] if name not in usual and name in table.cells]
        if others := named(strays, NAMES["answers"]):
            golds[number], table.cells[others[0]][number] = table.cells[others[0]][number], None
        elif alike := get_close_matches(str(header), list(map(str, strays))):
            raise InputError(f"{table.place(number)}: expected the field {header}. Received: {alike[0]}")


def _checked_text(cell: Any, what: str) -> str:
    text = as_text(cell, what)
    if is_blank(text):
        raise InputError(f"the {what} is empty")
    if len(text) > MAX_PASSAGE_CHARACTERS:
        raise InputError(f"the {what} has {len(text):,} characters, over the limit of {MAX_PASSAGE_CHARACTERS:,}")
    return text


def _listed(table: Table, chosen: pd.Series) -> str:
    names = (as_text(table.get("id")[at], "id") or table.rows[at][0] for at in chosen.index[chosen])
    return f"{counted(int(chosen.sum()), 'question')} ({some_of(names)})"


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
    if unspaced.any():
        notice(f"{table.name}: F1 is by character for {counted(int(unspaced.sum()), 'question')} without spaces")
    unanswerable = data["answers"].map(lambda golds: golds == [])
    if not (usual := table.rules):
        usual = "2.0" if unanswerable.any() else "1.1"
        if unanswerable.any():
            notice(f"{table.name}: no answer for {_listed(table, unanswerable)}, so SQuAD 2.0's rules apply")
    return data["rules"].mask(unset, usual).mask(unspaced, "characters")


def _with_own_columns(data: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With ids, the table's other columns, and a record of those that depend on the answer."""
    prediction, is_results = prediction_header(table), roles.is_results(table.frame)
    answered = [header for header in (prediction, table.headers.get("passages")) if header is not None]
    holds_answers = prediction is not None or bool(answered and named(table.cells, ("model", "system")))
    data["id"] = made_ids(data, share_id=holds_answers)
    if is_results:
        answered.append("model")
    elif answered and (systems := table.take_systems(data["id"].tolist())):
        table.put("model", systems)
        table.outcomes.append("model")
        answered.append("model")

    golds = [golds or () for golds in data["answers"]]
    own = {name: _predictions(table, name) if name == prediction else table.series(name, golds) for name in table.cells}
    data = pd.concat([data, pd.DataFrame(own, index=data.index)], axis=1)
    outcomes = [*table.outcomes, *(name for name in own if table.layout.adds_scores and _are_scores(data[name]))]
    if data["id"].duplicated().any():
        data = with_samples(with_golds_joined(data, table, answered), table, has_systems="model" in answered)
        outcomes += [name for name in data.columns[len(COLUMNS) :] if varies(data, name)]
    ours = (prediction, "passages", roles.SAMPLE, *roles.GOLD_PASSAGES, *map(table.headers.get, DETAILS))
    outcomes = [name for name in outcomes if name not in (*ours, roles.EXTRA_OUTCOMES)]
    return data if is_results else roles.with_outcomes(data, outcomes)


def _predictions(table: Table, header: Any) -> pd.Series:
    """A column that may be a system's answers becomes numbers only if each of them reads back as the same text."""
    if table.frame is not None:
        return table.series(header, ())
    cells = [None if cell is ABSENT else cell for cell in table.cells[header]]
    table.each(lambda cell: isinstance(cell, Doubtful) and as_text(cell, header), cells)
    if all(isinstance(cell, str) and NUMBER.fullmatch(cell) and cell == as_text(float(cell), "") for cell in cells):
        return pd.to_numeric(pd.Series(cells))
    return pd.Series(cells, dtype=object if any(cell is None for cell in cells) else None)  # a null is no blank


def _are_scores(column: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return False
    return "score" in str(column.name) or not column.abs().round(2).gt(1).any()
