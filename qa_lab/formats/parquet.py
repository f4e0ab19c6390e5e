"""Parquet files, measured before they are unpacked."""

import io
from pathlib import Path
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.formats.files import require_within_size

_BYTES_A_CELL = 8


def read_parquet(content: bytes, path: Path) -> list[dict[str, Any]]:
    import pyarrow.parquet  # slow to import

    try:
        _require_small_enough(content, path)
        return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is a truncated or damaged Parquet file ({error})") from error


def _require_small_enough(content: bytes, path: Path) -> None:
    """A repeated cell is stored once, so the size that the file declares is only a floor."""
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(io.BytesIO(content))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    require_within_size(path, sum(group.total_byte_size for group in groups))
    require_within_size(path, sum(chunk.num_values for chunk in chunks) * _BYTES_A_CELL)

    coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    file, size = pyarrow.parquet.ParquetFile(io.BytesIO(content), read_dictionary=list(coded)), 0
    for group in range(len(groups)):
        for batch in file.iter_batches(1024, row_groups=[group]):
            require_within_size(path, size := size + sum(map(_unpacked_size, batch.columns)))


def _unpacked_size(array: Any) -> int:
    from pyarrow import ListArray, compute, types

    if types.is_dictionary(array.type) and not types.is_primitive(array.type.value_type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if isinstance(array, ListArray) or types.is_large_list(array.type) or types.is_fixed_size_list(array.type):
        return _unpacked_size(array.values)
    return array.nbytes
