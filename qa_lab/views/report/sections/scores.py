"""How often each system is right, and whether the first knows when it is."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.stats.confidence import calibration
from qa_lab.stats.slices import metrics_of, scores
from qa_lab.views.report.page import (
    SCORE_NAMES,
    Cell,
    Finding,
    Section,
    Table,
    count,
    score_table,
    share,
    with_interval,
)
from qa_lab.views.report.selections import Selections

SURE = 0.8


def scores_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section:
    rows, table = tables[0], pd.concat(map(scores, tables))
    name, overall, right = rows["model"].iloc[0], table.iloc[0], int(roles.is_right(rows).sum())
    headline = f"{name} gets {right:,} of {counted(len(rows), 'question')}"
    if roles.is_judged(rows):
        headline += f" right by the judge's verdict: {with_interval(overall, 'judged')}. "
        headline += f"Its exact match is {overall['em']:.1%}, and its F1 {overall['f1']:.1%}."
    else:
        headline += f" exactly right: {with_interval(overall, 'em')}, with an F1 of {overall['f1']:.1%}."
    rules = " and ".join(map(_rules_in_words, rows["rules"].unique()))
    section = Section("Scores", [Finding(headline, selections.link("Questions", "Losses", roles.losses(rows)["id"]))])
    section.blocks = [
        "Exact match is the share of predictions that equal a gold, ignoring case, punctuation and articles. "
        f"F1 gives partial credit for the words that they share. Both follow the rules of {rules}.",
        score_table("System", map(Cell, table.index), table),
    ]
    if 0 < (answerable := rows["answerable"].to_numpy(bool)).sum() < len(rows):
        parts = {"With an answer": rows[answerable], "With no answer": rows[~answerable]}
        labels = [Cell(label, link=selections.link("Questions", label, part["id"])) for label, part in parts.items()]
        section.blocks.append(score_table(f"{name}, on questions", labels, pd.concat(map(scores, parts.values()))))
    if roles.is_judged(rows):
        accepted = roles.exact_match_losses(rows[roles.is_right(rows)])
        section.findings.append(
            Finding(
                f"The judge accepts {counted(len(accepted), 'answer')} that exact match rejects.",
                selections.link("Questions", "Accepted by the judge alone", accepted["id"]),
            )
        )
    return section


def confidence_section(rows: pd.DataFrame, selections: Selections) -> Section | None:
    if (rated := rows[rows["confidence"].notna()]).empty:
        return None
    section = Section("Confidence")
    if not rated["confidence"].between(0, 1 + 1e-6).all():
        section.blocks.append("The system's confidences don't lie between 0 and 1, so they can't be read as chances.")
        return section
    table, metric = calibration(rated), metrics_of(rated)[0]
    ranges = np.minimum(rated["confidence"].to_numpy() * len(table), len(table) - 1).astype(int)
    links = [selections.link("Confidence", label, rated["id"][ranges == at]) for at, label in enumerate(table.index)]
    section.blocks = [
        "The answers are grouped by how sure the system was. If it is calibrated, "
        "the share that is right in each group is close to the group's mean confidence.",
        Table(
            ["Confidence", "Questions", "Mean confidence", SCORE_NAMES[metric]],
            [
                [Cell(str(label), link=link), count(row["n"]), share(row, "confidence"), share(row, metric, bar=True)]
                for link, (label, row) in zip(links, table.iterrows(), strict=True)
            ],
        ),
    ]
    overall, mean = scores(rated).iloc[0], rated["confidence"].mean()
    leaning = "overconfident" if mean > overall[f"{metric}_high"] else "underconfident"
    is_level = overall[f"{metric}_low"] <= mean <= overall[f"{metric}_high"]
    sure = roles.losses(rated[rated["confidence"] >= SURE])
    part = f" on the {counted(len(rated), 'answer')} with one" if len(rated) < len(rows) else ""
    section.findings.append(
        Finding(
            f"Its mean confidence is {mean:.0%}{part}, and {overall[metric]:.0%} are right"
            f"{'' if is_level else f', so it is {leaning}'}. "
            f"It is at least {SURE:.0%} sure of {counted(len(sure), 'wrong answer')}.",
            selections.link("Confidence", f"Wrong, though at least {SURE:.0%} sure", sure["id"]),
        )
    )
    return section


def _rules_in_words(rules: str) -> str:
    return f"MLQA ({rules.removeprefix('mlqa-')})" if rules.startswith("mlqa-") else f"SQuAD {rules}"
