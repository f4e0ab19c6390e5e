import os
import tempfile

import pandas as pd

import qa_lab as qa
from qa_lab.core.protocol import Answer
from qa_lab.results.table import results_table


def folder_in_memory():
    """For tests of many writes, which would spend most of their time waiting for the disk."""
    return tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)


def table_of(rows, name="chat"):
    """From a dict for each answer, which holds its `prediction`, any `passages`, and what it changes in the question."""
    blank = {"id": "q", "title": "", "context": "", "question": "Who?", "answers": None, "rules": "1.1"}
    data = [blank | {"answer_starts": [-1] * len(row.get("answers") or ())} | row for row in rows]
    given = [Answer(row["id"], row.pop("prediction"), passages=row.pop("passages", None)) for row in data]
    return results_table(pd.DataFrame(data), given, name)


def without_golds(questions=30):
    asked = {"context": "Ada built it. Bo left.", "prediction": "Ada"}
    return table_of([asked | {"id": f"q{at}", "question": f"Who is {at}?"} for at in range(questions)])


def repeated(questions=30):
    """Six samples of each question: one is right, three say Bo, and two say Cy."""
    return table_of(
        {"id": f"q{at}", "question": f"Who is {at}?", "answers": ["Ada"], "sample": sample, "prediction": prediction}
        for at in range(questions)
        for sample, prediction in enumerate(["Ada", "Bo", "Bo", "Bo", "Cy", "Cy"], 1)
    )


def tag_all(tags, losses, categories, by="ada"):
    for (_, row), category in zip(losses.iterrows(), categories, strict=False):
        tags.tag(row, category, by=by)


def categories_of(tags, by):
    return tags.to_frame().query("by == @by")["category"].tolist()


def counts(rows, tags, **options):
    return qa.category_shares(rows, tags, **options).query("n > 0")["n"].to_dict()


def send(source, target, name="sent.csv", **options):
    source.export(name)
    return target.import_file(name, **options)
