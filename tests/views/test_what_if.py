import qa_lab as qa
from tests.helpers import Matcher, judged


def test_what_if_refuses_an_empty_passage_and_finds_a_retyped_gold():
    view = qa.WhatIf(Matcher(), judged("A red fox ran.", "fox", "red"))
    for context, error, start in [(" ", "empty", 6), ("A red fo ran.", "", -1), ("A big red fox ran.", "", 10)]:
        view._panel.act("edit", context=context, question="Which?", gold="fox")
        assert error in view._panel.state["error"] and view.results["gold_start"][0] == start
