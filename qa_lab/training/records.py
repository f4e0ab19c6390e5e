"""The scores in runs' records, from 0 to 100: how they are measured, and their table."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_lab.core.folders import PathLike, bundled
from qa_lab.core.intervals import difference_interval, score_interval
from qa_lab.core.messages import InputError, notice, require_choice, some_of
from qa_lab.core.metrics import score
from qa_lab.formats.datasets import examples_of
from qa_lab.models.checkpoint import DEV_SCORES, TrainedModel, read_record, runs_in, shipped_models
from qa_lab.models.loading import shipped_or_own
from qa_lab.models.spans import DECODERS

Scores = dict[str, dict[str, float]]  # by decoder


def records(folders: PathLike | Iterable[PathLike] | None = None, *, against: str | None = None) -> pd.DataFrame:
    """A row for each run, by default the shipped models'. Scores run from 0 to 100.

    `folders` is a run folder, a folder of them, the name of a study that comes with qa_lab, or a list of these.
    `against` names one of the runs, and adds each run's change in dev F1 from it, with a paired interval: it treats
    a passage's questions as a group, and covers the choice of questions but not of seed.
    """
    if folders is None:
        runs = list(shipped_models().values())
    else:
        sources = [folders] if isinstance(folders, str | os.PathLike) else folders
        runs = [run for source in sources for run in _runs_named(source)]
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
    if not (questions := _dev_hash(reference)):
        raise InputError(f"{reference} has no scores for each dev question. Call train on it again, with dev=.")
    before = pd.read_parquet(reference / DEV_SCORES)
    changes = [_change(before, run) if _dev_hash(run) == questions else {} for run in runs]
    if unpaired := [name for name, change in zip(names, changes, strict=True) if not change]:
        notice(f"Not compared with {against}, having no scores for the same dev questions: {some_of(unpaired)}")
    return pd.DataFrame(changes)


def _dev_hash(run: Path) -> str | None:
    return read_record(run).get("dev", {}).get("sha256") if (run / DEV_SCORES).exists() else None


def _change(before: pd.DataFrame, run: Path) -> dict[str, float]:
    after, change = pd.read_parquet(run / DEV_SCORES), dict[str, float]()
    for column, name in (("span_f1", "f1_change"), ("argmax_f1", "argmax_f1_change")):
        if column in before and column in after:
            bounds = difference_interval((after[column] - before[column]).to_numpy(), before["passage"].to_numpy())
            change |= {name + end: 100 * value for end, value in zip(("", "_low", "_high"), bounds, strict=True)}
    return change


def _runs_named(source: PathLike) -> list[Path]:
    studies = {study.name: study for study in sorted(bundled("data").glob("records/*"))}
    folder = shipped_or_own(source, studies)
    if not (found := runs_in(folder)):
        raise InputError(
            f"Expected a run folder, a folder of runs, or a study ({', '.join(studies)}). Received: {folder}"
        )
    return found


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


def measure(model: TrainedModel, data: pd.DataFrame) -> Scores:
    return summarise(question_scores(model, data))


def question_scores(model: TrainedModel, data: pd.DataFrame) -> pd.DataFrame:
    """Each question's EM and F1 under each decoder. It holds no text: a passage is only a number."""
    golds = dict(zip(data["id"], zip(data["answers"], data["rules"], strict=True), strict=True))
    scored: dict[str, dict[str, float]] = {id_: {} for id_ in golds}
    for decoder, answer in model.by_decoder(examples_of(data), abstain=not all(data["answers"])):
        em, f1 = score(answer.text, *golds[answer.id])
        scored[answer.id] |= {f"{decoder}_em": em, f"{decoder}_f1": f1}
    questions = pd.DataFrame({"id": list(golds), "passage": pd.factorize(data["context"])[0]})
    return questions.join(pd.DataFrame(scored.values()))


def summarise(questions: pd.DataFrame) -> Scores:
    """EM and F1, with their intervals."""

    def with_bounds(decoder: str, metric: str) -> dict[str, float]:
        values = score_interval(questions[f"{decoder}_{metric}"].to_numpy(float), questions["passage"].to_numpy())
        return {metric + end: round(100 * value, 3) for end, value in zip(("", "_low", "_high"), values, strict=True)}

    decoders = [decoder for decoder in DECODERS if f"{decoder}_f1" in questions]
    return {decoder: with_bounds(decoder, "em") | with_bounds(decoder, "f1") for decoder in decoders}
