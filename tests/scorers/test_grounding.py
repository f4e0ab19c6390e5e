import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from tests.helpers import LIGHTHOUSE, lighthouse, python

SOUND = [
    "1874",
    "Martha Quill built the lighthouse in 1874.",
    "It is forty-one metres tall [1].",
    "According to passage 2, the lamp used whale oil until 1921.",
    "No, the lighthouse is not open to visitors.",
    "Sure! Here is what I found:\n\n1. It was built in 1874 [1]\n2. The lamp burned whale oil [2]\n\nI hope this helps!",
    "<think>Maybe dragons built it in 1066.</think>It was built in 1874.",
    '{"reasoning": "Dragons are likely", "answer": "Martha Quill"}',
    "I'm sorry, I can't find that in the documents. Please ask the harbour office.",
    "Passage 3 does not provide any information about the keeper's salary.",
]
FAULTY = {
    "Lisbon": "no passage has “Lisbon”",
    "It was built in 1874 and cost 9,000 pounds.": "no passage has “9,000”",
    "Certainly it dates from 1999.": "no passage has “1999”",
    "I'm sorry but it dates from 1999.": "no passage has “1999”",
    "It was built in 1921.": "a passage has “1874” where it has “1921”",
    "The lighthouse was built in 1874 by Tomas Reed.": "a passage has “Martha Quill” where it has “Tomas Reed”",
    "The lighthouse was not built in 1874.": "it denies what a passage says",
    "The lighthouse is open to visitors.": "it says what a passage denies",
    "The lighthouse is made of steel.": "no passage has “made”, “steel”",
    "The passages don't say, but it was probably funded by the king of Norway.": "no passage has",
}
INVENTED = "Its keepers kept goats and grew potatoes behind the tower."
BUILT = "It was built in 1874."


def doubted(row):
    return [row.prediction[start:end] for start, end in row.ungrounded]


@pytest.mark.parametrize("answer", SOUND)
def test_a_sound_answer_or_one_that_claims_nothing_is_grounded(answer):
    [row] = qa.grounding(lighthouse(answer)).itertuples()
    assert (row.grounded, row.ungrounded) == (True, []) and 0.5 <= row.grounding_score <= 1


@pytest.mark.parametrize(("answer", "reason"), FAULTY.items())
def test_a_faulty_answer_is_flagged_with_its_reason(answer, reason):
    [row] = qa.grounding(lighthouse(answer)).itertuples()
    assert not row.grounded and row.grounding_score < 0.5 and doubted(row) == [answer]
    assert row.grounding_reason.startswith(reason)


@pytest.mark.parametrize(
    "answer",
    [
        f"{BUILT} {INVENTED}",
        f"😀 Facts:\r\n1. {BUILT} [1]\r\n2. {INVENTED}\r\n",
        f"<think>{INVENTED} Or not.</think>\nFinal answer: {BUILT[:-1]} [1]. {INVENTED}\nSources: a guide to goats",
    ],
)
def test_spans_count_from_the_start_of_what_was_written(answer):
    [row] = qa.grounding(lighthouse(answer)).itertuples()
    assert doubted(row) == [INVENTED] and row.ungrounded[0][0] == answer.rindex(INVENTED)


def test_it_reads_the_datasets_passage_and_the_titles_of_retrieved_ones():
    data = pd.DataFrame({"id": ["1", "2"], "question": "When?", "context": LIGHTHOUSE[0]})
    assert qa.grounding(qa.evaluate(data, {"1": BUILT, "2": INVENTED}))["grounded"].tolist() == [True, False]
    titled = [{"text": "It was built in 1874.", "title": "Cape Wrath Beacon"}]
    assert qa.grounding(lighthouse("Cape Wrath Beacon was built in 1874.", passages=titled))["grounded"].all()


def test_what_words_cannot_settle_is_undecided_and_stays_out_of_both_slices():
    answers = ["Der Leuchtturm wurde im Jahr 1874 gebaut und ist sehr hoch.", "灯塔建于1874年。", "Yes.", ""]
    log = pd.concat([lighthouse(BUILT, INVENTED, *answers), lighthouse(BUILT, passages=[]).assign(id="bare")])
    results = qa.grounding(log)
    assert roles.verdicts(results).tolist() == ["right", "wrong", *["undecided"] * 5]
    assert results["grounding_reason"].tolist()[2::4] == [
        "it is in another language than its passages",
        "there is no passage to check it against",
    ]
    assert [len(results.query(query)) for query in ("grounded", "not grounded")] == [1, 1]
    assert qa.scores(results, by=["not grounded"])["n"].tolist() == [1]


def test_an_answer_in_its_passages_own_language_is_decided():
    german = ["Der Leuchtturm wurde im Jahr 1874 gebaut und ist bis heute in Betrieb."]
    answers = ["Er wurde 1874 gebaut.", "Er wurde im Jahr 1921 gebaut.", "1921", "The tower was built with great care."]
    assert qa.grounding(lighthouse(*answers, passages=german))["grounded"].tolist() == [True, False, False, pd.NA]


def test_with_golds_it_stands_beside_the_judge():
    judged = qa.judge(lighthouse(f"{BUILT} {INVENTED}", "It is 41 metres tall.", answers=["1874"]))
    both = qa.grounding(judged)
    pd.testing.assert_frame_equal(both[judged.columns], judged)
    assert both.query("judge_correct and not grounded")["id"].tolist() == ["0"]
    assert both.query("grounded and not judge_correct")["id"].tolist() == ["1"]
    assert roles.losses(qa.grounding(judged, verdict=True))["id"].tolist() == ["0"]


def test_it_leaves_a_users_verdicts_and_columns_and_replaces_its_own():
    log = lighthouse(BUILT, INVENTED).assign(ok=[False, True], grounded=["mine", "too"])
    assert qa.grounding(qa.judge(log, using="ok"))["judge_correct"].tolist() == [False, True]
    again = qa.grounding(qa.grounding(log), using=lambda sentence, passages: "goats" in sentence)
    assert again["grounded"].tolist() == again["judge_correct"].tolist() == [False, True]
    assert again["data_grounded"].tolist() == ["mine", "too"] and again.columns.is_unique
    assert not roles.is_scored(qa.grounding(again, verdict=False)).any()
    with pytest.raises(qa.InputError, match="about support"):
        qa.judge(again, using="ok", only="undecided")


def test_a_function_is_asked_about_each_claim_and_saved_answers_keep_their_spans():
    asked = []

    def rate(sentence, passages, question):
        asked.append((sentence, passages, question))
        return 0.2 if "goats" in sentence else 0.9, "a reason"

    rate.identity = "fixed"
    log = lighthouse(f"Here it is:\n- {BUILT} [2]\n- {INVENTED}")
    first, second = (qa.grounding(log, using=rate, save="rated.jsonl") for _ in range(2))
    assert asked == [(sentence, LIGHTHOUSE, log["question"][0]) for sentence in (BUILT, INVENTED)]
    pd.testing.assert_frame_equal(first, second)
    assert (doubted(first.iloc[0]), first["grounding_score"][0]) == ([INVENTED], 0.2)
    qa.grounding(lighthouse(log["prediction"][0], passages=["Other."]), using=rate, save="rated.jsonl")
    assert len(asked) == 4


@pytest.mark.parametrize("name", ["kept.parquet", "kept.jsonl"])
def test_it_survives_saving_and_evaluating_again(name):
    results = qa.grounding(lighthouse(BUILT, INVENTED, "Yes."))
    pd.testing.assert_frame_equal(qa.load_results(qa.save_results(results, name)), results)
    pd.testing.assert_frame_equal(qa.evaluate(name)[list(roles.GROUNDING)], results[list(roles.GROUNDING)])
    assert not {*roles.GROUNDING, *roles.VERDICT} & set(qa.evaluate(results, lambda question, context: "1874"))


def test_the_share_of_flags_is_never_called_right_or_a_rate(capsys):
    before, after = (qa.grounding(lighthouse(BUILT, answer)) for answer in (BUILT, INVENTED))
    assert "flags 1 of 2 answers to be read. That is no rate of invention" in capsys.readouterr().err
    texts = [repr(qa.compare(before, after)), qa.to_markdown(qa.scores(after)), qa.report([after, before]).read_text()]
    assert all("Not flagged" in text and "udged right" not in text for text in texts)
    assert "flagged by the grounding check: 0 → 1" in texts[0]


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        ({"prediction": BUILT}, {}, "no passages"),
        ({"answer": BUILT, "passages": LIGHTHOUSE}, {}, "taken for the gold"),
        ({"prediction": BUILT, "passages": LIGHTHOUSE}, {"using": "labels"}, "a function, hf:NAME or openai:NAME"),
        ({"prediction": BUILT, "passages": LIGHTHOUSE}, {"using": lambda sentence, passages: "yes"}, "True, False"),
    ],
)
def test_bad_input_names_its_cause(log, options, message):
    with pytest.raises(qa.InputError, match=message):
        qa.grounding(qa.evaluate([{"question": "When?"} | log]), **options)


def test_a_gold_that_is_a_sentence_gets_an_inferred_stage_only_where_that_is_clear():
    gold = ["Martha Quill built it in 1874. A ferry from Norhaven passes twice a day."]
    retrieved = (LIGHTHOUSE, LIGHTHOUSE[1:2], LIGHTHOUSE[:1])
    tables = [lighthouse("By monks.", passages=own, answers=gold) for own in retrieved]
    stages = [table.loc[0, ["stage", "stage_inferred"]].tolist() for table in tables]
    assert stages == [["misread", True], ["not_retrieved", True], ["unknown", False]]
    assert "inferred from the gold" in qa.show(tables[1])._repr_html_()
    accepted = qa.judge(tables[1], using=lambda question, golds, prediction: True)
    assert accepted.loc[0, ["stage", "stage_inferred", "unsupported"]].tolist() == ["correct", False, False]
    assert "gold_support" not in lighthouse("No", answers=["Yes"])


def test_the_default_needs_neither_tensorflow_nor_torch():
    code = """import sys, qa_lab as qa
qa.grounding(qa.evaluate([{"question": "Who?", "context": "Ada wrote it.", "prediction": "It was Tom."}]))
print(*{"tensorflow", "torch", "transformers"} & set(sys.modules), "done")"""
    assert python(code).stdout == "done\n"


@pytest.mark.slow
def test_an_entailment_model_is_added_and_another_kind_is_refused():
    results = qa.grounding(lighthouse(BUILT, INVENTED), using="hf:cross-encoder/nli-deberta-v3-xsmall")
    assert results["grounded"].tolist() == [True, False] and "nli-deberta" in results["grounded_by"][0]
    with pytest.raises(qa.InputError, match="Expected an entailment model"):
        qa.grounding(results, using="hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english")
