"""What the first system's losses are like, and where they gather."""

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.results.kinds import BOUNDARY_KINDS, KINDS
from qa_lab.stats.finder import FALSE_DISCOVERY_RATE, worst_slices
from qa_lab.stats.queries import mask_of
from qa_lab.stats.slices import kind_shares, metrics_of
from qa_lab.stats.wording import in_words
from qa_lab.views.report.page import Cell, Finding, Section, highest, listed, score_table, share_table
from qa_lab.views.report.selections import Selections


def kinds_section(rows: pd.DataFrame, selections: Selections) -> Section:
    section, losses = Section("Kinds of loss"), roles.losses(rows)
    if losses.empty:
        section.blocks.append("There are no losses.")
        return section
    shares = kind_shares(rows).sort_values("n", ascending=False, kind="stable")
    links = {kind: selections.link("Kind of loss", kind, ids) for kind, ids in losses.groupby("kind")["id"]}
    section.blocks = [
        "Each loss has one kind, worked out by a rule from the prediction and the gold. "
        "A span is a stretch of the passage, copied word for word.",
        share_table("Kind: the prediction…", shares, KINDS, links),
    ]
    top, of_losses = highest(shares["n"]), f"Of the {counted(len(losses), 'loss')} of {rows['model'].iloc[0]}"
    size = f"{shares['n'].max():,}, or {shares['share'].max():.0%}"
    if len(top) == 1:
        section.findings.append(
            Finding(f"{of_losses}, the commonest kind ({size}) is a prediction that {KINDS[top[0]]}.", links[top[0]])
        )
    else:
        tied = listed(f"one that {KINDS[kind]}" for kind in top)
        link = selections.link("Kind of loss", listed(top), losses["id"][losses["kind"].isin(top)])
        section.findings.append(
            Finding(f"{of_losses}, {len(top)} kinds of prediction tie ({size} each): {tied}.", link)
        )
    if len(near := losses[losses["kind"].isin(BOUNDARY_KINDS)]):
        section.findings.append(
            Finding(
                f"In {len(near) / len(losses):.0%} of its losses, it finds the right place, "
                "but starts or ends the answer wrongly.",
                selections.link("Kind of loss", "Any wrong boundary", near["id"]),
            )
        )
    return section


def slices_section(rows: pd.DataFrame, selections: Selections) -> Section:
    section, worst = Section("Where it does worst"), worst_slices(rows)
    if worst.empty:
        section.blocks.append(
            "No group of questions does worse than chance would explain. Small datasets seldom show one."
        )
        return section
    links = {
        query: selections.link("Losses where", in_words(query), roles.losses(rows[mask_of(rows, query)])["id"])
        for query in worst.index
    }
    section.blocks = [
        "These groups of questions score below the rest, and may overlap. They come from a search of the questions' "
        f"features, alone and in pairs, which expects at most {FALSE_DISCOVERY_RATE:.0%} of its finds to be chance.",
        score_table("Questions where…", (Cell(in_words(query), link=link) for query, link in links.items()), worst),
    ]
    costliest, metric = worst["shortfall"].idxmax(), metrics_of(rows)[0]
    section.findings.append(
        Finding(
            f"A costly weakness is where {in_words(str(costliest))}: {worst[metric][costliest]:.1%} of those "
            f"{counted(worst['n'][costliest], 'question')} are right, "
            f"against {roles.is_right(rows).mean():.1%} overall.",
            links[costliest],
        )
    )
    return section
