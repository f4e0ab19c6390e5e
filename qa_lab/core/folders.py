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
    """Where a relative path leads: under QA_LAB_HOME, which is by default the working folder."""
    return (Path(os.environ.get("QA_LAB_HOME", ".")).expanduser() / Path(path).expanduser()).absolute()


def to_read(path: PathLike) -> Path:
    """The same place, so that a name reads back what was written to it. The working folder stands in if it is empty."""
    found, here = _found(path), Path(path).expanduser()
    if here.exists() and not here.samefile(found):
        notice(f"Reading {found}, under QA_LAB_HOME. There is another {path} in the working folder.")
    return found


def _found(path: PathLike) -> Path:
    in_place, here = in_home(path), Path(path).expanduser().absolute()
    return here if here.exists() and not in_place.exists() else in_place


def system_name(file: PathLike) -> str:
    """The name of the system whose answers a file holds: its path from the nearest familiar folder."""
    path = Path(os.path.normpath(_found(file)))
    climbed = Path.cwd().joinpath(*(part for part in Path(file).parts if part == "..")).resolve()
    roots = (bundled("data") / "answers", in_home("."), climbed, Path.home())
    name = path.relative_to(next((root for root in roots if path.is_relative_to(root)), path.parent.parent))
    return os.path.splitext(name.as_posix().removesuffix(".gz"))[0]


def cache_folder() -> Path:
    return Path(os.environ.get("QA_LAB_CACHE") or user_cache_path("qa_lab"))
