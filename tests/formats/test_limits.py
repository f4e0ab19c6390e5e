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
try:
    load(sys.argv[1])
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


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (huge_gzip, "over the limit of 1,024 MB"),
        (huge_file, "over the limit of 1,024 MB"),
        (huge_workbook, "over the limit of 1,024 MB"),
        (huge_parquet, "over the limit of 1,024 MB"),
        (lambda path: path.write_text("[" * 101 + "]" * 101), "nested more than 100 levels"),
        (lambda path: path.write_text("[" * 10**6), "nested more than 100 levels"),
        (lambda path: path.write_text(json.dumps([question("word " * 400_001, "word")])), "limit of 2,000,000"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(home, write, cause):
    write(home / "big")
    finished = python(UNDER_A_CAP, home / "big")
    assert cause in finished.stdout, finished.stderr
