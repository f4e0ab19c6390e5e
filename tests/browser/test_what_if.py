from playwright.sync_api import expect

import qa_lab as qa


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
