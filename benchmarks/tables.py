"""How fast predictions become a results table, and how that grows."""

import json
import statistics
import sys
from functools import partial

import pandas as pd

import qa_lab as qa
from benchmarks.common import heading, peak_memory, real_data, seconds

if __name__ == "__main__":
    heading("Results table")
    files = real_data() / "squad/dev-v1.1.json.gz", real_data() / "predictions/v1.1-match-lstm.json"
    evaluate = qa.evaluate
    print(f"dev, from the two files, first call: {seconds(partial(evaluate, *files)):.2f} s")

    # Each copy's passages differ, so that nothing worked out for one copy serves the next.
    dev, predictions = qa.load_dataset(files[0]), json.loads(files[1].read_bytes())
    copies = pd.concat(dev.assign(id=dev["id"] + str(copy), context=dev["context"] + f" {copy}") for copy in range(10))
    answers = {f"{id_}{copy}": text for id_, text in predictions.items() for copy in range(10)}
    # The sizes take turns, since a machine's speed drifts by more than the difference being measured.
    small, large = [], []
    for _ in range(5):
        small += [seconds(partial(evaluate, dev, predictions)) for _ in range(3)]
        large.append(seconds(partial(evaluate, copies, answers)))
    once, tenfold = statistics.median(small), statistics.median(large)
    print(f"{len(dev):,} rows in memory: {once:.2f} s; {len(copies):,} rows: {tenfold:.1f} s ({tenfold / once:.1f}×)")
    print(f"peak memory: {peak_memory() / 1e9:.2f} GB; TensorFlow imported: {'tensorflow' in sys.modules}")
