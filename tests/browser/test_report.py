import pytest
from playwright.sync_api import expect

import qa_lab as qa
from tests.helpers import AWKWARD, MARKUP, Matcher, awkward_results


@pytest.fixture
def open_report(browser, home):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))

    def open_report(*arguments, **options):
        page.goto(qa.report(*arguments, home / "report.html", **options).as_uri())
        expect(page.get_by_label("Filter")).to_be_visible()
        return page

    yield open_report
    assert not problems and not page.evaluate("window.ran")
    page.close()


def test_a_full_report_filters_and_shows_attention(open_report, results, starter):
    tags, other = qa.TagStore(), qa.evaluate(starter, Matcher())
    tags.tag(results.iloc[1], "boundary", note="a telling note")
    page = open_report([results, other], tags=tags, model=Matcher())
    expect(page.locator(".qa-findings")).to_contain_text(f"guess gets {results['em'].sum()} of 320 questions")
    expect(page.locator(".qa-findings")).to_contain_text("matcher is worse")
    expect(page.locator(".qa-card").first).to_contain_text("a telling note")
    page.locator(".qa-attention-fold summary").first.click()
    page.locator(".qa-side .qa-passage .qa-word").first.hover()
    expect(page.get_by_role("tooltip")).to_contain_text("start 0.000")
    page.get_by_role("listitem").filter(has_text="matcher is worse").get_by_role("link", name="breaks").click()
    expect(page.locator(".qa-card").first).to_be_in_viewport()
    expect(page.locator(".qa-matches")).to_have_text(f"{qa.compare(results, other).counts.broken} questions")
    page.get_by_label("Filter").select_option(label="All questions")
    page.get_by_label("Search").fill("voyager-1-1")
    expect(page.locator(".qa-card")).to_have_count(1)
    page.get_by_label("Search").fill("gold")
    texts = results["context"] + results["question"] + results["prediction"]
    expect(page.locator(".qa-matches")).to_contain_text(f"{texts.str.lower().str.contains('gold').sum()} found in")


def test_text_stays_text_and_marks_stay_in_place(open_report):
    rows, tags = awkward_results().assign(model=MARKUP), qa.TagStore()
    tags.add_category(MARKUP, MARKUP)
    tags.tag(rows.iloc[0], MARKUP, note=MARKUP, by=MARKUP)
    page = open_report(rows, tags=tags, model=Matcher(MARKUP))
    expect(page.locator("h1")).to_have_text(f"Why {MARKUP} fails")
    shown = {
        passage.text_content(): (
            passage.locator(".qa-gold").text_content(),
            passage.locator(".qa-prediction").text_content(),
        )
        for passage in page.locator(".qa-passage").all()
    }
    assert shown == {context.replace("\r", ""): (gold, prediction) for context, gold, prediction, _ in AWKWARD}


@pytest.mark.parametrize("row", [0, 2])
def test_a_single_untagged_question_is_shown(open_report, results, row):
    expect(open_report(results.iloc[[row]]).locator(".qa-card")).to_contain_text(results["question"][row])


def test_without_scripts_it_shows_a_few_examples_and_the_way_to_the_rest(browser, results):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(qa.report(results).as_uri())
        assert page.locator(".qa-card").count() == 3 and page.get_by_text("Trust HTML").is_visible()
