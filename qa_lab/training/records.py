"""Run records as a table."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_lab.corpus.folders import PathLike, in_home
from qa_lab.models.checkpoint import read_record, shipped_models


def records(folders: Iterable[PathLike] | None = None) -> pd.DataFrame:
    """A row for each run folder, by default the shipped models'. Scores run from 0 to 100."""
    paths = shipped_models().values() if folders is None else map(in_home, folders)
    return pd.DataFrame([summary(path) for path in paths]).set_index("run")


def summary(folder: Path) -> dict[str, object]:
    record = read_record(folder)
    settings, history, dev = record["settings"], record["history"], record.get("dev", {})
    return {
        "run": folder.name,
        "preset": record["preset"],
        "parameters": record["parameters"],
        "learning_rate": settings["learning_rate"],
        "seed": settings["seed"],
        "epochs": len(history),
        "held_out_f1": max((epoch["held_out_f1"] for epoch in history), default=None),
        **dev.get("span", {}),
        **{f"argmax_{name}": value for name, value in dev.get("argmax", {}).items()},
        "history": history,
    }
