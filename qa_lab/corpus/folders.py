"""Where things live, and how they are written."""

import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path

PathLike = str | os.PathLike[str]


def bundled(name: str) -> Path:
    """`data` or `notebooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def in_home(path: PathLike) -> Path:
    """Tags and runs with a relative path go under QA_LAB_HOME, by default the working folder."""
    return (Path(os.environ.get("QA_LAB_HOME", ".")).expanduser() / Path(path).expanduser()).absolute()


def cache_folder() -> Path:
    return Path(os.environ.get("QA_LAB_CACHE") or user_cache_path("qa_lab"))


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash, the file is wholly the old one or wholly the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
