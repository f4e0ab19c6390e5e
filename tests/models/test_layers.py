"""Each layer against its equations, written in NumPy for one unpadded example."""

import random

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

import qa_lab as qa
from qa_lab.models.backend import keras, tf
from qa_lab.models.blocks import dropout_for, network_for
from qa_lab.models.network import span_loss
from qa_lab.models.reading import FLAGS
from qa_lab.models.settings import settings_for
from tests.models.stock import stock_network

PASSAGE_LENGTHS, QUESTION_LENGTHS, PASSAGE_OF = [3, 9], [2, 5, 1], [0, 1, 1]
SMALL = {"dimensions": 4, "units": 6, "coattention_units": 5}


def random_batch(passage_lengths=PASSAGE_LENGTHS):
    """Padding is noise, not zeros, so that anything that leaks from it shows."""
    random, longest = np.random.default_rng(0), max(passage_lengths)
    shapes = {
        "passages": (2, longest, 4),
        "questions": (3, 5, 4),
        "passage_flags": (3, longest, FLAGS),
        "question_flags": (3, 5, FLAGS),
    }
    return {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()} | {
        "passage_mask": np.arange(longest) < np.array(passage_lengths)[:, None],
        "question_mask": np.arange(5) < np.array(QUESTION_LENGTHS)[:, None],
        "passage_of": np.array(PASSAGE_OF, np.int32),
    }


def random_network(preset, build=network_for, **overrides):
    network, random = build(settings_for(preset, **SMALL, **overrides)), np.random.default_rng(1)
    network.set_weights([random.normal(0, 0.4, weight.shape) for weight in network.weights])
    return network


def dense(w, name, x):
    return x @ w[f"{name}/kernel"] + w[f"{name}/bias"]


def relu(x):
    return np.maximum(x, 0)


def gru(w, name, xs):
    u_z, u_r, u_h = np.split(w[f"{name}/recurrent"], 3, axis=1)
    states = [np.zeros(len(u_z))]
    for x in xs:
        h, (x_z, x_r, x_h) = states[-1], np.split(dense(w, name, x), 3)
        z, r = expit(x_z + h @ u_z), expit(x_r + h @ u_r)
        states.append(z * h + (1 - z) * np.tanh(x_h + (r * h) @ u_h))
    return np.array(states[1:])


def bigru(w, name, xs):
    return np.hstack([gru(w, f"{name}/forward", xs), gru(w, f"{name}/backward", xs[::-1])[::-1]])


def basic_attention(w, c, q):
    alpha = softmax(c @ q.T, axis=1)
    return np.hstack([c, alpha @ q]), {"passage_to_question": alpha}


def s_bidaf(w, c, q, similarity=None):
    similarity = c @ q.T if similarity is None else similarity
    alpha, beta = softmax(similarity, axis=1), softmax(similarity.max(axis=1))
    maps = {"passage_to_question": alpha, "question_to_passage": beta, "similarity": similarity}
    return np.hstack([c, alpha @ q, c * (alpha @ q), c * (beta @ c)]), maps


def bidaf(w, c, q):
    return s_bidaf(w, c, q, np.array([[w["attention/w"].ravel() @ np.hstack([i, j, i * j]) for j in q] for i in c]))


def coattention(w, c, q):
    c_all = np.vstack([c, w["attention/sentinels"][0]])
    q_all = np.vstack([np.tanh(dense(w, "attention/projection", q)), w["attention/sentinels"][1]])
    alpha, beta = softmax(c @ q_all.T, axis=1), softmax(q_all @ c_all.T, axis=1)
    fused = bigru(w, "attention/fusion", np.hstack([alpha @ (beta @ c_all), alpha @ q_all]))
    maps = {
        "passage_to_question": alpha[:, :-1],
        "question_to_passage": beta[:-1, :-1],
        "second_level": (alpha @ beta)[:, :-1],
    }
    return np.hstack([c, fused]), maps


def basic_output(w, b, q):
    return dense(w, "output/scores", relu(dense(w, "output/hidden", b))).T


def ceos(w, b, q):
    hidden = relu(dense(w, "output/hidden", b))
    start = dense(w, "output/start", hidden)[:, 0]
    bias = np.append(w["output/end_bias"], np.zeros(len(b)))[: len(b)]
    return start, hidden @ relu(dense(w, "output/summary", softmax(start) @ hidden)) + bias


def pooled(w, b, q):
    return dense(w, "output/queries", softmax(dense(w, "output/importance", q)[:, 0]) @ q).reshape(2, -1) @ b.T


def aligned(w, x, y, flags):
    keys = [relu(dense(w, "alignment/keys", words)) for words in (x, y)]
    return np.hstack([x, softmax(keys[0] @ keys[1].T, axis=1) @ y, flags])


def modelling(w, b, q):
    inputs = relu(dense(w, "modelling/narrow", b))
    states = bigru(w, "modelling/gru_0", inputs)
    question_keys = dense(w, "modelling/between_1/keys", q)
    read = softmax(states @ question_keys.T, axis=1) @ question_keys
    inputs = inputs + relu(dense(w, "modelling/between_1/merge", np.hstack([states, read, states * read])))
    queries, keys = np.split(dense(w, "modelling/self_attention/keys", inputs), 2, axis=1)
    linked = softmax(queries @ keys.T / np.sqrt(keys.shape[1]), axis=1) @ inputs
    inputs = inputs + relu(dense(w, "modelling/self_attention/merge", np.hstack([linked, inputs * linked])))
    return states + bigru(w, "modelling/gru_1", inputs)


ATTENTION = {"basic": basic_attention, "s-bidaf": s_bidaf, "bidaf": bidaf, "coattn": coattention}
OUTPUT = {"basic": basic_output, "ceos": ceos, "pooled": pooled}


def assert_follows_equations(network, passage_lengths=PASSAGE_LENGTHS):
    batch, settings = random_batch(passage_lengths), network.settings
    outputs, w = network(batch), {name: weight.numpy() for name, weight in network.named_weights().items()}
    assert len(w) == len(network.trainable_weights)
    for row, passage in enumerate(PASSAGE_OF):
        n, m = passage_lengths[passage], QUESTION_LENGTHS[row]
        x, y = batch["passages"][passage, :n], batch["questions"][row, :m]
        if settings.align:
            x, y = aligned(w, x, y, batch["passage_flags"][row, :n]), aligned(w, y, x, batch["question_flags"][row, :m])
        q = bigru(w, "encoder", y)
        b, expected = ATTENTION[settings.attention](w, bigru(w, "encoder", x), q)
        start, end = OUTPUT[settings.output](w, modelling(w, b, q) if settings.modelling_layers else b, q)
        for name, values in (expected | {"start": log_softmax(start), "end": log_softmax(end)}).items():
            np.testing.assert_allclose(
                outputs[name][row][tuple(map(slice, values.shape))], values, atol=3e-4, err_msg=name
            )
        assert not outputs["passage_to_question"][row, :, m:].numpy().any()
        assert not np.exp(outputs["start"][row, n:]).any()


@pytest.mark.parametrize("output", ["basic", "ceos"])
@pytest.mark.parametrize("attention", ATTENTION)
def test_every_combination_follows_the_equations_in_a_padded_batch(attention, output):
    assert_follows_equations(random_network("baseline", attention=attention, output=output))


def test_the_reader_follows_its_equations():
    assert_follows_equations(random_network("reader"))


@pytest.mark.parametrize("variational", [False, True])
def test_only_variational_dropout_repeats_its_mask_along_a_text(variational):
    settings = settings_for("reader", dropout=0.5, variational_dropout=variational)
    kept = dropout_for(settings, tf.constant([0, 0]), training=True)(tf.ones((2, 9, 40))).numpy()
    assert set(kept.ravel()) == {0, 2} and (kept[0] != kept[1]).any()
    assert (kept == kept[:, :1]).all() == variational


def test_ceos_gives_late_positions_no_bias():
    assert_follows_equations(random_network("ceos"), [3, 603])


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize("preset", ["s-bidaf", "coattn", "reader"])
def test_the_fast_layers_have_the_outputs_and_gradients_of_stock_keras(preset):
    def loss_and_gradients(network):
        batch = {name: tf.constant(values) for name, values in random_batch().items()}
        with tf.GradientTape() as tape:
            tape.watch(batch["passages"])
            loss = span_loss(network(batch), tf.constant([[0, 2], [8, 8], [3, 5]]))
        return [
            loss,
            *map(tf.convert_to_tensor, tape.gradient(loss, [batch["passages"], *network.trainable_variables])),
        ]

    ours, stock = (loss_and_gradients(random_network(preset, build)) for build in (network_for, stock_network))
    for fast, slow in zip(ours, stock, strict=True):
        np.testing.assert_allclose(fast, slow, rtol=1e-3, atol=3e-4)


@pytest.mark.parametrize(
    ("presets", "parameters"),
    [
        ("baseline baseline-lr0.05", 521_802),
        ("baseline-200d", 641_802),
        ("s-bidaf s-bidaf-lr0.006 s-bidaf-lr0.0006 s-bidaf-nodropout", 681_802),
        ("s-bidaf+ceos", 722_401),
        ("bidaf", 683_002),
        ("ceos", 562_401),
        ("coattn coattn-lr0.006 coattn-lr0.0006", 8_607_802),
    ],
)
def test_parameter_counts_are_table_2s(presets, parameters):
    for preset in presets.split():
        model = qa.build_model(preset)
        assert isinstance(model, keras.Model)
        assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == model.count_params() == parameters


@pytest.mark.parametrize(
    ("preset", "overrides"),
    [
        ("baseline", {"units": 0}),
        ("baseline", {"dropout": 1.5}),
        ("baseline", {"epochs": "3"}),
        ("baseline", {"colour": 1}),
        ("baseline", {"attention": "x"}),
        ("baseline", {"seed": 2**31}),
        ("baseline", {"max_gradient_norm": float("inf")}),
        ("baseline", {"window_pieces": 64}),
        ("s-bidaf", {"self_attention": True}),
        ("reader", {"self_attention": True, "modelling_layers": 1}),
        ("reader", {"units": 7}),
        ("transformer", {"units": 8}),
        ("transformer", {"window_pieces": 600}),
    ],
)
def test_a_setting_that_could_not_work_is_named(preset, overrides):
    with pytest.raises(qa.InputError, match=next(iter(overrides))):
        qa.build_model(preset, **overrides)


def test_with_one_modelling_layer_every_weight_is_used():
    network = random_network("reader", modelling_layers=1)
    with tf.GradientTape() as tape:
        loss = span_loss(network(random_batch()), tf.constant([[0, 2], [8, 8], [3, 5]]))
    assert all(gradient is not None for gradient in tape.gradient(loss, network.trainable_variables))


def test_starting_weights_depend_on_the_seed_alone_and_leave_shared_randomness_alone():
    def weights(seed):
        return np.concatenate(qa.build_model("coattn", seed=seed, **SMALL).get_weights(), axis=None)

    before = random.getstate()
    first = weights(0)
    assert random.getstate() == before
    random.random()
    assert (weights(0) == first).all() and (weights(1) != first).any()


def test_a_built_network_saves_and_loads_as_any_keras_model(home):
    network = random_network("reader")
    network.save(home / "reader.keras")
    loaded = keras.saving.load_model(home / "reader.keras")
    np.testing.assert_array_equal(loaded(random_batch())["start"], network(random_batch())["start"])


def test_a_reader_that_was_saved_as_a_network_is_rebuilt_with_its_own_layers():
    reader = random_network("reader")
    saved = keras.saving.serialize_keras_object(qa.build_model("baseline", units=2)) | {"config": reader.get_config()}
    assert keras.saving.deserialize_keras_object(saved).named_weights().keys() == reader.named_weights().keys()
