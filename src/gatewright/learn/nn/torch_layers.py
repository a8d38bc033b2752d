"""The networks' layers in PyTorch, and deterministic training on the best available device."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from gatewright.learn.nn.architectures import Weights

# PyTorch's random seed and settings are global, and networks are trained in several threads.
_SEED_LOCK = threading.Lock()
_SETTINGS_LOCK = threading.Lock()
# The caller's settings, once for each thread inside `deterministic_torch`. The last one to leave
# restores them.
_callers_settings: list[tuple[int, bool]] = []


@cache
def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@contextmanager
def deterministic_torch() -> Iterator[None]:
    """Run each network on one thread, so that results are the same on any number of cores.

    Plots and samples run in parallel instead, which is also faster for networks this small.
    """
    with _SETTINGS_LOCK:
        own = torch.get_num_threads(), torch.backends.cudnn.deterministic
        _callers_settings.append(_callers_settings[0] if _callers_settings else own)
        torch.set_num_threads(1)
        torch.backends.cudnn.deterministic = True
    try:
        yield
    finally:
        with _SETTINGS_LOCK:
            threads, deterministic = _callers_settings.pop()
            if not _callers_settings:
                torch.set_num_threads(threads)
                torch.backends.cudnn.deterministic = deterministic


class Network(nn.Module):
    """An architecture with `Layers` that can be trained. Each layer is built on first use.

    Its input and output are indexed by image, channel, y and x.
    """

    def __init__(
        self,
        architecture: Callable[..., Tensor],
        channels: int,
        seed: int = 0,
        on: torch.device | None = None,
    ) -> None:
        super().__init__()
        self._architecture = architecture
        self.parts = nn.ModuleDict()
        with _SEED_LOCK, torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            self.eval()(torch.zeros(1, channels, 32, 32))
        self.train().to(on or device(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def weights(self) -> Weights:
        state = self.parts.state_dict()
        return {name.replace("/", "."): v.cpu().numpy().copy() for name, v in state.items()}

    def forward(self, images: Tensor) -> Tensor:
        return _channels_first(self._architecture(self, _channels_last(images).contiguous()))

    def conv_relu(
        self, name: str, index: int, maps: Tensor, width: int, size: int = 3, stride: int = 1
    ) -> Tensor:
        shape = (maps.shape[-1], width, size, stride, (size - 1) // 2)
        convolution = self._layer(f"{name}.{index}", lambda: nn.Conv2d(*shape, bias=False))
        normalisation = self._layer(f"{name}.{index + 1}", lambda: nn.BatchNorm2d(width))
        return _channels_last(normalisation(convolution(_channels_first(maps))).relu_())

    def linear(self, name: str, maps: Tensor, width: int) -> Tensor:
        return self._layer(name, lambda: nn.Linear(maps.shape[-1], width))(maps)

    def conv_transpose(self, name: str, maps: Tensor, like: Tensor) -> Tensor:
        layer = self._layer(name, lambda: nn.ConvTranspose2d(maps.shape[-1], like.shape[-1], 2, 2))
        return _channels_last(layer(_channels_first(maps), output_size=like.shape[1:3]))

    def upsample(self, maps: Tensor) -> Tensor:
        return _channels_last(
            functional.interpolate(_channels_first(maps), scale_factor=2, mode="bilinear")
        )

    def mean(self, maps: Tensor, axis: int) -> Tensor:
        return maps.mean(dim=axis, keepdim=True)

    def max_pool(self, maps: Tensor) -> Tensor:
        return _channels_last(functional.max_pool2d(_channels_first(maps), 2))

    def concatenate(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first, second], dim=-1)

    def _layer(self, name: str, build: Callable[[], nn.Module]) -> nn.Module:
        key = name.replace(".", "/")  # A module's name cannot hold a dot.
        if key not in self.parts:
            self.parts[key] = build().eval()
        return self.parts[key]


def _channels_first(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


def learning_rate_schedule(optimiser: torch.optim.Optimizer, steps: int) -> LambdaLR:
    """A learning rate that warms up, then falls to zero."""
    return LambdaLR(optimiser, lambda step: min((step + 1) / 40, 1, 1.5 * (1 - step / steps)))


def to_tensor(values: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32)).to(device())
