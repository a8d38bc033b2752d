"""Rebuilds the alignment weights from the simulator alone.

python -m gatewright.learn.pretraining
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from gatewright.data.arrays import Floats
from gatewright.data.progress import Progress, silent
from gatewright.formats.atomic import atomic_path
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, blur, grid_points, resize
from gatewright.learn.examples.plot_histograms import ALIGNER_CHANNELS, PlotHistograms, swap_xy
from gatewright.learn.nn.aligner import WEIGHTS_PATH, fill_input
from gatewright.learn.nn.architectures import ALIGNER_BINS, ERROR_UNIT, SHIFT_UNIT, Weights, aligner
from gatewright.learn.nn.torch_layers import (
    Network,
    deterministic_torch,
    device,
    learning_rate_schedule,
    to_tensor,
)
from gatewright.simulate.plot_pairs import simulate_pair

# Batches. With these, the command takes under half an hour on two cores.
STEPS = 18_000
# Pairs of plots in a batch.
_BATCH_SIZE = 32
# The peak of the schedule.
_LEARNING_RATE = 0.004
# New pairs for each batch. Simulating a pair costs about as much as learning from it, so each is
# used a few times.
_FRESH_PAIRS = 8
# The latest pairs, from which batches are drawn. This bounds memory.
_KEPT_PAIRS = 4000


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
    places = grid_points(ALIGNER_BINS) * frame.size[:, None] + frame.origin[:, None]
    shifts = (plots.warp(places) - places) / frame.size[:, None]
    # Gates run through valleys and tails, so the weight is far flatter than the density.
    weights = resize(blur(new.density, 2), ALIGNER_BINS) ** 0.4
    truth = np.vstack([shifts.reshape(2, *weights.shape), weights[None] / weights.mean()])
    return np.array([example.aligner_input, new.aligner_input], np.float16), truth.astype(
        np.float32
    )


def _loss(maps: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The mean error of the shifts, and the Laplace likelihood of the errors expected."""
    errors = (maps[:, :2] * SHIFT_UNIT - truth[:, :2]).abs() / ERROR_UNIT
    expected = maps[:, 2:]
    likelihood_loss = (errors.detach() + 0.05) * torch.exp(-expected) + expected
    # Places with a large expected error count for less, so that their noise does not dominate.
    certainty = torch.exp(-0.5 * expected.detach().clamp(-1, 3))
    return (errors * certainty * truth[:, 2:]).mean(), (likelihood_loss * truth[:, 2:]).mean()


def pretrain(steps: int = STEPS, seed: int = 0, progress: Progress = silent) -> Weights:
    """Train the aligner on simulated pairs of plots, and return its weights."""
    rng = np.random.default_rng(seed)
    kept = [_simulate_training_pair(rng) for _ in range(min(steps * _FRESH_PAIRS, 500))]

    def batch() -> tuple[Tensor, Tensor]:
        kept.extend(_simulate_training_pair(rng) for _ in range(_FRESH_PAIRS))
        del kept[:-_KEPT_PAIRS]
        chosen = [kept[index] for index in rng.integers(len(kept), size=_BATCH_SIZE)]
        layers, truth = (np.array(part) for part in zip(*chosen, strict=True))
        layers[::2], truth[::2] = swap_xy(layers[::2]), truth[::2, [1, 0, 2]].swapaxes(-1, -2)
        cells = np.empty((_BATCH_SIZE, BINS, BINS, 2 * ALIGNER_CHANNELS), np.float32)
        examples, new_plots = layers.astype(np.float32).swapaxes(0, 1)
        fill_input(examples, new_plots, cells)
        return to_tensor(cells).permute(0, 3, 1, 2), to_tensor(truth)

    network = Network(aligner, 2 * ALIGNER_CHANNELS, seed)
    optimiser = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=0.05, fused=True
    )
    schedule = learning_rate_schedule(optimiser, steps)
    recent = 0.0
    with (
        deterministic_torch(),
        threadpool_limits(1, user_api="blas"),
        ThreadPoolExecutor(1) as simulator,
    ):
        upcoming = simulator.submit(batch)
        for step in range(steps):
            (pairs, truth), upcoming = upcoming.result(), simulator.submit(batch)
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


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the alignment weights.")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS_PATH)
    options = parser.parse_args()

    def report(task: str, done: int, total: int) -> None:
        if done % 250 == 0:
            print(f"{done:,} of {total:,}: {task}", flush=True)

    weights = pretrain(options.steps, options.seed, report)
    with atomic_path(options.output) as draft:
        draft.write_bytes(safetensors.numpy.save(dict(weights)))


if __name__ == "__main__":
    main()
