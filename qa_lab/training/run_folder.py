"""A run folder: a checkpoint, plus `resume.safetensors` while the run is unfinished."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from qa_lab.core.messages import InputError
from qa_lab.models import checkpoint
from qa_lab.models.predictor import Predictor
from qa_lab.models.settings import Settings
from qa_lab.training.stepper import Stepper

RESUME = "resume.safetensors"


@dataclass
class Progress:
    history: list[dict[str, float]] = field(default_factory=list)  # an entry for each finished epoch
    losses: list[float] = field(default_factory=list)  # one for each step of the current epoch
    steps: int = 0
    seconds: float = 0.0  # of training in the current epoch

    def best_epoch(self) -> int:
        return int(max(self.history, key=lambda epoch: epoch["held_out_f1"])["epoch"]) if self.history else 0


@contextmanager
def claimed(folder: Path, record: checkpoint.Record) -> Iterator[checkpoint.Record]:
    """Lock the folder and give its record: `record` if it is new, else that of the same run begun earlier."""
    started = (folder / checkpoint.RECORD).exists()
    if folder.is_file() or (not started and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} exists and is not a run folder. Choose another, so that nothing is overwritten.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training in {folder}") from None
    with lock:
        for partial in folder.glob(".*.partial"):  # left by a kill in mid-write
            partial.unlink()
        if not started:
            checkpoint.write_record(folder, record)
        stored = checkpoint.read_record(folder)
        _require_same_run(folder, stored, record)
        yield stored


def _require_same_run(folder: Path, stored: checkpoint.Record, wanted: checkpoint.Record) -> None:
    settings = asdict(Settings(**stored["settings"]))
    differences = [f"{name}={value}" for name, value in settings.items() if wanted["settings"][name] != value]
    others = {"data": "training data", "vectors_sha256": "word vectors", "augment": "augmentation", "init": "init"}
    differences += [f"other {label}" for key, label in others.items() if stored.get(key) != wanted[key]]
    if differences:
        raise InputError(f"{folder} holds a different run, with {', '.join(differences)}. Choose another folder.")


def save_progress(folder: Path, model: Predictor, stepper: Stepper, progress: Progress) -> None:
    """One file holds all that a restart needs, so a kill can't leave its parts out of step."""
    checkpoint.write_arrays(folder / RESUME, model.get_weights() | stepper.get_state(), asdict(progress))
