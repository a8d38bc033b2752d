"""Learning a model from gated samples."""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import subsample
from gatewright.data.channels import is_time
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.extras import import_extra
from gatewright.data.progress import Progress, silent
from gatewright.data.threads import worker_pool
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.gate import Gate
from gatewright.gates.provenance import Provenance
from gatewright.gates.shapes import Rectangle
from gatewright.gates.strategy import Plot
from gatewright.learn.control_tails import EdgeShares, edge_shares
from gatewright.learn.examples.borrowed_gates import borrow_gates
from gatewright.learn.examples.collection import CollectedExamples, collect
from gatewright.learn.examples.readings import MAX_EXAMPLES, with_small_tables_open
from gatewright.learn.examples.time_plots import span_runs
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.inherited_gates import inherited_plots
from gatewright.learn.methods.protocol import Arrays, TrainingTask
from gatewright.learn.methods.registry import METHODS, Method, check_method
from gatewright.learn.model import Model
from gatewright.learn.plot_model import HELD_STILL, PlotModel
from gatewright.learn.time_gates import ALL_TIMES, with_times
from gatewright.runs.gate_sources import Gates, read_gates_for

# Examples that say what is usual in the sample checks. More would hardly move their medians.
_MAX_MEASURED_EXAMPLES = 24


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

    Each plot of the tree is learned on its own, from the samples that have gates there. A sample
    that cannot be used is skipped, and named in the model's `failures`.

    Parameters
    ----------
    samples
        The example samples, in any form that `read_cohort` takes.
    gates
        The samples' gates: a workspace, a run or gating, or a `gating_structure.csv`.
    method
        How gates are placed on new samples. `"align"` moves the examples' gates with a pretrained
        network, and needs no training. `"mixture"` then lets each cluster move on its own.
        `"auto"` aligns, and adds the mixture for gates that enclose a cluster. `"unet"` trains a
        small U-Net for each plot. `"unito"` is the recipe of the UNITO paper. `"static"` uses the
        examples' average gate, and never moves it.
    populations
        Learn only these populations and those that they depend on. By default, all are learned.
    lock
        Populations that get the examples' average gate in every sample.
    epochs
        For the small U-Net, the number of batches: by default 100 for each example, from 200 to
        1,200. For `"unito"`, the most passes over the examples: by default 200.
    seed
        Seeds the subsampling of events and the training. The same seed gives the same model on any
        number of cores.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    The model. Its `predict` gates new samples, and its `save` writes it to a folder.

    Examples
    --------
    Learn from two samples, and gate a third.

    >>> import gatewright as gw
    >>> truth = gw.simulate_cohort("flow", samples=3, events=2000)
    >>> model = gw.train(truth.cohort.select(["flow01", "flow02"]), gates=truth)
    >>> model.examples
    ('flow01', 'flow02')
    >>> gating = model.predict(truth.cohort.select(["flow03"]))
    >>> list(gating.samples)
    ['flow03']
    """
    if METHODS[check_method(method)].trains_networks:
        import_extra("unet")
    if (epochs is not None and epochs < 1) or seed < 0:
        raise InputError("The epochs must be at least 1, and the seed at least 0.")
    cohort = with_small_tables_open(read_cohort(samples), progress)
    source = read_gates_for(gates, cohort)
    found = collect(
        cohort, source, populations, seed, progress, mixtures=METHODS[method].uses_mixtures
    )
    locked = tuple(found.strategy.paths(lock))
    found = span_runs(found, locked)
    model = learn_from(found, method, locked, epochs, seed, progress, may_be_inherited=True)
    provenance = replace(source.provenance, method=method, examples=model.examples, seed=seed)
    model = replace(model, provenance=provenance)
    return replace(model, provenance=_with_measurements(model, cohort))


def _with_measurements(model: Model, cohort: Cohort) -> Provenance:
    """Examples are measured under predicted gates, as the samples that they are compared with."""
    names = subsample(np.array(model.examples), _MAX_MEASURED_EXAMPLES).tolist()
    gated = model.predict(cohort.select(names)).samples.values()
    measured = tuple(filter(None, (each.measurements for each in gated)))
    return replace(model.provenance, example_measurements=measured)


def learn_from(
    found: CollectedExamples,
    method: Method,
    locked: tuple[str, ...],
    epochs: int | None,
    seed: int,
    progress: Progress,
    *,
    may_be_inherited: bool = False,
    for_sharing: bool = True,
) -> Model:
    """Train a model on collected examples. Gates that were checked in review are not inherited.

    Only a model `for_sharing` measures its examples' tails, which gates on controls need.
    """
    training_sets = dict(found.training_sets)
    fixed = {plot for plot in training_sets if is_fixed(plot, locked, found.time_gates)}
    notes = list(found.notes)
    # A search gives its samples one gate because it pools them, not so that the gate stays.
    searched = {p for p in training_sets if found.searched.issuperset(p.populations)} - fixed
    for plot in searched:
        training_sets[plot] = training_sets[plot].without([])
    if may_be_inherited and method != "static":
        drawn = {p: t for p, t in training_sets.items() if p not in fixed | searched}
        notes += _leave_out_misfits(drawn)
        training_sets |= drawn
    borrowed = borrow_gates(training_sets, found.strategy)
    plots = {
        plot: _untrained_model(plot, training, "static" if plot in fixed else method, borrowed)
        for plot, training in training_sets.items()
    }
    notes += _notes_on_examples(found, plots.values(), borrowed)
    notes += _notes_on_held_gates(plots.values(), locked)
    tasks = [
        (model.arrays, task)
        for plot, model in plots.items()
        for task in METHODS[model.method].training_tasks(
            training_sets[plot], plot.populations, epochs, seed
        )
    ]
    if tasks:
        notes += _train_networks(tasks, progress)
    static = {
        path: Gate(
            with_times(shape, plot.axes, ALL_TIMES) if path in found.time_gates else shape,
            plot.axes,
            path in found.gates and found.gates[path].inverted,
        )
        for plot, model in plots.items()
        for path, shape in zip(plot.populations, model.shapes, strict=True)
    }
    for population in found.strategy:
        if population.path in found.time_gates and population.path not in static:
            is_inverted = population.path in found.gates and found.gates[population.path].inverted
            whole_run = Rectangle(ALL_TIMES[:1], ALL_TIMES[1:])
            static[population.path] = Gate(whole_run, population.axes, is_inverted)
        elif population.path not in static:
            static[population.path] = replace(found.gates[population.path], axes=population.axes)
    measured = training_sets if for_sharing else {}
    with worker_pool() as pool:
        tails = list(pool.map(_edge_shares, measured, measured.values()))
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
        Provenance(method, examples=found.samples, seed=seed),
        found.time_gates,
        {path: shares for each in tails for path, shares in each.items()},
    )


def is_fixed(plot: Plot, locked: Sequence[str], time_gates: Collection[str]) -> bool:
    """Whether a plot's gates never move, because all are locked or they keep their times."""
    keeps_times = (
        any(is_time(a.channel) for a in plot.axes) and plot.populations[0] not in time_gates
    )
    return keeps_times or set(plot.populations) <= set(locked)


def _leave_out_misfits(training_sets: dict[Plot, TrainingSet]) -> list[str]:
    """Drop the examples that an inherited gate does not fit, free such gates, and return notes."""
    notes, freed = [], []
    binned = {plot: training.binned for plot, training in training_sets.items()}
    for plot, left_out in inherited_plots(binned).items():
        training_sets[plot] = training_sets[plot].without(left_out.examples)
        if names := ", ".join(binned[plot].names[e] for e in left_out.misfits):
            notes.append(
                f"Left out {names} for the plot of '{plot.populations[0]}': a gate there or "
                "above it is the same as in an example that it fits, and cuts through a cluster. "
                "Adjust it there, or lock it if it is meant to stay."
            )
        else:
            freed += [f"'{path}'" for path in plot.populations]
    if freed:
        notes.append(
            "The examples have drifted apart under the same gates, so these count as inherited "
            "from a group, and follow the cells from the examples that they fit best: "
            f"{', '.join(freed)}. Lock any that must stay."
        )
    return notes


def _notes_on_held_gates(plots: Iterable[PlotModel], locked: Sequence[str]) -> list[str]:
    kinds = {path: kind for plot in plots for path, kind in plot.gate_kinds.items()}
    held = [
        f"'{path}'" for path, kind in kinds.items() if kind == HELD_STILL and path not in locked
    ]
    if not held:
        return []
    return [
        f"Held still, since all examples have the same gate: {', '.join(held)}. "
        "For a gate to follow the cells, adjust it in each example, or train on one."
    ]


def _edge_shares(plot: Plot, training: TrainingSet) -> dict[str, dict[str, EdgeShares]]:
    """For each population, how far up their tails the examples have its thresholds."""
    found = {}
    for k, path in enumerate(plot.populations):
        shares = {
            example.sample: edge_shares(outline.source_shape, example.points, example.weights)
            for example, row in zip(training.examples, training.binned.outlines, strict=True)
            if (outline := row[k])
        }
        found[path] = {name: own for name, own in shares.items() if set(own) != {None}}
    return found


def _untrained_model(
    plot: Plot,
    training: TrainingSet,
    method: Method,
    borrowed: Mapping[str, str],
) -> PlotModel:
    """A plot's model, with the method that suits the plot, before any network is trained."""
    nothing_to_learn = not training.examples_with_events or not training.binned.has_gate.any()
    if nothing_to_learn:
        method = "static"
    method = check_method(METHODS[method].training_fallback(training) or method)
    mixtures = {each.sample: each.mixture for each in training.examples if each.mixture}
    return PlotModel(
        plot.populations,
        method,
        training.frame,
        tuple(outline.shape(training.frame) for outline in training.average_outlines),
        tuple(training.disjoint),
        training.binned,
        tuple(k for k, path in enumerate(plot.populations) if path in borrowed),
        mixtures=mixtures if METHODS[method].uses_mixtures else {},
    )


def _notes_on_examples(
    found: CollectedExamples, plots: Iterable[PlotModel], borrowed: Mapping[str, str]
) -> list[str]:
    """What the user should know about populations that were skipped, rare or empty."""
    notes = [f"Skipped '{path}'. {reason}" for path, reason in found.skipped.items()]
    if len(found.samples) > MAX_EXAMPLES:
        notes.append(f"Each plot learned from {MAX_EXAMPLES} examples, evenly spaced among all.")
    notes += [
        f"'{path}' is in only {count} of the {len(found.samples)} examples. Check its spelling."
        for path, count in found.drawn_in.items()
        if count < found.drawn_in.get(found.strategy[path].parent, len(found.samples))
    ]
    unseen = (plot.populations[k] for plot in plots for k in plot.unseen)
    notes += [f"No example has any events in '{path}', so it will be empty." for path in unseen]
    notes += [
        f"No example has any events in '{path}', so it borrows from '{counterpart}'."
        for path, counterpart in borrowed.items()
    ]
    return notes


def _train_networks(tasks: Sequence[tuple[Arrays, TrainingTask]], progress: Progress) -> list[str]:
    """Run the tasks in parallel, add each one's arrays to its plot's, and return their notes."""
    # Imported here so that a model without networks does not load PyTorch.
    from gatewright.learn.nn.torch_layers import deterministic_torch

    total, done = sum(task.steps for _, task in tasks), 0
    notes: list[str] = []
    stopped, counter_lock = threading.Event(), threading.Lock()

    def tick() -> None:
        nonlocal done
        if stopped.is_set():
            raise CancelledError
        with counter_lock:
            done += 1
            progress("Training", min(done, total - 1), total)

    with deterministic_torch(), worker_pool() as pool:
        try:
            results = pool.map(lambda task: task.run(tick), (task for _, task in tasks))
            for (arrays, _), (trained, task_notes) in zip(tasks, results, strict=True):
                arrays.update(trained)
                notes += task_notes
        finally:
            stopped.set()  # Ctrl-C must not wait for the networks in training.
    progress("Training", total, total)
    return notes
