"""Events piled on a plot's edge. They take up one line of pixels, however many they are."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.review.messages import Message

# Share of the plot's events. Fewer cannot change a percentage by much.
_MIN_SHARE = 0.005
# Events. Some event is always the outermost, and two may be equal by chance.
_MIN_EVENTS = 3
# Bins across a histogram. Smoothing spreads a pile over about one of these.
_PEAK_BINS = 40

End = Literal["low", "high"]


class Pile(Message):
    """Events beyond the window, or all at the lowest or highest value of an axis.

    `axis` is 0 for x, and `place` is in display units. `percent` is of the plot's events, and
    `taken` gives the percent of the pile that is in each gate, by its path.
    """

    axis: int
    end: End
    place: float
    percent: float
    taken: dict[str, float]


def find_piles(frame: Frame, points: Floats, inside: Mapping[str, Mask]) -> list[Pile]:
    """List the piles among a plot's events. `inside` says which of those each gate takes."""
    return [
        Pile(
            axis=axis,
            end=end,
            place=place,
            percent=100 * piled.mean(),
            taken={path: 100 * mask[piled].mean() for path, mask in inside.items()},
        )
        for axis, end, place, piled in _piled_events(frame, points)
    ]


def pile_weights(frame: Frame, points: Floats) -> Floats:
    """Weights that cut a histogram's piles down to about its tallest peak, or it would lie flat."""
    weights, piles = np.ones(points.shape[1]), [each[-1] for each in _piled_events(frame, points)]
    others = np.delete(points[0], np.flatnonzero(np.any(piles, axis=0)))
    peak = np.histogram(others, _PEAK_BINS, (frame.low[0], frame.high[0]))[0].max()
    for piled in piles if peak else ():
        weights[piled] = min(peak / piled.sum(), 1)
    return weights


def _piled_events(frame: Frame, points: Floats) -> Iterator[tuple[int, End, float, Mask]]:
    """Each pile's axis, end and place, and which events are in it."""
    for axis, values in enumerate(points if points.size else ()):
        shown = np.clip(np.nan_to_num(values, nan=-np.inf), frame.low[axis], frame.high[axis])
        middle = (frame.low[axis] + frame.high[axis]) / 2
        for place in np.unique([shown.min(), shown.max()]).tolist():
            piled = shown == place
            if piled.sum() >= max(_MIN_EVENTS, _MIN_SHARE * len(piled)):
                is_low = place < middle if piled.all() else place == shown.min()
                yield axis, "low" if is_low else "high", place, piled
