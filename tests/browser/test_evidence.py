from playwright.sync_api import expect

import qa_lab as qa
from tests.browser.lab import LAPTOP
from tests.helpers import MARKUP, lighthouse

LIT, UNLIT = "rgba(43, 140, 209, 0.25)", "rgba(0, 0, 0, 0)"
LOG = {
    "answer": f"It was built in 1874. The lamp burned whale oil. Goats grew potatoes {MARKUP}",
    "passages": ["😀 It was built in 1874. " + "Gulls nest nearby. " * 120, "The lamp burned whale oil."],
}


def follow_the_evidence(page, view):
    first, second = (view.locator(f'[data-for~="{number}"]') for number in (0, 1))
    expect(second).not_to_be_in_viewport()
    view.locator(".qa-claim").nth(1).hover()
    expect(second).to_have_text("The lamp burned whale oil.")
    expect(second).to_have_css("background-color", LIT)
    expect(second).to_be_in_viewport()
    expect(first).to_have_css("background-color", UNLIT)
    page.mouse.move(0, 0)
    view.locator(".qa-claim").nth(1).focus()
    page.keyboard.press("Shift+Tab")
    expect(first).to_have_css("background-color", LIT)
    expect(first).to_be_in_viewport()
    expect(second).to_have_css("background-color", UNLIT)
    assert not page.evaluate("window.ran")


def test_a_sentence_lights_its_evidence_in_the_checker_which_keeps_the_keys(run):
    log = f"qa.grounding(lighthouse({LOG['answer']!r}, 'Lisbon', passages={LOG['passages']!r}))"
    notebook = run("from tests.helpers import lighthouse", f"qa.Tagger({log}, 'lit.db', check=True)", viewport=LAPTOP)
    tagger = notebook.page.locator(".qa-tagger")
    tagger.scroll_into_view_if_needed()
    follow_the_evidence(notebook.page, tagger)
    notebook.press(tagger, "2", "1")
    expect(tagger.locator(".qa-count")).to_contain_text("all 2 checked")


def test_a_sentence_lights_its_evidence_in_the_report(browser):
    page = browser.new_page(viewport=LAPTOP, offline=True)
    page.goto(qa.report(qa.grounding(lighthouse(LOG["answer"], passages=LOG["passages"]))).as_uri())
    page.get_by_label("Search").fill("hover")
    expect(page.locator(".qa-card")).to_have_count(0)
    page.get_by_label("Search").fill("")
    expect(page.locator(".qa-card .qa-doubtful").first).to_contain_text("Goats grew potatoes from $5")
    follow_the_evidence(page, page.locator(".qa-card"))
    page.close()
