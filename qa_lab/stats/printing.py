"""Score tables as LaTeX and Markdown, rounded for print."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, notice, some_of
from qa_lab.stats.slices import METRICS, OWN_UNITS, with_bounds

# Shares that have no interval beside them. A column that has one is known by its bounds.
SHARES = (*METRICS, "before", "after", "confidence", "coverage", "answered", "default", "promised", "agreement")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "→": r"$\to$",
    # At the start of a row, these would be read as part of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
_BEYOND_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ–—‘’“”…]")
_MARKDOWN = re.compile(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is safe


class Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool


def to_latex(table: pd.DataFrame, digits: int = 1) -> str:
    """Any table of scores as a LaTeX `tabular` that needs no package. Shares are percentages, to `digits` places."""
    columns = _columns(table, digits)
    heading, *body = (" & ".join(row) + r" \\" for row in _rows(columns, _latex_text))
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline", *body, r"\hline", r"\end{tabular}"]
    if unusual := dict.fromkeys(_BEYOND_PDFLATEX.findall("".join(lines))):
        notice(f"The table has characters that may need XeLaTeX or LuaLaTeX, and a font for them: {some_of(unusual)}")
    return "\n".join(lines) + "\n"


def to_markdown(table: pd.DataFrame, digits: int = 1) -> str:
    """Any table of scores as a Markdown table. Shares are percentages, to `digits` places."""
    columns = _columns(table, digits)
    heading, *body = _rows(columns, markdown_text)
    rule = ["---:" if column.numeric else "---" for column in columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *body))


def markdown_text(text: str) -> str:
    """One line that shows as it was typed."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).replace("&", "&amp;").replace("<", "&lt;")


def are_shares(figures: pd.DataFrame | pd.Series, table: pd.DataFrame) -> bool:
    """Whether to show these figures of a table as percentages."""
    return not table.attrs.get(OWN_UNITS) and not (figures.abs() > 1).to_numpy().any()


def _latex_text(text: str) -> str:
    text = re.sub(r"(?<![\w-])-(?=\d)", "−", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def _rows(columns: list[Column], escape: Callable[[str], str]) -> list[tuple[str, ...]]:
    return list(zip(*(map(escape, [column.heading, *column.cells]) for column in columns), strict=True))


def _columns(table: pd.DataFrame, digits: int) -> list[Column]:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a table, such as qa.scores gives. Received: {type(table).__name__}")
    only_numbers_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    levels = [] if only_numbers_rows else map(table.index.get_level_values, range(table.index.nlevels))
    bounded = [name for name in table.columns if roles.has(table, with_bounds(str(name)))]
    columns = [_column(level.to_series(), table, digits) for level in levels]
    for name, values in table.items():
        if name in bounded:
            columns.append(_with_interval(table, name, digits))
        elif name not in with_bounds(*bounded):
            columns.append(_column(values, table, digits))
    return columns


def _with_interval(table: pd.DataFrame, name: Any, digits: int) -> Column:
    figures = table[with_bounds(name)].astype(float)
    shares = are_shares(figures, table)
    sign = "+z" if name == "change" else "z"
    cells = [
        "–" if pd.isna(row[0]) else "{} ({} to {})".format(*(f"{figure:{sign}.{digits}f}" for figure in row))
        for row in (figures * (100 if shares else 1)).to_numpy()
    ]
    return Column(f"{_heading(name)}{', %' if shares else ''} (95% interval)", cells, numeric=True)


def _column(values: pd.Series, table: pd.DataFrame, digits: int) -> Column:
    numeric = pd.api.types.is_numeric_dtype(values)
    if values.name in SHARES and pd.api.types.is_float_dtype(values) and are_shares(values, table):
        cells = ["–" if pd.isna(share) else f"{100 * share:z.{digits}f}" for share in values]
        return Column(f"{_heading(values.name)}, %", cells, numeric)
    return Column(_heading(values.name), list(map(_cell, values.tolist())), numeric)


def _heading(name: Any) -> str:
    return "" if name is None else METRICS.get(name) or _cell(name)


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "–"
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)
