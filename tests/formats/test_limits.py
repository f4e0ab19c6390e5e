import gzip
import json
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from tests.helpers import python, question

UNDER_A_CAP = """
import resource, sys, pyarrow.parquet, qa_lab as qa
load = qa.load_dataset
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        load(path)
    except qa.InputError as error:
        print(error)
"""


def huge_gzip(path):
    path.write_bytes(gzip.compress(b" " * 2**24) * 200)


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2**31)


def huge_workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sheet.xml", "x")
        archive.filelist[0].file_size = 2**31 - 1


def huge_parquet(path):
    column = pyarrow.DictionaryArray.from_arrays([0] * 50_000, ["x" * 40_000])
    pyarrow.parquet.write_table(pyarrow.table({"context": column}), path, store_schema=False)


def huge_parquet_of_categories(path):
    column = pyarrow.DictionaryArray.from_arrays([0] * 4_000, ["x" * 10**6])
    pyarrow.parquet.write_table(pyarrow.table({"context": column}), path)


def huge_parquet_of_lists(path):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 4_000, ["x" * 10**6])
    column = pyarrow.ListArray.from_arrays([0, 4_000], pyarrow.StructArray.from_arrays([texts], ["text"]))
    pyarrow.parquet.write_table(pyarrow.table({"passages": column}), path, store_schema=False)


TOO_BIG = "over the limit of 1,024 MB"
PAST_A_LIMIT = {
    "gzip": (huge_gzip, TOO_BIG),
    "file": (huge_file, TOO_BIG),
    "workbook": (huge_workbook, TOO_BIG),
    "parquet": (huge_parquet, TOO_BIG),
    "categories": (huge_parquet_of_categories, TOO_BIG),
    "lists": (huge_parquet_of_lists, TOO_BIG),
    "deep": (lambda path: path.write_text("[" * 101 + "]" * 101), "nested more than 100 levels"),
    "deeper": (lambda path: path.write_text("[" * 10**6), "nested more than 100 levels"),
    "long": (lambda path: path.write_text(json.dumps([question("word " * 400_001, "word")])), "limit of 2,000,000"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_input_past_a_limit_is_refused_under_a_memory_cap(home):
    for name, (write, _) in PAST_A_LIMIT.items():
        write(home / name)
    finished = python(UNDER_A_CAP, *(home / name for name in PAST_A_LIMIT))
    messages = finished.stdout.splitlines()
    assert len(messages) == len(PAST_A_LIMIT), finished.stderr
    for message, (_, cause) in zip(messages, PAST_A_LIMIT.values(), strict=True):
        assert cause in message
