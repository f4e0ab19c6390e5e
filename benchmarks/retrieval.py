"""Retrieval, in two parts.

python -m benchmarks.retrieval size     how fast ranked passages become a results table
python -m benchmarks.retrieval study    notebook 10's study on two real collections
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import bm25s
import numpy as np
import pandas as pd

import qa_lab as qa
from benchmarks.common import heading, peak_memory, real_data, seconds

COLLECTIONS = {"SQuAD dev": "squad/dev-v1.1.json.gz", "Natural Questions": "retrieval/nq-open-oracle.jsonl.gz"}
QUESTIONS, KS = 1000, (1, 3, 5)
SIZE_QUESTIONS, PASSAGE_WORDS = 10_000, 100


def size() -> None:
    heading("Retrieval results, from a file to the full table")
    data = qa.load_dataset(real_data() / COLLECTIONS["SQuAD dev"]).head(SIZE_QUESTIONS)
    with tempfile.TemporaryDirectory() as folder:
        files = {depth: write_results(data, depth, Path(folder, f"{depth}.jsonl")) for depth in (2, 20)}
        for name, questions in {"by passage": data, "by gold text": data[["id", "question", "answers"]]}.items():
            few, many = (seconds(partial(qa.evaluate, questions, file)) for file in files.values())
            print(f"{name}: 2 passages {few:.1f} s, 20 passages {many:.1f} s ({many / few:.1f}×)")
    print(f"peak memory: {peak_memory() / 1e9:.2f} GB; TensorFlow imported: {'tensorflow' in sys.modules}")


def write_results(data: pd.DataFrame, depth: int, path: Path) -> Path:
    """Random stretches of the collection, with the right passage last for four questions in five."""
    random, words = np.random.default_rng(0), " ".join(data["context"].unique()).split()
    with path.open("w") as file:
        for number, row in enumerate(data.itertuples()):
            starts = random.integers(len(words) - PASSAGE_WORDS, size=depth)
            texts = [" ".join(words[start : start + PASSAGE_WORDS]) for start in starts]
            if number % 5:
                first = max(len(row.context[: row.answer_starts[0]].split()) - PASSAGE_WORDS // 2, 0)
                texts[-1] = " ".join(row.context.split()[first : first + PASSAGE_WORDS])
            passages = [{"text": text, "title": row.title, "score": 1 / rank} for rank, text in enumerate(texts, 1)]
            prediction = row.answers[0] if number % 2 else " ".join(texts[0].split()[5:8])
            print(json.dumps({"id": row.id, "prediction": prediction, "passages": passages}), file=file)
    return path


def study() -> None:
    reader, robust = qa.load_model("reader"), qa.load_model("reader-robust")
    for name, file in COLLECTIONS.items():
        data = qa.load_dataset(real_data() / file)
        questions = data.sample(QUESTIONS, random_state=0)
        ranked = search(data["context"].unique().tolist(), questions["question"].tolist(), max(KS))
        retrieved = {k: questions.assign(passages=[passages[:k] for passages in ranked]) for k in KS}
        tables = {k: qa.blame(qa.evaluate(rows, reader, name=f"top {k}"), reader) for k, rows in retrieved.items()}
        warier = qa.blame(qa.evaluate(retrieved[3], robust), robust)
        stack = pd.concat([*tables.values(), warier])
        print(f"\n{name}: {QUESTIONS:,} questions, {data['context'].nunique():,} passages")
        print(pd.crosstab(stack["model"].to_numpy(), stack["stage"].to_numpy()))
        print(qa.scores(stack).round(3), qa.retrieval_scores(stack).round(3), sep="\n")
        print(qa.compare(tables[1], tables[3]), qa.compare(tables[3], tables[5]), sep="\n")
        print(qa.compare(tables[3], warier))


def search(collection: list[str], questions: list[str], k: int) -> list[list[str]]:
    index = bm25s.BM25()
    index.index(bm25s.tokenize(collection, show_progress=False), show_progress=False)
    found = index.retrieve(bm25s.tokenize(questions, show_progress=False), k=k, show_progress=False).documents
    return [[collection[at] for at in best] for best in found]


if __name__ == "__main__":
    {"size": size, "study": study}[sys.argv[1]]()
