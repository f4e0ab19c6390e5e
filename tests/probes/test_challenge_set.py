import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.probes.challenge_set import save_case
from tests.helpers import Matcher


def test_rows_keep_their_ids_and_are_added_once(results):
    rows = results.head(3)
    assert qa.add_to_challenge_set(rows.iloc[0]) == 1
    assert qa.add_to_challenge_set(pd.concat([rows, rows.assign(model="other")])) == 3
    again = qa.evaluate("challenge.jsonl", dict(zip(results["id"], results["prediction"], strict=True)))
    assert again[["id", "answers", "em"]].equals(rows[["id", "answers", "em"]])


def test_a_rewritten_case_or_a_taken_id_gets_an_id_of_its_own(starter):
    qa.add_to_challenge_set(qa.probe(Matcher(), starter.head(1), "unrelated_sentence").after)
    save_case(starter.iloc[0].to_dict() | {"question": "Which moon?"}, "challenge.jsonl")
    qa.add_to_challenge_set(starter.head(1))
    qa.add_to_challenge_set(starter.head(1).assign(question="Another dataset's?"))
    cases = qa.load_dataset("challenge.jsonl")
    assert cases["id"].eq(starter["id"][0]).tolist() == [False, False, True, False]
    assert cases["source_id"].eq(starter["id"][0]).all()


def test_a_released_file_grows_by_rows_with_no_passage_or_retrieved_ones(home):
    shutil.copy(Path(__file__).parents[1] / "released/format_1/challenge.jsonl", home)
    before = (home / "challenge.jsonl").read_bytes()
    data = [{"id": "q", "question": "Where?", "answers": ["Oslo"]}]
    assert qa.add_to_challenge_set(qa.evaluate(data, [{"id": "q", "prediction": "x", "passages": ["Oslo."]}])) == 3
    assert (home / "challenge.jsonl").read_bytes().startswith(before)
    assert qa.load_dataset("challenge.jsonl").loc[2, ["id", "context", "answers"]].tolist() == ["q", "", ["Oslo"]]


def test_a_dataset_is_left_as_it_is(starter, home):
    starter.head(2).to_json(home / "quiz.jsonl", orient="records", lines=True)
    before = (home / "quiz.jsonl").read_bytes()
    with pytest.raises(qa.InputError, match="is not a challenge set"):
        qa.add_to_challenge_set(starter.tail(1), "quiz.jsonl")
    assert (home / "quiz.jsonl").read_bytes() == before


def test_two_writers_lose_no_case(starter):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(qa.add_to_challenge_set, [starter.iloc[at] for at in range(12)])
    assert sorted(counts) == list(range(1, 13))


def test_a_row_with_no_gold_is_refused_and_nothing_is_written(starter, home):
    rows = starter.head(2).assign(answers=[["Oslo"], None], answer_starts=[[-1], []])
    with pytest.raises(qa.InputError, match=rf"no gold for 1 question \({rows['id'][1]}\)"):
        qa.add_to_challenge_set(rows)
    assert not (home / "challenge.jsonl").exists()


def test_repeats_are_one_case_that_keeps_its_gold_passages(starter):
    asked = {"id": "two", "question": "Who bit Max?", "answers": ["Rex"], "gold_passages": ["Ann ran.", "Rex bit Max."]}
    qa.add_to_challenge_set(starter.head(1))
    assert qa.add_to_challenge_set(qa.load_dataset([asked | {"prediction": text} for text in ("Ann", "Rex")])) == 2
    results = qa.evaluate("challenge.jsonl", lambda question: {"prediction": "Ann", "passages": ["Ann ran."]})
    assert results["context"][0] == starter["context"][0]
    assert results["stage"].tolist() == ["not_retrieved", "partly_retrieved"]
