"""A table of populations or clusters by markers, as a heat map."""

from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gatewright.data.errors import InputError
from gatewright.present.canvas import POINTS_PER_INCH, PRINT_FONT, print_figure
from gatewright.present.lettering import fit_name, text_width

if TYPE_CHECKING:
    import pandas as pd

# Rows, and columns. More could not be read on a page.
MAX_CELLS_ACROSS = 300
# Inches: a cell's side, and the colour bar's greatest height and the room that it takes.
_CELL = 0.15
_BAR_HEIGHT, _BAR_ROOM = 1.1, 0.85
# Font sizes. Longer names are shortened.
_MAX_NAME_WIDTH = 26
_MISSING = "#e0e0e0"


def plot_heat_map(
    values: "pd.DataFrame",
    label: str = "",
    *,
    limits: tuple[float, float] | None = None,
    colours: str = "viridis",
) -> Figure:
    """Draw any table of numbers as a heat map, in its own order. Missing values are grey.

    Parameters
    ----------
    values
        A row for each population or cluster, and a column for each marker. Up to 300 of each.
    label
        What the colours show. It may have two lines.
    limits
        The values at the ends of the colour bar. By default, the least and the greatest.
    colours
        The name of a Matplotlib colour map.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"CD4": [0.9, 0.1], "CD8": [0.1, 0.8]}, index=["helper", "cytotoxic"])
    >>> figure = gw.plot_heat_map(table, "median", limits=(0, 1))
    """
    check_size(*values.shape)
    try:
        cells = values.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError("A heat map needs numbers. Put the rows' names in the index.") from None
    rows, columns = (
        [fit_name(str(name), _MAX_NAME_WIDTH) for name in names]
        for names in (values.index, values.columns)
    )
    left, below = (
        0.12 + max(map(text_width, names)) * PRINT_FONT / POINTS_PER_INCH
        for names in (rows, columns)
    )
    width, height = _CELL * len(columns), _CELL * len(rows)
    label_length = text_width(label) * PRINT_FONT / POINTS_PER_INCH
    top = 0.08 + max(label_length - _BAR_HEIGHT, 0) / 2
    figure = print_figure(left + width + _BAR_ROOM, top + max(height + below, _BAR_HEIGHT + top))
    plot = figure.plot_at(left, top, width, height)
    low, high = limits or (None, None)
    shades = matplotlib.colormaps[colours].with_extremes(bad=_MISSING)
    mesh = plot.pcolormesh(
        np.ma.masked_invalid(cells),
        cmap=shades,
        vmin=low,
        vmax=high,
        edgecolors="white",
        linewidth=0.4,
    )
    plot.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90, parse_math=False)
    plot.set_yticks(np.arange(len(rows)) + 0.5, rows, parse_math=False)
    plot.tick_params(labelsize=PRINT_FONT, length=0, pad=2)
    plot.invert_yaxis()
    plot.spines[:].set_visible(False)
    bar = figure.colorbar(mesh, cax=figure.plot_at(left + width + 0.1, top, 0.09, _BAR_HEIGHT))
    bar.set_label(label, size=PRINT_FONT, parse_math=False)
    bar.ax.tick_params(labelsize=PRINT_FONT - 1, length=2, width=0.6, pad=1.5)
    return figure


def check_size(rows: int, columns: int) -> None:
    if not 0 < min(rows, columns) <= max(rows, columns) <= MAX_CELLS_ACROSS:
        raise InputError(
            f"A heat map holds 1 to {MAX_CELLS_ACROSS} rows and columns, not {rows} by {columns}."
        )
