import numpy as np
import pytest

import qa_lab as qa
from qa_lab.views.figures import GREEN, ORANGE
from tests.helpers import Matcher, judged, question
from tests.tags.tagging import without_golds
from tests.views.explainers import Labeller, Signed


def test_entropy_is_zero_for_sharp_attention_and_one_for_even():
    entropy = qa.attention_entropy(Matcher(), judged("red fox", "fox", "fox", question="fox red hen"))
    np.testing.assert_allclose(entropy.iloc[0], [0, 1 / 3], atol=1e-9)


def test_the_view_and_the_figure_explain_what_was_retrieved():
    data = [question("Ada built it.", "Ada", id=id_) for id_ in "12"]
    fetched = {"1": ["Rain fell.", "Ada built it."], "2": []}
    rows = qa.evaluate(data, [{"id": id_, "prediction": "Rain", "passages": fetched[id_]} for id_ in "12"], name="rag")
    panel = qa.AttentionView([Matcher(), Matcher()], rows)._panel
    first, second = panel.state["sides"]
    assert (first["passage"]["words"][0], first["gold"], second["name"]) == ("Rain", [3], "matcher (2)")
    assert panel.state["table_answer"] == ("rag", "Rain")
    assert column_labels(qa.plot_attention(Matcher(), rows.iloc[0]).axes[0])[0] == "Rain"

    panel.act("move", by=1)
    assert "needs a passage" in panel.state["problem"] and "sides" not in panel.state
    for view in (qa.AttentionView, qa.plot_attention):
        with pytest.raises(qa.InputError, match="needs a passage"):
            view(Matcher(), rows.iloc[1])


def test_a_map_too_large_to_draw_leaves_the_rest_of_the_view(monkeypatch):
    monkeypatch.setattr("qa_lab.views.attention.data.MAX_CELLS", 3)
    (side,) = qa.AttentionView(Matcher(), judged("red fox", "fox", "fox"))._panel.state["sides"]
    assert side["values"] is None and "too large" in side["remarks"][0]


def column_labels(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize("tokens", [1, 20])
def test_the_figure_shows_and_marks_both_spans_with_a_break_between(tokens):
    row = judged("A red fox ran. " + "Rain fell. " * 100 + "Then a barn", "red fox", "barn")
    figure = qa.plot_attention(Matcher(), row, tokens=tokens)
    colours = {label.get_text(): label.get_color() for label in figure.axes[0].get_xticklabels()}
    assert [colours[word] for word in ("red", "fox", "barn")] == [GREEN, GREEN, ORANGE]
    labels = column_labels(figure.axes[0])
    (gap,) = [label for label in labels if label.startswith("…")]
    assert labels.index("fox") < labels.index(gap) < labels.index("barn")
    assert len(labels) - 1 + int(gap.split()[1]) == 308 and len(labels) <= max(tokens + 1, 5)
    assert [ax.get_ylabel() for ax in figure.axes[1:]] == ["probability of start and end", "passage to question"]


def test_a_model_that_lacks_the_map_keeps_its_labels_under_their_columns():
    figure = qa.plot_attention([Signed(), Matcher()], judged("A red fox", "fox", "fox"), map="raw similarity", head=2)
    assert {ax.get_xlim() for ax in figure.axes[:2]} == {(0, 3)}
    assert [figure.axes[at].get_title("left").split("(")[-1] for at in (0, 1)] == [
        "layer 2, head 2)",
        "has no raw similarity map)",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"tokens": bad}, "tokens to be a whole number") for bad in (0, -5, 2.5, "60", None, True)),
        ({"layer": 1}, "no layers"),
        ({"map": "start", "head": 1}, "no heads"),
        ({"map": "raw similarity", "layer": 0}, "layer to be one of 1, 2. Received: 0"),
        ({"map": "raw similarity", "head": "1"}, "head to be one of 1, 2. Received: '1'"),
        ({"map": "nothing"}, "map to be one of"),
    ],
)
def test_the_figure_refuses_what_it_cannot_draw(results, options, message):
    with pytest.raises(qa.InputError, match=message):
        qa.plot_attention(Signed(), results.iloc[0], **options)


def test_characters_that_the_font_lacks_are_named_in_one_notice(capsys):
    figure = qa.plot_attention(Matcher(), judged("北京 is big", "big", "big"))
    capsys.readouterr()
    figure._repr_png_()
    (line,) = capsys.readouterr().err.splitlines()
    assert "北, 京" in line and "font.family" in line


def test_a_row_with_no_gold_is_explained_and_gets_no_score():
    row = without_golds(1).iloc[0]
    state = qa.AttentionView(Matcher(), row)._panel.state
    assert (state["golds"], state["gold_absent"], state["sides"][0]["f1"]) == (None, False, None)
    assert "no answer" not in qa.plot_attention(Matcher(), row).legends[0].get_texts()[0].get_text()


def test_a_missing_answer_gets_no_credit_for_abstaining():
    data = [{"id": id_, "question": f"{id_}?", "context": "A red fox ran.", "answers": []} for id_ in "ab"]
    rows = qa.evaluate(data, {"a": ""})
    assert [qa.AttentionView(None, row)._panel.state["sides"][0]["f1"] for _, row in rows.iterrows()] == [1, 0]


@pytest.mark.parametrize(("option", "f1"), [(True, 1), (False, 2 / 3), (str.upper, None)])
def test_a_new_answer_is_scored_as_the_table_was(option, f1):
    rows = qa.evaluate([question("A red fox ran.", "fox")], {"q": "hen"}, final_answer=option)
    (side,) = qa.AttentionView(Labeller(), rows)._panel.state["sides"]
    assert side["f1"] == pytest.approx(f1)


def test_what_ifs_heatmap_scores_as_its_row_was():
    row = qa.evaluate([question("A red fox ran.", "fox")], Labeller(), final_answer=False).iloc[0]
    view = qa.WhatIf(Labeller(), row)
    assert view._attention._panel.state["sides"][0]["f1"] == view.results["f1"][0] == pytest.approx(2 / 3)
