"""The U-Net, at any size."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, width: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for size in (inputs, width):
        convolution = nn.Conv2d(size, width, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Images to as many output maps, a `fold`th of the size.

    Folding moves each square of `fold` pixels into channels, which loses nothing and saves most
    of the work at full resolution.
    """

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], fold: int = 1) -> None:
        super().__init__()
        self.fold = fold
        sizes = [inputs * fold**2, *widths]
        self.down = nn.ModuleList(_block(a, b) for a, b in itertools.pairwise(sizes))
        rising = list(itertools.pairwise(reversed(widths)))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, stride=2) for a, b in rising)
        self.up = nn.ModuleList(_block(2 * b, b) for _, b in rising)
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        maps = functional.pixel_unshuffle(images, self.fold)
        maps = maps.contiguous(memory_format=torch.channels_last)
        skips: list[Tensor] = []
        for block in self.down:
            maps = block(functional.max_pool2d(maps, 2) if skips else maps)
            skips.append(maps)
        for enlarge, block, skip in zip(self.enlarge, self.up, skips[-2::-1], strict=True):
            maps = block(torch.cat([skip, enlarge(maps, output_size=skip.shape[-2:])], dim=1))
        return self.head(maps)
