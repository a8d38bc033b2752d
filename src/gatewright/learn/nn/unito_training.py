"""Training UNITO's network (Chen et al.), written from the paper."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional

from gatewright.data.arrays import Floats, Indices
from gatewright.learn.examples.example import Example
from gatewright.learn.nn.architectures import Weights
from gatewright.learn.nn.torch_layers import Network, to_tensor
from gatewright.learn.nn.unito_network import PIXELS, count_image, to_pixels, unito_unet

# The settings among which short trials choose.
_LEARNING_RATES = (1e-3, 1e-4)
_BATCH_SIZES = (4, 16)
# A share of the loss. A smaller fall does not count as progress.
_MIN_IMPROVEMENT = 0.01
# Epochs without progress, after which training has converged.
_PATIENCE = 25


@dataclass(frozen=True)
class TrainingSummary:
    """The settings that the trials chose, and how training ended."""

    learning_rate: float
    batch_size: int
    epochs: int
    converged: bool

    def __str__(self) -> str:
        ending = "converged after" if self.converged else "still improving at"
        choice = f"learning rate {self.learning_rate:g}, batches of {self.batch_size}"
        return f"{choice}, {ending} {self.epochs} epochs"


def _hull_mask(pixels: Indices) -> Floats:
    hull = shapely.MultiPoint(np.argwhere(count_image(pixels)[0])).convex_hull
    return np.array([shapely.intersects_xy(hull, *np.indices((PIXELS, PIXELS)))], np.float32)


def train_unito(
    examples: Sequence[Example], population: int, epochs: int, seed: int, tick: Callable[[], None]
) -> tuple[Weights, TrainingSummary]:
    """Search learning rate and batch size by short trials, then train on every example."""
    usable = [each for each in examples if each.events and each.has_population[population]]
    usable = usable or [each for each in examples if each.events]
    pairs = [(to_pixels(each.points)[1], each) for each in usable]
    images = to_tensor(np.array([count_image(pixels, each.weights) for pixels, each in pairs]))
    masks = to_tensor(np.array([_hull_mask(p[:, each.labels[population]]) for p, each in pairs]))
    trained_on = len(images) - len(images) // 5  # Under five examples, none can be spared.
    held_out = slice(trained_on % len(images), None)

    def trial(setting: tuple[float, int]) -> float:
        short = max(epochs // 20, 1)
        network, _ = _fit(images[:trained_on], masks[:trained_on], *setting, short, seed, tick)
        with torch.no_grad():
            logits = network(images[held_out])
            return functional.binary_cross_entropy_with_logits(logits, masks[held_out]).item()

    batch_sizes = sorted({min(size, len(images)) for size in _BATCH_SIZES})
    setting = min(itertools.product(_LEARNING_RATES, batch_sizes), key=trial)
    network, summary = _fit(images, masks, *setting, epochs, seed, tick)
    return network.weights, summary


def _fit(
    images: Tensor,
    masks: Tensor,
    learning_rate: float,
    batch_size: int,
    epochs: int,
    seed: int,
    tick: Callable[[], None],
) -> tuple[Network, TrainingSummary]:
    network, rng = Network(unito_unet, 1, seed), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    best, best_epoch, epoch = np.inf, 0, 0
    while epoch < epochs and epoch - best_epoch < _PATIENCE:
        total, epoch = 0.0, epoch + 1
        for batch in torch.from_numpy(rng.permutation(len(images))).split(batch_size):
            optimiser.zero_grad()
            loss = functional.binary_cross_entropy_with_logits(network(images[batch]), masks[batch])
            loss.backward()
            optimiser.step()
            total += loss.item()
        if total < best * (1 - _MIN_IMPROVEMENT):
            best, best_epoch = total, epoch
        tick()
    # Few examples make few steps, after which the running statistics still lag the weights.
    torch.optim.swa_utils.update_bn(images.split(batch_size), network)
    return network, TrainingSummary(
        learning_rate, batch_size, epoch, epoch - best_epoch >= _PATIENCE
    )
