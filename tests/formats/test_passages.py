from types import SimpleNamespace

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.formats.answers import as_answer
from qa_lab.formats.datasets import COLUMNS
from qa_lab.formats.passages import passages_in
from tests.formats.files import FERRY, answers_in, load, sheet
from tests.helpers import question

ASKED, TEXTS = "When does it leave?", ["Buses run daily.", FERRY]
OLD_RAGAS = {"question": ASKED, "contexts": TEXTS, "answer": "six", "ground_truth": "noon"}
RAGAS = {"user_input": ASKED, "retrieved_contexts": TEXTS, "response": "six", "reference": "noon"}
HAYSTACK = {"questions": ASKED, "contexts": TEXTS, "true_answers": "noon", "predicted_answers": "six"}
DEEPEVAL = {"input": ASKED, "actualOutput": "six", "expectedOutput": "noon", "context": None, "retrievalContext": TEXTS}
RAGCHECKER = {"query_id": "0", "query": ASKED, "gt_answer": "noon", "response": "six"}
TOOLS = {
    "ragas": [RAGAS],
    "ragas as csv": pd.DataFrame([RAGAS]).to_csv().encode(),
    "ragas as parquet": pd.DataFrame([RAGAS]).to_parquet(),
    "ragas through to_json": pd.DataFrame([RAGAS]).to_json().encode(),
    "old ragas": [OLD_RAGAS],
    "old ragas by column": {name: [cell] for name, cell in OLD_RAGAS.items()},
    "haystack": pd.DataFrame([HAYSTACK]).to_csv(index=False).encode(),
    "deepeval": {"testCases": [DEEPEVAL]},
    "deepeval as csv": sheet(
        [
            ["input", "actual_output", "expected_output", "retrieval_context", "context"],
            [ASKED, "six", "noon", "|".join(TEXTS), ""],
        ]
    ),
    "ragchecker": {"results": [RAGCHECKER | {"retrieved_context": [{"doc_id": "7", "text": text} for text in TEXTS]}]},
}


def texts(passages):
    return [passage["text"] for passage in passages]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_results_hold_questions_golds_predictions_and_passages(home, tool):
    data = qa.load_dataset(load(home, TOOLS[tool]))
    assert data.loc[0, ["context", "question", "answers"]].tolist() == ["", ASKED, ["noon"]]
    for answers in (answers_in(None, data), answers_in(home / "data.txt", data)):
        answer = answers[data["id"][0]]
        assert (answer.text, texts(answer.passages)) == ("six", TEXTS)


@pytest.mark.parametrize(
    "content",
    [
        [
            {
                "id": 4,
                "question": ASKED,
                "answers": ["noon"],
                "ctxs": [{"id": 9, "title": "F", "text": FERRY, "score": "8.5"}],
            }
        ],
        {
            "4": {
                "question": ASKED,
                "answers": ["noon"],
                "contexts": [{"docid": "9", "text": f'"F"\n{FERRY}', "score": 8.5}],
            }
        },
    ],
    ids=["dpr", "pyserini"],
)
def test_a_retrievers_output(home, content):
    data = load(home, content)
    assert passages_in(data) == [[{"text": FERRY, "title": "F", "id": "9", "score": 8.5}]]
    assert (data["id"][0], data["context"][0], answers_in(None, data)) == ("4", "", {})


def test_the_right_passage_becomes_the_context():
    right, wrong = {"title": "F", "text": FERRY, "isgold": True}, {"text": "No.", "isgold": False}
    oracle = qa.load_dataset([{"question": ASKED, "answers": ["noon"], "ctxs": [right]}])
    assert (oracle["title"][0], oracle["context"][0], passages_in(oracle)) == ("F", FERRY, [None])
    rows = [{"question": ASKED, "answers": ["noon"], "ctxs": found} for found in ([wrong, right], [wrong], [])]
    ranked = qa.load_dataset(qa.load_dataset(rows))
    assert ranked["context"].tolist() == [FERRY, "", ""] and list(map(len, passages_in(ranked))) == [2, 1, 0]
    for row in (RAGAS | {"reference_contexts": [FERRY]}, DEEPEVAL | {"context": [FERRY]}):
        assert qa.load_dataset([row]).loc[0, ["context", "answer_starts"]].tolist() == [FERRY, [27]]


def test_a_users_own_columns_keep_their_names_and_types(home):
    own = {"passages": 3, "contexts": "travel", "response": 4, "input": "typed", "query_id": 12}
    data = load(home, sheet([["context", "question", "answer", *own], [FERRY, ASKED, "noon", *own.values()]]))
    assert data.loc[0, list(own)].to_dict() == own and passages_in(data) == [None]


def test_a_context_that_is_a_list_must_be_given_its_role():
    log = [{"question": ASKED, "context": TEXTS, "response": "noon"}]
    with pytest.raises(qa.InputError, match='"passages": "context"'):
        qa.evaluate(log)
    assert texts(qa.evaluate(log, columns={"passages": "context"})["passages"][0]) == TEXTS


def test_questions_need_no_passage(capsys):
    data = qa.load_dataset([{"question": ASKED, "answer": "noon", "body": FERRY}])
    assert data.loc[0, ["context", "answer_starts"]].tolist() == ["", [-1]]
    (line,) = capsys.readouterr().err.splitlines()
    assert "no passage column" in line and "other columns (body)" in line
    assert qa.load_dataset(data).equals(data) and not capsys.readouterr().err


def test_loaded_questions_may_mix_but_not_lose_a_passage():
    with_passages = qa.load_dataset([question(FERRY, "noon", id=id_) for id_ in "ab"])
    mixed = pd.concat([with_passages, qa.load_dataset([{"question": ASKED, "answer": "noon"}])])
    assert qa.load_dataset(mixed)["context"].tolist() == [FERRY, FERRY, ""]
    for lost in (
        with_passages.assign(context=[FERRY, ""]),
        [question(FERRY, "noon"), {"question": "A?", "answer": "a"}],
    ):
        with pytest.raises(qa.InputError, match=r"row 2.*the passage is empty"):
            qa.load_dataset(lost)


@pytest.mark.parametrize("name", ["results.parquet", "results.jsonl"])
def test_saved_results_load_as_their_questions(name):
    results = qa.evaluate([RAGAS])
    data = qa.load_dataset(qa.save_results(results, name))
    assert list(data.columns) == list(results.columns) and passages_in(data) == results["passages"].tolist()
    assert data[COLUMNS].equals(results[COLUMNS])


def test_other_columns_can_be_chosen():
    row = {"question": ASKED, "answer": "noon", "Said": "six", "Docs": TEXTS}
    (answer,) = answers_in(None, qa.load_dataset([row], columns={"prediction": "said", "passages": "docs"})).values()
    assert (answer.text, texts(answer.passages)) == ("six", TEXTS)


@pytest.mark.parametrize(
    "passage",
    [
        {"content": FERRY, "meta": {"title": "F"}, "score": 2.0},
        (SimpleNamespace(page_content=FERRY, metadata={"title": "F"}), 2.0),
    ],
)
def test_what_a_function_returns(passage):
    answer = as_answer("q", {"prediction": {"answer": "noon", "passages": [passage], "end": 4, "seconds": 0.2}})
    assert answer.passages == [{"text": FERRY, "title": "F", "id": "", "score": 2.0}]
    assert (answer.text, answer.extras) == ("noon", {"seconds": 0.2})


def test_a_passage_with_no_text_id_or_title_is_named(home, capsys):
    with pytest.raises(qa.InputError, match=r"item 1: expected a passage .* text"):
        load(home, [RAGAS | {"retrieved_contexts": [{"rank": 3}]}])
    assert answers_in([{"id": "q", "prediction": "a", "passages": [3]}])["q"].passages is None
    assert "passages is not read as passages" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "questions", "with_context", "ranked"),
    [
        ("nq-open-oracle.jsonl.gz", 2655, 2655, False),
        ("haystack-results.csv", 107, 0, True),
        ("ragchecker-inputs.json", 2, 0, True),
    ],
)
def test_real_files(real_data, name, questions, with_context, ranked):
    data = qa.load_dataset(real_data / "retrieval" / name)
    assert (len(data), data["context"].ne("").sum(), passages_in(data)[0] is not None) == (
        questions,
        with_context,
        ranked,
    )
    assert not ranked or len(answers_in(None, data)) == questions
