"""The scripts, styles and templates that sit beside this file."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_HERE = Path(__file__).parent
_IMPORT = re.compile(r'^import .* from "\./(\w+\.js)";\n', re.MULTILINE)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["percent"] = lambda share, digits=0: "–" if share != share else f"{share:.{digits}%}"


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def styles(*names: str) -> str:
    return "\n".join(_read(f"{name}.css") for name in ("base", *names))


def script(name: str) -> str:
    """A module with the modules it imports written in front, since a page has nowhere to fetch them from."""
    return "\n".join(_IMPORT.sub("", _read(file)) for file in dict.fromkeys(_with_imports(f"{name}.js")))


def _with_imports(file: str) -> list[str]:
    return [needed for imported in _IMPORT.findall(_read(file)) for needed in _with_imports(imported)] + [file]


@cache
def _read(file: str) -> str:
    return (_HERE / "static" / file).read_text(encoding="utf-8")
