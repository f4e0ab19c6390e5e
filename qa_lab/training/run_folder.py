"""A run folder: a checkpoint, plus `resume.safetensors` while the run is unfinished."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from qa_lab.core.messages import InputError, notice
from qa_lab.models import checkpoint
from qa_lab.models.settings import Settings
from qa_lab.models.trained import TrainedModel
from qa_lab.training.stepper import Stepper

RESUME = "resume.safetensors"
Epoch = dict[str, float]


@dataclass
class Progress:
    history: list[Epoch] = field(default_factory=list)  # an entry for each finished epoch
    losses: list[float] = field(default_factory=list)  # one for each step of the current epoch
    steps: int = 0
    seconds: float = 0.0  # of training in the current epoch
    start: Epoch | None = None  # when fine-tuning, the scores of the starting weights, as epoch 0

    def best_epoch(self) -> int:
        """The earliest, if several tie."""
        scored = [self.start, *self.history] if self.start else self.history
        return int(max(scored, key=lambda epoch: epoch["held_out_f1"])["epoch"]) if scored else 0


@contextmanager
def claimed(folder: Path, record: checkpoint.Record) -> Iterator[checkpoint.Record]:
    """Lock the folder and give its record: `record` if it is new, else that of the same run begun earlier."""
    try:
        started = (folder / checkpoint.RECORD).exists()
        if folder.is_file() or (not started and any(folder.glob("[!.]*"))):
            raise InputError(
                f"{folder} exists and is not a run folder. Choose another, so that nothing is overwritten."
            )
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training in {folder}") from None
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror or error}") from error
    with lock:
        for partial in folder.glob(".*.partial"):  # left by a kill in mid-write
            partial.unlink()
        if not (folder / checkpoint.RECORD).exists():
            checkpoint.write_record(folder, record)
        stored = checkpoint.read_record(folder)
        _require_same_run(folder, stored, record)
        yield stored


def different_run(folder: Path, differences: list[str]) -> InputError:
    return InputError(f"{folder} holds a different run, with {', '.join(differences)}. Choose another folder.")


def _require_same_run(folder: Path, stored: checkpoint.Record, wanted: checkpoint.Record) -> None:
    settings = asdict(Settings(**stored["settings"]))
    differences = [f"{name}={value}" for name, value in settings.items() if wanted["settings"][name] != value]
    init = "init_digest" if "init_digest" in stored else "init"  # format 1 kept only its name
    others = {"data": "training data", "vectors_sha256": "word vectors", "augment": "augmentation", init: "init"}
    differences += [f"other {label}" for key, label in others.items() if stored.get(key) != wanted[key]]
    if differences:
        raise different_run(folder, differences)
    if init == "init" and wanted["init"]:
        notice(f"Reusing {folder.name}, whose record can't tell whether {wanted['init']} has changed since")


def save_progress(folder: Path, model: TrainedModel, stepper: Stepper, progress: Progress) -> None:
    """One file holds all that a restart needs, so a kill can't leave its parts out of step."""
    checkpoint.write_arrays(folder / RESUME, model.to_save() | stepper.get_state(), asdict(progress))
