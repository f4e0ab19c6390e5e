from hashlib import sha256

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.core.metrics import normalize
from qa_lab.core.roles import groups
from qa_lab.probes.edits import changes, edited
from tests.helpers import Matcher, question

REX = {"context": "Rex bit Rex. Ann ran home.", "question": "Who?", "answers": ["Rex"], "answer_starts": [8]}


@pytest.mark.parametrize(
    ("context", "start"),
    [
        ("Rex bit Rex. Ann ran.", 8),
        ("😀 Rex gently bit Rex. Ann ran home.", 17),
        ("Ann ran home. Rex bit Rex.", 22),
        ("Max bit Rex today", 8),
        ("Rex bit Max. Ann ran home.", -1),
        ("Rex bit Rexy. Ann ran home.", -1),
        ("Ann ran home to Rex and the others.", -1),
    ],
)
def test_the_gold_follows_an_edit_or_is_flagged(context, start):
    assert edited(REX, context=context)["answer_starts"] == [start]


@given(st.text("abc .😀\n"), st.text("abc .😀\n"))
def test_text_added_around_a_passage_only_shifts_the_gold(before, after):
    assert edited(REX, context=f"{before} {REX['context']} {after}")["answer_starts"] == [len(before) + 9]


def test_an_edit_is_found_in_a_long_document():
    old = "Ann ran home. " * 20_000
    assert changes(f"{old}Rex bit. {old}", f"{old}Max bit. {old}") == [((len(old), len(old) + 3),) * 2]


@pytest.mark.parametrize(
    "name", ["distractor", "gold_sentence_only", "first_words", "typo", "lower_case", "unrelated_sentence", "swap_name"]
)
def test_probes_are_seeded_and_keep_the_gold(starter, name):
    data = starter[::5]
    probed = qa.probe(Matcher(), data, name, position="random")
    assert len(probed.after) > 15 and len(probed.after) + probed.skipped == len(data)
    assert probed.after.equals(qa.probe(Matcher(), data, name, position="random").after)
    for old, new in zip(probed.before.itertuples(), probed.after.itertuples(), strict=True):
        assert old.id == new.id and (old.context, old.question) != (new.context, new.question)
        assert new.answer_starts[0] >= 0 and new.context.startswith(new.answers[0], new.answer_starts[0])
    assert qa.compare(probed.before, probed.after).counts.sum() == len(probed.after)


def test_a_distractor_never_holds_a_gold_and_goes_where_it_is_told(starter):
    last, first = (qa.probe(Matcher(), starter[::3], "distractor", position=position) for position in ("last", "first"))
    for old, new, front in zip(last.before.itertuples(), last.after["context"], first.after["context"], strict=True):
        sentence = new.removeprefix(f"{old.context} ")
        assert front == f"{sentence} {old.context}"
        assert not any(f" {' '.join(normalize(gold))} " in f" {' '.join(normalize(sentence))} " for gold in old.answers)
    assert (last.summary.flip_rate, first.summary.flip_rate) == (
        pytest.approx(1, abs=0.05),
        0,
    )  # it answers with the last word


def test_no_distractor_is_written_if_it_would_answer_the_question():
    data = [question("Ada was known for it.", "Ada", question="Which Roman writer was known for it?")]
    assert qa.probe(Matcher(), data, "distractor").skipped == 1


def test_removing_the_chosen_sentence_keeps_rows_whose_gold_goes_with_it():
    probed = qa.probe(Matcher(), [question("Ann ran. Rex bit Max.", "Max")], "without_chosen_sentence")
    assert probed.after.loc[0, ["context", "prediction", "flipped", "em"]].tolist() == ["Ann ran. ", "ran", True, 0]


def test_a_renamed_answer_is_no_flip():
    probed = qa.probe(Matcher(), [question("Ann ran to Rex.", "Rex", question="Who is Rex?")], "swap_name")
    assert "Rex" not in probed.after["context"][0] and probed.after.loc[0, ["em", "flipped"]].tolist() == [1, False]


def test_a_users_own_probe(starter):
    data = starter.head(10)
    probed = qa.probe(
        Matcher(), data, lambda row, random: "Well. " + row["context"] if row["id"].endswith("1") else None
    )
    assert probed.skipped == 8 and (probed.after["gold_start"] - probed.before["gold_start"]).eq(6).all()
    assert "could not apply to any" in repr(qa.probe(Matcher(), data, lambda row, random: None))
    with pytest.raises(qa.InputError, match=f"failed on question {data['id'][0]}"):
        qa.probe(Matcher(), data, lambda row, random: 3)


def test_augmentation_is_a_valid_dataset_that_varies_with_the_seed(starter, capsys):
    one, other = (qa.load_dataset(qa.add_distractors(starter, seed)) for seed in (0, 1))
    assert one["id"].equals(starter["id"]) and 0.05 < one["context"].ne(starter["context"]).mean() < 0.25
    assert not one.equals(other) and not capsys.readouterr().err


def test_the_adversarial_benchmark_takes_each_questions_worst_variant():
    predictions = {"a": "no", "a-high-conf": "red fox", "b": "red fox", "c": "red fox", "c-1": "fox", "c-2": "no"}
    before, after, benchmark = qa.split_adversarial(
        qa.evaluate([question("red fox", "red fox", id=id_) for id_ in predictions], predictions)
    )
    assert before["id"].tolist() == after["id"].tolist() == ["a", "c"]
    assert benchmark.set_index("id")["f1"].to_dict() == {"a": 1, "b": 1, "c": 0}


def test_rewritten_rows_keep_their_passages_group(starter):
    probed = qa.probe(Matcher(), starter.head(30), "gold_sentence_only")
    twice = qa.probe(Matcher(), probed.after, "unrelated_sentence").after
    assert probed.after["context"].nunique() > probed.before["context"].nunique()
    assert groups(probed.after).tolist() == groups(twice).tolist() == groups(probed.before).tolist()


class Counting(Matcher):
    asked = 0

    def predict(self, examples):
        self.asked += len(examples)
        return super().predict(examples)


def test_clean_answers_are_reused_only_for_the_same_model_and_text(starter):
    model, data = Counting(), starter.head(5)

    def clean_questions_asked(rows):
        model.asked = 0
        probed = qa.probe(model, rows, "lower_case")
        assert probed.before["prediction"].equals(qa.evaluate(rows, Matcher())["prediction"])
        return model.asked - len(probed.after)

    assert [clean_questions_asked(data), clean_questions_asked(data)] == [5, 5]
    model.identity = "first weights"
    assert [clean_questions_asked(data), clean_questions_asked(data)] == [5, 0]
    assert clean_questions_asked(data.assign(context=data["context"] + " Indeed.")) == 5
    model.identity = "other weights"
    assert clean_questions_asked(data) == 5


def test_with_no_passages_only_the_question_can_be_probed():
    data = [{"question": "Which northern city is largest?", "answers": ["Oslo"]}]
    assert qa.probe(lambda question, context: question, data, "typo").after["flipped"].tolist() == [True]
    with pytest.raises(qa.InputError, match="needs passages"):
        qa.probe(lambda question, context: question, data, "distractor")


def test_predictions_cannot_be_probed(starter):
    with pytest.raises(qa.InputError, match="predictions that are already made"):
        qa.probe("predictions.json", starter, "typo")


def test_a_retrieving_system_is_probed_on_its_question_and_its_reader_on_what_it_read():
    def pipeline(question, context):
        return {"prediction": "Rex", "passages": ["Ann ran to Rex.", "Max slept."]}

    results = qa.evaluate([question("Ann ran to Rex.", "Rex", question="Whom did Annie reach?")], pipeline)
    assert qa.probe(pipeline, results, "lower_case").after[["stage", "flipped"]].iloc[0].tolist() == ["correct", False]
    for rewrite in ("unrelated_sentence", lambda row, random: row["context"] + " More."):
        with pytest.raises(qa.InputError, match="fetches its own"):
            qa.probe(pipeline, results, rewrite)
    probed = qa.probe(Matcher(), results, "gold_sentence_only")
    assert (probed.before["prediction"][0], probed.after["prediction"][0]) == ("slept", "Rex")


def test_seeded_rewrites_are_those_of_earlier_releases(starter):
    names = ("distractor", "swap_name", "typo", "unrelated_sentence")
    tables = [qa.probe(lambda question: "", starter, name, seed=3, position="random").after for name in names]
    texts = "".join("".join(table["context"] + table["question"]) for table in tables)
    assert sha256(texts.encode()).hexdigest()[:12] == "2b749b0ff2d2"


def without_golds(rows):
    return rows.assign(answers=None, answer_starts=[[]] * len(rows))


@pytest.mark.parametrize(
    "name", ["without_chosen_sentence", "first_words", "typo", "lower_case", "unrelated_sentence", "swap_name"]
)
def test_flips_need_no_gold(starter, name):
    known, unknown = (qa.probe(Matcher(), rows, name) for rows in (starter[::10], without_golds(starter[::10])))
    same = ["id", "context", "question", "flipped"]
    assert len(known.after) and unknown.after[same].equals(known.after[same])
    assert unknown.after["answers"].isna().all() and unknown.after["f1"].isna().all() and "F1" not in repr(unknown)


@pytest.mark.parametrize("name", ["distractor", "gold_sentence_only"])
def test_a_probe_that_needs_a_gold_skips_rows_with_none(starter, name):
    probed = qa.probe(Matcher(), pd.concat([starter.head(10), without_golds(starter.tail(10))]), name)
    assert len(probed.after) and probed.after["id"].isin(starter["id"].head(10)).all() and probed.skipped >= 10


def test_a_repeated_question_is_asked_once(starter):
    model, once = Counting(), starter.head(5)
    repeats = pd.concat([once.assign(sample=sample, prediction=f"guess {sample}") for sample in range(3)])
    probed = qa.probe(model, repeats, "lower_case")
    assert (model.asked, probed.skipped) == (10, 0)
    assert probed.after.equals(qa.probe(Matcher(), once, "lower_case").after)


def test_augmentation_treats_repeats_alike(starter):
    once = starter.head(60)
    augmented = qa.add_distractors(pd.concat([once.assign(sample=sample) for sample in (0, 1)]), 0)
    assert augmented["sample"].tolist() == [0] * 60 + [1] * 60
    assert augmented["context"].tolist() == 2 * qa.add_distractors(once, 0)["context"].tolist()


def test_a_rewritten_passage_replaces_the_gold_passages():
    passages = ["Ann ran home.", "Rex bit Max."]
    data = qa.load_dataset([{"question": "Whom did Rexford bite?", "answers": ["Max"], "gold_passages": passages}])
    for name, expected in (("typo", passages), ("gold_sentence_only", passages[1:])):
        row = qa.load_dataset(qa.probe(Matcher(), data, name).after).iloc[0]
        assert [passage["text"] for passage in row["gold_passages"]] == expected
        assert row["context"] == "\n\n".join(expected)


def test_a_reader_is_probed_on_the_passages_of_a_log():
    log = [{"question": "Whom did Annie reach?", "passages": ["Ann ran to Rex.", "Max slept."], "prediction": "Rex"}]
    assert qa.probe(Matcher(), log, "typo").after[["prediction", "flipped"]].iloc[0].tolist() == ["slept", False]
    with_gold = qa.probe(Matcher(), [log[0] | {"answers": ["Rex"]}], "gold_sentence_only")
    assert with_gold.after[["context", "em"]].iloc[0].tolist() == ["Ann ran to Rex.", 1]
    assert qa.probe(Matcher(), log, "without_chosen_sentence").after["prediction"].tolist() == ["Rex"]


def test_new_answers_are_scored_as_the_table_was_and_only_the_final_answer_can_flip():
    def thinker(question, context):
        return f"<think>{len(question)}</think> pass"

    data = [question("A fox ran.", "fox", question="What was it that ran?")]
    marked = qa.probe(thinker, qa.evaluate(data, thinker, refusals=["pass"]), "first_words")
    assert (marked.before["kind"][0], marked.after["kind"][0], marked.after["flipped"][0]) == (
        "refusal",
        "refusal",
        False,
    )
    assert qa.probe(thinker, qa.evaluate(data, thinker, final_answer=False), "first_words").after["flipped"][0]
    with pytest.raises(qa.InputError, match="final answers were found by"):
        qa.probe(lambda question: pytest.fail("it was called"), qa.evaluate(data, thinker, final_answer=str), "typo")
