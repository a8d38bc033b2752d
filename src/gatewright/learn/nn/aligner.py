"""The pretrained network that estimates the shifts between a new plot and an example's."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from gatewright.data.arrays import Floats
from gatewright.learn.nn.architectures import ERROR_UNIT, SHIFT_UNIT, Maps, aligner
from gatewright.learn.nn.numpy_layers import NumpyLayers

WEIGHTS_PATH = Path(__file__).with_name("aligner.safetensors")


@cache
def _load_pretrained() -> NumpyLayers:
    return NumpyLayers(safetensors.numpy.load(WEIGHTS_PATH.read_bytes()))


def pair_input(examples: Maps, new: Maps) -> tuple[Maps, Maps]:
    """The two halves of the network's input. Small shifts show only in the amplified difference."""
    return examples + new, 4 * (examples - new)


def predict_shifts(examples: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Shifts from each new plot to its example's, and their expected errors.

    Both are indexed by pair, axis, y and x, on a grid that is coarser than the histograms'.
    """
    pairs = np.concatenate(pair_input(examples, new), axis=-1)
    maps = _load_pretrained().run(aligner, pairs.transpose(0, 3, 1, 2))
    return maps[:, :2] * SHIFT_UNIT, np.exp(maps[:, 2:]) * ERROR_UNIT
