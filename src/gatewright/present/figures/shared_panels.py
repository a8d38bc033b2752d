"""One population of several samples, as panels that share their scales and their range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from matplotlib.axes import Axes

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.present.canvas import POINTS_PER_INCH, PRINT_FONT
from gatewright.present.density import Density
from gatewright.present.drawing import Style, side_length
from gatewright.present.figures.channels import Display, frame_for, gates_on, on_scale_of, own_axis
from gatewright.present.lettering import fit_name, text_width
from gatewright.present.panels import Panel, crowding, label_gates

# Bins along each axis. A bin is then a tenth of a millimetre in print.
BINS = 400
# Inches: the usual side of a plot, and the least and the most that are allowed.
PLOT_SIZE = 1.5
_SIZES = 1, 8
# Events in one plot, and in all plots of a figure. They bound its memory to 160 MB.
_MAX_EVENTS = 2_000_000
_MAX_FIGURE_EVENTS = 20_000_000
# How much wider bold letters are.
_BOLD_WIDENING = 1.15


@dataclass(frozen=True, eq=False)
class Shown:
    """A population's events in one sample, with the gates and the frame that suit them."""

    axes: tuple[Axis, ...]
    points: Floats
    gates: dict[str, Gate]
    frame: Frame


def check_look(style: str, size: float) -> None:
    if style not in get_args(Style):
        raise InputError(f"There is no style '{style}'. Choose {', '.join(get_args(Style))}.")
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"A plot's size must be {_SIZES[0]} to {_SIZES[1]} inches, not {size}.")


def require_population(gating: Gating, samples: Sequence[str], path: str) -> None:
    for name in samples:
        if path not in gating.gated(name).counts:
            raise InputError(f"{name} has no gate for '{path}'. Choose samples that have one.")


def read_shown(
    gating: Gating,
    membership: Membership,
    parent: str,
    shared: Sequence[Axis],
    plots: int,
    gate: str = "",
) -> Shown:
    """Read a population on the sample's own channels, for a figure that has so many `plots`.

    If the population's children use a channel in several ways, it is read as `gate` reads it.
    """
    sample = membership.sample
    axes = tuple(on_scale_of(own_axis(gating, sample, each, parent, gate), each) for each in shared)
    points = membership.some_points(parent, axes, min(_MAX_EVENTS, _MAX_FIGURE_EVENTS // plots))
    gates = gates_on(gating, sample, parent, axes)
    frame = frame_for(membership, axes, points, gates.values())
    return Shown(axes, points.astype(np.float32), gates, frame)


def shared_panels(
    gating: Gating, shown: dict[str, Shown], shared: Sequence[Axis], display: Display, size: float
) -> dict[str, Panel]:
    """A panel for each sample. A gate that they have in common has its label in one place."""
    frame = display.shared_frame(shared, [each.frame for each in shown.values()])
    densities = {name: Density.of(frame, each.points, BINS) for name, each in shown.items()}
    font, panels = (PRINT_FONT - 1) / (size * POINTS_PER_INCH), {}
    shapes = {name: tuple(g.shape for g in each.gates.values()) for name, each in shown.items()}
    crowded = {
        own: crowding([densities[name] for name in shown if shapes[name] == own])
        for own in set(shapes.values())
    }
    for name, each in shown.items():
        gates = label_gates(gating, name, each.gates, each.axes, frame, crowded[shapes[name]], font)
        panels[name] = Panel(
            name, tuple(map(display.labelled, shared)), frame, densities[name], gates, []
        )
    return panels


def set_titles(plot: Axes, name: str, events: int, font: float, weight: str = "normal") -> None:
    """A name at the left, shortened to leave room for the number of events at the right."""
    count, small = f"n = {events:,}", PRINT_FONT - 1
    room = (side_length(plot.xaxis) - small * (text_width(count) + 0.7)) / font
    name = fit_name(name, room if weight == "normal" else room / _BOLD_WIDENING)
    plot.set_title(name, loc="left", pad=2.5, y=1, size=font, weight=weight, parse_math=False)
    plot.set_title(count, loc="right", pad=2.5, y=1, size=small, color="#555555")
