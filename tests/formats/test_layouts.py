"""Files in the shapes that tools write, made up here. test_written_by.py has files that the tools themselves wrote."""

import json

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.formats.layouts import LAYOUTS, Layout
from tests.formats.files import load, saved, sheet

MILL = "The mill at Brekke was built by Aud Moen in 1802, when the river still ran beside the old road."
ROAD = "The old road climbs from the harbour to Brekke, and takes about two hours on foot in summer."
DOGS = "Dogs may come into the gardens, provided that they are kept on a lead at all times of the year."
WHO, WHERE = "Who built the mill?", "Where does the old road lead?"
ASKED = [(WHO, "Aud Moen", "Aud Moen"), (WHERE, "Brekke", "Sund")]  # each with its gold and a reply


def lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def csv(*rows):
    return pd.DataFrame(rows).to_csv(index=False).encode()


def scored(home, content, **options):
    return qa.evaluate(saved(home, content), **options)


def harness(number, doc, target, reply, **fields):
    return {"doc_id": number, "doc": doc, "target": target, "filtered_resps": [reply], "filter": "none"} | fields


def inspected(number, asked, gold, reply, **fields):
    output = {"choices": [{"message": {"role": "assistant", "content": reply}}]}
    return {"id": number, "epoch": 1, "input": asked, "target": gold, "output": output, "metadata": {}} | fields


def prompted(asked, gold, reply, provider="m", **fields):
    row = {"promptIdx": 0, "provider": {"id": provider}, "prompt": {"raw": asked, "label": "{{question}}"}}
    return row | {"vars": {"question": asked, "answer": gold}, "response": {"output": reply}} | fields


def batched(id_, body, status=200):
    return {"id": f"batch_{id_}", "custom_id": id_, "response": {"status_code": status, "body": body}, "error": None}


HALF_RIGHT = {
    "lm-eval": lines(
        harness(at, {"question": asked}, str([gold]), reply, metrics=["mark"], mark=float(gold == reply))
        for at, (asked, gold, reply) in enumerate(ASKED)
    ),
    "inspect": {
        "eval": {"model": "m"},
        "samples": [
            inspected(at, asked, gold, reply, scores={"mark": {"value": "C" if gold == reply else "I"}})
            for at, (asked, gold, reply) in enumerate(ASKED)
        ],
    },
    "promptfoo": {"results": {"results": [prompted(*row, namedScores={"mark": row[1] == row[2]}) for row in ASKED]}},
    "flashrag": [
        {
            "id": asked,
            "question": asked,
            "golden_answers": [gold],
            "output": {"pred": reply, "metric_score": {"mark": gold == reply}},
        }
        for asked, gold, reply in ASKED
    ],
    "deepeval": {
        "testRunData": {
            "testCases": [
                {
                    "input": asked,
                    "expectedOutput": gold,
                    "actualOutput": reply,
                    "metricsData": [{"name": "Mark", "score": gold == reply}],
                }
                for asked, gold, reply in ASKED
            ]
        }
    },
    "ragas": csv(
        *(
            {"user_input": asked, "reference": gold, "response": reply, "mark": float(gold == reply)}
            for asked, gold, reply in ASKED
        )
    ),
    "haystack": csv(
        *(
            {
                "questions": asked,
                "contexts": [MILL],
                "ground_truth_answers": gold,
                "responses": reply,
                "mark": float(gold == reply),
            }
            for asked, gold, reply in ASKED
        )
    ),
}


@pytest.mark.parametrize("layout", HALF_RIGHT)
def test_a_tools_file_is_scored_and_its_own_scores_are_outcomes(home, layout):
    results = scored(home, HALF_RIGHT[layout])
    assert results["question"].tolist() == [WHO, WHERE]
    assert results["em"].tolist() == results["mark"].tolist() == [1, 0]
    assert roles.extra_outcomes(results) == ["mark"]
    data = qa.load_dataset(home / "data.txt", layout=layout)
    pd.testing.assert_frame_equal(qa.load_dataset(data), data)
    pd.testing.assert_frame_equal(qa.evaluate(data), results)
    as_predictions = qa.evaluate(data, home / "data.txt")
    assert as_predictions["em"].tolist() == as_predictions["mark"].tolist() == [1, 0]
    assert "mark" not in qa.evaluate(data, lambda question: "Brekke")


def test_a_new_layout_is_one_entry(home, monkeypatch):
    columns = {"question": "turn.asked", "answers": "turn.wanted", "prediction": ("said.0", str.title)}
    layouts = {"mine": Layout(has=("turn.asked",), rows="log", columns=columns)} | LAYOUTS
    monkeypatch.setattr("qa_lab.formats.tables.LAYOUTS", layouts)
    log = [{"turn": {"asked": asked, "wanted": gold}, "said": [reply.lower()]} for asked, gold, reply in ASKED]
    assert scored(home, {"log": log})["prediction"].tolist() == ["Aud Moen", "Sund"]


def test_a_refusal_suggests_paths_that_work(home):
    items = [{"id": "i", "input": {"question": WHO}, "expectedOutput": {"answer": "Aud Moen"}, "metadata": None}]
    with pytest.raises(qa.InputError, match=r"input\.question, expectedOutput\.answer") as refusal:
        load(home, items)
    suggested = json.JSONDecoder().raw_decode(str(refusal.value).partition("columns=")[2])[0]
    assert load(home, items, columns=suggested).loc[0, ["question", "answers"]].tolist() == [WHO, ["Aud Moen"]]


def test_rows_and_columns_reach_into_any_file(home):
    cases = [
        {"ask": {"text": asked}, "wanted": [{"form": gold}], "turns": ["…", reply]} for asked, gold, reply in ASKED
    ]
    content = {"run": {"suites": [{"topic": "mills", "cases": cases}]}}
    with pytest.raises(qa.InputError, match=r'run\.suites\.0\.cases\.0\.ask\.text.*rows="run\.suites'):
        load(home, content)
    columns = {"question": "ask.text", "answers": "wanted.form", "prediction": "turns.-1"}
    results = scored(home, content, rows="run.suites.cases", columns=columns)
    assert results[["em", "topic"]].to_numpy().tolist() == [[1, "mills"], [0, "mills"]]
    for options in ({"rows": "runs"}, {"layout": "mine"}, {"columns": {"qestion": "ask.text"}}):
        with pytest.raises(qa.InputError, match=r"runs|mine|qestion"):
            load(home, content, **options)


def test_the_users_paths_overrule_a_layouts(home):
    rows = [prompted(*row, vars={"question": row[0], "answer": "no", "truth": row[1]}) for row in ASKED]
    for options in (
        {"columns": {"answers": "truth"}},
        {"rows": "results.results", "columns": {"answers": "vars.truth"}},
    ):
        assert scored(home, {"results": {"results": rows}}, **options)["em"].tolist() == [1, 0]


def test_the_harness_on_squad_2_and_gsm8k(home):
    def doc(id_, asked, golds):
        return {"id": id_, "context": MILL, "question": asked, "answers": {"text": golds, "answer_start": []}}

    rows = [
        harness(0, doc("a", WHO, ["Aud Moen"]), " Aud Moen", " Aud Moen"),
        harness(1, doc("b", "Who owns it?", []), " unanswerable", " unanswerable"),
    ]
    results = qa.judge(scored(home, lines(rows)))
    assert results[["id", "kind", "judge_correct"]].to_numpy().tolist() == [
        ["a", "correct", True],
        ["b", "refusal", True],
    ]
    sums = [
        harness(0, {"question": "2 + 2?"}, "Add them.\n#### 4", reply, filter=name)
        for name, reply in (("strict", "[invalid]"), ("loose", "4"))
    ]
    assert scored(home, lines(sums))[["model", "em"]].to_numpy().tolist() == [["strict", 0], ["loose", 1]]
    with pytest.raises(qa.InputError, match="likelihoods"):
        load(home, lines([harness(0, {"question": WHO}, "1", ["-2.5", "False"])]))


def test_inspects_messages_reasoning_and_failures(home):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": WHO}]}]
    reply = [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Aud Moen"}]
    failed = {"output": {"choices": [], "completion": ""}, "error": {"message": "timeout"}}
    samples = [
        inspected(1, asked, "Aud Moen", reply),
        inspected(2, WHERE, "Brekke", "", **failed),
        inspected(3, "Why?", "", "So."),
    ]
    results = scored(home, {"samples": samples})
    assert results["kind"].tolist() == ["correct", "missing", "no_gold"]
    assert (results["question"][0], results["error"][1]) == (WHO, "timeout")


def test_promptfoos_providers_are_systems_and_a_lone_assertion_is_a_gold(home):
    def row(provider, reply, *checks):
        asserted = {"assert": [{"type": kind, "value": value} for kind, value in checks]}
        return prompted(WHO, None, reply, provider, vars={"question": WHO, "name": "Moen"}, testCase=asserted)

    check = ("equals", "Aud {{ name }}")
    results = scored(home, {"results": {"results": [row("a", "Aud Moen", check), row("b", "Per", check)]}})
    assert results[["model", "em"]].to_numpy().tolist() == [["a", 1], ["b", 0]] and results["id"].nunique() == 1
    both = row("a", "Aud", ("contains", "Aud"), ("contains", "Moen"))
    assert scored(home, {"results": {"results": [both]}})["answers"][0] is None


def test_openais_batch_output_is_matched_by_custom_id(home):
    data = [{"id": id_, "question": WHO, "answer": "Aud Moen"} for id_ in "abc"]
    message = {"type": "message", "content": [{"type": "output_text", "text": "Aud Moen"}]}
    output = [
        batched("c", {"error": {"message": "too long"}}, 400),
        batched("b", {"output": [{"type": "reasoning"}, message]}),
        batched("a", {"choices": [{"message": {"content": "Aud Moen"}}]}),
    ]
    results = qa.evaluate(data, saved(home, lines(output)))
    assert results["kind"].tolist() == ["correct", "correct", "missing"] and results["error"][2] == "too long"


def test_flashrags_passages_have_their_title_on_the_first_line(home):
    found = [{"id": "4", "contents": f'"Dogs"\n{DOGS}'}, {"id": "2", "contents": f'"Mill"\n{MILL}'}]
    row = scored(
        home, [{"question": WHO, "golden_answers": ["Aud Moen"], "output": {"retrieval_result": found, "pred": "Per"}}]
    ).iloc[0]
    assert (row.gold_rank, row.stage, row.passages[1]) == (
        2,
        "misread",
        {"text": MILL, "title": "Mill", "id": "2", "score": None},
    )


HOTPOT = [
    {
        "_id": "h1",
        "question": WHO,
        "answer": "Aud Moen",
        "supporting_facts": [["Road", 0], ["Mill", 0], ["Road", 1]],
        "context": [["Dogs", [DOGS]], ["Mill", [MILL]], ["Road", [ROAD, " It is steep."]]],
    },
    {
        "_id": "h2",
        "question": "May dogs come in?",
        "answer": "yes",
        "supporting_facts": [["Dogs", 0], ["Gate", 0]],
        "context": [["Dogs", [DOGS]]],
    },
]


def test_hotpots_supporting_titles_are_the_gold_passages(home):
    data = load(home, HOTPOT)
    assert [[passage["id"] for passage in listed] for listed in data["gold_passages"]] == [
        ["Road", "Mill"],
        ["Dogs", "Gate"],
    ]
    assert data["context"].tolist() == [f"{ROAD} It is steep.\n\n{MILL}", DOGS]
    results = qa.evaluate(
        data, saved(home, {"answer": {"h1": "Aud Moen", "h2": "yes they may"}, "sp": {"h1": [], "h2": []}})
    )
    assert results["em"].tolist() == results["f1"].tolist() == [1, 0]
    assert results["gold_ranks"].tolist() == [[3, 2], [1, None]] and results["stage"][1] == "partly_retrieved"


def test_hotpot_from_hugging_face_with_only_its_gold_paragraphs():
    row = HOTPOT[0] | {
        "supporting_facts": {"title": ["Mill"], "sent_id": [0]},
        "context": {"title": ["Mill"], "sentences": [[MILL]]},
    }
    data = qa.load_dataset([row])
    assert (data["id"][0], data["context"][0], "passages" in data) == ("h1", MILL, False)


def test_musique(home):
    paragraphs = [
        {"idx": at, "title": "Brekke", "paragraph_text": text, "is_supporting": text != DOGS}
        for at, text in enumerate([ROAD, DOGS, MILL])
    ]
    row = {
        "id": "2hop",
        "paragraphs": paragraphs,
        "question": WHO,
        "answer": "Aud Moen",
        "answer_aliases": ["Moen"],
        "answerable": True,
    }
    results = qa.evaluate(
        load(home, lines([row, row | {"id": "3hop", "answerable": False}])),
        [{"id": "2hop", "predicted_answer": "Moen"}],
    )
    assert results["answers"].tolist() == [["Aud Moen", "Moen"], []]
    assert results.loc[0, ["em", "context", "gold_ranks", "gold_rank"]].tolist() == [1, f"{ROAD}\n\n{MILL}", [1, 3], 3]


@pytest.mark.parametrize("layout", ["quoref", "drop"])
def test_spans_that_are_all_needed_are_not_read_as_alternatives(home, layout):
    def content(*spans):
        if layout == "drop":
            answer = {"number": "", "date": {}, "spans": spans}
            return {"p1": {"passage": ROAD, "qa_pairs": [{"query_id": "m", "question": WHERE, "answer": answer}]}}
        asked = {"id": "m", "question": WHERE, "answers": [{"text": span} for span in spans]}
        return {"data": [{"url": "", "paragraphs": [{"context": ROAD, "context_id": "c", "qas": [asked]}]}]}

    assert load(home, content("Brekke")).loc[0, ["id", "context", "answers"]].tolist() == ["m", ROAD, ["Brekke"]]
    with pytest.raises(qa.InputError, match="2 spans that are all needed"):
        load(home, content("harbour", "Brekke"))


def test_label_studio_takes_only_answers_and_leaves_unlabelled_tasks_without_a_gold(home):
    span = {"from_name": "label", "value": {"start": 32, "end": 40, "text": "Aud Moen"}}
    comment, rating = (
        {"from_name": "comment", "value": {"text": ["unsure"]}},
        {"from_name": "hard", "value": {"rating": 3}},
    )
    typed = {"from_name": "reply", "value": {"text": ["Moen"]}}
    annotations = [
        [{"result": [span, comment, rating]}],
        [{"result": [typed, comment]}],
        [{"result": [comment]}],
        [{"was_cancelled": True, "result": []}],
        [],
    ]
    tasks = [
        {"id": at, "data": {"text": MILL, "question": WHO}, "annotations": each} for at, each in enumerate(annotations)
    ]
    assert load(home, tasks)["answers"].tolist() == [["Aud Moen"], ["Moen"], [], None, None]


@pytest.mark.parametrize(
    ("gold", "reply", "em"),
    [('{"by": "Moen", "in": 1802}', '{"by": "Moen", "in": 1802}', 1), ('["Sund", "Brekke"]', '["Sund", "Vik"]', 0)],
)
def test_deepevals_outputs_are_texts_even_in_json(home, gold, reply, em):
    row = {"input": WHO, "actual_output": reply, "expected_output": gold}
    for content in ([row], csv(row)):
        assert scored(home, content).loc[0, ["answers", "prediction", "em"]].tolist() == [[gold], reply, em]


def test_deepevals_files_that_cannot_be_scored_name_the_cause(home):
    row = {"input": WHO, "actual_output": None, "expected_output": "Aud Moen", "retrieval_context": None}
    with pytest.raises(qa.InputError, match="every prediction is null"):
        scored(home, [row])
    with pytest.raises(qa.InputError, match=r"line 2.*JSON"):
        scored(home, csv(row | {"retrieval_context": f"| Mill | Year |\n| --- | --- |\n| Brekke | 1802 ||{DOGS}"}))


RAGAS = {"user_input": WHO, "retrieved_contexts": [MILL, DOGS], "response": "Per", "reference": "Aud Moen"}


def test_ragas_needs_all_of_its_reference_contexts(home):
    hops = [f"<1-hop>\n\n{MILL}", f"<2-hop>\n\n{ROAD}"]
    row = scored(home, csv(RAGAS | {"reference_contexts": hops})).iloc[0]
    assert (row.stage, row.gold_ranks, row.context) == ("partly_retrieved", [1, None], "\n\n".join(hops))


def test_ragas_rows_without_a_reference_have_no_gold(home):
    results = scored(home, csv(RAGAS | {"response": "Aud Moen"}, RAGAS | {"user_input": WHERE, "reference": ""}))
    assert results["kind"].tolist() == ["correct", "no_gold"] and results["em"].mean() == 1
    golds = ["The answer to given question is not present in context", "nan"]
    old = [
        {"question": f"{at}?", "contexts": [DOGS], "answer": "No idea.", "ground_truth": gold}
        for at, gold in enumerate(golds)
    ]
    assert scored(home, csv(*old))["answers"].tolist() == [[], None]


def test_a_gold_in_other_words_is_no_miss(home):
    assert scored(home, csv(RAGAS | {"reference": "In 1802, Aud Moen"}))["stage"][0] in ("misread", "unknown")


def test_a_conversations_question_is_its_last_human_turn(home):
    turns = [
        {"content": text, "type": kind}
        for text, kind in ((WHERE, "human"), ("Brekke", "ai"), (WHO, "human"), ("Per", "ai"))
    ]
    assert load(home, csv({"user_input": turns, "reference": "Aud Moen"}))["question"][0] == WHO


def test_no_claim_is_made_about_contexts_that_may_be_the_gold_ones(home):
    content = csv(
        {"question": WHO, "contexts": [MILL], "answer": "Aud Moen", "predicted_answer": "Per", "doc_mrr": 0.5}
    )
    assert not roles.retrieves(qa.evaluate(load(home, content)))
    assert scored(home, content, columns={"passages": "contexts"})["stage"][0] == "misread"
    assert scored(home, content, columns={"gold_passages": "contexts"})["context"][0] == MILL


def test_a_retrievers_own_has_answer_decides(home):
    def dpr(gold, text, has_answer):
        return {"question": f"{gold}?", "answers": [gold], "ctxs": [{"text": text, "has_answer": has_answer}]}

    rows = [
        dpr("Zoé", "By Zoe\u0301.", True),
        dpr("C++", "Use gate C.", False),
        dpr("The Who", "Those who wait.", False),
    ]
    assert scored(home, rows)["gold_rank"].notna().tolist() == [True, False, False]
    contexts = [{"docid": "7", "score": "9.5", "has_answer": False}, {"docid": "3", "score": "9.1", "has_answer": True}]
    recall = qa.retrieval_scores(scored(home, {"0": {"question": WHO, "answers": ["Aud Moen"], "contexts": contexts}}))
    assert recall["score"][["recall@1", "recall@2"]].tolist() == [0, 1]


@pytest.mark.parametrize(("needed", "rank"), [({}, 3), ({"passages_needed": "any"}, 1)])
def test_a_retriever_is_scored_on_ids_alone(home, needed, rank):
    content = sheet([["query", "relevant", "hits"], [WHO, "[7, 9]", '["9", "2", "7"]']])
    row = scored(home, content, columns={"gold_passage_ids": "relevant", "retrieved_ids": "hits"} | needed).iloc[0]
    assert (row.answers, row.context, row.gold_ranks, row.gold_rank) == (None, "", [3, 1], rank)


def test_gold_titles_meet_a_pipelines_passages_and_ids_are_not_taken_for_texts():
    found = [{"title": "Dogs", "text": DOGS}, {"title": "Mill", "text": MILL}]
    data = [{"id": "q", "question": WHO, "answer": "Aud Moen", "gold_titles": ["Mill", "Road"]}]
    assert qa.evaluate(data, {"q": {"answer": "Per", "passages": found}})["gold_ranks"][0] == [2, None]
    [named] = qa.load_dataset([{"question": WHO, "gold_passages": ["doc_7"]}]).itertuples()
    assert (named.context, named.gold_passages[0]["id"]) == ("", "doc_7")
