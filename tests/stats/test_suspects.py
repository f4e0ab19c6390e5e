import pytest

import qa_lab as qa
from tests.helpers import question


@pytest.mark.parametrize(
    ("context", "gold", "start", "reason"),
    [
        ("It ended.", ".", 8, "the gold “.” is only punctuation"),
        ("In 1950, 5 left.", "5", 5, "the gold “5” is marked partway through “1950”"),
        ("Some 1,500 left.", "500", 7, "the gold “500” is marked partway through “1,500”"),
        ("Norway said no.", "No", 0, "the gold “No” is marked partway through “Norway”"),
        ("Built 1854–55.", "1854", 6, None),
        ("他住在北京市。", "北京", 3, None),
        ("Take vitamin A.", "A", 13, None),
    ],
)
def test_faults_that_need_no_system(context, gold, start, reason):
    rows = qa.suspect_golds([question(context, gold, start)])
    assert rows["suspect_reason"].tolist() == ([reason] if reason else [])


def test_a_repeated_question_is_suspect_only_with_other_golds_on_the_same_passage():
    cases = [("red fox", "red"), ("red fox", "fox"), ("big hen", "hen"), ("big hen", "hen")]
    rows = qa.suspect_golds(qa.load_dataset([question(*case, id=str(at)) for at, case in enumerate(cases)]))
    assert dict(zip(rows["id"], rows["suspect_reason"], strict=True)) == {
        "0": "question 1 is the same, with other golds: “fox”",
        "1": "question 0 is the same, with other golds: “red”",
    }


def test_systems_that_agree_against_the_gold_rank_it():
    data = [question(f"red fox hen {id_}", "red", id=id_) for id_ in "abcde"]
    said = {"weak": ["fox", "fox", "fox", "", "hen"], "fair": ["Fox.", "fox", "hen", "", "red"]}
    said["good"] = ["fox", "red", "c", "", "red"]
    tables = [qa.evaluate(data, dict(zip("abcde", texts, strict=True)), name=name) for name, texts in said.items()]
    rows = qa.suspect_golds(tables)
    assert rows[["id", "model"]].to_numpy().tolist() == [["a", "good"], ["b", "fair"]]
    assert rows["suspect_reason"][0] == "3 of 3 systems answer “fox”, which no gold matches"


@pytest.mark.parametrize(("passage", "suspects"), [("The red fox ran past the hen.", 1), ("A hen sat still.", 0)])
def test_a_gold_whose_passage_was_never_retrieved_is_not_suspect(passage, suspects):
    data = [question("The red fox ran past the hen.", "red fox", passages=[passage])]
    assert len(qa.suspect_golds([qa.evaluate(data, {"q": "hen"}, name=name) for name in "ab"])) == suspects


def test_a_flag_on_a_right_answer_is_no_doubt_of_its_gold():
    data = [question("The red fox ran past the hen.", "red fox")]
    tables = [qa.evaluate(data, {"q": "red fox"}, name=name) for name in "ab"]
    flagged = [qa.grounding(table, using=lambda sentence, passages: False, verdict=True) for table in tables]
    assert not flagged[0]["grounded"].any() and qa.suspect_golds(flagged).empty
