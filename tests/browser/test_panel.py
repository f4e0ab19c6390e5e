"""The frame that the four widgets share."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import LAPTOP

ROWS = 'rows = qa.evaluate([question("Ada built it. Rain fell.", "Ada", id=id, question=f"Who built it in 184{id}?") for id in "12"], Matcher())\n'
WIDGETS = {
    "tagger": 'qa.Tagger(rows, qa.TagStore("shortcuts.db"))',
    "attention": 'qa.AttentionView([Matcher(), Matcher("faint", 0.5)], rows)',
    "explorer": "qa.Explorer(rows)",
    "what-if": "qa.WhatIf(lambda question, context: 'Ada', rows.iloc[0])",
}
# To the notebook, these make a cell raw, cut it, insert one, restart the kernel, and go to another cell.
SHORTCUTS = ["r", "x", "a", "0", "0", "ArrowDown", "ArrowUp"]
CONTROLS = ":is(button, input, select, textarea, summary, [tabindex='0']):visible:not(:disabled)"
RECORD_COMMANDS = """() => {
  if (!window.commands) jupyterapp.commands.commandExecuted.connect((_, { id }) => window.commands.push(id));
  window.commands = [];
}"""


@pytest.mark.parametrize("name", WIDGETS)
def test_every_control_keeps_the_notebooks_shortcuts_out_until_escape(run, name):
    notebook = run(ROWS + WIDGETS[name], "'the next cell'")
    page, widget = notebook.page, notebook.page.locator(f".qa-{name}")
    expect(widget).to_have_attribute("aria-busy", "false")
    widget.evaluate("root => root.querySelectorAll('details').forEach((details) => (details.open = true))")
    page.evaluate(RECORD_COMMANDS)
    with notebook.busy():  # so that no reply replaces a control before its turn
        controls = widget.locator(CONTROLS).element_handles()
        assert len(controls) >= 5
        for control in controls:
            control.focus()
            for key in SHORTCUTS:
                page.keyboard.press(key)
            assert widget.evaluate("root => root.contains(document.activeElement)")
    expect(widget).to_have_attribute("aria-busy", "false")
    assert page.evaluate("window.commands") == []

    widget.focus()
    page.keyboard.press("Escape")
    page.keyboard.press("b")
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(4)
    assert "notebook:insert-cell-below" in page.evaluate("window.commands")


def test_an_error_is_seen_from_the_foot_of_a_tall_widget_and_outlasts_a_queued_reply(run):
    notebook = run('qa.Explorer(qa.evaluate("starter", Matcher()))', viewport=LAPTOP)
    explorer = notebook.page.locator(".qa-explorer")
    with notebook.busy():
        explorer.get_by_label("Query").fill("colour >")
        explorer.get_by_label("Query").press("Enter")
        explorer.get_by_role("button", name="Next").click()
    expect(explorer).to_contain_text("4–6 of")
    explorer.evaluate("root => root.scrollIntoView({ block: 'end' })")
    expect(explorer.get_by_role("alert")).to_contain_text("colour >")
    expect(explorer.get_by_role("alert")).to_be_in_viewport(ratio=1)
    explorer.get_by_role("button", name="Dismiss").click()
    expect(explorer.get_by_role("alert")).to_have_count(0)
    expect(explorer).to_be_focused()
