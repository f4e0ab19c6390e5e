"""What the static figures share: colours, showing in a notebook, and labels drawn as typed."""

import base64
import io
import warnings

from matplotlib.figure import Figure

BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#007a59"


class InlineFigure(Figure):
    """Shows itself in a notebook, exactly once, whether or not pyplot has been imported."""

    def _repr_png_(self) -> str:
        return as_png(self)

    def __repr__(self) -> str:
        return "<Figure>"


def as_png(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(image, format="png", dpi=90)
    return base64.b64encode(image.getvalue()).decode()


def literal(text: object) -> str:
    """For tick labels, which matplotlib may remake at any time under the user's own settings."""
    return str(text).replace("$", r"\$")
