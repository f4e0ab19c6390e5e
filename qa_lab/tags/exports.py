"""A tag store's whole history as CSV or JSON Lines, and what importing one changes."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from qa_lab.core.messages import InputError, counted, require_choice, some_of
from qa_lab.core.writing import write_file
from qa_lab.formats.columns import Schema, as_number, as_text
from qa_lab.formats.files import read_rows
from qa_lab.formats.tables import with_roles
from qa_lab.tags.events import ACTIONS, FIRST_FIELDS, FORMAT_VERSION, JUDGEMENTS, Event, Loss, State

SCHEMA = Schema(
    {name: (name,) for name in (*Event._fields, "format")},
    required=(*FIRST_FIELDS, "format"),
    advice="Import a file written by TagStore.export.",
)
# A spreadsheet would run such a cell as a formula. An apostrophe in front makes it text, and import takes it off.
_NEEDS_APOSTROPHE = re.compile(r"'*\s*[=+\-@\t\r]")


def write_events(events: Sequence[Event], path: Path) -> None:
    require_choice("the file's extension", path.suffix.lower(), (".csv", ".jsonl"))
    rows = [event._asdict() | {"format": FORMAT_VERSION} for event in events]
    if path.suffix.lower() == ".jsonl":
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    else:
        sheet = io.StringIO()
        cells = ([f"'{cell}" if _NEEDS_APOSTROPHE.match(str(cell)) else cell for cell in row.values()] for row in rows)
        csv.writer(sheet, quoting=csv.QUOTE_ALL).writerows([(*Event._fields, "format"), *cells])
        content = sheet.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses another encoding
    held = {event.unfiled() for event in events}
    write_file(
        path,
        content,
        kind="a tag export whose events are all in this store",
        may_replace=lambda old: all(event.unfiled() in held for _, event in read_events(old)),
    )


def read_events(path: Path) -> Iterator[tuple[str, Event]]:
    if path.is_file() and not path.stat().st_size:  # an empty store's export
        return
    for place, cells in with_roles(read_rows(path, SCHEMA), SCHEMA, path):
        try:
            if (as_number(cells["format"], "format") or 0) > FORMAT_VERSION:
                raise InputError(f"it has format {cells['format']}, from a newer qa_lab")
            texts = [as_text(cells.get(name), name) for name in Event._fields]
            if isinstance(cells["format"], str):  # a sheet; in JSON it is a number
                texts = [text.removeprefix("'") if _NEEDS_APOSTROPHE.match(text) else text for text in texts]
            event = Event._make(texts)
            require_choice("action", event.action, ACTIONS)
            if not event.uid or datetime.fromisoformat(event.time).tzinfo is None:
                raise InputError("the uid or the time is not as it was exported")
        except ValueError as error:
            raise InputError(f"{path}, {place}: {error}") from error
        yield place, event


class Plan(NamedTuple):
    new: list[Event]
    refiled: list[Event]  # imported before, and now under another name, or as the store's own
    description: str


def plan_import(stored: Sequence[Event], path: Path, *, under: str | Mapping[str, str] | None, mine: bool) -> Plan:
    if mine and under:
        raise InputError("Expected either mine=True, for your own file, or under=, for a colleague's. Received: both")
    known, before = {event.uid: event for event in stored}, State(stored)
    # What was made in this store stays as it is, whoever sends it back.
    sent = [event for event in _read(path, known) if event.uid not in known or known[event.uid].source]
    earlier = [known[event.uid] for event in sent if event.uid in known and not event.source]
    source = "" if mine else earlier[-1].source if earlier else next((e.uid for e in sent if not e.source), "")

    def filed(event: Event) -> Event:
        if not stored and event.action not in JUDGEMENTS:  # an empty store takes on the file's categories
            return event
        return event._replace(source=event.source or source)

    chosen = _chosen_names(sent, under, path)
    names = {} if mine else {event.by: known[event.uid].by for event in sent if event.uid in known} | chosen
    arriving = [filed(event)._replace(by=names.get(event.by, event.by)) for event in sent if event.uid not in known]
    namesakes = {} if mine else _namesakes(before, arriving, path, asked_for=set(chosen.values()))
    new = [event._replace(by=namesakes.get(event.by, event.by)) for event in arriving]
    again = [
        filed(event)._replace(by=chosen.get(event.by, event.by))
        for event in sent
        if event.uid in known and (event.by in chosen or (mine and not event.source))
    ]
    refiled = [event for event in again if event != known[event.uid]]
    after = State((known | {event.uid: event for event in (*new, *refiled)}).values())
    changes = "; ".join(_changes(before, after)) or "changes no tag or category"
    advice = _advice(before, new, namesakes) if stored and not (mine or under) else ()
    return Plan(new, refiled, " ".join([f"Importing {path.name} {changes}.", *advice]))


def _read(path: Path, known: Mapping[str, Event]) -> list[Event]:
    events: dict[str, Event] = {}
    for place, event in read_events(path):
        if known.get(event.uid, events.setdefault(event.uid, event)).unfiled() != event.unfiled():
            raise InputError(f"{path}, {place}: this event was edited after it was exported. Nothing was imported.")
    return sorted(events.values(), key=Event.order)


def _chosen_names(sent: Sequence[Event], under: str | Mapping[str, str] | None, path: Path) -> dict[str, str]:
    if under is None:
        return {}
    judgements = [event for event in sent if event.action in JUDGEMENTS]
    people = sorted({event.by for event in judgements})
    if isinstance(under, str):
        senders = sorted({event.by for event in judgements if not event.source}) or people
        if len(senders) > 1:
            raise InputError(
                f"{path} has tags by {some_of(senders)}. Say whose to file, as in under={ {senders[0]: under} }."
            )
        under = dict.fromkeys(senders, under)
    if not (isinstance(under, Mapping) and all(isinstance(name, str) and name.strip() for name in under.values())):
        raise InputError(f"Expected under= to be a name, or a dict from old names to new. Received: {under!r}")
    if absent := [name for name in under if name not in people]:
        raise InputError(f"{path} brings no tags by {some_of(absent)}. It has those of {some_of(people) or 'nobody'}.")
    return dict(under)


def _namesakes(state: State, arriving: Sequence[Event], path: Path, asked_for: set[str]) -> dict[str, str]:
    """Another name for each person in the file who judged a loss that someone of that name has judged here."""
    clashing = {
        event.by
        for event in arriving
        if event.action in JUDGEMENTS
        and (here := state.judgements(event.action).get(event.loss(), {}).get(event.by))
        and here.source != event.source
    }
    names = {}
    for by in sorted(clashing - asked_for):
        names[by] = f"{by} ({path.stem})"
        while names[by] in state.people:
            names[by] += "'"
    return names


def _judgements(state: State) -> dict[tuple[str, str, Loss], tuple[str, str]]:
    return {
        (by, action if event.category else "note", loss): (event.category, event.note)
        for action in JUDGEMENTS
        for loss, people in state.judgements(action).items()
        for by, event in people.items()
        if event.category or event.note
    }


def _changes(before: State, after: State) -> Iterator[str]:
    old, new = _judgements(before), _judgements(after)
    differences = {
        "adds": new.keys() - old.keys(),
        "changes": {key for key in new.keys() & old.keys() if new[key] != old[key]},
        "removes": old.keys() - new.keys(),
    }
    for verb, keys in differences.items():
        for (by, noun), n in sorted(Counter(key[:2] for key in keys).items()):
            yield f"{verb} {counted(n, noun)} by {by}"
    was, now = before.categories, after.categories
    categories = {
        "adds": [name for name in now if name not in was],
        "rewords": [name for name in now if was.get(name, now[name]) != now[name]],
        "removes": [name for name in was if name not in now],
    }
    for verb, names in categories.items():
        if names:
            yield f"{verb} the {'category' if len(names) == 1 else 'categories'} {some_of(names)}"


def _advice(before: State, new: Sequence[Event], namesakes: Mapping[str, str]) -> Iterator[str]:
    for by, other in namesakes.items():
        yield (
            f"Both the file and this store have judgements by {by} on the same losses, so the file's are filed under "
            f'{other}. Import it again with mine=True if they are your own, or with under="a name" if not.'
        )
    for by in sorted({event.by for event in new if event.action in JUDGEMENTS and before.people.get(event.by)}):
        yield f'{by} also tags in this store. If the file is someone else\'s, import it again with under="a name".'
    if any(event.action == "rename" for event in new):
        yield "Its renames and merges apply only to its own tags. With mine=True they would apply to all."
