"""A trained network's layers in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.gates.histograms import interpolation_matrix
from gatewright.learn.nn.architectures import Weights

# PyTorch's default, with which the networks are trained.
_BATCH_NORM_EPSILON = 1e-5


class NumpyLayers:
    """`Layers` for stored weights."""

    def __init__(self, weights: Weights) -> None:
        self._weights = {name: np.asarray(values, np.float32) for name, values in weights.items()}
        self._convolutions: dict[tuple[str, int], tuple[Floats, Floats]] = {}

    def run(self, network: Callable[..., Floats], images: Floats, *sizes: Any) -> Floats:
        """Run a network. The images and the output are indexed by image, channel, y and x."""
        maps = np.ascontiguousarray(images.transpose(0, 2, 3, 1), np.float32)
        return network(self, maps, *sizes).transpose(0, 3, 1, 2)

    def conv_relu(
        self, name: str, index: int, maps: Floats, width: int, size: int = 3, stride: int = 1
    ) -> Floats:
        if self._weights[f"{name}.{index}.weight"].shape != (width, maps.shape[-1], size, size):
            raise InputError("The model's weights do not fit its network. Train it again.")
        matrix, bias = self._fold_batch_norm(name, index)
        patches = _patches(maps, size, stride)
        sums = patches.reshape(-1, len(matrix)) @ matrix
        sums += bias
        return np.maximum(sums, 0, out=sums).reshape(*patches.shape[:3], width)

    def linear(self, name: str, maps: Floats, width: int) -> Floats:
        weights = self._weights[f"{name}.weight"].reshape(width, -1)
        sums = maps.reshape(-1, maps.shape[-1]) @ weights.T + self._weights[f"{name}.bias"]
        return sums.reshape(*maps.shape[:3], width)

    def conv_transpose(self, name: str, maps: Floats, like: Floats) -> Floats:
        squares = np.tensordot(maps, self._weights[f"{name}.weight"], 1)
        count, bins = len(maps), 2 * maps.shape[1]
        cells = np.zeros_like(like)  # If that has an odd size, its last cells get only the bias.
        cells[:, :bins, :bins] = squares.transpose(0, 1, 4, 2, 5, 3).reshape(count, bins, bins, -1)
        return cells + self._weights[f"{name}.bias"]

    def upsample(self, maps: Floats) -> Floats:
        count, bins, _, width = maps.shape
        matrix = interpolation_matrix(bins, 2 * bins)
        return matrix @ (matrix @ maps.reshape(count, bins, -1)).reshape(count, -1, bins, width)

    def mean(self, maps: Floats, axis: int) -> Floats:
        # A matrix product, which is several times faster than `mean` at these sizes.
        count, bins, _, width = maps.shape
        shares = np.full((1, bins), 1 / bins, np.float32)
        if axis == 2:
            return shares @ maps
        return (shares @ maps.reshape(count, bins, -1)).reshape(count, 1, bins, width)

    def max_pool(self, maps: Floats) -> Floats:
        rows = np.maximum(maps[:, :-1:2], maps[:, 1::2])
        return np.maximum(rows[:, :, :-1:2], rows[:, :, 1::2])

    def concatenate(self, first: Floats, second: Floats) -> Floats:
        return np.concatenate([first, second], axis=-1)

    def _fold_batch_norm(self, name: str, index: int) -> tuple[Floats, Floats]:
        """A convolution's matrix and bias, with its normalisation folded in."""
        if (name, index) not in self._convolutions:
            gain, bias, mean, variance = (
                self._weights[f"{name}.{index + 1}.{part}"]
                for part in ("weight", "bias", "running_mean", "running_var")
            )
            scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
            taps = self._weights[f"{name}.{index}.weight"].transpose(2, 3, 1, 0) * scale
            self._convolutions[name, index] = taps.reshape(-1, len(bias)), bias - mean * scale
        return self._convolutions[name, index]


def _patches(maps: Floats, size: int, stride: int) -> Floats:
    """A view of the zero-padded square around each output cell, by image, y, x and row."""
    if size == 1:
        return maps[:, ::stride, ::stride]
    (count, bins, _, width), margin = maps.shape, (size - 1) // 2
    padded = np.zeros((count, bins + 2 * margin, bins + 2 * margin, width), np.float32)
    padded[:, margin : margin + bins, margin : margin + bins] = maps
    image, row, cell, channel = padded.strides
    shape = (count, bins // stride, bins // stride, size, size * width)
    steps = (image, stride * row, stride * cell, row, channel)
    return np.ndarray(shape, np.float32, padded, strides=steps)
