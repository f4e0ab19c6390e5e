import re

import pytest
from playwright.sync_api import expect

from tests.browser.lab import LAPTOP
from tests.helpers import AWKWARD

LIT = "words => words.filter(word => !word.style.backgroundColor.endsWith(', 0)')).map(word => word.textContent)"

IN_BOX = """word => {
  const [inner, outer] = [word, word.closest(".qa-passage")].map((element) => element.getBoundingClientRect());
  return inner.top >= outer.top && inner.bottom <= outer.bottom;
}"""
EXPLAINERS = "from tests.views.explainers import Signed, Speller, Windowed\n"


def lit(text):
    return text.locator(".qa-word").evaluate_all(LIT)


def test_linked_text_zoom_and_two_models(run):
    notebook = run(
        'data = [question("A red fox ran. " + "Rain fell. " * 330 + "Then a barn", "fox", question="Which red barn?")]\n'
        'qa.AttentionView([Matcher(), Matcher("faint", 0.25)], qa.evaluate(data, Matcher()))',
        "qa.AttentionView(Matcher(), awkward_results())",
    )
    page = notebook.page
    view, other = page.locator(".qa-attention").first, page.locator(".qa-attention").nth(1)
    question, passage, faint = (
        view.locator(".qa-question").first,
        *(view.locator(".qa-passage").nth(side) for side in (0, 1)),
    )
    expect(view).to_contain_text("not proof")
    assert lit(passage) == ["barn"]  # it opens on the word most tied to the answer
    question.get_by_text("red").hover()
    assert lit(passage) == lit(faint) == ["red"]
    colours = [text.get_by_text("red").evaluate("word => word.style.backgroundColor") for text in (passage, faint)]
    assert [colour.split(", ")[-1] for colour in colours] == ["0.7)", "0.35)"]  # one scale for both
    passage.get_by_text("barn").hover()
    assert lit(question) == ["barn"]
    expect(view.get_by_role("tooltip")).to_contain_text("start 1.000")

    question.get_by_text("red").click()
    page.keyboard.press("ArrowRight")
    assert lit(passage) == ["red"]  # still pinned
    page.keyboard.press("Enter")
    assert lit(passage) == ["barn"]

    matrix, tokens = view.locator("canvas").first, view.locator(".qa-range").first
    expect(tokens).to_have_text("Tokens 1–998 of 998")
    matrix.click(position={"x": 200, "y": 80})
    page.mouse.wheel(0, -900)
    expect(tokens).not_to_contain_text("1–998")
    zoomed, box = tokens.inner_text(), matrix.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 120, box["y"] + 80)
    page.mouse.up()
    expect(tokens).not_to_have_text(zoomed)
    view.get_by_label("Zoom to the answer").first.click()
    expect(tokens).to_have_text(re.compile(r"Tokens 9\d\d–998"))
    matrix.hover(position={"x": box["width"] - 9, "y": 98})
    expect(view.get_by_role("tooltip")).to_have_text("barn × barn1.000")
    view.get_by_label("Map", exact=True).select_option("question to passage")
    expect(view.locator(".qa-legend")).to_have_text("00.5")

    other.locator(".qa-place").click()
    for context, gold, _, _ in AWKWARD:
        assert other.locator(".qa-passage").text_content() == context
        assert "".join(other.locator(".qa-passage .qa-gold").all_text_contents()) == gold.replace(" ", "")
        notebook.press(other, "n")
    other.get_by_label("Find an example").press_sequentially("oslo")
    notebook.press(other, "Enter")
    expect(other.locator(".qa-place")).to_contain_text("Example 1 of 9")


def test_two_models_show_the_same_text_and_a_new_map_keeps_the_place(run):
    notebook = run(
        EXPLAINERS
        + 'text = "A fox ran. " + "Rain fell. " * 150 + "The @ hen. " + "Unforgettable snowfall. " * 150 + "A barn"\n'
        'qa.AttentionView([Signed(), Speller("speller")], qa.evaluate([question(text, "fox", question="Which hen?")], Matcher()))',
        viewport=LAPTOP,
    )
    page, view = notebook.page, notebook.page.locator(".qa-attention")
    passages, ranges = view.locator(".qa-passage"), view.locator(".qa-range")
    signs = [passages.nth(side).get_by_text("@") for side in (0, 1)]

    def wait_until_shown(word):
        page.wait_for_function(IN_BOX, arg=word.element_handle())

    wait_until_shown(passages.first.get_by_text("barn"))
    view.locator(".qa-question").first.get_by_text("Which").focus()
    page.keyboard.press("Tab")
    expect(passages.first.get_by_text("barn")).to_be_focused()
    page.keyboard.press("a")
    expect(ranges.first).to_have_text(re.compile(r"Tokens 8\d\d–910 of 910"))
    first, last = (int(number) for number in re.findall(r"\d+", ranges.last.inner_text())[:2])
    assert last == 4671 and 100 < last - first < 250  # the same words, counted in letters

    signs[0].evaluate("word => word.scrollIntoView({ block: 'center' })")
    wait_until_shown(signs[1])
    hen = passages.first.get_by_text("hen")
    hen.click()
    zoomed = ranges.all_inner_texts()
    notebook.press(view, "m", "m")
    expect(view.get_by_label("Map", exact=True)).to_have_value("raw similarity")
    expect(hen).to_be_focused()
    expect(hen).to_have_attribute("aria-pressed", "true")
    expect(ranges).to_have_text(zoomed)
    wait_until_shown(signs[1])
    expect(view.get_by_role("tooltip")).to_contain_text("most tied to “hen” 3.000")  # not one of the -15s

    view.get_by_label("Zoom in").first.click()
    notebook.press(view, "0", "0")
    expect(ranges).to_have_text(["Tokens 1–910 of 910", "Tokens 1–4671 of 4671"])
    view.get_by_title("Go to the gold").click()
    wait_until_shown(passages.last.locator(".qa-gold").first)


def test_what_was_not_read_is_marked_and_self_attention_says_where_it_is_from(run):
    view = run(
        EXPLAINERS
        + 'rows = qa.evaluate([question("A fox ran. " + "Rain fell. " * 50 + "Then a barn", "fox")], Matcher())\n'
        "qa.AttentionView([Matcher(), Windowed('windowed')], rows)"
    ).page.locator(".qa-attention")
    passage, ranges = view.locator(".qa-passage").last, view.locator(".qa-range")
    expect(passage.locator(".qa-word:not(.qa-unread)")).to_have_text(["Then", "a", "barn"])
    view.get_by_title("Go to the gold").click()
    expect(ranges.first).not_to_contain_text("1–157")
    assert len(set(ranges.all_inner_texts())) == 1
    passage.get_by_text("fox").hover()
    expect(view.get_by_role("tooltip")).to_contain_text("not read in this window")

    view.get_by_label("Map", exact=True).select_option("self-attention")
    expect(view.get_by_label("with attention from the rows")).to_have_count(1)
    passage.get_by_text("Then").click()
    assert lit(passage) == ["a"]


def test_a_function_and_a_file_each_get_a_heatmap(run):
    view = run(
        "from tests.probes.test_reliance import ROW, builder\n"
        'qa.AttentionView([builder, None], qa.evaluate(ROW, {"q": "Tomas Reed did <b>"}))'
    ).page.locator(".qa-attention")
    own, other = view.locator(".qa-passage").first, view.locator(".qa-passage").last
    assert lit(own)[-3:] == ["Martha", "Quill", "."] and lit(view.locator(".qa-question").first) == ["built"]
    assert lit(other) == ["Tomas", "Reed"]
    view.locator(".qa-written-words").get_by_text("Reed").hover()
    assert lit(other) == ["Reed"]
    expect(view.locator(".qa-legend").last).to_contain_text("where the answer's words come from")


def test_a_part_that_could_not_be_measured_is_grey_and_says_so(run):
    view = run(
        "from tests.probes.test_reliance import ROW\n"
        "qa.AttentionView(lambda question, context: ('Martha' in context) / ('ferry' in context), ROW)",
        viewport=LAPTOP,
    ).page.locator(".qa-attention")
    expect(view.locator(".qa-remarks")).to_contain_text("grey: could not be measured")
    word = view.locator(".qa-passage").get_by_text("ferry")
    expect(word).to_have_css("background-color", "rgba(136, 136, 136, 0.35)")
    word.hover()
    expect(view.get_by_role("tooltip")).to_contain_text("reliance could not be measured")


def test_a_right_to_left_word_leaves_its_weight_after_it(run):
    view = run("qa.AttentionView(Matcher(), awkward_results().iloc[7])").page.locator(".qa-attention")
    view.locator(".qa-passage .qa-gold").hover()
    line = view.get_by_role("tooltip").locator("div", has_text="most tied to")
    lefts = line.evaluate("""line => [...line.childNodes].map((node) => {
      const range = new Range();
      range.selectNodeContents(node);
      return range.getBoundingClientRect().left;
    })""")
    assert len(lefts) == 5 and lefts == sorted(lefts)


@pytest.mark.slow
def test_the_layer_and_head_menus_of_a_hugging_face_model(run):
    pytest.importorskip("transformers")
    notebook = run(
        'model = qa.load_model("hf:distilbert/distilbert-base-cased-distilled-squad")\n'
        'row = qa.load_dataset([question("The bridge was opened in 1932.", "1932", question="When was it opened?")])\n'
        "qa.AttentionView(model, row)"
    )
    view = notebook.page.locator(".qa-attention")
    layer, head, word = view.get_by_label("Layer"), view.get_by_label("Head"), view.locator(".qa-passage .qa-gold")
    expect(layer.locator("option")).to_have_count(6)
    expect(head.locator("option")).to_have_count(13)
    expect(view.locator(".qa-remarks")).to_contain_text("layer 6, mean of its heads")
    word.click()
    with notebook.busy():  # neither change may be dropped
        layer.select_option("2")
        head.select_option("3")
    expect(view.locator(".qa-remarks")).to_contain_text("layer 2, head 3")
    expect(word).to_have_attribute("aria-pressed", "true")
    word.hover()
    weight = re.search(r"most tied to “.+?” (\d\.\d{3})", view.get_by_role("tooltip").inner_text())[1]
    notebook.execute(
        "from qa_lab.formats.datasets import examples_of\n"
        "maps = model.explain(examples_of(row)[0]).maps\n"
        "(own,) = [m for m in maps if (m.name, m.layer, m.head) == ('passage to question', 2, 3)]\n"
        f"assert abs(own.values[5].max() - {weight}) < 0.001"
    )
