"""Several answers to one question are one question's worth of evidence."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.stats.gate import Gate
from tests.stats.tables import repeated, sampled

RIGHT, WRONG = "Oslo", "Rome"


def tries(*counts, of=10, name="mine"):
    """Results in which each question is right so many times."""
    return sampled([[RIGHT] * right + [WRONG] * (of - right) for right in counts], name)


def test_an_interval_has_its_true_width():
    random = np.random.default_rng(0)
    table = qa.scores(pd.concat(repeated(random, 60).assign(model=str(trial)) for trial in range(300)))
    assert 0.925 < (table["em_low"].le(0.6) & table["em_high"].ge(0.6)).mean() < 0.99
    assert (table["em_high"] - table["em_low"]).mean() == pytest.approx(2 * 1.96 * table["em"].std(), rel=0.1)
    assert table[["n", "questions"]].iloc[0].tolist() == [600, 60]


def test_an_interval_holds_on_few_questions_that_are_nearly_always_right():
    random = np.random.default_rng(0)
    table = qa.scores(pd.concat(repeated(random, 50, accuracy=0.97).assign(model=str(trial)) for trial in range(200)))
    assert (table["em_low"].le(0.97) & table["em_high"].ge(0.97)).mean() > 0.95


@pytest.mark.parametrize("per_passage", [1, 5])
def test_a_random_column_is_no_slice(per_passage):
    random, found, moved = np.random.default_rng(0), 0, 0
    for _ in range(15):
        before, after = (repeated(random, per_passage=per_passage) for _ in range(2))
        found += len(qa.worst_slices(before)) > 0
        moved += len(qa.compare(before, after).slices) > 0
    assert found <= 1 and moved <= 1


def test_a_real_slice_is_found_if_it_has_enough_questions():
    before = repeated(np.random.default_rng(0))
    for questions, expected in [(40, ["colour == 'black'"]), (19, [])]:
        planted = before["id"] < questions
        after = before.assign(colour=before["colour"].mask(planted, "black"))
        after.loc[planted, ["em", "f1"]] = 0.0
        assert qa.worst_slices(after).index.tolist() == expected == qa.compare(before, after).slices.index.tolist()


def test_a_question_counts_once_however_often_it_was_asked():
    rows = sampled([[RIGHT], [RIGHT], [RIGHT], [WRONG] * 9])
    assert (
        qa.scores(rows)["em"].item() == qa.leaderboard(rows)["em"].item() == qa.pass_at_k(rows)["pass_at_k"][1] == 0.75
    )


def test_steadiness_has_a_row_for_each_system_and_question():
    table = qa.steadiness(pd.concat([tries(10, 3, 0), tries(2, of=2, name="other")]))
    assert table[["model", "id", "samples", "right", "steadiness", "prediction"]].to_numpy().tolist() == [
        ["mine", "0", 10, 10, "always", RIGHT],
        ["mine", "1", 10, 3, "sometimes", WRONG],
        ["mine", "2", 10, 0, "never", WRONG],
        ["other", "0", 2, 2, "always", RIGHT],
    ]
    assert qa.steadiness(tries(1, of=2).assign(right="mine"))[["right", "data_right"]].iloc[0].tolist() == [1, "mine"]
    with pytest.raises(qa.InputError, match="one answer to each"):
        qa.steadiness(tries(1, 0, of=1))


def test_pass_at_k_is_the_mean_over_every_choice_of_samples():
    counts, table = (0, 1, 3, 5), qa.pass_at_k(tries(0, 1, 3, 5, of=5))
    for k in range(1, 6):
        choices = [choice for right in counts for choice in combinations(np.arange(5) < right, k)]
        expected = np.mean([(any(choice), all(choice)) for choice in choices], axis=0)
        assert table.loc[k, ["pass_at_k", "all_of_k"]].tolist() == pytest.approx(expected)
    assert (table["pass_at_k_low"] < table["pass_at_k"]).all() and table["n"].tolist() == [4] * 5


def test_samples_of_one_system_are_neither_fixed_nor_broken():
    rows = repeated(np.random.default_rng(0))
    halves = qa.compare(rows.query("sample < 5"), rows.query("sample >= 5").assign(model="again"))
    assert halves.counts[["fixed", "broken"]].sum() <= 1 and halves.counts["unsteady"] > 50
    assert (
        len(halves.rows) == 250 and halves.difference["change_low"]["em"] < 0 < halves.difference["change_high"]["em"]
    )
    single = qa.compare(rows.query("sample == 0"), rows.query("sample == 1")).counts
    assert single[["fixed", "broken"]].tolist() == [0, 0] and single["unsteady"] > 10


def test_a_clear_change_is_fixed_or_broken_and_its_answers_show_it():
    comparison = qa.compare(tries(0, 10, 10, 10, 0, 6), tries(10, 2, 9, 10, 0, 4, name="new"))
    assert comparison.rows["outcome"].tolist() == [
        "fixed",
        "broken",
        "unsteady",
        "both_right",
        "both_wrong",
        "unsteady",
    ]
    assert comparison.rows[["before_prediction", "prediction"]][:2].to_numpy().tolist() == [
        [WRONG, RIGHT],
        [RIGHT, WRONG],
    ]
    assert comparison.rows[["before_sample", "sample"]].iloc[1].tolist() == [0, 2]
    assert comparison.difference.loc["em", ["before", "after"]].tolist() == pytest.approx([36 / 60, 35 / 60])


def test_the_gate_counts_questions():
    gate = Gate(tries(2, 2, 2, of=2), tries(0, 1, 2, of=2), max_broken=0, max_drop=None)
    printed = json.loads(gate.as_json())
    assert [printed[key] for key in ("passed", "total", "broken", "unsteady")] == [False, 3, 1, 1]
    assert not Gate(tries(2, 1, of=2), tries(1, 2, of=2), max_broken=0, max_drop=0).failures


def test_many_samples_dont_make_a_small_gap_real():
    board = qa.leaderboard([tries(*[10] * 11, *[0] * 9), tries(*[10] * 9, *[0] * 11, name="other")])
    assert board[["rank", "n", "questions"]].to_numpy().tolist() == [[1, 200, 20]] * 2


def test_a_question_is_unsolved_if_no_sample_is_right_and_suspect_if_systems_agree():
    systems = [tries(0, 1, 10), tries(0, 0, 6, name="other")]
    assert qa.unsolved(systems)["id"].tolist() == ["0"]
    assert sorted(qa.suspect_golds(systems)["id"]) == ["0", "1"] and qa.suspect_golds(systems[0]).empty


def test_the_worst_adversarial_version_keeps_all_its_samples():
    rows = tries(4, 3, 1, of=4)
    before, after, _ = qa.split_adversarial(rows.assign(id=rows["id"].map({"0": "a", "1": "a-1", "2": "a-2"})))
    assert qa.compare(before, after).difference.loc["em", ["before", "after"]].tolist() == [1, 0.25]


def test_repeats_dont_narrow_a_thresholds_interval():
    once, often = (tries(*[of, 0] * 20, of=of).assign(no_answer=0.5) for of in (1, 5))
    columns = ["score", "score_low", "score_high"]
    assert qa.best_threshold(often)[columns].to_numpy() == pytest.approx(qa.best_threshold(once)[columns].to_numpy())


@pytest.mark.slow
def test_a_chat_models_real_samples(real_data):
    rows = qa.judge(qa.evaluate(real_data / "repeats/sac3-nq.jsonl.gz"))
    found, halves = qa.scores(rows).iloc[0], qa.compare(rows.query("sample < 5"), rows.query("sample >= 5"))
    error = rows.groupby("id")["judge_correct"].mean().sem()
    assert found["judged_high"] - found["judged_low"] == pytest.approx(2 * 1.96 * error, rel=0.05)
    assert halves.counts[["fixed", "broken"]].sum() == 0
    assert halves.counts["unsteady"] == qa.steadiness(rows)["steadiness"].eq("sometimes").sum() > 50
