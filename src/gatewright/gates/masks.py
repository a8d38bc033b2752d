"""Looking events up in a mask of the whole sample.

NumPy's `take` is the quickest way, and first doubles the size of its indices. So it gets blocks.
"""

import numpy as np

from gatewright.data.arrays import Indices, Mask
from gatewright.data.positions import BLOCK_EVENTS


def marks_of(events: Indices, mask: Mask) -> Mask:
    """`mask[events]`."""
    return np.concatenate([mask.take(block) for block in _blocks(events)])


def marked(events: Indices, mask: Mask) -> Indices:
    """`events[mask[events]]`."""
    return np.concatenate([block.compress(mask.take(block)) for block in _blocks(events)])


def _blocks(events: Indices) -> list[Indices]:
    return np.array_split(events, len(events) // BLOCK_EVENTS + 1)
