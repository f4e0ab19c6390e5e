import datetime
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from tests.formats.files import load, sheet, workbook
from tests.helpers import question

HEADER = ["id", "context", "question", "answer", "year"]
ROWS = [
    ["0012", 'Zoë said "NA"; then, 007.', "What, first?", "NA", "1999"],
    ["7", "It cost 1.50.\nOr 1,000.", "How much?", "1,000", "2001"],
]
EXPECTED = {
    "id": ["0012", "7"],
    "context": [row[1] for row in ROWS],
    "answers": [["NA"], ["1,000"]],
    "answer_starts": [[10], [17]],
    "year": [1999, 2001],
}
HF_ROWS = [
    {
        "id": id_,
        "context": context,
        "question": asked,
        "answers": {"text": [answer], "answer_start": [context.index(answer)]},
        "year": int(year),
    }
    for id_, context, asked, answer, year in ROWS
]


def squad(version="1.1"):
    paragraphs = [
        {
            "context": row["context"],
            "qas": [
                {
                    "id": row["id"],
                    "question": row["question"],
                    "year": row["year"],
                    "answers": pd.DataFrame(row["answers"]).to_dict("records"),
                }
            ],
        }
        for row in HF_ROWS
    ]
    return json.dumps({"version": version, "data": [{"title": "T", "paragraphs": paragraphs}]}).encode()


def mrqa():
    passages = [
        {
            "id": "",
            "context": context,
            "qas": [
                {
                    "qid": id_,
                    "question": asked,
                    "year": int(year),
                    "answers": [answer],
                    "detected_answers": [{"text": answer, "char_spans": [[context.index(answer), 0]]}],
                }
            ],
        }
        for id_, context, asked, answer, year in ROWS
    ]
    return "\n".join(map(json.dumps, [{"header": {"dataset": "x"}}, *passages])).encode()


CLEAN = sheet([HEADER, *ROWS])
SAME_CONTENT = {
    "csv": CLEAN,
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "crlf": sheet([HEADER, *ROWS], lineterminator="\r\n"),
    "semicolons": b"sep=;\n" + sheet([HEADER, *ROWS], delimiter=";"),
    "tabs": sheet([HEADER, *ROWS], delimiter="\t"),
    "headers": sheet([["Question ID", " Passage", "QUESTION ", "Answer Text", "Year"], *ROWS]),
    "empty rows and title": sheet([["My quiz, v2"], [], HEADER, [""] * 5, ROWS[0], [], ROWS[1], [""] * 5]),
    "spaces after commas": "\n".join(
        [", ".join(HEADER), *(", ".join(sheet([[cell]]).decode()[:-1] for cell in row) for row in ROWS)]
    ).encode(),
    "gzip": gzip.compress(CLEAN),
    "excel": workbook(
        [["notes"]], [["My quiz"], [], HEADER, ROWS[0], [7, *ROWS[1][1:3], 1000, 2001]], formats=[("D5", "#,##0")]
    ),
    "squad": squad(),
    "squad, gzipped with a mark": gzip.compress(b"\xef\xbb\xbf" + squad()),
    "json lines": "\r\n\r\n".join(map(json.dumps, HF_ROWS)).encode(),
    "json list with a numeric id": json.dumps([HF_ROWS[0], HF_ROWS[1] | {"id": 7}]).encode(),
    "parquet": pd.DataFrame(HF_ROWS).to_parquet(),
    "printed dicts": pd.read_parquet(io.BytesIO(pd.DataFrame(HF_ROWS).to_parquet())).to_csv(index=False).encode(),
    "mrqa": mrqa(),
}


@pytest.mark.parametrize("name", SAME_CONTENT)
def test_every_way_of_saving_gives_the_same_dataset(home, name):
    assert load(home, SAME_CONTENT[name])[list(EXPECTED)].to_dict("list") == EXPECTED


@pytest.mark.parametrize("table", [HF_ROWS, pd.DataFrame(HF_ROWS), pd.DataFrame(HF_ROWS).set_index("id")])
def test_tables_in_memory(table):
    assert qa.load_dataset(table)[list(EXPECTED)].to_dict("list") == EXPECTED


BROKEN = {
    "line 5: duplicate id 0012, first seen at line 2": sheet([HEADER, *ROWS, ROWS[0]]),
    "line 2: the encoding is not UTF-8": CLEAN.decode().encode("cp1252"),
    "line 3: a quoted cell is malformed, or the file is truncated": CLEAN[:-30],
    "line 2: expected 5 cells. Received: 6": CLEAN.replace(b'"What, first?"', b"What, first?"),
    "line 1, column .*truncated": squad()[:-40],
    "truncated or damaged gzip": gzip.compress(CLEAN)[:-12],
    "not a readable .xlsx": SAME_CONTENT["excel"][:900],
    "damaged Parquet": SAME_CONTENT["parquet"][:200],
    'It has id, context, ask.*columns={"question": ': CLEAN.replace(b"question", b"ask"),
    "two columns are called question": CLEAN.replace(b"year", b"Question"),
    "arguments are swapped": b'{"q1": "Oslo"}',
    "is empty": b"",
    "has no questions": sheet([HEADER]),
    r"data\[0\].paragraphs: expected a list": b'{"data": [{"paragraphs": 3}]}',
    "row 2 .*expected the answer to be text.*datetime": workbook(
        [HEADER, [1, "In May 1969", "When?", datetime.datetime(1969, 5, 1)]]
    ),
    "all have the columns": workbook([HEADER, ROWS[0]], [HEADER, ROWS[1]]),
    "surrogate": json.dumps([question("a \ud83d", "a")]).encode(),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_the_place_and_cause(home, cause):
    with pytest.raises(qa.InputError, match=rf"data\.txt.*{cause}"):
        load(home, BROKEN[cause])


def test_unusual_columns_can_be_named(home):
    data = load(home, CLEAN.replace(b"context", b"Body Text"), columns={"passage": "Body Text"})
    assert data["context"].tolist() == EXPECTED["context"]


def test_unquoted_tsv_keeps_its_quotation_marks(home):
    data = load(home, b'context\tquestion\tanswer\tanswer 2\n"Go" he said\tWhat?\tGo\t"Go" he\n')
    assert data.loc[0, ["context", "answers"]].tolist() == ['"Go" he said', ["Go", '"Go" he']]


@pytest.mark.parametrize("answer", ["NA", "None", "null", "007", "1,000", "1.50", "[1]", "=1+1"])
def test_answers_that_look_like_other_types_stay_text(home, answer):
    assert load(home, sheet([HEADER[1:4], [f"It is {answer}.", "What?", answer]]))["answers"][0] == [answer]


@pytest.mark.parametrize(
    ("context", "answer", "start"),
    [
        (" Ada wrote it.", "Ada", 1),
        ("Tom  met Ann", "Ann", 9),
        ("One.\r\nTwo cats.", "cats", 10),
        ("😀 Oslo won", "Oslo", 2),
        ("İzmir is big", "big", 9),
        ("Rex bit Rex", "Rex", 8),
    ],
)
def test_right_offsets_and_passages_are_left_alone(capsys, context, answer, start):
    row = qa.load_dataset([question(context, answer, start)]).iloc[0]
    assert (row.context, row.answer_starts, capsys.readouterr().err) == (context, [start], "")


def test_wrong_offsets_are_repaired_in_one_notice(capsys):
    rows = [question("a red fox", "red", start, id=str(start)) for start in (3, -1, None)]
    data = qa.load_dataset([*rows, question("red, bored, red", "red", 9)])
    assert data["answer_starts"].tolist() == [[2], [2], [2], [12]]
    assert capsys.readouterr().err.count("4 answer offsets") == 1


def test_an_answer_outside_the_passage_is_reported_and_scored(capsys):
    assert qa.evaluate([question("a red fox", "blue", id="odd")], {"odd": "blue"})["em"][0] == 1
    assert "not in the passage for 1 question (odd)" in capsys.readouterr().err


@pytest.mark.parametrize("field", ["context", "question"])
@pytest.mark.parametrize("blank", ["", "  "])
def test_blank_text_names_the_id_before_a_model_runs(field, blank):
    with pytest.raises(qa.InputError, match=r"id odd.*is empty"):
        qa.evaluate([question("a", "a", id="odd") | {field: blank}], lambda *_: pytest.fail("the model ran"))


def test_rules_follow_the_declared_version_then_answerability(home):
    assert set(load(home, squad("v2.0"))["rules"]) == {"2.0"}
    assert set(qa.load_dataset(HF_ROWS)["rules"]) == {"1.1"}
    mixed = qa.load_dataset([*HF_ROWS, question("a", [])])
    assert set(qa.load_dataset(mixed.head(1))["rules"]) == {"2.0"}


def test_generated_ids_survive_reordering():
    rows = [{key: value for key, value in row.items() if key != "id"} for row in HF_ROWS]
    assert qa.load_dataset(rows)["id"].tolist() == qa.load_dataset(rows[::-1])["id"].tolist()[::-1]
    assert qa.load_dataset(rows * 2)["id"].is_unique


visible = st.text(min_size=1).filter(str.strip)


@given(st.text(), visible.map(str.strip), st.text(), visible, st.sampled_from(",;\t"), st.none() | st.integers(-3, 60))
def test_any_text_survives_a_sheet_and_its_offset_is_right(home, before, answer, after, asked, delimiter, start):
    context = f"{before} {answer} {after}"
    row = load(
        home,
        sheet(
            [["context", "question", "answer", "answer_start"], [context, asked, answer, start]],
            delimiter=delimiter,
            lineterminator="\r\n",
        ),
    ).iloc[0]
    assert (row.context, row.question, row.answers) == (context, asked, [answer])
    assert context[row.answer_starts[0] :][: len(answer)].lower() == answer.lower()


def test_the_starter_set_is_as_described(capsys):
    starter = qa.load_dataset("starter")
    lengths = starter["context"].drop_duplicates().str.split().str.len()
    assert len(starter) >= 300 and len(lengths) >= 60 and lengths.between(80, 250).all()
    assert not capsys.readouterr().err  # no offset needed repair


def test_a_table_keeps_its_files_name_without_the_folders(home):
    (home / "private").mkdir()
    (home / "private/log.csv").write_text("question,gold,response\nWhen?,noon,noon\n")
    data = qa.load_dataset(home / "private/log.csv")
    assert qa.evaluate(data)["model"].tolist() == ["private/log"]  # which its tags are tied to
    results = qa.evaluate(data, lambda question: "six")
    assert results.attrs["dataset"]["name"] == "log.csv"
    assert "private" not in qa.save_results(results, "results.jsonl").read_text()
