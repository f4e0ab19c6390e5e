from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from benchmarks.judge_agreement import on_numbers_and_sentences, on_refusals, on_short_golds
from benchmarks.judge_data import graded, scored
from qa_lab.core import roles
from qa_lab.scorers.judge import built_in
from qa_lab.scorers.scorer import Case, Scorer, Verdict
from tests.helpers import question

MANUAL = (Path(__file__).parents[2] / "docs/judging.md").read_text("utf-8")


def table(*predictions, gold="Oslo", name="system"):
    data = [{"id": str(at), "question": "Which city?", "answers": [gold]} for at in range(len(predictions))]
    return qa.evaluate(data, {str(at): text for at, text in enumerate(predictions)}, name=name)


def test_every_row_of_a_stack_gets_a_verdict_and_a_second_run_changes_nothing():
    stack = pd.concat([table("Oslo", "It is Oslo.", "", "I don't know"), table("It is Bergen.", name="other")])
    judged = qa.judge(stack)
    assert judged["judge_correct"].tolist() == [True, True, False, False, False]
    assert judged["judge_reason"].iloc[1] == "all the words of “Oslo” appear"
    pd.testing.assert_frame_equal(qa.judge(judged), judged)


def test_only_declining_is_right_on_an_unanswerable_question():
    data = [{"id": id_, "question": "Who?", "context": "Ann ran.", "answers": []} for id_ in "abc"]
    judged = qa.judge(qa.evaluate(data, {"a": "", "b": "I don't know", "c": "Ann"}))
    assert judged["judge_correct"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    "labels",
    [[False, True, None, None], [0.1, 0.9, float("nan"), None], ["No", " yes", "", ""], ["0", "TRUE", "", None]],
)
def test_a_column_becomes_the_verdict_and_outranks_an_exact_match(labels):
    judged = qa.judge(table("Oslo", "The capital", "Oslo", "Bergen").assign(label=labels), using="label")
    assert roles.verdicts(judged).tolist() == ["wrong", "right", "right", "undecided"]
    assert set(judged["judged_by"]) == {"the column label"} and "label" not in roles.own_columns(judged)
    pd.testing.assert_frame_equal(qa.judge(judged, using="label"), judged)


@pytest.mark.parametrize(("using", "cause"), [("stars", "from 0 to 1. Received: 4"), ("lable", "'lable'")])
def test_a_column_that_holds_no_verdicts_is_refused(using, cause):
    with pytest.raises(qa.InputError, match=cause):
        qa.judge(table("Oslo", "Bergen").assign(stars=[1, 4]), using=using)


def test_a_function_is_given_the_passages_and_the_row_if_it_names_them():
    def mine(question, golds, prediction, passages, row):
        return prediction in passages[0], row["team"]

    data = [question("A red fox.", "fox", id=team, team=team) for team in "ab"]
    judged = qa.judge(qa.evaluate(data, {"a": "red", "b": "hen"}), using=mine)
    assert judged[["judge_correct", "judge_reason"]].values.tolist() == [[True, "a"], [False, "b"]]


def test_a_new_scorer_is_one_declaration():
    brief = Scorer("brevity", lambda cases: [Verdict(1.0 * (len(case.prediction) < 8), "length") for case in cases])
    judged = qa.judge(table("Oslo", "Bergen", "It is Oslo."), using=brief, save="brief.jsonl", workers=2)
    assert judged["judge_correct"].tolist() == [True, True, False] and set(judged["judged_by"]) == {"brevity"}


def test_a_users_column_is_kept():
    assert qa.judge(table("Oslo").assign(judge_score=7))[["data_judge_score", "judge_score"]].values.tolist() == [
        [7, 1]
    ]


TEXTS = st.lists(
    st.sampled_from(
        ["or", "not", "1912", "km", "A", "U.S.", ",", "May", "twenty", "million", "$", "-", "%", "and", "9" * 400]
    )
    | st.text()
).map(" ".join)


@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_score_and_a_reason(asked, gold, prediction):
    [verdict] = built_in.decide([Case("q", asked, (gold,), prediction)])
    assert not (verdict.score < 0 or verdict.score > 1) and verdict.reason


@pytest.mark.slow
@pytest.mark.real_data
def test_the_manual_has_the_true_agreement(real_data):
    for row in [*on_short_golds().loc["judge"].itertuples(), *on_numbers_and_sentences().itertuples()]:
        assert row.answers < 20 or f"| {row.decided:.1%} | {row.agreement:.1%} ({row.kappa:.2f}) |\n" in MANUAL
    refusals = on_refusals()
    assert f"found {refusals['recall']:.1%}" in MANUAL and f"{refusals['precision']:.1%} of those" in MANUAL


@pytest.mark.real_data
def test_refusal_is_why_a_closed_book_system_fails_on_financebench(real_data):
    results = scored(graded().query("system == 'gpt-4_closedBook'"))
    assert qa.kind_shares(results)["share"]["refusal"] > 0.8


@pytest.mark.real_data
def test_every_written_case_gets_its_verdict(real_data):
    judged = qa.judge(qa.evaluate(real_data.parent / "cases" / "written_answers.jsonl"))
    assert judged["judge_correct"].tolist() == judged["right"].tolist()


@pytest.mark.parametrize("returned", ["no", None, 7, float("nan"), ("no", "why")])
def test_only_a_bool_or_a_probability_is_a_verdict(returned):
    with pytest.raises(qa.InputError, match="Expected True, False or a probability"):
        qa.judge(table("It is Oslo."), using=lambda *case: returned)


def test_a_saved_verdict_is_reused_only_for_the_same_prediction_and_golds():
    asked = []

    def mine(question, golds, prediction):
        asked.append(prediction)
        return 0.75, "it seems so"

    for rows in (table("x y"), table("x y"), table("z"), table("z", gold="Bergen")):
        judged = qa.judge(rows, using=mine, save="verdicts.jsonl")
        assert judged[["judge_score", "judge_reason"]].values.tolist() == [[0.75, "it seems so"]]
    assert asked == ["x y", "z", "z"]
