"""Each population's level of each marker."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.data.channels import METAL
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import common_names, measured_axes
from gatewright.gates.strategy import ROOT
from gatewright.present.figures.channels import Display, Scales, named_axis, on_scale_of, own_axis
from gatewright.present.figures.samples import Names, Where, choose_samples, listed
from gatewright.present.heat_map import check_size, plot_heat_map
from gatewright.stats.tables.conditions import with_given_sheet

# The median of fewer events is too uncertain to colour.
_MIN_EVENTS = 10
# Events of a population that are read. Their median is within a hundredth of a deviation or so.
_MAX_EVENTS = 20_000
# The quantiles of all events that are the ends of a marker's colours.
_ENDS = 0.01, 0.99
# Samples whose panels are read to find the markers.
_PANEL_SAMPLES = 24


def plot_markers(
    gating: Gating,
    populations: Names | None = None,
    markers: Names | None = None,
    *,
    samples: Names | None = None,
    where: Where | None = None,
    sheet: TableLike | None = None,
    scales: Scales | None = None,
) -> Figure:
    """Draw a heat map of populations by markers.

    A cell is the median over samples of the population's median, on the marker's display scale.
    Colours run from the marker's 1st to its 99th percentile in all events, or further if a
    population lies beyond those. A cell is grey if no sample has 10 events for it.

    Parameters
    ----------
    gating
        The gated samples.
    populations
        The rows, in order. By default, the whole tree.
    markers
        The columns, in order. By default, every channel that has a marker's name.
    samples, where
        The samples to use, as for `plot_events`.
    sheet
        A sample sheet for this figure, as a file or a DataFrame, in place of the gating's own.
    scales
        By marker, a scale in place of the gates' own.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> figure = gw.plot_markers(gating, ["CD4", "CD8"])
    >>> [label.get_text() for label in figure.axes[0].get_xticklabels()]
    ['CD3', 'CD4', 'CD8', 'CD45RA', 'CCR7']
    """
    gating = with_given_sheet(gating, sheet)
    names, strategy = choose_samples(gating, samples, where), gating.strategy
    paths = strategy.paths(strategy.by_path if populations is None else listed(populations))
    labels = _stained(gating, names) if markers is None else listed(markers)
    check_size(len(paths), len(labels))
    display, axes = (
        Display(scales or {}),
        [named_axis(gating, names, each, ROOT) for each in labels],
    )
    display.check(axes)
    measure = partial(_levels, gating, paths, [display.scaled(axis) for axis in axes])
    found, failures = gating.cohort.select(names).process(measure, "Measuring")
    for reason in failures.values():
        raise InputError(reason)
    levels = pd.concat(map(pd.DataFrame, found.values())).groupby(level=0).median()
    scaled = ((levels - levels.min()) / (levels.max() - levels.min()).replace(0, 1))[: len(paths)]
    scaled = scaled.set_axis([strategy.short_names[path] for path in paths])
    table = scaled.set_axis([axis.label for axis in axes], axis=1)
    return plot_heat_map(table, "Median, scaled\nfor each marker", limits=(0, 1))


def _stained(gating: Gating, names: list[str]) -> list[str]:
    """The channels with a marker's name. In a panel that names none, all that could have one."""
    some = names[:: len(names) // _PANEL_SAMPLES + 1]
    panels = {n: measured_axes(gating.cohort[n], gating.gated(n), gating.strategy) for n in some}
    shared = common_names(panels)
    channels = [
        (shared[sample][name], axis.marker)
        for sample, axes in panels.items()
        for name, axis in axes.items()
        if is_marker_channel(axis.channel)
    ]
    named = [name for name, marker in channels if marker and not re.fullmatch(METAL, marker)]
    return listed(named or [name for name, _ in channels])


def _levels(gating: Gating, paths: Sequence[str], shared: Sequence[Axis], sample: Sample) -> Floats:
    """A row of medians for each population, and then a row for each end of the colours."""
    axes = {}
    for column, like in enumerate(shared):
        with suppress(MissingChannelError):  # Panels may differ.
            axes[column] = on_scale_of(own_axis(gating, sample, like, ROOT), like)
    gated = [path for path in paths if path in gating.gated(sample.name).gates]
    events, positions = gating.membership(sample, gated).events, Positions(sample, finite=False)
    levels = np.full((len(paths) + len(_ENDS), len(shared)), np.nan)
    for row, (path, quantile) in enumerate(
        [*((p, 0.5) for p in paths), *((ROOT, q) for q in _ENDS)]
    ):
        if axes and len(events.get(path, ())) >= _MIN_EVENTS:
            points = positions.read(list(axes.values()), subsample(events[path], _MAX_EVENTS))
            points[np.isneginf(points)] = 0  # Zero or less lies at the bottom of a log axis.
            levels[row, list(axes)] = pd.DataFrame(points.T).quantile(quantile)
    return levels
