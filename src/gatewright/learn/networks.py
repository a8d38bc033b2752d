"""Running PyTorch repeatably, on the best device at hand."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from gatewright.core.arrays import Floats

Weights = Mapping[str, NDArray[Any]]
Network = TypeVar("Network", bound=nn.Module)

_SEEDING = threading.Lock()


@cache
def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@contextmanager
def repeatable() -> Iterator[None]:
    """One thread a network. Plots and samples run side by side instead, which is faster for
    networks this small, and gives the same result on any number of cores."""
    threads, cudnn = torch.get_num_threads(), torch.backends.cudnn.deterministic
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.deterministic = cudnn


def initialised(build: Callable[[], Network], seed: int) -> Network:
    """A new network on the device, without disturbing the caller's random numbers."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build().to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def annealing(optimiser: torch.optim.Optimizer, steps: int) -> LambdaLR:
    """A learning rate that warms up, then falls to zero."""
    return LambdaLR(optimiser, lambda step: min((step + 1) / 40, 1, 1.5 * (1 - step / steps)))


def restored(build: Callable[[], Network], weights: Weights) -> Network:
    network = initialised(build, 0)
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network.eval()


def weights_of(network: nn.Module) -> Weights:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def tensor(values: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32)).to(device())


def infer(network: nn.Module, images: Floats) -> Floats:
    with torch.inference_mode():
        return network(tensor(images)).cpu().numpy()
