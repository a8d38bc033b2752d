"""The networks, written once for two kinds of layers: PyTorch's to train, and NumPy's to gate.

Gating thus needs no PyTorch. Maps are indexed by image, y, x and channel. A layer's name is that of
its stored weights.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

Maps = Any  # An array or a tensor.
Weights = Mapping[str, NDArray[Any]]

# Frames per unit of a network's output, so that outputs are of order 1. Stored weights depend on
# these, as on the sizes below.
SHIFT_UNIT = 0.05  # The aligner's shifts.
ERROR_UNIT = 0.01  # The aligner's expected errors.
DISTANCE_UNIT = 0.03  # The small U-Net's corrections.
# Channels at each level, from fine to coarse.
_ALIGNER_WIDTHS = (48, 24, 40, 64)
_SMALL_UNET_WIDTHS = (16, 24, 32, 48)


class Layers(Protocol):
    """The steps that the networks are made of."""

    def conv_relu(
        self, name: str, index: int, maps: Maps, width: int, size: int = 3, stride: int = 1
    ) -> Maps:
        """The convolution `name.index`, the batch normalisation after it, and a ReLU."""

    def linear(self, name: str, maps: Maps, width: int) -> Maps:
        """The same affine map of every cell's channels."""

    def conv_transpose(self, name: str, maps: Maps, like: Maps) -> Maps:
        """A transposed convolution to the size and width of `like`, twice that of `maps`."""

    def upsample(self, maps: Maps) -> Maps:
        """Double the size by bilinear interpolation."""

    def mean(self, maps: Maps, axis: int) -> Maps:
        """The mean along y (1) or x (2), which keeps that dimension."""

    def max_pool(self, maps: Maps) -> Maps:
        """Halve the size by taking the maximum of each 2 x 2 square."""

    def concatenate(self, first: Maps, second: Maps) -> Maps:
        """Concatenate along the channels."""


def aligner(layers: Layers, pairs: Maps) -> Maps:
    """From a pair of plots to four maps over the new one.

    The maps are the shift to the matching place in the example along x and y, and the log of the
    expected error of each.
    """

    def residual_block(name: str, maps: Maps) -> Maps:
        """A residual step that also sees whole rows and columns, since axes shift as a whole."""
        width = maps.shape[-1]
        rows = layers.linear(f"{name}.rows", layers.mean(maps, 2), width)
        columns = layers.linear(f"{name}.columns", layers.mean(maps, 1), width)
        return maps + layers.conv_relu(f"{name}.local", 0, maps + rows + columns, width)

    stem, *widths = _ALIGNER_WIDTHS
    maps = layers.conv_relu("stem", 0, pairs, stem, size=1)
    skips = []
    for level, width in enumerate(widths):
        # The first step only narrows the cells, and the others halve the grid.
        size, stride = (3, 2) if level else (1, 1)
        maps = layers.conv_relu(f"down.{level}.0", 0, maps, width, size, stride)
        skips.append(maps := residual_block(f"down.{level}.1", maps))
    maps = residual_block("middle", maps)
    for level, skip in enumerate(skips[-2::-1]):
        narrowed = layers.linear(f"narrow.{level}", maps, skip.shape[-1])
        maps = residual_block(f"up.{level}", skip + layers.upsample(narrowed))
    return layers.linear("head", maps, 4)


def unet(layers: Layers, maps: Maps, outputs: int, widths: Sequence[int]) -> Maps:
    """The U-Net, at any size."""

    def block(name: str, maps: Maps, width: int) -> Maps:
        return layers.conv_relu(name, 3, layers.conv_relu(name, 0, maps, width), width)

    skips: list[Maps] = []
    for level, width in enumerate(widths):
        maps = block(f"down.{level}", layers.max_pool(maps) if skips else maps, width)
        skips.append(maps)
    for level, skip in enumerate(skips[-2::-1]):
        upsampled = layers.conv_transpose(f"enlarge.{level}", maps, skip)
        maps = block(f"up.{level}", layers.concatenate(skip, upsampled), skip.shape[-1])
    return layers.linear("head", maps, outputs)


def small_unet(layers: Layers, images: Maps, outputs: int) -> Maps:
    """Corrections to the static fields, at half the images' size.

    Each square of four pixels is moved into channels first, which loses nothing and saves most of
    the work at full resolution.
    """
    count, height, width, channels = images.shape
    squares = images.reshape(count, height // 2, 2, width // 2, 2, channels)
    folded = squares.swapaxes(2, 3).swapaxes(4, 5).swapaxes(3, 4)
    return unet(layers, folded.reshape(*folded.shape[:3], -1), outputs, _SMALL_UNET_WIDTHS)
