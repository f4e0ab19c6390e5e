import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.results.text_read import as_read, text_read
from tests.helpers import question

FIRST, SECOND = "The treaty was signed in Oslo after a long winter of talks.", "Both sides went home content at last."
RIGHT, UNRELATED, OTHER = f"{FIRST} {SECOND}", "Cheap flights to Oslo leave daily.", "Bergen is wet. It rains."


def row_for(passages, prediction="Bergen", golds="Oslo", context=RIGHT):
    data = question(context, golds) if context else {"id": "q", "question": "Where?", "answers": golds}
    return qa.evaluate([data], [{"id": "q", "prediction": prediction, "passages": passages}]).iloc[0]


@pytest.mark.parametrize(
    ("passages", "rank"),
    [
        ([OTHER, RIGHT], 2),
        ([UNRELATED, OTHER, RIGHT.replace(" ", "\n  ")], 3),
        ([f"Treaties\n{RIGHT} And more."], 1),
        ([SECOND, FIRST], 2),
        (["signed in Oslo after a"], 1),
        ([f"{OTHER} The treaty was signed in Oslo after"], 1),
        ([RIGHT.lower()], 1),
        ([RIGHT.replace("Oslo", "**Oslo**").replace(".", "")], 1),
        ([SECOND], None),
        ([UNRELATED, "The deal was signed in Oslo after lunch."], None),
        (["Oslo"], None),
        ([], None),
    ],
)
def test_the_datasets_passage_decides_the_rank(passages, rank):
    row = row_for(passages)
    assert (None if pd.isna(row.gold_rank) else row.gold_rank, row.rank_inferred) == (rank, False)
    assert row.stage == ("misread" if rank else "not_retrieved")
    assert text_read(row)[row.gold_start : row.gold_end].lower() == ("oslo" if rank else "")


@pytest.mark.parametrize(
    ("gold", "passages", "rank", "stage"),
    [
        ("Oslo", [OTHER, UNRELATED], 2, "misread"),
        ("the Long Winter", [RIGHT], 1, "misread"),
        ("5", ["It was 1950.", "It was 5."], 2, "misread"),
        ("Oslo", ["Osloite"], None, "not_retrieved"),
        ("Zoé Marté", ["By Zoe\u0301 Marte."], 1, "misread"),
        ("1.5 km", ["It lies 15 km away.", "It is 1.5km long."], 2, "misread"),
        ("1,000", ["It had 1000 seats."], 1, "misread"),
        ("C++", ["Go to gate C now.", "It runs C++ code."], 2, "misread"),
        ("The Who", ["Those who wait.", "The Who played."], 2, "misread"),
        ("U.S.", ["Write to us.", "Made in the US."], 2, "misread"),
        ("Soup, tea and rye bread", ["Tea. Soup. Rye bread.", "It sells tea, soup and rye bread."], 2, "misread"),
        ("No", ["No ship came."], None, "unknown"),
        ("The treaty was agreed in Oslo.", [RIGHT], None, "unknown"),
        ("The treaty was agreed in Oslo.", [], None, "not_retrieved"),
    ],
)
def test_with_only_gold_texts_the_rank_is_inferred(gold, passages, rank, stage, capsys):
    row = row_for(passages, golds=gold, context="")
    assert (None if pd.isna(row.gold_rank) else row.gold_rank, row.stage, row.rank_inferred) == (rank, stage, True)
    assert stage != "unknown" or "stage is unknown" in capsys.readouterr().err


@pytest.mark.parametrize("title", ["", "Treaties of the north\n"])
def test_a_gold_that_is_cut_between_two_chunks_arrives_with_the_second(title):
    right = f"{SECOND} {FIRST}"
    cut = right.index("Oslo") + 2
    first, second = title + right[:cut], title + right[cut:]
    assert row_for([second, OTHER, first], context=right).gold_rank == 3
    assert row_for([second, OTHER], context=right).stage == "not_retrieved"


@pytest.mark.parametrize(
    ("passage", "rank", "unsupported"),
    [
        ("Oslo is where they signed the peace treaty.", 1, False),
        ("Oslo has a peace park.", None, False),
        (UNRELATED, None, True),
    ],
)
def test_another_passage_that_states_the_gold_is_no_miss(passage, rank, unsupported):
    data = [question(RIGHT, "Oslo", question="Where was the peace treaty signed?", passages=[passage])]
    wrong, right = (qa.evaluate(data, {"q": answer}).iloc[0] for answer in ("Bergen", "Oslo"))
    assert (wrong.stage, wrong.rank_inferred) == (("misread", True) if rank else ("not_retrieved", False))
    assert right.unsupported == unsupported


def test_a_written_gold_is_traced_by_the_datasets_passage():
    assert row_for([OTHER, SECOND], golds="They agreed on it in Norway.").gold_rank == 2


@pytest.mark.parametrize(
    ("passages", "prediction", "golds", "stage", "kind", "unsupported"),
    [
        ([OTHER, RIGHT], "Oslo", "Oslo", "correct", "correct", False),
        ([UNRELATED], "Oslo", "Oslo", "correct", "correct", True),
        ([OTHER, RIGHT], "Bergen", "Oslo", "misread", "other_passage", False),
        ([OTHER, RIGHT], "content", "Oslo", "misread", "other_sentence", False),
        (["no stop here", RIGHT], "winter", "Oslo", "misread", "same_sentence", False),
        (["no stop here", RIGHT], "stop", "Oslo", "misread", "other_passage", False),
        ([OTHER, RIGHT], "Oslo after", "Oslo", "misread", "too_long", False),
        ([OTHER], "Bergen", "Oslo", "not_retrieved", "gold_absent", False),
        ([OTHER], "", [], "correct", "correct", False),
        ([OTHER], "Bergen", [], "misread", "should_abstain", False),
    ],
)
def test_stages_and_kinds(passages, prediction, golds, stage, kind, unsupported):
    row = row_for(passages, prediction, golds)
    assert (row.stage, row.kind, row.unsupported, row.context) == (stage, kind, unsupported, RIGHT)
    assert text_read(row)[row.prediction_start : row.prediction_end] == prediction


def test_a_verdict_changes_the_stage():
    rows = pd.DataFrame([row_for([OTHER], "It was signed in Oslo, I think.")])
    assert rows["stage"].item() == "not_retrieved"
    assert qa.judge(rows, using=lambda *_: True).iloc[0][["stage", "unsupported"]].tolist() == ["correct", True]


def test_rows_as_read_hold_the_gold_only_in_the_right_passage():
    rows = as_read(pd.DataFrame([row_for([UNRELATED, RIGHT]), row_for([UNRELATED])]))
    assert rows["answer_starts"].tolist() == [[len(UNRELATED) + 2 + RIGHT.index("Oslo")], [-1]]


def test_recall_and_reciprocal_rank_match_an_independent_count(starter):
    random, corpus = np.random.default_rng(0), starter["context"].unique()[:8].tolist()
    data = starter.head(40)
    lists = [random.permutation(corpus)[:5].tolist() for _ in data.index]
    ranks = [
        found.index(right) + 1 if right in found else np.inf
        for found, right in zip(lists, data["context"], strict=True)
    ]
    table = qa.retrieval_scores(qa.evaluate(data.assign(passages=lists)))
    expected = {f"recall@{k}": sum(rank <= k for rank in ranks) / 40 for k in range(1, 6)}
    assert table["score"].to_dict() == pytest.approx(expected | {"mrr": sum(1 / rank for rank in ranks) / 40})
    assert (table["score_low"] < table["score"]).all() and (table["score"] < table["score_high"]).all()


def first_name(question, context):
    return next((word for word in context.split() if word in ("Oslo", "Bergen", "Bodø")), "")


@pytest.fixture
def pipeline():
    hard = "From Bodø they sailed all night, and by morning had reached Oslo and its harbour."
    cases = {
        "correct": (RIGHT, [RIGHT, OTHER]),
        "distracted": (RIGHT, [OTHER, RIGHT]),
        "missed": (RIGHT, [OTHER]),
        "missed too": (RIGHT, []),
        "misread": (hard, [hard, OTHER]),
        "lucky": (hard, [UNRELATED]),
    }
    data = [question(right, "Oslo", id=id_, passages=passages) for id_, (right, passages) in cases.items()]
    return qa.evaluate(qa.evaluate(data), first_name)


def test_blame_splits_off_the_distracted_and_counts_what_a_perfect_retriever_would_lose_too(pipeline, capsys):
    blamed = qa.blame(pipeline, first_name)
    stages = ["correct", "distracted", "not_retrieved", "not_retrieved", "misread", "correct"]
    assert blamed["stage"].tolist() == stages and qa.blame(blamed, first_name).equals(blamed)
    assert "would add 33.3 points" in capsys.readouterr().err
    assert qa.retrieval_scores(blamed)["score"].iloc[-1] == pytest.approx((3 - 1) / 6)
    assert qa.stage_shares(blamed)["n"].to_dict() == {"not_retrieved": 2, "distracted": 1, "misread": 1}
    assert "alone_correct" not in qa.judge(blamed)


def test_blame_without_the_right_passages_gives_no_gain(capsys):
    data = [
        {"id": id_, "question": "?", "answer": "Oslo", "passages": found}
        for id_, found in enumerate([[OTHER, RIGHT], [OTHER]])
    ]
    blamed = qa.blame(qa.evaluate(data, first_name), first_name)
    assert blamed["stage"].tolist() == ["distracted", "not_retrieved"] and "no telling" in capsys.readouterr().err
    assert qa.retrieval_scores(blamed).index[-1] == "mrr"


def test_blame_refuses_the_whole_pipeline_as_the_reader(pipeline):
    with pytest.raises(qa.InputError, match="fetches its own"):
        qa.blame(pipeline, lambda question, context: {"answer": "Oslo", "passages": [RIGHT]})


def test_one_systems_passages_are_not_lent_to_anothers_predictions(pipeline):
    other = qa.evaluate(pipeline, dict.fromkeys(pipeline["id"], "Oslo"))
    assert "stage" not in other
    with pytest.raises(qa.InputError, match="no retrieved passages"):
        qa.retrieval_scores(other)
    assert qa.stage_shares(pd.concat([pipeline, other])).equals(qa.stage_shares(pipeline))


@pytest.mark.real_data
def test_real_tools_results_need_one_argument(real_data):
    haystack = qa.evaluate(real_data / "retrieval/haystack-results.csv")
    assert len(haystack) == 107 and set(haystack["passages"].map(len)) == {3}
    assert haystack["stage_inferred"].equals(haystack["stage"].ne("unknown"))  # its golds are written sentences
    assert haystack["stage_inferred"].mean() > 0.5
    assert roles.own_columns(haystack) == []  # its other columns score the answer, so are not fair to slice by
    assert qa.evaluate(real_data / "retrieval/ragchecker-inputs.json")["gold_support"].notna().tolist() == [True] * 2


def test_a_passage_that_could_not_be_looked_for_is_not_called_missed():
    row = {"question": "Did Oslo win?", "answers": "yes", "passages": ["Oslo won."], "prediction": "no"}
    assert qa.scores(qa.evaluate([row]), "gold_rank").index.tolist() == ["no rank"]
