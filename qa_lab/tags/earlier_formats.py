"""Events of formats 1 and 2, which knew a category only by its name, as events of today's format."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from qa_lab.tags.events import IMPORTED, PAPER_CATEGORIES, UNRECORDED, Event, unused


def upgraded(events: Iterable[Event]) -> list[Event]:
    """The store's renames are replayed, to find which category each name stood for at the time."""
    ordered = sorted(events, key=Event.order)
    undone_merges = {event.id for event in ordered if event.action == "undo" and not event.category}
    names = {name: name for name in PAPER_CATEGORIES}  # by id, and empty once it is merged
    keys = dict(names)  # by every name that has been used
    found = []
    relabelled = _with_imported_renames_applied(ordered, undone_merges)
    # An imported definition went to the category that had its name in the end.
    for event in sorted(relabelled, key=lambda event: bool(event.source) and event.action == "define"):
        if (name := event.category) and event.action != "check":
            if event.source and (name not in keys or event.action == "define") and name not in names.values():
                name = next((known for known in names.values() if known.casefold() == name.casefold()), name)
            is_reused = event.action == "define" and not event.source and name not in names.values()
            if name not in keys or is_reused:
                keys[name] = unused(name.casefold(), names)
                names[keys[name]] = name
            event = event.about(event.category, key := keys[name])
            if event.action in ("rename", "undo"):
                is_merge = event.note in names.values() and keys[event.note] != key
                event = event._replace(merged_into=keys[event.note] if is_merge else "")
                if not is_merge:
                    names[key], keys[event.note] = event.note, key
                elif event.uid not in undone_merges:
                    names[key] = ""
                    keys = {known: event.merged_into if old == key else old for known, old in keys.items()}
        found.append(event._replace(source=event.source and IMPORTED, draw=UNRECORDED))
    return sorted(found, key=Event.order)


def _with_imported_renames_applied(events: Sequence[Event], undone_merges: set[str]) -> list[Event]:
    """An imported rename relabelled only the tags and definitions that came with it."""
    final_names: dict[str, dict[str, str]] = defaultdict(dict)
    relabelled = []
    for event in reversed(events):
        names = final_names[event.source]
        if event.source and event.action in ("rename", "undo"):
            if event.category and event.uid not in undone_merges:
                names[event.category] = names.get(event.note, event.note)
            event = event._replace(category="")
        elif event.action in ("tag", "define"):
            event = event._replace(category=names.get(event.category, event.category))
        relabelled.append(event)
    return relabelled[::-1]
