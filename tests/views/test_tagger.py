import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.views.tagger.choices import suggest
from tests.helpers import Matcher
from tests.tags.tagging import repeated, without_golds


def saved(tags):
    return tags.to_frame()[["category", "note"]].to_numpy().tolist()


def tag(panel, category, *positions):
    for position in positions:
        panel.act("tag", position=position, category=category)
        assert not panel.state["error"]


def figures(panel, name):
    return next(category for category in panel.state["categories"] if category["name"] == name)


@pytest.fixture
def losses(results):
    return qa.sample_losses(results)


@pytest.fixture
def judged(results):
    return qa.judge(results, using=lambda question, golds, prediction: golds[0] in prediction)


def test_a_suggestion_is_shown_but_never_saved(results):
    tags = qa.TagStore()
    state = qa.Tagger(results.query("kind == 'too_long'"), tags)._panel.state
    assert (state["suggestion"][0], state["tagged"], len(tags.history())) == ("boundary", 0, 0)


def test_drawing_more_extends_the_same_sample(results):
    tagger = qa.Tagger(qa.sample_losses(results, seed=3), qa.TagStore(), pool=results, seed=3)
    tagger._panel.act("more")
    assert tagger.losses.equals(qa.sample_losses(results, n=50, seed=3))


def test_undo_takes_back_the_last_thing_done_after_a_restart_too(results):
    tags = qa.TagStore()
    panel = qa.Tagger(results, tags)._panel
    panel.act("tag", position=3, category="boundary")
    panel.act("note", position=3, note="first")
    panel.act("tag", position=3, category="attention")
    tags.rename_category("boundary", "edges")
    panel = qa.Tagger(results, "tags.db")._panel
    for what in ("rename", "tag"):
        assert panel.state["to_undo"] == what
        panel.act("undo")
    assert (saved(tags), panel.state["position"]) == ([["boundary", "first"]], 3)


def test_with_no_categories_notes_come_first_and_the_papers_are_not_suggested(results, losses):
    panel = qa.Tagger(losses, tags := qa.TagStore(categories={}), pool=results)._panel
    panel.act("note", position=0, note="odd", go_on=True)
    panel.act("note", position=1, note="", go_on=True)
    assert [panel.state[name] for name in ("notes", "position", "tagged")] == [True, 2, 1]
    assert saved(tags) == [["", "odd"]] and qa.Tagger(losses, tags)._panel.state["position"] == 1
    tags.add_category("boundary", rows=losses.head(3))
    state = qa.Tagger(results.query("kind == 'too_long'"), tags)._panel.state
    assert (state["notes"], state["suggestion"]) == (False, None)
    panel.act("refresh")
    assert panel.state["saturation"] == "1 category in 3 losses: the chance that the next needs a new one is about 0%."


def test_the_users_own_columns_are_shown_as_text(losses):
    rows = losses.assign(steps=[["<b>search", "read"]] * 25)
    assert "&lt;b&gt;search" in qa.Tagger(rows, "tags.db", columns=["steps"])._panel.state["card"]
    assert "&lt;b&gt;search" in qa.show(rows, columns="steps")._repr_html_()
    with pytest.raises(qa.InputError, match="Received: 'step'"):
        qa.Tagger(rows, "tags.db", columns="step")


def test_no_losses_is_no_error(results):
    panel = qa.Tagger(results.head(0), qa.TagStore())._panel
    panel.act("skip")
    assert (panel.state["total"], panel.state["error"]) == (0, "")


def test_a_second_tagger_keeps_the_firsts_note(losses):
    first, second = (qa.Tagger(losses, "tags.db")._panel for _ in range(2))
    first.act("note", position=0, note="odd", seen="")
    tag(second, "boundary", 0)
    assert saved(qa.TagStore()) == [["boundary", "odd"]]
    second.act("note", position=0, note="long", seen="")
    assert saved(qa.TagStore()) == [["boundary", "odd / long"]]


def test_a_merge_waits_to_be_confirmed_and_undo_takes_back_only_the_merge(losses):
    tags = qa.TagStore()
    panel, categories = qa.Tagger(losses, tags)._panel, tags.categories
    tag(panel, "boundary", 0)
    tag(panel, "knowledge", 1)
    panel.act("rename", old="boundary", new="KNOWLEDGE ")
    assert tags.categories == categories
    panel.act(panel.state["question"]["action"], **panel.state["question"]["values"])
    assert (figures(panel, "knowledge")["n"], panel.state["question"]) == (2, None)
    panel.act("undo")
    assert (saved(tags), tags.categories) == ([["boundary", ""], ["knowledge", ""]], categories)


def test_adding_an_existing_name_changes_nothing_unasked(losses):
    tags = qa.TagStore()
    panel, categories = qa.Tagger(losses, tags)._panel, tags.categories
    panel.act("add", name="Boundary", definition="")
    assert "already a category called boundary" in panel.state["error"]
    panel.act("add", name="Boundary", definition="edges")
    assert tags.categories == categories
    panel.act("add", **panel.state["question"]["values"])
    assert tags.categories == categories | {"boundary": "edges"}
    panel.act("undo")
    assert tags.categories == categories


def test_tags_in_a_later_draw_are_there_after_a_rerun(results, losses):
    panel = qa.Tagger(losses, "tags.db", pool=results)._panel
    panel.act("more")
    panel.act("more")
    assert panel.state["position"] == 0
    tag(panel, "boundary", *range(50, 55))
    again = qa.Tagger(losses, "tags.db", pool=results)
    assert again.losses.equals(qa.sample_losses(results, n=75))
    assert figures(again._panel, "boundary")["n"] == 5


def test_shares_are_one_persons_and_match_the_table(results, losses):
    tags = qa.TagStore()
    tags.tag(losses.iloc[3], "knowledge", "a hint", by="sam")
    panel = qa.Tagger(losses, tags, by="ada", pool=results)._panel
    tag(panel, "boundary", 0, 1)
    tag(panel, "attention", 2)
    table = qa.category_shares(losses, tags, by="ada")
    assert figures(panel, "boundary")["share_low"] == table.loc["boundary", "share_low"]
    assert "a random 3 of the" in panel.state["caption"]
    assert panel.state["others"] == [["sam", "knowledge", "a hint"]]
    blind = qa.Tagger(losses, tags, by="ada", blind=True)._panel.state
    assert (blind["position"], blind["others"], blind["suggestion"]) == (3, [], None)


@pytest.mark.parametrize("with_pool", [False, True])
def test_rows_that_are_no_random_sample_get_counts_and_no_interval(results, losses, with_pool):
    rows = losses.query("f1 == 0").head(12)
    panel = qa.Tagger(rows, "tags.db", pool=results if with_pool else None)._panel
    tag(panel, "boundary", *range(len(rows)))
    assert (figures(panel, "boundary")["n"], panel.state["needed"]) == (len(rows), None)
    assert "share_low" not in figures(panel, "boundary") and not panel.state["can_draw"]
    assert "Not in a random sample" in panel.state["caption"]


def test_two_systems_are_counted_and_drawn_apart(results):
    stack = pd.concat([results, results.assign(model="other")])
    tagger = qa.Tagger(qa.sample_losses(stack, n=2), "tags.db", by="ada", pool=stack)
    tag(tagger._panel, "boundary", 0, 1)
    tag(tagger._panel, "attention", 2)
    assert [figures(tagger._panel, name)["n"] for name in ("boundary", "attention")] == [0, 1]
    assert "by ada on other" in tagger._panel.state["caption"]
    tagger._panel.act("more")
    assert tagger.losses["model"].value_counts().tolist() == [27, 27]


def test_review_counts_within_its_category_and_shows_nothing_for_an_empty_one(losses):
    panel = qa.Tagger(losses, "tags.db")._panel
    tag(panel, "boundary", 3, 20)
    panel.act("set", review="boundary")
    panel.act("move", step=1)
    assert (panel.state["place"], panel.state["position"]) == ([2, 2], 20)
    tag(panel, "attention", 20)
    assert (panel.state["place"], panel.state["position"]) == ([1, 1], 3)
    panel.act("set", review="knowledge")
    assert (panel.state["card"], panel.state["position"]) == ("", None)


def test_a_check_hides_the_verdict_until_it_is_given_and_leaves_the_category(judged):
    tags, rows = qa.TagStore(), qa.sample_to_check(judged, n=25)
    tags.tag(rows.iloc[0], "boundary", by="ada")
    tags.check(rows.iloc[0], True, by="sam")
    flipped = rows.assign(judge_correct=~rows["judge_correct"], judge_score=0.5, judge_reason="other")
    tagger, other = (qa.Tagger(each, tags, by="ada", check=True, pool=judged) for each in (rows, flipped))
    panel = tagger._panel
    assert (panel.state, tagger._static()) == (other._panel.state, other._static())
    assert (panel.state["others"], panel.state["suggestion"]) == ([], None)
    tag(panel, "wrong", 0)
    assert rows["judged_by"].iloc[0] in panel.state["status"]
    panel.act("move", step=-1)
    assert "qa-verdict" in panel.state["card"]
    assert saved(tags) == [["boundary", ""]]
    panel.act("undo")
    assert "qa-verdict" not in panel.state["card"]
    panel.act("more")
    assert tagger.losses.equals(qa.sample_to_check(judged, n=50))


def test_on_a_judged_table_more_losses_are_the_judges(judged):
    tagger = qa.Tagger(qa.sample_losses(judged), "tags.db", pool=judged)
    tagger._panel.act("more")
    assert len(tagger.losses) == 50
    assert not tagger.losses["judge_correct"].any()


def test_suspect_golds_go_straight_in_and_on_to_a_challenge_set(results, home):
    wrong = results.query("em == 0")
    suspects = qa.suspect_golds([wrong, wrong.assign(model="other")])
    panel = qa.Tagger(suspects, "tags.db", challenge_set="hard.jsonl")._panel
    assert "suspect gold" in panel.state["card"]
    panel.act("challenge", position=1)
    panel.act("challenge", position=1)
    assert qa.load_dataset(home / "hard.jsonl")["id"].tolist() == [suspects["id"].iloc[1]]


def test_attention_needs_a_passage_and_follows_what_was_retrieved():
    data = [{"id": id_, "question": "Where?", "answers": "Oslo"} for id_ in "ab"]
    answers = [
        {"id": "a", "prediction": "x", "passages": []},
        {"id": "b", "prediction": "x", "passages": ["In Bergen"]},
    ]
    tagger = qa.Tagger(qa.evaluate(data, answers), "tags.db", model=Matcher())
    assert not tagger._panel.state["can_explain"]
    tagger._panel.act("move", step=1)
    tagger._panel.act("attention")
    assert "Bergen" in str(tagger.children[1]._panel.state)


@pytest.mark.parametrize(
    ("row", "category"),
    [
        ({"kind": "contains_gold"}, "acceptable"),
        ({"kind": "part_of_gold"}, "acceptable"),
        ({"kind": "part_of_gold", "judged_by": "a judge", "judge_correct": False}, None),
        ({"kind": "part_of_gold", "judged_by": "a judge", "judge_correct": pd.NA}, "acceptable"),
        *(({"kind": kind}, None) for kind in ("refusal", "not_in_passage", "shares_words", "other_answer", "no_gold")),
        ({"kind": "gold_absent"}, "bad_question"),
        ({"kind": "gold_absent", "gold_rank": None, "stage": "partly_retrieved"}, None),
        ({"kind": "gold_absent", "passages_needed": "all", "gold_passages": [{}, {}]}, "multi_sentence"),
        ({"kind": "other_passage"}, "attention"),
    ],
)
def test_suggestions_where_no_gold_is_placed(row, category):
    assert (suggest(row | {"gold_start": -1}) or [None])[0] == category


def test_answers_that_nothing_has_scored_are_drawn_and_tagged_as_answers():
    rows = without_golds()
    tagger = qa.Tagger(qa.sample_losses(rows, n=3), "tags.db", pool=rows)
    assert (tagger._panel.state["noun"], tagger._panel.state["suggestion"]) == ("answer", None)
    tag(tagger._panel, "knowledge", 0, 1)
    assert figures(tagger._panel, "knowledge")["share"] == 1
    tagger._panel.act("more")
    assert tagger.losses.equals(qa.sample_losses(rows, n=28))


@pytest.mark.parametrize(("sample", "check"), [(qa.sample_losses, False), (qa.sample_to_check, True)])
def test_with_repeats_more_rows_extend_the_sample_and_a_rerun_draws_no_further(sample, check):
    rows, category = repeated(40), "wrong" if check else "knowledge"
    tagger = qa.Tagger(sample(rows, n=5), "tags.db", pool=rows, check=check)
    tag(tagger._panel, category, *range(5))
    assert ("share" in figures(tagger._panel, category)) != check
    assert len(qa.Tagger(sample(rows, n=5), "tags.db", pool=rows, check=check).losses) == 5
    tagger._panel.act("more")
    assert tagger.losses.equals(sample(rows, n=30))


def test_a_tag_covers_the_samples_with_that_answer_and_no_others():
    panel = qa.Tagger(repeated(1).query("em == 0"), "tags.db")._panel
    tag(panel, "knowledge", 0)
    assert (panel.state["position"], panel.state["category"], figures(panel, "knowledge")["n"]) == (3, "", 1)
