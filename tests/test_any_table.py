"""Each thing that takes a results table gives a sound finding on every sort of table, or says what it needs."""

import html

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.helpers import Matcher


def scores(rows):
    table = qa.scores(rows)
    metric, column = ("judged", "grounded") if roles.is_by_grounding(rows) else ("em", "em")
    assert table[metric].to_dict() == pytest.approx(rows.groupby("model")[column].mean().to_dict())
    assert qa.to_latex(table).count(r"\\") == 1 + rows["model"].nunique()


def kind_shares(rows):
    table = qa.kind_shares(rows)
    assert table["n"].groupby("kind").sum().to_dict() == roles.losses(rows)["kind"].value_counts().to_dict()
    assert qa.plot_intervals(table).axes


def worst_slices(rows):
    assert qa.worst_slices(rows).empty  # 30 questions are too few to show one


def sample(rows):
    drawn = qa.sample_losses(rows, 3)
    assert len(drawn) == 3 * rows["model"].nunique() and len(roles.to_review(drawn)) == len(drawn)
    assert all(asked in html.unescape(qa.show(drawn)._repr_html_()) for asked in drawn["question"])


def judge(rows):
    judged = qa.judge(rows)
    assert roles.is_right(judged)[rows["em"].eq(1).fillna(False)].all()
    assert (roles.is_scored(judged) == roles.has_gold(rows)).all()


def leaderboard(rows):
    assert set(qa.leaderboard(rows).index) == set(rows["model"])
    assert set(qa.unsolved(rows)["id"]) == set(rows["id"][roles.verdicts(rows) == roles.WRONG]) - set(
        rows["id"][roles.is_right(rows)]
    )


def suspect_golds(rows):
    suspects = qa.suspect_golds(rows)
    assert suspects["id"].is_unique and suspects["answers"].notna().all()


def tagger(rows):
    drawn = qa.sample_losses(rows, 3)
    panel = shown(qa.Tagger(drawn, "tags.db", pool=rows))
    panel.act("tag", position=0, category="knowledge")
    assert qa.TagStore().to_frame()[["id", "category"]].values.tolist() == [[drawn["id"].iloc[0], "knowledge"]]
    assert qa.category_shares(rows, qa.TagStore())["n"].sum() == 1


def checker(rows):
    panel = shown(qa.Tagger(qa.sample_to_check(rows, 3), "tags.db", check=True))
    panel.act("tag", position=0, category=panel.state["categories"][0]["name"])
    assert qa.corrected_score(rows, qa.TagStore())["n"].sum() == 1


def explorer(rows):
    view = qa.Explorer(rows, tags="tags.db")
    assert shown(view).state["bars"] and "30 questions" in repr(view)


def report(rows):
    page = html.unescape(qa.report(rows, tags=qa.TagStore(), model=Matcher()).read_text("utf-8"))
    first = rows[rows["model"] == rows["model"].iloc[0]]
    assert first["model"].iloc[0] in page and qa.sample_losses(first, 1)["question"].item() in page


def compare(rows):
    counts = qa.compare(rows, rows).counts
    assert counts["fixed"] == counts["broken"] == 0 and counts.sum() == 30


def attention(rows):
    assert shown(qa.AttentionView(Matcher(), rows)).state["id"] == rows["id"].iloc[0]
    state = shown(qa.AttentionView([None, lambda question, context: context[:9]], rows)).state
    assert len(state.get("sides", ())) == 2 or "needs a passage" in state["problem"]


def entropy(rows):
    table = qa.attention_entropy(Matcher(), rows.head(2))
    assert table.shape == (2, 2) and ((table >= 0) & (table <= 1 + 1e-9)).all(axis=None)


def what_if(rows):
    view = qa.WhatIf(lambda question, context: question, rows.iloc[0])
    shown(view).act("edit", question="Why?")
    assert view.results["prediction"].tolist() == ["Why?"]


def challenge_set(rows):
    assert qa.add_to_challenge_set(rows.head(2)) == 2
    assert qa.load_dataset("challenge.jsonl")["answers"].tolist() == rows["answers"].head(2).tolist()


def stage_shares(rows):
    table, wrong = qa.stage_shares(rows), rows[roles.verdicts(rows) == roles.WRONG]
    known = table["n"] - table.get("undecided", 0)
    assert known[known > 0].to_dict() == wrong["stage"].value_counts().to_dict()


def saving(rows):
    for name in ("saved.parquet", "saved.jsonl"):
        back = qa.load_results(qa.save_results(rows, name))
        assert roles.verdicts(back).tolist() == roles.verdicts(rows).tolist()
        assert back["answers"].tolist() == rows["answers"].tolist()


USES = [
    *(scores, kind_shares, worst_slices, sample, judge, leaderboard, suspect_golds, tagger, checker, explorer),
    *(report, compare, attention, entropy, what_if, challenge_set, stage_shares, saving),
]
NO_RETRIEVAL = {stage_shares: "no retrieved passages"}
NO_PASSAGE = NO_RETRIEVAL | {attention: "passage", entropy: "passage"}
NEED_GOLDS = (scores, kind_shares, worst_slices, judge, leaderboard, suspect_golds, compare, challenge_set)
REFUSALS = {
    "no passages": NO_PASSAGE,
    "judged": NO_PASSAGE,
    "retrieval": {},
    "undecided": {},
    "retriever alone": {leaderboard: "no answers"},
    "through pandas": {},
    "stack": {compare: "model|system"},
    "repeats": NO_RETRIEVAL,
    "some golds": {},
    "no golds": NO_RETRIEVAL | dict.fromkeys(NEED_GOLDS, "gold"),
    "grounded, in a stack": {compare: "model|system"},
    "flags": NO_RETRIEVAL | dict.fromkeys((judge, suspect_golds, challenge_set), "gold"),
}


def shown(view):
    assert view._panel.state["error"] == ""
    return view._panel


@pytest.fixture(scope="module")
def tables(starter):
    data = starter.head(30)
    written = qa.evaluate(data[["id", "question", "answers"]], qa.load_system("starter/smollm2"))
    passages = [[data["context"][0], right][: 1 + at % 2] for at, right in enumerate(data["context"])]
    retrieved = qa.evaluate(data.assign(passages=passages), name="retriever")
    blamed, plain = qa.blame(qa.evaluate(retrieved, Matcher()), Matcher()), qa.evaluate(data, Matcher("plain"))
    some_golds = data[["id", "question"]].assign(
        answers=[*data["answers"][:20], *[None] * 10],
        gold_passages=[[right, data["context"][29]] for right in data["context"]],
        passages=passages,
    )

    def chat(question, context):
        return written.set_index("question")["prediction"][question]

    return {
        "no passages": written,
        "judged": qa.judge(written),
        "retrieval": blamed,
        "undecided": qa.judge(blamed.assign(ok=[True, False, None] * 10), using="ok"),
        "retriever alone": retrieved,
        "through pandas": qa.judge(blamed).convert_dtypes(),
        "stack": pd.concat([blamed, plain]),
        "repeats": pd.concat([plain.assign(sample=0), qa.evaluate(data, lambda _: "x", name="plain").assign(sample=1)]),
        "some golds": qa.evaluate(some_golds, Matcher()),
        "no golds": qa.evaluate(data[["id", "context", "question"]], Matcher()),
        "grounded, in a stack": pd.concat([qa.grounding(qa.evaluate(retrieved, chat)), plain]).convert_dtypes(),
        "flags": qa.grounding(qa.evaluate(data[["id", "context", "question"]], qa.load_system("starter/smollm2"))),
    }


@pytest.mark.parametrize("use", USES, ids=lambda use: use.__name__)
@pytest.mark.parametrize("sort", REFUSALS)
def test_it_gives_a_sound_finding_or_says_what_it_needs(tables, sort, use):
    rows = tables[sort].copy()
    if cause := REFUSALS[sort].get(use):
        with pytest.raises(qa.InputError, match=cause):
            use(rows)
    else:
        use(rows)
    pd.testing.assert_frame_equal(rows, tables[sort])
