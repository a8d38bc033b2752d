"""Training the aligner on simulated pairs of plots."""

from collections.abc import Iterator

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from gatewright.data.arrays import Floats
from gatewright.data.progress import Progress, silent
from gatewright.data.threads import available_cores
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, blur, grid_points, resize
from gatewright.learn.examples.plot_histograms import ALIGNER_CHANNELS, PATCH_BINS, PlotHistograms
from gatewright.learn.nn.aligner import pair_input
from gatewright.learn.nn.architectures import ERROR_UNIT, SHIFT_UNIT, Weights, aligner
from gatewright.learn.nn.torch_layers import (
    Network,
    deterministic_torch,
    device,
    learning_rate_schedule,
)
from gatewright.simulate.plot_pairs import simulate_pair

# The peak of the schedule.
_LEARNING_RATE = 0.004
# Simulating a pair costs more than learning from it, so each is used about this many times.
_USES = 16
# Batches are drawn from the pairs that were simulated for this many of the latest batches.
_KEPT_BATCHES = 1000
# Cells along each axis of the aligner's input and output.
_CELLS = BINS // PATCH_BINS


def _simulate_training_pair(rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A pair's input channels, and the target: true shifts and loss weights over the new plot."""
    plots = simulate_pair(rng)
    # A real frame is the example's own, or wider for the sake of other examples.
    clouds = [plots.example.parent[:, :3000], plots.new.parent[:, :3000]][: rng.integers(1, 3)]
    tight = Frame.around(clouds)
    low, high = rng.exponential(0.07, (2, 2)) * tight.size * (len(clouds) - 1)
    frame = Frame(tuple(tight.low - low), tuple(tight.high + high))
    example, new = (
        PlotHistograms.of(frame, v.parent, v.ancestor) for v in (plots.example, plots.new)
    )
    places = grid_points(_CELLS) * frame.size[:, None] + frame.origin[:, None]
    shifts = (plots.in_example(places) - places) / frame.size[:, None]
    # Gates run through valleys and tails, so the weight is far flatter than the density.
    weights = resize(blur(new.density, 2), _CELLS) ** 0.4
    truth = np.vstack([shifts.reshape(2, *weights.shape), weights[None] / weights.mean()])
    return np.array([example.aligner_input, new.aligner_input], np.float16), truth.astype(
        np.float32
    )


class _SimulatedPairs(Dataset[tuple[Tensor, Tensor]]):
    """The new pairs of each step. Each step has its own seed, so any process can simulate it."""

    def __init__(self, count: int, seed: int) -> None:
        self._count, self._seed = count, seed

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([self._seed, step])
        plots, truth = zip(*(_simulate_training_pair(rng) for _ in range(self._count)), strict=True)
        return torch.from_numpy(np.array(plots)), torch.from_numpy(np.array(truth))


def _batches(steps: int, size: int, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Each step's inputs and targets, drawn from the latest pairs."""
    fresh, rng = -(-size // _USES), np.random.default_rng(seed)
    room = fresh * min(_KEPT_BATCHES, steps + _USES)
    plots = torch.empty(
        (room, 2, _CELLS, _CELLS, ALIGNER_CHANNELS), dtype=torch.half, device=device()
    )
    truth = torch.empty((room, 3, _CELLS, _CELLS), device=device())
    simulated = DataLoader(
        _SimulatedPairs(fresh, seed),
        batch_size=None,
        sampler=range(steps + _USES),
        num_workers=min(available_cores() - 1, steps // 100),
    )
    for step, pairs in enumerate(simulated):
        start = step * fresh % room
        plots[start : start + fresh], truth[start : start + fresh] = pairs
        if step >= _USES:
            chosen = torch.from_numpy(rng.integers(min((step + 1) * fresh, room), size=size))
            examples, new = plots[chosen].float().unbind(1)
            yield torch.cat(pair_input(examples, new), dim=-1).permute(0, 3, 1, 2), truth[chosen]


def _loss(maps: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The mean error of the shifts, and the Laplace likelihood of the errors expected."""
    errors = (maps[:, :2] * SHIFT_UNIT - truth[:, :2]).abs() / ERROR_UNIT
    expected = maps[:, 2:]
    likelihood_loss = (errors.detach() + 0.05) * torch.exp(-expected) + expected
    # Places with a large expected error count for less, so that their noise does not dominate.
    certainty = torch.exp(-0.5 * expected.detach().clamp(-1, 3))
    return (errors * certainty * truth[:, 2:]).mean(), (likelihood_loss * truth[:, 2:]).mean()


def pretrain(steps: int, batch_size: int, seed: int, progress: Progress = silent) -> Weights:
    """Train the aligner on simulated pairs of plots, and return its weights."""
    network = Network(aligner, 2 * ALIGNER_CHANNELS, seed)
    optimiser = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=0.05, fused=True
    )
    schedule = learning_rate_schedule(optimiser, steps)
    recent = 0.0
    with deterministic_torch(), threadpool_limits(1, user_api="blas"):
        for step, (pairs, truth) in enumerate(_batches(steps, batch_size, seed)):
            with torch.autocast(device().type, torch.bfloat16):
                maps = network(pairs)
            error, likelihood_loss = _loss(maps.float(), truth)
            optimiser.zero_grad()
            (error + 0.2 * likelihood_loss).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            schedule.step()
            recent += (error.item() * ERROR_UNIT - recent) / min(step + 1, 200)
            progress(f"mean error {recent:.5f} of a frame", step + 1, steps)
    return {name: v.astype(np.float16) if v.ndim > 1 else v for name, v in network.weights.items()}
