import pytest

import qa_lab as qa
from tests.helpers import judged, question

FOX = "A quick red fox ran off. The red barn stayed."


@pytest.mark.parametrize(
    ("context", "golds", "prediction", "kind"),
    [
        (FOX, ["red fox"], "According to the passage, the answer is red fox.", "contains_gold"),
        (FOX, ["fox"], "It is the “Fox’s” doing", "contains_gold"),
        (FOX, ["fox"], "It was the foxglove", "not_in_passage"),
        ("It took 5 days.", ["5"], "It was 3.5 weeks", "not_in_passage"),
        ("他住在北京市中心。", ["北京"], "答案是北京。", "contains_gold"),
        (FOX, ["fox"], "Sorry, I don’t know.", "refusal"),
        (FOX, ["fox"], "Unanswerable", "refusal"),
        (FOX, ["fox"], "I am not sure, but probably the fox", "contains_gold"),
        (FOX, [], "I don't know", "refusal"),
        (FOX, [], "a wolf", "should_abstain"),
        ("Is it? No.", ["No"], "There is no answer", "refusal"),
        ("The letter got no answer. It was lost.", ["lost"], "no answer", "other_sentence"),
        ("Norway is cold. Oslo is there.", ["No"], "Oslo", "gold_absent"),
        ("It opened in 1950.", ["5"], "1950", "gold_absent"),
        (FOX, ["wolf"], "barn", "gold_absent"),
        ("Norway is cold. Oslo is there.", ["Oslo"], "no", "not_in_passage"),
        ("They cannot go home.", ["go home"], "not go home", "too_long"),
        (FOX, ["quick red fox"], "It was a red fox", "part_of_gold"),
        (FOX, ["quick red fox"], "It was a red hen", "shares_words"),
        (FOX, ["fox"], "It was the barn, I think", "other_answer"),
        (FOX, ["fox"], "The quick red fox", "too_long"),
        ('He sang "Hey" twice.', ['"Hey"'], '"Hey" twice', "too_long"),
    ],
)
def test_kinds_of_written_answers_and_absent_golds(context, golds, prediction, kind):
    assert judged(context, golds, prediction).kind == kind


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        ("Ilsa Brandt built it.", "contains_gold"),
        ("The lighthouse was built by Brandt.", "part_of_gold"),
        ("Otto Brandt", "shares_words"),
        ("The lighthouse was built by Otto Lind.", "other_answer"),
    ],
)
def test_kinds_with_no_passage(prediction, kind):
    data = [{"id": "q", "question": "Who built the lighthouse?", "answers": ["Ilsa Brandt"]}]
    assert qa.evaluate(data, {"q": prediction})["kind"].item() == kind


@pytest.mark.parametrize("frame", ["{}.", "“{}”", "**{}**"])
def test_punctuation_around_a_prediction_leaves_its_kind(starter, results, frame):
    framed = qa.evaluate(starter, {row.id: frame.format(row.prediction) for row in results.itertuples()})
    same_score = framed["em"] == results["em"]
    assert same_score.sum() > 200 and framed["kind"][same_score].tolist() == results["kind"][same_score].tolist()


@pytest.mark.real_data
def test_a_full_stop_changes_no_kind_of_a_real_system(real_data):
    data = qa.load_dataset(real_data / "squad/dev-v1.1.json.gz").head(3000)
    plain = qa.evaluate(data, real_data / "predictions/v1.1-match-lstm.json")
    stopped = qa.evaluate(data, dict(zip(plain["id"], plain["prediction"] + ".", strict=True)))
    assert stopped["kind"].equals(plain["kind"]) and "not_in_passage" not in set(plain["kind"])


def test_the_user_can_add_refusals():
    data, answers = [question(FOX, "fox")], {"q": "Keine Ahnung!"}
    kinds = [qa.evaluate(data, answers, refusals=phrases)["kind"][0] for phrases in ([], ["keine ahnung"])]
    assert kinds == ["not_in_passage", "refusal"]


def test_of_thousands_of_occurrences_the_one_in_the_golds_sentence_is_taken():
    before = "Row 0 ends. " * 1500
    row = judged(f"{before}A fox saw 0 hens. {before}", "fox", "0")
    assert (row.kind, row.prediction_start) == ("same_sentence", len(before) + 10)


def test_wordy_answers_score_as_officially_and_point_to_the_judge(starter, capsys):
    data = starter.head(30)
    wordy = {row.id: f"According to the passage, the answer is {row.answers[0]}." for row in data.itertuples()}
    for questions in (data, data[["id", "question", "answers"]]):
        results = qa.evaluate(questions, wordy)
        assert results["em"].sum() == 0 and set(results["kind"]) == {"contains_gold"}
        assert "30 of the 30 losses contain a gold" in capsys.readouterr().err
