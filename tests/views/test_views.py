"""What can be checked without a browser: the state that each widget sends, and the static forms."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.views import report_examples
from qa_lab.views.cards import pieces
from tests.helpers import MARKUP, Matcher, awkward_results, judged


@given(st.text(), st.lists(st.integers(0, 12), min_size=4, max_size=4))
def test_marks_cover_exactly_their_characters(text, edges):
    marks = {"gold": [tuple(sorted(edges[:2]))], "prediction": [tuple(sorted(edges[2:]))]}
    cut = pieces(text, marks)
    assert "".join(part for part, _ in cut) == text
    for name, [span] in marks.items():
        assert "".join(part for part, names in cut if name in names) == text[slice(*span)]


def test_the_second_rex_is_marked():
    assert (
        'Rex <ins class="qa-gold">bit</ins> <b class="qa-prediction">Rex</b>'
        in qa.show(judged("Rex bit Rex", "bit", "Rex", at=8))._repr_html_()
    )


def test_a_comparison_shows_both_answers(results, starter):
    page = qa.show(qa.compare(results, qa.evaluate(starter, Matcher())).rows.iloc[0])._repr_html_()
    assert re.findall("<dt>(guess|matcher)</dt>", page) == ["guess", "matcher"] and ">broken<" in page


@pytest.mark.parametrize("extension", ["png", "svg", "pdf"])
def test_figures_save_and_draw_markup_as_typed(home, extension):
    text = r"from $\nonsense{ to $9"  # mathtext would fail on this
    row = judged(text, "from", "to", question=text)
    qa.plot_attention([Matcher(text), Matcher()], row).savefig(home / f"attention.{extension}")
    qa.plot_intervals(qa.scores(pd.DataFrame([row]), "question")).savefig(home / f"scores.{extension}")
    assert all(path.stat().st_size > 1000 for path in home.glob(f"*.{extension}"))


def test_every_widget_has_a_stable_description_and_a_static_form():
    rows = awkward_results()[::-1]
    views = [
        qa.Tagger(rows, qa.TagStore()),
        qa.AttentionView(Matcher(), rows),
        qa.Explorer(rows),
        qa.WhatIf(Matcher(), rows.iloc[0]),
    ]
    for view in views:
        bundle = view._static()
        assert "0x" not in repr(view)
        assert "image/png" in bundle or (
            MARKUP in html.unescape(bundle["text/html"]) and "<img" not in bundle["text/html"]
        )


def test_a_suggestion_is_shown_but_never_saved(results):
    tags = qa.TagStore()
    state = qa.Tagger(results.query("kind == 'too_long'"), tags)._panel.state
    assert (state["suggestion"][0], state["tagged"], len(tags.history())) == ("boundary", 0, 0)


def test_drawing_more_extends_the_same_sample(results):
    tagger = qa.Tagger(qa.sample_losses(results, seed=3), qa.TagStore(), pool=results, seed=3)
    tagger._panel.act("more")
    assert tagger.losses.equals(qa.sample_losses(results, n=50, seed=3))


def test_undo_restores_a_tag_whose_category_was_since_renamed(results):
    tags = qa.TagStore()
    panel = qa.Tagger(results, tags)._panel
    panel.act("tag", position=0, category="boundary", note="first")
    panel.act("tag", position=0, category="attention", note="second")
    panel.act("rename", old="boundary", new="edges")
    panel.act("undo")
    assert tags.to_frame()[["category", "note"]].to_numpy().tolist() == [["edges", "first"]]


def test_no_losses_is_no_error(results):
    panel = qa.Tagger(results.head(0), qa.TagStore())._panel
    panel.act("skip")
    assert (panel.state["total"], panel.state["error"]) == (0, "")


def test_what_if_refuses_an_empty_passage_and_finds_a_retyped_gold():
    view = qa.WhatIf(Matcher(), judged("A red fox ran.", "fox", "red"))
    for context, error, start in [(" ", "empty", 6), ("A red fo ran.", "", -1), ("A big red fox ran.", "", 10)]:
        view._panel.act("edit", context=context, question="Which?", gold="fox")
        assert error in view._panel.state["error"] and view.results["gold_start"][0] == start


def test_entropy_is_zero_for_sharp_attention_and_one_for_even():
    entropy = qa.attention_entropy(Matcher(), judged("red fox", "fox", "fox", question="fox red hen"))
    np.testing.assert_allclose(entropy.iloc[0], [0, 1 / 3], atol=1e-9)


def test_a_report_over_budget_keeps_losses_and_says_so(results, home, monkeypatch):
    monkeypatch.setattr(report_examples, "BUDGET_BYTES", 20_000)
    page = qa.report(results, home / "report.html").read_text("utf-8")
    assert "of the 320 questions, losses first" in page and '[["correct"' not in page
