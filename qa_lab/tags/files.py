"""A tag store's whole history as CSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.writing import write_file
from qa_lab.formats.columns import Schema, as_number, as_text
from qa_lab.formats.tables import read_rows, with_roles
from qa_lab.tags.events import ACTIONS, FIRST_FIELDS, FORMAT_VERSION, Event, format_needed

SCHEMA = Schema(
    {name: (name,) for name in (*Event._fields, "format")},
    required=(*FIRST_FIELDS, "format"),
    advice="Import a file written by TagStore.export.",
)
# A spreadsheet would run such a cell as a formula. An apostrophe in front makes it text, and import takes it off.
_NEEDS_APOSTROPHE = re.compile(r"'*\s*[=+\-@\t\r]")


def write_events(events: Sequence[Event], path: Path) -> None:
    require_choice("the file's extension", path.suffix.lower(), (".csv", ".jsonl"))
    version = format_needed(events)
    fields = Event._fields if version > 1 else FIRST_FIELDS
    rows = [{name: getattr(event, name) for name in fields} | {"format": version} for event in events]
    if path.suffix.lower() == ".jsonl":
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    else:
        sheet = io.StringIO()
        cells = ([f"'{cell}" if _NEEDS_APOSTROPHE.match(str(cell)) else cell for cell in row.values()] for row in rows)
        csv.writer(sheet, quoting=csv.QUOTE_ALL).writerows([(*fields, "format"), *cells])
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
