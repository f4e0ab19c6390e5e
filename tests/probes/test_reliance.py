import itertools
import threading
import zlib

import pandas as pd
import pytest

import qa_lab as qa
from benchmarks.planted import PLANTS, planted, row_of, sentence, trials
from qa_lab.probes.removals import without
from tests.helpers import AWKWARD, LIGHTHOUSE, lighthouse, question

TURNS = itertools.count()
ROW = qa.load_dataset([question(" ".join(LIGHTHOUSE), "Martha Quill", 42, question="Who built the lighthouse?")])


def builder(question, context):
    return "Martha Quill" if "Martha" in context and "built" in question else "I don't know."


def counting(system):
    def counted(question, context):
        counted.calls.append((question, context))
        return system(question, context)

    counted.calls, counted.identity = [], "counted"
    return counted


def relied_on(table):
    return dict(table.query("reliance != 0")[["text", "reliance"]].to_numpy().tolist())


def test_it_scores_each_sentence_and_word_and_says_the_total_first(capsys):
    def system(question, context):
        system.said += capsys.readouterr().err
        assert "up to 48 times" in system.said
        return builder(question, context)

    system.said = ""
    table = qa.reliance(system, ROW)
    assert list(table)[:6] == ["id", "source", "start", "end", "text", "reliance"]
    assert table["source"].tolist() == ["passage"] * 5 + ["question"] * 4 and set(table["caution"]) == {""}
    assert relied_on(table) == {"The Skerry lighthouse was built in 1874 by Martha Quill.": 1, "built": 1}


@pytest.mark.parametrize("plant", PLANTS)
def test_planted_causes_rank_on_top(plant):
    outcomes = trials(plant, range(40))
    assert outcomes["on_top"].mean() >= 0.95 and not outcomes["caution"].str.contains("memory").any()


@pytest.mark.parametrize("plant", ["one", "both"])
def test_among_many_passages_it_finds_the_passages_and_then_their_sentences(plant):
    assert trials(plant, range(20), passages=20, sentences=5)["on_top"].mean() >= 0.85
    system = counting(planted(plant, 0, 100)[0])
    qa.reliance(system, row_of(0, 20, 5))
    sizes = [{passage.count("Crate") for passage in context.split("\n\n")} for _, context in system.calls if context]
    assert all(size == {5} for size in sizes[:28]) and any(size != {5} for size in sizes[-5:])


@pytest.mark.parametrize("sentences", [2, 3, 20])
def test_a_fact_that_is_stated_twice_is_found_twice(sentences):
    table = qa.reliance(lambda _, context: "Crate 0 " in context or "Crate 1 " in context, row_of(0, 1, sentences))
    top = table.nlargest(2, "reliance")
    assert set(top["text"]) == {sentence(0), sentence(1)} and top["reliance"].min() > 0.3


def test_wordy_answers_and_reasoning_do_not_blur_the_map():
    def chat(question, context):
        name = "Martha Quill" if "Martha" in context else "Tomas Reed"
        return f"<think>{len(context)}</think>According to the passage, it was {name}." if context else "Sorry, no."

    table = qa.reliance(chat, ROW)
    assert list(relied_on(table).values()) == [pytest.approx(0.8, abs=0.1)] and set(table["caution"]) == {""}


@pytest.mark.parametrize(
    ("system", "caution"),
    [
        (lambda question, context: "Martha Quill", "from memory"),
        (lambda question, context: "Martha Quill" if context else "It was Martha Quill.", "from memory"),
        (lambda question, context: "Martha Quill" if context else "It was not Martha Quill.", "no removal"),
        (lambda question, context: f"It was built in {1874 if context else 1900}.", "no removal"),
        (lambda question, context: "I don't know.", "no removal"),
        (lambda question, context: str(next(TURNS)), "different answers"),
        (lambda question, context: str(zlib.crc32(context.encode()) // 7 % 2), "doesn't predict"),
        (lambda question, context: None, "no answer to explain"),
        (lambda question: "Martha Quill", "only the question"),
    ],
)
def test_it_says_when_the_map_means_little(capsys, system, caution):
    (told,) = set(qa.reliance(system, row_of(0, 1, 20).assign(question="Who built it?"))["caution"])
    assert caution in told and caution in capsys.readouterr().err
    assert ("memory" in told) == ("memory" in caution)


@pytest.mark.parametrize("calls", [8, 9, 15, 16, 24, 25, 33, 48, 100])
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (1, 30), (12, 6)])
def test_calls_is_a_hard_limit(calls, shape):
    for answer in (lambda *_: str(next(TURNS) % 3), lambda *_: "same", lambda *texts: str(len("".join(texts)))):
        for asked in ("Why?", "Why " * 60):
            table = qa.reliance(system := counting(answer), row_of(0, *shape).assign(question=asked), calls=calls)
            assert len(system.calls) <= calls and table.query("source == 'passage'")["reliance"].notna().all()


def test_a_seed_gives_one_map_whatever_the_company_or_the_workers():
    def system(question, context):
        threads.add(threading.get_ident())
        return str(len(context) // 60)

    threads, rows = set(), pd.concat([row_of(0, 1, 20), row_of(1, 1, 12)])
    together = qa.reliance(system, rows, workers=3)
    assert threading.get_ident() not in threads
    pd.testing.assert_frame_equal(together.query("id == '0'"), qa.reliance(system, rows.iloc[0]))
    assert not together.equals(qa.reliance(system, rows, seed=1))


def test_an_interrupted_run_goes_on_from_its_file_and_pays_for_nothing_twice(home):
    def fails_once(question, context):
        if len(system.calls) == 20:
            raise TimeoutError("too slow")
        return builder(question, context)

    whole, system = counting(builder), counting(fails_once)
    expected = qa.reliance(whole, ROW)
    with pytest.raises(qa.InputError, match="too slow"):
        qa.reliance(system, ROW, save="calls.jsonl")
    for _ in range(2):
        pd.testing.assert_frame_equal(qa.reliance(system, ROW, save="calls.jsonl"), expected)
        assert len(system.calls) == len(whole.calls) + 1


def test_failed_calls_are_left_out_and_counted_but_failing_with_no_passage_is_no_fault():
    assert set(qa.reliance(lambda question, context: context.split()[0], ROW)["caution"]) == {""}
    table = qa.reliance(lambda asked, text: builder(asked, text) if "ferry" in text else 1 / 0, ROW, keep_going=True)
    assert "calls that failed" in table["caution"][0] and len(relied_on(table.dropna())) == 2
    assert table["text"][table["reliance"].isna()].tolist() == [LIGHTHOUSE[-1]]  # every call without it failed


def test_a_pipeline_is_probed_through_its_reader_on_what_it_retrieved():
    rows = lighthouse("Martha Quill").assign(question="Who built it?")
    for pipeline in (lambda question: "x", lambda question, context: {"answer": "x", "passages": LIGHTHOUSE}):
        with pytest.raises(qa.InputError, match="Give its reader"):
            qa.reliance(pipeline, rows)
    table = qa.reliance(builder, rows).query("source == 'passage'")
    assert ["\n\n".join(LIGHTHOUSE)[part.start : part.end] for part in table.itertuples()] == table["text"].tolist()
    assert table["reliance"].tolist() == [1, 0, 0, 0, 0]


def test_a_model_that_gives_probabilities_is_weighed_in_batches():
    class Weigher:
        name, batches = "weigher", []

        def predict(self, examples):
            return [qa.Answer(example.id, "Martha Quill" * bool(example.context)) for example in examples]

        def likelihoods(self, examples, answers):
            self.batches.append(len(examples))
            return [0.2 + 0.6 * ("Martha" in each.context) - 0.2 * ("Tomas" in each.context) for each in examples]

    table = qa.reliance(model := Weigher(), pd.concat([ROW, ROW.assign(id="other")])).query("id == 'q'")
    assert table["reliance"].head(5).tolist() == pytest.approx([0.6, 0, -0.2, 0, 0]) and max(model.batches) == 60


def test_it_says_when_it_explains_another_answer_than_the_table_has():
    rows = qa.evaluate(ROW, {"q": "Tomas Reed"}, name="builder")
    assert "not the one in the table" in qa.reliance(builder, rows)["caution"][0]


@pytest.mark.parametrize("context", [context for context, *_ in AWKWARD])
def test_offsets_are_those_of_the_text(context):
    table = qa.reliance(lambda *texts: texts[1], {"id": "q", "context": context, "question": context})
    assert [context[part.start : part.end] for part in table.itertuples()] == table["text"].tolist()


def test_a_cut_keeps_paragraphs_apart():
    assert without("One. Two.\n\nThree. Four.", [(5, 9), (18, 23)]) == "One.\n\nThree."


@pytest.mark.parametrize(
    ("system", "rows", "options", "message"),
    [
        ("predictions.json", ROW, {}, "Expected a model"),
        (builder, ROW, {"calls": 3}, "8 or more"),
        (builder, ROW, {"seed": "a"}, "the seed"),
        (builder, pd.concat([ROW, ROW.assign(context="Other.")]), {}, "several for q"),
    ],
)
def test_bad_input_is_named(system, rows, options, message):
    with pytest.raises(qa.InputError, match=message):
        qa.reliance(system, rows, **options)
