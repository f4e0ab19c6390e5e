"""From a path to rows, within stated limits. A file's format is told from its content, not its name."""

import gzip
import io
import json
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow.parquet
from pyarrow import compute, types

from qa_lab.core.messages import InputError
from qa_lab.formats.columns import Row, Schema
from qa_lab.formats.sheets import read_delimited, read_excel

MAX_FILE_BYTES = 2**30
MAX_NESTING = 100
_BYTES_A_CELL = 8
_ZSTANDARD = 93  # a zip file's method, which zipfile reads only from Python 3.14
_JSON_OPENING = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[{"\]]|$))')  # not just any bracket: a title may have one


def read_rows(path: Path, schema: Schema) -> list[Row]:
    """`schema` helps to find a sheet's header. A file that is one JSON object is one row."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        return numbered(_read_parquet(content, path), path)
    if content.startswith(b"PK\x03\x04"):
        return _read_zip(content, path, schema)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old .xls or a password-protected workbook. Save it as a plain .xlsx or CSV.")
    text = decode(content, path)
    if not _JSON_OPENING.match(text):
        if text.strip() and path.suffix.lower() in (".json", ".jsonl"):
            raise InputError(f"{path}, line 1: expected JSON to begin. Received: {text.lstrip()[:30]!r}")
        return read_delimited(text, path, schema)
    lines, values = zip(*_parse_json(text, path), strict=True)
    if len(values) == 1 and isinstance(values[0], list):
        return numbered(values[0], path, "item")
    return numbered(values, path, "line", lines)


def numbered(values: Iterable[Any], source: object, noun: str = "row", numbers: Sequence[int] = ()) -> list[Row]:
    """Each object with its place, such as "row 3"."""
    rows = [(f"{noun} {numbers[index] if numbers else index + 1}", value) for index, value in enumerate(values)]
    for place, value in rows:
        if not isinstance(value, dict):
            raise InputError(
                f"{source}, {place}: expected an object with named fields. Received: {type(value).__name__}"
            )
    return rows


def _require_within_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20:,} MB, unpacked. Split it.")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        _require_within_size(path, path.stat().st_size)
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        with gzip.open(path) as file:  # measured before it is kept, so that a refusal takes no memory
            while file.read(2**24):
                _require_within_size(path, file.tell())
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file ({error})") from error
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from error


def _read_zip(content: bytes, path: Path, schema: Schema) -> list[Row]:
    """A workbook, or Inspect's .eval log, which has a JSON file for each sample."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        _require_within_size(path, sum(member.file_size for member in archive.infolist()))
        if samples := [name for name in dict.fromkeys(archive.namelist()) if re.fullmatch(r"samples/.+\.json", name)]:
            return numbered((json.loads(_unzipped(archive, name, content)) for name in samples), path)
        return read_excel(archive, content, path, schema)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{path} is not a readable .xlsx or .eval file; it may be truncated ({error})") from error


def _unzipped(archive: zipfile.ZipFile, name: str, content: bytes) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    start = member.header_offset + 30  # past the member's header, which ends with the lengths of two more fields
    start += sum(struct.unpack("<HH", content[start - 4 : start]))
    return pyarrow.decompress(content[start : start + member.compress_size], member.file_size, "zstd", asbytes=True)


def decode(content: bytes, path: Path) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the encoding is not UTF-8. Save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from error


def _parse_json(text: str, path: Path) -> list[tuple[int, Any]]:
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
            cause = "the JSON stops short, so it looks truncated" if cut_short else f"not valid JSON ({error.msg})"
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


def _read_parquet(content: bytes, path: Path) -> list[dict[str, Any]]:
    try:
        _require_small_enough(content, path)
        return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is a truncated or damaged Parquet file ({error})") from error


def _require_small_enough(content: bytes, path: Path) -> None:
    """A repeated cell is stored once, so the size that the file declares is only a floor."""
    metadata = pyarrow.parquet.read_metadata(io.BytesIO(content))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    _require_within_size(path, sum(group.total_byte_size for group in groups))
    _require_within_size(path, sum(chunk.num_values for chunk in chunks) * _BYTES_A_CELL)

    coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    file, size = pyarrow.parquet.ParquetFile(io.BytesIO(content), read_dictionary=list(coded)), 0
    for group in range(len(groups)):
        for batch in file.iter_batches(1024, row_groups=[group]):
            _require_within_size(path, size := size + sum(map(_unpacked_size, batch.columns)))


def _unpacked_size(array: Any) -> int:
    if types.is_dictionary(array.type) and not types.is_primitive(array.type.value_type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if isinstance(array, pyarrow.ListArray | pyarrow.LargeListArray | pyarrow.FixedSizeListArray):
        return _unpacked_size(array.values)
    return array.nbytes
