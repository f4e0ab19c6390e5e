"""From a path to bytes, text or JSON, within stated limits."""

import gzip
import json
import re
import zlib
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

from qa_lab.core.messages import InputError

MAX_FILE_BYTES = 2**30
MAX_NESTING = 100


def require_within_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20:,} MB, unpacked. Split it.")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        require_within_size(path, path.stat().st_size)
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        with gzip.open(path) as file:  # measured before it is kept, so that a refusal takes no memory
            while file.read(2**24):
                require_within_size(path, file.tell())
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file ({error})") from error
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from error


def decode(content: bytes, path: Path) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the encoding is not UTF-8. Save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from error


def parse_json(text: str, path: Path) -> list[tuple[int, Any]]:
    """Each top-level value with its line: one for JSON, many for JSON Lines."""

    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{path}: duplicate id or key {repeated!r}, in the value that starts on line {line}")
        return found

    decoder, content = json.JSONDecoder(object_pairs_hook=unique_keys), re.compile(r"\S")
    values, line, start, end = [], 1, 0, 0
    too_deep = f"nested more than {MAX_NESTING} levels deep, which is the limit"
    while found := content.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            cause = (
                "the JSON stops short, so the file looks truncated" if cut_short else f"not valid JSON ({error.msg})"
            )
            raise InputError(f"{path}, line {error.lineno}, column {error.colno}: {cause}") from error
        except RecursionError:
            raise InputError(f"{path}, line {line}: {too_deep}") from None
        if _too_deep(value):
            raise InputError(f"{path}, line {line}: {too_deep}")
        values.append((line, value))
    return values


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        children = chain.from_iterable([parent.values() if type(parent) is dict else parent for parent in level])
        if not (level := [child for child in children if type(child) in (dict, list)]):
            return False
    return True
