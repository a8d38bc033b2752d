"""Learning a model from gated samples."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.threads import worker_pool
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.gate import Gate
from gatewright.gates.strategy import Plot
from gatewright.learn.examples.borrowed_gates import borrow_gates
from gatewright.learn.examples.collection import MAX_EXAMPLES, CollectedExamples, collect
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.model import Model
from gatewright.learn.plot_model import Method, PlotModel
from gatewright.runs.gate_sources import Gates, read_gates

DEFAULT_EPOCHS = 200
_ENOUGH_FOR_UNET = 5
Arrays = dict[str, NDArray[Any]]
Job = Callable[[Callable[[], None]], Arrays]


def train(
    samples: Samples,
    *,
    gates: Gates,
    method: Method = "auto",
    populations: Sequence[str] = (),
    lock: Sequence[str] = (),
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Learn a gate tree from gated samples.

    A sample that cannot be used is named in the model's `failures`.

    Parameters
    ----------
    gates
        The samples' gates: a workspace, a run or gating, or a `gating_structure.csv`.
    method
        `"align"` moves the examples' gates with a pretrained network, and needs no training.
        `"unet"` trains a small U-Net. `"auto"` aligns, and adds the U-Net from five examples on.
        `"unito"` is the paper's recipe, and `"static"` the examples' average gate.
    populations
        Learn only these and what leads to them.
    lock
        Never move these populations' gates from the examples' average.
    epochs
        The most passes over the examples for `"unito"`, and batches for the small U-Net.
    """
    if method not in get_args(Method):
        raise InputError(f"There is no method '{method}'. Choose {', '.join(get_args(Method))}.")
    if (epochs is not None and epochs < 1) or seed < 0:
        raise InputError("The epochs must be at least 1, and the seed at least 0.")
    source = read_gates(gates)
    found = collect(read_cohort(samples), source, populations, seed, progress)
    locked = tuple(found.strategy.paths(lock))
    model = learn_from(found, method, lambda plot: method, locked, epochs, seed, progress)
    return replace(model, provenance={**source.provenance, **model.provenance})


def learn_from(
    found: CollectedExamples,
    method: Method,
    method_for: Callable[[Plot], Method],
    locked: tuple[str, ...],
    epochs: int | None,
    seed: int,
    progress: Progress,
) -> Model:
    """A model of the collected examples."""
    with worker_pool() as pool:
        training_sets = dict(
            zip(found.examples, pool.map(TrainingSet, found.examples.values()), strict=True)
        )
    lent = borrow_gates(training_sets, found.strategy)
    plots = {
        plot: _plot_model(plot, training, method_for(plot), locked, lent)
        for plot, training in training_sets.items()
    }
    notes = [f"Skipped '{path}'. {reason}" for path, reason in found.skipped.items()]
    if len(found.samples) > MAX_EXAMPLES:
        notes.append(f"Each plot learned from {MAX_EXAMPLES} examples, evenly spaced among all.")
    notes += [
        f"'{path}' is in only {count} of the {len(found.samples)} examples. Check its spelling."
        for path, count in found.drawn_in.items()
        if count < found.drawn_in.get(found.strategy[path].parent, len(found.samples))
    ]
    unseen = (p.populations[k] for p in plots.values() for k in p.unseen)
    notes += [f"No example has any events in '{path}', so it will be empty." for path in unseen]
    notes += [
        f"No example has any events in '{a}', so it borrows from '{b}'." for a, b in lent.items()
    ]
    jobs = [
        (model.arrays, *job)
        for plot, model in plots.items()
        for job in _jobs(model, training_sets[plot], epochs, seed, notes)
    ]
    if jobs:
        _run(jobs, progress)
    static = {
        path: Gate(shape, plot.axes, path in found.gates and found.gates[path].inverted)
        for plot, model in plots.items()
        for path, shape in zip(plot.populations, model.shapes, strict=True)
    }
    for population in found.strategy:
        if population.path not in static:
            static[population.path] = replace(found.gates[population.path], axes=population.axes)
    return Model(
        found.strategy,
        method,
        static,
        tuple(plots.values()),
        locked,
        found.spreads,
        found.matrices,
        found.samples,
        found.failures,
        tuple(sorted(notes)),
        {"seed": str(seed), "examples": ", ".join(found.samples)},
    )


def _plot_model(
    plot: Plot,
    training: TrainingSet,
    method: Method,
    locked: Sequence[str],
    lent: Mapping[str, str],
) -> PlotModel:
    """A plot's model, with the method that suits the plot, before any network is trained."""
    binned = training.binned
    shapes = tuple(outline.shape(training.frame) for outline in training.average_outlines())
    # A gate on time cuts out a fault of one acquisition, which its picture does not predict.
    timed = any(is_time(axis.channel) for axis in plot.axes)
    with_events = sum(bool(example.events) for example in training.examples)
    hopeless = (
        not with_events or not binned.has_gate.any() or (method == "unito" and len(plot.axes) < 2)
    )
    if timed or hopeless or set(plot.populations) <= set(locked):
        method = "static"
    elif method == "auto" and (with_events < _ENOUGH_FOR_UNET or binned.held_still.all()):
        method = "align"
    disjoint = tuple(training.disjoint)
    borrowed = tuple(k for k, path in enumerate(plot.populations) if path in lent)
    return PlotModel(plot.populations, method, training.frame, shapes, disjoint, binned, borrowed)


def _jobs(
    model: PlotModel, training: TrainingSet, epochs: int | None, seed: int, notes: list[str]
) -> list[tuple[int, Job]]:
    """The networks that a plot needs, each with the steps that it is expected to take."""
    if model.method in ("unet", "auto"):
        from gatewright.learn.nn.unet_training import train_small_unet

        steps = epochs or int(np.clip(100 * len(training.examples), 200, 1200))

        def small(tick: Callable[[], None]) -> Arrays:
            weights = train_small_unet(training, steps, seed, tick)
            return {"static_field": training.binned.mean_field} | {
                f"unet.{n}": v for n, v in weights.items()
            }

        return [(steps, small)]
    if model.method == "unito":
        from gatewright.learn.methods.unito import train_unito

        def job(k: int) -> Job:
            def large(tick: Callable[[], None]) -> Arrays:
                weights, outcome = train_unito(
                    training.examples, k, epochs or DEFAULT_EPOCHS, seed, tick
                )
                notes.append(f"'{model.populations[k]}': {outcome}.")
                return {f"unito{k}.{name}": values for name, values in weights.items()}

            return large

        return [
            ((epochs or DEFAULT_EPOCHS) * 11 // 10, job(k)) for k in range(len(model.populations))
        ]
    return []


def _run(jobs: Sequence[tuple[Arrays, int, Job]], progress: Progress) -> None:
    """Train networks side by side, adding each one's arrays to its plot's."""
    from gatewright.learn.nn.torch_layers import deterministic_torch

    total, done = sum(steps for _, steps, _ in jobs), 0
    stopped, counting = threading.Event(), threading.Lock()

    def tick() -> None:
        nonlocal done
        if stopped.is_set():
            raise CancelledError
        with counting:
            done += 1
            progress("Training", min(done, total - 1), total)

    with deterministic_torch(), worker_pool() as pool:
        try:
            results = pool.map(lambda job: job(tick), (job for _, _, job in jobs))
            for (arrays, _, _), result in zip(jobs, results, strict=True):
                arrays.update(result)
        finally:
            stopped.set()  # Ctrl-C must not wait for the networks in training.
    progress("Training", total, total)
