import pandas as pd
import pytest

import qa_lab as qa

NOTES = ["gives an outdated year", "refuses to answer", "the year is outdated", "it refuses, politely", "outdated data"]


@pytest.fixture
def noted(results):
    tags, sample = qa.TagStore(categories={}), qa.sample_losses(results, n=len(NOTES))
    for (_, row), note in zip(sample.iterrows(), NOTES, strict=True):
        tags.note(row, note, by="ada")
    tags.note(sample.iloc[0], "a colleague's", by="bo")
    return tags


def shown(panel, section=""):
    [groups] = [part["groups"] for part in panel.state["sections"] if part["name"] == section]
    return [panel.state["notes"][str(at)][0] for group in groups for at in group]


def having(panel, word):
    return [int(at) for at, (note, _) in panel.state["notes"].items() if word in note]


def test_like_notes_are_together_and_leftovers_follow_the_category_in_hand(results, noted):
    panel = qa.NoteBoard(results, noted, by="ada")._panel
    refusals = [at for at, note in enumerate(shown(panel)) if "refuses" in note]
    assert sorted(shown(panel)) == sorted(NOTES) and refusals in ([0, 1], [3, 4])
    panel.act("sort", positions=having(panel, "politely"), category="refusal")
    assert (shown(panel)[0], shown(panel, "refusal")) == ("refuses to answer", ["it refuses, politely"])


def test_a_new_category_and_its_notes_are_one_step_and_stay_in_their_draw(results, noted):
    panel = qa.NoteBoard(results, noted, by="ada")._panel
    panel.act("sort", positions=having(panel, "outdated"), category="stale", definition="Was true once")
    panel.act("sort", positions=having(panel, "refuses"), category="STALE", definition="Something else")
    assert noted.categories == {"stale": "Was true once"}
    panel.act("sort", positions=having(panel, "refuses"), category="refusal")
    shares = qa.category_shares(results, noted, by="ada")
    assert shares["share"].to_dict() == {"stale": 0.6, "refusal": 0.4} and shares["share_low"].notna().all()
    for _ in range(3):
        panel.act("undo")
    assert (noted.categories, sorted(shown(panel))) == ({}, sorted(NOTES))


def test_a_note_opens_its_own_systems_loss(results, noted):
    other = results.assign(model="other", prediction="<b>another answer")
    noted.note(other.iloc[0], "?", by="ada")
    panel = qa.NoteBoard(pd.concat([results, other]), noted, by="ada")._panel
    panel.act("set", opened=having(panel, "?")[0])
    assert "&lt;b&gt;another answer" in panel.state["card"] and len(shown(panel)) == 6


def test_a_board_with_no_notes_catches_up(results):
    board = qa.NoteBoard(results, tags := qa.TagStore())
    assert (board._panel.state["sections"], repr(board)) == ([], "<NoteBoard: 0 notes, 0 sorted>")
    for at, note in enumerate(["a", "b", "c"]):
        tags.note(results.iloc[at], note)
    board._panel.act("refresh")
    assert sorted(shown(board._panel)) == ["a", "b", "c"]
