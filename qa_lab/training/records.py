"""Run records as a table."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_lab.core.folders import PathLike, bundled, in_home
from qa_lab.core.intervals import difference_interval
from qa_lab.core.messages import InputError, notice, require_choice, some_of
from qa_lab.models.checkpoint import DEV_SCORES, RECORD, read_record, shipped_models


def records(folders: PathLike | Iterable[PathLike] | None = None, *, against: str | None = None) -> pd.DataFrame:
    """A row for each run, by default the shipped models'. Scores run from 0 to 100.

    `folders` is a run folder, a folder of them, the name of a study that comes with qa_lab, or a list of these.
    `against` names one of the runs, and adds each run's change in dev F1 from it, with a paired interval.
    """
    if folders is None:
        runs = list(shipped_models().values())
    else:
        sources = [folders] if isinstance(folders, str | os.PathLike) else folders
        runs = [run for source in sources for run in _runs_in(source)]
    table = pd.DataFrame([summary(run) for run in runs])
    if against is not None:
        table = table.join(_changes(runs, against))
    return table.set_index("run")


def _changes(runs: list[Path], against: str) -> pd.DataFrame:
    """A row for each run. Pairing the questions cancels their difficulty, so the intervals are narrower."""
    names = [run.name for run in runs]
    require_choice("against", against, names)
    if names.count(against) > 1:
        raise InputError(f"Expected against to name one run. Received: {against!r}, the name of several")
    reference = runs[names.index(against)]
    if not (reference / DEV_SCORES).exists():
        raise InputError(f"{reference} has no scores for each dev question. Call train on it again, with dev=.")
    before, questions = pd.read_parquet(reference / DEV_SCORES), read_record(reference)["dev"]["sha256"]
    changes: list[dict[str, float]] = [{} for _ in runs]
    for run, change in zip(runs, changes, strict=True):
        if (run / DEV_SCORES).exists() and read_record(run).get("dev", {}).get("sha256") == questions:
            after = pd.read_parquet(run / DEV_SCORES)
            for column, name in (("span_f1", "f1_change"), ("argmax_f1", "argmax_f1_change")):
                if column in before and column in after:
                    differences = (after[column] - before[column]).to_numpy()
                    bounds = difference_interval(differences, before["passage"].to_numpy())
                    change |= {
                        name + end: 100 * value for end, value in zip(("", "_low", "_high"), bounds, strict=True)
                    }
    if unpaired := [name for name, change in zip(names, changes, strict=True) if not change]:
        notice(f"Not compared with {against}, having no scores for the same dev questions: {some_of(unpaired)}")
    return pd.DataFrame(changes)


def _runs_in(source: PathLike) -> list[Path]:
    studies = {study.name: study for study in sorted(bundled("data").glob("records/*"))}
    folder = studies.get(str(source)) or in_home(source)
    if not folder.exists():
        folder = Path(source).expanduser().absolute()
    if not (found := [*folder.glob(RECORD)] or sorted(folder.glob(f"*/{RECORD}"))):
        raise InputError(
            f"Expected a run folder, a folder of runs, or a study ({', '.join(studies)}). Received: {folder}"
        )
    return [record.parent for record in found]


def summary(folder: Path) -> dict[str, object]:
    record = read_record(folder)
    settings, history, dev = record["settings"], record["history"], record.get("dev", {})
    scored = [*history, record["start"]] if record.get("start") else history
    return {
        "run": folder.name,
        "preset": record["preset"],
        "parameters": record["parameters"],
        "learning_rate": settings["learning_rate"],
        "seed": settings["seed"],
        "epochs": len(history),
        "held_out_f1": max((epoch["held_out_f1"] for epoch in scored), default=None),
        **({"training_f1": record["training"]["f1"]} if "training" in record else {}),
        **dev.get("span", {}),
        **{f"argmax_{name}": value for name, value in dev.get("argmax", {}).items()},
        "history": history,
    }
