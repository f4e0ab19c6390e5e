"""Train the shipped models, and put them in data/checkpoints as float16.

    python -m benchmarks.ship TRAIN DEV [NAME ...]

A checkpoint that is already shipped never changes, since people's tags are tied to its answers, so it is skipped.
Runs go under QA_LAB_HOME/runs. A finished run is not trained again, and an unfinished one is resumed.
"""

import sys

import numpy as np

import qa_lab as qa
from qa_lab.core.folders import bundled
from qa_lab.models import checkpoint
from qa_lab.training.records import measure

# Each model's preset, and how its training differs from the preset's.
RECIPES = {
    "baseline": ("baseline", {"learning_rate": 0.003, "epochs": 5}),
    "ceos": ("ceos", {"learning_rate": 0.003, "epochs": 5}),
    "s-bidaf": ("s-bidaf", {"learning_rate": 0.003, "epochs": 3}),
    "bidaf": ("bidaf", {"epochs": 3}),
    "s-bidaf+ceos": ("s-bidaf+ceos", {"epochs": 3}),
    "coattn-small": ("coattn-small", {"learning_rate": 0.003, "epochs": 3}),
    "reader": ("reader", {}),
    "reader-robust": (
        "reader",
        {"init": "reader", "augment": qa.add_distractors, "learning_rate": 0.0004, "epochs": 1, "seed": 1}
        | {"keep_init": False},  # it gives up a little on the held-out questions, which have no distractors
    ),
    "transformer": ("transformer", {"bfloat16": True}),
}
FIXED_QUESTIONS = 500


def ship(name: str, train: str, dev: str) -> None:
    preset, overrides = RECIPES[name]
    trained = qa.train(preset, train, out=f"runs/{name}", **overrides)
    folder = bundled("data") / "checkpoints" / name
    checkpoint.write_arrays(folder / checkpoint.WEIGHTS, trained.to_save(np.float16))
    checkpoint.write_record(folder, trained.record)
    # Rounding changes a few answers, so the record's scores are those of the weights as shipped.
    shipped, data = qa.load_model(name), qa.load_dataset(dev)
    fixed = data[:: len(data) // FIXED_QUESTIONS].head(FIXED_QUESTIONS)
    scores = {"dev": {"questions": len(data), **measure(shipped, data)}, "dev_500": measure(shipped, fixed)["span"]}
    checkpoint.write_record(folder, trained.record | scores)
    print(name, scores)


if __name__ == "__main__":
    train, dev, *names = sys.argv[1:]
    for name in names or RECIPES:
        if name not in checkpoint.shipped_models():
            ship(name, train, dev)
