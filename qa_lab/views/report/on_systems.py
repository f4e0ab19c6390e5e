"""The sections that set the first system beside the others."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.stats.comparison import UNSTEADY, Comparison, compare
from qa_lab.stats.ranking import leaderboard, never_right
from qa_lab.stats.slices import judge_of, question_means
from qa_lab.views.report import page
from qa_lab.views.report.page import Cell, Finding, Section, Selections, Table, count, share

_IN_SENTENCES = {"judged": "the share judged right", "em": "exact match", "f1": "F1"}


def ranking_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section | None:
    metric = _common_metric(tables)
    if len(tables) < 3 or not (shared := _shared(tables)):
        return None
    board, name = leaderboard(list(tables), metric=metric), tables[0]["model"].iloc[0]
    names = board.index.tolist()
    rows = [
        [Cell(f"{row['rank']}. {system}", _gaps(row["beats"], names[at + 1 :])), share(row, metric, bar=True)]
        for at, (system, row) in enumerate(board.iterrows())
    ]
    section = Section("Ranking")
    section.blocks = [
        f"The systems, on the {counted(len(shared), 'question')} that all of them have. One is “clearly ahead” of "
        "another if a paired test finds the gap too large for chance, allowing for the number of pairs tested. "
        "Systems that can't be told apart share a rank.",
        Table(["System", page.SCORE_NAMES[metric]], rows),
    ]
    ahead, behind = sum(name in beaten for beaten in board["beats"]), len(board["beats"][name])
    section.findings.append(
        Finding(
            f"By {_IN_SENTENCES[metric]}, {name} is clearly behind {ahead or 'none'} of the {len(board) - 1} other "
            f"systems, and clearly ahead of {behind or 'none'}. "
            f"The top score is {board[metric].max():.1%}, by {page.listed(page.highest(board[metric]))}."
        )
    )
    if unsolved := set.intersection(*map(never_right, tables)):
        link = selections.link("Questions", "Lost by every system", unsolved)
        section.findings.append(Finding(f"Every system loses the same {counted(len(unsolved), 'question')}.", link))
    return section


def comparison_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section | None:
    if not (comparisons := [compare(tables[0], other) for other in tables[1:] if _shared([tables[0], other])]):
        return None
    name, is_pair = comparisons[0].names[0], len(comparisons) == 1
    metrics = [metric for metric in page.SCORE_NAMES if any(metric in each.difference.index for each in comparisons)]
    outcomes = ["fixed", "broken", *[UNSTEADY] * any(UNSTEADY in each.counts for each in comparisons)]
    section, rows = Section(f"Compared with {name}"), []
    for comparison in comparisons:
        other, difference = comparison.names[1], comparison.difference
        fixed, broken, *unsteady = (_outcome(comparison, outcome, selections) for outcome in outcomes)
        changes = [_change(difference.loc[metric]) if metric in difference.index else Cell("–") for metric in metrics]
        rows.append([Cell(other), count(len(comparison.rows)), fixed, broken, *unsteady, *changes])
        if is_pair:
            section.findings.append(Finding(_verdict(comparison, tables[0]["id"].nunique()), broken.link or fixed.link))
    section.blocks = [
        f"A question is fixed if {name} loses it and the other system gets it right, and broken if it is the other "
        "way round. Changes are in percentage points, on the questions that both have. "
        "Each interval is for that pair alone."
        + " A question is unsteady if its answers vary, with no clear change."
        * (UNSTEADY in outcomes),
        Table(
            ["System", "Questions", *map(str.title, outcomes), *(page.SCORE_NAMES[metric] for metric in metrics)], rows
        ),
    ]
    if len(set(map(judge_of, tables))) > 1:
        section.blocks.append("Two systems that weren't judged alike are compared by exact match and F1.")
    if len({"alone_correct" in roles.outcome_columns(rows) for rows in tables if roles.retrieves(rows)}) > 1:
        section.blocks.append("Only some systems were tested for distraction. For the others, it counts as misread.")
    for comparison in comparisons:
        if comparison.retrieves:
            section.blocks.append(_flow(comparison.stage_flow, "stage", is_folded=not is_pair))
        section.blocks.append(_flow(comparison.flow, "kind", is_folded=True))
    return section


def _common_metric(tables: Sequence[pd.DataFrame]) -> str:
    return "judged" if len(set(map(judge_of, tables))) == 1 and roles.is_judged(tables[0]) else "f1"


def _shared(tables: Sequence[pd.DataFrame]) -> set[str]:
    """The questions on which all of these systems can be compared."""
    metric = _common_metric(tables)
    return set.intersection(*(set(question_means(rows, metric).dropna().index.tolist()) for rows in tables))


def _gaps(beaten: Sequence[str], below: Sequence[str]) -> str:
    level = [name for name in below if name not in beaten]
    if not beaten:
        return "clearly ahead of none" if below else ""
    if len(level) < len(beaten):
        return f"clearly ahead of all below it{f' but {page.listed(level)}' if level else ''}"
    return f"clearly ahead of {page.listed(beaten)}"


def _outcome(comparison: Comparison, outcome: str, selections: Selections) -> Cell:
    ids = comparison.rows["id"][comparison.rows["outcome"] == outcome]
    label = f"{outcome.title()} {'with' if outcome == UNSTEADY else 'by'} {comparison.names[1]}"
    return count(len(ids), selections.link("Other systems", label, ids))


def _change(row: Any) -> Cell:
    return Cell(f"{100 * row['change']:+.1f}", f"{100 * row['change_low']:+.1f} to {100 * row['change_high']:+.1f}")


def _verdict(comparison: Comparison, questions: int) -> str:
    (first, second), change, counts = comparison.names, comparison.difference.loc[comparison.metric], comparison.counts
    verdict = "better" if change.change_low > 0 else "worse" if change.change_high < 0 else "not clearly different"
    shared, points = len(comparison.rows), _change(change)
    part = f", on the {shared:,} of the {counted(questions, 'question')} that both have" if shared < questions else ""
    return (
        f"Next to {first}, {second} is {verdict}{part}: {points.text} points of {_IN_SENTENCES[comparison.metric]} "
        f"(95% interval {points.note}). It fixes {counts.fixed:,} and breaks {counts.broken:,}."
    )


def _flow(flow: pd.DataFrame, what: str, *, is_folded: bool) -> Table:
    first, second = flow.index.name, flow.columns.name
    return Table(
        [f"Each {what} under {first} (down), and under {second} (across)", *flow.columns],
        [[Cell(str(name)), *map(count, row)] for name, row in flow.iterrows()],
        f"How the {what}s change with {second}" if is_folded else "",
    )
