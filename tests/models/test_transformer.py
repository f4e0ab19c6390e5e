import numpy as np
import pytest

import qa_lab as qa
from qa_lab.core.protocol import Example
from qa_lab.formats.datasets import examples_of
from qa_lab.models.backend import tf
from qa_lab.models.loading import assemble
from qa_lab.models.settings import settings_for
from qa_lab.models.transformer import REVISION, SOURCE, gelu
from qa_lab.training.lessons import SHORT_WINDOW_PIECES, label_windows, split
from tests.helpers import question

pytestmark = pytest.mark.slow  # it downloads the pretrained weights


@pytest.fixture(scope="module")
def untrained():
    return assemble("untrained", settings_for("transformer", window_pieces=64, negative_share=1.0), None)


def test_it_starts_as_the_pretrained_model_that_transformers_runs(untrained):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    theirs = transformers.AutoModel.from_pretrained(SOURCE, revision=REVISION, attn_implementation="eager").eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(SOURCE, revision=REVISION)
    examples = [
        Example("a", "Ada wrote it.", "Who wrote it?"),
        Example("b", "The bridge opened in 1932. " * 4, "When?"),
    ]
    ours = untrained.network(untrained.batch([untrained.encode(example) for example in examples]))
    pointer = untrained.network.pointer.kernel.numpy()
    for row, example in enumerate(examples):  # the first is padded in our batch, and alone in theirs
        with torch.no_grad():
            expected = theirs(
                **tokenizer(example.question, example.context, return_tensors="pt"), output_attentions=True
            )
        logits = (expected.last_hidden_state[0].numpy() @ pointer).T
        length = logits.shape[1]
        np.testing.assert_allclose(np.array(ours["logits"])[:, row, :length], logits, atol=2e-4)
        for weights, their_weights in zip(ours["attention"], expected.attentions, strict=True):
            np.testing.assert_allclose(weights[row, :, :length, :length], their_weights[0], atol=1e-4)


def test_the_written_out_gradient_of_gelu_is_the_derived_one():
    values = tf.linspace(-6.0, 6.0, 101)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(values)
        ours, theirs = gelu(values) * values, tf.nn.gelu(values) * values
    np.testing.assert_allclose(tape.gradient(ours, values), tape.gradient(theirs, values), atol=1e-5)


def test_bfloat16_rounds_only_in_training():
    model = assemble("rounded", settings_for("transformer", bfloat16=True, dropout=0.0), None)
    batch = model.batch([model.encode(Example("a", "Ada wrote it.", "Who wrote it?"))])
    exact = assemble("exact", settings_for("transformer"), None).network(batch)["logits"]
    np.testing.assert_array_equal(model.network(batch)["logits"], exact)
    assert 0 < np.abs(np.subtract(model.network(batch, training=True)["logits"], exact)).max() < 0.2


@pytest.mark.parametrize(("short_share", "lengths"), [(0.0, {200}), (0.5, {SHORT_WINDOW_PIECES, 200})])
def test_a_share_of_training_windows_are_short(short_share, lengths):
    settings = settings_for("transformer", window_pieces=200, short_share=short_share, negative_share=0.0)
    rows = [question("It rained. " * 100 + "It opened in 1932.", "1932", id=str(copy)) for copy in range(20)]
    lessons = label_windows(assemble("short", settings, None), qa.load_dataset(rows), np.random.default_rng(0))
    assert {len(window.offsets) for window, _ in lessons} == lengths


def test_a_window_holds_its_answer_whole_and_a_negative_never_holds_it(untrained):
    context = "It rained. " * 60 + "The bridge opened in May 1932. " + "It blew. " * 60
    rows = [question(context, "May 1932", id=str(copy)) for copy in range(20)] + [question("Nothing here.", [])]
    lessons = list(label_windows(untrained, qa.load_dataset(rows), np.random.default_rng(0)))
    positives = [(window, label) for window, label in lessons if label != (0, 0)]
    negatives = [window for window, label in lessons if label == (0, 0)]
    assert (len(positives), len(negatives)) == (20, 21) and len({label for _, label in positives}) > 5
    for window, (first, last) in positives:
        assert context[window.offsets[first, 0] : window.offsets[last, 1]] == "May 1932" and len(window.offsets) == 64
    for window in negatives:
        assert "May 1932" not in context[window.offsets[window.passage[0], 0] : window.offsets[window.passage[-1], 1]]


def test_an_explanation_is_of_the_prediction_by_layer_and_head(untrained, starter):
    example = examples_of(starter)[0]
    explanation = untrained.explain(example)
    assert explanation.answer == next(untrained.predict([example]))
    assert {(each.layer, each.head) for each in explanation.maps} == {
        (a + 1, b + 1) for a in range(6) for b in range(12)
    }
    assert explanation.passage_saliency.min() > 0 and explanation.start.sum() == pytest.approx(1, abs=1e-4)


def test_an_answer_does_not_depend_on_the_other_questions(untrained, starter):
    examples = examples_of(starter.iloc[::60])
    together = {answer.id: answer for answer in untrained.predict(examples)}
    assert together == {example.id: next(untrained.predict([example])) for example in examples}


def test_argmax_takes_the_likeliest_start_and_end_whatever_their_order(starter):
    model, empty = assemble("argmax", settings_for("transformer"), None, decoder="argmax"), []
    for example in examples_of(starter)[:8]:
        explanation = model.explain(example)
        first, last = (explanation.passage_tokens[scores.argmax()] for scores in (explanation.start, explanation.end))
        assert explanation.answer.text == example.context[first[0] : last[1]]
        empty.append(not explanation.answer.text)
    assert any(empty) and not all(empty)


def test_it_learns_to_answer_and_to_abstain(home):
    rows = []
    for year in range(1900, 1940):
        context = f"Tom built the mill in {year}."
        rows.append(question(context, str(year), id=f"{year}", question="When was the mill built?"))
        rows.append(question(context, [], id=f"{year}?", question="Where is the whale?"))
    data = qa.load_dataset(rows)
    trained = qa.train("transformer", data, out="run", epochs=2, batch_size=8, held_out_share=0.2, dropout=0.1)
    training, held_out = split(data, 0.2)
    model = qa.load_model("run", abstain=True)
    assert qa.evaluate(held_out, model)["em"].mean() == 1 and trained.record["history"][-1]["held_out_em"] == 100
    assert qa.evaluate(held_out, trained)["em"].mean() == 1
    assert qa.evaluate(held_out, qa.load_model("run", abstain=False))["prediction"].ne("").all()
    assert model.identity != trained.identity and model.trained_on(data) == len(training)
    assert sum(array.nbytes for array in model.to_save(np.float16).values()) < 25e6
