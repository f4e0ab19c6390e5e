"""What the static figures share: colours, showing in a notebook, and labels drawn as typed."""

import base64
import io
import re
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from qa_lab.core.messages import counted, notice, some_of

BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#007a59"


class InlineFigure(Figure):
    """Shows itself in a notebook, exactly once, whether or not pyplot has been imported."""

    def _repr_png_(self) -> str:
        return as_png(self)

    def savefig(self, fname: Any, **options: Any) -> None:
        """With TrueType fonts, which publishers ask for. A PDF of many pages writes its own fonts, later."""
        with rc_context({} if isinstance(fname, PdfPages) else {"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(fname, **options)

    def __repr__(self) -> str:
        return "<Figure>"


def as_png(figure: Figure) -> str:
    """matplotlib warns once for every character that its font lacks. Those warnings become one notice."""
    image = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")  # it only follows a glyph's warning
        figure.savefig(image, format="png", dpi=90)
    lacking = {}
    for warning in caught:
        if glyph := re.match(r"Glyph (\d+)", str(warning.message)):
            lacking[chr(int(glyph[1]))] = True
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if lacking:
        notice(
            f"The figure's font lacks {counted(len(lacking), 'character')} ({some_of(lacking)}), drawn as boxes. "
            'Name a font that has them in matplotlib.rcParams["font.family"].'
        )
    return base64.b64encode(image.getvalue()).decode()


def literal(text: object) -> str:
    """For tick labels, which matplotlib may remake at any time under the user's own settings."""
    return str(text).replace("$", r"\$")
