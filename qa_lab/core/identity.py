"""A function's identity, from its code and the settings that it reads, so that `save=` knows its own answers.

A pickle's hash won't do: it changes with the cell's number, and with every cache or counter that the function keeps.
"""

import dis
import hashlib
import inspect
import re
import sys
from argparse import Namespace
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

_CHANGING_METHODS = {".append", ".appendleft", ".extend", ".insert", ".add", ".update", ".setdefault"}
_CHANGING_METHODS |= {".pop", ".popitem", ".remove", ".discard", ".clear", ".sort", ".reverse"}
# All that is read of a library's object: what a decorator, a method, a property or a prompt's template holds.
_HELD = {"__wrapped__", "__func__", "__self__", "fget", "template", "identity"}


def identity_of(function: Any) -> str | None:
    """Its own `identity`, if it has one. None if there is no code of the user's to go by."""
    if isinstance(stated := getattr(function, "identity", None), str):
        return stated
    reader, known = _Reader(), 0
    with suppress(RecursionError):  # a list that holds itself
        while known < len(reader.attributes) + len(reader.changed):  # a name met late bears on what was read early
            known = len(reader.attributes) + len(reader.changed)
            reader.seen.clear()
            identity = reader.digest(function)
        return identity if reader.found_code else None
    return None


class _Reader:
    def __init__(self) -> None:
        self.attributes = {"__call__", "__init__", "__wrapped__"}  # those that the code uses, of any object
        self.changed: set[str | None] = set()  # what the code itself alters is state, and no setting
        self.seen: dict[int, str] = {}
        self.found_code = False

    def digest(self, value: Any) -> str:
        if isinstance(value, str | bytes | Number | PurePath | Enum | re.Pattern | None):
            return repr(value)
        if isinstance(value, list | tuple):
            return digest_of(*map(self.digest, value))
        if isinstance(value, dict | set | frozenset):
            return digest_of(*sorted(map(self.digest, list(value.items() if isinstance(value, dict) else value))))
        if id(value) not in self.seen:
            self.seen[id(value)] = "itself"
            parts = self._parts(value).items()
            self.seen[id(value)] = self.digest({name: part for name, part in parts if name not in self.changed})
        return self.seen[id(value)]

    def _parts(self, value: Any) -> dict[str, Any]:
        if isinstance(value, CodeType):
            self._note_names(value)
            return {"<code>": (value.co_code, value.co_consts, value.co_names)}
        if isinstance(value, partial):
            code = getattr(value.func, "__code__", None)
            names = [*(code.co_varnames[: code.co_argcount] if code else ()), *map(str, range(len(value.args)))]
            return {"<function>": value.func, **dict(zip(names, value.args, strict=False)), **value.keywords}
        named = value if isinstance(value, FunctionType | ModuleType | type) else type(value)
        parts: dict[str, Any] = {"<name>": named.__name__}
        if isinstance(value, FunctionType) and _is_users(value.__globals__.get("__name__")):
            self.found_code = True
            return parts | {"<code>": value.__code__} | _settings(value)
        if isinstance(value, Namespace | SimpleNamespace) or _is_users(getattr(named, "__module__", named.__name__)):
            wanted = self.attributes.union(getattr(named, "__dataclass_fields__", ()))
        else:
            wanted = _HELD
        for name in wanted:
            with suppress(AttributeError):
                part = inspect.getattr_static(value, name)  # a property of the user's may do anything, so is not run
                is_plain = name == "identity" or isinstance(part, MemberDescriptorType)
                parts[f".{name}"] = getattr(value, name) if is_plain else part
        return parts

    def _note_names(self, code: CodeType) -> None:
        loaded: dict[Any, str] = {}  # `self.cache[key] = ...` begins at the same place in the source as `self.cache`
        changed = set() if code.co_name == "__init__" else self.changed
        for step in dis.get_instructions(code):
            place = step.positions and (step.positions.lineno, step.positions.col_offset)
            name = f".{step.argval}" if step.opname.endswith(("_ATTR", "_METHOD")) else str(step.argval)
            if step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR") or name in _CHANGING_METHODS:
                changed.add(loaded.get(place))
            elif step.opname in ("STORE_GLOBAL", "STORE_ATTR") or (
                step.opname == "STORE_DEREF" and name in code.co_freevars
            ):
                changed.add(name)
            elif step.opname.startswith("LOAD"):
                loaded[place] = name
            if step.opname.startswith("LOAD") and name.startswith("."):
                self.attributes.add(name[1:])


def _settings(function: FunctionType) -> dict[str, Any]:
    """Its defaults, and the variables around it that it reads."""
    code = function.__code__
    found = {name: function.__globals__[name] for name in _globals_in(code) if name in function.__globals__}
    found |= zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            found[name] = cell.cell_contents
    return found | (function.__kwdefaults__ or {})


def _globals_in(code: CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*(_globals_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_users(module: Any) -> bool:
    """A library counts only by name, so that an upgrade doesn't refuse a file. `__main__` is never a library."""
    file = "" if module == "__main__" else getattr(sys.modules.get(module), "__file__", None) or ""
    return str(module).partition(".")[0] not in {"qa_lab", *sys.stdlib_module_names} and "-packages" not in file


def digest_of(*plain_values: Any) -> str:
    return hashlib.sha256(repr(plain_values).encode()).hexdigest()[:16]
