"""Figures in words, and score tables as LaTeX and Markdown, rounded for print."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.stats.slices import LOSS_KINDS, METRICS, OWN_UNITS, at_most, metric_names, with_bounds, with_range

# Shares that have no interval beside them. A column that has one is known by its bounds.
SHARES = [*METRICS, "before", "after", "confidence", "coverage", "answered", "default", "promised"]
SHARES += ["agreement", "with_checks"]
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


def to_latex(table: pd.DataFrame, digits: int = 1) -> str:
    """Any table of scores as a LaTeX `tabular` that needs no package. Shares are percentages, to `digits` places."""
    rows, alignment = _printed(table, digits, _latex_text)
    heading, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline", *body, r"\hline", r"\end{tabular}"]
    if unusual := dict.fromkeys(_BEYOND_PDFLATEX.findall("".join(lines))):
        notice(f"The table has characters that may need XeLaTeX or LuaLaTeX, and a font for them: {some_of(unusual)}")
    return "\n".join(lines) + "\n"


def to_markdown(table: pd.DataFrame, digits: int = 1) -> str:
    """Any table of scores as a Markdown table. Shares are percentages, to `digits` places."""
    (heading, *body), alignment = _printed(table, digits, markdown_text)
    rule = ["---:" if side == "r" else "---" for side in alignment]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *body))


def in_words(line: Any, name: str, form: str = "{:.1%}") -> str:
    """A figure from a row of a table, or its range where undecided answers leave it open."""
    if pd.isna(least := line[name]):
        return "–"
    most = line.get(at_most(name))
    return " to ".join(dict.fromkeys(map(form.format, [least] if pd.isna(most) else [least, most])))


def with_interval(line: Any, name: str, form: str = "{:.1%}", unit: str = "", label: str = "95% interval ") -> str:
    low, high = (form.format(line[bound]) for bound in with_bounds(name)[1:])
    return "–" if pd.isna(line[name]) else f"{in_words(line, name, form)}{unit} ({label}{low} to {high})"


def commonest_loss(rows: pd.DataFrame) -> tuple[list[str], str]:
    """The kinds that lead one system's wrong answers, if any has a gold, and a sentence that says so."""
    wrong, undecided = rows["kind"][roles.is_wrong(rows)], rows["kind"][roles.is_undecided(rows)]
    if (kinds := wrong[wrong.ne("no_gold")]).empty or roles.is_by_grounding(rows):
        return [], ""
    top = [name for name in LOSS_KINDS if name in kinds.mode().array]
    n, names = int(kinds.eq(top[0]).sum()), " and ".join(top)
    whole = f"{counted(len(wrong), 'answer')} known to be wrong" if len(undecided) else counted(len(wrong), "loss")
    words = f"Of its {whole}, "
    if len(kinds) < len(wrong):
        words += f"there is no gold for {len(wrong) - len(kinds):,}. Among the rest, "
    lead = f"{len(top)} kinds of prediction tie, {names}, each" if top[1:] else f"the commonest kind is {names},"
    meanings = ", or one that ".join(LOSS_KINDS[name] for name in top)
    words += f"{lead} with {n:,} ({n / len(wrong):.0%}): a prediction that {meanings}."
    if len(undecided):
        could_lead = pd.concat([kinds, undecided]).value_counts().drop(top[0]).ge(n).any()
        effect = "could change which kind leads" if could_lead else "can't change which kind leads"
        words += f" Its {counted(len(undecided), 'undecided answer')} {effect}."
    return top, words


def markdown_text(text: str) -> str:
    """One line that shows as it was typed."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).replace("&", "&amp;").replace("<", "&lt;")


def are_shares(figures: pd.DataFrame | pd.Series, table: pd.DataFrame) -> bool:
    """Whether to show these figures of a table as percentages."""
    return not table.attrs.get(OWN_UNITS) and not (figures.abs() > 1).to_numpy().any()


def _latex_text(text: str) -> str:
    text = re.sub(r"(?<![\w-])-(?=\d)", "−", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def _printed(table: pd.DataFrame, digits: int, escape: Callable[[str], str]) -> tuple[list[tuple[str, ...]], str]:
    """The heading and the rows as text, and an l or an r for each column's alignment."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a table, such as qa.scores gives. Received: {type(table).__name__}")
    only_numbers_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    levels = [] if only_numbers_rows else map(table.index.get_level_values, range(table.index.nlevels))
    bounded = [name for name in table.columns if roles.has(table, with_bounds(str(name)))]
    ends = {*with_range(*bounded), *map(at_most, table.columns.intersection(SHARES))}.difference(bounded)
    shown = [*(level.to_series() for level in levels), *(values for name, values in table.items() if name not in ends)]
    columns = [map(escape, _column(values, table, digits, has_interval=values.name in bounded)) for values in shown]
    alignment = ("r" if values.name in bounded or pd.api.types.is_numeric_dtype(values) else "l" for values in shown)
    return list(zip(*columns, strict=True)), "".join(alignment)


def _column(values: pd.Series, table: pd.DataFrame, digits: int, *, has_interval: bool) -> list[str]:
    """Its heading, and then its cells."""
    name: Any = values.name
    heading = "" if name is None else metric_names(table).get(name) or _cell(name)
    if not (has_interval or (name in SHARES and pd.api.types.is_float_dtype(values) and are_shares(values, table))):
        return [heading, *map(_cell, values.tolist())]
    figures = table.filter(with_range(name)).assign(**{name: values.array}).astype(float)
    shares, form = are_shares(figures, table), f"{{:{'+' * (name == 'change')}z.{digits}f}}"
    cell = partial(with_interval, label="") if has_interval else in_words
    cells = [cell(line, name, form) for line in (figures * (100 if shares else 1)).to_dict("records")]
    return [f"{heading}{', %' * shares}{' (95% interval)' * has_interval}", *cells]


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "–"
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)
