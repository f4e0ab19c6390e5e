"""The section on a system that retrieves: was it the retriever or the reader?"""

from collections.abc import Iterator, Sequence

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.results.stages import STAGES, traceable
from qa_lab.stats.retrieval import PERFECT_RETRIEVER, retrieval_scores, stage_shares
from qa_lab.stats.slices import scores, size_in_words, unit_of
from qa_lab.views.report import page
from qa_lab.views.report.page import Cell, Finding, Section, Selections, Table, count, share, with_interval

USUAL_DEPTHS = (1, 5, 20)
RANKS = {"1": (1, 1), "2": (2, 2), "3 to 5": (3, 5), "6 to 20": (6, 20), "over 20": (21, float("inf"))}


def only_retrieves(rows: pd.DataFrame) -> bool:
    """Whether this is a retriever's output alone, with no answers to score."""
    return roles.retrieves(rows) and bool(rows["kind"].eq("missing").all())


def retrieval_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section | None:
    if not (retrieving := [rows for rows in tables if roles.retrieves(rows)]):
        return None
    measures = {page.name_of(rows): retrieval_scores(rows) for rows in retrieving if traceable(rows).any()}
    first, section = tables[0], Section("Retriever or reader?")
    has_stages = roles.retrieves(first) and not only_retrieves(first)
    if has_stages and roles.losses(first)["stage"].ne("unknown").any():
        _add_stages(section, first, selections)
    if page.name_of(first) in measures:
        section.findings += _recall_findings(first, measures[page.name_of(first)], selections)
    if not measures:
        section.blocks.append("Recall can't be measured: the dataset names no passages, and has no short golds.")
        return section if roles.has_gold(first).any() else None
    several = any("any@1" in table.index for table in measures.values())
    section.blocks += [
        "Recall at k is the share of questions whose right passage is among the first k retrieved. "
        "Mean reciprocal rank gives 100% for a right passage at rank 1, 50% at rank 2, and so on."
        + " A question that needs several passages counts only once all have come, except under “any”." * several
        + " Where the dataset names no passage, one that holds a gold's words counts as right, which can flatter."
        * any(rows["rank_inferred"].any() for rows in retrieving),
        _recall_table(measures, several, unit_of(first)),
    ]
    if has_stages and first["gold_rank"][roles.is_scored(first)].notna().any():
        heading = "The rank by which all had come" if several else "The right passage's rank"
        section.blocks.append(_scores_by_rank(heading, first[roles.is_scored(first)], selections))
    return section


def _add_stages(section: Section, rows: pd.DataFrame, selections: Selections) -> None:
    losses, shares = roles.losses(rows), stage_shares(rows).sort_values("n", ascending=False, kind="stable")
    links = {stage: selections.link("Stage", str(stage), own.index) for stage, own in losses.groupby("stage")}
    opening = f"{page.name_of(rows)} loses {len(losses):,} of {size_in_words(rows[roles.is_scored(rows)])}. "
    for at, (stage, row) in enumerate(shares.iterrows()):
        text = f"In {row['n']:,.0f} of those losses ({row['share']:.0%}), {STAGES[str(stage)]}."
        section.findings.append(Finding(text if at else opening + text, links[stage]))
    section.blocks += [
        "The system's retriever fetches passages, and its reader answers from them. "
        "A stage says which step lost the answer.",
        page.share_table(["Stage", "Losses"], shares, STAGES, links),
    ]


def _recall_findings(rows: pd.DataFrame, measures: pd.DataFrame, selections: Selections) -> Iterator[Finding]:
    depth, traced = _depth(measures), rows[traceable(rows)]
    several = f"any@{depth}" in measures.index
    what = "A passage with a gold in it" if traced["rank_inferred"].any() else "The right passage"
    text = f"{'Every passage that is needed' if several else what} is "
    text += "retrieved first" if depth == 1 else f"among the first {depth} retrieved"
    text += f" for {with_interval(measures.loc[f'recall@{depth}'], 'score')} of the {size_in_words(traced)}"
    text += " with an answer that can be looked for." if len(traced) < len(rows) else "."
    if several:
        text += f" At least one is, for {measures['score'][f'any@{depth}']:.1%}."
    yield Finding(text, selections.link("Stage", "A right passage was missed", _missed(rows).index))
    if PERFECT_RETRIEVER in measures.index:
        gain, low, high = 100 * measures.loc[[PERFECT_RETRIEVER], ["score", "score_low", "score_high"]].iloc[0]
        yield Finding(f"A perfect retriever would add {gain:.1f} points (95% interval {low:.1f} to {high:.1f}).")
    if len(lucky := rows[rows["unsupported"].astype(bool)]):
        text = f"No retrieved passage supports {counted(len(lucky), 'right answer')}: a guess, or from memory."
        yield Finding(text, selections.link("Stage", "Right, but unsupported", lucky.index))


def _recall_table(measures: dict[str, pd.DataFrame], several: bool, unit: str) -> Table:
    deepest = max(map(_depth, measures.values()))
    depths, rows = [*(k for k in USUAL_DEPTHS if k < deepest), deepest], []
    for name, table in measures.items():
        shown = [*(f"recall@{min(k, _depth(table))}" for k in depths), *[f"any@{_depth(table)}"] * several, "mrr"]
        figures = (share(row, "score") for _, row in table.reindex(shown).iterrows())
        rows.append([Cell(name, f"retrieves up to {_depth(table)}"), count(table["n"]["mrr"]), *figures])
    recalls = [*(f"Recall at {k}" for k in depths), *[f"Any at {deepest}"] * several]
    return Table(["System", f"{unit.title()}s", *recalls, "Mean reciprocal rank"], rows)


def _scores_by_rank(heading: str, rows: pd.DataFrame, selections: Selections) -> Table:
    parts = {label: rows[rows["gold_rank"].between(*ends)] for label, ends in RANKS.items()}
    parts = {label: part for label, part in (parts | {"not retrieved": _missed(rows)}).items() if len(part)}
    labels = [Cell(label, link=selections.link("Rank", f"Rank: {label}", part.index)) for label, part in parts.items()]
    return page.score_table(heading, labels, pd.concat(map(scores, parts.values())))


def _depth(measures: pd.DataFrame) -> int:
    return int(measures.index.str.startswith("recall@").sum())


def _missed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[traceable(rows) & rows["gold_rank"].isna()]
