import pandas as pd
import pytest

import qa_lab as qa
from tests.stats.tables import marked, sampled, unlabelled


def share(explorer, label):
    return next(bar["share"][0] for bar in explorer._panel.state["bars"] if bar["label"] == label)


@pytest.fixture(scope="module")
def perfect(starter):
    return qa.evaluate(starter, {row.id: row.answers[0] for row in starter.itertuples()}, name="perfect")


def test_a_worst_slice_is_one_click_from_its_examples(starter, perfect):
    dates = set(perfect.query("answer_type == 'date'")["id"])
    answers = {row.id: "no idea" if row.id in dates else row.answers[0] for row in starter.itertuples()}
    explorer = qa.Explorer(qa.evaluate(starter, answers))
    explorer._panel.act("select", query=explorer._panel.state["worst"][0]["query"])
    assert set(explorer.selection["id"]) == dates


def test_undecided_answers_make_each_score_a_range():
    panel = qa.Explorer(marked("rw??rrrw").assign(title=list("aaaabbbb")))._panel
    panel.act("group", column="title")
    assert [(bar["share"][0], bar["most"]) for bar in panel.state["bars"]] == [(0.25, 0.75), (0.75, 0.75)]
    assert "Judged right 50.0% to 75.0% (95% interval" in panel.state["summary"]
    assert "left 2 of these undecided" in panel.state["remarks"]


def test_a_slice_with_no_losses_still_shows_its_examples(results, perfect):
    explorer = qa.Explorer(qa.compare(results, perfect).rows)
    explorer._panel.act("select", query="outcome == 'fixed'")
    assert len(explorer.selection) == results["em"].eq(0).sum()
    assert "None of these is a loss" in explorer._panel.state["remarks"]


def test_systems_are_never_pooled(results, perfect):
    explorer = qa.Explorer(pd.concat([results, perfect]))
    assert "320 questions: EM 2" in explorer._panel.state["summary"]
    explorer._panel.act("system", system="perfect")
    assert "320 questions: EM 100.0%" in explorer._panel.state["summary"]
    assert (share(explorer, "what"), set(explorer.selection["model"])) == (1, {"perfect"})


def test_it_follows_the_verdict_and_says_so(results):
    judged = qa.judge(results, using=lambda question, golds, prediction: golds[0] in prediction)
    explorer = qa.Explorer(judged)
    assert share(explorer, "what") == pytest.approx(judged.query("question_type == 'what'")["judge_correct"].mean())
    assert not explorer.selection["judge_correct"].any()
    assert explorer._panel.state["measure"] == "Judged right"
    assert judged["judged_by"][0] in explorer._panel.state["remarks"]


def test_retrieval_opens_on_stages_and_offers_the_rank():
    data = [{"id": id_, "question": f"Where is {id_}?", "answers": "Oslo"} for id_ in "abcd"]
    read = {"a": ["In Oslo"], "b": ["In Bergen", "In Oslo"], "c": ["In Bergen"], "d": []}
    answers = [{"id": id_, "prediction": "Oslo" if id_ == "a" else "Bergen", "passages": read[id_]} for id_ in read]
    explorer = qa.Explorer(qa.evaluate(data, answers))
    assert share(explorer, "not_retrieved") == 0.5
    assert "2 not_retrieved, 1 misread" in explorer._panel.state["remarks"]
    assert "image/png" in explorer._static()
    explorer._panel.act("group", column="gold_rank")
    assert [(bar["n"], bar["share"][0]) for bar in explorer._panel.state["bars"]] == [(1, 1), (1, 0), (2, 0)]


def test_keys_pressed_in_a_tagger_that_was_since_replaced_still_count(results):
    explorer = qa.Explorer(results, tags="tags.db")
    explorer._panel.act("open", view="tagger")
    first = explorer.children[1]
    explorer._panel.act("select", query="answer_type == 'date'")
    first._panel.act("tag", position=0, category="boundary")
    assert explorer.children[1].losses.drop(columns="drawn_from").equals(explorer.selection)
    assert qa.TagStore().to_frame()["id"].tolist() == [first.losses["id"].iloc[0]]


def test_repeats_open_on_steadiness_and_show_each_question_before_any_twice():
    explorer = qa.Explorer(sampled([["Oslo"] * 4] * 2 + [["Rome", "Rome", "Oslo", "Oslo"], ["Rome"] * 4]))
    assert [share(explorer, name) for name in ("always", "sometimes", "never")] == [0.5, 0.25, 0.25]
    assert explorer._panel.state["summary"].startswith("16 answers to 4 questions: EM 62.5%")
    assert len(explorer.selection) == 6 and set(explorer.selection["id"][:2]) == {"2", "3"}


def test_answers_with_no_golds_are_browsed_and_tagged_with_no_score():
    explorer = qa.Explorer(unlabelled(["Oslo", "Rome", "won", "I don't know"]), tags="tags.db")
    explorer._panel.act("group", column="kind")
    state = explorer._panel.state
    assert (state["summary"], state["worst"], share(explorer, "refusal")) == ("4 questions", [], 0.25)
    assert len(explorer.selection) == 4 and "image/png" in explorer._static()
    explorer._panel.act("open", view="tagger")
    explorer.children[1]._panel.act("tag", position=0, category="boundary")
    assert (
        len(qa.TagStore().to_frame()) == 1
        and "a random 1 of the 4 answers" in explorer.children[1]._panel.state["caption"]
    )


def test_no_rows_is_no_error(results):
    explorer = qa.Explorer(results.head(0))
    assert (explorer._panel.state["summary"], explorer._panel.state["bars"]) == ("0 questions", [])


def test_the_search_looks_in_questions_answers_and_notes_and_is_no_sample(results):
    tags, rows = qa.TagStore(), results.query("em == 0").head(4)
    tags.note(rows.iloc[0], "Zebra (striped")
    rows = rows.assign(prediction=[rows["prediction"].iloc[0], "a zebra", "x", "y"], step=["", "", "ZEBRA", ""])
    explorer = qa.Explorer(rows, tags=tags, columns="step")
    for words, found in [("(striped zebra", [0]), (rows["question"].iloc[3], [3]), ("zebra", [0, 1, 2])]:
        explorer._panel.act("select", words=words)
        assert set(explorer.selection["id"]) == set(rows["id"].iloc[found])
    explorer._panel.act("open", view="tagger")
    assert "drawn_from" not in explorer.children[1].losses


def test_cards_show_your_own_tags_on_both_answers_of_a_comparison():
    tags, old, new = qa.TagStore(), marked("ww", "old"), marked("wr", "new")
    tags.tag(old.iloc[1], "boundary", "on the <old> one", by="me")
    tags.note(new.iloc[0], "on the new one", by="me")
    tags.note(new.iloc[0], "a second reading", by="colleague")
    explorer = qa.Explorer(qa.compare(old, new).rows, tags=tags, by="me")
    explorer._panel.act("select", losses_only=False)
    cards = explorer._panel.state["cards"]
    assert cards.count("on the &lt;old&gt; one") == cards.count("on the new one") == 1 and "second reading" not in cards
    explorer._panel.act("select", words="<old>")
    assert explorer.selection["id"].tolist() == [old["id"].iloc[1]]
    explorer._panel.act("select", words="nowhere")
    assert not explorer._panel.state["error"] and "No examples" in explorer._panel.state["cards"]


def test_no_card_of_one_system_stays_under_anothers_name():
    explorer = qa.Explorer(pd.concat([marked("rw").assign(level=1), marked("ww", "other").assign(level="easy")]))
    explorer._panel.act("select", query="level > 0")
    explorer._panel.act("system", system="other")
    assert explorer._panel.state["error"] and set(explorer.selection["model"]) == {"other"}
