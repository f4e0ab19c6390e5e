"""Lists and dicts that JSON, pandas or NumPy printed into a sheet's cell."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from qa_lab.core.messages import InputError

_LOOKS_PRINTED = re.compile(
    r"""\s*(
        \[\s*(\]\s*$|['"\[{(]|[\w.]+\()   # a list that is empty, or of texts, containers or NumPy's values
      | \[\s*-?\d[^\]]*\]\s*$             # a list of numbers
      | \{\s*['"] | array\(\[
      | \(\s*(['"].*['"]\s*,(\s*['"].*['"])?|\d+,\ \d+)\s*\)\s*$   # a tuple
    )""",
    re.VERBOSE | re.DOTALL,
)
_ITEM = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[\d\]})]"""
_ITEM_AND_GAP = re.compile(rf"""({_ITEM})(\s+(?=['"\d\[{{(-]|array))?""", re.DOTALL)
_NO_VALUE = ("nan", "null")


def looks_printed(cell: Any) -> bool:
    return isinstance(cell, str) and _LOOKS_PRINTED.match(cell) is not None


def unprint(cell: Any, what: str) -> Any:
    """The list or dict that a cell shows. Any other cell comes back as it is."""
    if not looks_printed(cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str)  # so that 1.50 keeps its zero
    # NumPy prints no commas, and Python would run the neighbouring texts together.
    with_commas = _ITEM_AND_GAP.sub(lambda item: item[1] + ("," if item[2] else ""), cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes in the user's text
            return _value(ast.parse(with_commas, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f'the {what} looks like a list or dict, but is cut short or malformed: {cell[:60]}. Write it as ["a", "b"].'
        ) from error


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [wrapped]):  # array([1]), np.str_("a")
            return _value(wrapped)
        case ast.Name(name) if name in _NO_VALUE:
            return None
        case ast.Constant() | ast.UnaryOp() if (value := ast.literal_eval(node)) is not ...:
            return value
    raise ValueError("not plain data")
