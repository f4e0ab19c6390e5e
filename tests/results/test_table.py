"""Facts that the table holds: no gold, repeats, and several gold passages."""

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from benchmarks.retrieval import search
from qa_lab.core import roles
from qa_lab.results.cautions import cautions
from qa_lab.stats.gate import Gate
from tests.helpers import question

FERRY = "The morning ferry sails to Tarn Island, and the crossing takes forty minutes."
TOWER = "The lighthouse on Tarn Island was built by Ilsa Brandt after two hard winters."
BIKES = "Bicycles travel free on every route, but they must stay on the lower deck."


@pytest.fixture
def partly_labelled():
    golds = [["fox"], ["fox"], None, None]
    data = [question("A red fox.", gold, id=str(at)) for at, gold in enumerate(golds)]
    return qa.evaluate(data, {"0": "fox", "1": "red", "2": "fox", "3": "I don't know"})


def test_a_row_with_no_gold_has_no_score_and_is_no_loss(partly_labelled):
    assert partly_labelled["kind"].tolist() == ["correct", "same_sentence", "no_gold", "refusal"]
    assert roles.verdicts(partly_labelled).tolist() == ["right", "wrong", "", ""]
    assert roles.verdicts(qa.judge(partly_labelled)).tolist() == ["right", "wrong", "", ""]
    assert qa.scores(partly_labelled)[["n", "em"]].values.tolist() == [[2, 0.5]]
    assert qa.sample_losses(partly_labelled)["id"].tolist() == ["1"]
    assert partly_labelled.query("not answerable").empty and len(cautions(partly_labelled)) == 1


def test_a_function_is_asked_about_a_row_with_no_gold_only_if_it_can_tell(partly_labelled):
    by_golds = qa.judge(partly_labelled, using=lambda question, golds, prediction: prediction in golds)
    by_passage = qa.judge(partly_labelled, using=lambda question, golds, answer, passages: answer in passages[0])
    assert roles.verdicts(by_golds).tolist() == ["right", "wrong", "", ""]
    assert roles.verdicts(by_passage).tolist() == ["right", "right", "right", "wrong"]


def test_a_log_is_sampled_whole_until_something_scores_it():
    log = qa.evaluate([{"question": f"Why {at}?", "response": "So.", "ok": at > 1} for at in range(6)])
    assert len(qa.sample_losses(log)) == 6 and log["em"].isna().all()
    assert sorted(qa.sample_losses(qa.judge(log, using="ok"))["question"]) == ["Why 0?", "Why 1?"]
    with pytest.raises(qa.InputError, match="needs golds"):
        qa.judge(log)


def test_a_sample_of_losses_has_each_question_once_and_checks_cover_every_answer(results):
    repeats = pd.concat([results.assign(sample=n) for n in range(10)])
    losses, checks = qa.sample_losses(repeats, 100), qa.sample_to_check(repeats, len(repeats))
    assert losses["id"].tolist() == qa.sample_losses(results, 100)["id"].tolist()
    assert losses["sample"].nunique() == 10 and len(checks) == (repeats["em"] == 0).sum()


def two_steps(*retrieved, golds=(FERRY, TOWER), answer="Ilsa Brandt"):
    asked = {"user_input": "Who built the lighthouse where the ferry goes?", "reference": answer}
    return [
        asked | {"id": str(at), "reference_contexts": list(golds), "retrieved_contexts": passages}
        for at, passages in enumerate(retrieved)
    ]


def test_every_needed_passage_must_come():
    data = two_steps([TOWER, BIKES, FERRY], [BIKES, TOWER], [FERRY], [BIKES])
    results = qa.evaluate(data, lambda question, context: "Otto Lind")
    assert results["stage"].tolist() == ["misread", "partly_retrieved", "partly_retrieved", "not_retrieved"]
    assert results["gold_ranks"].tolist() == [[3, 1], [None, 2], [1, None], [None, None]]
    assert qa.retrieval_scores(results)["score"].to_dict() == pytest.approx(
        {"recall@1": 0, "recall@2": 0, "recall@3": 0.25, "any@1": 0.5, "any@2": 0.75, "any@3": 0.75, "mrr": 1 / 12}
    )


@pytest.mark.parametrize(
    ("passages", "stage"),
    [
        ([{"title": "Tower", "text": TOWER}], "partly_retrieved"),
        (["Ferry", "Tower"], "misread"),
        (["Bikes"], "not_retrieved"),
        ([TOWER], "unknown"),
    ],
)
def test_gold_titles_are_compared_only_with_names(passages, stage):
    asked = {"question": "Who built it?", "answer": "Ilsa Brandt", "prediction": "Otto Lind"}
    results = qa.evaluate([asked | {"gold_titles": ["Ferry", "Tower"], "passages": passages}])
    assert results["stage"].item() == stage and len(cautions(results)) == (stage in ("unknown", "not_retrieved"))


def test_a_search_engines_highlighting_hides_no_passage():
    marked = TOWER.replace("Ilsa Brandt", '<em class="hit">Ilsa</em> <b>Brandt</b>').replace("built", "<b>built</b>")
    [row] = qa.evaluate([question(TOWER, "Ilsa Brandt", passages=[BIKES, marked])], {"q": "Otto"}).itertuples()
    assert (row.gold_rank, row.rank_inferred, row.gold_start) == (2, False, len(BIKES) + 2 + marked.index("Ilsa"))


def test_a_stack_of_unlike_systems_keeps_each_ones_recall():
    data = [question(TOWER, "Ilsa Brandt")]
    rag = qa.evaluate(data, {"q": {"answer": "Otto", "passages": [TOWER]}}, name="rag")
    pair = pd.concat([rag, qa.evaluate(data, {"q": "Otto"}, name="plain")])
    assert qa.retrieval_scores(qa.evaluate(qa.save_results(pair, "pair.parquet"))).equals(qa.retrieval_scores(rag))
    mixed = qa.judge(pd.concat([rag, qa.evaluate(two_steps([TOWER]), {"0": "Otto"}, name="steps")]))
    assert mixed["stage"].tolist() == ["misread", "partly_retrieved"]


def test_labels_beside_a_datasets_own_predictions_judge_no_others():
    data = [{"question": "Who?", "answers": ["Ann"], "response": "Annie", "human": "yes"}]
    assert qa.judge(qa.evaluate(data), using="human")["judge_correct"].item()
    other = qa.evaluate(data, lambda question: "Bob")
    assert not qa.judge(other.assign(mine=False), using="mine")["judge_correct"].item()
    with pytest.raises(qa.InputError, match="beside other answers"):
        qa.judge(other, using="human")


def test_retrievers_with_no_answers_are_neither_ranked_nor_passed():
    good, bad = (qa.evaluate(two_steps(found), name=found[0][:9]) for found in ([FERRY, TOWER], [BIKES]))
    for refused in (lambda: qa.leaderboard([good, bad]), lambda: Gate(good, bad, 0, 0)):
        with pytest.raises(qa.InputError, match="no answers"):
            refused()


def test_a_gate_keeps_an_earlier_releases_verdicts_and_refuses_two_judges():
    old, new = (qa.judge(qa.evaluate([question(TOWER, "Brandt")], {"q": text})) for text in ("It is Brandt.", "Otto"))
    assert len(Gate(old.assign(judged_by=roles.UNNAMED_JUDGE), new, 0, None).broken) == 1
    with pytest.raises(qa.InputError, match="different judges"):
        Gate(old.assign(judged_by="the column ok"), new, 0, None)


@pytest.mark.parametrize(
    "golds", [{"gold_passages": ["d1", "d2"]}, {"gold_ids": "d1; d2"}, {"gold_titles": '["d1", "d2"]'}]
)
@pytest.mark.parametrize("found", [{"passages": ["d3", "d2"]}, {"retrieved_ids": "d3,d2"}])
def test_a_retriever_is_scored_by_names_alone(golds, found):
    results = qa.evaluate([{"question": "Who?"} | golds | found])
    assert (results["gold_ranks"].item(), results["stage"].item()) == ([None, 2], "partly_retrieved")


@pytest.fixture
def hotpot():
    paragraphs = [["Bikes", [BIKES]], ["Ferry", [FERRY]], ["Tower", [TOWER]]]
    case = {"answer": "Ilsa Brandt", "context": paragraphs, "supporting_facts": [["Ferry", 0], ["Tower", 0]]}
    return qa.load_dataset([case | {"_id": id_, "question": f"Who built {id_}?"} for id_ in "ab"])


def test_a_datasets_paragraphs_are_credited_only_to_a_system_that_read_them(hotpot):
    def fetching(question, context):
        return {"answer": "Otto", "retrieved_ids": ["Tower"]} if "a?" in question else None

    assert qa.evaluate(hotpot, fetching)["gold_ranks"].tolist() == [[None, 1], None]
    assert not roles.retrieves(qa.evaluate(hotpot, lambda question: "Otto"))
    chosen = qa.evaluate(hotpot.assign(retrieved_ids=[["Tower"], ["Tower", "Ferry", "Bikes"]]), lambda _, text: text)
    assert chosen["gold_ranks"].tolist() == [[None, 1], [2, 1]] and chosen["prediction"][0] == TOWER


def test_a_reader_is_never_run_on_passages_that_have_no_text():
    with pytest.raises(qa.InputError, match="nothing to read"):
        qa.evaluate([{"question": "Who?", "retrieved_ids": ["d1"]}], lambda question, context: pytest.fail())


def test_a_log_whose_gold_column_is_all_blank_has_no_golds():
    log = [{"question": "Who?", "context": TOWER, "response": "Ilsa", "reference": ""}]
    assert qa.evaluate(log)["kind"].item() == "no_gold"


def test_renumbering_is_seen_where_only_the_passages_differ():
    data = [question(text, "Tarn", id=id_) for id_, text in (("1", FERRY), ("2", TOWER))]
    with pytest.raises(qa.InputError, match="2 other questions"):
        qa.evaluate([data[0] | {"id": "2"}, data[1] | {"id": "1"}], qa.evaluate(data, {"1": "x", "2": "y"}))


def test_verdicts_and_refusal_phrases_outlast_a_new_question():
    data = [question(TOWER, [], id="1"), question(TOWER, "Brandt", id="2")]
    judged = qa.judge(qa.evaluate(data[:1], {"1": "Beats me"}, refusals=["beats me"]))
    for earlier in (judged, qa.save_results(judged, "judged.parquet")):
        assert roles.verdicts(qa.evaluate(data, earlier)).tolist() == ["right", "wrong"]


def test_a_table_that_a_column_judged_cannot_be_blamed():
    def reader(question, context):
        return "Otto Lind"

    judged = qa.judge(qa.evaluate(two_steps([BIKES, FERRY, TOWER]), reader).assign(ok=False), using="ok")
    with pytest.raises(qa.InputError, match="judged by the column ok"):
        qa.blame(judged, reader)


def test_a_system_that_never_abstains_is_pointed_out():
    data = [question("A red fox.", gold, id=str(at)) for at, gold in enumerate([[], "fox"])]
    counts = [len(cautions(qa.evaluate(data, {"0": first, "1": "fox"}))) for first in ("red", "")]
    assert counts == [1, 0]


@pytest.mark.real_data
def test_on_morehopqa_a_reader_that_is_right_when_both_passages_come_is_never_blamed(real_data):
    data = qa.load_dataset(real_data / "retrieval/morehopqa.json.gz")
    needed = [{passage["text"] for passage in passages} for passages in data["gold_passages"]]
    found = search(sorted(set().union(*needed)), data["question"].tolist(), 2)
    both = np.array([right <= set(passages) for right, passages in zip(needed, found, strict=True)])
    answers = dict(zip(data["id"], data["answers"].str[0].where(both, "something else"), strict=True))
    results = qa.evaluate(data.assign(passages=found), answers)
    assert set(results["stage"][~both]) <= {"not_retrieved", "partly_retrieved"} and 0.2 < both.mean() < 0.5
    assert qa.retrieval_scores(results)["score"]["recall@2"] == pytest.approx(both.mean())
