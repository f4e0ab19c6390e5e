"""The figures behind each section of a report. `findings.html` and `sections.html` put them into words and tables.

A section that the results don't allow is empty. An example is known by its key, which is its row's index.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import some_of
from qa_lab.core.protocol import Array
from qa_lab.results.kinds import BOUNDARY_KINDS, KINDS
from qa_lab.results.stages import STAGES, traceable
from qa_lab.stats.comparison import compare, judged_alike
from qa_lab.stats.conditions import slices_of
from qa_lab.stats.confidence import calibration, confidence_ranges
from qa_lab.stats.finder import find_worst
from qa_lab.stats.printing import commonest_loss
from qa_lab.stats.ranking import leaderboard, never_right
from qa_lab.stats.repeats import STEADINESS, pass_at_k, typical, with_steadiness
from qa_lab.stats.retrieval import PERFECT_RETRIEVER, retrieval_scores
from qa_lab.stats.slices import (
    LOSS_KINDS,
    judge_of,
    loss_shares,
    masks_of,
    metrics_of,
    name_of,
    question_means,
    scores,
    shares_of,
    size_in_words,
    stage_masks,
)

Figures: TypeAlias = dict[Any, Any]
SURE = 0.8


def on_results(tables: Sequence[pd.DataFrame]) -> Figures:
    """Every section that needs no tags. The first system is analysed, and the others are set beside it."""
    first, rows = tables[0], tables[0][roles.is_scored(tables[0])]
    scored = list(filter(_has_scores, tables)) if _has_scores(first) else []
    of_rightness = [] if roles.is_by_grounding(first) else scored
    return {
        "grounding": [_grounding(each) for each in tables if roles.has_grounding(each)],
        "unscored": not scored and not roles.only_retrieves(first) and _shares(first, "kind", KINDS),
        "stages": of_rightness and roles.retrieves(rows) and _stages(roles.losses(rows)),
        "recall": [_recall(each) for each in tables if roles.retrieves(each) and traceable(each).any()],
        "ranks": of_rightness and roles.retrieves(rows) and _ranks(rows),
        "scores": scored and _scores(rows, scored),
        "steadiness": of_rightness and roles.has_repeats(rows) and _steadiness(rows),
        "kinds": of_rightness and _kinds(roles.losses(rows)),
        "slices": scored and _slices(first),
        "confidence": of_rightness and _confidence(rows[rows["confidence"].notna()]),
        "ranking": len(scored) > 2 and _ranking(scored),
        "comparisons": [_comparison(first, other) for other in scored[1:] if _shared([first, other])],
    }


def leaders(lines: Sequence[Figures], by: str) -> list[Figures]:
    """Every line with the highest value, so that a tie can be called one."""
    return [line for line in lines if line[by] == max(other[by] for other in lines)]


def _has_scores(rows: pd.DataFrame) -> bool:
    return bool(metrics_of(rows)) and not roles.only_retrieves(rows)


def _lines(table: pd.DataFrame, labels: Iterable[str], parts: Iterable[pd.DataFrame]) -> list[Figures]:
    """A table's rows, each with its label and the examples that it links to."""
    return [
        figures | {"label": label, "examples": part.index}
        for figures, label, part in zip(table.to_dict("records"), labels, parts, strict=True)
    ]


def _scores_of(parts: Mapping[str, pd.DataFrame]) -> list[Figures]:
    return [line for label, part in parts.items() if len(part) for line in _lines(scores(part), [label], [part])]


def _shares(rows: pd.DataFrame, column: str, meanings: Mapping[str, str]) -> list[Figures]:
    masks = masks_of(rows[column], meanings)
    return _largest_first(shares_of(rows, masks).query("n > 0"), rows, masks, meanings)


def _largest_first(
    table: pd.DataFrame, rows: pd.DataFrame, masks: Mapping[str, Array], meanings: Mapping[str, str]
) -> list[Figures]:
    table = table.sort_values(["share", "n"], ascending=False, kind="stable")
    table = table.assign(
        meaning=table.index.map(meanings), n=table["n"] - table.get("undecided", 0), n_at_most=table["n"]
    )
    return _lines(table, table.index, (rows[masks[name]] for name in table.index))


def _stages(losses: pd.DataFrame) -> list[Figures]:
    masks = stage_masks(losses)
    return [] if masks["unknown"].all() else _largest_first(loss_shares(losses, masks), losses, masks, STAGES)


def _grounding(rows: pd.DataFrame) -> Figures:
    flagged, passed = roles.is_flagged(rows), rows["grounded"].eq(True).fillna(False).to_numpy(bool)
    is_rated = roles.is_scored(rows).any() and not roles.is_by_grounding(rows)
    return {
        "name": name_of(rows),
        "by": some_of(rows["grounded_by"].dropna().unique()),
        "n": len(rows),
        "Flagged": rows.index[flagged],
        "Undecided": rows.index[~(flagged | passed)],
    } | (
        {
            "Right, but flagged": rows.index[flagged & roles.is_right(rows)],
            "Wrong, but not flagged": rows.index[passed & roles.is_wrong(rows)],
        }
        if is_rated
        else {}
    )


def _recall(rows: pd.DataFrame) -> Figures:
    measures, traced = retrieval_scores(rows).to_dict("index"), rows[traceable(rows)]
    depth = sum(str(name).startswith("recall@") for name in measures)
    return {
        "name": name_of(rows),
        "depth": depth,
        "at": {k: measures[f"recall@{k}"] for k in range(1, depth + 1)},
        "any": measures.get(f"any@{depth}"),
        "mrr": measures["mrr"],
        "gain": measures.get(PERFECT_RETRIEVER),
        "size": size_in_words(traced),
        "is_partial": len(traced) < len(rows),
        "is_inferred": traced["rank_inferred"].any(),
        "missed": traced.index[traced["gold_rank"].isna()],
        "lucky": rows.index[rows["unsupported"].astype(bool)],
    }


def _ranks(rows: pd.DataFrame) -> list[Figures]:
    rows = rows[traceable(rows) | rows["gold_rank"].notna()]
    return _scores_of({part.label: rows[part.mask] for part in slices_of(rows, "gold_rank")})


def _scores(rows: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> Figures:
    right, answerable = rows[roles.is_right(rows)], rows["answerable"]
    parts = {"With an answer": rows[answerable.eq(True)], "With no answer": rows[answerable.eq(False)]}
    return {
        "systems": _scores_of({name_of(each): each for each in tables}),
        "judges": {name_of(each): judge_of(each) for each in tables},
        "parts": _scores_of(parts) if all(map(len, parts.values())) else [],
        "rules": rows["rules"].unique(),
        "size": size_in_words(rows),
        "right": len(right),
        "losses": roles.losses(rows).index,
        "wrong": rows.index[roles.is_wrong(rows)],
        "undecided": rows.index[roles.is_undecided(rows)],
        "inexact": right.index[right["em"].eq(0)],
        "overruled": rows.index[roles.is_wrong(rows) & rows["em"].eq(1)],
    }


def _steadiness(rows: pd.DataFrame) -> Figures:
    answers = with_steadiness(rows)
    shares = {line["label"]: line for line in _shares(typical(answers), "steadiness", STEADINESS)}
    for name, line in shares.items():  # the shares count questions, but every answer is worth reading
        line["examples"] = answers.index[answers["steadiness"] == name]
    return {"shares": shares, "chances": pass_at_k(rows).to_dict("index")}


def _kinds(losses: pd.DataFrame) -> Figures:
    if losses["kind"].eq("no_gold").all():
        return {}
    masks, wrong = masks_of(losses["kind"], KINDS), losses[roles.is_wrong(losses)]
    top, words = commonest_loss(losses)
    return {
        "shares": _largest_first(loss_shares(losses, masks), losses, masks, LOSS_KINDS),
        "top": {"label": " and ".join(top), "words": words, "examples": wrong.index[wrong["kind"].isin(top)]},
        "near": wrong.index[wrong["kind"].isin(BOUNDARY_KINDS)],
    }


def _slices(rows: pd.DataFrame) -> list[Figures]:
    table, slices = find_worst(rows)
    parts = [rows[part.mask & roles.is_scored(rows)] for part in slices]
    table["size"] = list(map(size_in_words, parts))
    return _lines(table, (part.words for part in slices), map(roles.losses, parts))


def _confidence(rows: pd.DataFrame) -> Figures:
    if rows.empty:
        return {}
    if not rows["confidence"].between(0, 1 + 1e-6).all():
        return {"ranges": []}
    table = calibration(rows)
    return {
        "ranges": _lines(table, table.index, (rows[mask] for _, mask in confidence_ranges(rows, len(table)))),
        "overall": calibration(rows, bins=1).to_dict("records")[0],
        "metric": metrics_of(rows)[0],
        "sure": SURE,
        "sure_but_wrong": rows.index[roles.is_wrong(rows) & rows["confidence"].ge(SURE)],
    }


def _common_metric(tables: Sequence[pd.DataFrame]) -> str:
    return "judged" if judged_alike(tables) and roles.is_judged(tables[0]) else "f1"


def _shared(tables: Sequence[pd.DataFrame]) -> int:
    """On how many questions all of these systems can be compared."""
    means = [question_means(rows, _common_metric(tables)).dropna() for rows in tables]
    return len(set.intersection(*(set(each.index.tolist()) for each in means)))


def _ranking(tables: Sequence[pd.DataFrame]) -> Figures:
    if not (shared := _shared(tables)):
        return {}
    board, metric = leaderboard(list(tables)).reset_index().to_dict("records"), _common_metric(tables)
    name = name_of(tables[0])
    return {
        "board": board,
        "metric": metric,
        "shared": shared,
        "top": leaders(board, metric),
        "behind": sum(name in line["beats"] for line in board),
        "ahead": next(len(line["beats"]) for line in board if line["model"] == name),
        "unsolved": set.intersection(*map(never_right, tables)),
    }


def _comparison(first: pd.DataFrame, other: pd.DataFrame) -> Figures:
    comparison = compare(first, other)
    rows = comparison.rows
    return {
        "name": name_of(other),
        "n": len(rows),
        "metric": comparison.metric,
        "changes": comparison.difference.to_dict("index"),
        "outcomes": {outcome: rows["id"][rows["outcome"] == outcome].tolist() for outcome in comparison.counts.index},
        "kinds": not roles.is_by_grounding(rows) and comparison.flow.to_dict("index"),
        "stages": comparison.retrieves and not roles.is_by_grounding(rows) and comparison.stage_flow.to_dict("index"),
    }
