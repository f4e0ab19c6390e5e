import pytest

import qa_lab as qa
from tests.formats.files import FERRY, load, sheet
from tests.helpers import question

HEADER = ["id", "context", "question", "answer"]
SPAN = {"start": 47, "end": 53, "text": "Bergen", "labels": ["Answer"]}


def golds(data):
    return [list(zip(row.answers, row.answer_starts, strict=True)) for row in data.itertuples()]


@pytest.mark.parametrize(
    "cell",
    [
        '["at noon", "noon"]',
        "['at noon', 'noon']",
        "['at noon' 'noon']",
        "['at noon'\n \"noon\"]",
        "('at noon', 'noon')",
        '{"value": "at noon", "aliases": ["at noon", "noon"]}',
        "array(['at noon', 'noon'], dtype='<U7')",
        "[np.str_('at noon'), np.str_('noon')]",
        "{'text': array(['at noon', 'noon'], dtype=object), 'answer_start': array([24, 27], dtype=int32)}",
        "[{'text': 'at noon', 'answer_start': np.int64(24)}\n {'text': 'noon', 'answer_start': nan}]",
        '[{"text": "at noon", "start": null, "checked": true}, {"start": 27, "end": 31}]',
    ],
)
def test_a_printed_list_gives_its_golds(home, cell):
    assert golds(load(home, sheet([HEADER, ["q", FERRY, "When?", cell]]))) == [[("at noon", 24), ("noon", 27)]]


def test_printed_offsets_and_escapes(home):
    rows = [[*HEADER, "answer_start"], ["q", "😀 you, 😀 you", "Who?", r'["\ud83d\ude00 you", "you"]', "[ 7  9]"]]
    assert golds(load(home, sheet(rows))) == [[("😀 you", 7), ("you", 9)]]


@pytest.mark.parametrize("cell", ["['at noon', 'no", "['a' ... 'z']", "{'text': noon}", "[at noon, noon]", "[noon]"])
def test_an_unreadable_list_is_never_a_gold(home, cell):
    with pytest.raises(qa.InputError, match=r"id q.*looks like a list"):
        load(home, sheet([HEADER, ["q", FERRY, "When?", cell]]))


@pytest.mark.parametrize("text", ["[1] is the source", "(roughly) six", '("Help!")', "{x | x > 0}", "[MASK]"])
def test_other_brackets_are_text(text):
    assert qa.load_dataset([{"question": "What?", "answer": text}])["answers"][0] == [text]


@pytest.mark.parametrize(
    ("context", "gold", "claimed", "start"),
    [("In Norway", "No", None, -1), ("In 1950", "5", 0, -1), ("In Norway", "No", 3, 3), ("Norway? no", "No", None, 8)],
)
def test_a_gold_is_inside_a_word_only_by_its_own_offset(context, gold, claimed, start):
    assert qa.load_dataset([question(context, gold, claimed)])["answer_starts"][0] == [start]


@pytest.mark.parametrize(
    ("header", "answerable", "unanswerable"),
    [("is_impossible", "False", "True"), ("Unanswerable", "", "x"), ("impossible", 0, 1), ("answerable", "yes", "no")],
)
def test_a_flag_makes_a_question_unanswerable(home, header, answerable, unanswerable):
    rows = [[*HEADER, header], ["a", FERRY, "When?", "noon", answerable], ["b", FERRY, "Who?", "noon", unanswerable]]
    data = load(home, sheet(rows))
    assert (data["answers"].tolist(), set(data["rules"])) == ([["noon"], []], {"2.0"})


@pytest.mark.parametrize("marker", ["ANSWERNOTFOUND", "CANNOTANSWER", "No Answer Present.", "[NO ANSWER]", "unknown"])
def test_a_marker_is_no_gold(capsys, marker):
    assert qa.load_dataset([question("Soft. ANSWERNOTFOUND CANNOTANSWER", marker)])["answers"][0] == []
    assert f"read {marker} as no answer" in capsys.readouterr().err


@pytest.mark.parametrize(("context", "answers"), [("Its age is unknown.", ["unknown"]), ("Old.", ["old", "unknown"])])
def test_a_real_answer_is_no_marker(context, answers):
    assert qa.load_dataset([question(context, answers)])["answers"][0] == answers


@pytest.mark.parametrize("rival", ["gold_answer", "Ground Truth", "expected_answer", "answer_text"])
def test_two_possible_golds_must_be_chosen_between(home, rival):
    content = sheet([[*HEADER, rival], ["q", FERRY, "When?", "six", "noon"]])
    with pytest.raises(qa.InputError, match=r"answer and \w+ could each be the gold.*columns="):
        load(home, content)
    assert qa.load_dataset(load(home, content, columns={"answers": rival}))["answers"][0] == ["noon"]
    assert qa.load_dataset(load(home, content, columns={"answers": "answer"}))["answers"][0] == ["six"]


def test_a_reference_beside_an_answer_stays_the_users_own(home, capsys):
    data = load(home, sheet([[*HEADER, "reference"], ["q", FERRY, "When?", "noon", "p. 4"]]))
    assert data.loc[0, ["answers", "reference"]].tolist() == [["noon"], "p. 4"]
    assert "answer is read as the gold, not reference" in capsys.readouterr().err


def test_label_studio_min(home):
    tasks = [
        {"id": 1, "text": FERRY, "question": "Where to?", "answer": [SPAN]},
        {"id": 2, "text": FERRY, "question": "Who?"},
    ]
    assert golds(load(home, tasks, columns={"context": "text"})) == [[("Bergen", 47)], []]


@pytest.mark.parametrize("columns", [None, {"context": "text"}])
def test_label_studio_in_full(home, columns):
    annotations = [{"result": [{"value": SPAN}]}, {"was_cancelled": True, "result": [{"value": {"text": "six"}}]}]
    task = {"id": 1, "data": {"text": FERRY, "question": "Where to?"}, "annotations": annotations}
    assert golds(load(home, [task], columns=columns)) == [[("Bergen", 47)]]


def test_a_misspelt_field_is_not_taken_for_no_answer():
    with pytest.raises(qa.InputError, match=r"row 2: .*answer.*anwser"):
        qa.load_dataset([{"question": "A?", "answer": "a"}, {"question": "B?", "anwser": "b"}])


def test_a_row_for_each_gold_is_one_question():
    rows = [question(FERRY, "at noon", 24), question(FERRY, "noon", 27), question(FERRY, "noon", 27)]
    assert golds(qa.load_dataset(rows)) == [[("at noon", 24), ("noon", 27), ("noon", 27)]]


def test_one_id_on_two_passages_says_how_to_go_on():
    rows = [question(FERRY, "Bergen"), question("To Oslo.", "Oslo")]
    with pytest.raises(qa.InputError, match=r'duplicate id q.*columns={"id": ""}'):
        qa.load_dataset(rows)
    data = qa.load_dataset(rows, columns={"id": ""})
    assert data["id"].nunique() == 2 and data["data_id"].tolist() == ["q", "q"]


def test_a_whole_document_is_scored():
    document = "Filler sentence here. " * 5_000 + "It costs ten crowns."
    assert qa.evaluate([question(document, "ten crowns")], {"q": "ten crowns"})["em"][0] == 1


def test_a_script_without_spaces_is_scored_by_character_unless_rules_are_chosen():
    kana = question("冬にはセーターを着ます。", "セーター", question="何を着ますか", prediction="セーターを")
    assert qa.evaluate([kana])["f1"][0] == pytest.approx(8 / 9)
    assert qa.evaluate([kana], rules="1.1")["f1"][0] == qa.evaluate([kana | {"rules": "1.1"}])["f1"][0] == 0
    quoting = question("It is the capital.", "capital", id="a", question="What is 北京?")
    others = [question(FERRY, "noon", id=id_) for id_ in "bc"]
    assert qa.load_dataset([quoting, *others, kana])["rules"].tolist() == ["1.1", "1.1", "1.1", "characters"]
    with pytest.raises(qa.InputError, match="mlqa-de"):
        qa.load_dataset([kana], rules="german")


@pytest.mark.parametrize(
    ("row", "options", "answers"),
    [
        ({"context": FERRY, "answer": ""}, {}, []),
        ({"context": FERRY}, {}, []),
        ({"context": FERRY, "answer": None}, {}, None),
        ({"context": FERRY, "answer": "", "answerable": "yes"}, {}, None),
        ({"answer": ""}, {}, None),
        ({"answer": []}, {}, []),
        ({"answer": "", "answerable": "no"}, {}, []),
        ({"answer": ""}, {"rules": "2.0"}, []),
    ],
)
def test_a_blank_gold_is_unanswerable_beside_a_passage_and_otherwise_not_given(row, options, answers):
    data = qa.load_dataset(
        [row | {"question": "A?"}, row | {"question": "B?", "answer": "noon", "answerable": 1}], **options
    )
    assert data["answers"].tolist() == qa.load_dataset(data)["answers"].tolist() == [answers, ["noon"]]
    assert data["answer_starts"][0] == [] and set(data["rules"]) == {"1.1" if answers is None else "2.0"}


def test_a_loaded_table_keeps_its_golds_through_csv(home):
    data = qa.load_dataset([{"question": f"{at}?", "answers": golds} for at, golds in enumerate([["a"], [], None])])
    assert load(home, data.to_csv(index=False).encode())["answers"].tolist() == [["a"], [], None]


def test_a_log_with_no_golds_gets_no_score_and_its_other_columns_are_pointed_out(home, capsys):
    content = sheet([["question", "context", "response", "Solution"], ["When?", FERRY, "noon", "noon"]])
    results = qa.evaluate(load(home, content))
    assert results["answers"][0] is None and results["em"].isna().all() and results["kind"][0] == "no_gold"
    assert "(solution)" in capsys.readouterr().err
    assert qa.evaluate(home / "data.txt", columns={"answers": "Solution"})["em"][0] == 1
    with pytest.raises(qa.InputError, match=r"no Truth.*response, solution"):
        load(home, content, columns={"answers": "Truth"})
