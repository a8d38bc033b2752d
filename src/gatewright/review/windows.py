"""The axis ranges that a plot shows. All samples share a plot's window, so that they compare."""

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
from gatewright.gates.frame import Frame
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import ROOT
from gatewright.present.panels import choose_frame
from gatewright.present.ticks import ticks

# A shared window is fitted to about this many samples, so that few files are opened.
_FRAMING_SAMPLES = 4
# Events read from each of them, which is enough for the quantiles that set a frame.
_FRAMING_EVENTS = 8000
# A subsample is read in blocks of this many consecutive events, to touch few pages of the file.
_BLOCK_EVENTS = 512
_ticks = lru_cache(1024)(ticks)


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
            self._frames.setdefault(key, choose_frame(axes, _extent(point_sets, len(axes)), shapes))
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
                "ticks": list(_ticks(axis.transform, low, high).items()),
            }
            for axis, low, high in zip(
                window.axes, window.frame.low, window.frame.high, strict=True
            )
        ]
        return {"id": number, "axes": axes}


def _extent(point_sets: Sequence[Floats], dimensions: int) -> Floats:
    """Two corners around the typical sample, and a little towards the others."""
    if not (filled := [points for points in point_sets if points.size]):
        return np.empty((dimensions, 0))
    own = (Frame.around([points], margin=0) for points in filled)
    low, high = np.median([(frame.low, frame.high) for frame in own], axis=0).tolist()
    frame = Frame(tuple(low), tuple(high)).widen_towards(filled)
    return np.transpose([frame.low, frame.high])


def fit_window(gating: Gating, sample: str, population: str, axes: tuple[Axis, ...]) -> Window:
    """A window around one sample's own events."""
    points = read_subsample(gating, sample, population, axes, _FRAMING_EVENTS)
    return Window(axes, choose_frame(axes, points, ()))


def zoom_window(window: Window, factor: float, around: Sequence[float]) -> Window:
    """Scale a window's width by `factor`, and centre it on a point in display units."""
    low, high = np.array([window.frame.low, window.frame.high])
    centre, half = np.array(around[: len(low)]), factor * (high - low) / 2
    if not (half > 1e-6 * np.abs(centre)).all():
        raise InputError("The plot cannot be enlarged any further.")
    return Window(
        window.axes, Frame(*(tuple(end.tolist()) for end in (centre - half, centre + half)))
    )


def read_subsample(gating: Gating, name: str, path: str, axes: Sequence[Axis], most: int) -> Floats:
    """Read about `most` of a population's events, from as little of the file as possible."""
    gated, sample = gating.gated(name), gating.cohort[name]
    if path not in gated.counts:
        raise InputError(f"{name} has no gate for '{path}'.")
    every = max(gated.counts[path] // most, 1)
    starts = np.arange(0, len(sample), every * _BLOCK_EVENTS, dtype=np.uint32)
    events: Indices = np.add.outer(starts, np.arange(_BLOCK_EVENTS, dtype=np.uint32)).ravel()
    branch = gating.strategy.as_gated_by(gated.plain_gates).leading_to([path] if path else [])
    gating.check_counts(sample, {})
    membership = Membership.under(gated.plain_gates, branch, sample, events[events < len(sample)])
    return membership.points(path, axes)
