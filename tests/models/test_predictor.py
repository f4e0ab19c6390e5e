import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.core.protocol import Example
from qa_lab.formats.datasets import examples_of
from qa_lab.models.checkpoint import shipped_models
from qa_lab.models.predictor import Lexicon
from qa_lab.models.spans import best_spans, decode
from qa_lab.training.lessons import split
from tests.helpers import question


@given(st.integers(1, 40), st.integers(0, 1000))
def test_span_decoding_equals_brute_force(length, seed):
    start, end = np.random.default_rng(seed).normal(size=(2, length))
    pairs = [(first, last) for first in range(length) for last in range(first, min(first + 15, length))]
    assert [span[:2] for span in best_spans(start, end)] == sorted(
        pairs, key=lambda pair: -start[pair[0]] - end[pair[1]]
    )[:5]


@pytest.mark.parametrize(
    ("start", "end", "decoder", "text"),
    [
        ([0, -9], [0, -9], "span", "one"),
        ([-9, 0], [-9, 0], "argmax", "two"),
        ([-1, 0], [0, -9], "argmax", ""),
        ([-1, 0], [0, -9], "span", "one"),
    ],
)
def test_edges_are_answers_and_argmax_can_be_empty(start, end, decoder, text):
    tokens = np.array([[0, 3], [4, 7]])
    assert (
        decode(Example("q", "one two", "?"), tokens, np.array(start, float), np.array(end, float), decoder).text == text
    )


def test_an_answer_is_the_same_alone_and_in_a_padded_batch(s_bidaf, starter):
    short = Example("short", "Ada wrote it", "Who wrote it?")
    (alone,) = s_bidaf.predict([short])
    together = {answer.id: answer for answer in s_bidaf.predict([*examples_of(starter.head(7)), short])}["short"]
    assert (together.text, together.start, together.confidence) == (
        alone.text,
        alone.start,
        pytest.approx(alone.confidence, abs=1e-5),
    )


def test_an_answer_past_token_900_can_be_predicted(s_bidaf):
    context = "The rain kept falling. " * 180 + "The bridge was opened in 1932."
    row = qa.evaluate([question(context, "1932", question="In what year was the bridge opened?")], s_bidaf).iloc[0]
    assert (row.prediction, row.prediction_start, row.position_inferred) == ("1932", context.index("1932"), False)


def test_an_explanation_matches_the_prediction(s_bidaf, starter):
    example = examples_of(starter)[0]
    explanation = s_bidaf.explain(example)
    n, m = len(explanation.passage_tokens), len(explanation.question_tokens)
    assert explanation.answer == next(s_bidaf.predict([example]))
    shapes = {attention.name: attention.values.shape for attention in explanation.maps}
    assert shapes == {"passage to question": (n, m), "question to passage": (n,), "raw similarity": (n, m)}
    assert explanation.start.sum() == pytest.approx(1, abs=1e-4)
    assert explanation.passage_saliency.shape == (n,) and explanation.question_saliency.min() > 0


def test_the_shipped_models_load():
    assert all(qa.load_model(name).record["finished"] for name in shipped_models())


def test_identity_follows_the_weights_and_the_decoder(s_bidaf):
    again = qa.load_model("s-bidaf")
    assert again.identity == s_bidaf.identity != qa.load_model("s-bidaf", decoder="argmax").identity
    again.network.weights[0].assign(again.network.weights[0] * 2)
    assert again.identity != s_bidaf.identity


@pytest.mark.slow
@pytest.mark.real_data
def test_a_shipped_model_knows_its_training_questions(s_bidaf, starter, real_data):
    training, held_out = split(qa.load_dataset(real_data / "squad/train-v1.1-part.json.gz"), 0.04)
    assert [s_bidaf.trained_on(rows) for rows in (training[::100], held_out, starter)] == [len(training[::100]), 0, 0]


def test_a_span_model_says_that_it_needs_a_passage(s_bidaf):
    with pytest.raises(qa.InputError, match=r"s-bidaf points at a span.*1 question \(bare\)"):
        list(s_bidaf.predict([Example("fine", "Ada wrote it", "Who?"), Example("bare", "", "Who?")]))
    with pytest.raises(qa.InputError, match="needs one"):
        s_bidaf.explain(Example("bare", "", "Who?"))


def test_a_document_too_long_to_read_whole_is_refused_before_it_fills_the_memory():
    with pytest.raises(qa.InputError, match=r"15,000 tokens.*\(book\)"):
        list(qa.load_model("reader").predict([Example("book", "word " * 15_001, "Which?")]))


def change_record(**changes):
    def change(folder):
        record = json.loads((folder / "record.json").read_text())
        (folder / "record.json").write_text(json.dumps(record | changes))

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (change_record(format_version=99), "format 99"),
        (change_record(vectors_sha256="0"), "other word vectors"),
        (change_record(settings={"units": 7}), "don't fit"),
        (lambda folder: (folder / "record.json").write_text("{"), "not a readable run record"),
        # A pickle that would print if it were ever unpickled.
        (
            lambda folder: (folder / "weights.safetensors").write_bytes(b"cbuiltins\nprint\n(S'ran'\ntR."),
            "not a readable weights",
        ),
    ],
)
def test_a_damaged_checkpoint_is_refused_and_runs_nothing(home, capsys, damage, cause):
    damage(shutil.copytree(shipped_models()["s-bidaf"], home / "copy"))
    with pytest.raises(qa.InputError, match=cause):
        qa.load_model(home / "copy")
    assert not capsys.readouterr().out


def test_an_unknown_model_lists_the_known():
    with pytest.raises(qa.InputError, match=r"s-bidaf.*Received: 'sbidaf'"):
        qa.load_model("sbidaf")


def test_match_flags_keep_the_stems_that_checkpoints_were_trained_on(s_bidaf):
    lexicon = Lexicon([Example("q", "universe ran cats", "university running cat")], s_bidaf.vectors, flags=True)
    assert lexicon.batch(lexicon.pairs)["passage_flags"][0, :, 2].tolist() == [1, 0, 1]


@pytest.mark.parametrize("name", ["s-bidaf", pytest.param("transformer", marks=pytest.mark.slow)])
def test_the_likelihood_of_an_answer_is_its_confidence_wherever_it_stands(name):
    model, once = (
        qa.load_model(name),
        Example("q", "Rain fell. The mill was built by Ada Quill.", "Who built the mill?"),
    )
    longer = f"{once.context} {'Snow fell on the hills. ' * 6}{once.context}"
    examples = [once, once._replace(context=longer), once._replace(context="No.")]
    first, twice = (next(iter(model.predict([example]))) for example in examples[:2])
    both = twice.confidence + sum(chance for text, chance in twice.alternatives if text == twice.text)
    assert first.text == twice.text == "Ada Quill" and both > twice.confidence
    assert model.likelihoods(examples, ["Ada Quill"] * 3) == pytest.approx([first.confidence, both, 0], abs=1e-4)
