from random import Random

import pytest

import qa_lab as qa
from qa_lab.probes.distractors import Distractors
from qa_lab.probes.statements import state
from tests.helpers import question


@pytest.mark.parametrize(
    ("asked", "statement"),
    [
        ("Who built the tower?", "X built the tower."),
        ("When was the tower built?", "The tower was built in X."),
        ("In what year did Ada write it?", "Ada wrote it in X."),
        ("In what month and year did the bridge open?", "The bridge opened in X."),
        ("What is the capital of Peru?", "The capital of Peru is X."),
        ("What is the name of the tool used in Peru?", "The name of the tool used in Peru is X."),
        ("How many moons does Mars have?", "Mars has X moons."),
        ("How many moons are there?", "There are X moons."),
        ("Which moon did Voyager 2 photograph in 1989?", "Voyager 2 photographed X in 1989."),
        ("What did the peace process aim to end?", "The peace process aimed to end X."),
        ("What was the town known as in 1900?", "The town was known as X in 1900."),
        ("Why might the grains become large?", "The grains might become large because of X."),
        ("When Ada left, who stayed?", "When Ada left, X stayed."),
        ("Which rivers are near Oslo?", "X is near Oslo."),
        ("The tower is made of what?", "The tower is made of X."),
        ("What was the name given to the bay?", "The name given to the bay was X."),
        ("What are the tools that cut glass called?", "The tools that cut glass are called X."),
        ("Which direction did the river flow?", "The river flowed in X."),
        ("Name the tower.", None),
        ("What did Ada do next?", None),
        ("When and where was Ada born?", None),
        ("Where did Ada frobnicate the loom?", None),
        ("Wo liegt Oslo?", None),
        ("What?", None),
    ],
)
def test_statements(asked, statement):
    assert state(asked, "X") == statement


def test_a_month_and_year_get_another_month_and_year():
    data = qa.load_dataset(
        [question("It opened in May 1950.", "May 1950", question="In what month and year did the Tay Bridge open?")]
    )
    *subject, verb, preposition, month, year = Distractors(data).write(data.iloc[0], Random(0)).split()
    assert "Tay" not in subject and (verb, preposition) == ("opened", "in") and month != "May" and year != "1950."


def test_names_come_from_the_dataset(starter):
    distractors, row = Distractors(starter), starter.iloc[0].to_dict() | {"question": "Who painted Neptune?"}
    names = {distractors.write(row, Random(seed)).rstrip(".").split()[-1] for seed in range(10)}
    assert len(names) > 3 and all(starter["question"].str.contains(name).any() for name in names)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"context": ""}, "no passage"),
        ({"question": "Name it."}, "statement"),
        ({"question": "Who left?"}, "to change"),
    ],
)
def test_it_says_why_there_is_none(starter, fields, reason):
    distractors, row = Distractors(starter), starter.iloc[0].to_dict() | fields
    assert distractors.write(row, Random(0)) is None and reason in distractors.why_none(row)


@pytest.mark.slow
def test_they_apply_to_most_of_squad_dev(real_data):
    data = qa.load_dataset(real_data / "squad/dev-v1.1.json.gz")
    distractors, random = Distractors(data), Random(0)
    assert sum(bool(distractors.write(row, random)) for row in data.to_dict("records")) > 0.65 * len(data)
