"""Taking a sample down the chain of clean-up steps, with what is usual in its cohort."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gatewright.clean.flow import CELLS, SINGLETS, flow_steps
from gatewright.clean.mass import mass_steps
from gatewright.clean.stable_gate import STABLE, Stable, find_stable, open_gate
from gatewright.clean.steps import Skipped, Step
from gatewright.clean.viability import LIVE, live_step
from gatewright.data.arrays import Floats, Indices, subsample
from gatewright.data.channels import is_time
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.held import holding
from gatewright.data.panel import event_length, is_mass, metal, scatter
from gatewright.data.parts import in_parts
from gatewright.data.positions import BLOCK_EVENTS, Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Population, Strategy, child_path
from gatewright.runs.job import JobResult
from gatewright.runs.kept_gates import KeptGates

FEW_EVENTS = "too few events to place it, so it has the other samples' usual gate"
# Events that a gate is placed on. More would move it by less than a pixel.
_MAX_EVENTS = 30_000
# Events. Fewer show no peak.
_MIN_EVENTS = 100
# Events that a thread gates at a time.
_PART_EVENTS = 2 * BLOCK_EVENTS
# Samples of one panel that say what is usual. The median of more would hardly differ.
_MAX_SAMPLES = 24
# Samples. Of two that differ, there is no telling which is odd.
_MIN_SAMPLES = 3
# Share of the samples. A valley that fewer show is the oddity.
_MIN_SHOWING = 1 / 3

Usual = dict[str, Floats]
"""The median measures of a panel's samples, by step."""


class _Survey(NamedTuple):
    """What takes all of a sample's events to find, and does not depend on the cohort."""

    stable: Stable
    steps: list[Step | Skipped]

    @classmethod
    def of(cls, sample: Sample, viability: str | None) -> "_Survey":
        stable, steps = find_stable(sample), (mass_steps if is_mass(sample) else flow_steps)(sample)
        return cls(stable, [*steps, live_step(sample, viability)])


@dataclass(frozen=True)
class Chain:
    """Cleans one sample at a time.

    Attributes
    ----------
    usual
        By panel, as `_panel` names them.
    names
        The steps that some sample of the cohort supports.
    surveys
        Those of the samples that were measured, by name and fingerprint.
    """

    viability: str | None
    usual: Mapping[Hashable, Usual]
    names: frozenset[str]
    kept: KeptGates
    surveys: Mapping[Hashable, _Survey] = field(default_factory=dict)

    @classmethod
    def for_cohort(
        cls, cohort: Cohort, viability: str | None, kept: KeptGates, progress: Progress
    ) -> "Chain":
        """Measure some samples of each panel. One that cannot be read fails later, by name."""
        usual, names = {}, {CELLS, SINGLETS}
        if len(cohort) == 1:
            return cls(viability, {}, frozenset(names), kept)
        surveys: dict[Hashable, _Survey] = {}
        panels: dict[Hashable, list[str]] = {}
        for name, panel in cohort.process(_panel, "")[0].items():
            panels.setdefault(panel, []).append(name)
        for panel, members in panels.items():
            chosen = cohort.select(subsample(np.array(sorted(members)), _MAX_SAMPLES).tolist())
            found, _ = chosen.process(lambda s: _Reference(s, viability), "Measuring", progress)
            usual[panel] = _usual_measures(list(found.values()))
            names |= {step for each in found.values() for step in each.steps}
            surveys |= {each.key: each.survey for each in found.values()}
        return cls(viability, usual, frozenset(names), kept, surveys)

    def gate(self, sample: Sample) -> JobResult:
        """A skipped step keeps every event. It has no gate if it is Live, or no sample has it."""
        if not len(sample):
            raise InputError(f"{sample.title} has no events to clean. Leave it out.")
        usual, kept = self.usual.get(_panel(sample), {}), self.kept.get(sample.name, {})
        survey, sample = self.surveys.get(_key(sample)), _with_main_channels(sample)
        stable, steps = survey or _Survey.of(sample, self.viability)
        membership, gates, skipped = Membership(sample), {}, {}
        tree: list[Population] = []

        def add(name: str, parent: str, placed: PlacedGate, runs: Indices | None = None) -> str:
            tree.append(Population.gated_by(placed.gate, name, parent))
            path = tree[-1].path
            gates[path] = kept[path].in_place_of(placed) if path in kept else placed
            known = None if path in kept else runs
            _add(membership, parent, path, gates[path].gate, known)
            return path

        parent = add(STABLE, ROOT, *stable)
        for step in steps:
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


def _key(sample: Sample) -> Hashable:
    return sample.name, sample.acquisition.fingerprint


def _with_main_channels(sample: Sample) -> Sample:
    """A large sample holds the few channels that every step reads, to go over its file less."""
    if len(sample) <= BLOCK_EVENTS:
        return sample
    if is_mass(sample):
        main = [metal(sample, "Ir191", "Ir193"), event_length(sample)]
    else:
        main = [scatter(sample, each, "area", "any", "height") for each in ("forward", "side")]
        main.append(scatter(sample, "forward", "height"))
    times = [index for index, channel in enumerate(sample.channels) if is_time(channel.name)]
    return holding(sample, {index for index in (*main, *times[:1]) if index is not None})


def _add(membership: Membership, parent: str, path: str, gate: Gate, runs: Indices | None) -> None:
    """Gate a population on all cores, unless its events are known as `runs` of the parent's."""
    events = membership.events[parent]

    def gated(start: int) -> Indices:
        part = Membership(membership.sample, events[start : start + _PART_EVENTS])
        part.add(ROOT, {path: gate})
        return part.events[path]

    if runs is not None:
        membership.events[path] = np.concatenate([events[start:stop] for start, stop in runs])
    elif len(events) > _PART_EVENTS:
        parts = in_parts(gated, range(0, len(events), _PART_EVENTS))
        membership.events[path] = np.concatenate(parts)
    else:
        membership.add(parent, {path: gate})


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
        self.key, sample = _key(sample), _with_main_channels(sample)
        self.survey = _Survey.of(sample, viability)
        self.steps = {s.name: s for s in self.survey.steps if isinstance(s, Step)}
        membership = Membership(sample)
        _add(membership, ROOT, STABLE, self.survey.stable.placed.gate, self.survey.stable.runs)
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
