"""The score that a person would give, estimated from their checks of a random sample."""

from collections.abc import Sequence

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.tags.correction import corrected_score, judge_agreement
from qa_lab.tags.events import JUDGEMENTS, losses_of
from qa_lab.tags.samples import people_on
from qa_lab.tags.store import TagStore
from qa_lab.views.report.page import Cell, Finding, Section, Table, count, share, with_interval
from qa_lab.views.report.sections.tags import Tagged
from qa_lab.views.report.selections import Selections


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
                differing = system.shown["id"][judge_agreement(rows, store, seed, by).disagreements.index]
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
