import pytest
from playwright.sync_api import expect

import qa_lab as qa
from tests.browser.lab import LAPTOP
from tests.helpers import AWKWARD, MARKUP

SAMPLE = 'results = qa.evaluate("starter", Matcher())\nlosses = qa.sample_losses(results)\n'


def saved(path):
    return qa.TagStore(path).to_frame()[["category", "note"]].to_numpy().tolist()


def test_keys_tag_skip_undo_note_and_draw_more(run, folder):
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
    expect(tagger.locator(".qa-place")).to_have_text("Loss 5 of 50")
    expect(page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(2)
    assert saved(folder / "keys.db") == [["boundary", ""], ["attention", ""], ["multi_sentence", "1 odd <b>"]]


def test_tags_outlive_a_reload_and_a_restart(run):
    notebook = run(SAMPLE + 'qa.Tagger(losses, "restart.db", by="ada")')
    page, tagger = notebook.page, notebook.page.locator(".qa-tagger")
    tagger.focus()
    notebook.press(tagger, "1", "2", "s", "3")
    notebook.command("docmanager:save")
    page.reload()
    notebook.wait_for_kernel()
    expect(tagger.locator(".qa-count")).to_have_text("3 tagged by ada")
    tagger.get_by_role("button", name="knowledge").click()
    expect(tagger.locator(".qa-count")).to_have_text("4 tagged by ada")

    expect(page.get_by_text("This is a still")).to_be_hidden()
    notebook.restart()
    tagger.get_by_role("button", name="boundary").click()
    expect(tagger.get_by_role("alert")).to_contain_text("was not saved or done. To go on, choose Run › Run All Cells")
    notebook.command("docmanager:save")
    page.reload()
    notebook.wait_for_kernel()
    expect(page.get_by_text("This is a still")).to_be_visible()
    notebook.run_all()
    expect(tagger.locator(".qa-count")).to_have_text("4 tagged by ada")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 3 of 25")


def test_categories_review_errors_and_two_taggers_on_a_page(run, folder):
    notebook = run(
        SAMPLE + 'qa.Tagger(losses, qa.TagStore("edit.db"))', 'qa.Tagger(awkward_results(), qa.TagStore("other.db"))'
    )
    tagger, other = notebook.page.locator(".qa-tagger").first, notebook.page.locator(".qa-tagger").nth(1)
    tagger.get_by_text("More", exact=True).click()
    tagger.get_by_label("New category").fill("<i>dates")
    notebook.press(tagger, "Enter", "Escape", "1", "7", "7")
    tagger.get_by_label("Category to rename").select_option("<i>dates")
    tagger.get_by_label("New name").fill("knowledge")
    notebook.press(tagger, "Enter", "Enter")
    expect(tagger.get_by_role("alertdialog")).to_contain_text("That moves 2 tags")
    assert "<i>dates" in qa.TagStore(folder / "edit.db").categories
    tagger.get_by_role("button", name="Merge", exact=True).click()
    expect(tagger.get_by_role("button", name="Undo merge")).to_be_enabled()
    expect(tagger.get_by_label("New name")).to_have_value("")
    tagger.get_by_label("Review").select_option(label="acceptable (0)")
    expect(tagger.locator(".qa-card")).to_have_count(0)
    notebook.press(tagger, "1")
    tagger.get_by_label("Review").select_option(label="knowledge (2)")
    expect(tagger.locator(".qa-place")).to_have_text("1 of 2 in knowledge (loss 2)")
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


FILLER = "Rain fell on the quiet hills all day. "
LONG = {
    "passage": f'qa.evaluate([question("{FILLER}" * 90 + "A fox ran. " + "{FILLER}" * 40, "fox")], Matcher())'
    '.assign(model="a-very-long-name/" * 8, alternatives=[[("a long runner-up " * 15, 0.1)] * 4])',
    "document": f'qa.evaluate([question("{FILLER}" * 900 + "A fox ran. " + "{FILLER}" * 900, "fox")], Matcher())',
    "answer": f'qa.evaluate([question("A fox ran. " + "{FILLER}" * 50, "fox")], lambda question, context: "{FILLER}" * 16)',
    "ten passages": 'qa.evaluate([{"id": "q", "question": "Who?", "answers": "fox"}], [{"id": "q", "prediction": "no", '
    f'"passages": ["{FILLER}" * 30 + ("A fox ran." + "{FILLER}" * 30) * (rank == 7) for rank in range(10)]}}])',
}
SCROLLERS = """root => [...root.querySelectorAll("*")].filter(
  (part) => /auto|scroll/.test(getComputedStyle(part).overflowY) && part.scrollHeight > part.clientHeight + 1
).map((part) => part.className)"""


@pytest.mark.parametrize("case", LONG)
def test_what_is_judged_is_on_a_laptops_screen_and_keys_move_the_one_scroller(run, case):
    notebook = run(f'qa.Tagger({LONG[case]}, "long.db", check={case == "answer"})', viewport=LAPTOP)
    tagger = notebook.page.locator(".qa-tagger")
    tagger.focus()
    notebook.press(tagger, "ArrowUp")
    for part in (".qa-question", ".qa-answers dd >> nth=0", ".qa-answers dd >> nth=1", ".qa-passage ins", ".qa-keys"):
        expect(tagger.locator(part)).to_be_in_viewport(ratio=0.99)
    notebook.press(tagger, ".")
    assert tagger.evaluate(SCROLLERS) == ["qa-shown"]
    tops = []
    for key in ("ArrowDown", "Space", "PageUp"):
        notebook.press(tagger, key)
        tops.append(tagger.locator(".qa-shown").evaluate("shown => shown.scrollTop"))
    assert 0 < tops[0] < tops[1] > tops[2]


def test_notes_come_first_and_are_sorted_on_the_board(run, folder):
    notebook = run(
        SAMPLE + 'tags = qa.TagStore("notes.db", categories={})\nqa.Tagger(losses.head(4), tags)',
        "qa.NoteBoard(results, tags)",
    )
    page, tagger, board = notebook.page, notebook.page.locator(".qa-tagger"), notebook.page.locator(".qa-board")
    notes = ["1 stale year", "refuses " + MARKUP, "the year is stale", "it refuses again"]
    tagger.locator(".qa-question").click()
    for note in notes:
        page.keyboard.insert_text(note)
        notebook.press(tagger, "Enter")
    expect(tagger.locator(".qa-count")).to_contain_text("all 4 noted")

    board.focus()
    expect(board.get_by_role("option")).to_have_count(4)
    page.keyboard.type("/stale\nanold")
    notebook.press(board, "Enter")
    board.get_by_label("Search").fill("")
    board.get_by_role("option", name="it refuses again").click()
    notebook.press(board, "Enter")
    expect(board.locator(".qa-card")).to_be_visible()
    notebook.press(board, "Enter", "Space", "ArrowUp", "Shift+ArrowDown")
    expect(board.locator(".qa-count")).to_have_text("4 notes, 2 selected")
    notebook.press(board, "1")
    assert {category for category, _ in saved(folder / "notes.db")} == {"old"}
    notebook.press(board, "u")
    assert sorted(saved(folder / "notes.db")) == sorted(["old" * ("stale" in note), note] for note in notes)


def test_nothing_is_dropped_while_the_kernel_is_busy_and_no_unseen_loss_is_tagged(run, folder):
    notebook = run(SAMPLE + 'qa.Tagger(losses, "busy.db")')
    keyboard, tagger = notebook.page.keyboard, notebook.page.locator(".qa-tagger")
    tagger.get_by_text("More", exact=True).click()
    with notebook.busy():
        keyboard.type("21nodd one\n")
        tagger.get_by_role("button", name="Skip").click()
    expect(tagger.locator(".qa-place")).to_have_text("Loss 3 of 25")
    assert saved(folder / "busy.db") == [["boundary", "odd one"]]

    with notebook.busy():
        keyboard.type("3nhalf")
    expect(tagger).to_have_attribute("aria-busy", "false")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 3 of 25")  # it waits for the note
    keyboard.type(" typed\n")
    expect(tagger.locator(".qa-place")).to_have_text("Loss 4 of 25")

    keyboard.type("nnever mind")
    notebook.press(tagger, "Escape")
    expect(tagger.get_by_label("Note", exact=True)).to_have_value("")
    keyboard.type("nthen a click")
    tagger.get_by_role("button", name="acceptable").click(delay=300)  # the note's reply comes during the click
    expect(tagger.locator(".qa-place")).to_have_text("Loss 5 of 25")
    assert saved(folder / "busy.db")[1:] == [["knowledge", "half typed"], ["acceptable", "then a click"]]

    with notebook.busy():
        tagger.get_by_label("For a margin of").select_option(label="±5 points")
        tagger.get_by_label("Review").select_option(label="knowledge (1)")
    expect(tagger.locator(".qa-place")).to_contain_text("1 of 1 in knowledge")
    expect(tagger.get_by_label("For a margin of")).to_have_value("0.05")


def test_a_note_that_cannot_be_saved_stays_in_its_box_and_says_so(run, folder):
    notebook = run(SAMPLE + 'qa.Tagger(losses, "broken.db")')
    tagger = notebook.page.locator(".qa-tagger")
    tagger.focus()
    notebook.press(tagger, "1")
    sound = (folder / "broken.db").read_bytes()
    (folder / "broken.db").write_text("overwritten by something else entirely")
    notebook.page.keyboard.type("nworth keeping\n")
    expect(tagger.get_by_role("alert")).to_be_visible()
    expect(tagger.get_by_label("Note", exact=True)).to_have_value("worth keeping")
    expect(tagger.get_by_text("Not saved", exact=True)).to_be_visible()
    expect(tagger.locator(".qa-status")).not_to_contain_text("Saved")
    (folder / "broken.db").write_bytes(sound)
    notebook.press(tagger, "n", "Enter")
    expect(tagger.get_by_text("Not saved", exact=True)).to_be_hidden()
    assert saved(folder / "broken.db")[-1] == ["", "worth keeping"]


def test_the_question_answers_and_keys_fit_a_laptop_with_a_note_or_attention_open(run):
    notebook = run(SAMPLE + 'qa.Tagger(losses, "laptop.db", model=Matcher(), pool=results)', viewport=LAPTOP)
    tagger = notebook.page.locator(".qa-tagger")
    parts = [
        tagger.locator(part).last for part in (".qa-question", ".qa-answers", ".qa-category", "input[aria-label=Note]")
    ]
    tagger.evaluate("root => root.focus({ preventScroll: true })")
    for keys in (["1", "n"], ["Escape", "a"]):
        notebook.press(tagger, *keys)
        for part in parts:
            expect(part).to_be_in_viewport(ratio=0.99)
    expect(notebook.page.locator(".qa-attention .qa-passage")).to_be_in_viewport(ratio=0.2)


def test_two_keys_check_long_answers_and_the_verdict_follows(run, folder):
    notebook = run(
        'data = [{"id": id, "question": f"Where is {id}?", "answers": "Oslo"} for id in "abc"]\n'
        'answers = dict.fromkeys("abc", "Let me think about that. " * 200 + "It is in Oslo.")\n'
        'qa.Tagger(qa.sample_to_check(qa.judge(qa.evaluate(data, answers)), n=3), "check.db", by="ada", check=True)',
        viewport=LAPTOP,
    )
    tagger = notebook.page.locator(".qa-tagger")
    tagger.focus()
    notebook.press(tagger, "1", "2", "3")
    expect(tagger.locator(".qa-count")).to_have_text("2 checked by ada")
    expect(tagger.locator(".qa-verdict")).to_have_count(0)
    notebook.press(tagger, "ArrowLeft", *["PageDown"] * 5)
    expect(tagger.locator(".qa-written .qa-gold")).to_be_in_viewport()
    expect(tagger.locator(".qa-verdict")).to_be_in_viewport()
    assert qa.TagStore(folder / "check.db").history()["category"].tolist() == ["right", "wrong"]


def test_a_hundred_passages_open_at_the_one_with_the_gold(run):
    notebook = run(
        'passages = [f"Passage {rank} says nothing. " * 25 for rank in range(100)]\n'
        'passages[70] += "It is in Oslo."\n'
        'data = [{"id": "q", "question": "Where?", "answers": "Oslo"}]\n'
        'qa.Tagger(qa.evaluate(data, [{"id": "q", "prediction": "Bergen", "passages": passages}]), "many.db")',
        viewport=LAPTOP,
    )
    tagger = notebook.page.locator(".qa-tagger")
    tagger.locator(".qa-work").scroll_into_view_if_needed()
    expect(tagger.locator(".qa-passage .qa-gold")).to_be_in_viewport()
    expect(tagger.locator(".qa-passage summary:visible")).to_have_count(3)
    assert tagger.bounding_box()["height"] < 540
