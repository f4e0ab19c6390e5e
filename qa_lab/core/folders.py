"""Where things live."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from qa_lab.core.messages import notice

PathLike = str | os.PathLike[str]


def bundled(name: str) -> Path:
    """`data` or `notebooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def in_home(path: PathLike) -> Path:
    """What qa_lab saves under a relative path goes under QA_LAB_HOME, by default the working folder."""
    return (Path(os.environ.get("QA_LAB_HOME", ".")).expanduser() / Path(path).expanduser()).absolute()


def to_read(path: PathLike) -> Path:
    """The file that a name means: the one in the working folder, or else the one saved under QA_LAB_HOME."""
    here, saved = Path(path).expanduser(), in_home(path)
    if not here.exists():
        return saved if saved.exists() else here
    if saved.exists() and not saved.samefile(here):
        notice(f"Reading {here.absolute()}. There is another {path} under QA_LAB_HOME, at {saved}.")
    return here


def cache_folder() -> Path:
    return Path(os.environ.get("QA_LAB_CACHE") or user_cache_path("qa_lab"))
