"""S-BiDAF on real batches: the tuned path against the same model from stock Keras layers."""

import os
import warnings
from collections import defaultdict
from functools import partial

import numpy as np

import qa_lab as qa
from benchmarks.common import heading, real_data, seconds
from qa_lab.formats.datasets import examples_of
from qa_lab.models.backend import keras, tf
from qa_lab.models.batching import batches_by_length
from qa_lab.models.network import Network, span_loss
from qa_lab.training.data import label
from qa_lab.training.stepper import Stepper

BATCHES = 8


def unshared(batch, limits=None):
    """A copy of the passage for each question, padded to `limits` if they are given."""
    batch = batch | {name: batch[name][batch["passage_of"]] for name in ("passages", "passage_mask")}
    for name, limit in (limits or {}).items():
        for key in (f"{name}s", f"{name}_mask"):
            batch[key] = np.pad(batch[key], [(0, 0), (0, limit - batch[key].shape[1]), (0, 0)][: batch[key].ndim])
    return batch | {"passage_of": np.arange(len(batch["passage_of"]), dtype=np.int32)}


def stock_functions(settings):
    network = Network(settings, tuned=False)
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


def main():
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
    heading(f"S-BiDAF, questions a second, TF_NUM_INTRAOP_THREADS={os.environ.get('TF_NUM_INTRAOP_THREADS')}")
    model, data = qa.load_model("s-bidaf"), qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz")
    settings, lexicon = model.network.settings, model.lexicon(examples_of(data))
    pairs, labels = label(data, lexicon, settings)
    stepper, (stock_train, stock_predict) = Stepper(Network(settings)), stock_functions(settings)
    by_length = batches_by_length(pairs, settings.batch_size)
    spread = [by_length[int((at + 0.5) * len(by_length) / BATCHES)] for at in range(BATCHES)]

    # The paths take turns on each batch, so that a noisy moment falls on all of them.
    spent = defaultdict(float)
    for turn, rows in enumerate([by_length[0], *spread]):
        chosen = [pairs[row] for row in rows]
        tasks = {("train", "tuned"): partial(stepper.step, lexicon, chosen, labels[rows], rate=1e-3, number=turn)}
        tasks["predict", "tuned"] = partial(model._forward, lexicon.batch(chosen))
        for path, limits in (("a", {"passage": 400, "question": 30}), ("b", None)):
            batch = unshared(lexicon.batch(chosen), limits)
            tasks["train", path], tasks["predict", path] = (
                partial(stock_train, batch, labels[rows]),
                partial(stock_predict, batch),
            )
        for key, task in tasks.items():
            spent[key] += seconds(task) * (turn > 0)  # the first turn traces the graphs
    rate = {key: sum(map(len, spread)) / total for key, total in spent.items()}
    for job in ("train", "predict"):
        a, b, tuned = (rate[job, path] for path in ("a", "b", "tuned"))
        print(
            f"{job:8} (a) padded {a:5.0f}   (b) by length {b:5.0f}   "
            f"tuned {tuned:5.0f}   {tuned / a:.1f}× a, {tuned / b:.1f}× b"
        )
    whole = len(data) / seconds(partial(qa.evaluate, data, model))
    print(f"qa.evaluate on dev, text to table: {whole:.0f}, {whole / rate['predict', 'a']:.1f}× a's forward pass")

    matrix = np.random.default_rng(0).random((3000, 3000), np.float32)
    peak = 2 * 3000**3 / min(seconds(lambda: matrix @ matrix) for _ in range(3))
    work = 2 * sum(multiply_adds([pairs[row] for row in rows]) for rows in spread)
    shares = 3 * work / spent["train", "tuned"] / peak, work / spent["predict", "tuned"] / peak
    print(
        f"matrix multiplication: {peak / 1e9:.0f} GFLOP/s; "
        f"training reaches {shares[0]:.0%} of it, prediction {shares[1]:.0%}"
    )


if __name__ == "__main__":
    main()
