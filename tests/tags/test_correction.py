import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.tags.correction import NEUTRAL, estimate, more_tags
from tests.tags.tagging import repeated, tag_all, without_golds


@pytest.fixture(scope="module")
def judged(results):
    """A judge that accepts every other loss. `truth` also accepts one in eight that it rejects."""
    at = np.arange(len(results))
    accepted = (results["em"] == 1) | (at % 2 == 0)
    verdicts = {"judge_score": 1.0 * accepted, "judge_correct": accepted, "judge_reason": "", "judged_by": "a judge"}
    return results.assign(**verdicts, truth=accepted | (at % 16 == 1))


def check_all(tags, rows):
    for _, row in rows.iterrows():
        tags.check(row, row["truth"], by="ada")


def test_with_every_loss_checked_it_is_the_persons_own_score(tags, judged):
    rows = judged.head(20)
    check_all(tags, rows.query("em == 0"))
    found = qa.corrected_score(rows, tags).loc["guess"]
    assert (found.score, found.judged) == (rows["truth"].mean(), rows["judge_correct"].mean())
    disagreements = qa.judge_agreement(rows, tags).disagreements
    assert disagreements["id"].tolist() and set(disagreements["id"]) == set(rows.query("truth != judge_correct")["id"])
    assert found.agreement == 1 - len(disagreements) / found.n


def test_a_judge_narrows_the_interval_and_none_is_needed(tags, judged, results):
    sample = qa.sample_to_check(judged, n=30)
    check_all(tags, sample)
    helped, alone = (qa.corrected_score(rows, tags).iloc[0] for rows in (judged, results))
    assert alone.score == pytest.approx(alone.em + (1 - alone.em) * sample["truth"].mean()) and "judged" not in alone
    assert alone.score_low < helped.score_low < judged["truth"].mean() < helped.score_high


def test_only_a_random_sample_counts(tags, judged, capsys):
    assert qa.corrected_score(judged, tags)["score"].isna().all() and "sample_to_check" in capsys.readouterr().err
    order = qa.sample_to_check(judged, n=60)
    check_all(tags, order.head(15).drop(order.index[4]))
    before = qa.corrected_score(judged, tags)
    tag_all(tags, judged.loc[order.index[15:20]], ["acceptable"] * 5)
    assert qa.corrected_score(judged, tags).equals(before) and before[["n", "skipped"]].iloc[0].tolist() == [14, 1]
    assert "no interval: 5 tags" in capsys.readouterr().err


def test_tags_on_only_what_the_judge_rejects_are_no_sample_of_all_the_losses(tags, judged, capsys):
    order = qa.sample_to_check(judged, n=30)
    strict = judged.assign(judge_correct=(judged["em"] == 1) | judged.index.isin(order.index[2::7]))
    tag_all(tags, qa.sample_losses(strict, n=20), ["attention"] * 20)
    assert qa.corrected_score(strict, tags)["n"].tolist() == [0] and "again" not in capsys.readouterr().err


def test_a_check_outranks_a_tag_and_a_note_whichever_came_last(tags, judged):
    rows = judged.query("em == 0").head(4)
    tags.check(rows.iloc[0], False, by="ada")
    tags.check(rows.iloc[1], True, by="ada")
    tag_all(tags, rows, ["acceptable", "bad_question", "boundary", "acceptable"])
    tags.note(rows.iloc[1], "the gold is out of date", by="ada")
    tags.rename_category("acceptable", "fair")
    assert qa.corrected_score(rows, tags)["score"].tolist() == [0.5]
    tags.rename_category("fair", "boundary")
    assert qa.corrected_score(rows, tags)["n"].tolist() == [0]


def test_a_tag_is_no_verdict_in_a_store_that_has_no_acceptable(judged):
    tags = qa.TagStore(categories={"stale": "Out of date"})
    tags.tag(qa.sample_to_check(judged, n=20), "stale")
    assert qa.corrected_score(judged, tags)["score"].isna().all()


def test_each_system_has_its_own_row(tags, judged):
    check_all(tags, qa.sample_to_check(judged, n=5))
    table = qa.corrected_score(pd.concat([judged, judged.assign(model="other")]), tags)
    assert table["n"].to_dict() == {"guess": 5, "other": 0} and table.columns.name == "checked by ada"


def test_with_no_golds_only_checks_make_a_score(tags):
    rows = without_golds()
    sample = qa.sample_to_check(rows, n=10)
    tag_all(tags, sample, ["knowledge"] * 10)
    assert qa.corrected_score(rows, tags)[["em", "score"]].isna().all(axis=None)
    check_all(tags, sample.assign(truth=[True] * 7 + [False] * 3))
    found = qa.corrected_score(rows, tags).iloc[0]
    assert (found.n, found.score) == (10, pytest.approx(0.7)) and np.isnan(found.em)


@pytest.mark.parametrize("n", [4, 40])
def test_a_check_that_also_covers_later_samples_adds_none_of_them_to_the_sample(tags, n, capsys):
    rows = repeated().assign(truth=lambda rows: rows["prediction"] != "Bo")
    check_all(tags, qa.sample_to_check(rows, n=n))
    found = qa.corrected_score(rows, tags).iloc[0]
    counted = qa.sample_to_check(rows, n=int(found.n))
    assert found.n == n and (found.skipped, found.questions) == (0, 30)
    assert "Not in a random sample" not in capsys.readouterr().err
    assert found.score == pytest.approx(1 / 6 + 5 / 6 * counted["truth"].mean())


def test_an_undecided_verdict_is_no_disagreement(tags, judged):
    sample = qa.sample_to_check(judged, n=10)
    check_all(tags, sample.assign(truth=sample["judge_correct"]))
    undecided = judged["judge_correct"].astype("boolean").mask(judged.index.isin(sample.index[:4]))
    assert qa.judge_agreement(judged.assign(judge_correct=undecided), tags)[:2] == (1, 6)


def leaving_undecided(rows, undecided):
    blanked = {name: rows[name].astype(float).mask(undecided) for name in ("judge_score", "judge_correct")}
    return rows.assign(**blanked)


def test_checks_of_the_undecided_close_the_range_and_leave_the_random_sample_as_it_is(tags, judged):
    # Most are undecided, and nothing else is accepted, so checks of just those look much like a sample with skips.
    rows = judged.head(150).assign(judge_score=lambda rows: rows["em"], judge_correct=lambda rows: rows["em"])
    rows = leaving_undecided(rows, rows["em"].eq(0) & (np.arange(150) % 6 > 0))
    undecided, sample = qa.sample_to_check(rows, undecided=True), qa.sample_to_check(rows, 20)
    assert set(undecided["id"]) == set(rows["id"][rows["judge_correct"].isna()])
    assert 0 < sample["judge_correct"].isna().sum() < 20
    check_all(tags, sample)
    before = qa.corrected_score(rows, tags).iloc[0]
    assert (before.undecided, before.judged) == (len(undecided), rows["em"].mean())
    assert before.judged_at_most == pytest.approx(before.judged + len(undecided) / 150)
    assert before.judged < before.with_checks < before.with_checks_at_most < before.judged_at_most

    check_all(tags, undecided)
    after = qa.corrected_score(rows, tags).iloc[0]
    assert (after.n, after.skipped) == (20, 0) and "with_checks_at_most" not in after
    assert after.with_checks == pytest.approx(before.judged + undecided["truth"].sum() / 150)
    assert after.score_low < rows["truth"].mean() < after.score_high
    assert after.score_high - after.score_low < before.score_high - before.score_low


def test_an_overruled_exact_match_is_checked_like_any_loss(tags, judged):
    rows = judged.query("em == 1").head(2).assign(judge_score=[1.0, 0.0], judge_correct=[True, False], truth=False)
    check_all(tags, qa.sample_to_check(rows))
    assert qa.corrected_score(rows, tags)[["n", "em", "score"]].values.tolist() == [[1, 1, 0.5]]


def simulated(random, n, judge_errs, per_passage=1, rows=600):
    right = (random.random(rows // per_passage) < 0.8).repeat(per_passage)
    judge = right ^ (random.random(rows) < judge_errs)
    sample = random.choice(rows, n, replace=False)
    return estimate(np.zeros(rows, bool), 1.0 * judge, np.arange(rows) // per_passage, sample, 1.0 * right[sample])


@pytest.mark.parametrize(("n", "judge_errs", "per_passage"), [(25, 0.05, 1), (100, 0.5, 1), (200, 0.05, 10)])
def test_the_interval_covers_the_truth(n, judge_errs, per_passage):
    random = np.random.default_rng(0)
    found = [simulated(random, n, judge_errs, per_passage) for _ in range(600)]
    assert np.mean([each.low <= 0.8 <= each.high for each in found]) >= 0.93
    assert np.mean([each.score for each in found]) == pytest.approx(0.8, abs=0.01)


def test_the_interval_covers_the_truth_when_right_answers_are_the_undecided_ones():
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        right, sample = random.random(600) < 0.6, random.choice(600, 50, replace=False)
        judge = np.where(random.random(600) < np.where(right, 0.7, 0.1), NEUTRAL, right)
        found = estimate(np.zeros(600, bool), judge, np.arange(600), sample, 1.0 * right[sample])
        covered.append(found.low <= 0.6 <= found.high)
    assert np.mean(covered) >= 0.93


def test_the_interval_covers_the_truth_when_samples_repeat_an_answer():
    """Each of 60 questions has ten samples, most of which are one answer. The person checks the first 50 drawn."""
    random, groups, covered = np.random.default_rng(0), np.arange(600) // 10, []
    for _ in range(600):
        answers = 3 * groups + random.choice(3, 600, p=[0.8, 0.1, 0.1])
        right, order = (random.random(180) < 0.7)[answers], random.permutation(600)
        sample = order[:50]
        found = estimate(np.zeros(600, bool), np.zeros(600), groups, sample, 1.0 * right[sample])
        covered.append(found.low <= 0.7 <= found.high)
    assert np.mean(covered) >= 0.93


def test_the_tags_asked_for_reach_about_the_margin():
    random = np.random.default_rng(0)
    first = simulated(random, 100, 0.2, rows=5000)
    later = simulated(random, 100 + more_tags(first, 100, 5000, 0.03), 0.2, rows=5000)
    assert (later.high - later.low) / 2 == pytest.approx(0.03, abs=0.005)
    assert more_tags(first, 100, 5000, 0.2) == 0 and np.isnan(more_tags(first, 100, 5000, 0.005))
