"""The axis ranges that a plot shows.

All samples share a plot's window, so that they compare. It is fitted to only a few of them, so it
is widened for any sample whose events it would hide.
"""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.gates.frame import Frame
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import ROOT
from gatewright.present.panels import choose_frame
from gatewright.present.ticks import minor_ticks, ticks

# A shared window is fitted to about this many samples, so that few files are opened.
_FRAMING_SAMPLES = 4
# Events read from each of them, which is enough for the quantiles that set a frame.
_FRAMING_EVENTS = 8000
# A subsample is read in blocks of this many consecutive events, to touch few pages of the file.
_BLOCK_EVENTS = 512
# Share of a plot's events, on one side. A window is fitted to leave out half as many.
_MAX_HIDDEN_SHARE = 0.002
# Events. One or two are strays, even in a small population.
_MIN_HIDDEN_EVENTS = 3
# The share of the hidden events that a widened window takes in. The rest may be far outliers.
_RECOVERED_SHARE = 0.95
# Share of the window's size. A cluster that comes this close to the edge looks cut off by it.
_CROWDED_MARGIN = 0.025
# Share of the window's size, left free beyond the events that it was widened for.
_WIDENED_MARGIN = 0.06
# Share of the window's size, left free beyond the end of a scale. The events that pile up there
# are then in plain sight, and a gate can be drawn on either side of them.
_PILE_MARGIN = 0.03


@dataclass(frozen=True)
class Window:
    axes: tuple[Axis, ...]
    frame: Frame


class Windows:
    """The windows that pages have been given, which they name by number."""

    def __init__(self) -> None:
        self._numbers: dict[Window, int] = {}
        self._windows: list[Window] = []
        self._frames: dict[object, Frame] = {}
        self._adding = threading.Lock()

    def __getitem__(self, number: int) -> Window:
        if not 0 <= number < len(self._windows):
            raise InputError("This page is out of date. Load it again.")
        return self._windows[number]

    def shared_window(
        self, gating: Gating, sample: str, axes: tuple[Axis, ...], shapes: Iterable[Shape]
    ) -> Window:
        """Return the window around the events of a few samples. It stays when gates move."""
        scales = tuple((axis.label, axis.transform, axis.limits, axis.ratio) for axis in axes)
        # Each acquisition lasts as long as it does, so a plot on time is the sample's own.
        is_timed = any(is_time(axis.channel) for axis in axes)
        if (key := (scales, is_timed and sample)) not in self._frames:
            names = [] if is_timed else list(gating.samples)
            point_sets = []
            for name in dict.fromkeys([sample, *names[:: len(names) // _FRAMING_SAMPLES + 1]]):
                with suppress(InputError, OSError):  # Its picture will say why.
                    point_sets.append(read_subsample(gating, name, ROOT, axes, _FRAMING_EVENTS))
            self._frames.setdefault(key, _frame(axes, _extent(point_sets, len(axes)), shapes))
        return Window(axes, self._frames[key])

    def describe(self, window: Window) -> dict[str, object]:
        with self._adding:
            if (number := self._numbers.setdefault(window, len(self._windows))) == len(
                self._windows
            ):
                self._windows.append(window)
        axes = [
            {
                "label": axis.label,
                "channel": axis.channel,
                "low": low,
                "high": high,
                "ticks": _ticks(axis.transform, low, high, upright=place == 1),
            }
            for place, (axis, low, high) in enumerate(
                zip(window.axes, window.frame.low, window.frame.high, strict=True)
            )
        ]
        return {"id": number, "axes": axes}


@lru_cache(1024)
def _ticks(
    transform: Transform, low: float, high: float, *, upright: bool
) -> list[tuple[float, str]]:
    """Places with their labels. Minor ticks have none."""
    labelled = ticks(transform, low, high, upright=upright)
    minor = minor_ticks(transform, low, high, labelled).tolist()
    return [*labelled.items(), *((place, "") for place in minor)]


def _extent(point_sets: Sequence[Floats], dimensions: int) -> Floats:
    """Two corners around the typical sample, and a little towards the others."""
    if not (filled := [points for points in point_sets if points.size]):
        return np.empty((dimensions, 0))
    frames = [Frame.around([points], margin=0) for points in filled]
    corners = np.array([(frame.low, frame.high) for frame in frames])
    frame = _between(*np.median(corners, axis=0)).widen_towards([each.T for each in corners])
    return np.transpose([frame.low, frame.high])


def fit_window(gating: Gating, sample: str, population: str, axes: tuple[Axis, ...]) -> Window:
    """A window around one sample's own events."""
    points = read_subsample(gating, sample, population, axes, _FRAMING_EVENTS)
    return Window(axes, _frame(axes, points, ()))


def _frame(axes: tuple[Axis, ...], points: Floats, shapes: Iterable[Shape]) -> Frame:
    frame = choose_frame(axes, points, shapes)
    ends = np.array([frame.low, frame.high])
    is_limit = ends == np.transpose([axis.limits for axis in axes])
    return _between(*(ends + is_limit * [[-1], [1]] * _PILE_MARGIN * (ends[1] - ends[0])))


def widen_window(window: Window, points: Floats) -> Window:
    """Widen each side that hides more than a few strays among these events."""
    ends = np.array([window.frame.low, window.frame.high], dtype=float)
    sizes = ends[1] - ends[0]
    for axis, values in enumerate(points):
        # No window can hold the zeros of a log scale, which are at minus infinity.
        finite = values[np.isfinite(values)]
        for end, outwards in enumerate((-1, 1)):
            distances = outwards * (finite - ends[end, axis])
            hidden = distances[distances > -_CROWDED_MARGIN * sizes[axis]]
            if len(hidden) >= max(_MIN_HIDDEN_EVENTS, _MAX_HIDDEN_SHARE * len(values)):
                reach = np.quantile(hidden, _RECOVERED_SHARE) + _WIDENED_MARGIN * sizes[axis]
                ends[end, axis] += outwards * reach
    return Window(window.axes, _between(*ends))


def zoom_window(window: Window, factor: float, around: Sequence[float]) -> Window:
    """Scale a window's width by `factor`, and centre it on a point in display units."""
    low, high = np.array([window.frame.low, window.frame.high])
    centre, half = np.array(around[: len(low)]), factor * (high - low) / 2
    if not (half > 1e-6 * np.abs(centre)).all():
        raise InputError("The plot cannot be enlarged any further.")
    return Window(window.axes, _between(centre - half, centre + half))


def _between(low: Floats, high: Floats) -> Frame:
    return Frame(tuple(low.tolist()), tuple(high.tolist()))


def read_subsample(gating: Gating, name: str, path: str, axes: Sequence[Axis], most: int) -> Floats:
    """Read about `most` of a population's events, from as little of the file as possible."""
    return gate_subsample(gating, name, path, axes, most).points(path, axes)


def gate_subsample(
    gating: Gating, name: str, path: str, axes: Sequence[Axis], most: int, below: Sequence[str] = ()
) -> Membership:
    """Gate about `most` of a population's events, and from those the populations `below` it."""
    gated, sample = gating.gated(name), gating.cohort[name]
    if path not in gated.counts:
        raise InputError(f"{name} has no gate for '{path}'.")
    every = max(gated.counts[path] // most, 1)
    # On a time axis, the gaps between blocks would look like clogs, and hide real ones.
    block = 1 if any(is_time(axis.channel) for axis in axes) else _BLOCK_EVENTS
    starts = np.arange(0, len(sample), every * block, dtype=np.uint32)
    events: Indices = np.add.outer(starts, np.arange(block, dtype=np.uint32)).ravel()
    branch = gating.strategy.as_gated_by(gated.plain_gates).leading_to(filter(None, [path, *below]))
    gating.check_counts(sample, {})
    return Membership.under(gated.plain_gates, branch, sample, events[events < len(sample)])
