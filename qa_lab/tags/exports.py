"""A tag store's whole history as CSV or JSON Lines, and whose its events are in the store that imports it."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from qa_lab.core.messages import InputError, require_choice, some_of
from qa_lab.core.writing import write_file
from qa_lab.formats.columns import Schema, as_number, as_text
from qa_lab.formats.files import read_rows
from qa_lab.formats.tables import with_roles
from qa_lab.results.sampling import Draw
from qa_lab.tags.earlier_formats import upgraded
from qa_lab.tags.events import ACTIONS, FIRST_FIELDS, FORMAT_VERSION, IMPORTED, JUDGEMENTS, UNRECORDED, Event, unused

FIELDS = Event._fields[:-1]
SCHEMA = Schema(
    {name: (name,) for name in (*FIELDS, "format")},
    required=(*FIRST_FIELDS, "format"),
    advice="Import a file written by TagStore.export.",
)
# A spreadsheet would run such a cell as a formula. An apostrophe in front makes it text, and import takes it off.
_NEEDS_APOSTROPHE = re.compile(r"'*\s*[=+\-@\t\r]")


def write_events(events: Sequence[Event], path: Path) -> None:
    require_choice("the file's extension", path.suffix.lower(), (".csv", ".jsonl"))
    rows = [dict(zip(FIELDS, event, strict=False)) | {"format": FORMAT_VERSION} for event in events]
    if path.suffix.lower() == ".jsonl":
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    else:
        sheet = io.StringIO()
        cells = ([f"'{cell}" if _NEEDS_APOSTROPHE.match(str(cell)) else cell for cell in row.values()] for row in rows)
        csv.writer(sheet, quoting=csv.QUOTE_ALL).writerows([(*FIELDS, "format"), *cells])
        content = sheet.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses another encoding
    held = {event.as_made() for event in events}
    write_file(
        path,
        content,
        kind="a tag export whose events are all in this store",
        may_replace=lambda old: all(event.as_made() in held for event in read_events(old, {})),
    )


def read_events(path: Path, known: Mapping[str, Event]) -> list[Event]:
    """A file's events, oldest first. Any that is `known` must be as it was."""
    if path.is_file() and not path.stat().st_size:  # an empty store's export
        return []
    events: dict[str, Event] = {}
    earlier = set()
    for place, cells in with_roles(read_rows(path, SCHEMA), SCHEMA, path):
        try:
            if not (version := as_number(cells["format"], "format")):
                raise InputError("its format is blank")
            if version > FORMAT_VERSION:
                raise InputError(f"it has format {cells['format']}, from a newer qa_lab")
            texts = [as_text(cells.get(name), name) for name in FIELDS]
            if isinstance(cells["format"], str):  # a sheet; in JSON it is a number
                texts = [text.removeprefix("'") if _NEEDS_APOSTROPHE.match(text) else text for text in texts]
            event = Event(*texts)
            require_choice("action", event.action, ACTIONS)
            if not event.uid or datetime.fromisoformat(event.time).tzinfo is None:
                raise InputError("the uid or the time is not as it was exported")
            if version < FORMAT_VERSION:
                event = event._replace(draw=UNRECORDED)
                earlier.add(event.uid)
            elif event.draw not in ("", UNRECORDED):
                Draw.from_text(event.draw)
            if known.get(event.uid, events.setdefault(event.uid, event)).as_made() != event.as_made():
                raise InputError("this event was edited after it was exported. Nothing was imported.")
        except ValueError as error:
            raise InputError(f"{path}, {place}: {error}") from error
    events |= {event.uid: event for event in upgraded(events[uid] for uid in earlier)}
    return sorted(events.values(), key=Event.order)


def filed(
    events: Sequence[Event],
    known: Mapping[str, Event],
    path: Path,
    *,
    under: str | Mapping[str, str] | None,
    mine: bool,
) -> tuple[list[Event], list[str]]:
    """What a file adds to the `known` events, under each person's name in this store, and any advice on the names.

    An export is a whole history, so a person is recognised by the events of theirs that an earlier import brought.
    """
    if mine and under:
        raise InputError("Expected either mine=True, for your own file, or under=, for a colleague's. Received: both")
    # What was made in this store stays as it is, whoever sends it back.
    sent = [event for event in events if event.uid not in known or known[event.uid].source]
    judgements = [event for event in sent if event.action in JUDGEMENTS]
    senders = {event.by for event in judgements if not event.source}
    names = {event.by: known[event.uid].by for event in judgements if event.uid in known}
    chosen = _chosen_names(under, sorted({event.by for event in judgements}), sorted(senders), path)
    taken, advice = {event.by for event in known.values() if event.action in JUDGEMENTS}, []
    for by in dict.fromkeys(event.by for event in judgements):
        if mine and by in senders:
            names[by] = by
        elif chosen.get(by) in taken and chosen[by] != names.get(by):
            raise InputError(
                f"The name {chosen[by]} is already someone else's in this store, so give the tags in {path.name} "
                "another with under=. If they are your own, pass mine=True. Nothing was imported."
            )
        elif by in chosen:
            names[by] = chosen[by]
        elif by not in names and by in taken:
            names[by] = unused(f"{by} ({path.stem})", taken)
            advice.append(
                f"This store already has someone called {by}, so the file's tags are filed under {names[by]}. "
                'Import it again with mine=True if they are yours, or with under="a name" if not.'
            )
        taken.add(names.setdefault(by, by))
    held = {uid: event._replace(arrival="") for uid, event in known.items()}
    # The store that made an event knows best which category it meant.
    copies = (
        (held.get(event.uid, event) if event.source else event._replace(source="" if mine else IMPORTED), event.by)
        for event in sent
    )
    named = (event._replace(by=names.get(by, by)) for event, by in copies)
    return [event for event in named if event != held.get(event.uid)], advice


def _chosen_names(
    under: str | Mapping[str, str] | None, people: list[str], senders: list[str], path: Path
) -> Mapping[str, str]:
    if isinstance(under, str):
        if len(senders := senders or people) > 1:
            raise InputError(
                f"{path} has tags by {some_of(senders)}. Say whose to file, as in under={ {senders[0]: under} }."
            )
        under = dict.fromkeys(senders, under)
    under = under or {}
    if not (isinstance(under, Mapping) and all(isinstance(name, str) and name.strip() for name in under.values())):
        raise InputError(f"Expected under= to be a name, or a dict from old names to new. Received: {under!r}")
    if absent := [name for name in under if name not in people]:
        raise InputError(f"{path} brings no tags by {some_of(absent)}. It has those of {some_of(people) or 'nobody'}.")
    return under
