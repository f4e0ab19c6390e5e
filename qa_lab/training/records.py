"""Run records as a table."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_lab.core.folders import PathLike, bundled, in_home
from qa_lab.core.messages import InputError
from qa_lab.models.checkpoint import RECORD, read_record, shipped_models


def records(folders: PathLike | Iterable[PathLike] | None = None) -> pd.DataFrame:
    """A row for each run, by default the shipped models'. Scores run from 0 to 100.

    `folders` is a run folder, a folder of them, the name of a study that comes with qa_lab, or a list of these.
    """
    if folders is None:
        runs = list(shipped_models().values())
    else:
        sources = [folders] if isinstance(folders, str | os.PathLike) else folders
        runs = [run for source in sources for run in _runs_in(source)]
    return pd.DataFrame([summary(run) for run in runs]).set_index("run")


def _runs_in(source: PathLike) -> list[Path]:
    studies = {study.name: study for study in sorted(bundled("data").glob("records/*"))}
    folder = studies.get(str(source)) or in_home(source)
    if not (found := [*folder.glob(RECORD)] or sorted(folder.glob(f"*/{RECORD}"))):
        raise InputError(
            f"Expected a run folder, a folder of runs, or a study ({', '.join(studies)}). Received: {folder}"
        )
    return [record.parent for record in found]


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
        **({"training_f1": record["training"]["f1"]} if "training" in record else {}),
        **dev.get("span", {}),
        **{f"argmax_{name}": value for name, value in dev.get("argmax", {}).items()},
        "history": history,
    }
