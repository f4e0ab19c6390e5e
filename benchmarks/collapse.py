"""Why co-attention collapses at a learning rate of 0.006: short runs that each change one thing.

python -m benchmarks.collapse TRAIN PRESET SEED [TRIAL ...]
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

import qa_lab as qa
from qa_lab.models.attention import States
from qa_lab.models.backend import keras, ops
from qa_lab.models.blocks import Part, SpanNetwork
from qa_lab.models.checkpoint import TrainedModel
from qa_lab.models.loading import assemble
from qa_lab.models.predictor import Batch
from qa_lab.models.settings import Settings, settings_for
from qa_lab.training.epochs import Stepper
from qa_lab.training.lessons import lessons_for, split
from qa_lab.training.records import measure

LOW_RATE, HIGH_RATE = 0.001, 0.006
STEPS = 100
WATCHED_STEPS = (10, STEPS)
SATURATED = 0.95  # past this, tanh has under a tenth of its slope at zero


class Trial(NamedTuple):
    rate: float
    slowed: str | None = None  # the layer that learns at the low rate all the same
    warmup_steps: int = 1
    random_projection: bool = False  # ours starts as the identity, and the paper's probably didn't


TRIALS = {
    "low": Trial(LOW_RATE),
    "high": Trial(HIGH_RATE),
    "warm-up": Trial(HIGH_RATE, warmup_steps=STEPS // 2),
    "slow-encoder": Trial(HIGH_RATE, "encoder"),
    "slow-projection": Trial(HIGH_RATE, "projection"),
    "slow-fusion": Trial(HIGH_RATE, "fusion"),
    "random-low": Trial(LOW_RATE, random_projection=True),
    "random-high": Trial(HIGH_RATE, random_projection=True),
}


def saturation(network: SpanNetwork, batch: Batch) -> str:
    """The share of each layer's outputs that are stuck near -1 or 1."""
    passage_mask, question_mask = batch["passage_mask"][batch["passage_of"]], batch["question_mask"]
    passage = ops.take(network.encoder([Part(batch["passages"])], batch["passage_mask"]), batch["passage_of"], axis=0)
    question = network.encoder([Part(batch["questions"])], question_mask)
    (_, fused), _ = network.attention(States(Part(passage), question, passage_mask, question_mask))
    outputs = {
        "encoder": passage[passage_mask],
        "projection": network.attention.projection(Part(question))[question_mask],
        "fusion": fused.values[passage_mask],
    }
    return ", ".join(f"{layer} {np.mean(np.abs(values) > SATURATED):.0%}" for layer, values in outputs.items())


def train_briefly(trial: Trial, settings: Settings, rows: pd.DataFrame) -> TrainedModel:
    model = assemble("trial", settings, None)
    if trial.random_projection:
        kernel = model.network.named_weights()["attention/projection/kernel"]
        kernel.assign(keras.initializers.GlorotUniform(settings.seed)(kernel.shape))
    lessons, stepper = lessons_for(model, rows, np.random.default_rng(settings.seed)), Stepper(model.network)
    unseen = lessons.inputs(lessons.batches[STEPS])
    slowed = [weight for name, weight in model.network.named_weights().items() if trial.slowed in name.split("/")]
    for number, batch in enumerate(lessons.batches[:STEPS]):
        before = [weight.numpy() for weight in slowed]
        stepper.step(lessons, batch, rate=trial.rate * min(1, (number + 1) / trial.warmup_steps), number=number)
        # Adam's step is proportional to its rate, so shortening the step is the same as lowering the rate.
        for weight, old in zip(slowed, before, strict=True):
            weight.assign(old + (weight.numpy() - old) * LOW_RATE / trial.rate)
        if number + 1 in WATCHED_STEPS:
            print(f"  saturated after {number + 1} steps: {saturation(model.network, unseen)}")
    return model


def main(train: str, preset: str, seed: str, *trials: str) -> None:
    settings = settings_for(preset, seed=int(seed))
    training, held_out = split(qa.load_dataset(train), settings.held_out_share)
    for name in trials or TRIALS:
        print(f"{preset}, seed {seed}, {name}")
        scores = measure(train_briefly(TRIALS[name], settings, training), held_out)["span"]
        print("  held-out F1 {f1:.1f} ({f1_low:.1f}–{f1_high:.1f})".format(**scores), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
