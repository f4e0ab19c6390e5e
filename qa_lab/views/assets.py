"""The scripts, styles and templates that sit beside each view. Names are paths from this folder."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_HERE = Path(__file__).parent
_IMPORT = re.compile(r'^import .* from "(\.[\w./]+\.js)";\n', re.MULTILINE)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["percent"] = lambda share, digits=0: "–" if share != share else f"{share:.{digits}%}"


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


@cache
def styles(*views: str) -> str:
    """The cards' style sheet, which every view builds on, and then those in each of the named folders."""
    sheets = (sheet for view in ("cards", *views) for sheet in sorted((_HERE / view).glob("*.css")))
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)


@cache
def script(view: str) -> str:
    """A view's module with those it imports written in front, since a page has nowhere to fetch them from."""
    return "\n".join(_IMPORT.sub("", code) for code in dict.fromkeys(_with_imports(_HERE / view / f"{view}.js")))


def _with_imports(file: Path) -> list[str]:
    code = file.read_text("utf-8")
    return [needed for path in _IMPORT.findall(code) for needed in _with_imports(file.parent / path)] + [code]
