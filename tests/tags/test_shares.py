import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.tags.samples import random_sample
from qa_lab.tags.shares import tag_shares
from qa_lab.tags.suggestions import suggest
from tests.tags.tagging import tag_all


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("xxx", (3, 0, 0)),
        (".xxx", (3, 1, 0)),
        ("xxxxx..xxxxx.x", (11, 3, 0)),
        ("xxxxxxxxxx...x....x", (10, 0, 2)),
        ("x.x.x.x.x.x.x.x.x.x", (0, 0, 10)),
        ("xx.......x..x..x", (0, 0, 5)),
        ("", (0, 0, 0)),
    ],
)
def test_which_tags_are_a_random_sample(results, pattern, expected):
    order = qa.sample_losses(results, n=40, seed=3)
    tagged = [id_ for id_, mark in zip(order["id"], pattern, strict=False) if mark == "x"]
    rows = order.sort_index()
    assert tuple(map(len, random_sample(rows, rows["id"].isin(tagged), seed=3))) == expected


def test_tags_on_a_slice_are_counts_and_right_answers_are_left_out(tags, results):
    tag_all(tags, results.query("em == 0 and question_type == 'who'").head(12), ["boundary"] * 12)
    tag_all(tags, results.query("em == 1"), ["acceptable"] * 3)
    shares = tag_shares(results, tags.state())
    assert not shares.is_random and shares.table["share_low"].isna().all()
    assert shares.table["n"].sum() == shares.table["n"]["boundary"] == 12
    assert "12 tags" in shares.remarks[0] and "3 tags" in shares.remarks[1]


def test_the_seed_decides_what_earns_an_interval(tags, results):
    tag_all(tags, qa.sample_losses(results, seed=7), ["boundary"] * 10)
    assert qa.category_shares(results, tags, seed=7)["share_low"]["boundary"] == pytest.approx(0.68, abs=0.01)
    assert qa.category_shares(results, tags)["share_low"].isna().all()


def test_systems_are_not_pooled(tags, losses):
    other = losses.assign(model="other")
    tag_all(tags, losses, ["boundary"] * 2)
    tag_all(tags, other, ["attention"] * 3)
    shares = qa.category_shares(pd.concat([losses, other]), "tags.db")
    assert shares.query("share == 1")["n"].to_dict() == {("guess", "boundary"): 2, ("other", "attention"): 3}


def test_full_agreement_on_one_category_is_no_nan(tags, losses):
    for by in ("ada", "bo"):
        tag_all(tags, losses, ["boundary"] * 2, by=by)
    assert repr(qa.agreement(losses, tags, "ada", "bo")).startswith("Cohen's kappa 1.00 on 2 losses")


def test_the_same_predictions_under_two_names_are_named_as_the_cause(tags, losses):
    tags.tag(losses.iloc[0], "boundary", by="ada")
    tags.tag(losses.assign(model="run_2").iloc[0], "boundary", by="bo")
    with pytest.raises(qa.InputError, match="bo tagged the same predictions under the model name 'run_2'"):
        qa.agreement(losses, tags, "ada", "bo")


def test_another_retriever_under_one_name_orphans_no_tag(tags, starter):
    data = starter.head(1)
    first, second = (
        qa.evaluate(data, [{"id": data["id"][0], "prediction": "Oslo", "passages": [text]}], name="rag")
        for text in ("Oslo is a city.", "Rain fell on Oslo.")
    )
    tags.tag(first.iloc[0], "knowledge")
    assert qa.category_shares(second, tags)["n"]["knowledge"] == 1
    assert suggest(second.iloc[0]) is None  # the right passage wasn't retrieved, which is no fault of the question


@pytest.mark.parametrize(
    ("kind", "category"),
    [
        ("contains_gold", "acceptable"),
        ("refusal", None),
        ("not_in_passage", None),
        ("gold_absent", "bad_question"),
        ("other_passage", "attention"),
    ],
)
def test_suggestions_where_no_gold_is_placed(kind, category):
    assert (suggest({"kind": kind, "gold_start": -1}) or [None])[0] == category
