"""From a source's rows to columns that each have a role, by its layout and by the user's own paths."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice, require_choice, some_of
from qa_lab.formats.columns import Row, Schema, as_text, is_blank, named, plain_name, typed
from qa_lab.formats.layouts import LAYOUTS, LOADED, NAMES, PLAIN, RESULTS, Field, Layout
from qa_lab.formats.paths import ABSENT, Columns, at, path_to_rows, paths_in, rows_at
from qa_lab.formats.sheets import Sheet
from qa_lab.formats.tables import open_source, unwrapped

_SAMPLED_ROWS, _SAMPLED_KEYS = 20, 200  # to recognise a layout by


@dataclass(frozen=True)
class Told:
    """What the user says about a file: a layout of their own, or changes to the one that it has."""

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
            if path and not any(role in table.found for table in tables):
                advice = " ".join(f"{table.name}: {table.advice()}" for table in tables)
                raise InputError(f"There is no {path}, which was given for {role}. {advice}")


@dataclass
class Table:
    name: str
    layout: Layout
    rows: list[Row]  # as they are in the source
    frame: pd.DataFrame | None  # if that is what they came as
    is_sheet: bool  # so a list may be printed into a cell
    rules: str  # as the layout has them
    file: str = ""  # as the user named it
    cells: dict[Any, list[Any]] = field(default_factory=dict)  # each column, by its header
    headers: dict[str, Any] = field(default_factory=dict)  # each role's
    declared: set[str] = field(default_factory=set)  # the roles that the layout or the user settled
    found: set[str] = field(default_factory=set)  # those of the user's paths that lead somewhere
    outcomes: list[Any] = field(default_factory=list)  # the headers of columns that depend on the answer

    @property
    def is_by_id(self) -> bool:
        return bool(self.rows) and self.rows[0][0].startswith("id ")

    def get(self, role: str) -> list[Any]:
        return self.cells[self.headers[role]] if role in self.headers else [ABSENT] * len(self.rows)

    def take(self, role: str) -> list[Any]:
        """A role's cells, which then are no longer among the columns."""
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

    def series(self, header: Any, golds: Sequence[Sequence[str]]) -> pd.Series:
        """One of the user's own columns. A DataFrame's keeps its type, and a file's may become numbers."""
        if self.frame is None:
            return typed(pd.Series(self.cells[header], name=header), golds, self.name)
        return pd.Series(self.cells[header], dtype=None if header in self.declared else self.frame.dtypes.get(header))

    def take_systems(self, questions: Sequence[Any]) -> list[str] | None:
        """Whose answer each row is, if that was declared, or if a question comes under several values of a column."""
        if "model" in self.headers:
            return self.each(_system, self.take("model"))
        splitting = [
            header
            for header in named(self.spare(), ("model", "system"))
            if len(set(zip(questions, map(str, self.cells[header]), strict=True))) > len(set(questions))
        ]
        return self.each(_system, *map(self.cells.pop, splitting)) if splitting else None

    def advice(self, *wanted: str) -> str:
        """The paths that the file has, and a guess at how to name those of the wanted roles."""
        paths = dict(islice(paths_in(self.rows[0][1]), _SAMPLED_KEYS)) if self.rows else {}
        advice = f"It has {some_of(paths, 25) or 'no rows'}."
        if len(self.rows) == 1 and (lists := [path.partition(".0.")[0] for path in paths if ".0." in path]):
            return f'{advice} If its rows are in a list, name that, as in rows="{lists[0]}".'
        guesses = dict.fromkeys(wanted[:1], "NAME")
        for role in wanted:
            alike = [path for path in paths if "." in path and named(path.split("."), NAMES[role])]
            asking = [path for path, cell in paths.items() if role == "question" and str(cell).endswith("?")]
            if alike or asking:
                guesses[role] = (alike + asking)[0]
        options = " ".join(f"--column {role}={path}" for role, path in guesses.items())
        return f"{advice} Name the right one, as in columns={json.dumps(guesses)}, or {options}." if wanted else advice


def read_table(
    source: Any,
    what: str,
    told: Told,
    *,
    hints: Schema,
    ours: Sequence[Layout] = (),
    names: Mapping[str, tuple[str, ...]] = NAMES,
    by_id: str = "",
) -> Table:
    """`hints` help to find a sheet's header. `ours` are the layouts that are tried before the tools'.

    With `by_id`, the source may be one object from ids to cells, which have that role.
    """
    heads = {role: (plain_name(path), plain_name(path.split(".")[0])) for role, path in told.columns.items() if path}
    hints = replace(hints, names={**hints.names, **{role: heads[role] + hints.names.get(role, ()) for role in heads}})
    name, rows, frame = open_source(source, what, hints)
    is_sheet, top = frame is not None or isinstance(rows, Sheet), rows[0][1] if rows else {}
    if told_path := path_to_rows(rows, told.rows):
        rows = rows_at(rows, told_path, name, inherits=True)
    layouts = [*ours, *LAYOUTS.values()]
    if told.layout and (not told.if_it_fits or _fits(told.layout, rows)):
        layouts = [told.layout]
    layout = next((each for each in layouts if _fits(each, rows)), layouts[-1])
    if not told_path and (path := path_to_rows(rows, layout.rows)):
        rows = rows_at(rows, path, name, inherits=layout.inherits)
    if len(rows) == 1 and not is_sheet:
        rows = unwrapped(rows[0], name, hints, "" if layout.columns or rows[0][0].endswith("]") else by_id)
        layout = next(each for each in layouts if _fits(each, rows)) if layout is PLAIN else layout
    rows = [row for row in layout.tidy(rows) if not all(map(is_blank, row[1].values()))]

    table = Table(name, layout, rows, frame, is_sheet, layout.rules(top), found={"rows"} if told_path else set())
    _lay_out(table, told.columns)
    usual = Schema({role: usual for role, usual in names.items() if role not in table.declared})
    table.headers |= usual.match(table.spare())
    if layout.doubt and not told.columns.keys() & {"passages", "gold_passages"}:
        notice(f"{name}: {layout.doubt}")
    return table


def _fits(layout: Layout, records: list[Row]) -> bool:
    sample = [dict(islice(cells.items(), _SAMPLED_KEYS)) for _, cells in records[:_SAMPLED_ROWS]]
    if layout.rows and not layout.inherits:
        firsts = [at(cells, f"{path}.0") for path in layout.rows.split("|") for cells in sample]
        sample += [first for first in firsts if isinstance(first, dict)]
    return all(map(Columns(sample).find, layout.has))


def _lay_out(table: Table, chosen: Mapping[str, str]) -> None:
    """Fill in the columns: the user's own, those that the layout or the user gives a role, and the outcomes."""
    layout, source = table.layout, Columns([cells for _, cells in table.rows])
    for path in layout.own:
        for _, objects in source.find(path):
            table.cells |= Columns([cells if isinstance(cells, dict) else {} for cells in objects]).as_dict()
    given = _declared(table, source, chosen)
    table.declared = {*given, *(role for role, path in chosen.items() if not path)}
    systems = [cells for path in layout.systems if len(set(map(str, cells := _read(table, source, path)))) > 1]
    if systems and "model" not in table.declared:
        given["model"] = table.each(_system, *systems)
    outcomes = {name: _read(table, source, declared) for name, declared in layout.outcomes.items()}
    if layout.inherits:
        table.cells = {name: cells for name, cells in table.cells.items() if not {list, dict} & set(map(type, cells))}

    if layout not in (LOADED, RESULTS):
        table.make_room(roles.EXTRA_OUTCOMES)
    records = dict.fromkeys(cell for cell in table.cells.get(roles.EXTRA_OUTCOMES, ()) if not is_blank(cell))
    table.outcomes = [name for record in records for name in json.loads(record) if name in table.cells]
    if "model" in table.outcomes and "model" not in table.declared:  # how a loaded dataset records its systems
        table.headers["model"] = "model"
    for role in table.declared - given.keys():  # so that no later reading takes a column for that role
        for header in named(table.cells, [role] if role in roles.INPUTS else (role, *NAMES[role])):
            table.make_room(header)
    for role, cells in given.items():
        table.put(role, cells)
    for name, cells in outcomes.items():
        for header, values in (
            Columns([cell if isinstance(cell, dict) else {name: cell} for cell in cells]).as_dict().items()
        ):
            if not all(map(is_blank, values)):
                table.make_room(header)
                table.cells[header] = values
                table.outcomes.append(header)


def _declared(table: Table, source: Columns, chosen: Mapping[str, str]) -> dict[str, list[Any]]:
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
    table.found |= {role for role in chosen if given.get(role)}
    return {role: cells for role, cells in given.items() if cells}


def _read(table: Table, source: Columns, declared: Field) -> list[Any]:
    """The cells at a path, which then are no longer a column of the user's own. There are none if no row has it."""
    paths, convert = (declared, None) if isinstance(declared, str) else declared
    if not (found := dict(source.find(paths))):
        return []
    parent, _, last = (path := next(iter(found))).rpartition(".")
    table.cells.pop(source.header(path) or (last if parent in table.layout.own else None), None)
    cells = found[path] if len(found) == 1 else list(map(_first_given, *found.values()))

    def converted(cell: Any) -> Any:
        try:
            return None if cell is ABSENT or convert is None else convert(cell)
        except InputError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f'{path or "it"} is not as its layout has it ({error!r}). Try layout="plain".') from error

    return table.each(converted, cells) if convert else cells


def _first_given(*cells: Any) -> Any:
    return next((cell for cell in cells if not is_blank(cell)), cells[0])


def _system(*cells: Any) -> str:
    return " / ".join(filter(None, (as_text(cell, "system's name").strip() for cell in cells)))
