"""Nothing pools two systems, and everything follows a judge's verdict."""

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.helpers import Matcher, question
from tests.stats.tables import flawless, simulated, with_stages, with_verdicts


@pytest.fixture
def rich(results):
    confidence = np.linspace(0, 1, len(results))
    runners_up = [[(golds[0], 0.1)] for golds in results["answers"]]
    return results.assign(confidence=confidence, no_answer=1 - confidence, alternatives=runners_up)


@pytest.mark.parametrize(
    "table_of",
    [
        lambda rows: qa.scores(rows, "question_type"),
        lambda rows: qa.scores(rows, "overlap"),
        lambda rows: qa.scores(rows, ["overlap > 0.5", "rival_sentence"]),
        qa.kind_shares,
        qa.calibration,
        qa.coverage,
        qa.runners_up,
        qa.no_answer_curve,
    ],
)
def test_a_stack_gives_each_system_the_table_it_has_alone(rich, table_of):
    other = pd.concat([flawless(rich[:100], "other"), rich[100:].assign(model="other")])
    stacked = table_of(pd.concat([rich, other]))
    assert stacked.index.names[0] == "model"
    for name, rows in {"guess": rich, "other": other}.items():
        pd.testing.assert_frame_equal(stacked.loc[name], table_of(rows), check_index_type=False)


def test_the_finder_searches_each_system_alone():
    stack = pd.concat([simulated(0, planted="colour == 'blue'"), simulated(1).assign(model="sound")])
    found = qa.worst_slices(stack)
    assert found.index.tolist() == [("m", "colour == 'blue'")]
    assert found["n"].tolist() == [len(stack.query("model == 'm' and colour == 'blue'"))]


def test_a_system_with_no_confidence_is_left_out_by_name(rich, results, capsys):
    assert qa.calibration(pd.concat([rich, flawless(results)]))["n"].sum() == len(rich)
    assert "320 rows of flawless" in capsys.readouterr().err


def test_two_systems_under_one_name_are_an_error(results):
    with pytest.raises(qa.InputError, match="two answers"):
        qa.scores(pd.concat([results, flawless(results, "guess")]))


def test_a_list_of_columns_is_crossed_and_a_list_of_queries_is_not(results):
    stack = pd.concat([results, flawless(results)])
    crossed = qa.scores(stack, ["model", "question_type"])
    assert crossed["em"].to_dict() == stack.groupby(["model", "question_type"])["em"].mean().to_dict()
    assert qa.scores(results, ["question_type", "answerable"]).index.names == ["question_type", "answerable"]
    assert qa.scores(results, ["answerable", "rival_sentence"])["n"].tolist() == [320, results["rival_sentence"].sum()]
    assert qa.scores(stack, ["model == 'guess'"])["n"].droplevel("slice").to_dict() == {"guess": 320, "flawless": 0}
    with pytest.raises(qa.InputError, match="either columns or queries"):
        qa.scores(results, ["question_type", "overlap > 0.5"])


def test_adversarial_questions_are_split_for_each_system_and_keep_their_passages_group():
    data = [question("red fox", "red", id=id_) for id_ in "abc"]
    data += [question(f"red fox. {id_} hen", "red", id=f"{id_}-high-conf") for id_ in "ab"]
    stack = pd.concat(qa.evaluate(data, {row["id"]: text for row in data}, name=text) for text in ("red", "hen"))
    before, after, benchmark = qa.split_adversarial(stack)
    assert after[["model", "id"]].to_numpy().tolist() == [["red", "a"], ["red", "b"], ["hen", "a"], ["hen", "b"]]
    assert (len(before), len(benchmark)) == (4, 6)
    assert after["context"].nunique() == 2 and set(roles.groups(after)) == set(roles.groups(benchmark)) == {0}


def test_tables_follow_the_verdict(rich, capsys):
    judged = with_verdicts(rich, rich["kind"] == "too_long")
    share = judged["judge_correct"].mean()
    assert qa.scores(judged).iloc[0][["judged", "em"]].tolist() == [share, rich["em"].mean()]
    assert qa.calibration(judged, bins=1)["judged"].iloc[0] == qa.coverage(judged)["judged"].iloc[-1] == share
    assert qa.no_answer_curve(judged)["judged"].iloc[-1] == share
    assert "too_long" not in qa.kind_shares(judged).index and not capsys.readouterr().err
    both = qa.scores(pd.concat([judged, rich.assign(model="unjudged")]))
    assert both["judged"].isna().to_dict() == {"guess": False, "unjudged": True} and both["n"].tolist() == [320, 320]
    assert "guess by the judge mine, unjudged by exact match" in capsys.readouterr().err


def test_the_finder_follows_the_verdict():
    rows = simulated(0, planted="colour == 'blue'")
    judged = with_verdicts(rows.assign(em=0, f1=0.0), rows["em"] == 1)
    assert qa.worst_slices(judged).index.tolist() == ["colour == 'blue'"]
    assert qa.worst_slices(judged, metric="em").empty


def test_a_comparison_follows_the_verdict_only_if_one_judge_saw_both_sides(results, capsys):
    kind, strict = with_verdicts(results, results["kind"] == "too_long"), with_verdicts(results, False)
    both = qa.compare(strict, kind)
    assert both.counts["fixed"] == results["kind"].eq("too_long").sum() and "verdict of the judge mine" in repr(both)
    assert both.difference["change"].tolist() == [both.counts["fixed"] / 320, 0, 0]
    for pair in ((results, kind), (kind, results), (strict.assign(judged_by="the column label"), kind)):
        mixed = qa.compare(*pair)
        assert mixed.counts[["fixed", "broken"]].tolist() == [0, 0] and not mixed.judged
        assert "aren't judged alike" in capsys.readouterr().err


def test_stages_flow_between_two_retrievers(results):
    narrow, wide = with_stages(results, results["kind"] == "too_long"), with_stages(results, np.zeros(320, bool))
    comparison, missed = qa.compare(narrow, wide), results["kind"].eq("too_long").sum()
    assert comparison.stage_flow.loc["not_retrieved", "misread"] == missed
    assert f"not_retrieved {missed} → 0" in repr(comparison)
    assert qa.scores(narrow, "gold_rank")["n"].to_dict() == {"1": 320 - missed, "not retrieved": missed}
    with pytest.raises(qa.InputError, match="two systems that retrieve"):
        qa.compare(results, wide).stage_flow  # noqa: B018


def test_blaming_one_side_moves_no_question_between_stages(results):
    plain = with_stages(results, np.zeros(320, bool))
    blamed = plain.assign(stage=plain["stage"].replace("misread", "distracted"), alone_prediction="", alone_correct=1.0)
    assert qa.compare(blamed, plain).stage_flow.index.tolist() == ["correct", "misread"]
    assert qa.compare(blamed, blamed).stage_flow.index.tolist() == ["correct", "distracted"]


def test_the_finder_finds_where_a_stage_gathers():
    rows = simulated(0, planted="colour == 'blue'")
    rows = with_stages(rows, rows["shape"] == "flat")
    assert qa.worst_slices(rows)["commonest_stage"].to_dict() == {"colour == 'blue'": "misread"}
    found = qa.worst_slices(rows, stage="not_retrieved")
    assert found.loc["shape == 'flat'", "share"] == pytest.approx(1 - rows.query("shape == 'flat'")["em"].mean())


def test_attention_entropy_says_that_it_needs_a_passage(results):
    with pytest.raises(qa.InputError, match="needs a passage"):
        qa.attention_entropy(Matcher(), results[:2].assign(context=""))


def test_attention_entropy_is_of_the_passages_that_were_read(results):
    rows = with_stages(results[:1], [True]).assign(gold_start=-1)
    rows["passages"] = [[{"text": "Red fox", "title": "", "id": "", "score": None}]]
    expected = qa.attention_entropy(Matcher(), results[:1].assign(context="Red fox"))
    pd.testing.assert_frame_equal(qa.attention_entropy(Matcher(), rows), expected)


def test_a_comparison_of_one_system_names_the_cause(results):
    for given in (results, [results], pd.concat([results, flawless(results)])):
        with pytest.raises(qa.InputError, match="needs two systems"):
            qa.compare(given)
