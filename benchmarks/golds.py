"""How often is a suspect gold really at fault? The labels are model-labelled; docs/analysis.md defines them."""

from pathlib import Path

import pandas as pd

import qa_lab as qa
from benchmarks.common import real_data

SYSTEMS = ("bert-ensemble", "match-lstm", "logistic-regression")


def main() -> None:
    data = qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz")
    results = {name: qa.evaluate(data, real_data() / f"predictions/v1.1-{name}.json") for name in SYSTEMS}
    samples = {name: qa.sample_losses(rows, 50) for name, rows in results.items()}
    suspects = qa.suspect_golds(list(results.values()))
    print(f"{len(suspects):,} suspects among {len(data):,} questions")
    samples["suspects"] = suspects.head(50)
    for name, read in pd.read_csv(Path(__file__).with_name("gold_labels.csv")).groupby("sample", sort=False):
        if unread := set(samples[name]["id"]) - set(read["id"]):
            raise SystemExit(f"The sample of {name} has changed. Read and label {', '.join(sorted(unread))}.")
        either = read["label"].ne("sound").sum()
        low, high = qa.agresti_coull(either, len(read))
        counts = read["label"].value_counts().to_dict()
        print(f"{name}: {counts}; faulty or incomplete {either / len(read):.0%} ({low:.0%} to {high:.0%})")


if __name__ == "__main__":
    main()
