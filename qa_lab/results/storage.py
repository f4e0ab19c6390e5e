"""Saving a results table, and loading it. formats/saved_results.py has the format."""

from pathlib import Path

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.formats.saved_results import load_results as load_results
from qa_lab.formats.saved_results import write_results
from qa_lab.results.rows import as_rows


def save_results(results: pd.DataFrame, path: PathLike) -> Path:
    """Write a results table, with your own columns, to a `.parquet` or `.jsonl` file that `load_results` reads."""
    write_results(as_rows(results), in_home(path))
    return in_home(path)
