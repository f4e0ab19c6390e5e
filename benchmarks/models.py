"""S-BiDAF on real batches: the fast layers against the same model from stock Keras layers."""

import os
import subprocess
import sys
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import qa_lab as qa
from benchmarks.common import heading, real_data, seconds
from qa_lab.formats.datasets import examples_of
from qa_lab.models.backend import keras, tf
from qa_lab.models.network import Network, span_loss
from qa_lab.models.predictor import batches_by_length
from qa_lab.training.epochs import SHARDS, Stepper
from qa_lab.training.lessons import Lessons, label
from tests.models.stock import stock_network

BATCHES = 8
SIDE = 2000  # of the square matrices whose product measures the limit
NUMPY_PRODUCT = f"""
import timeit, numpy
matrix = numpy.random.default_rng(0).random(({SIDE}, {SIDE}), numpy.float32)
print(min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=3)))
"""


def unshared(batch, limits=None):
    """A copy of the passage for each question, padded to `limits` if they are given."""
    batch = batch | {name: batch[name][batch["passage_of"]] for name in ("passages", "passage_mask")}
    for name, limit in (limits or {}).items():
        for key in (f"{name}s", f"{name}_mask"):
            batch[key] = np.pad(batch[key], [(0, 0), (0, limit - batch[key].shape[1]), (0, 0)][: batch[key].ndim])
    return batch | {"passage_of": np.arange(len(batch["passage_of"]), dtype=np.int32)}


def stock_functions(settings):
    network = stock_network(settings)
    optimizer = keras.optimizers.Adam(settings.learning_rate, global_clipnorm=settings.max_gradient_norm)
    optimizer.build(network.trainable_variables)

    def train(batch, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(span_loss(network(batch, training=True), labels))
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)

    def predict(batch):
        outputs = network(batch)
        return outputs["start"], outputs["end"]

    return (
        tf.function(train, input_signature=[network.signature(), tf.TensorSpec((None, 2), tf.int32)]),
        tf.function(predict, input_signature=[network.signature()]),
    )


def multiply_adds(pairs):
    """The fewest that S-BiDAF's dense and recurrent layers need in a forward pass, once passages are shared."""
    distinct = sum({id(pair.passage): len(pair.passage.words) for pair in pairs}.values())
    passage, question = (sum(len(text.words) for text in texts) for texts in zip(*pairs, strict=True))
    return (distinct + question) * (360_000 + 80_000) + passage * 160_000


def multiply_rates():
    """Operations a second on a large product, by each library. The limit is the better of them."""
    # OPENBLAS_CORETYPE can hold NumPy to slower kernels, and is read only as it loads.
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    numpy_seconds = float(subprocess.check_output([sys.executable, "-c", NUMPY_PRODUCT], env=environment))
    matrix = tf.random.stateless_uniform((SIDE, SIDE), (0, 0))
    with ThreadPoolExecutor(SHARDS) as pool:  # as in training, since an op may be given one core only

        def products():
            return list(pool.map(tf.matmul, [matrix] * SHARDS, [matrix] * SHARDS))

        tensorflow_seconds = min(seconds(products) for _ in range(3)) / SHARDS
    return {"NumPy": 2 * SIDE**3 / numpy_seconds, "TensorFlow": 2 * SIDE**3 / tensorflow_seconds}


def best_rate(rates_by_turn):
    """The faster library, and its median rate."""
    medians = {name: np.median([rates[name] for rates in rates_by_turn]) for name in rates_by_turn[0]}
    return max(medians.items(), key=lambda named: named[1])


def main():
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
    heading(f"S-BiDAF, questions a second, TF_NUM_INTRAOP_THREADS={os.environ.get('TF_NUM_INTRAOP_THREADS')}")
    model, data = qa.load_model("s-bidaf"), qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz")
    settings, lexicon = model.network.settings, model.lexicon(examples_of(data))
    pairs, labels = label(data, lexicon, settings)
    stepper, (stock_train, stock_predict) = Stepper(Network(settings)), stock_functions(settings)
    by_length = batches_by_length(pairs, settings.batch_size)
    lengths = np.array([len(pair.passage.words) for pair in pairs])
    lessons = Lessons(by_length, lambda rows: lexicon.batch([pairs[row] for row in rows]), labels, lengths)
    spread = [by_length[int((at + 0.5) * len(by_length) / BATCHES)] for at in range(BATCHES)]

    # The paths take turns on each batch, so that a noisy moment falls on all of them.
    spent, limits_by_turn = defaultdict(float), []
    for turn, rows in enumerate([by_length[0], *spread]):
        chosen = [pairs[row] for row in rows]
        tasks = {("train", "tuned"): partial(stepper.step, lessons, rows, rate=1e-3, number=turn)}
        tasks["predict", "tuned"] = partial(model._forward, lexicon.batch(chosen))
        for path, limits in (("a", {"passage": 400, "question": 30}), ("b", None)):
            batch = unshared(lexicon.batch(chosen), limits)
            tasks["train", path], tasks["predict", path] = (
                partial(stock_train, batch, labels[rows]),
                partial(stock_predict, batch),
            )
        for key, task in tasks.items():
            spent[key] += seconds(task) * (turn > 0)  # the first turn traces the graphs
        limits_by_turn.append(multiply_rates())
    rate = {key: sum(map(len, spread)) / total for key, total in spent.items()}
    for job in ("train", "predict"):
        a, b, tuned = (rate[job, path] for path in ("a", "b", "tuned"))
        print(
            f"{job:8} (a) padded {a:5.0f}   (b) by length {b:5.0f}   "
            f"tuned {tuned:5.0f}   {tuned / a:.1f}× a, {tuned / b:.1f}× b"
        )
    whole = len(data) / seconds(partial(qa.evaluate, data, model))
    print(f"qa.evaluate on dev, text to table: {whole:.0f}, {whole / rate['predict', 'a']:.1f}× a's forward pass")

    best, peak = best_rate(limits_by_turn)
    work = 2 * sum(multiply_adds([pairs[row] for row in rows]) for rows in spread)
    shares = 3 * work / spent["train", "tuned"] / peak, work / spent["predict", "tuned"] / peak
    print(
        f"matrix multiplication: {peak / 1e9:.0f} GFLOP/s, by {best}; "
        f"training reaches {shares[0]:.0%} of it, prediction {shares[1]:.0%}"
    )


if __name__ == "__main__":
    main()
