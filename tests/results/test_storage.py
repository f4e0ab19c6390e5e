from datetime import date

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.results.rows import as_rows
from tests.helpers import MARKUP, question

EXTENSIONS = pytest.mark.parametrize("extension", ["parquet", "jsonl"])


@pytest.fixture(scope="module")
def rich(starter):
    def system(question, context):
        if question == starter["question"][3]:
            return None
        passages = [{"text": "Other.", "title": "T", "id": "007", "score": 1.5}, context]
        return qa.Answer("", context[:9], 8, 0.25, [("NA", 0.1)], None, passages, {"usage": {"tokens": 3}})

    return qa.judge(qa.evaluate(starter.head(4), system))


@EXTENSIONS
def test_a_table_comes_back_equal(rich, extension):
    own = {
        "day": pd.to_datetime(["2020-01-01", None, "2021-05-06", "2021-05-07"]),
        "zoned": pd.date_range("2020-01-01", periods=4, tz="Europe/Oslo"),
        "date": [date(2020, 1, 2), None, date(2020, 1, 3), None],
        "took": pd.to_timedelta([1, 2, None, 4], unit="s"),
        "band": pd.cut([0.1, 0.5, 0.9, np.nan], [0, 0.3, 1]),
        "level": pd.Categorical(["hard", "easy", None, "hard"], ["easy", "medium", "hard"], ordered=True),
        "count": pd.array([1, None, 3, 4], "Int64"),
        "text": ["007", "NA", MARKUP + "\u2028", None],
        "mixed": [1, "1", None, [1.5]],
        "far": [np.inf, 1 / 3, np.nan, 0],
    }
    table = rich.assign(**own)
    table[2024] = True
    stacked = pd.concat([table, qa.evaluate(rich, dict.fromkeys(rich["id"], "x"))])
    for each in (table, table[::-2], table.head(0), stacked, qa.compare(rich, rich).rows):
        qa.save_results(each, f"r.{extension}")
        pd.testing.assert_frame_equal(qa.load_results(f"r.{extension}"), each, check_exact=True)


@EXTENSIONS
def test_saved_results_serve_as_the_system_or_as_everything(rich, starter, extension):
    qa.save_results(rich, name := f"r.{extension}")
    pd.testing.assert_frame_equal(qa.evaluate(starter.head(4), qa.load_system(name)), rich, check_like=True)
    pd.testing.assert_frame_equal(qa.evaluate(name), rich, check_like=True)


def test_saved_verdicts_are_not_applied_to_other_golds_or_questions(rich, starter):
    path = qa.save_results(rich, "r.parquet")
    assert "judge_correct" not in qa.evaluate(starter.head(4).assign(answers=[["x"]] * 4), path)
    assert qa.evaluate(path, rules="characters")["judge_reason"].equals(rich["judge_reason"])
    with pytest.raises(qa.InputError, match="on other data"):
        qa.evaluate(starter.head(4).assign(question="Why?"), path)
    edited = rich.assign(answers=[[text or "x"] for text in rich["prediction"]])
    assert "judge_correct" not in qa.evaluate(qa.save_results(edited, "r.parquet"))


@pytest.mark.parametrize("edit", [{"prediction": "a red fox"}, {"answers": [["red vixen"]]}])
def test_an_edited_table_is_evaluated_without_its_verdicts(edit, capsys):
    data = [question("A fox.", "fox")]
    results = qa.judge(qa.evaluate(data, {"q": "a vixen"}, refusals=["pass"]), using=lambda *_: True)
    edited = results.assign(**edit)
    for again in (qa.evaluate(edited), qa.evaluate(edited, edited)):
        assert not roles.is_judged(again) and roles.is_loss(again).all()
        assert roles.recorded(again, roles.REFUSALS) == ["pass"]
    assert "verdicts were left out" in capsys.readouterr().err


def test_an_answer_that_is_typed_in_for_a_missing_one_is_scored():
    results = qa.evaluate([question("A fox.", "fox", id=id_) for id_ in "abc"], {"a": "fox"})
    results.loc[1, "prediction"] = "fox"
    assert qa.evaluate(results)["kind"].tolist() == ["correct", "correct", "missing"]


@EXTENSIONS
def test_only_saved_results_are_replaced_or_loaded(rich, home, extension):
    path = home / f"data.{extension}"
    data = pd.DataFrame([question("A fox.", "fox")])
    data.to_parquet(path) if extension == "parquet" else data.to_json(path, orient="records", lines=True)
    before = path.read_bytes()
    with pytest.raises(qa.InputError, match=f"data.{extension} exists and is not"):
        qa.save_results(rich, path)
    with pytest.raises(qa.InputError, match="is not one"):
        qa.load_results(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer qa_lab"),
        (lambda text: "".join(text.splitlines(keepends=True)[:2]), "2 rows, and was saved with 4"),
    ],
)
def test_a_newer_or_shortened_file_is_refused(rich, damage, cause):
    path = qa.save_results(rich, "r.jsonl")
    path.write_text(damage(path.read_text()))
    with pytest.raises(qa.InputError, match=cause):
        qa.load_results(path)


def test_a_table_that_came_through_pandas_works_or_names_the_cause(results, rich, home):
    results.to_parquet(home / "plain.parquet")
    through = [
        (results, pd.read_parquet(home / "plain.parquet")),
        (results, pd.read_parquet(home / "plain.parquet", dtype_backend="pyarrow")),
        (results, results.convert_dtypes()),
        (rich, rich.convert_dtypes()),
        (rich, pd.read_parquet(qa.save_results(rich, "rich.parquet"))),
    ]
    for original, changed in through:
        assert qa.show(changed)._repr_html_() == qa.show(original)._repr_html_()
        assert as_rows(changed)["alternatives"].tolist() == original["alternatives"].tolist()
        pd.testing.assert_frame_equal(qa.scores(changed, "answer_type"), qa.scores(original, "answer_type"))
    results.to_csv(home / "r.csv")
    with pytest.raises(qa.InputError, match=r"through CSV.*qa\.save_results"):
        qa.show(pd.read_csv(home / "r.csv"))


@EXTENSIONS
def test_a_table_is_scored_alike_again(extension):
    data = [question("A fox.", [], id="a"), question("A fox.", "fox", id="b")]
    results = qa.judge(qa.evaluate(data, {"a": "Keine Ahnung", "b": "fox"}, refusals=["keine ahnung"]))
    stacked = pd.concat([results, qa.evaluate(data, {"a": "Keine Ahnung"}, name="other")], ignore_index=True)
    assert results["judge_correct"].all() and stacked["kind"][[0, 2]].tolist() == ["refusal", "should_abstain"]
    for table in (results, stacked):
        path = qa.save_results(table, f"r.{extension}")
        pd.testing.assert_frame_equal(qa.evaluate(path), table)
        pd.testing.assert_frame_equal(qa.evaluate(data, path), table)
    assert "judged_by" not in qa.evaluate(data, qa.save_results(results, path), no_answer={"b": 1}, threshold=0)


@EXTENSIONS
def test_no_gold_gold_passages_repeats_and_labels_come_back(extension):
    flagged = [{"id": "1", "has_answer": True}, {"id": "3"}]
    rows = [
        {"question": "A?", "answers": None, "gold_ids": ["1", "2"], "prediction": "x", "label": True},
        {"question": "A?", "answers": None, "gold_ids": ["1", "2"], "prediction": "y", "label": False},
        {"question": "B?", "answers": ["x"], "gold_ids": [], "prediction": "x", "label": None},
    ]
    results = qa.judge(qa.evaluate([row | {"passages": flagged} for row in rows]), using="label")
    assert results["gold_ranks"][0] == [1, None] and results["answerable"].isna().tolist() == [True, True, False]
    unflagged = qa.evaluate([row | {"passages": [{"id": "2"}]} for row in rows], name="other")
    for table in (pd.concat([results, unflagged]), results):
        pd.testing.assert_frame_equal(qa.load_results(qa.save_results(table, f"r.{extension}")), table)
    pd.testing.assert_frame_equal(qa.evaluate(f"r.{extension}"), results)


def test_a_table_judged_in_format_1_says_that_a_judge_decided(rich):
    path = qa.save_results(rich.drop(columns="judged_by"), "r.jsonl")
    path.write_text(path.read_text().replace('"format": 2', '"format": 1'))
    pd.testing.assert_frame_equal(qa.load_results(path), rich.assign(judged_by="a judge"))
