"""Conveniences that several public functions extend to their arguments."""

from typing import Any


def one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
