"""Only a recorded draw earns an interval."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.tags.events import UNRECORDED
from qa_lab.tags.shares import saturation_curve
from tests.tags.tagging import counts, send, tag_all

WHO = "question_type == 'who'"


def in_interval(rows, tags, **options):
    shares = qa.category_shares(rows, tags, **options)
    return shares["n"].sum() if shares["share_low"].notna().all() else 0


def marked(rows, pattern):
    return rows.iloc[[at for at, mark in enumerate(pattern) if mark == "x"]]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("xxx", 3), (".xxx", 3), ("xxxxx..xxxxx.x", 11), ("x.x.x.x.x.x.x.x.x.x", 0), ("xx.......x..x..x", 0)],
)
def test_a_draw_counts_unless_the_person_was_choosing_among_its_rows(tags, results, pattern, expected):
    tags.tag(marked(qa.sample_losses(results, seed=3), pattern), "boundary")
    assert in_interval(results, tags) == in_interval(results, tags, seed=3) == expected
    assert in_interval(results, tags, seed=4) == 0


def test_rows_that_were_not_drawn_earn_no_interval_though_they_are_in_the_seeds_order(tags, results, capsys):
    tags.tag(results.loc[qa.sample_losses(results).index], "boundary")
    tags.tag(results.query("em == 1").head(3), "acceptable")
    assert (counts(results, tags), in_interval(results, tags)) == ({"boundary": 25}, 0)
    assert "leaves out 3 tags on other answers" in capsys.readouterr().err


def test_tags_on_a_slice_change_no_share_of_the_whole_and_earn_an_interval_about_the_slice(tags, results, capsys):
    tags.tag(sample := qa.sample_losses(results, n=28), "attention")
    before = qa.category_shares(results, tags)
    in_slice = qa.sample_losses(results.query(WHO), n=15)
    tags.tag(new := in_slice[~in_slice["id"].isin(sample["id"])], "knowledge")
    assert qa.category_shares(results, tags).equals(before)
    assert in_interval(results.query(WHO), tags) == 15 and counts(in_slice, tags)["knowledge"] == len(new) > 5
    assert "in a slice" in capsys.readouterr().err


def test_chosen_losses_and_reopened_disagreements_get_no_interval(tags, results, losses):
    tag_all(tags, losses, ["boundary"] * 25)
    tag_all(tags, losses, ["attention"] * 4 + ["boundary"] * 21, by="bo")
    differing = qa.agreement(losses, tags, "ada", "bo").disagreements
    for chosen in (differing, losses.head(12), losses.sort_values("f1").tail(12), results.loc[losses.index[:12]]):
        assert (sum(counts(chosen, tags).values()), in_interval(chosen, tags)) == (len(chosen), 0)
        assert qa.Tagger(chosen, tags, by="ada")._panel.state["needed"] is None
    tags.tag(differing, "attention", by="ada")
    assert in_interval(results, tags) == 25


def test_a_tagger_on_rows_picked_out_of_a_sample_records_no_draw(tags, results, losses):
    panel = qa.Tagger(losses.drop(losses.index[[3, 9, 15]]), tags)._panel
    for position in range(22):
        panel.act("tag", position=position, category="boundary")
    assert (counts(results, tags), in_interval(results, tags)) == ({"boundary": 22}, 0)


def test_tags_on_suspect_golds_correct_no_score(tags, results):
    suspects = qa.suspect_golds([results, results.assign(model="other")])
    tags.tag(suspects.head(2), "acceptable")
    assert qa.corrected_score(results, tags)["score"].isna().all() and not in_interval(results, tags)


def test_where_answers_changed_under_a_draw_the_survivors_are_no_sample(tags, results, losses, capsys):
    tag_all(tags, losses, ["boundary"] * 16 + ["knowledge"] * 9)
    tags.note(losses.iloc[20], "needs a date", by="ada")
    changed = results.assign(prediction=results["prediction"].mask(results["id"].isin(losses["id"][16:]), "other"))
    assert in_interval(changed, tags) == 0 and "9 must be read again" in capsys.readouterr().err
    panel = qa.Tagger(qa.sample_losses(changed), tags, by="ada", pool=changed)._panel
    assert "9 must be read again" in panel.state["caption"] and panel.state["position"] == 16
    panel.act("set", review="")
    for position in range(16, 25):
        assert panel.state["earlier"][:2] == ["knowledge", "needs a date" * (position == 20)]
        panel.act("accept", position=position)
    assert (in_interval(changed, tags), counts(changed, tags)["knowledge"]) == (25, 9)


def test_another_systems_answers_to_a_sample_are_not_its_draw(results, losses):
    again = qa.evaluate(losses, dict.fromkeys(losses["id"], "other"), name="other")
    assert not [name for table in (again, qa.compare(losses, again).rows) for name in table if "drawn_from" in name]


def test_a_draw_survives_a_file_and_an_export(tags, theirs, results):
    qa.save_results(qa.sample_losses(results, seed=5), "sample.parquet")
    theirs.tag(qa.load_results(theirs.path.with_name("sample.parquet")).head(12), "boundary", by="bo")
    send(theirs, tags)
    assert in_interval(results.sample(frac=1, random_state=0), tags) == 12


@pytest.mark.parametrize(("pattern", "expected"), [("x" * 9, 0), ("x" * 12 + ".xx", 12), ("xxx.xxxxxxxxxx", 0)])
def test_tags_from_earlier_releases_need_an_unbroken_start_of_ten(tags, results, losses, pattern, expected):
    tags.tag(marked(losses, pattern), "boundary")
    with closing(sqlite3.connect(tags.path)) as connection:
        connection.executescript(f"DROP TRIGGER never_update; UPDATE events SET draw = '{UNRECORDED}'")
    assert in_interval(results, "tags.db") == expected


def test_notes_that_are_in_no_category_stay_in_the_total(tags, results, capsys):
    tags.note(sample := qa.sample_losses(results, n=20), "odd")
    tags.tag(results.loc[sample.index[:10]], "boundary")
    assert in_interval(results, tags) == 0 and "10 notes in no category" in capsys.readouterr().err
    tags.tag(results.loc[sample.index[14:]], "attention")
    shares = qa.category_shares(results, tags)
    assert shares["share"][["boundary", "attention"]].tolist() == [0.5, 0.3] and in_interval(results, tags) == 16


def test_shares_by_slice_split_the_sample(tags, results, losses):
    given = losses.assign(category=np.resize(["boundary", "attention", "knowledge"], 25))
    tag_all(tags, losses, given["category"])
    shares = qa.category_shares(results, tags, slices="question_type").query("n > 0")
    by_hand = given.groupby("question_type", observed=True)["category"].value_counts(normalize=True)
    assert shares["share"].to_dict() == pytest.approx(by_hand.to_dict()) and shares["share_low"].notna().all()


def test_saturation_follows_the_order_drawn(tags, results, losses):
    tags.note(losses.iloc[4], "fits nothing")
    for at, category in reversed(list(enumerate(["boundary", "attention", "boundary", "knowledge"]))):
        tags.tag(losses.iloc[at], category)
    curve = qa.saturation(results, tags)
    assert curve["id"].tolist() == losses["id"].head(5).tolist() and curve["categories"].tolist() == [1, 2, 2, 3, 3]
    assert curve["chance_of_new"].tolist() == pytest.approx([1, 1, 1 / 3, 2 / 4, 3 / 5])
    stacked = qa.saturation(pd.concat([results, results.assign(model="other")]), tags)
    assert stacked.loc["guess"].to_dict() == curve.to_dict()


@pytest.mark.parametrize(("kinds", "read"), [(6, 25), (40, 25), (40, 100)])
def test_the_chance_of_a_new_category_is_right_on_average(kinds, read):
    random, shares = np.random.default_rng(0), 1 / np.arange(1, kinds + 1)
    shares /= shares.sum()
    draws = [random.choice(kinds, read, p=shares) for _ in range(400)]
    said = [saturation_curve(list(map(str, drawn)))["chance_of_new"].iloc[-1] for drawn in draws]
    assert np.mean(said) == pytest.approx(np.mean([1 - shares[np.unique(drawn)].sum() for drawn in draws]), abs=0.02)
