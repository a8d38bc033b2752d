"""The pretrained network that says how a new plot lies relative to an example's."""

from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy

from gatewright.core.arrays import Floats
from gatewright.learn.architectures import ERROR_UNIT, SHIFT_UNIT, aligner
from gatewright.learn.array_layers import ArrayLayers
from gatewright.learn.images import BINS, resize
from gatewright.learn.pictures import transposed

WEIGHTS_FILE = "aligner.safetensors"


@cache
def _pretrained() -> ArrayLayers:
    return ArrayLayers(safetensors.numpy.load((files(__package__) / WEIGHTS_FILE).read_bytes()))


def paired(examples: Floats, new: Floats) -> Floats:
    """The aligner's input. Small shifts show only in the difference, which the sum would drown."""
    return np.concatenate([examples + new, 4 * (examples - new)], axis=1)


def align(examples: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Shifts from the new plot to each example's, and their expected errors.

    Both are by example, axis, y and x, and averaged with the answer for the transposed plots.
    """
    pairs = np.concatenate([paired(examples, new), paired(transposed(examples), transposed(new))])
    straight, turned = np.split(_pretrained().run(aligner, pairs), 2)
    maps = (straight + turned[:, [1, 0, 3, 2]].swapaxes(-1, -2)) / 2
    return resize(maps[:, :2] * SHIFT_UNIT, BINS), resize(np.exp(maps[:, 2:]) * ERROR_UNIT, BINS)
