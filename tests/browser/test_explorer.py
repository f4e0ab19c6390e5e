import re

from playwright.sync_api import expect

from tests.browser.lab import LAPTOP


def test_the_explorer_leads_from_a_bar_to_the_tagger_and_attention(run, results):
    page = run(
        'qa.Explorer(qa.evaluate("starter", Matcher()), tags="explorer.db", model=Matcher())', viewport=LAPTOP
    ).page
    explorer = page.locator(".qa-explorer")
    explorer.get_by_label("Exact match by").select_option("answer_type")
    explorer.get_by_role("button", name=re.compile("^date")).click()
    expect(explorer.locator(".qa-summary")).to_contain_text(f"{results['answer_type'].eq('date').sum()} questions")
    query = explorer.get_by_label("Query")
    expect(query).to_have_value("answer_type == 'date'")
    query.clear()
    query.press_sequentially("colour >")
    query.press("Enter")
    expect(explorer.get_by_role("alert")).to_contain_text("neither a column nor a query")
    query.fill("id == 'voyager-1-1'")
    query.press("Enter")
    expect(explorer.locator(".qa-card")).to_have_count(1)
    explorer.get_by_role("button", name="See their heatmaps").click()
    expect(page.locator(".qa-attention .qa-passage .qa-gold")).to_have_text("Triton")

    explorer.get_by_role("button", name="Tag these").click()
    tagger = page.locator(".qa-tagger")
    expect(tagger).to_be_focused()
    expect(tagger.locator(".qa-question")).to_be_in_viewport()
    page.keyboard.press("1")
    expect(tagger.locator(".qa-count")).to_contain_text("all 1 tagged")
    page.mouse.move(0, 0)
    explorer.locator(".qa-card").hover()
    expect(explorer.locator(".qa-tag")).to_have_count(1)
    explorer.get_by_role("button", name=re.compile("^date")).click()
    expect(tagger.locator(".qa-title")).to_have_text("answer_type == 'date'")

    query.fill("overlap <")
    explorer.get_by_label("Exact match by").select_option("question_type")
    explorer.get_by_label("Losses only").uncheck()
    expect(explorer).to_have_attribute("aria-busy", "false")
    expect(query).to_have_value("overlap <")
    expect(explorer.get_by_role("alert")).to_have_count(0)
