"""Module paths that released notebooks and the released manual name, which have since moved."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

MOVED = {
    "qa_lab.corpus.intervals": "qa_lab.core.intervals",
    "qa_lab.corpus.protocol": "qa_lab.core.protocol",
    "qa_lab.analysis.statements": "qa_lab.probes.statements",
}


class MovedModule(ModuleType):
    """Stands at the old path, and imports the module only when one of its names is wanted."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(MOVED[self.__name__]), name)


def keep_working() -> None:
    for path in MOVED:
        folder, _, name = path.rpartition(".")
        package = sys.modules.setdefault(folder, ModuleType(folder))
        sys.modules[path] = MovedModule(path)
        setattr(package, name, sys.modules[path])
        setattr(sys.modules["qa_lab"], folder.removeprefix("qa_lab."), package)
