"""What the widgets share: a channel to their JavaScript, visible errors, and a static stand-in."""

from collections.abc import Callable, Mapping
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import display

from qa_lab.core.messages import InputError
from qa_lab.views.assets import script, styles

State = dict[str, Any]


def explain_failure(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


class Panel(anywidget.AnyWidget):
    """Python keeps the state. The browser draws it, and asks for one of `actions` by name."""

    _css = styles("panel", "tagger", "board", "attention", "explorer", "what_if")  # one sheet serves the whole class
    state = traitlets.Dict().tag(sync=True)

    def __init__(self, name: str, draw: Callable[[], State], actions: Mapping[str, Callable[..., Any]]) -> None:
        self._esm = script(name)
        super().__init__(layout={"margin": "0"})
        self._draw, self._actions = draw, {"refresh": lambda: None, **actions}
        self._drawn = draw()
        self.state = self._drawn | {"error": "", "turn": 0}
        self.on_msg(lambda _, message, buffers: self.act(message["action"], message["request"], **message["values"]))

    def act(self, action: str, request: float | None = None, /, **values: Any) -> None:
        """Do what the browser asks, and reply to its numbered request."""
        error = ""
        try:
            self._actions[action](**values)
        except Exception as failure:  # ipywidgets would swallow it
            error = explain_failure(failure)
        self.refresh(error, request=request)

    def refresh(self, error: str = "", **once: Any) -> None:
        """Send the state. With `summoned=True`, the widget also scrolls into view and takes the keyboard."""
        try:
            self._drawn = self._draw()
        except Exception as failure:
            error = error or explain_failure(failure)
        # The turn makes every reply a change, which is how the browser knows it was heard.
        self.state = self._drawn | once | {"error": error, "turn": self.state["turn"] + 1}


class View(ipywidgets.VBox):
    """A widget with a stable description, and a static form for readers who have no kernel."""

    children: tuple[Any, ...]

    def _static(self) -> dict[str, Any]:
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        # JupyterLab never falls back from a widget whose kernel is gone, so the static form is a second
        # output, which controls.css hides for as long as the widget above it is alive.
        still = self._static()  # first, as a notice that it prints must not come between the two
        self.add_class("qa-above-still")
        display(self._repr_mimebundle_() | {"text/plain": repr(self)}, raw=True)
        display(still, raw=True)
