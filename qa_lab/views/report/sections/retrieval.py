"""For a system that retrieves: was it the retriever or the reader?"""

from collections.abc import Sequence

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.results.stages import STAGES
from qa_lab.stats.retrieval import PERFECT_RETRIEVER, retrieval_scores, stage_shares
from qa_lab.stats.slices import scores
from qa_lab.views.report.page import (
    Cell,
    Finding,
    Section,
    Table,
    count,
    score_table,
    share,
    share_table,
    with_interval,
)
from qa_lab.views.report.scope import only_retrieves
from qa_lab.views.report.selections import Selections

USUAL_DEPTHS = (1, 5, 20)
RANKS = {"1": (1, 1), "2": (2, 2), "3 to 5": (3, 5), "6 to 20": (6, 20), "over 20": (21, float("inf"))}


def retrieval_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section | None:
    if not (retrieving := [rows for rows in tables if roles.retrieves(rows)]):
        return None
    measures = {rows["model"].iloc[0]: retrieval_scores(rows) for rows in retrieving}
    first, section = tables[0], Section("Retriever or reader?")
    has_stages = roles.retrieves(first) and not only_retrieves(first)
    if has_stages and len(roles.losses(first)):
        _add_stages(section, first, selections)
    if roles.retrieves(first):
        _add_recall_findings(section, first, measures[first["model"].iloc[0]], selections)
    section.blocks += [
        "Recall at k is the share of questions whose right passage is among the first k retrieved. "
        "Mean reciprocal rank gives 100% for a right passage at rank 1, 50% at rank 2, and so on."
        + " Where the dataset names no passage, one that holds a gold's words counts as right, which can flatter."
        * any(rows["rank_inferred"].any() for rows in retrieving),
        _recall_table(measures),
    ]
    if has_stages and first["gold_rank"].notna().any():
        section.blocks.append(_scores_by_rank(first, selections))
    return section


def _add_stages(section: Section, rows: pd.DataFrame, selections: Selections) -> None:
    losses, shares = roles.losses(rows), stage_shares(rows)
    links = {stage: selections.link("Stage", str(stage), ids) for stage, ids in losses.groupby("stage")["id"]}
    opening = f"{rows['model'].iloc[0]} loses {len(losses):,} of {counted(len(rows), 'question')}. "
    for at, (stage, row) in enumerate(shares.iterrows()):
        text = f"In {row['n']:,.0f} of those losses ({row['share']:.0%}), {STAGES[str(stage)]}."
        section.findings.append(Finding(text if at else opening + text, links[stage]))
    section.blocks += [
        "The system's retriever fetches passages, and its reader answers from them. "
        "A stage says which step lost the answer.",
        share_table("Stage", shares, STAGES, links),
    ]


def _add_recall_findings(section: Section, rows: pd.DataFrame, measures: pd.DataFrame, selections: Selections) -> None:
    depth = _depth(measures)
    if (recall := measures.loc[f"recall@{depth}"])["n"]:
        what = "A passage with a gold in it" if rows["rank_inferred"].any() else "The right passage"
        place = "retrieved first" if depth == 1 else f"among the first {depth} retrieved"
        which = "" if recall["n"] == len(rows) else " with an answer that can be looked for"
        section.findings.append(
            Finding(
                f"{what} is {place} for {with_interval(recall, 'score')} "
                f"of the {counted(int(recall['n']), 'question')}{which}.",
                selections.link("Stage", "The right passage was missed", _missed(rows)["id"]),
            )
        )
    else:
        section.findings.append(
            Finding("Recall can't be measured: the dataset names no passages, and has no short golds to look for.")
        )
    if PERFECT_RETRIEVER in measures.index:
        gain, low, high = 100 * measures.loc[[PERFECT_RETRIEVER], ["score", "score_low", "score_high"]].iloc[0]
        section.findings.append(
            Finding(f"A perfect retriever would add {gain:.1f} points (95% interval {low:.1f} to {high:.1f}).")
        )
    if len(lucky := rows[rows["unsupported"].astype(bool)]):
        section.findings.append(
            Finding(
                f"No retrieved passage supports {counted(len(lucky), 'right answer')}: a guess, or from memory.",
                selections.link("Stage", "Right, but unsupported", lucky["id"]),
            )
        )


def _recall_table(measures: dict[str, pd.DataFrame]) -> Table:
    deepest = max(map(_depth, measures.values()))
    depths = [*(k for k in USUAL_DEPTHS if k < deepest), deepest]
    rows = [
        [
            Cell(name, f"retrieves up to {_depth(table)}"),
            count(table["n"]["mrr"]),
            *(share(table.loc[f"recall@{min(k, _depth(table))}"], "score") for k in depths),
            share(table.loc["mrr"], "score"),
        ]
        for name, table in measures.items()
    ]
    return Table(["System", "Questions", *(f"Recall at {k}" for k in depths), "Mean reciprocal rank"], rows)


def _scores_by_rank(rows: pd.DataFrame, selections: Selections) -> Table:
    parts = {label: rows[rows["gold_rank"].between(*ends)] for label, ends in RANKS.items()}
    parts["not retrieved"] = _missed(rows)
    parts = {label: part for label, part in parts.items() if len(part)}
    labels = [Cell(label, link=selections.link("Rank", f"Rank: {label}", part["id"])) for label, part in parts.items()]
    return score_table("The right passage's rank", labels, pd.concat(map(scores, parts.values())))


def _depth(measures: pd.DataFrame) -> int:
    return int(measures.index.str.startswith("recall@").sum())


def _missed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["stage"].eq("not_retrieved") | rows["unsupported"].astype(bool)]
