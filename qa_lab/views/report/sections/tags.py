"""What people made of the losses. Each person's tags on each system are counted apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.tags.events import Event, losses_of
from qa_lab.tags.samples import current_tags, people_on
from qa_lab.tags.shares import Shares, tag_shares
from qa_lab.tags.state import State
from qa_lab.views.report.page import Cell, Finding, Section, Table, count, highest, listed, share, with_interval
from qa_lab.views.report.selections import Selections

MOST_NOTES, LONGEST_NOTE = 100, 300


class Tagged(NamedTuple):
    """One system's rows under the report's own names, and as they were given, which is how the store knows them."""

    shown: pd.DataFrame
    given: pd.DataFrame

    @property
    def name(self) -> str:
        return str(self.shown["model"].iloc[0])


def tags_by_question(systems: Sequence[Tagged], state: State) -> dict[str, list[Event]]:
    """Everyone's tags and notes, on every system's answer."""
    found = defaultdict(list)
    for id_, _, tag in _every_tag(systems, state):
        found[id_].append(tag)
    return dict(found)


def tags_section(systems: Sequence[Tagged], state: State, seed: int, selections: Selections) -> Section:
    section = Section("Tags")
    for system in systems:
        for by in people_on(losses_of(system.given), state):
            _add_shares(section, system, state, tag_shares(system.given, state, by, seed), selections)
    if notes := [(id_, question, tag) for id_, question, tag in _every_tag(systems, state) if tag.note]:
        link = selections.link("Tags", "With a note", (id_ for id_, _, _ in notes))
        rows = [
            [Cell(_cut(tag.note), f"{tag.by} ({tag.category or 'no category'}), on {tag.model}: “{_cut(question)}”")]
            for _, question, tag in notes[:MOST_NOTES]
        ]
        rows.append([Cell(f"See {counted(len(notes), 'note')} in full, with the examples", link=link)])
        section.blocks.append(Table(["Notes"], rows, counted(len(notes), "note") if len(notes) > 10 else ""))
    opening = "A tag is the category that a person gave a loss after reading it."
    section.blocks.insert(0, opening if section.blocks else "None of these answers is tagged.")
    return section


def _add_shares(section: Section, system: Tagged, state: State, shares: Shares, selections: Selections) -> None:
    is_loss, whose = ~roles.is_right(system.given), f"{shares.by}, on {system.name}"
    tags = current_tags(losses_of(system.given[is_loss]), state, shares.by)
    categories = pd.Series([tag and tag.category for tag in tags], system.shown["id"][is_loss], object)
    if not (counts := shares.counts[shares.counts > 0].sort_values(ascending=False, kind="stable")).any():
        section.blocks.append(f"{whose}: {' '.join(shares.remarks)}")
        return

    def link_to(names: Sequence[str]) -> int | None:
        return selections.link("Tags", f"{listed(names)} ({whose})", categories.index[categories.isin(names)])

    table = shares.table  # of the random sample, if there is one
    top, total = highest(table["n"]), int(table["n"].sum())
    leaders = f"the commonest category is {top[0]}" if len(top) == 1 else f"{listed(top)} tie"
    each = "" if len(top) == 1 else " each"
    headings = [f"Tagged by {whose}", "Tags"]
    rows = [[Cell(name, state.categories[name], link_to([name])), count(counts[name])] for name in counts.index]
    if shares.is_random:
        how = f"{shares.by} tagged a random {total:,} of the {counted(len(tags), 'loss')} of {system.name}"
        finding = f"{how}, and {leaders}, at {with_interval(table.loc[top[0]], 'share', 0)}{each}."
        headings += ["In the sample", "Share of the sample"]
        for row, (_, sampled) in zip(rows, table.loc[counts.index].iterrows(), strict=True):
            row += [count(sampled["n"]), share(sampled, "share", bar=True)]
        section.blocks.append(" ".join([f"{how}.", *shares.remarks]))
    else:
        how = f"{shares.by} tagged {counted(total, 'loss')} of {system.name}"
        caution = "They are not a random sample, so they give counts and no estimate for the other losses."
        finding = f"{how}, and {leaders}, with {table['n'].max():,}{each}. {caution}"
        section.blocks.append(" ".join([f"{how}.", caution, *shares.remarks]))
    section.findings.append(Finding(finding, link_to(top)))
    section.blocks.append(Table(headings, rows))


def _every_tag(systems: Sequence[Tagged], state: State) -> Iterator[tuple[str, str, Event]]:
    for system in systems:
        name = system.name
        for id_, question, loss in zip(
            system.shown["id"], system.shown["question"], losses_of(system.given), strict=True
        ):
            for tag in state.tags.get(loss, {}).values():
                if tag.category or tag.note:
                    yield id_, question, tag._replace(model=name)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_NOTE else f"{text[:LONGEST_NOTE]}…"
