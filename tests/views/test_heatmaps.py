"""The attention view, its figure, the tagger and the report, on systems that have no attention."""

import base64
import json

import numpy as np
import pytest

import qa_lab as qa
from qa_lab.views.attention.pictures import WORDS
from tests.helpers import Matcher, judged
from tests.probes.test_reliance import ROW, builder, counting
from tests.views.explainers import Signed, Windowed


def unpacked(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def lit(side, row=0):
    values = unpacked(side["values"]).reshape(-1, len(side["passage"]["words"]))
    return " ".join(np.array(side["passage"]["words"])[values[row] > 0])


def test_a_function_gets_its_reliance_once_and_beside_a_models_attention():
    panel = qa.AttentionView([system := counting(builder), Matcher()], ROW, map="passage to question", calls=30)._panel
    own, other = panel.state["sides"]
    assert (own["map"], other["map"]) == ("reliance", "passage to question") and panel.state["calls"] == 30
    assert lit(own) == "The Skerry lighthouse was built in 1874 by Martha Quill ."
    paid = len(system.calls)
    panel.act("next_map")
    assert len(system.calls) == paid <= 30


def test_a_model_is_not_probed_until_its_reliance_is_chosen_which_can_be_beside_its_attention(capsys):
    panel = qa.AttentionView(Matcher(), ROW)._panel
    assert panel.state["maps"][-1] == "reliance" and "Reliance calls" not in capsys.readouterr().err
    panel.act("models", shown=[0, 0], beside="reliance")
    attention, reliance = panel.state["sides"]
    assert attention["map"] == "passage to question" and lit(reliance).endswith("35 minutes .")


def test_a_system_that_fails_is_named_and_tried_again():
    failures = [TimeoutError()] * 3

    def flaky(question, context):
        if failures:
            raise failures.pop()
        return builder(question, context)

    panel = qa.AttentionView(flaky, ROW)._panel
    assert "flaky" in panel.state["problem"] and "TimeoutError" in panel.state["problem"]
    panel.act("refresh")
    assert not panel.state["problem"]


def test_a_part_that_could_not_be_measured_is_not_drawn_as_zero():
    def needs_the_ferry(question, context):
        return builder("built", context) if "ferry" in context else 1 / 0

    row = ROW.assign(question="Builder?")
    (side,) = qa.AttentionView(needs_the_ferry, row)._panel.state["sides"]
    assert np.isnan(unpacked(side["question_values"])[0]) and np.isnan(unpacked(side["values"])[-1])
    assert side["scale"] == (0, 1) and "only one word" in side["remarks"][0]
    scores = [label.get_text() for label in qa.plot_attention(needs_the_ferry, row).axes[0].get_yticklabels()]
    assert scores == ["not measured", "1.00", "0.00", "0.00", "0.00", "not measured"]


def test_predictions_show_where_their_words_come_from_and_say_so(home):
    for name, text in (("mine", "The lamp burned whale oil"), ("theirs", "Tomas Reed")):
        (home / f"{name}.json").write_text(json.dumps({"q": text}))
    rows = qa.evaluate(ROW, "mine.json")
    for first in (None, "mine.json", lambda question: "x"):
        own, other = qa.AttentionView([first, home / "theirs.json"], rows)._panel.state["sides"]
        assert (own["name"], other["name"], own["map"], lit(other, 1)) == ("mine", "theirs", WORDS, "Reed")
        assert lit(own) == "The" and "no proof" in own["remarks"][0]  # of its three, the one before "lamp"
    assert "come from" in qa.plot_attention(None, rows.iloc[0]).axes[-1].get_ylabel().replace("\n", " ")
    with pytest.raises(qa.InputError, match="load_system"):
        qa.AttentionView("reader", rows)


def test_a_function_of_the_question_that_relies_on_nothing_still_has_a_figure():
    (ax,) = qa.plot_attention(lambda question: "x", ROW).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0.00"]


def test_an_empty_answer_has_no_words_to_find():
    row = judged("A red fox", "fox", "")
    assert qa.AttentionView(None, row)._panel.state["sides"][0]["values"] is None
    assert "gives no answer" in qa.plot_attention(None, row).axes[0].get_title("left")


def test_the_tagger_calls_a_function_only_on_request_and_keeps_a_verdict_hidden(home):
    system = counting(builder)
    rows = qa.judge(qa.evaluate(ROW, builder), using=lambda *_: False)
    tagger = qa.Tagger(rows, home / "tags.db", model=system, check=True, calls=20)
    assert not system.calls and tagger._panel.state["calls"] == 20
    for _ in range(3):
        tagger._panel.act("attention")
    (side,) = tagger._attention._panel.state["sides"]
    assert side["map"] == "reliance" and side["remarks"] == [] and len(system.calls) <= 20


def test_the_report_says_the_total_and_calls_nothing_if_it_cannot_be_written(home, results, capsys):
    system = counting(lambda question, context: context.split()[0])
    (home / "notes.txt").write_text("mine")
    with pytest.raises(qa.InputError, match="left as it is"):
        qa.report(results, "notes.txt", model=system)
    assert not system.calls
    page = qa.report(results.head(3), model=system, calls=10).read_text("utf-8")
    assert "up to 30 times" in capsys.readouterr().err and len(system.calls) <= 30
    assert "A heatmap is shown on 3 examples" in page


def test_text_outside_the_window_is_kept_and_marked_and_a_layered_map_has_its_own_scale():
    row = judged("A red fox ran. " + "Rain fell. " * 20 + "Then a barn", "red fox", "barn")
    whole, part = qa.AttentionView([Matcher(), Windowed()], row)._panel.state["sides"]
    assert part["passage"]["words"] == whole["passage"]["words"] and part["read"] == [65, 68]
    assert whole["scale"] != part["scale"]
    figure = qa.plot_attention([Matcher(), Windowed()], row, tokens=10)
    first, second = ([label.get_text() for label in figure.axes[at].get_xticklabels()] for at in (0, 1))
    assert first == second and "not read in this window" in [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize("width", [4, 6.5])
def test_a_narrow_figure_keeps_its_labels_apart_and_embeds_truetype(home, width):
    row = judged("A red fox ran. " + "Rain fell. " * 90 + "Then a barn", "A red fox ran. " + "Rain fell. " * 20, "barn")
    figure = qa.plot_attention(Signed(), row, map=["raw similarity", "reliance"], width=width)
    figure.savefig(home / "figure.pdf")
    labels, inches = figure.axes[0].get_xticklabels(), figure.axes[0].get_position().width * width
    assert figure.get_figwidth() == width and 72 * inches / len(labels) >= labels[0].get_fontsize() == 8
    assert b"/FontFile2" in (pdf := (home / "figure.pdf").read_bytes()) and b"/Type3" not in pdf
