"""Events piled on a plot's edge. They take up one line of pixels, however many they are."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.review.messages import Message

# Share of the plot's events. Fewer cannot change a percentage by much.
_MIN_SHARE = 0.005
# Events. Some event is always the outermost, and two may be equal by chance.
_MIN_EVENTS = 3


class Pile(Message):
    """Events beyond the window, or all at the lowest or highest value of an axis.

    `axis` is 0 for x, and `place` is in display units. `percent` is of the plot's events, and
    `taken` gives the percent of the pile that is in each gate, by its path.
    """

    axis: int
    end: Literal["low", "high"]
    place: float
    percent: float
    taken: dict[str, float]


def find_piles(frame: Frame, points: Floats, inside: Mapping[str, Mask]) -> list[Pile]:
    """List the piles among a plot's events. `inside` says which of those each gate takes."""
    if not points.size:
        return []
    piles = []
    for axis, values in enumerate(points):
        shown = np.clip(np.nan_to_num(values, nan=-np.inf), frame.low[axis], frame.high[axis])
        middle = (frame.low[axis] + frame.high[axis]) / 2
        for place in np.unique([shown.min(), shown.max()]).tolist():
            piled = shown == place
            if piled.sum() < max(_MIN_EVENTS, _MIN_SHARE * len(piled)):
                continue
            is_low = place < middle if piled.all() else place == shown.min()
            piles.append(
                Pile(
                    axis=axis,
                    end="low" if is_low else "high",
                    place=place,
                    percent=100 * piled.mean(),
                    taken={path: 100 * mask[piled].mean() for path, mask in inside.items()},
                )
            )
    return piles
