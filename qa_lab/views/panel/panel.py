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

    _css = styles("panel", "tagger", "attention", "explorer", "what_if")  # anywidget keeps one sheet for a class
    state = traitlets.Dict().tag(sync=True)

    def __init__(self, name: str, draw: Callable[[], State], actions: Mapping[str, Callable[..., Any]]) -> None:
        self._esm = script(name)
        super().__init__(layout={"margin": "0"})
        self._draw, self._actions = draw, actions
        self.state = draw() | {"error": "", "turn": 0}
        self.on_msg(lambda _, message, buffers: self.act(**message))

    def act(self, action: str, **values: Any) -> None:
        try:
            self._actions[action](**values)
        except Exception as error:  # ipywidgets would swallow it
            self.refresh(explain_failure(error))
        else:
            self.refresh()

    def refresh(self, error: str = "") -> None:
        try:
            state = self._draw()
        except Exception as failure:
            state, error = self.state, error or explain_failure(failure)
        # The turn makes every reply a change, which is how the browser knows it was heard.
        self.state = state | {"error": error, "turn": self.state["turn"] + 1}


class View(ipywidgets.VBox):
    """A widget with a stable description, and a static form for readers who have no kernel."""

    children: tuple[Any, ...]

    def _static(self) -> dict[str, Any]:
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        # JupyterLab never falls back from a widget whose kernel is gone, so the static form is a second
        # output, which controls.css hides for as long as the widget above it is alive.
        self.add_class("qa-above-still")
        display(self._repr_mimebundle_() | {"text/plain": repr(self)}, raw=True)
        display(self._static(), raw=True)
