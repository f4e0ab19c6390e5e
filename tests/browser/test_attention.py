import re

from playwright.sync_api import expect

from tests.helpers import AWKWARD

LIT = "words => words.filter(word => !word.style.backgroundColor.endsWith(', 0)')).map(word => word.textContent)"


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
    view.get_by_label("Map").select_option("question to passage")
    expect(view.locator(".qa-legend")).to_have_text("00.5")

    other.locator(".qa-place").click()
    for context, gold, _, _ in AWKWARD:
        assert other.locator(".qa-passage").text_content() == context
        assert "".join(other.locator(".qa-passage .qa-gold").all_text_contents()) == gold.replace(" ", "")
        notebook.press(other, "n")
    other.get_by_label("Find an example").press_sequentially("oslo")
    notebook.press(other, "Enter")
    expect(other.locator(".qa-place")).to_contain_text("Example 1 of 9")
