"""The categories, tags and checks that a store's events lead to."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from qa_lab.core.messages import counted, some_of
from qa_lab.tags.events import CHECKS, JUDGEMENTS, PAPER_CATEGORIES, Event, Loss

NO_JUDGEMENT = Event()


class Step(NamedTuple):
    """All that one action added to a store."""

    id: str
    events: list[Event]  # none for an import

    @property
    def what(self) -> str:
        if not self.events:
            return "import"
        last = self.events[-1]
        if last.action in JUDGEMENTS:
            count = sum(event.action == last.action for event in self.events)
            return f"{count:,} {last.action}s" if count > 1 else last.action
        return "merge" if last.merged_into else {"define": "definition", "remove": "removal"}.get(last.action, "rename")


class State:
    """An event that was undone counts as if it had never happened, and so does an import."""

    def __init__(self, log: Sequence[Event] = ()) -> None:
        undone_here = {event.id for event in log if event.action == "undo" and not event.arrival}
        self.log = [event for event in log if event.arrival not in undone_here]
        self.undone = {event.id for event in self.log if event.action == "undo"}
        # A later import may bring an event again, under another person's name.
        self.history = sorted({event.uid: event for event in self.log}.values(), key=Event.order)
        self.latest = max((max(event.time, event.arrival) for event in log), default="")
        self.has_papers = not (self.log and self.log[0].action == "start")
        # Each person's latest.
        self.judgements: dict[str, dict[Loss, dict[str, Event]]] = {kind: {} for kind in ("tag", *CHECKS)}
        self._draws: dict[tuple[str, str], dict[str, set[Loss]]] = defaultdict(lambda: defaultdict(set))
        self.people: dict[str, bool] = {}  # in order of their first judgement: does each work in this store?
        self._answers: dict[tuple[str, str], dict[Loss, None]] = defaultdict(dict)  # by content and system
        standing = [event for event in self.history if event.step not in self.undone]
        self._read_categories([event for event in standing if event.category and event.action not in CHECKS])
        for event in standing:
            if event.action in JUDGEMENTS:
                self._judge(event)

    def add(self, event: Event) -> bool:
        """Take in a new judgement without reading the rest again, or say that it can't be done."""
        is_plain = event.action in JUDGEMENTS and not event.arrival and event.time >= self.latest
        if not is_plain or (event.action == "tag" and event.category and event.key not in self._listed):
            return False
        self.log.append(event)
        self.history.append(event)
        self.latest = event.time
        self._judge(event)
        return True

    @property
    def categories(self) -> dict[str, str]:
        """Each category's definition. One that was removed is still there if anyone's tag has it."""
        tags = self.judgements["tag"].values() if len(self._listed) < len(self.names) else ()
        used = {tag.category for people in tags for tag in people.values()}
        found: dict[str, str] = {}
        for key, name in self.names.items():
            if key not in self.merged and (key in self._listed or name in used):
                found[name] = found.get(name) or self._definitions.get(key, "")
        return found

    def name_of(self, key: str) -> str:
        """What the category with this id is called now."""
        return self.names.get(self._root(key), "")

    def keys_of(self, name: str) -> list[str]:
        """Two people may have given one name to different categories, which are then shown and changed as one."""
        return [key for key, known in self.names.items() if known == name and key not in self.merged]

    def existing(self, name: str) -> str | None:
        """The category of that name, in any letter case."""
        names = self.categories
        alike = (known for known in names if known.casefold() == name.strip().casefold())
        return name if name in names else next(alike, None)

    def tags_in(self, name: str) -> int:
        """Counting everyone's."""
        return sum(tag.category == name for people in self.judgements["tag"].values() for tag in people.values())

    def papers(self, key: str) -> str:
        """The name of one of the paper's categories, which is empty if this store doesn't have it."""
        return name if self.has_papers and (name := self.name_of(key)) in self.categories else ""

    def on(self, loss: Loss, action: str = "tag") -> dict[str, Event]:
        """Each person's latest tag, with its note, or their check, of one loss.

        Stores also hold repeats under the ids `<content>-2`, `<content>-3` and so on, whose rows now have the id
        `<content>`. Those count for a person who has judged nothing under the plain id.
        """
        judgements, found = self.judgements[action], dict[str, Event]()
        for other in self._answers.get((loss.content, loss.model), ()) if loss.id == loss.content else ():
            if other.prediction == loss.prediction and other.id.startswith(f"{loss.id}-"):
                found |= {by: event for by, event in judgements.get(other, {}).items() if event.says_something}
        return found | judgements.get(loss, {})

    def work_on(self, losses: Iterable[Loss], by: str, action: str = "tag") -> list[Event]:
        """One person's tag or check of each loss, which is blank if they have made none."""
        return [
            self.on(loss, action).get(by, NO_JUDGEMENT) if (loss.content, loss.model) in self._answers else NO_JUDGEMENT
            for loss in losses
        ]

    def recorded(self, by: str, *actions: str) -> dict[str, set[Loss]]:
        """For each draw, the losses on which the person's tags, notes or checks recorded it, unless since cleared."""
        draws: dict[str, set[Loss]] = defaultdict(set)
        for action in actions:
            for draw, losses in self._draws[by, action].items():
                work = self.work_on(losses, by, action)
                draws[draw] |= {event.loss() for event in work if event.says_something}
        return draws

    def earlier(self, loss: Loss, by: str) -> Event | None:
        """The person's latest tag or note on any answer that this system gave to this question."""
        tags = self.work_on(self._answers.get((loss.content, loss.model), ()), by)
        return max((tag for tag in tags if tag.says_something), key=Event.order, default=None)

    def people_on(self, losses: Sequence[Loss], actions: Sequence[str] = ("tag",)) -> list[str]:
        """Who has judged any of these losses: those who work in this store first, and then whoever began first."""
        return [
            by
            for by in sorted(self.people, key=lambda by: not self.people[by])
            if any(event.says_something for action in actions for event in self.work_on(losses, by, action))
        ]

    def systems(self) -> set[str]:
        return {model for _, model in self._answers}

    def last_step(self, by: str, actions: Container[str] = ()) -> Step | None:
        """What `by` last did and hasn't undone, among `actions` if any are given. An import is anyone's to undo."""
        for event in reversed(self.log):
            if event.arrival and not actions:
                return Step(event.arrival, [])
            is_theirs = event.by == by and not event.source and event.step not in self.undone
            if is_theirs and event.action != "undo" and (event.action in actions or not actions):
                return Step(event.step, [other for other in self.log if other.time == event.time])
        return None

    def changes_since(self, before: "State") -> Iterator[str]:
        """How this state differs from an earlier one, in clauses."""
        old, new = self._said_in(before), self._said_in(self)
        verbs = {key: "adds" if key not in old else "changes" if key in new else "removes" for key in old | new}
        changed = Counter((verb, *key[:2]) for key, verb in verbs.items() if old.get(key) != new.get(key))
        for (verb, by, noun), n in sorted(changed.items()):
            yield f"{verb} {counted(n, noun)} by {by}"
        now, fates = self.categories, {name: self.name_of(before.keys_of(name)[0]) for name in before.categories}
        for name, fate in fates.items():
            if fate in now and fate != name:
                is_merge = list(fates.values()).count(fate) > 1
                yield f"merges {name} into {fate}" if is_merge else f"renames {name} to {fate}"
        added, removed = [name for name in now if name not in fates.values()], [n for n in fates if fates[n] not in now]
        for verb, names in {"adds": added, "removes": removed}.items():
            if names:
                yield f"{verb} the {'category' if len(names) == 1 else 'categories'} {some_of(names)}"

    def _said_in(self, state: "State") -> dict[tuple[str, str, Loss], tuple[str, str]]:
        """Another state's judgements, with each category under the name that it has in this one."""
        said = {}
        for action, losses in state.judgements.items():
            for event in (event for people in losses.values() for event in people.values() if event.says_something):
                category = event.category if action in CHECKS else self.name_of(event.key)
                said[event.by, action if event.category else "note", event.loss()] = category, event.note
        return said

    def _read_categories(self, events: Sequence[Event]) -> None:
        papers = PAPER_CATEGORIES if self.has_papers else {}
        self.names, self._listed = {key: key for key in papers}, set(papers)
        self.merged: dict[str, str] = {}
        # Imported categories come last, so that no key in the tagger moves, and they never reword the store's own.
        for event in sorted(events, key=lambda event: bool(event.source)):
            self.names.setdefault(event.key, event.category)
        defined = sorted((event for event in events if event.action == "define"), key=lambda event: bool(event.note))
        self._definitions = PAPER_CATEGORIES | {event.key: event.note for event in defined} | papers
        self._definitions |= {event.key: event.note for event in defined if event.note and not event.source}
        for event in events:
            if event.action == "define":
                self._listed.add(event.key)
            elif event.action == "remove":
                self._listed.discard(event.key)
            elif event.merged_into and (old := self._root(event.key)) != (new := self._root(event.merged_into)):
                self.names.setdefault(new, event.note)
                self.merged[old] = new
            elif event.action == "rename" and not event.merged_into:
                self.names[event.key] = event.note

    def _root(self, key: str) -> str:
        while key in self.merged:
            key = self.merged[key]
        return key

    def _judge(self, event: Event) -> None:
        action, loss = event.action if event.action in CHECKS else "tag", event.loss()
        if event.action == "note":
            tag = self.on(loss).get(event.by, NO_JUDGEMENT)
            event = event.about(tag.category, tag.key)
        elif action == "tag" and event.category:
            event = event.about(self.name_of(event.key), event.key)
        self.judgements[action].setdefault(loss, {})[event.by] = event
        self.people[event.by] = self.people.get(event.by, False) or not event.source
        self._answers[loss.content, loss.model][loss] = None
        if event.draw:
            self._draws[event.by, action][event.draw].add(loss)
