from functools import cache

import pytest

import qa_lab as qa
from benchmarks.adversarial import distractor_first, results_by_test
from qa_lab.models.checkpoint import shipped_models

pytestmark = pytest.mark.real_data
F1_FLOORS = {"baseline": 42.7, "s-bidaf": 57.5, "coattn-small": 57.4, "reader": 74, "transformer": 83}


@pytest.fixture(scope="module")
def evaluate(real_data):
    dev = cache(lambda version: qa.load_dataset(real_data / f"squad/dev-{version}.json.gz"))
    return cache(lambda name: qa.evaluate(dev(name[:4]), real_data / f"predictions/{name}.json"))


@pytest.mark.parametrize(
    ("name", "query", "em", "f1"),
    [
        ("v1.1-logistic-regression", "em >= 0", 40.141911, 50.981536),
        ("v1.1-match-lstm", "em >= 0", 67.634816, 76.755562),
        ("v1.1-bert-ensemble", "em >= 0", 86.206244, 92.195580),
        ("v2.0-bert", "em >= 0", 78.741683, 81.775281),
        ("v2.0-bert", "answerable", 74.105938, 80.181833),
        ("v2.0-bert", "not answerable", 83.364172, 83.364172),
    ],
)
def test_scores_equal_the_official_scripts(evaluate, name, query, em, f1):
    assert (100 * qa.scores(evaluate(name), [query])[["em", "f1"]].iloc[0]).round(6).tolist() == [em, f1]


def test_kinds_agree_with_an_independent_count(evaluate):
    """Where the prediction occurs once and there is one gold, the offsets alone settle the kind."""
    losses = evaluate("v1.1-match-lstm").query("em == 0 and kind != 'format'")
    compared = 0
    for row in losses.itertuples():
        if len(set(zip(row.answers, row.answer_starts, strict=True))) == 1 and row.context.count(row.prediction) == 1:
            predicted = set(range(start := row.context.index(row.prediction), start + len(row.prediction)))
            gold = set(range(row.answer_starts[0], row.answer_starts[0] + len(row.answers[0])))
            overlap = "too_long" if gold <= predicted else "too_short" if predicted <= gold else "shifted"
            assert row.kind in ([overlap] if gold & predicted else ["same_sentence", "other_sentence"]), row.id
            compared += 1
    assert compared > 1000


def test_match_lstms_kinds_are_as_published(evaluate):
    results = evaluate("v1.1-match-lstm")
    assert qa.kind_shares(results)["n"].to_dict() == {
        "format": 8,
        "too_long": 747,
        "too_short": 644,
        "shifted": 59,
        "same_sentence": 1031,
        "other_sentence": 932,
    }
    assert len(results.query("em == 0 and f1 > 0 and kind.str.endswith('sentence')")) == 279


def test_a_rival_sentence_draws_the_model_away(evaluate):
    results = evaluate("v1.1-match-lstm")
    rates = results["kind"].eq("other_sentence").groupby(results["rival_sentence"]).mean()
    assert rates.round(2).tolist() == [0.06, 0.35]


def test_the_finder_finds_nothing_in_shuffled_scores(evaluate):
    results = evaluate("v1.1-match-lstm")
    assert len(qa.worst_slices(results)) > 2
    for seed in range(5):
        assert qa.worst_slices(results.assign(em=results["em"].sample(frac=1, random_state=seed).to_numpy())).empty


def test_bert_against_match_lstm(evaluate):
    counts = qa.compare(evaluate("v1.1-match-lstm"), evaluate("v1.1-bert-ensemble")).counts
    assert (counts.fixed, counts.broken) == (2313, 350)


@pytest.mark.slow
def test_a_report_on_all_of_dev_is_under_5_mb(evaluate, s_bidaf, home):
    tables = [evaluate(f"v1.1-{name}") for name in ("match-lstm", "bert-ensemble", "logistic-regression")]
    assert qa.report(tables, home / "report.html", model=s_bidaf).stat().st_size < 5e6


@pytest.mark.parametrize(
    ("name", "questions"), [("mrqa-sample.jsonl.gz", 611), ("xquad.de.json.gz", 1190), ("xquad.zh.json.gz", 1190)]
)
def test_other_formats_and_scripts(real_data, name, questions):
    data = qa.load_dataset(real_data / "formats" / name)
    one_more = {row.id: row.context[row.answer_starts[0] :][: len(row.answers[0]) + 4] for row in data.itertuples()}
    kinds = qa.evaluate(data, one_more)["kind"]
    assert len(data) == questions and kinds.isin(["too_long", "correct", "format"]).mean() > 0.97


def test_the_adversarial_file_splits_as_published(real_data):
    split = qa.split_adversarial(qa.evaluate(real_data / "squad/addonesent.json.gz", lambda question, context: ""))
    assert list(map(len, split)) == [787, 787, 1000]


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_holds_its_recorded_score(real_data, name):
    dev, model = qa.load_dataset(real_data / "squad/dev-v1.1.json.gz"), qa.load_model(name)
    results = qa.evaluate(dev[:: len(dev) // 500].head(500), model)
    assert 100 * results["f1"].mean() == pytest.approx(model.record["dev_500"]["f1"], abs=0.3)
    assert model.record["dev"]["span"]["f1"] >= F1_FLOORS.get(name, 40)


def test_moving_the_distractor_keeps_the_golds_and_the_words(real_data):
    data = qa.load_dataset(real_data / "squad/addonesent.json.gz")
    moved = distractor_first(data)
    assert (moved["context"] != data["context"]).sum() == 787
    for old, new in zip(data["context"], moved.itertuples(), strict=True):
        assert sorted(old.split()) == sorted(new.context.split())
        assert all(map(new.context.startswith, new.answers, new.answer_starts))


@pytest.mark.slow
def test_the_robust_reader_resists_distractors_at_either_end(real_data):
    data = qa.load_dataset(real_data / "squad/addonesent.json.gz")
    plain, robust = (results_by_test(name, data) for name in ("reader", "reader-robust"))
    for place in ("last", "first"):
        assert robust[place]["f1"].mean() - plain[place]["f1"].mean() >= 0.08
    clean = qa.records()["f1"]
    assert clean["reader"] - clean["reader-robust"] <= 1.5
