"""The pretrained network that estimates the shifts between a new plot and an example's."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from gatewright.data.arrays import Floats, kernel
from gatewright.gates.histograms import BINS, resize
from gatewright.learn.examples.plot_histograms import swap_xy
from gatewright.learn.nn.architectures import ERROR_UNIT, SHIFT_UNIT, aligner
from gatewright.learn.nn.numpy_layers import NumpyLayers

WEIGHTS_PATH = Path(__file__).with_name("aligner.safetensors")


@cache
def _load_pretrained() -> NumpyLayers:
    return NumpyLayers(safetensors.numpy.load(WEIGHTS_PATH.read_bytes()))


@kernel
def fill_input(examples: Floats, new_plots: Floats, cells: Floats) -> None:
    """Write each pair's sum and difference into `cells`, with the channels last.

    The difference is amplified, because small shifts show only there.
    """
    count, channels, height, width = examples.shape
    for number in range(count):
        for y in range(height):
            for channel in range(channels):
                for x in range(width):
                    example, new = (
                        examples[number, channel, y, x],
                        new_plots[number % len(new_plots), channel, y, x],
                    )
                    cells[number, y, x, channel] = example + new
                    cells[number, y, x, channels + channel] = 4 * (example - new)


def predict_shifts(examples: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Shifts from the new plot to each example's, and their expected errors.

    Both are indexed by example, axis, y and x, and averaged with the result for swapped axes.
    """
    cells = np.empty((2 * len(examples), BINS, BINS, 2 * len(new)), np.float32)
    fill_input(examples, new[None], cells[: len(examples)])
    fill_input(swap_xy(examples), swap_xy(new[None]), cells[len(examples) :])
    direct, swapped = np.split(_load_pretrained().run(aligner, cells.transpose(0, 3, 1, 2)), 2)
    maps = (direct + swapped[:, [1, 0, 3, 2]].swapaxes(-1, -2)) / 2
    return resize(maps[:, :2] * SHIFT_UNIT, BINS), resize(np.exp(maps[:, 2:]) * ERROR_UNIT, BINS)
