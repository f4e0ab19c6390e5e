"""The `transformer` model's speed, and its scores beyond SQuAD 1.1.

python -m benchmarks.transformer speed
python -m benchmarks.transformer scores
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import qa_lab as qa
from benchmarks.common import heading, real_data, seconds
from benchmarks.models import best_rate, multiply_rates
from qa_lab.core.protocol import Example, Model
from qa_lab.formats.datasets import examples_of
from qa_lab.models.loading import assemble
from qa_lab.models.settings import settings_for
from qa_lab.models.transformer import LAYERS, WIDTH
from qa_lab.training.epochs import Stepper
from qa_lab.training.lessons import lessons_for

DISTILBERT = "hf:distilbert/distilbert-base-cased-distilled-squad"
TURNS, BATCHES_A_TURN, QUESTIONS_A_TURN = 5, 3, 96
PAIRED_QUESTIONS = 1000


def operations(lengths: Iterable[int]) -> int:
    """In a forward pass over windows of these lengths: the dense layers' and the attention's, without padding."""
    return sum(2 * LAYERS * length * (12 * WIDTH**2 + 2 * length * WIDTH) for length in lengths)


def answer_all(model: Model, examples: list[Example]) -> None:
    list(model.predict(examples))


def speed(dev: pd.DataFrame) -> None:
    heading("transformer, in float32")
    readers = {name: qa.load_model(name) for name in ["transformer", *([DISTILBERT] if find_spec("torch") else [])]}
    ours, learner = readers["transformer"], assemble("learner", settings_for("transformer"), None)
    lessons = lessons_for(learner, dev.sample(2000, random_state=0), np.random.default_rng(0))
    stepper, examples = Stepper(learner.network), examples_of(dev.sample(TURNS * QUESTIONS_A_TURN, random_state=1))

    def train(batches: list[np.ndarray]) -> None:
        for batch in batches:
            stepper.step(lessons, batch, rate=1e-5, number=0)

    # The jobs take turns, so that a noisy moment falls on all of them.
    spent, limits, trained = defaultdict(float), [], lessons.batches[: TURNS * BATCHES_A_TURN]
    train(trained)  # to trace the graph, and build the kernels for each shape
    answer_all(ours, examples)
    for turn in range(TURNS):
        spent["training"] += seconds(partial(train, trained[turn::TURNS]))
        for name, reader in readers.items():
            spent[name] += seconds(partial(answer_all, reader, examples[turn::TURNS]))
        limits.append(multiply_rates())

    library, peak = best_rate(limits)
    taught = np.concatenate([lessons.inputs(batch)["mask"].sum(axis=1) for batch in trained])
    read = [len(window.offsets) for example in examples for window in ours.windows(ours.encode(example))]
    print(f"matrix multiplication: {peak / 1e9:.0f} GFLOP/s, by {library}")
    share = 3 * operations(taught) / spent["training"] / peak
    print(f"training: {len(taught) / spent['training']:.0f} windows a second, {share:.0%} of it")
    share = operations(read) / spent["transformer"] / peak
    print(
        f"prediction, text to answer: {len(examples) / spent['transformer']:.0f} questions a second, {share:.0%} of it"
    )
    if DISTILBERT in readers:
        ratio = spent[DISTILBERT] / spent["transformer"]
        print(f"DistilBERT: {len(examples) / spent[DISTILBERT]:.0f} questions a second; ours is {ratio:.1f}× as fast")
    else:
        print("DistilBERT: skipped, as it needs the torch extra")


def passage_auc(model: Model, dev: pd.DataFrame, questions: int) -> float:
    """How well the no-answer score tells questions' own passages from other passages of their articles."""
    draw, articles = np.random.default_rng(0), dev.groupby("title")["context"].unique()
    rows = dev.sample(questions, random_state=0)
    own, other = examples_of(rows), []
    for example, title in zip(own, rows["title"], strict=True):
        passages = [passage for passage in articles[title] if passage != example.context]
        other.append(example._replace(context=passages[draw.integers(len(passages))]))
    absent, present = ([answer.no_answer for answer in model.predict(examples)] for examples in (other, own))
    return float(mannwhitneyu(absent, present).statistic) / questions**2


def scores(dev: pd.DataFrame) -> None:
    model = qa.load_model("transformer", abstain=True)
    print(f"AUC, its own passage against another of the article: {passage_auc(model, dev, PAIRED_QUESTIONS):.3f}")
    results = qa.evaluate(real_data() / "squad/dev-v2.0.json.gz", model)
    tables = qa.scores(results), qa.scores(results, by="answerable"), qa.best_threshold(results)
    print("SQuAD 2.0 dev, with abstain=True", *map(qa.to_markdown, tables), sep="\n")


if __name__ == "__main__":
    {"speed": speed, "scores": scores}[sys.argv[1]](qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz"))
