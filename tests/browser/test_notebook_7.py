import pytest
from playwright.sync_api import expect

from tests.browser.lab import LAPTOP, Notebook, serve

SETUP = (
    'import qa_lab as qa\nfrom tests.helpers import Matcher\nrows = qa.sample_losses(qa.evaluate("starter", Matcher()))'
)
CELLS = [
    'qa.Tagger(rows, "tags.db")',
    "qa.AttentionView(Matcher(), rows)",
    "qa.Explorer(rows)",
    "qa.WhatIf(lambda question, context: context.split()[-1], rows.iloc[0])",
]


@pytest.mark.slow
def test_the_four_widgets_work_in_notebook_7(browser, tmp_path):
    with serve(tmp_path, "notebook") as server:
        notebook = Notebook.with_cells(browser, server, tmp_path, [SETUP, *CELLS], route="notebooks", viewport=LAPTOP)
        page = notebook.page
        for name, key, shown in [
            ("tagger", "1", "Loss 2 of 25"),
            ("attention", "n", "Example 2 of 25"),
            ("explorer", "ArrowRight", "4–6 of 25"),
        ]:
            widget = page.locator(f".qa-{name}")
            widget.get_by_role("button", name="Next").focus()
            notebook.press(widget, "x", key)  # to the notebook, X cuts the cell
            expect(widget).to_contain_text(shown)
        what_if = page.locator(".qa-what-if")
        what_if.get_by_label("Passage", exact=True).fill("It ends in Oslo")
        expect(what_if.locator(".qa-answer b")).to_have_text("Oslo")
        expect(page.get_by_text("This is a still")).to_be_hidden()
        assert [cell["cell_type"] for cell in notebook.cells()] == ["code"] * 5
        notebook.close()
