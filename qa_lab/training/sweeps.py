"""Many runs, one table."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, notice, one_or_many
from qa_lab.formats.datasets import DataSource, load_dataset
from qa_lab.models.checkpoint import RECORD, read_record
from qa_lab.models.settings import settings_for
from qa_lab.models.vectors import source_name
from qa_lab.training.records import summary


def sweep(
    presets: Sequence[str],
    data: DataSource,
    *,
    out: PathLike,
    dev: DataSource | None = None,
    seeds: Sequence[int] = (0,),
    overrides: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Train presets × seeds × overrides, such as `{"dropout": [0, 0.15]}`, each in a folder under `out`.

    Finished runs are skipped and unfinished ones resumed. A run that fails gets a row with its `error`.
    """
    choices = {name: one_or_many(values) for name, values in (overrides or {}).items()}
    if "seed" in choices:
        raise InputError("Give seeds with seeds= or --seed, not as an override")
    out, data, dev = in_home(out), load_dataset(data), None if dev is None else load_dataset(dev)
    files_named = Counter(Path(str(vectors)).name for vectors in set(choices.get("vectors", ())))
    jobs, asked = {}, {}
    presets = [presets] if isinstance(presets, str) else presets
    for preset, seed, values in product(presets, seeds, product(*choices.values())):
        changes = dict(zip(choices, values, strict=True)) | {"seed": seed}
        settings_for(preset, **changes)  # a typo should fail now, not hours in
        name = "_".join([preset, *(f"{key}={Path(str(value)).name}" for key, value in sorted(changes.items()))])
        found = {}
        if "vectors" in changes:  # found here, as a worker may have another home
            found["vectors"] = source_name(changes["vectors"])
            has_namesake = files_named[Path(changes["vectors"]).name] > 1
            name = _name_for_vectors(out, name, found["vectors"], has_namesake=has_namesake)
        jobs[name], asked[name] = (preset, data, dev, out / name, changes | found), changes
    futures = {name: executor.submit(_run, *job) for name, job in jobs.items()} if executor else {}
    rows = []
    for name, (preset, *_) in jobs.items():
        try:
            row = (futures[name].result() if executor else _run(*jobs[name])) | {"error": None}
        except Exception as error:  # a dead worker included: the other runs still count
            notice(f"{name} failed: {error}")
            row = {"run": name, "preset": preset, "error": f"{type(error).__name__}: {error}"}
        rows.append(row | asked[name])
    return pd.DataFrame(rows).set_index("run")


def _name_for_vectors(out: Path, name: str, source: str, *, has_namesake: bool) -> str:
    """A run is named for its vector file's base name, with a hash of the path if another file has that name too."""
    marked = f"{name}_{hashlib.sha256(source.encode()).hexdigest()[:6]}"
    if (out / name / RECORD).exists():
        return name if read_record(out / name)["settings"]["vectors"] == source else marked
    return marked if has_namesake or (out / marked).exists() else name


def _run(
    preset: str, data: pd.DataFrame, dev: pd.DataFrame | None, folder: Path, changes: dict[str, Any]
) -> dict[str, object]:
    from qa_lab.training.fit import train  # so that only the workers load TensorFlow

    train(preset, data, out=folder, dev=dev, **changes)
    return summary(folder)
