"""Training a plot's small U-Net on augmented events, to correct its static gates."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gatewright.gates.histograms import IMAGE_CHANNELS
from gatewright.learn.examples.augmentation import Augmenter
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.nn.architectures import DISTANCE_UNIT, Weights, small_unet
from gatewright.learn.nn.torch_layers import Network, learning_rate_schedule

# A GPU is hardly faster on a network this small, and its sums differ from run to run.
_DEVICE = torch.device("cpu")
# Images in a batch: few, so that a step is quick on one core.
_BATCH_SIZE = 8
# The peak of the schedule.
_LEARNING_RATE = 0.006
# Frames. Labels are softened over this distance, so that they also encode how near the boundary is.
_SOFTNESS = 0.01


def train_small_unet(
    training: TrainingSet, steps: int, seed: int, tick: Callable[[], None]
) -> Weights:
    augmenter = Augmenter(training, np.random.default_rng(seed))
    architecture = partial(small_unet, outputs=len(training.binned.mean_field))
    network = Network(architecture, IMAGE_CHANNELS, seed, on=_DEVICE)
    for last in network.parts["head"].parameters():  # Start from the static gates.
        torch.nn.init.zeros_(last)
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, fused=True)
    schedule = learning_rate_schedule(optimiser, steps)
    static = torch.from_numpy(training.binned.mean_field).expand(_BATCH_SIZE, -1, -1, -1)
    for _ in range(steps):
        images, probes, distances, weights, has_gate = map(
            torch.from_numpy, augmenter.batch(_BATCH_SIZE)
        )
        fields = _sample_bilinear(static, probes) + DISTANCE_UNIT * _sample_bilinear(
            network(images), probes
        )
        optimiser.zero_grad()
        (_loss(fields, distances, weights[:, None]) * has_gate).mean().backward()
        optimiser.step()
        schedule.step()
        tick()
    # Running statistics lag the weights, most of all in a short run.
    torch.optim.swa_utils.update_bn(
        (torch.from_numpy(augmenter.batch(32)[0]) for _ in range(4)), network
    )
    return network.weights


def _sample_bilinear(maps: Tensor, probes: Tensor) -> Tensor:
    """Interpolate the maps at the probes."""
    bins = maps.shape[-1]
    places = (probes * bins - 0.5).clamp(0, bins - 1.001)
    corner = places.long()
    right, upper = (places - corner).unbind(-1)
    first = corner[..., 1] * bins + corner[..., 0]
    cells = torch.cat([first, first + 1, first + bins, first + bins + 1], dim=1)
    values = maps.flatten(2).gather(2, cells[:, None].expand(-1, maps.shape[1], -1))
    a, b, c, d = values.chunk(4, dim=2)
    return a.lerp(b, right[:, None]).lerp(c.lerp(d, right[:, None]), upper[:, None])


def _loss(fields: Tensor, distances: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy plus soft F1, per image and population."""
    logits = fields / _SOFTNESS
    entropy = functional.binary_cross_entropy_with_logits(
        logits, torch.sigmoid(distances / _SOFTNESS), reduction="none"
    )
    predicted, members = torch.sigmoid(2 * logits) * weights, (distances > 0) * weights
    true_positives = (predicted * (distances > 0)).sum(-1)
    f1 = (2 * true_positives + 0.1) / (predicted.sum(-1) + members.sum(-1) + 0.1)
    return entropy.mean(-1) + 1 - f1
