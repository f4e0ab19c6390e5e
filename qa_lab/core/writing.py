"""The one rule for every writer: replace a file only if it is of the same kind and nothing would be lost."""

import glob
import hashlib
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock

from qa_lab.core.messages import InputError


def write_file(path: Path, content: bytes, *, kind: str, may_replace: Callable[[Path], bool]) -> None:
    """Write to a path that the user named, if `require_writable` allows it."""
    with writing_to(path):
        require_writable(path, kind=kind, may_replace=may_replace)
        write_atomically(path, content)


def require_writable(path: Path, *, kind: str, may_replace: Callable[[Path], bool]) -> None:
    """Refuse a path that `write_file` would. Call it before a long run, too, so that the run isn't wasted.

    `may_replace` is asked about a file that is already there. `kind` says in words what it accepts: "a report".
    """
    with writing_to(path):
        if path.exists() and path.stat().st_size and not _accepts(may_replace, path):
            raise InputError(f"{path} exists and is not {kind}, so it was left as it is. Choose another name.")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()  # the folder may be read-only


def write_atomically(path: Path, content: bytes) -> None:
    """Write one of qa_lab's own files. After a crash, it is wholly the old one or wholly the new one."""
    with writing_to(path):
        path = path.resolve()  # through a link, not over it
        for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
            left_by_a_kill.unlink(missing_ok=True)
        partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Keep other writers off the path, and report a failure to write as an InputError. It nests."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with lock_on(path):
            yield
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror or error}") from error


def lock_on(path: Path) -> BaseFileLock:
    """It holds within one machine. It is kept out of the user's folders, and no other user has to open it."""
    name = hashlib.sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()[:24]
    return FileLock(Path(tempfile.gettempdir(), f"qa_lab-{name}.lock"), is_singleton=True)


def _accepts(may_replace: Callable[[Path], bool], path: Path) -> bool:
    try:
        return path.is_file() and may_replace(path)
    except ValueError:  # it can't even be read as that kind
        return False
