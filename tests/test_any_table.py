"""Each thing that takes a results table works on every sort of table, or says what it needs."""

import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import Matcher

USES = {
    "scores": lambda rows: qa.to_latex(qa.scores(rows, ["model", "answer_type"])),
    "kind_shares": lambda rows: qa.plot_intervals(qa.kind_shares(rows)),
    "worst_slices": qa.worst_slices,
    "sample": lambda rows: qa.show(qa.sample_losses(rows, 3))._repr_html_(),
    "judge": qa.judge,
    "leaderboard": lambda rows: (qa.leaderboard(rows), qa.unsolved(rows)),
    "suspect_golds": qa.suspect_golds,
    "tagger": lambda rows: drawn(qa.Tagger(qa.sample_losses(rows, 3), "tags.db", pool=rows)),
    "checker": lambda rows: drawn(qa.Tagger(qa.sample_to_check(rows, 3), "tags.db", check=True)),
    "shares": lambda rows: (qa.category_shares(rows, qa.TagStore()), qa.corrected_score(rows, qa.TagStore())),
    "explorer": lambda rows: drawn(qa.Explorer(rows, tags="tags.db")),
    "report": lambda rows: qa.report(rows, tags=qa.TagStore(), model=Matcher()),
    "compare": lambda rows: qa.show(qa.compare(rows, rows).rows)._repr_html_(),
    "attention": lambda rows: drawn(qa.AttentionView(Matcher(), rows)),
    "entropy": lambda rows: qa.attention_entropy(Matcher(), rows.head(2)),
    "what_if": lambda rows: drawn(qa.WhatIf(lambda question, context: "x", rows.iloc[0])),
    "challenge_set": lambda rows: qa.add_to_challenge_set(rows.head(2)) == len(qa.load_dataset("challenge.jsonl")),
    "stage_shares": qa.stage_shares,
}
NO_PASSAGE = {"attention": "passage", "entropy": "passage", "stage_shares": "no retrieved passages"}
REFUSALS = {
    "no passages": NO_PASSAGE,
    "judged": NO_PASSAGE,
    "retrieval": {},
    "retriever alone": {},
    "through pandas": {},
    "stack": {"compare": "model|system"},
}


def drawn(view):
    assert view._panel.state["error"] == ""
    return view


@pytest.fixture(scope="module")
def tables(starter):
    data = starter.head(30)
    written = qa.evaluate(data[["id", "question", "answers"]], qa.load_system("starter/smollm2"))
    passages = [[data["context"][0], right][: 1 + at % 2] for at, right in enumerate(data["context"])]
    retrieved = qa.evaluate(data.assign(passages=passages), name="retriever")
    blamed = qa.blame(qa.evaluate(retrieved, Matcher()), Matcher())
    return {
        "no passages": written,
        "judged": qa.judge(written),
        "retrieval": blamed,
        "retriever alone": retrieved,
        "through pandas": qa.judge(blamed).convert_dtypes(),
        "stack": pd.concat([blamed, qa.evaluate(data, Matcher("plain"))]),
    }


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("sort", REFUSALS)
def test_it_works_or_says_what_it_needs(tables, sort, use):
    rows = tables[sort].copy()
    if cause := REFUSALS[sort].get(use):
        with pytest.raises(qa.InputError, match=cause):
            USES[use](rows)
    else:
        assert USES[use](rows) is not False
    pd.testing.assert_frame_equal(rows, tables[sort])
