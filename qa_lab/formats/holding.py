import io
from collections.abc import Mapping
from contextlib import redirect_stderr

from qa_lab.formats.datasets import DataSource, checked, read_dataset
from qa_lab.formats.tables import Told


def holds_answers(data: DataSource, *, columns: Mapping[str, str] | None = None, rows: str | None = None) -> bool:
    """Whether a dataset has a system's answers in it, so that `evaluate` needs no system."""
    with redirect_stderr(io.StringIO()):  # evaluate gives the same notices
        checked(table := read_dataset(data, Told.of(columns, rows, None)), None)
    return "prediction" in table.headers
