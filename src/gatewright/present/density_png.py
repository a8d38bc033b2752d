"""A density as a small PNG with a palette, for pages. Matplotlib would be too slow."""

import io
from functools import cache

import matplotlib
import numpy as np
from PIL import Image

from gatewright.data.arrays import Floats
from gatewright.present.panels import HIGHLIGHT, Density

# Levels of density in the palette. Few levels keep the PNG small.
_SHADES = 30


def density_png(density: Density, highlighted: Floats | None = None) -> bytes:
    """Draw one pixel for each bin. If events are `highlighted`, the rest are grey.

    The highlighted events are given in the unit square.
    """
    shades = (2 + (_SHADES - 1) * density.shades).astype(np.uint8) * (density.counts > 0)
    if highlighted is not None:
        columns, rows = np.minimum((highlighted * len(shades)).astype(int), len(shades) - 1)
        shades[rows, columns] = 1
    image = Image.fromarray(np.ascontiguousarray(shades[::-1]))
    image.putpalette(_palette(muted=highlighted is not None))
    content = io.BytesIO()
    image.save(content, "png")
    return content.getvalue()


@cache
def _palette(*, muted: bool) -> bytes:
    """White, the highlight, and then the shades of density."""
    places = np.linspace(0.2, 0.6, _SHADES) if muted else np.linspace(0.06, 1, _SHADES)
    shades = matplotlib.colormaps["Greys" if muted else "turbo"](places, bytes=True)[:, :3]
    return bytes.fromhex(f"ffffff{HIGHLIGHT[1:]}") + shades.tobytes()
