from playwright.sync_api import expect

import qa_lab as qa
from tests.helpers import AWKWARD

SAMPLE = 'results = qa.evaluate("starter", Matcher())\nlosses = qa.sample_losses(results)\n'


def test_keys_tag_and_the_tags_outlive_a_reload_and_a_restart(run, folder):
    notebook = run(SAMPLE + 'qa.Tagger(losses, qa.TagStore("keys.db"), by="ada", model=Matcher(), pool=results)')
    page, tagger = notebook.page, notebook.page.locator(".qa-tagger")
    tagger.locator(".qa-question").click()
    # To the notebook, these digits make headings, A and B add cells, M makes Markdown and X cuts.
    notebook.press(tagger, "1", "2", "s", "3", "u", "x", "b", "a")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 4 of 25")
    expect(tagger.locator(".qa-suggested")).to_have_count(0)
    expect(page.locator(".qa-attention .qa-question")).to_have_text(tagger.locator(".qa-question").inner_text())
    notebook.press(tagger, "n")
    page.keyboard.type("1 odd <b>")
    notebook.press(tagger, "Enter", "4", "m")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 26 of 50")
    expect(page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(2)
    saved = qa.TagStore(folder / "keys.db").to_frame()[["category", "note"]].to_numpy().tolist()
    assert saved == [["boundary", ""], ["attention", ""], ["multi_sentence", "1 odd <b>"]]

    notebook.command("docmanager:save")
    page.reload()
    expect(tagger.locator(".qa-count")).to_have_text("3 tagged by ada", timeout=60_000)
    tagger.get_by_role("button", name="knowledge").click()
    expect(tagger.locator(".qa-count")).to_have_text("4 tagged by ada")

    expect(page.get_by_text("This is a still")).to_be_hidden()
    notebook.restart()
    page.reload()
    notebook.wait_for_kernel()
    expect(page.get_by_text("This is a still")).to_be_visible()
    notebook.run_all()
    expect(tagger.locator(".qa-count")).to_have_text("4 tagged by ada")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 3 of 50")
    tagger.locator(".qa-question").click()
    notebook.press(tagger, "Escape", "b")
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(3)


def test_categories_review_errors_and_two_taggers_on_a_page(run, folder):
    notebook = run(
        SAMPLE + 'qa.Tagger(losses, qa.TagStore("edit.db"))', 'qa.Tagger(awkward_results(), qa.TagStore("other.db"))'
    )
    tagger, other = notebook.page.locator(".qa-tagger").first, notebook.page.locator(".qa-tagger").nth(1)
    tagger.locator("summary").click()
    tagger.get_by_label("New category").fill("<i>dates")
    notebook.press(tagger, "Enter", "Escape", "1", "7", "7")
    tagger.get_by_label("Category to rename").select_option("<i>dates")
    tagger.get_by_label("New name").fill("knowledge")
    notebook.press(tagger, "Enter")
    tagger.get_by_label("Review").select_option(label="knowledge (2)")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 2 of 25")
    expect(tagger.locator(".qa-category[aria-pressed=true]")).to_contain_text("67%")
    expect(other.locator(".qa-count")).to_contain_text("0 tagged")

    (folder / "edit.db").write_text("overwritten by something else entirely")
    notebook.press(tagger, "2")
    expect(tagger.get_by_role("alert")).to_contain_text("not a database")

    other.locator(".qa-question").click()
    for context, gold, prediction, start in AWKWARD:
        passage = other.locator(".qa-passage")
        assert passage.text_content() == context.replace("\r\n", "\n")
        assert (passage.locator("ins").text_content(), passage.locator("b").text_content()) == (gold, prediction)
        before = passage.evaluate(
            "p => { const r = new Range(); r.setStart(p, 0); r.setEndBefore(p.querySelector('b')); return String(r); }"
        )
        assert before == context[:start].replace("\r\n", "\n")
        notebook.press(other, "ArrowRight")


def test_a_long_passage_opens_at_the_answer(run):
    notebook = run(
        'rows = qa.evaluate([question("Rain fell. " * 600 + "A fox ran.", "fox")], Matcher())\n'
        'qa.Tagger(rows, qa.TagStore("long.db"))'
    )
    expect(notebook.page.locator(".qa-tagger .qa-passage ins")).to_be_in_viewport()
