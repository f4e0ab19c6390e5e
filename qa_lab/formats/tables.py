"""From a file or a table in memory to columns that each have a role.

The user's paths come first, then those of the source's layout, and then the usual names.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import to_read
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.formats.columns import Row, Schema, as_text, is_blank, named, plain_name, typed
from qa_lab.formats.files import numbered, read_rows
from qa_lab.formats.layouts import LAYOUTS, LOADED, NAMES, PLAIN, RESULTS, Field, Layout
from qa_lab.formats.paths import ABSENT, Columns, at, path_to_rows, paths_in, rows_at
from qa_lab.formats.saved_results import is_saved_results, load_results
from qa_lab.formats.sheets import Sheet

_SAMPLED_ROWS, _SAMPLED_KEYS = 20, 200  # to recognise a layout by
_WRAPPERS = ("results", "predictions", "data")  # the keys under which people put a list of rows


@dataclass(frozen=True)
class Expected:
    """What a source is read for: a dataset, predictions or no-answer scores."""

    what: str  # its name in messages, if it is no file
    names: Mapping[str, tuple[str, ...]]  # each role's usual headers
    hints: Schema  # the headers that mark a sheet's header row
    layouts: Sequence[Layout] = ()  # qa_lab's own, which are tried before the tools'
    by_id: str = ""  # the role of the cells, if it may be one object from ids to cells


@dataclass(frozen=True)
class Told:
    """What the user says about a file."""

    columns: Mapping[str, str] = field(default_factory=dict)  # by role. An empty path says that no column has it
    rows: str = ""
    layout: Layout | None = None
    if_it_fits: bool = False  # the layout may be meant for another file

    @classmethod
    def of(cls, columns: Mapping[str, str] | None, rows: str | None, layout: str | None) -> Self:
        role_of = {name: role for role, names in NAMES.items() for name in names} | {role: role for role in NAMES}
        for name, path in (columns or {}).items():
            require_choice("each key of columns", role_of.get(name, name), NAMES)
            if not isinstance(path, str):
                raise InputError(f"Expected columns to give a header or a path for {name}. Received: {path!r}")
        if layout is not None:
            require_choice("layout", layout, LAYOUTS)
        chosen = {role_of[name]: path for name, path in (columns or {}).items()}
        return cls(chosen, rows or "", LAYOUTS[layout] if layout else None)

    def require_found(self, *tables: "Table") -> None:
        """Each path must be in one of the files."""
        for role, path in {"rows": self.rows, **self.columns}.items():
            if path and not any(table.declared.get(role) == path for table in tables):
                advice = " ".join(f"{table.name}: {table.advice()}" for table in tables)
                raise InputError(f"There is no {path}, which was given for {role}. {advice}")


@dataclass
class Table:
    """A source's columns. Each step takes out those that it reads, and what is left is the user's own."""

    name: str
    layout: Layout
    rows: list[Row]  # as they are in the source, for messages
    frame: pd.DataFrame | None  # if they came as one, as saved results do
    file: str  # as the user named it, if they came from one
    is_sheet: bool  # so a list may be printed into a cell
    rules: str  # as the layout has them
    cells: dict[Any, list[Any]] = field(default_factory=dict)  # each column, by its header
    headers: dict[str, Any] = field(default_factory=dict)  # by role
    declared: dict[str, Field] = field(default_factory=dict)  # the paths that the user or the layout gave, by role
    outcomes: list[Any] = field(default_factory=list)  # the headers of the columns that depend on the answer

    def get(self, role: str) -> list[Any]:
        return self.cells[self.headers[role]] if role in self.headers else [ABSENT] * len(self.rows)

    def take(self, role: str) -> list[Any]:
        return self.cells.pop(self.headers.pop(role)) if role in self.headers else self.get(role)

    def put(self, role: str, cells: list[Any]) -> None:
        self.make_room(role)
        self.cells[role], self.headers[role] = cells, role

    def spare(self) -> list[Any]:
        """The headers that have no role."""
        return [header for header in self.cells if header not in (*self.headers.values(), *self.outcomes)]

    def make_room(self, name: Any) -> None:
        """A user's column of this name is kept as `data_<name>`."""
        if name in self.cells:
            self.make_room(moved := f"data_{name}")
            self.cells[moved] = self.cells.pop(name)
            self.headers = {role: moved if header == name else header for role, header in self.headers.items()}
            self.outcomes = [moved if header == name else header for header in self.outcomes]

    def each(self, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """The function's value for each row's cells. An error says which row it is about."""
        values: list[Any] = []
        try:
            for cells in zip(*columns, strict=True):
                values.append(function(*cells))
        except InputError as error:
            raise InputError(f"{self.place(len(values))}: {error}") from error
        return values

    def place(self, number: int) -> str:
        place, cells = self.rows[number]
        id_ = self.get("id")[number] if "id" in self.headers else cells.get("id")
        return f"{self.name}, {place}" + ("" if is_blank(id_) or place == f"id {id_}" else f" (id {id_})")

    def listed(self, numbers: Sequence[int]) -> str:
        """How many rows these are, and the first few by their ids or places."""
        ids = self.get("id")
        names = (as_text(ids[number], "id") or self.rows[number][0] for number in numbers)
        return f"{counted(len(numbers), 'question')} ({some_of(names)})"

    def series(self, header: Any, golds: Sequence[Sequence[str]]) -> pd.Series:
        """One of the user's own columns. A DataFrame's keeps its type, and a file's may become numbers."""
        if self.frame is None:
            return typed(pd.Series(self.cells[header], name=header), golds, self.name)
        return pd.Series(self.cells[header], dtype=None if header in self.declared else self.frame.dtypes.get(header))

    def advice(self, *wanted: str) -> str:
        """The paths that the source has, and how to name those of the wanted roles."""
        paths = list(islice(paths_in(self.rows[0][1]), _SAMPLED_KEYS)) if self.rows else []
        advice = f"It has {some_of(paths, 25) or 'no rows'}."
        if len(self.rows) == 1 and (lists := [path.partition(".0.")[0] for path in paths if ".0." in path]):
            return f'{advice} If its rows are in a list, name that, as in rows="{lists[0]}".'
        examples = dict.fromkeys(wanted[:1], "NAME")
        for role in wanted:
            if alike := [path for path in paths if "." in path and named(path.split("."), NAMES[role])]:
                examples[role] = alike[0]
        options = " ".join(f"--column {role}={path}" for role, path in examples.items())
        return f"{advice} Name the right one, as in columns={json.dumps(examples)}, or {options}." if wanted else advice


def read_table(source: Any, expected: Expected, told: Told) -> Table:
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    name, hints = file or expected.what, _with_headers(expected.hints, told.columns)
    rows, frame = _open(source, name, hints)
    is_sheet, top = frame is not None or isinstance(rows, Sheet), rows[0][1] if rows else {}

    if told_path := path_to_rows(rows, told.rows):
        rows = rows_at(rows, told_path, name, inherits=True)
    layout = _layout_of(rows, expected, told)
    if not told_path and (path := path_to_rows(rows, layout.rows)):
        rows = rows_at(rows, path, name, inherits=layout.inherits)
    if len(rows) == 1 and not is_sheet:
        is_a_row = bool(layout.columns) or rows[0][0].endswith("]")  # a tool's, or an item of a list
        rows = _unwrapped(rows[0], name, hints, "" if is_a_row else expected.by_id)
        layout = _layout_of(rows, expected, told) if layout is PLAIN else layout
    rows = [row for row in layout.tidy(rows) if not all(map(is_blank, row[1].values()))]

    table = Table(name, layout, rows, frame, file, is_sheet, layout.rules(top))
    if told_path:
        table.declared["rows"] = told.rows
    _lay_out(table, told.columns)
    usual = Schema({role: names for role, names in expected.names.items() if role not in table.declared})
    table.headers |= usual.match(table.spare())
    if layout.doubt and not told.columns.keys() & {"passages", "gold_passages"}:
        notice(f"{name}: {layout.doubt}")
    return table


def with_roles(rows: Iterable[Row], schema: Schema, source: object) -> Iterator[Row]:
    """Each row's cells by their roles, for a file whose layout is fixed."""
    for place, cells in rows:
        if not all(map(is_blank, cells.values())):
            yield place, {role: cells[header] for role, header in schema.require(cells, f"{source}, {place}").items()}


def system_of(*cells: Any) -> str:
    """A system's name, from the cells that tell it from the others."""
    return " / ".join(filter(None, (as_text(cell, "system's name").strip() for cell in cells)))


def _with_headers(hints: Schema, columns: Mapping[str, str]) -> Schema:
    """The headers that the user named mark a sheet's header row too."""
    names = dict(hints.names)
    for role, path in columns.items():
        if path:
            names[role] = (plain_name(path), plain_name(path.split(".")[0]), *names.get(role, ()))
    return replace(hints, names=names)


def _open(source: Any, name: str, hints: Schema) -> tuple[list[Row], pd.DataFrame | None]:
    if isinstance(source, str | os.PathLike):
        if not is_saved_results(path := to_read(source)):
            return read_rows(path, hints), None
        source = load_results(path)
    if isinstance(source, pd.DataFrame):
        if source.index.name is not None and source.index.name not in source.columns:
            source = source.reset_index()
        if source.columns.has_duplicates:
            raise InputError(f"{name}: two columns are called {source.columns[source.columns.duplicated()][0]}")
        return numbered(roles.records(source, source.columns), name), source
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"Expected {name} to be a path, a DataFrame or a list of rows. Received: {type(source).__name__}"
        )
    return numbered([dict(source)] if isinstance(source, Mapping | pd.Series) else source, name), None


def _layout_of(rows: list[Row], expected: Expected, told: Told) -> Layout:
    if told.layout and (not told.if_it_fits or _fits(told.layout, rows)):
        return told.layout
    return next(layout for layout in (*expected.layouts, *LAYOUTS.values()) if _fits(layout, rows))


def _fits(layout: Layout, rows: list[Row]) -> bool:
    sample = [dict(islice(cells.items(), _SAMPLED_KEYS)) for _, cells in rows[:_SAMPLED_ROWS]]
    if layout.rows and not layout.inherits:
        firsts = [at(cells, f"{path}.0") for path in layout.rows.split("|") for cells in sample]
        sample += [first for first in firsts if isinstance(first, dict)]
    return all(map(Columns(sample).find, layout.has))


def _unwrapped(record: Row, name: str, hints: Schema, by_id: str) -> list[Row]:
    """The rows of a source that is a single object: its columns, a list in it, its cells by id, or else itself."""
    document = record[1]
    found = hints.match(islice(document, 100))
    asked = [document[key] for key in named(found.values(), (*hints.names.get("question", ()), *NAMES["question"]))]
    if asked and (isinstance(asked[0], list) or all(isinstance(cells, dict) for cells in document.values())):
        is_conversation = any(isinstance(cell, dict) for cell in at(asked[0], "*"))
        return [record] if is_conversation else _by_column(document, type(asked[0]), name)
    if not asked and (keys := [key for key in _WRAPPERS if isinstance(document.get(key), list)]):
        return rows_at([record], keys[0], name)
    if document and all(isinstance(row, dict) and {"question", "answers"} <= row.keys() for row in document.values()):
        return rows_at([record], "*", name)  # Pyserini's
    if by_id and not named(found.values(), NAMES["id"]) and not found.keys() >= set(hints.expected):
        return [(f"id {id_}", {"id": id_, by_id: cell}) for id_, cell in document.items()]
    return [record]


def _by_column(document: dict[str, Any], kind: type, name: str) -> list[Row]:
    """A list for each column, or, as pandas' `to_json` has it, an object from row labels to cells."""
    columns = {header: at(cells, "*") for header, cells in document.items() if isinstance(cells, kind)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{len(cells)} in {header}" for header, cells in columns.items())
        raise InputError(f"{name}: expected columns of one length. Received: {lengths}")
    return numbered((dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)), name)


def _lay_out(table: Table, chosen: Mapping[str, str]) -> None:
    """Fill in the columns: the user's own, those that the layout or the user gives a role, and the outcomes."""
    layout, source = table.layout, Columns([cells for _, cells in table.rows])
    for path in layout.own:
        for _, objects in source.find(path):
            table.cells |= Columns([cells if isinstance(cells, dict) else {} for cells in objects]).as_dict()
    given = _declare(table, source, chosen)
    systems = [cells for path in layout.systems if len(set(map(str, cells := _read(table, source, path)))) > 1]
    if systems and "model" not in table.declared:
        given["model"] = table.each(system_of, *systems)
    outcomes = {name: _read(table, source, declared) for name, declared in layout.outcomes.items()}
    if layout.inherits:
        table.cells = {name: cells for name, cells in table.cells.items() if not {list, dict} & set(map(type, cells))}

    _recall_outcomes(table)
    for role in (role for role, path in chosen.items() if not path):
        # Renamed, so that the column doesn't get that role when the loaded table is given again.
        for header in named(table.cells, [role] if role in roles.INPUTS else (role, *NAMES[role])):
            table.make_room(header)
    for role, cells in given.items():
        table.put(role, cells)
    for name, cells in outcomes.items():
        fields = Columns([cell if isinstance(cell, dict) else {name: cell} for cell in cells]).as_dict()
        for header, values in fields.items():
            if not all(map(is_blank, values)):
                table.make_room(header)
                table.cells[header] = values
                table.outcomes.append(header)


def _recall_outcomes(table: Table) -> None:
    """qa_lab's own tables record which columns are outcomes, and so whether `model` names the system."""
    if table.layout not in (LOADED, RESULTS):
        table.make_room(roles.EXTRA_OUTCOMES)
    records = dict.fromkeys(cell for cell in table.cells.get(roles.EXTRA_OUTCOMES, ()) if not is_blank(cell))
    table.outcomes = [name for record in records for name in json.loads(record) if name in table.cells]
    if ("model" in table.outcomes or table.cells.keys() >= set(roles.OUTCOMES)) and "model" not in table.declared:
        table.headers["model"] = "model"


def _declare(table: Table, source: Columns, chosen: Mapping[str, str]) -> dict[str, list[Any]]:
    """Each role's cells. The layout gives way where the user names another path for a role, or its path for another."""
    given, layout, taken = {}, table.layout, {plain_name(path) for path in chosen.values() if path}
    for role, declared in layout.columns.items():
        paths = set(map(plain_name, (declared if isinstance(declared, str) else declared[0]).split("|"))) - {""}
        if plain_name(chosen[role]) in paths if role in chosen else paths.isdisjoint(taken):
            given[role] = _read(table, source, declared)
            if not paths:  # a function of the whole row stands in for the column of its name
                table.cells.pop(role, None)
    for role, path in chosen.items():
        if role == "passages_needed" and path in ("all", "any"):
            given[role] = [path] * len(table.rows)
        elif path and not given.get(role):  # a column that comes through may be named as it then appears
            inside = "|".join(f"{parent}.{path}" for parent in layout.own if parent)
            given[role] = _read(table, source, path) or (_read(table, source, inside) if inside else [])
    given = {role: cells for role, cells in given.items() if cells}
    table.declared |= {role: path for role, path in {**layout.columns, **chosen}.items() if role in given or not path}
    return given


def _read(table: Table, source: Columns, declared: Field) -> list[Any]:
    """The cells at a path, which then are no longer a column of the user's own. There are none if no row has it."""
    paths, convert = (declared, None) if isinstance(declared, str) else declared
    if not (found := dict(source.find(paths))):
        return []
    parent, _, last = (path := next(iter(found))).rpartition(".")
    table.cells.pop(source.header(path) or (last if parent in table.layout.own else None), None)
    cells = found[path] if len(found) == 1 else list(map(_first_given, *found.values()))
    if convert is None:
        return cells

    def converted(cell: Any) -> Any:
        try:
            return None if cell is ABSENT else convert(cell)
        except InputError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f'{path or "it"} is not as its layout has it ({error!r}). Try layout="plain".') from error

    return table.each(converted, cells)


def _first_given(*cells: Any) -> Any:
    return next((cell for cell in cells if not is_blank(cell)), cells[0])
