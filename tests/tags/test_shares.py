import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core.protocol import content_hash
from qa_lab.views.tagger.choices import suggest
from tests.tags.tagging import counts, repeated, tag_all, without_golds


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
    with pytest.raises(qa.InputError, match=r"ada on 'guess', bo on 'run_2'.*name="):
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


def test_with_no_verdicts_every_answer_is_sampled_and_counted(tags):
    rows = without_golds()
    sample = qa.sample_losses(rows, n=10)
    for by in ("ada", "bo"):
        tag_all(tags, sample, ["knowledge"] * 4 + ["acceptable"] * 6, by=by)
    shares = qa.category_shares(rows, tags, by="ada").loc["knowledge"]
    assert (shares.n, shares.share) == (4, 0.4) and shares.share_low < 0.4 < shares.share_high
    assert qa.agreement(rows, tags, "ada", "bo")[:2] == (1, 10)


def test_with_repeats_a_question_enters_the_shares_once(tags):
    rows = repeated()
    sample = qa.sample_losses(rows, n=6)
    for by in ("ada", "bo"):
        tag_all(tags, sample, ["knowledge"] * 2 + ["attention"] * 4, by=by)
    another = rows[rows["id"].eq(sample["id"].iloc[0]) & rows["prediction"].ne(sample["prediction"].iloc[0])]
    tags.tag(another.query("em == 0").iloc[0], "boundary", by="ada")
    shares = qa.category_shares(rows, tags, by="ada").query("n > 0")
    assert shares["n"].to_dict() == {"attention": 4, "knowledge": 2} and shares["share_low"].notna().all()
    assert qa.agreement(rows, tags, "ada", "bo").n == 6


def test_tags_under_the_numbered_ids_of_a_repeated_question_are_found(tags):
    rows = repeated(questions=1).assign(id=content_hash("", "Who is 0?"))
    numbered = rows.assign(id=[f"{id_}-{at}" if at > 1 else id_ for at, id_ in enumerate(rows["id"], 1)])
    tags.tag(numbered.iloc[2], "knowledge", note="a guess", by="ada")
    tags.tag(numbered.iloc[5], "attention", by="ada")
    tags.rename_category("attention", "focus")
    for table in (rows, numbered):
        assert counts(table, tags) == {"focus": 1, "knowledge": 1}
    tags.tag(rows.iloc[2], "boundary", note=None, by="ada")
    assert tags.to_frame()[["category", "note"]].iloc[-1].tolist() == ["boundary", "a guess"]
    tags.tag(rows.iloc[5], None, by="ada")
    assert counts(rows, tags) == {"boundary": 1}
