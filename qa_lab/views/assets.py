"""The scripts, styles and templates that sit beside each view. Names are paths from this folder."""

import posixpath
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


def styles(*views: str) -> str:
    """The cards' style sheet, which every view builds on, and then those in each of the named folders."""
    sheets = (sheet for view in ("cards", *views) for sheet in sorted((_HERE / view).glob("*.css")))
    return "\n".join(_read(sheet) for sheet in sheets)


def script(view: str) -> str:
    """A view's module with those it imports written in front, since a page has nowhere to fetch them from."""
    files = dict.fromkeys(_with_imports(f"{view}/{view}.js"))
    return "\n".join(_IMPORT.sub("", _read(_HERE / file)) for file in files)


def _with_imports(file: str) -> list[str]:
    imports = (posixpath.normpath(f"{file}/../{path}") for path in _IMPORT.findall(_read(_HERE / file)))
    return [needed for imported in imports for needed in _with_imports(imported)] + [file]


@cache
def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
