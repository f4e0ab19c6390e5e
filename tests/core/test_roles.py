import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.helpers import question


def test_a_loss_follows_the_verdict_where_there_is_one():
    rows = pd.DataFrame({"em": [1, 0, 0, 0]})
    assert roles.losses(rows).index.tolist() == [1, 2, 3]
    judged = rows.assign(judge_score=0.5, judge_reason="", judged_by="a judge", judge_correct=[True, True, False, None])
    assert roles.losses(judged).index.tolist() == [2, 3]
    assert roles.exact_match_losses(judged).index.tolist() == [1, 2, 3]


def test_a_group_is_the_original_passage_or_else_the_question():
    rows = pd.DataFrame({"question": list("123454"), "context": ["a", "a, edited", "b", "", "", ""]})
    assert roles.groups(rows.assign(original_context=[None, "a", *[None] * 4])).tolist() == [0, 0, 1, 2, 3, 2]


def test_a_users_column_keeps_its_name_until_the_feature_is_used():
    data = [question("A fox.", "fox", stage="draft", passages=3, error="typo")]
    plain = qa.evaluate(data, {"q": "fox"})
    assert {"stage", "passages", "error"} <= set(roles.own_columns(plain))
    retrieving = qa.evaluate(data, {"q": {"answer": "fox", "passages": ["A fox."]}})
    assert retrieving.loc[0, ["stage", "data_stage", "data_passages"]].tolist() == ["correct", "draft", 3]


def test_each_of_several_systems_gets_its_own_sample(results):
    other = results.assign(model="other")
    sample = qa.sample_losses(pd.concat([results, other]), 5)
    assert sample.equals(pd.concat([qa.sample_losses(results, 5), qa.sample_losses(other, 5)]))
    with pytest.raises(qa.InputError, match="two answers from guess"):
        qa.sample_losses(pd.concat([results, results.assign(prediction="other")]))
