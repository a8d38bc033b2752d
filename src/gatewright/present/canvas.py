"""Matplotlib figures that are laid out in inches, and that save with editable text."""

import io
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from gatewright.data.errors import InputError, suggestion
from gatewright.present.fonts import FONT, fallback_families, has_bold, is_truetype

# Matplotlib's settings and its font cache are not safe to share between threads.
DRAWING_LOCK = threading.RLock()
# Points. Journals ask for 5 to 8 at the printed size.
PRINT_FONT = 7.0
POINTS_PER_INCH = 72
_NOTEBOOK_DPI = 200
# Hinting would make small letters wider than the room that was measured for them.
_SAVING: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "text.hinting": "no_hinting"}


class AnyScriptFigure(Figure):
    """A figure that takes the letters which its font lacks from other installed fonts."""

    def draw(self, renderer: Any) -> None:
        self._add_fallback_fonts()
        super().draw(renderer)

    def _add_fallback_fonts(self) -> set[str]:
        """Returns their families."""
        added = set()
        for text in self.findobj(Text):
            if more := fallback_families(text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *more])))
                if not all(map(has_bold, more)):
                    text.set_fontweight("normal")
                added.update(more)
        return added


class PrintFigure(AnyScriptFigure):
    """A figure whose text stays text in PDF and SVG, and whose events are saved at 600 dpi."""

    saved_dpi = 600

    def savefig(self, fname: Any, **options: Any) -> None:
        with DRAWING_LOCK, matplotlib.rc_context(_SAVING):
            # Matplotlib would embed any font as TrueType, and another's letters would vanish.
            if not all(map(is_truetype, self._add_fallback_fonts())):
                matplotlib.rcParams["pdf.fonttype"] = 3
            super().savefig(fname, **{"dpi": self.saved_dpi, **options})

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure even if pyplot has not been imported."""
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=_NOTEBOOK_DPI)
        return content.getvalue()

    def share_of(self, x: float, y: float) -> tuple[float, float]:
        """A point given in inches from the top left, in the figure's own coordinates."""
        return x / self.get_figwidth(), 1 - y / self.get_figheight()

    def plot_at(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add a plot. All four are in inches, from the top left."""
        size = width / self.get_figwidth(), height / self.get_figheight()
        plot = self.add_axes((*self.share_of(left, top + height), *size))
        plot.spines[:].set_linewidth(0.6)
        return plot

    def write(self, x: float, y: float, text: str, size: float = PRINT_FONT, **style: Any) -> Text:
        """Add plain text, at a point in inches from the top left."""
        return self.text(*self.share_of(x, y), text, size=size, parse_math=False, **style)


def print_figure(width: float, height: float) -> PrintFigure:
    """An empty figure of this many inches. No setting of the user's may move its plots."""
    figure = PrintFigure(figsize=(width, height), dpi=_NOTEBOOK_DPI)
    figure.set_layout_engine("none")
    return figure


def using_font(family: str | None) -> AbstractContextManager[None]:
    """A context in which new text has this font. Letters that it lacks come from the usual one."""
    if family is None:
        return nullcontext()
    installed = {font.name for font in fontManager.ttflist}
    if family.casefold() not in map(str.casefold, installed):
        raise InputError(f"The font '{family}' is not installed.{suggestion(family, installed)}")
    return matplotlib.rc_context({"font.family": [family, *FONT.get_family()]})
