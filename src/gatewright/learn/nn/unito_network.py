"""UNITO's network and its training (Chen et al.), written from the paper."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.frame import Frame
from gatewright.gates.shapes import Shape
from gatewright.learn.examples.example import Example
from gatewright.learn.geometry.contours import trace_field
from gatewright.learn.nn.architectures import Weights, unet
from gatewright.learn.nn.torch_layers import Network, deterministic_torch, to_tensor

# Pixels along each axis, as in the paper.
_BINS = 101
# Channels at each level of the U-Net, as in the paper.
_WIDTHS = (64, 128, 256, 512, 1024)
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


def _build_network(seed: int = 0) -> Network:
    return Network(partial(unet, outputs=1, widths=_WIDTHS), 1, seed)


def _pixels(points: Floats) -> tuple[Frame, Indices]:
    """Each event's column and row, and the frame in which those are bins."""
    span = Frame.spanning(points)
    pixels = np.rint(span.to_unit(points) * (_BINS - 1)).astype(int)
    half = span.size[: len(points)] / (_BINS - 1) / 2
    return Frame(tuple(span.low - half), tuple(span.high + half)), pixels


def _counts(pixels: Indices, weights: Floats | None = None) -> Floats:
    counts = np.bincount(pixels[1] * _BINS + pixels[0], weights, _BINS**2)
    return counts.reshape(1, _BINS, _BINS).astype(np.float32)


def _hull_mask(pixels: Indices) -> Floats:
    hull = shapely.MultiPoint(np.argwhere(_counts(pixels)[0])).convex_hull
    return np.array([shapely.intersects_xy(hull, *np.indices((_BINS, _BINS)))], np.float32)


def train_unito(
    examples: Sequence[Example], population: int, epochs: int, seed: int, tick: Callable[[], None]
) -> tuple[Weights, TrainingSummary]:
    """Search learning rate and batch size by short trials, then train on every example."""
    usable = [each for each in examples if each.events and each.has_population[population]]
    usable = usable or [each for each in examples if each.events]
    pairs = [(_pixels(each.points)[1], each) for each in usable]
    images = to_tensor(np.array([_counts(pixels, each.weights) for pixels, each in pairs]))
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
    network, rng = _build_network(seed), np.random.default_rng(seed)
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


class UnitoNetwork:
    """One gate's trained network."""

    def __init__(self, weights: Weights) -> None:
        self._model = _build_network().load_weights(weights)

    def predict_shape(self, points: Floats) -> Shape | None:
        """The convex polygon around the predicted mask, or `None` if that holds no events."""
        frame, pixels = _pixels(points)
        counts = _counts(pixels)
        with deterministic_torch(), torch.inference_mode():
            logits = self._model(to_tensor(counts[None]))[0, 0].cpu().numpy()
        gain = np.sign(logits) * counts[0] / max(counts[0][logits > 0].sum(), 1)
        outline = trace_field(logits, gain, convex=True)
        return outline.shape(frame) if outline else None
