"""Every shipped model on Adversarial SQuAD's AddOneSent, and what training against distractors gains and costs."""

import pandas as pd

import qa_lab as qa
from benchmarks.common import real_data

PAIRS = [("s-bidaf", "coattn-small"), ("reader", "reader-robust")]


def distractor_first(data: pd.DataFrame) -> pd.DataFrame:
    """AddOneSent with each added sentence, which the file puts last, moved to the front."""
    passages, rows = dict(zip(data["id"], data["context"], strict=True)), data.to_dict("records")
    for row in rows:
        original = passages[row["id"].split("-")[0]]
        if added := row["context"].removeprefix(original).strip():
            row["context"] = f"{added} {original}"
            row["answer_starts"] = [start + len(added) + 1 for start in row["answer_starts"]]
    return pd.DataFrame(rows)


def results_by_test(name: str, data: pd.DataFrame) -> dict[str, pd.DataFrame]:
    model = qa.load_model(name)
    last, first = (qa.split_adversarial(qa.evaluate(version, model)) for version in (data, distractor_first(data)))
    return {"benchmark": last.benchmark, "original": last.before, "last": last.after, "first": first.after}


def main() -> None:
    data = qa.load_dataset(real_data() / "squad/addonesent.json.gz")
    dev = qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz")
    results = {name: results_by_test(name, data) for name in qa.records().sort_values("f1").index}
    scores = {name: {test: rows["f1"].mean() for test, rows in tests.items()} for name, tests in results.items()}
    print((100 * pd.DataFrame(scores).T).round(1))
    for pair in PAIRS:
        before, after = (results[name] | {"dev": qa.evaluate(dev, qa.load_model(name))} for name in pair)
        changes = {test: qa.compare(before[test], after[test]).difference.loc["f1"] for test in before}
        print("\nF1 from {} to {}".format(*pair), (100 * pd.DataFrame(changes).T).round(1), sep="\n")


if __name__ == "__main__":
    main()
