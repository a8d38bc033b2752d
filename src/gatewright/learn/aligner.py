"""The pretrained network that says how a new plot lies relative to an example's."""

from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn import functional

from gatewright.core.arrays import Floats
from gatewright.learn.images import BINS, resize
from gatewright.learn.networks import infer, restored
from gatewright.learn.pictures import PICTURE_CHANNELS, transposed

WEIGHTS_FILE = "aligner.safetensors"
OUTPUT_BINS = 16
# Displacements and their expected errors come out in these units.
SHIFT_UNIT, ERROR_UNIT = 0.05, 0.01
_WIDTHS = (24, 48, 80, 112)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Mixing(nn.Module):
    """A residual step that also sees whole rows and columns, since axes shift as a whole."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows, self.columns = nn.Linear(width, width), nn.Linear(width, width)
        self.local = _convolution(width, width)

    def forward(self, maps: Tensor) -> Tensor:
        cells = maps.permute(0, 2, 3, 1)
        lines = self.rows(cells.mean(2, keepdim=True)) + self.columns(cells.mean(1, keepdim=True))
        return maps + self.local(maps + lines.permute(0, 3, 1, 2))


class Aligner(nn.Module):
    """From an example's and a new plot's layers to four maps over the new plot.

    They are the way to the same place in the example along x and y, and the log of the error to
    expect in each.
    """

    def __init__(self) -> None:
        super().__init__()
        fine, *widths = _WIDTHS
        self.stem = nn.Sequential(
            _convolution(2 * PICTURE_CHANNELS, fine, 2, 2), _convolution(fine, fine)
        )
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(a, b, stride=2), _Mixing(b))
            for a, b in zip(_WIDTHS, widths, strict=False)
        )
        self.middle = _Mixing(widths[-1])
        rising = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in rising)
        self.up = nn.ModuleList(_Mixing(b) for _, b in rising)
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, pairs: Tensor) -> Tensor:
        example, new = pairs.chunk(2, dim=1)
        # Small shifts show only in the difference, which would else drown in the sum.
        maps = torch.cat([example + new, 4 * (example - new)], dim=1)
        maps = self.stem(maps.contiguous(memory_format=torch.channels_last))
        skips = []
        for block in self.down:
            maps = block(maps)
            skips.append(maps)
        maps = self.middle(maps)
        for narrow, block, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            maps = block(
                skip + functional.interpolate(narrow(maps), scale_factor=2, mode="bilinear")
            )
        return self.head(maps)


@cache
def _pretrained() -> Aligner:
    content = (files(__package__) / WEIGHTS_FILE).read_bytes()
    return restored(Aligner, safetensors.numpy.load(content))


def align(examples: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Shifts from the new plot to each example's, and their expected errors.

    Both are by example, axis, y and x, and averaged with the answer for the transposed plots.
    """
    layers = np.stack([examples, np.broadcast_to(new, examples.shape)], axis=1)
    pairs = np.concatenate([layers, transposed(layers)]).reshape(2 * len(examples), -1, BINS, BINS)
    straight, turned = np.split(infer(_pretrained(), pairs), 2)
    maps = (straight + turned[:, [1, 0, 3, 2]].swapaxes(-1, -2)) / 2
    return resize(maps[:, :2] * SHIFT_UNIT, BINS), resize(np.exp(maps[:, 2:]) * ERROR_UNIT, BINS)
