"""How the package deals with its user: arguments, one error type, and notices on standard error."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """Something the user supplied can't be used. The message names the cause."""


def notice(message: str) -> None:
    print(f"qa_lab: {message}", file=sys.stderr)


def some_of(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message that could otherwise run to thousands."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def counted(n: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{n:,} {noun}{'' if n == 1 else plural}"


def require_choice(what: str, received: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if received not in choices:
        raise InputError(f"Expected {what} to be one of {', '.join(choices)}. Received: {received!r}")


def one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def named_apart(names: Iterable[str]) -> list[str]:
    """The one way to show systems of the same name side by side: the second `reader` becomes `reader (2)`."""
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def function_name(function: object) -> str:
    """A callable object has only its class's."""
    return getattr(function, "__name__", type(function).__name__)
