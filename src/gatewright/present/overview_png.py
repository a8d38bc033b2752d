"""A sample's panels as one PNG. It calls Matplotlib's renderer, since a figure is far slower."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextToPath
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike
from PIL import Image

from gatewright.present.canvas import POINTS_PER_INCH
from gatewright.present.density import Pixels, palette
from gatewright.present.drawing import axis_name
from gatewright.present.fonts import FONT, font_for
from gatewright.present.lettering import LINE_HEIGHT, fit_name, text_width
from gatewright.present.panels import GATE_COLOURS, Panel
from gatewright.present.ticks import PAGE_FONT, minor_ticks, ticks

# Pixels: a plot's side, the room around it, and the heading.
SIDE = 256
_LEFT, _RIGHT, _ABOVE, _BELOW = 62, 14, 28, 46
_HEADING = 30
_FONT = PAGE_FONT * SIDE
# Pixels: the width of the white line around the letters of a label.
_HALO = 3


def columns_for(plots: int) -> int:
    return max(min(plots, 4 if plots > 6 else 3), 1)


def write_overview(path: Path, title: str, panels: Sequence[Panel]) -> None:
    columns = columns_for(len(panels))
    across, down = _LEFT + SIDE + _RIGHT, _ABOVE + SIDE + _BELOW
    width, height = across * columns, down * math.ceil(len(panels) / columns) + _HEADING
    page = _Page(width, height)
    page.write(width / 2, height - 22, fit_name(title, width / 17), 16)
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        _draw_panel(
            page, panel, column * across + _LEFT, height - _HEADING - (row + 1) * down + _BELOW
        )
    # With a palette the file is a third of the size, and is compressed five times sooner.
    image = Image.fromarray(page.pixels).convert("RGB")
    image.quantize(palette=_page_palette(), dither=Image.Dither.NONE).save(
        path, "png", compress_level=3
    )


class _Page:
    """Lines and text, in pixels from the lower left."""

    def __init__(self, width: int, height: int) -> None:
        self.renderer: Any = RendererAgg(width, height, POINTS_PER_INCH)  # type: ignore[no-untyped-call]
        self.pixels = np.asarray(self.renderer.buffer_rgba())  # type: ignore[no-untyped-call]
        self.pixels[:] = 255

    def stroke(
        self, lines: ArrayLike, colour: str = "black", width: float = 1, clip: Bbox | None = None
    ) -> None:
        """Draw lines that are given as lines by vertices by two."""
        vertices = np.asarray(lines, dtype=float)
        codes = np.full(vertices.shape[:2], Outline.LINETO)
        codes[:, 0] = Outline.MOVETO
        context = self.renderer.new_gc()
        context.set_foreground(colour)
        context.set_linewidth(width)
        context.set_clip_rectangle(clip)
        self.renderer.draw_path(
            context, Outline(vertices.reshape(-1, 2), codes.ravel()), Affine2D()
        )

    def write(
        self,
        x: float,
        y: float,
        text: str,
        size: float = _FONT,
        *,
        anchor: float = 0.5,
        turn: float = 0,
        colour: str = "black",
        halo: bool = False,
    ) -> None:
        """`anchor` is the share of the text that lies before the point, on its baseline."""
        left, bottom, image = _lettered(text, size, anchor, turn, colour, halo)
        self.renderer.draw_image(self.renderer.new_gc(), round(x) + left, round(y) + bottom, image)


def _draw_panel(page: _Page, panel: Panel, left: int, bottom: int) -> None:
    corner, box = np.array([left, bottom]), Bbox.from_bounds(left, bottom, SIDE, SIDE)
    image = palette("pseudocolour").take(panel.density.pixels(SIDE, SIDE)[::-1], axis=0)
    page.renderer.draw_image(page.renderer.new_gc(), left, bottom, image)
    page.write(left + SIDE / 2, bottom + SIDE + 7, fit_name(panel.title, SIDE / 12), 12)
    page.stroke([box.corners()[[0, 1, 3, 2, 0]]])
    for upright, axis in enumerate(panel.axes):
        low, high = panel.frame.low[upright], panel.frame.high[upright]
        labels = ticks(axis.transform, low, high, upright=bool(upright))
        places = np.append(list(labels), minor_ticks(axis.transform, low, high, labels))
        marks = np.zeros((len(places), 2, 2))
        marks[..., upright] = along = ((places - low) / (high - low) * SIDE)[:, None]
        marks[:, 1, 1 - upright] = np.where(np.arange(len(places)) < len(labels), -6, -3)
        page.stroke(corner + marks)
        for place, label in zip(along[:, 0], labels.values(), strict=False):
            if upright:
                page.write(left - 8, bottom + place - 4, label, anchor=1)
            else:
                page.write(left + place, bottom - 18, label)
        x, y = (left - 44, bottom + SIDE / 2) if upright else (left + SIDE / 2, bottom - 35)
        page.write(x, y, fit_name(axis_name(axis), SIDE / 12), 12, turn=90 * upright)
    for gate in panel.gates:
        size, (x, y) = gate.font * SIDE, corner + SIDE * gate.place
        for number, line in enumerate(reversed(gate.lines)):
            baseline = y + size * (0.25 + LINE_HEIGHT * number)
            page.write(x, baseline, line, size, anchor=0, colour=gate.colour, halo=True)
        if gate.leader is not None:
            page.stroke([corner + SIDE * gate.leader], gate.colour, 0.8)
    if panel.remark:
        page.write(left + SIDE - 4, bottom + SIDE - _FONT - 2, panel.remark, anchor=1, halo=True)
    for gate in panel.gates:
        closed = np.vstack([gate.vertices, gate.vertices[0]])
        page.stroke([corner + SIDE * closed], gate.colour, 1.4, box)


@lru_cache(maxsize=2048)
def _lettered(
    text: str, size: float, anchor: float, turn: float, colour: str, halo: bool
) -> tuple[int, int, Pixels]:
    """Text as a small picture, and where its corner lies. Most text recurs in every sample."""
    place = Affine2D().scale(size / FONT.get_size()).translate(-anchor * size * text_width(text), 0)
    letters = _letters(text).transformed(place.rotate_deg(turn))
    corners = np.vstack([letters.vertices, (0, 0)])
    low, high = np.floor(corners.min(axis=0)) - _HALO, np.ceil(corners.max(axis=0)) + _HALO
    width, height = (high - low).astype(int)
    renderer: Any = RendererAgg(width, height, POINTS_PER_INCH)  # type: ignore[no-untyped-call]
    renderer.clear()
    context, shift = renderer.new_gc(), Affine2D().translate(*-low)
    context.set_snap(False)
    if halo:
        context.set_foreground("white")
        context.set_linewidth(_HALO)
        renderer.draw_path(context, letters, shift)
    context.set_linewidth(0)
    renderer.draw_path(context, letters, shift, to_rgba(colour))
    return int(low[0]), int(low[1]), np.asarray(renderer.buffer_rgba())[::-1].copy()


def _letters(text: str) -> Outline:
    """Joined from single letters, since Matplotlib takes a millisecond to lay out a word."""
    letters, left = [], 0.0
    for letter in text:
        letters.append(_letter(letter).transformed(Affine2D().translate(left, 0)))
        left += text_width(letter) * FONT.get_size()
    return Outline.make_compound_path(*letters)


@lru_cache(maxsize=1024)
def _letter(letter: str) -> Outline:
    vertices, codes = TextToPath().get_text_path(font_for(letter), letter)
    return Outline(np.reshape(vertices, (-1, 2)), codes if len(codes) else None)


@cache
def _page_palette() -> Image.Image:
    """The colours of events, and the blends with white that smooth the edges of lines and text."""
    inks = np.array([to_rgba(each)[:3] for each in ("black", *GATE_COLOURS)])
    blends = np.linspace(inks, 1, 20, endpoint=False).reshape(-1, 3)
    image = Image.new("P", (1, 1))
    image.putpalette(
        np.vstack([palette("pseudocolour")[:, :3], 255 * blends]).astype(np.uint8).tobytes()
    )
    return image
