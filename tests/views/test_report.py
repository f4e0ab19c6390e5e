import qa_lab as qa
from qa_lab.views.report import examples as report_examples


def test_a_report_over_budget_keeps_losses_and_says_so(results, home, monkeypatch):
    monkeypatch.setattr(report_examples, "BUDGET_BYTES", 20_000)
    page = qa.report(results, home / "report.html").read_text("utf-8")
    assert "of the 320 questions, losses first" in page and '[["correct"' not in page
