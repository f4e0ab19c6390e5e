"""Train a study's rows, and put their records, without weights, in data/records.

    python -m benchmarks.study table2 TRAIN DEV [ROW ...]
    python -m benchmarks.study table2-long TRAIN DEV [ROW ...]
    python -m benchmarks.study ablations TRAIN [ROW ...]

A row that has a record is skipped, so delete the record to train it again. Runs go under QA_LAB_HOME/runs.
"""

import shutil
import sys
from functools import partial

import qa_lab as qa
from qa_lab.core.folders import bundled, in_home
from qa_lab.models import checkpoint
from qa_lab.training.lessons import split
from qa_lab.training.records import measure

BUDGET = {"epochs": 3}
FIRST_EPOCH = {"epochs": 1, "decay_share": 0.0}  # the budget's rate is still constant in its first epoch
ON_BUDGET = [
    "baseline",
    "baseline-lr0.05",
    "baseline-200d",
    "s-bidaf",
    "s-bidaf-lr0.006",
    "s-bidaf-nodropout",
    "s-bidaf+ceos",
    "bidaf",
    "ceos",
]
TABLE_2 = {
    **{preset: (preset, BUDGET) for preset in ON_BUDGET},
    "s-bidaf-glove": ("s-bidaf", BUDGET | {"vectors": "glove.6B.50d"}),
    **{preset: (preset, FIRST_EPOCH) for preset in ("coattn", "coattn-lr0.006")},
}
LONG_BUDGET = {"epochs": 10}
# Co-attention is too slow for more, and at a rate of 0.05 the loss is NaN in the second epoch.
ONE_EPOCH_ONLY = ["coattn", "coattn-lr0.006", "baseline-lr0.05"]
TABLE_2_LONG = {
    **{preset: (preset, LONG_BUDGET) for preset in ON_BUDGET if preset not in ONE_EPOCH_ONLY},
    **{f"{preset}-seed1": (preset, LONG_BUDGET | {"seed": 1}) for preset in ("baseline", "s-bidaf")},
    **{preset: (preset, FIRST_EPOCH) for preset in ONE_EPOCH_ONLY},
    # The paper prints 0.006, which may be a slip.
    "s-bidaf-lr0.0006": ("s-bidaf-lr0.0006", LONG_BUDGET),
    "coattn-lr0.0006": ("coattn-lr0.0006", FIRST_EPOCH),
}
ABLATIONS = {
    "whole": {},
    "no-alignment": {"align": False},
    "no-modelling": {"modelling_layers": 0},
    "no-self-attention": {"self_attention": False},
    "basic-output": {"output": "basic"},
}
SEEN_QUESTIONS = 2000


def table(study: str, recipes: dict, train: str, dev: str, *rows: str) -> None:
    data = qa.load_dataset(train)
    for row in unrecorded(study, rows or recipes):
        preset, overrides = recipes[row]
        run, kept = in_home(f"runs/{study}/{row}"), bundled("data") / "records" / study / row
        model = qa.train(preset, data, out=run, dev=dev, **overrides)
        # Overfitting shows as a gap between these and the held-out questions, which also have one gold each.
        seen, _ = split(data, model.network.settings.held_out_share)
        scores = measure(model, seen[:: len(seen) // SEEN_QUESTIONS].head(SEEN_QUESTIONS))["span"]
        kept.mkdir(parents=True, exist_ok=True)
        shutil.copy(run / checkpoint.DEV_SCORES, kept)  # for qa.records(study, against=row)
        checkpoint.write_record(kept, model.record | {"training": scores})


def ablations(train: str, *rows: str) -> None:
    """One epoch on every third passage, with three times the usual share held out to keep the intervals as narrow."""
    data = qa.load_dataset(train)
    data = data[data["context"].factorize()[0] % 3 == 0]
    for row in unrecorded("ablations", rows or ABLATIONS):
        model = qa.train("reader", data, out=f"runs/ablations/{row}", epochs=1, held_out_share=0.12, **ABLATIONS[row])
        checkpoint.write_record(bundled("data") / "records/ablations" / row, model.record)


def unrecorded(study: str, rows: tuple[str, ...] | dict[str, object]) -> list[str]:
    return [row for row in rows if not (bundled("data") / "records" / study / row / checkpoint.RECORD).exists()]


if __name__ == "__main__":
    studies = {
        "table2": partial(table, "table2", TABLE_2),
        "table2-long": partial(table, "table2-long", TABLE_2_LONG),
        "ablations": ablations,
    }
    studies[sys.argv[1]](*sys.argv[2:])
