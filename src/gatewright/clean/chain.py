"""Taking a sample down the chain of clean-up steps, with what is usual in its cohort."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.clean.flow import CELLS, SINGLETS, flow_steps
from gatewright.clean.mass import mass_steps
from gatewright.clean.panel import is_mass
from gatewright.clean.stable_gate import STABLE, open_gate, stable_gate
from gatewright.clean.steps import Skipped, Step
from gatewright.clean.viability import LIVE, live_step
from gatewright.data.arrays import Floats, Indices, subsample
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gating import GatedSample, PlacedGate
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Population, Strategy, child_path
from gatewright.runs.job import JobResult
from gatewright.runs.kept_gates import KeptGates

FEW_EVENTS = "too few events to place it, so it has the other samples' usual gate"
# Events that a gate is placed on. More would move it by less than a pixel.
_MAX_EVENTS = 30_000
# Events. Fewer show no peak.
_MIN_EVENTS = 100
# Samples of one panel that say what is usual. The median of more would hardly differ.
_MAX_SAMPLES = 24
# Samples. Of two that differ, there is no telling which is odd.
_MIN_SAMPLES = 3
# Share of the samples. A valley that fewer show is the oddity.
_MIN_SHOWING = 1 / 3

Usual = dict[str, Floats]
"""The median measures of a panel's samples, by step."""


@dataclass(frozen=True)
class Chain:
    """Cleans one sample at a time.

    Attributes
    ----------
    usual
        By panel, as `_panel` names them.
    names
        The steps that some sample of the cohort supports.
    """

    viability: str | None
    usual: Mapping[Hashable, Usual]
    names: frozenset[str]
    kept: KeptGates

    @classmethod
    def for_cohort(
        cls, cohort: Cohort, viability: str | None, kept: KeptGates, progress: Progress
    ) -> "Chain":
        """Measure some samples of each panel. One that cannot be read fails later, by name."""
        panels: dict[Hashable, list[str]] = {}
        for name, panel in cohort.process(_panel, "")[0].items():
            panels.setdefault(panel, []).append(name)
        usual, names = {}, {CELLS, SINGLETS}
        for panel, members in panels.items():
            chosen = cohort.select(subsample(np.array(sorted(members)), _MAX_SAMPLES).tolist())
            found, _ = chosen.process(lambda s: _Reference(s, viability), "Measuring", progress)
            usual[panel] = _usual_measures(list(found.values()))
            names |= {step for each in found.values() for step in each.steps}
        return cls(viability, usual, frozenset(names), kept)

    def gate(self, sample: Sample) -> JobResult:
        """A skipped step keeps every event. It has no gate if it is Live, or no sample has it."""
        if not len(sample):
            raise InputError(f"{sample.title} has no events to clean. Leave it out.")
        usual, kept = self.usual.get(_panel(sample), {}), self.kept.get(sample.name, {})
        membership, gates, skipped = Membership(sample), {}, {}
        tree: list[Population] = []

        def add(name: str, parent: str, placed: PlacedGate) -> str:
            tree.append(Population.gated_by(placed.gate, name, parent))
            path = tree[-1].path
            gates[path] = kept[path].in_place_of(placed) if path in kept else placed
            membership.add(parent, {path: gates[path].gate})
            return path

        parent = add(STABLE, ROOT, stable_gate(sample))
        for step in _steps(sample, self.viability):
            placed = (
                step
                if isinstance(step, Skipped)
                else _place(
                    step,
                    membership.some_points(parent, step.axes, _MAX_EVENTS),
                    usual.get(step.name),
                )
            )
            if not isinstance(placed, Skipped):
                parent = add(step.name, parent, placed)
            elif step.name in self.names and step.name != LIVE:
                parent = add(step.name, parent, open_gate(sample, placed.reason))
            else:
                reason = placed.reason[0].upper() + placed.reason[1:]
                skipped[child_path(parent, step.name)] = reason + "." * (reason[-1] != "?")
        return JobResult(GatedSample.from_membership(gates, membership, skipped), Strategy(tree))


def _panel(sample: Sample) -> Hashable:
    """Samples can be compared if they are from one kind of cytometer, on the same detectors."""
    detectors = frozenset((c.name, c.scale) for c in sample.channels if c.name.lower() != "time")
    return sample.keywords.get("$CYT", ""), detectors


def _steps(sample: Sample, viability: str | None) -> list[Step | Skipped]:
    return [*(mass_steps if is_mass(sample) else flow_steps)(sample), live_step(sample, viability)]


def _place(step: Step, points: Floats, usual: Floats | None) -> PlacedGate | Skipped:
    points = points[:, np.isfinite(points).all(axis=0)]
    if points.shape[1] >= _MIN_EVENTS:
        placed = step.place(points, usual)
    elif usual is not None:
        placed = step.shape(usual), (FEW_EVENTS,)
    else:
        return Skipped(step.name, f"it needs {_MIN_EVENTS} events")
    if isinstance(placed, Skipped):
        return placed
    return PlacedGate(Gate(placed[0], step.axes), "found", flags=placed[1])


class _Reference:
    """Some steady events of a sample, which are narrowed down step by step."""

    def __init__(self, sample: Sample, viability: str | None) -> None:
        self.steps = {s.name: s for s in _steps(sample, viability) if isinstance(s, Step)}
        membership = Membership(sample)
        membership.add(ROOT, {STABLE: stable_gate(sample).gate})
        events = subsample(membership.events[STABLE], _MAX_EVENTS)
        positions = Positions(sample)
        self._points = {name: positions.read(s.axes, events) for name, s in self.steps.items()}
        self._left: Indices = np.arange(len(events))

    def points(self, name: str) -> Floats:
        return self._points[name][:, self._left]

    def narrow(self, name: str, usual: Floats | None) -> None:
        points = self.points(name)
        if isinstance(placed := _place(self.steps[name], points, usual), PlacedGate):
            self._left = self._left[placed.gate.geometry.contains(points)]


def _usual_measures(references: Sequence[_Reference]) -> Usual:
    usual: Usual = {}
    for name in dict.fromkeys(name for each in references for name in each.steps):
        having = [each for each in references if name in each.steps]
        clouds = ((each.steps[name], each.points(name)) for each in having)
        finite = ((step, points[:, np.isfinite(points).all(axis=0)]) for step, points in clouds)
        found = [step.measure(points) for step, points in finite if points.shape[1] >= _MIN_EVENTS]
        measures = [each for each in found if each is not None]
        if len(having) >= _MIN_SAMPLES and len(measures) >= max(_MIN_SHOWING * len(found), 2):
            usual[name] = np.median(measures, axis=0)
        for each in having:
            each.narrow(name, usual.get(name))
    return usual
