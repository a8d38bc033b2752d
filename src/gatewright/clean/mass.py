"""Beads, DNA, the Gaussian parameters and event length on a mass cytometer."""

from dataclasses import dataclass

import numpy as np

from gatewright.clean.density import Density, core
from gatewright.clean.flow import CELLS, SINGLETS
from gatewright.clean.steps import Band, Placed, Skipped, Step
from gatewright.data.arrays import Floats
from gatewright.data.panel import GAUSSIAN, axes_and_ends, channel_named, event_length, metal
from gatewright.data.sample import Sample
from gatewright.gates.shapes import Polygon, Rectangle, Shape

NOT_BEADS = "Not beads"

# Ion counts. Calibration beads give about a thousand on each of their metals.
_DIMMEST_BEAD = 100
_MIN_BEADS = 5
# Share of the beads' counts on both metals. Above it is a bead, or a cell with one.
_BEAD_EDGE = 0.2
# Share of the usual DNA counts. A bead has less, which tells it from a cell stained on its metals.
_BEAD_DNA = 0.1
# Ion counts. An event with less DNA is no cell, however many there are.
_MIN_DNA = 10
_MIN_EVENTS = 30
# Natural-log units: about half the spread of DNA in one kind of cell.
_BANDWIDTH = 0.06
# Share of the highest peak's height. A lower one is not taken for the single cells.
_LOWEST_PEAK = 0.25
# Standard deviations of DNA below the peak, and natural-log units at the least.
_DEBRIS_SPREADS = 4.0
_DEBRIS_GAP = 0.5
# Likewise above. Two cells have 0.69 more than one, and the edge is best a little over halfway.
_DOUBLET_SPREADS = 3.0
_DOUBLET_GAP = 0.4
# Standard deviations of a pulse's shape. Five such gates follow, so each must cost little.
_PULSE_SPREADS = 3.5


def mass_steps(sample: Sample) -> list[Step | Skipped]:
    dna, length = metal(sample, "Ir191", "Ir193"), event_length(sample)
    if dna is None:
        names = (NOT_BEADS, CELLS, *GAUSSIAN, SINGLETS)
        return [Skipped(name, "the file has no iridium channel for DNA") for name in names]
    second = metal(sample, "Ir193")
    steps: list[Step | Skipped] = [
        _beads(sample, dna),
        Intact(
            CELLS, *axes_and_ends(sample, *dict.fromkeys([dna, dna if second is None else second]))
        ),
    ]
    for name in GAUSSIAN:
        if (channel := channel_named(sample, name)) is None:
            steps.append(Skipped(name, "the file lacks this Gaussian parameter"))
        else:
            steps.append(Pulse(name, *axes_and_ends(sample, channel, dna)))
    shown = [dna] if length is None else [dna, length]
    return [*steps, SingleNuclei(SINGLETS, *axes_and_ends(sample, *shown))]


def _beads(sample: Sample, dna: int) -> Step | Skipped:
    cerium, other = metal(sample, "Ce140"), metal(sample, "Lu175", "Ho165", "Eu153", "Eu151")
    if cerium is None or other is None:
        return Skipped(NOT_BEADS, "the file lacks Ce140 or a second metal of the beads")
    counts = np.array([sample.values(cerium), sample.values(other)])
    bright, nuclei = (counts > _DIMMEST_BEAD).all(axis=0), sample.values(dna)
    usual = np.median(nuclei[~bright]) if not bright.all() else np.inf
    beads = counts[:, bright & (nuclei <= max(_BEAD_DNA * usual, _MIN_DNA))]
    level = np.median(beads, axis=1) if beads.shape[1] >= _MIN_BEADS else None
    return Beads(NOT_BEADS, *axes_and_ends(sample, cerium, other), level)


@dataclass(frozen=True, eq=False)
class Beads(Step):
    """All but the events that are bright on two metals of the beads, whose counts are `level`."""

    level: Floats | None

    def measure(self, points: Floats) -> Floats | None:
        return self.level

    def place(self, points: Floats, usual: Floats | None) -> Placed | Skipped:
        level = usual if self.level is None else self.level
        if level is None:
            return Skipped(self.name, "no beads were found")
        return self.shape(level), ()

    def shape(self, measures: Floats) -> Shape:
        pairs = zip(self.axes, measures, strict=True)
        x, y = (float(axis.transform.forward(_BEAD_EDGE * level)) for axis, level in pairs)
        (left, bottom), (right, top) = self.beyond[0], np.maximum(self.beyond[1], [x + 1, y + 1])
        return Polygon.through(
            [(left, bottom), (right, bottom), (right, y), (x, y), (x, top), (left, top)]
        )


def _dna_peak(counts: Floats, usual: Floats | None) -> tuple[float, float] | None:
    """The single cells' mean and spread of log DNA. Debris or doublets may outnumber them."""
    logs = np.log(counts[counts > _MIN_DNA])
    if len(logs) < _MIN_EVENTS:
        return None
    density = Density(logs, max(_BANDWIDTH, core(logs)[1] / 4))
    peak = density.highest
    if usual is not None:
        high = [each for each in density.peaks if each.height > _LOWEST_PEAK * peak.height]
        peak = min(high, key=lambda each: abs(each.mode - usual[0, 0]))
    near = logs[(logs > peak.mode - 3 * peak.below) & (logs < peak.mode + 3 * peak.above)]
    return core(near)


class Intact(Band):
    """At least about one cell's DNA."""

    def measure(self, points: Floats, usual: Floats | None = None) -> Floats | None:
        if (peak := _dna_peak(self.values(points)[0], usual)) is None:
            return None
        return np.array([[peak[0]], [max(_DEBRIS_SPREADS * peak[1], _DEBRIS_GAP)]])

    def shape(self, measures: Floats) -> Shape:
        least = max(np.exp(measures[0, 0] - measures[1, 0]), _MIN_DNA)
        low = (float(self.axes[0].transform.forward(least)), *self.beyond[0, 1:].tolist())
        return Rectangle(low, (np.inf,) * len(low))


class Pulse(Band):
    """The usual values of a Gaussian parameter, shown against DNA. Zero is a fit that failed."""

    def measure(self, points: Floats, usual: Floats | None = None) -> Floats | None:
        values = self.values(points)[0]
        if np.count_nonzero(values > 0) < _MIN_EVENTS:
            return None
        # These are skewed less than a logarithm would undo.
        centre, spread = core(np.sqrt(values[values > 0]))
        return np.array([[centre], [_PULSE_SPREADS * spread]]) if spread else None

    def shape(self, measures: Floats) -> Shape:
        centre, reach = measures[:, 0]
        roots = np.array([max(centre - reach, centre / 10), centre + reach])
        low, high = self.axes[0].transform.forward(roots**2).tolist()
        return Rectangle((low, float(self.beyond[0, 1])), (high, np.inf))


class SingleNuclei(Band):
    """No more than one cell's DNA, and no longer than one cell's cloud of ions."""

    def measure(self, points: Floats, usual: Floats | None = None) -> Floats | None:
        values = self.values(points)
        if (peak := _dna_peak(values[0], usual)) is None:
            return None
        measures = [(peak[0], max(_DOUBLET_SPREADS * peak[1], _DOUBLET_GAP))]
        for lengths in values[1:]:
            # Lengths are whole numbers, and often start at a limit, so only the upper half counts.
            middle, upper = np.quantile(np.log(lengths.clip(1)), [0.5, 0.75])
            measures.append((middle, max(_PULSE_SPREADS * (upper - middle) / 0.675, _DOUBLET_GAP)))
        return np.transpose(measures)

    def shape(self, measures: Floats) -> Shape:
        pairs = zip(self.axes, np.exp(measures.sum(axis=0)), strict=True)
        high = tuple(float(axis.transform.forward(most)) for axis, most in pairs)
        return Rectangle((-np.inf,) * len(high), high)
