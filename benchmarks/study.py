"""A simulated study for timing: a modern panel, fully compensated, with as many gates as asked."""

import itertools
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import gatewright as gw
from gatewright.data.sample import ArrayStore
from gatewright.data.sample_axes import default_axis
from gatewright.formats.fcs.writer import write_sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate

_SCALE = gw.Logicle(width=0.8)


def write_study(
    folder: Path, samples: int, events: int, channels: int = 40, gates: int = 12, distinct: int = 8
) -> None:
    """Write `fcs/`, `gates.wsp` and `sheet.csv`. Samples beyond `distinct` are hard links.

    The first three serve as examples. They are not linked to, since a copy of one is quick to gate.
    """
    truth = gw.simulate_cohort("flow", samples=min(samples, distinct), events=events)
    files = [folder / f"fcs/s{number:04d}.fcs" for number in range(samples)]
    for number, sample in enumerate(truth.cohort.values()):
        write_sample(files[number], _widened(sample, channels, number))
    originals = files[: len(truth.cohort)]
    copies = dict(zip(files[len(originals) :], itertools.cycle(originals[3:] or originals)))
    for copy, original in copies.items():
        os.link(original, copy)
    cohort = gw.read_cohort(originals)
    drawn = {}
    for name, gated in zip(cohort, truth.samples.values(), strict=True):
        entries = [(each, gated.gates[each.path]) for each in truth.strategy]
        tree = GateTree.of([*entries, *_more_gates(cohort[name], truth.strategy, gates)])
        gating = gw.apply(gw.GateSet(folder, template=tree), cohort.select([name]))
        drawn |= gating.samples
    every = drawn | {copy.stem: drawn[original.stem] for copy, original in copies.items()}
    gw.export(gw.Gating(gating.strategy, gw.read_cohort(files), every), "wsp", folder / "gates.wsp")
    rows = (f"{file.stem},{'AB'[number % 2]}\n" for number, file in enumerate(files))
    (folder / "sheet.csv").write_text("sample,group\n" + "".join(rows))


def _widened(sample: gw.Sample, channels: int, seed: int) -> gw.Sample:
    """With more markers, each positive on a third of the events, that all spill into each other."""
    rng, own = np.random.default_rng(seed), sample.spillover
    added = [gw.Channel(f"V{n}-A", f"M{n}", scale=_SCALE) for n in range(channels - 9)]
    names, known = (*own.detectors, *(each.name for each in added)), len(own.detectors)
    spill = np.eye(len(names)) + 1e-5  # No zeros, so that compensation has no short cut.
    spill[:known, :known] = own.rows
    spill[known:, known:] += rng.uniform(0.001, 0.02, (len(added),) * 2) * (1 - np.eye(len(added)))
    light = np.empty((len(added), len(sample)), np.float32)
    for row in light:
        bright = rng.lognormal(8.5 + rng.normal(0, 0.2), 0.5, len(row))
        row[:] = rng.normal(0, 90, len(row)) + bright * (rng.random(len(row)) < 1 / 3)
    columns = [*sample.store.columns, *(spill[known:, known:].T.astype(np.float32) @ light)]
    matrix = gw.Spillover(names, names, tuple(map(tuple, spill.round(6).tolist())))
    wide = (*sample.channels, *added)
    return replace(sample, channels=wide, store=ArrayStore(columns), spillover=matrix)


def _more_gates(sample: gw.Sample, strategy: gw.Strategy, total: int) -> list:
    """Polygons on the added markers, two a plot, spread over the parents below single cells."""
    parents, entries = [each.path for each in strategy][1:], []
    corners = np.array([(0.5, 0.02), (0.9, 0.02), (0.92, 0.3), (0.8, 0.44), (0.52, 0.42)])
    for number in range(total - len(strategy)):
        plot, added = number // 2, len(sample.channels) - 9
        axes = (default_axis(sample, 9 + (2 * plot + side) % added) for side in (0, 1))
        shape = gw.Polygon.through(corners[:, ::-1] if number % 2 else corners)
        gate = gw.Gate(shape, tuple(replace(axis, transform=_SCALE) for axis in axes))
        population = gw.Population.gated_by(gate, f"P{number}", parents[plot % len(parents)])
        entries.append((population, PlacedGate(gate)))
    return entries
