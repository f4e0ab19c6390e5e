import numpy as np
import pytest

import qa_lab as qa
from tests.helpers import question


def answered(golds, texts, no_answer):
    data = [question(f"red fox {at}", gold, id=str(at)) for at, gold in enumerate(golds)]
    predictions = [
        {"id": str(at), "prediction": text, "no_answer": score, "confidence": 1 - score}
        for at, (text, score) in enumerate(zip(texts, no_answer, strict=True))
    ]
    return qa.evaluate(data, predictions)


def test_an_abstention_is_not_an_answer():
    results = answered(["red", "fox", [], "red"], ["red", "red", "", ""], [0.25, 0.5, 0.0, 0.75])
    assert qa.no_answer_curve(results)["answered"].to_dict() == {-np.inf: 0, 0: 0, 0.25: 0.25, 0.5: 0.5, 0.75: 0.5}
    assert qa.coverage(results)["em"].to_dict() == {0.25: 1, 0.5: 0.5}


def test_a_question_with_no_prediction_stays_in_the_denominator():
    results = answered(["red", "red"], ["red", ""], [0.5, 0.5])
    results.loc[1, ["confidence", "no_answer"]] = np.nan
    assert qa.coverage(results).index.tolist() == [0.5]
    assert qa.no_answer_curve(results).iloc[-1].tolist() == [0.5, 0.5, 0.5]


def test_a_threshold_that_separates_is_found_and_holds_on_new_questions():
    best = qa.best_threshold(answered(["red", []] * 50, ["red"] * 100, [0.25, 0.75] * 50)).iloc[0]
    assert best[["threshold", "answered", "default", "score", "change"]].tolist() == [0.25, 0.5, 0.5, 1, 0.5]
    assert best.change_low > 0


def test_a_useless_score_promises_a_gain_that_cross_validation_takes_back():
    results, random = answered(["red", []] * 50, ["red"] * 100, [0] * 100), np.random.default_rng(0)
    trials = [qa.best_threshold(results.assign(no_answer=random.random(100))).iloc[0] for _ in range(15)]
    assert np.mean([best.promised for best in trials]) > 0.525
    assert np.mean([best.score for best in trials]) < 0.505


def test_folds_keep_a_passage_whole_whatever_the_order_of_the_rows():
    results = answered(["red", []] * 20, ["red"] * 40, np.random.default_rng(0).random(40))
    assert qa.best_threshold(results[::-1])["score"].tolist() == qa.best_threshold(results)["score"].tolist()
    with pytest.raises(qa.InputError, match="two or more passages"):
        qa.best_threshold(results.assign(context="red fox"))
