"""The sections on the first system's answers: its scores, its steadiness, its losses and its confidence."""

from collections.abc import Sequence

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import counted
from qa_lab.results.kinds import BOUNDARY_KINDS, KINDS
from qa_lab.stats.confidence import calibration, confidence_ranges
from qa_lab.stats.finder import FALSE_DISCOVERY_RATE, find_worst
from qa_lab.stats.repeats import STEADINESS, pass_at_k, typical, with_steadiness
from qa_lab.stats.slices import judge_of, kind_shares, metrics_of, scores, share_table, size_in_words, unit_of
from qa_lab.views.report import page
from qa_lab.views.report.page import Cell, Finding, Section, Selections, Table, count, share, with_interval

SURE = 0.8
USUAL_KS = (1, 2, 3, 5, 10, 20, 50)


def unscored_section(rows: pd.DataFrame, selections: Selections) -> Section:
    """With no golds and no verdicts, there are only findings on refusals and missing answers, and no tables."""
    text = f"{page.name_of(rows)} gave {size_in_words(rows, 'answer')}. Nothing has scored them, so read the examples."
    section = Section("Answers", [Finding(text)])
    for kind, part in rows[rows["kind"] != "no_gold"].groupby("kind"):
        text = f"In {len(part):,} of them ({len(part) / len(rows):.0%}), the prediction {KINDS[str(kind)]}."
        section.findings.append(Finding(text, selections.link("Answers", str(kind), part.index)))
    return section


def scores_section(tables: Sequence[pd.DataFrame], selections: Selections) -> Section:
    rows, table = tables[0], pd.concat(map(scores, tables))
    name, overall, judged = page.name_of(rows), table.iloc[0], roles.is_judged(rows)
    scored, right = rows[roles.is_scored(rows)], rows[roles.is_right(rows)]
    headline = f"{name} gets {len(right):,} of {size_in_words(scored)} "
    if judged:
        headline += f"right by the verdict of {judge_of(rows)}: {with_interval(overall, 'judged')}."
        if "em" in metrics_of(rows):
            headline += f" Its exact match is {overall['em']:.1%}, and its F1 {overall['f1']:.1%}."
    else:
        headline += f"exactly right: {with_interval(overall, 'em')}, with an F1 of {overall['f1']:.1%}."
    section = Section("Scores", [Finding(headline, selections.link("Questions", "Losses", roles.losses(rows).index))])
    if "em" in table:
        section.blocks.append(
            "Exact match is the share of predictions that equal a gold, ignoring case, punctuation and articles. "
            "F1 gives partial credit for the words that they share. "
            f"Both follow the rules of {' and '.join(map(_rules_in_words, rows['rules'].unique()))}."
        )
    judges = [f"judged by {judge_of(each)}" * roles.is_judged(each) for each in tables]
    section.blocks.append(page.score_table("System", map(Cell, table.index, judges), table))
    parts = {"With an answer": rows[rows["answerable"].eq(True)], "With no answer": rows[rows["answerable"].eq(False)]}
    if all(map(len, parts.values())):
        labels = [Cell(label, link=selections.link("Questions", label, part.index)) for label, part in parts.items()]
        section.blocks.append(page.score_table(f"{name}, on questions", labels, pd.concat(map(scores, parts.values()))))
    if judged and "em" in metrics_of(rows):
        accepted = right[right["em"].eq(0)]
        text = f"That verdict accepts {counted(len(accepted), 'answer')} that exact match rejects."
        section.findings.append(
            Finding(text, selections.link("Questions", "Right, but no exact match", accepted.index))
        )
    return section


def steadiness_section(rows: pd.DataFrame, selections: Selections) -> Section | None:
    if not roles.has_repeats(rows := rows[roles.is_scored(rows)]):
        return None
    answers, passes = with_steadiness(rows), pass_at_k(rows)
    shares = share_table(typical(answers), "steadiness", STEADINESS)
    links = {name: selections.link("Steadiness", str(name), own.index) for name, own in answers.groupby("steadiness")}
    always, sometimes, never = shares["n"].reindex(list(STEADINESS), fill_value=0)
    text = f"Asked again, it is always right on {counted(always, 'question')}, "
    text += f"sometimes right on {sometimes:,}, and never right on {never:,}."
    chances = [
        [Cell(f"{k}"), count(row["n"]), share(row, "pass_at_k", bar=True), share(row, "all_of_k")]
        for k, row in passes.iterrows()
        if k in (*USUAL_KS, len(passes))
    ]
    blocks: list[str | Table] = [
        "Each question was answered several times. In every score and interval, a question counts once.",
        page.share_table(["Steadiness", "Questions"], shares, STEADINESS, links),
        Table(["Tries (k)", "Questions", "One or more is right (pass@k)", "All are right"], chances),
    ]
    return Section("How steady it is", [Finding(text, links.get("sometimes"))], blocks)


def kinds_section(rows: pd.DataFrame, selections: Selections) -> Section | None:
    section, losses = Section("Kinds of loss"), roles.losses(rows)
    if losses.empty:
        return Section(section.title, blocks=["There are no losses."])
    shares = kind_shares(rows).sort_values("n", ascending=False, kind="stable")
    if (telling := shares.drop("no_gold", errors="ignore")).empty:
        return None
    links = {kind: selections.link("Kind of loss", str(kind), own.index) for kind, own in losses.groupby("kind")}
    section.blocks = [
        "Each loss has one kind, worked out by a rule from the prediction and the gold."
        + " A span is a stretch of the passage, copied word for word." * bool(losses["prediction_start"].ge(0).any()),
        page.share_table(["Kind: the prediction…", "Losses"], shares, KINDS, links),
    ]
    top, size = page.highest(telling["n"]), f"{telling['n'].max():,}, or {telling['share'].max():.0%}"
    text = f"Of the {counted(len(losses), 'loss')} of {page.name_of(rows)}, "
    if len(telling) < len(shares):
        text += f"{shares['n']['no_gold']:,} have no gold. Among the rest, "
    if len(top) == 1:
        text += f"the commonest kind ({size}) is a prediction that {KINDS[top[0]]}."
    else:
        tied = page.listed(f"one that {KINDS[kind]}" for kind in top)
        text += f"{len(top)} kinds of prediction tie ({size} each): {tied}."
    link = selections.link("Kind of loss", page.listed(top), losses.index[losses["kind"].isin(top)])
    section.findings.append(Finding(text, link))
    if len(near := losses[losses["kind"].isin(BOUNDARY_KINDS)]):
        text = f"In {len(near) / len(losses):.0%} of its losses, it finds the right place, "
        text += "but starts or ends the answer wrongly."
        section.findings.append(Finding(text, selections.link("Kind of loss", "Any wrong boundary", near.index)))
    return section


def slices_section(rows: pd.DataFrame, selections: Selections) -> Section:
    title, (worst, slices) = "Where it does worst", find_worst(rows)
    if not slices:
        text = "No group of questions does worse than chance would explain. Small datasets seldom show one."
        return Section(title, blocks=[text])
    losses = [rows.index[part.mask & roles.is_loss(rows)] for part in slices]
    labels = [
        Cell(part.words, link=selections.link("Losses where", part.words, keys))
        for part, keys in zip(slices, losses, strict=True)
    ]
    costliest, metric = int(worst["shortfall"].argmax()), metrics_of(rows)[0]
    text = (
        f"A costly weakness is where {labels[costliest].text}: {worst[metric].iloc[costliest]:.1%} of those "
        f"{size_in_words(rows[slices[costliest].mask & roles.is_scored(rows)])} are right, "
        f"against {scores(rows)[metric].iloc[0]:.1%} overall."
    )
    blocks: list[str | Table] = [
        "These groups of questions score below the rest, and may overlap. They come from a search of the questions' "
        f"features, alone and in pairs, which expects at most {FALSE_DISCOVERY_RATE:.0%} of its finds to be chance.",
        page.score_table("Questions where…", labels, worst),
    ]
    return Section(title, [Finding(text, labels[costliest].link)], blocks)


def confidence_section(rows: pd.DataFrame, selections: Selections) -> Section | None:
    if (rated := rows[rows["confidence"].notna() & roles.is_scored(rows)]).empty:
        return None
    section = Section("Confidence")
    if not rated["confidence"].between(0, 1 + 1e-6).all():
        section.blocks.append("The system's confidences don't lie between 0 and 1, so they can't be read as chances.")
        return section
    table, metric, cells = calibration(rated), metrics_of(rated)[0], []
    for label, mask in confidence_ranges(rated, len(table)):
        row, name = table.loc[label], Cell(label, link=selections.link("Confidence", label, rated.index[mask]))
        cells.append([name, count(row["n"]), share(row, "confidence"), share(row, metric, bar=True)])
    section.blocks = [
        "The answers are grouped by how sure the system was. If it is calibrated, "
        "the share that is right in each group is close to the group's mean confidence.",
        Table(["Confidence", f"{unit_of(rows).title()}s", "Mean confidence", page.SCORE_NAMES[metric]], cells),
    ]
    overall, sure = calibration(rated, bins=1).iloc[0], roles.losses(rated[rated["confidence"] >= SURE])
    mean, low, high = overall[["confidence", f"{metric}_low", f"{metric}_high"]]
    leaning = ", so it is overconfident" if mean > high else ", so it is underconfident" if mean < low else ""
    part = f" on the {counted(len(rated), 'answer')} with one" if len(rated) < len(rows) else ""
    text = f"Its mean confidence is {mean:.0%}{part}, and {overall[metric]:.0%} are right{leaning}. "
    text += f"It is at least {SURE:.0%} sure of {counted(len(sure), 'wrong answer')}."
    link = selections.link("Confidence", f"Wrong, though at least {SURE:.0%} sure", sure.index)
    section.findings.append(Finding(text, link))
    return section


def _rules_in_words(rules: str) -> str:
    if rules.startswith("mlqa-"):
        return f"MLQA ({rules.removeprefix('mlqa-')})"
    return {"hotpot": "HotpotQA", "characters": "scoring by character"}.get(rules, f"SQuAD {rules}")
