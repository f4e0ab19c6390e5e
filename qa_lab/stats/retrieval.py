"""For a system that retrieves: how good is the retriever, and which step loses the points?"""

from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike
from qa_lab.core.intervals import difference_interval, over_range, score_interval
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.formats.datasets import examples_of
from qa_lab.formats.passages import joined
from qa_lab.results.judging import Using, judge
from qa_lab.results.rows import as_rows, one_system
from qa_lab.results.running import as_model, run, suited_to
from qa_lab.results.stages import depths, first_ranks, traceable
from qa_lab.results.table import Scoring, results_table
from qa_lab.results.text_read import text_read
from qa_lab.results.tracing import needs_several
from qa_lab.scorers.judge.built_in import JUDGE
from qa_lab.stats.printing import with_interval
from qa_lab.stats.slices import (
    ends_of,
    having,
    loss_shares,
    per_system,
    question_numbers,
    stage_masks,
    weights_of,
    with_range,
)

PERFECT_RETRIEVER = "gain from a perfect retriever"


def retrieval_scores(results: pd.DataFrame) -> pd.DataFrame:
    """Recall at each k, and mean reciprocal rank, with 95% intervals.

    Where a question needs several passages, `recall@k` asks for all of them, and `any@k` for at least one.
    On a table from `blame`, a last row gives what a perfect retriever would add to the share of right answers.
    """
    return per_system(_retrieving(results), _retrieval_scores)


def stage_shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each stage's count and share of a system's losses, with a 95% interval.

    An `undecided` answer is under the stage that it has if it is wrong, and makes the shares ranges.
    """
    return per_system(_retrieving(results), lambda rows: loss_shares(rows, stage_masks(rows)).rename_axis("stage"))


def blame(
    results: pd.DataFrame,
    reader: Any,
    *,
    using: Using = None,
    save: PathLike | None = None,
    workers: int = 1,
) -> pd.DataFrame:
    """Ask the reader again, with the right passage alone. A `misread` loss that it then gets right is `distracted`.

    Right answers are asked again too, since a perfect retriever would lose the lucky ones. If the table was judged
    by a function or a model of your choice, give that as `using`. `save` and `workers` work as in `evaluate`.
    It adds `alone_prediction` and `alone_correct`, which is blank where the answer is undecided or wasn't asked for.
    """
    results = one_system(_retrieving(results), "qa.blame")
    reader = suited_to(as_model(reader), results)
    if results["kind"].eq("missing").all():
        raise InputError("These results have no answers to blame. Get some with qa.evaluate(results, reader).")
    if not roles.is_scored(results).any():
        raise InputError("These results have no golds and no verdicts, so there is no loss to blame.")
    judges = set(results["judged_by"].dropna()) if roles.is_judged(results) else set()
    if using is None and judges - {JUDGE.name, roles.UNNAMED_JUDGE}:
        raise InputError(
            f"These results were judged by {some_of(judges)}, and the new answers must be judged alike. "
            "Give that judge as using=, or blame the table before it is judged."
        )
    records = roles.records(results, results.columns)
    passages = [_right_passage(row) for row in records]
    known = np.array([bool(passage) for passage in passages]) & roles.is_scored(results)
    is_new = known & [passage != text_read(row) for passage, row in zip(passages, records, strict=True)]
    again = _answered_again(results.assign(context=passages)[is_new], reader, save, workers)
    if judges and len(again):
        again = judge(again, using=using, workers=workers)

    predictions, (least, most) = roles.final_answers(results).to_numpy(object, copy=True), ends_of(results, "judged")
    predictions[is_new], (least[is_new], most[is_new]) = roles.final_answers(again).tolist(), ends_of(again, "judged")
    predictions[~known], right = "", np.where(known & (least == most), least, np.nan)
    stages = results["stage"].replace("distracted", "misread")
    blamed = results.assign(
        stage=stages.mask(stages.eq("misread") & (right == 1), "distracted"),
        alone_prediction=predictions.tolist(),
        alone_correct=right,
    )
    if gain := _gain(blamed):
        line = 100 * pd.Series(gain, with_range("gain"))
        notice(f"A perfect retriever would add {with_interval(line, 'gain', '{:.1f}', ' points')}")
    else:
        notice(
            f"The right passage is not known for {counted(int((~known).sum()), 'question')}, so there is no telling "
            "what a perfect retriever would add. That needs a dataset with a passage column."
        )
    return blamed


def _retrieving(results: pd.DataFrame) -> pd.DataFrame:
    results = as_rows(results)
    present = results["stage"].notna().to_numpy() if roles.retrieves(results) else np.zeros(len(results), bool)
    return having(results, present, "retrieved passages", "passages")


def _retrieval_scores(rows: pd.DataFrame) -> pd.DataFrame:
    scored = rows[traceable(rows)]
    if len(scored) < len(rows):
        notice(
            f"Left {counted(len(rows) - len(scored), 'question')} out of recall, as unanswerable, "
            "or with a gold that can't be looked for in a passage"
        )
    if silent := int((depths(scored) < 0).sum()):
        notice(f"Counted as missed: {counted(silent, 'question')} for which the system gave no list of passages")
    ranks, groups = scored["gold_rank"].fillna(np.inf).to_numpy(float), roles.groups(scored)
    ks = range(1, max(depths(rows).max(), 1) + 1)
    values = {f"recall@{k}": 1.0 * (ranks <= k) for k in ks}
    if any(map(needs_several, roles.records(scored, roles.GOLD_PASSAGES))):
        firsts = first_ranks(scored)
        values |= {f"any@{k}": 1.0 * (firsts <= k) for k in ks}
    values["mrr"] = 1 / ranks
    weights = weights_of(ranks, question_numbers(scored))
    table = {
        measure: (len(scored), *over_range(score_interval, np.array([each, each]), groups, weights))
        for measure, each in values.items()
    }
    if gain := _gain(rows):
        table[PERFECT_RETRIEVER] = (int(roles.is_scored(rows).sum()), *gain)
    return pd.DataFrame(list(table.values()), pd.Index(table, name="measure"), ["n", *with_range("score")])


def _gain(rows: pd.DataFrame) -> tuple[float, ...] | None:
    """Only if every row was asked again: those whose right passage is known are not a fair sample."""
    if not roles.has(rows := rows[roles.is_scored(rows)], roles.BLAME):
        return None
    alone, is_same = rows["alone_correct"].astype(float), rows["alone_prediction"].eq(roles.final_answers(rows))
    if (alone.isna() & rows["alone_prediction"].fillna("").eq("")).any():  # beside an answer, a blank is undecided
        return None
    gains = np.array([alone.fillna(0), alone.fillna(1)]) - ends_of(rows, "judged")[::-1]
    gains[:, is_same & alone.isna() & roles.is_undecided(rows)] = 0
    return over_range(difference_interval, gains, roles.groups(rows))


def _right_passage(row: dict[str, Any]) -> str:
    """The dataset's, or else the retrieved ones that were found to be right, or else nothing."""
    if row["context"] or pd.isna(row["gold_rank"]):
        return row["context"]
    ranks = {int(row["gold_rank"]), *filter(None, row.get(roles.GOLD_RANKS) or ())}
    return joined([row["passages"][rank - 1] for rank in sorted(ranks)]).strip()


def _answered_again(rows: pd.DataFrame, reader: Any, save: PathLike | None, workers: int) -> pd.DataFrame:
    scoring = Scoring.of(rows)  # it may refuse, so it comes before the reader's work
    answers = run(reader, examples_of(rows), reader.name, save, workers=workers)
    if any(answer.passages is not None for answer in answers):
        raise InputError(
            f"Expected the reader alone, which answers from the passage that it is given. "
            f"Received: {reader.name}, which fetches its own."
        )
    return results_table(rows, answers, reader.name, scoring)
