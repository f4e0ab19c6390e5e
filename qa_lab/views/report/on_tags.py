"""The sections on what people made of the answers. Each person's tags on each system are counted apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.tags.correction import corrected_score, judge_agreement
from qa_lab.tags.events import JUDGEMENTS, Event, losses_of
from qa_lab.tags.samples import current_tags, people_on
from qa_lab.tags.shares import Shares, tag_shares
from qa_lab.tags.state import State
from qa_lab.tags.store import TagStore
from qa_lab.views.report import page
from qa_lab.views.report.page import Cell, Finding, Section, Selections, Table, count, share, with_interval

MOST_NOTES, LONGEST_NOTE = 100, 300


class Tagged(NamedTuple):
    """One system's rows under the report's own names, and as they were given, which is how the store knows them."""

    shown: pd.DataFrame
    given: pd.DataFrame

    @property
    def name(self) -> str:
        return str(self.shown["model"].iloc[0])


def tags_by_key(systems: Sequence[Tagged], state: State) -> dict[str, list[Event]]:
    """Everyone's tags and notes, on every system's answer."""
    found = defaultdict(list)
    for key, _, tag in _every_tag(systems, state):
        found[key].append(tag)
    return dict(found)


def tags_section(systems: Sequence[Tagged], state: State, seed: int, selections: Selections) -> Section:
    section = Section("Tags")
    for system in systems:
        for by in people_on(losses_of(system.given), state):
            _add_shares(section, system, state, tag_shares(system.given, state, by, seed), selections)
    if notes := [(key, question, tag) for key, question, tag in _every_tag(systems, state) if tag.note]:
        link = selections.link("Tags", "With a note", (key for key, _, _ in notes))
        rows = [
            [Cell(_cut(tag.note), f"{tag.by} ({tag.category or 'no category'}), on {tag.model}: “{_cut(question)}”")]
            for _, question, tag in notes[:MOST_NOTES]
        ]
        rows.append([Cell(f"See {counted(len(notes), 'note')} in full, with the examples", link=link)])
        section.blocks.append(Table(["Notes"], rows, counted(len(notes), "note") if len(notes) > 10 else ""))
    opening = "A tag is the category that a person gave an answer after reading it."
    section.blocks.insert(0, opening if section.blocks else "None of these answers is tagged.")
    return section


def correction_section(systems: Sequence[Tagged], store: TagStore, seed: int, selections: Selections) -> Section | None:
    section, table = Section("The corrected score"), []
    for system in systems:
        rows = system.given.reset_index(drop=True)
        for by in people_on(losses_of(roles.exact_match_losses(rows)), store.state(), JUDGEMENTS):
            found = corrected_score(rows, store, seed, by).iloc[0]
            if not found["n"] or pd.isna(found["score"]):
                continue
            text = (
                f"Corrected by {by}'s reading of a random {counted(int(found['n']), 'answer')} that match no gold, "
                f"the share that {system.name} really gets right is about {with_interval(found, 'score', 0)}."
            )
            link = None
            if roles.is_judged(rows):
                differing = system.shown.index[judge_agreement(rows, store, seed, by).disagreements.index]
                link = selections.link("Tags", f"{by} and the judge differ, on {system.name}", differing)
                text += f" {by} and the judge differ on {len(differing) or 'none'} of those."
            section.findings.append(Finding(text, link))
            label = Cell(system.name, f"checked by {by}")
            table.append([label, count(found["n"]), count(found["skipped"]), share(found, "score", bar=True)])
    section.blocks = [
        "An answer that matches no gold may still be right. A person read a random sample of such answers, and marked "
        "each right or wrong, or gave it a category, of which only “acceptable” counts as right. "
        "The corrected score extends their view to every answer, with the help of the judge if there is one.",
        Table(["System", "Read", "Skipped", "Corrected score"], table),
    ]
    return section if table else None


def _add_shares(section: Section, system: Tagged, state: State, shares: Shares, selections: Selections) -> None:
    losses, whose = roles.to_review(system.given), f"{shares.by}, on {system.name}"
    tags = current_tags(losses_of(losses), state, shares.by)
    categories = pd.Series([tag and tag.category for tag in tags], losses.index, object)
    noun = "loss" if roles.is_scored(losses).any() else "answer"
    if not (counts := shares.counts[shares.counts > 0].sort_values(ascending=False, kind="stable")).any():
        section.blocks.append(f"{whose}: {' '.join(shares.remarks)}")
        return

    def link_to(names: Sequence[str]) -> int | None:
        return selections.link("Tags", f"{page.listed(names)} ({whose})", categories.index[categories.isin(names)])

    table = shares.table  # of the random sample, if there is one
    top, total = page.highest(table["n"]), int(table["n"].sum())
    leaders = f"the commonest category is {top[0]}" if len(top) == 1 else f"{page.listed(top)} tie"
    each = "" if len(top) == 1 else " each"
    headings = [f"Tagged by {whose}", "Tags"]
    rows = [[Cell(name, state.categories[name], link_to([name])), count(counts[name])] for name in counts.index]
    if shares.is_random:
        how = f"{shares.by} tagged a random {total:,} of the {counted(len(tags), noun)} of {system.name}"
        finding = f"{how}, and {leaders}, at {with_interval(table.loc[top[0]], 'share', 0)}{each}."
        headings += ["In the sample", "Share of the sample"]
        for row, (_, sampled) in zip(rows, table.loc[counts.index].iterrows(), strict=True):
            row += [count(sampled["n"]), share(sampled, "share", bar=True)]
        section.blocks.append(" ".join([f"{how}.", *shares.remarks]))
    else:
        how = f"{shares.by} tagged {counted(total, noun)} of {system.name}"
        caution = "They are not a random sample, so they give counts and no estimate for the others."
        finding = f"{how}, and {leaders}, with {table['n'].max():,}{each}. {caution}"
        section.blocks.append(" ".join([f"{how}.", caution, *shares.remarks]))
    section.findings.append(Finding(finding, link_to(top)))
    section.blocks.append(Table(headings, rows))


def _every_tag(systems: Sequence[Tagged], state: State) -> Iterator[tuple[str, str, Event]]:
    """Samples with the same text share their tags, which are shown on the first."""
    for system in systems:
        name, rows, seen = system.name, system.given, set()
        for key, question, loss in zip(rows.index, rows["question"], losses_of(rows), strict=True):
            if loss not in seen:
                seen.add(loss)
                tags = state.tags.get(loss, {}).values()
                yield from ((key, question, tag._replace(model=name)) for tag in tags if tag.category or tag.note)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_NOTE else f"{text[:LONGEST_NOTE]}…"
