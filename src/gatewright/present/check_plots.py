"""The plots that show a fault: over time, as a histogram, on two markers, or among the samples."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from gatewright.clean.checks.measuring import ODD_RATE, has_odd_rate
from gatewright.clean.stability import runs_of
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.transforms import Linear
from gatewright.gates.frame import Frame
from gatewright.present.check_events import CheckedEvents
from gatewright.present.density import HIGHLIGHT, Density
from gatewright.present.drawing import draw_density, mark_side
from gatewright.present.lettering import short_name
from gatewright.quality.measurements import QUANTILES
from gatewright.quality.outliers import Column

USUAL = "#607d8b"
_INK = "#1c2430"
_BINS = 110
_PAIR_BINS = 200


def draw_time(signal: Axes, rate: Axes, events: CheckedEvents, label: str, of_rate: bool) -> None:
    """A detector's events and their rate over time. `of_rate` says whose faults are shaded."""
    stability = events.stability
    clock, traces = stability.clock, stability.traces
    if traces is None:
        return
    index, channel = events.channel(label or traces.channels[0])
    values = channel.scale.forward(events.sample.values(index, clock.order))
    frame = Frame.around([values[None]], margin=0.05)
    if isinstance(channel.scale, Linear):  # A few wild events would flatten all the others.
        frame = Frame.around([np.nanquantile(values, [0.01, 0.99])[None]], margin=0.15)
    values = np.nan_to_num(values).clip(frame.low[0], frame.high[0])
    is_timed = bool(np.isfinite(traces.rate).all())
    edges = traces.elapsed if is_timed else traces.edges.astype(float)
    times = np.interp(np.arange(len(values) + 1), traces.edges, edges)
    if is_timed and len(np.unique(clock.elapsed)) > len(edges):  # The clock is the finer one.
        times = np.append(clock.elapsed, edges[-1])
    signal.plot(times[:-1], values, ".", color=USUAL, ms=1.3, mew=0, alpha=0.5, rasterized=True)
    means = np.add.reduceat(values, traces.edges[:-1]) / np.diff(traces.edges)
    signal.stairs(means, edges, baseline=None, color=_INK, linewidth=1.2, zorder=3)
    signal.set(xlim=(edges[0], edges[-1]), ylim=(frame.low[0], frame.high[0]))
    signal.tick_params(labelbottom=False)
    names = "\n".join(dict.fromkeys([channel.label, channel.name]))
    mark_side(signal.yaxis, names, channel.scale, frame.low[0], frame.high[0])

    spans = [(times[each.start], times[each.stop]) for each in stability.faults]
    rate.set(xlim=signal.get_xlim(), yticks=[])
    rate.set_xlabel("Time" if is_timed else "events, in order", fontsize=9)
    if is_timed:
        doublings, limit = np.log2(traces.rate / np.median(traces.rate)), np.log2(ODD_RATE)
        rate.stairs(doublings.clip(-3, 3), edges, baseline=None, color=_INK, linewidth=1.2)
        rate.axhspan(-limit, limit, color=USUAL, alpha=0.15, linewidth=0)
        marks = [-3, -2, -1, 0, 1, 2, 3] if of_rate else [-3, 0, 3]
        rate.set_yticks(
            marks, [f"{2**n}" if n > 0 else f"1/{2**-n}" if n else "usual" for n in marks]
        )
        rate.set_ylim(-3.4, 3.4)
        rate.set_ylabel("rate", fontsize=9)
        if of_rate:
            spans = [(edges[a], edges[b]) for a, b in runs_of(has_odd_rate(traces))]
    for start, stop in spans:
        for plot in (signal, rate):
            plot.axvspan(start, stop, color=HIGHLIGHT, alpha=0.18, linewidth=0)


def draw_histograms(
    plot: Axes, axis: Axis, samples: Sequence[tuple[str, Floats]], usual: Floats | None = None
) -> None:
    """The first sample's values over the second's, or under the `usual` quantiles."""
    scale = axis.transform
    shown = [scale.forward(values[np.isfinite(values)]) for _, values in samples]
    marks = [] if usual is None else [scale.forward(usual)]
    frame = Frame.around([each[None] for each in (*shown, *marks)], margin=0.05)
    (low,), (high,) = frame.low, frame.high
    edges = np.linspace(low, high, _BINS)
    # The square root lets a few positives show beside a tall peak of negatives.
    heights = [np.sqrt(np.histogram(v.clip(low, high), edges)[0] / max(len(v), 1)) for v in shown]
    handles: list[Artist] = [plot.stairs(heights[0], edges, color=HIGHLIGHT, lw=1.5, zorder=3)]
    labels = [short_name(samples[0][0])]
    top = float(np.max(heights)) or 1
    if len(samples) > 1:
        handles.append(plot.stairs(heights[1], edges, color=USUAL, fill=True, alpha=0.35))
        labels.append(f"{short_name(samples[1][0])} (sound)")
    for places in marks:
        middle = places[[QUANTILES.index(0.25), QUANTILES.index(0.75)]]
        handles += plot.plot(places[[0, -1]], [1.08 * top] * 2, "|-", color=USUAL)
        plot.plot(middle, [1.08 * top] * 2, color=USUAL, linewidth=7, solid_capstyle="butt")
        labels.append(f"usual: {QUANTILES[0]:.0%}, quartiles, {QUANTILES[-1]:.0%}")
    plot.set(xlim=(low, high), ylim=(0, 1.15 * top), yticks=[])
    plot.set_ylabel("share of events (square root)", fontsize=9)
    mark_side(plot.xaxis, axis.label, scale, low, high)
    _legend(plot, handles, labels)


def draw_pairs(
    plots: Sequence[Axes], axes: Sequence[Axis], samples: Sequence[tuple[str, Floats]]
) -> None:
    """Each sample on the same two markers and the same range, with a line at zero."""
    shown = [
        np.array([axis.transform.forward(row) for axis, row in zip(axes, values, strict=True)])
        for _, values in samples
    ]
    frame = Frame.around(shown, margin=0.06)
    for number, (plot, points) in enumerate(zip(plots, shown, strict=True)):
        draw_density(plot, Density.of(frame, points, _PAIR_BINS), frame, axes, muted=False)
        plot.axhline(float(axes[1].transform.forward(0)), color=_INK, lw=0.7, linestyle="--")
        name = short_name(samples[number][0], 22) + (" (sound)" if number else "")
        colour = USUAL if number else HIGHLIGHT
        plot.set_title(name, fontsize=8, color=colour, pad=3, parse_math=False)
        if number:
            plot.set_ylabel("")
            plot.tick_params(labelleft=False)


def draw_among(plot: Axes, column: Column[float], sample: str, label: str, form: str) -> None:
    """One number in each example and sample. `form` formats its ticks."""
    values, first = np.array(column.values, dtype=float), column.examples
    places, own = np.arange(len(values)) - first + 1, first + column.names.index(sample)
    others = (places > 0) & (places != places[own])
    plot.axhline(float(column.usual(values)), color=USUAL, linewidth=0.8, linestyle="--")
    handles: list[Artist] = [*plot.plot(places[own], values[own], "o", color=HIGHLIGHT, ms=8)]
    labels = [short_name(sample)]
    for name, chosen, fill in (("others", others, USUAL), ("examples", places <= 0, "white")):
        if chosen.any():
            size = 5 if len(values) < 100 else 2
            x, y = places[chosen], values[chosen]
            handles += plot.plot(x, y, "o", color=USUAL, mfc=fill, ms=size, zorder=1.5)
            labels.append(name)
    span = float(np.ptp(values)) or float(values.max()) or 1
    plot.set_ylim(values.min() - 0.15 * span, values.max() + 0.15 * span)
    plot.set(xlim=(places[0] - 1, places[-1] + 1), xticks=[])
    low, high = plot.get_ylim()
    marks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    plot.set_yticks([each for each in marks if max(low, 0) <= each <= high])
    plot.yaxis.set_major_formatter(StrMethodFormatter(form))
    plot.set_xlabel("samples, with a line at the usual value", fontsize=9)
    plot.set_ylabel(label, fontsize=9, parse_math=False)
    _legend(plot, handles, labels)


def _legend(plot: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Names are set afterwards, since a legend would hide one that starts with an underscore."""
    blanks = [" "] * len(handles)
    legend = plot.legend(
        handles,
        blanks,
        loc=(0, 1),
        ncols=3,
        fontsize=8,
        frameon=False,
        handlelength=1.2,
        borderpad=0.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
