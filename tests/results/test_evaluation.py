import pandas as pd
import pytest

import qa_lab as qa
from tests.helpers import judged, python, question

FOX = "A quick red fox ran off. The red barn stayed."


@pytest.mark.parametrize(
    ("context", "golds", "prediction", "kind"),
    [
        (FOX, ["red fox"], "the Red Fox", "correct"),
        ("In 1914–18 it ran.", ["1914–18"], "1914-18", "format"),
        ("A well-known fox", ["well-known"], "well known", "format"),
        ("A café", ["café"], "cafe\u0301", "format"),
        (FOX, ["red fox"], "quick red fox", "too_long"),
        (FOX, ["red fox"], "red", "too_short"),
        (FOX, ["red fox"], "fox ran", "shifted"),
        (FOX, ["red fox"], "FOX  RAN", "shifted"),
        (FOX, ["red fox"], "ran off", "same_sentence"),
        (FOX, ["red fox"], "red barn", "other_sentence"),
        (FOX, ["red fox", "barn"], "red barn", "too_long"),
        (FOX, ["quick red fox ran", "fox"], "red fox ran", "too_short"),
        (FOX, ["red fox"], "a wolf", "not_in_passage"),
        (FOX, ["red fox"], " ", "missing"),
        (FOX, [], "fox", "should_abstain"),
        (FOX, [], "", "correct"),
        ("他住在北京市中心。她在上海。", ["北京市"], "北京", "too_short"),
        ("他住在北京市中心。她在上海。", ["北京市"], "中心", "same_sentence"),
        ("他住在北京市中心。她在上海。", ["北京市"], "上海", "other_sentence"),
        ("ولد في مدينة القاهرة. عاش في دمشق.", ["القاهرة"], "مدينة القاهرة", "too_long"),
        ("ولد في مدينة القاهرة. عاش في دمشق.", ["القاهرة"], "دمشق", "other_sentence"),
    ],
)
def test_kinds(context, golds, prediction, kind):
    assert judged(context, golds, prediction).kind == kind


def test_a_loss_to_unicode_form_alone_is_pointed_out(capsys):
    judged("A café", ["café"], "cafe\u0301")
    assert "NFD): 1 answer (q)" in capsys.readouterr().err


def test_abstaining_on_an_answerable_question():
    assert judged(FOX, ["fox"], "", rules="2.0").kind == "should_answer"


def test_a_models_offset_beats_inference():
    given, inferred = judged(FOX, ["red fox"], "red", at=29), judged(FOX, ["red fox"], "red", at=3)
    assert (given.kind, given.prediction_start, given.position_inferred) == ("other_sentence", 29, False)
    assert (inferred.kind, inferred.prediction_start, inferred.position_inferred) == ("too_short", 8, True)


def test_features():
    context = "The bridge opened in 1932. Crowds crossed the old stone bridge on foot."
    row = judged(context, ["1932", "in 1932"], "foot", question="When did crowds first cross the stone bridge?")
    expected = {
        "question_type": "when",
        "answer_type": "date",
        "answer_words": 1,
        "passage_words": 13,
        "overlap": 0.2,
        "rival_sentence": True,
        "golds_disagree": True,
    }
    assert row[list(expected)].to_dict() == expected
    assert row.answer_position == pytest.approx(21 / len(context))


def test_extra_columns_come_through_even_if_their_name_is_taken():
    row = judged(FOX, ["fox"], "fox", kind="animal", level=3)
    assert (row.kind, row.data_kind, row.level) == ("correct", "animal", 3)


def test_results_can_be_given_as_the_questions(results):
    again = qa.evaluate(qa.compare(results, results).rows.tail(5), lambda question, context: context[:3])
    assert list(again.columns) == list(results.columns) and set(again["model"]) == {"<lambda>"}


def test_a_function_that_raises_names_the_question():
    with pytest.raises(qa.InputError, match=r"question q \('Which\?'\): ZeroDivisionError"):
        qa.evaluate([question(FOX, "fox")], lambda question, context: 1 / 0)


@pytest.mark.parametrize("save", [None, "saved.jsonl"])
def test_an_interrupted_evaluation_keeps_its_work_and_goes_on(starter, home, save):
    calls, data = [], starter.head(10)

    def model(question, context):
        calls.append(question)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return qa.Answer("", context[4:9], 4, 0.25, [("x", 0.1)], 0.5)

    with pytest.raises(KeyboardInterrupt):
        qa.evaluate(data, model, save=save)
    (saved,) = home.glob("*.jsonl")
    saved.write_bytes(saved.read_bytes() + b'{"id": "half a li')
    resumed = qa.evaluate(data, model, save=saved)
    assert len(calls) == 11
    pd.testing.assert_frame_equal(resumed, qa.evaluate(data, model))
    pd.testing.assert_frame_equal(resumed, qa.evaluate(data, saved, name="model"))
    with pytest.raises(qa.InputError, match="they are model's"):
        qa.evaluate(data, model, name="other", save=saved)


def test_save_never_touches_an_unrelated_file(starter, home):
    (home / "notes.txt").write_text("my notes")
    with pytest.raises(qa.InputError, match="doesn't hold saved answers"):
        qa.evaluate(starter, lambda *_: "", save="notes.txt")
    assert (home / "notes.txt").read_text() == "my notes"


def test_samples_are_seeded_losses_that_grow_without_changing(results):
    sample = qa.sample_losses(results, n=25, seed=0)
    assert len(sample) == 25 and not sample["em"].any()
    larger = qa.sample_losses(results[::-1], n=40, seed=0)
    assert larger.head(25)[results.columns].equals(sample[results.columns])
    assert not qa.sample_losses(results, seed=1).equals(sample)


def test_analysing_predictions_never_imports_tensorflow():
    code = """
import sys, qa_lab as qa
results = qa.evaluate("starter", {"voyager-1-1": "Triton"})
qa.worst_slices(results), qa.compare(results, results), qa.Tagger(results, qa.TagStore()), qa.Explorer(results), qa.report
print(sorted({"tensorflow", "keras", "torch"} & set(sys.modules)))
"""
    assert python(code).stdout.strip() == "[]"


@pytest.mark.parametrize(
    "options",
    [
        {"no_answer": "mistyped.json"},
        {"no_answer": {"other": 0.5}},
        {"threshold": "high"},
        {"refusals": [3]},
        {"workers": 0},
        {"save": "."},
        {"name": 3},
        {"rules": "german"},
    ],
    ids=str,
)
def test_every_option_is_checked_before_the_first_call(options):
    with pytest.raises(qa.InputError):
        qa.evaluate([question(FOX, "fox")], lambda *_: pytest.fail("the model ran"), **options)


def test_a_threshold_with_nothing_to_act_on_loses_no_run():
    assert qa.evaluate([question(FOX, "fox")], lambda *_: "fox", threshold=0.5)["em"][0] == 1
