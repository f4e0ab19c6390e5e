import re

from playwright.sync_api import expect

import qa_lab as qa
from tests.browser.lab import LAPTOP


def test_what_if_follows_edits_and_saves_a_dataset(run, folder):
    page = run(
        'rows = qa.evaluate([question("😀 Ada built the mill. Rain fell.", "Ada", question="Who built the mill in 1840?")], Matcher())\n'
        'qa.WhatIf([Matcher(), lambda question, context: context.split()[1]], rows.iloc[0], challenge_set="hard.jsonl")'
    ).page
    view = page.locator(".qa-what-if")
    answer, passage = view.locator(".qa-answer b").first, view.locator(".qa-passage")
    view.get_by_label("Passage").fill("😀 So Ada built the mill. Rain fell on <b>Oslo")
    expect(answer).to_have_text("Oslo")
    expect(passage.locator(".qa-gold")).to_have_text("Ada")
    assert "".join(passage.locator(".qa-edit").all_text_contents()).split() == ["So", "on", "<b>Oslo"]
    expect(page.locator(".qa-attention .qa-verdict b")).to_have_text("Oslo")

    view.get_by_label("Remove sentence 1").click()
    expect(view.locator(".qa-lost")).to_be_visible()
    view.get_by_role("button", name="Save").click()
    expect(view.get_by_role("alert")).to_contain_text("Not saved")
    view.get_by_role("button", name="Back").click()
    view.get_by_role("button", name="Add a distractor").click()
    expect(passage).to_contain_text("built the mill in 1")
    view.get_by_role("button", name="Save").click()
    expect(view.locator(".qa-status")).to_contain_text("1 case")
    saved = qa.evaluate(folder / "hard.jsonl", lambda question, context: "Ada").iloc[0]
    assert (saved.em, saved.answer_starts, saved.context) == (1, [5], view.get_by_label("Passage").input_value())


def test_quick_actions_do_what_the_screen_showed_and_keep_the_typing(run, folder):
    notebook = run(
        'row = qa.load_dataset([question("One ran. Two ran. Six ran. Ada built it.", "Ada")]).iloc[0]\n'
        'qa.WhatIf(lambda question, context: context.split()[0], row, challenge_set="quick.jsonl")',
        viewport=LAPTOP,
    )
    view = notebook.page.locator(".qa-what-if")
    asked, passage, save = view.get_by_label("Question"), view.locator("textarea").first, view.get_by_text("Save to")
    view.get_by_label("Remove sentence 1").dblclick(delay=150)
    expect(view).to_have_attribute("aria-busy", "false")
    expect(passage).to_have_value("Two ran. Six ran. Ada built it.")
    with notebook.busy():
        passage.fill("New one. Two ran. Six ran. Ada built it.")
        view.get_by_label("Remove sentence 2").click()
        asked.fill("Who?")
    expect(passage).to_have_value("New one. Two ran. Ada built it.")
    expect(view.locator(".qa-question")).to_have_text("Who?")

    asked.fill("")
    passage.fill("It was Ada.")
    save.click()
    expect(view.get_by_role("alert")).to_contain_text("Not saved: the question is empty")
    expect(passage).to_have_value("It was Ada.")
    assert not (folder / "quick.jsonl").exists()
    asked.fill("Who was it?")
    save.click()
    expect(view.locator(".qa-status")).to_contain_text("1 case")
    assert qa.load_dataset(folder / "quick.jsonl").iloc[0][["context", "question"]].tolist() == [
        "It was Ada.",
        "Who was it?",
    ]
    assert view.bounding_box()["height"] < 500


def test_the_gold_is_carried_through_typing_that_races_a_click(run, folder):
    notebook = run(
        'data = [question("30 men built the mill. 😀 Rain fell. Snow came", "30", question="How many men built the mill in 1840?")]\n'
        'view = qa.WhatIf(lambda question, context: context, qa.load_dataset(data).iloc[0], challenge_set="race.jsonl")\n'
        "view",
        viewport={"width": 683, "height": 660},
    )
    view, keyboard = notebook.page.locator(".qa-what-if"), notebook.page.keyboard
    passage = view.locator("textarea").first

    def type_at(place, text):
        passage.evaluate("(box, at) => (box.focus(), box.setSelectionRange(at, at))", place)
        keyboard.insert_text(text)

    type_at(0, "1")
    expect(view.locator(".qa-lost")).to_be_visible()
    keyboard.press("Backspace")
    expect(view.locator(".qa-lost")).to_be_hidden()
    type_at(0, "30 men built the mill. ")
    type_at(1, "5")
    with notebook.busy():
        view.get_by_role("button", name="Add a distractor").click()
        view.locator(".qa-sentence", has_text="Rain").get_by_role("button").click()
        type_at(len("350 men built the mill. 30 men built the mill. 😀 Rain fell. Snow") + 1, " and ice")
    expect(passage).to_have_value(re.compile(r"^350 men built the mill. 30 men built the mill. Snow and ice came\. \S"))
    keyboard.type("s")
    expect(view.locator(".qa-passage")).to_contain_text("Snow and ices came")
    notebook.execute("assert view.results['answer_starts'][0] == [24]")
    assert view.locator(".qa-said").bounding_box()["width"] > 200
