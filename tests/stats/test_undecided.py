"""An undecided answer may be right or wrong, so a finding must hold either way."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.stats.gate import Gate
from qa_lab.stats.printing import commonest_loss
from tests.stats.tables import marked, sampled, simulated, with_stages


def partly_judged(rows, undecided):
    """Exact match is the truth, and the judge keeps quiet about some of it."""
    correct = rows["em"].mask(undecided)
    verdicts = {"judge_score": correct, "judge_correct": correct, "judge_reason": "", "judged_by": "a judge"}
    return rows.assign(**verdicts, prediction=rows["model"], answers=[["gold"]] * len(rows))


def test_a_score_is_a_range_whose_interval_covers_both_ends():
    table = qa.scores(marked("rrrww?????"))
    line, wrong, right = table.iloc[0], *(qa.scores(marked("rrrww" + 5 * mark)).iloc[0] for mark in "wr")
    assert line[["n", "undecided", "judged", "judged_at_most"]].tolist() == [10, 5, 0.3, 0.8]
    assert (line.judged_low, line.judged_high) == (wrong.judged_low, right.judged_high)
    assert list(wrong.index[:5]) == ["n", "judged", "judged_low", "judged_high", "em"]
    for text in (qa.to_markdown(table), qa.to_latex(table)):
        assert f"30.0 to 80.0 ({100 * line.judged_low:.1f} to {100 * line.judged_high:.1f})" in text
        assert "most" not in text
    bars = [bar.get_segments()[0][:, 0].tolist() for bar in qa.plot_intervals(table).axes[0].collections]
    assert bars == [[line.judged_low, line.judged_high], [0.3, 0.8]]


def test_a_system_with_none_undecided_has_one_figure_beside_one_that_has_some():
    stack = pd.concat([marked("rw", "sure"), marked("w?", "unsure")])
    assert qa.scores(stack)[["undecided", "judged_at_most"]].values.tolist() == [[0, 0.5], [1, 0.5]]
    assert qa.kind_shares(stack)["undecided"].tolist() == [0, 1]


def test_shares_of_kinds_span_every_way_that_the_undecided_could_fall():
    kinds = ["refusal", "refusal", "other_answer", "shares_words", "shares_words", "other_answer"]
    table = qa.kind_shares(marked("www???").assign(kind=kinds))
    ways = [marked("www" + "".join(way)).assign(kind=kinds) for way in product("rw", repeat=3)]
    shares = pd.concat([qa.kind_shares(way)["share"] for way in ways], axis=1).fillna(0)
    assert table["share"].to_dict() == shares.min(axis=1).to_dict()
    assert table["share_at_most"].to_dict() == shares.max(axis=1).to_dict()
    assert table.loc["other_answer", ["n", "undecided"]].tolist() == [2, 1]


@pytest.mark.parametrize(("undecided", "effect"), [(1, "can't change"), (3, "could change")])
def test_the_commonest_loss_is_of_the_answers_known_to_be_wrong(undecided, effect):
    rows = marked("www" + "?" * undecided).assign(kind=["refusal"] * 2 + ["missing"] + ["shares_words"] * undecided)
    kinds, words = commonest_loss(rows)
    assert kinds == ["refusal"] and effect in words
    assert "3 answers known to be wrong, the commonest kind is refusal, with 2 (67%)" in words


def test_an_undecided_answer_is_under_the_stage_that_it_has_if_wrong():
    rows = with_stages(marked("ww???"), np.array([1, 0, 0, 0, 1], bool))
    table = qa.stage_shares(rows.assign(stage=["not_retrieved", "misread", "unknown", "unknown", "not_retrieved"]))
    assert table[["n", "undecided", "share", "share_at_most"]].T.to_dict("list") == {
        "not_retrieved": [2, 1, 1 / 4, 2 / 3],
        "misread": [3, 2, 1 / 3, 3 / 4],
    }


def test_a_slice_is_not_bad_for_being_undecided():
    rows = simulated(0, passages=200)[["id", "context", "question", "model", "kind", "colour", "em", "f1"]]
    is_red = rows["colour"].eq("red")
    for undecided in (is_red, is_red & rows["em"].eq(1), ~is_red & rows["em"].eq(0)):
        assert qa.worst_slices(partly_judged(rows, undecided), features="colour").empty
    rows = rows.assign(em=rows["em"].mask(is_red, 0))
    found = qa.worst_slices(partly_judged(rows, rows["id"] % 5 == 0), features="colour")
    assert found.index.tolist() == ["colour == 'red'"]
    assert found["judged_at_most"].item() == (rows["id"][is_red] % 5 == 0).mean()


def test_a_system_beats_another_only_however_the_undecided_fall():
    systems = {"good": "r" * 30 + "?" * 10, "unsure": "r" * 5 + "?" * 35, "bad": "w" * 30 + "?" * 10}
    tables = [marked(marks, name) for name, marks in systems.items()]
    assert qa.leaderboard(tables)["beats"].to_dict() == {"good": ["bad"], "unsure": [], "bad": []}
    assert qa.unsolved([marked("ww?r", "a"), marked("w?ww", "b")])["id"].tolist() == ["0"]


def test_nothing_is_fixed_or_broken_on_an_undecided_answer():
    comparison = qa.compare(marked("rrrwww???", "old"), marked("rw?rw?rw?", "new"))
    assert comparison.counts.to_dict() == {"fixed": 1, "broken": 1, "both_right": 1, "both_wrong": 1, "undecided": 5}
    line = comparison.difference.loc["judged"]
    assert line["before":"change_at_most"].tolist() == pytest.approx(np.array([1, 2, 1, 2, -1, 1]) / 3)
    assert "33.3% to 66.7% → 33.3% to 66.7%: -33.3 to +33.3 points" in repr(comparison)
    assert "| 33.3 to 66.7 | 33.3 to 66.7 | -33.3 to +33.3 (" in qa.to_markdown(comparison.difference)


def test_a_slice_has_not_moved_for_becoming_undecided():
    before = marked("r" * 60, "old").assign(title=["a"] * 30 + ["b"] * 30)
    for mark, moved in {"?": [], "w": ["title == 'a'"]}.items():
        after = marked(mark * 30 + "r" * 30, "new").assign(title=before["title"])
        assert qa.compare(before, after).slices.index.tolist() == moved


@pytest.mark.parametrize(
    ("before", "after", "broken", "drop"),
    [
        ("r", "?", True, True),
        ("w", "?", False, False),
        ("?", "r", False, False),
        ("?", "w", False, True),
        ("?", "?", False, True),
    ],
)
def test_the_gate_takes_the_worst_case(before, after, broken, drop):
    old, new = marked("r" + before, "old"), marked("r" + after, "new")
    assert (bool(Gate(old, new, 0, None).failures), bool(Gate(old, new, None, 0).failures)) == (broken, drop)


def test_the_gate_says_that_an_answer_is_undecided_and_not_that_it_is_wrong():
    gate = Gate(marked("rr", "old"), marked("r?", "new"), 0, 0)
    assert "may have fallen by up to 50 points" in gate.failures[1] and "after:  (undecided) new" in gate.as_text()
    found = json.loads(gate.as_json())
    assert found["broken_questions"][0]["undecided"] and found["judged"]["after_at_most"] == 100


def test_the_same_undecided_answer_on_both_sides_is_no_change():
    rows = marked("rw???")
    reworded = rows.assign(prediction="<think>Hm.</think> mine", final_answer="mine", final_answer_by="its marks")
    repeats = pd.concat([marked(marks, "a").assign(sample=at) for at, marks in enumerate(["r??", "?w?", "???"])])
    for before, after in [(rows, rows), (rows, reworded), (reworded, rows), (repeats, repeats)]:
        gate = Gate(before, after, 0, 0)
        assert not gate.failures and "change_at_most" not in gate.comparison.difference


def test_steadiness_and_pass_at_k():
    rows = pd.concat([marked(marks).assign(sample=at) for at, marks in enumerate(["rrwrw", "rw??w"])])
    assert qa.steadiness(rows)["steadiness"].tolist() == ["always", "sometimes", "undecided", "undecided", "never"]
    ends = qa.pass_at_k(rows).loc[2, ["pass_at_k", "pass_at_k_at_most", "all_of_k", "all_of_k_at_most"]]
    assert ends.tolist() == pytest.approx([3 / 5, 4 / 5, 1 / 5, 2 / 5])


def test_confidence_is_set_against_a_range():
    rows = marked("r??w").assign(confidence=[0.9, 0.9, 0.5, 0.1])
    ends = ["judged", "judged_at_most"]
    assert qa.calibration(rows, bins=1)[ends].values.tolist() == [[0.25, 0.75]]
    assert qa.coverage(rows)[ends].values.tolist() == [[0.5, 1], [1 / 3, 1], [0.25, 0.75]]
    assert "| 75.0 | 50.0 | 3 | 33.3 to 100.0 |" in qa.to_markdown(qa.coverage(rows))


def test_no_answer_is_withheld_for_being_undecided():
    rows = marked("rr??").assign(no_answer=[0.1, 0.2, 0.8, 0.9])
    best = qa.best_threshold(rows).iloc[0]
    assert best[["answered", "default", "default_at_most", "promised_at_most"]].tolist() == [1, 0.5, 1, 1]
    assert "As it answers now: 50.0% to 100.0%" in qa.plot_thresholds(rows).axes[0].get_legend_handles_labels()[1]


def test_answers_are_compared_by_their_final_part():
    outputs = [f"<think>{working}</think> Rome" for working in ("Oslo?", "Not Oslo.")]
    systems = [sampled([[output]], name) for output, name in zip(outputs, "ab", strict=True)]
    assert "2 of 2 systems answer “Rome”" in qa.suspect_golds(systems)["suspect_reason"].item()
    assert qa.steadiness(sampled([["lost", *outputs]]))["final_answer"].item() == "Rome"
    [case] = Gate(sampled([["Final answer: Oslo"]], "old"), systems[0], 0, None).broken
    assert (case["before"], case["after"]) == ("Oslo", "Rome")
    assert qa.runners_up(systems[0].assign(alternatives=[[("Final answer: Oslo", 0.1)]]))["share"].item() == 1
    rows = qa.compare(
        sampled([["Final answer: Oslo"], ["Final answer: Rome"]]), sampled([["Oslo"], ["Oslo"]], "b")
    ).rows
    assert rows["outcome"].tolist() == ["both_right", "fixed"]
    assert not [column for column in qa.Explorer(rows)._panel.state["columns"] if "final_answer" in column]


def test_the_gain_from_a_perfect_retriever_is_a_range():
    data = sampled([["Rome"]] * 2)[["id", "context", "question", "answers"]]
    results = qa.evaluate(data, lambda question: {"answer": "Rome", "passages": ["Elsewhere."]})
    blamed = qa.blame(results, lambda question, context: "Final answer: Oslo")
    assert blamed["alone_prediction"].tolist() == ["Oslo"] * 2
    gain = qa.retrieval_scores(blamed.assign(alone_correct=[1, np.nan])).iloc[-1]
    assert gain[["score", "score_at_most"]].tolist() == [0.5, 1]
