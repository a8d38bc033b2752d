"""A density as a small PNG with a palette, for pages. Matplotlib would be too slow."""

import io

from PIL import Image

from gatewright.data.arrays import Floats
from gatewright.present.density import Density, palette


def density_png(density: Density, highlighted: Floats | None = None, side: int = 0) -> bytes:
    """Draw events as dots on a square that is `side` pixels wide, or has a pixel for each bin.

    If events are `highlighted`, the rest are grey. Those events are given in the unit square.
    """
    side = side or len(density.counts)
    image = Image.fromarray(density.pixels(side, side, highlighted=highlighted))
    image.putpalette(palette("pseudocolour" if highlighted is None else "muted")[:, :3].tobytes())
    content = io.BytesIO()
    image.save(content, "png", compress_level=4)
    return content.getvalue()
