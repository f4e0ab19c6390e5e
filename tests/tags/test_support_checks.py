import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import LIGHTHOUSE, lighthouse

ANSWERS = ["It was built in 1874.", "Its keepers kept goats and grew potatoes.", "It is 41 metres tall.", "1874"] * 10


@pytest.fixture
def results():
    return qa.grounding(lighthouse(*ANSWERS, answers=["1874"]), verdict=True)


def check(tags, rows, is_good):
    for row in rows.to_dict("records"):
        tags.check(row, is_good(row["prediction"]))


def score(results, tags):
    return qa.corrected_score(results, tags).iloc[0][["n", "score"]].tolist()


def test_support_and_being_right_are_checked_apart_even_after_an_export(results):
    tags, judged = qa.TagStore(), qa.judge(results)
    check(tags, qa.sample_to_check(results, 40), lambda answer: "goats" not in answer)
    assert score(judged, tags)[0] == 0
    check(tags, qa.sample_to_check(judged, 30), lambda answer: "1874" in answer)
    tags.export("tags.csv")
    (other := qa.TagStore("other.db")).import_file("tags.csv")
    for store in (tags, other):
        assert (score(results, store), score(judged, store)) == ([40, 0.75], [30, 0.5])
        assert "supported" not in store.categories
    page = qa.report(judged, tags=tags).read_text()
    assert "wholly support is about 75%" in page and "really gets right is about 50%" in page


def test_a_check_holds_only_for_the_passages_that_were_read_and_a_tag_is_no_check(results):
    tags = qa.TagStore()
    tags.tag(qa.sample_to_check(results, 20), "acceptable")
    assert score(results, tags)[0] == 0
    check(tags, qa.sample_to_check(results, 20), lambda answer: True)
    fewer = qa.grounding(lighthouse(*ANSWERS, passages=LIGHTHOUSE[1:]))
    assert score(fewer, tags)[0] == 0
    check(tags, qa.sample_to_check(fewer, 12), lambda answer: False)
    assert (score(results, tags)[0], score(fewer, tags)[0]) == (20, 12)


def test_one_score_is_never_about_both(results):
    with pytest.raises(qa.InputError, match="about support"):
        qa.corrected_score(pd.concat([results, qa.judge(results).assign(model="judged")]), qa.TagStore())


def test_the_checker_asks_about_support_and_hides_the_flags_until_it_is_told(results):
    tags, flagged = qa.TagStore(), results.query("not grounded")
    panel = qa.Tagger(flagged, tags, check=True)._panel
    assert panel.state["title"] == "Is all of this supported?"
    assert [choice["name"] for choice in panel.state["categories"]] == ["supported", "unsupported"]
    assert "qa-doubtful" not in panel.state["card"] and '<mark class="qa-new">goats</mark>' in panel.state["card"]
    panel.act("note", position=0, note="odd")
    panel.act("tag", position=0, category="unsupported")
    panel.act("move", step=-1)
    assert "qa-doubtful" in panel.state["card"] and (panel.state["category"], panel.state["note"]) == (
        "unsupported",
        "odd",
    )
    panel.act("undo")
    assert panel.state["status"] == "Undid the support check on answer 1" and panel.state["tagged"] == 0


def test_the_checker_draws_more_and_resumes(results):
    tags, sample = qa.TagStore(), qa.sample_to_check(results, 5)
    panel = qa.Tagger(sample, tags, check=True, pool=results)._panel
    panel.act("more")
    for position in range(8):
        panel.act("tag", position=position, category="supported")
    assert repr(qa.Tagger(sample, tags, check=True, pool=results)) == "<Tagger: 30 answers, 8 checked>"
    assert score(results, tags)[0] == 8
