"""Whether reliance finds planted causes, whether attention tells the truth, and what fools flan-t5-small.

python -m benchmarks.reliance [planted] [truth] [fooled]
"""

import io
import sys
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd

import qa_lab as qa
from benchmarks.common import heading, real_data
from benchmarks.planted import PLANTS, trials
from qa_lab.core.intervals import difference_interval, score_interval

NOTEBOOK = Path(__file__).parents[1] / "notebooks/04_attention.ipynb"
MODELS = ("baseline", "s-bidaf", "coattn-small", "transformer")
TRIALS = range(1000, 1500)  # the method's settings were chosen on earlier numbers


def planted() -> None:
    heading(f"Planted causes on top, in {len(TRIALS)} trials of 48 calls")
    for shape in ((1, 20), (20, 5)):
        with redirect_stderr(io.StringIO()):  # each trial has its notices
            print(shape, {plant: float(trials(plant, TRIALS, *shape)["on_top"].mean()) for plant in PLANTS})


def truth() -> None:
    """With the notebook's own code, so that the two can't drift apart."""
    heading("The fall in the answer's probability, on 500 SQuAD dev questions")
    names: dict[str, Any] = {"qa": qa, "np": np, "pd": pd}
    exec(next(cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if "def falls" in cell.source), names)
    questions = qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz").sample(500, random_state=0)
    for name in MODELS:
        falls = names["falls"](qa.load_model(name), questions[["id", "context", "question"]])
        falls["reliance - attention"] = falls["reliance"] - falls["attention"]
        falls["saliency - attention"] = falls["saliency"] - falls["attention"]
        groups = questions["context"].to_numpy()
        print(name, falls["whole"].count(), "questions of two or more sentences")
        for column, values in falls.items():
            print("  {}: {:.3f} ({:.3f} to {:.3f})".format(column, *difference_interval(values.to_numpy(), groups)))


def fooled() -> None:
    heading(
        "flan-t5-small on AddOneSent: exactly right on the original, and with no word of a gold beside the addition"
    )
    model, data = qa.load_model("hf:google/flan-t5-small"), qa.load_dataset(real_data() / "squad/addonesent.json.gz")
    split = qa.split_adversarial(qa.evaluate(data, model, save="runs/reliance/answers.jsonl"))
    was_right = split.before["em"].to_numpy() == 1
    after = split.after.assign(added_at=split.before["context"].str.len().to_numpy())
    rows = after[was_right & (after["f1"] == 0)]
    parts = qa.reliance(model, rows, save="runs/reliance/calls.jsonl").query("source == 'passage'")
    parts = parts.join(rows.set_index("id")["added_at"], "id").eval("is_added = end > added_at")
    top = parts.loc[parts.groupby("id")["reliance"].idxmax()].set_index("id").loc[rows["id"]]
    copied = np.array([row.prediction.lower() in row.context[row.added_at :].lower() for row in rows.itertuples()])
    print(f"{len(rows)} fooled of {was_right.sum()}; chance {parts.groupby('id')['is_added'].mean().mean():.3f}")
    for label, chosen in (("all", copied | True), ("answer in the addition", copied), ("the rest", ~copied)):
        hits = score_interval(top["is_added"].to_numpy(float)[chosen], rows["context"].str[:80].to_numpy()[chosen])
        print("  {}, {}: {:.3f} ({:.3f} to {:.3f})".format(label, chosen.sum(), *hits))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("planted", "truth", "fooled"):
        {"planted": planted, "truth": truth, "fooled": fooled}[part]()
