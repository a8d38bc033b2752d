"""Measuring each sample that a job gates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from gatewright.clean.checks.cells import MIN_CELLS, clean_share, find_cells
from gatewright.clean.checks.markers import Markers, gated_axes, plain_axis, rounded
from gatewright.clean.clock import read_clock
from gatewright.clean.stability import BIN, Stability, Traces, find_stability, search_stability
from gatewright.data.arrays import Indices, Mask, subsample
from gatewright.data.channels import is_mass, is_time
from gatewright.data.cohort import Cohort
from gatewright.data.held import stored_rows
from gatewright.data.panel import scatter
from gatewright.data.sample import ArrayStore, EventStore, RowStore, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.sorting import median
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.quality.measurements import Measurements
from gatewright.runs.job import NO_TREE, GateSample, Job, JobResult
from gatewright.runs.kept_gates import KeptGates

# Events that the signal over time is first judged on, so that a large file costs no more. They show
# a fault that lasts for a fiftieth of the acquisition.
_FIRST_LOOK = 6000
# Events that give those their ranks, to within 1.5%.
_FIRST_TABLE = 1200
# Events that a fault is then measured on, and that pictures show.
_SECOND_LOOK = 30_000
# Events that go through the clean-up gates, where few of them are cells.
_MAX_EVENTS = 10_000
# Cells that the markers are read on. Twenty of them are the brightest hundredth.
_MAX_CELLS = 2000
# Mean rank, of 1: a third of a standard deviation. Stable cuts out less, but that is no alarm.
_MIN_CHANGE = 0.1
# Times the usual rate, either way. Pressure and settling cells change it by less.
ODD_RATE = 2.0
# Share of events. A smaller pile is not stored.
_MIN_PILE = 0.01
# Events. So many give a pile of 5% to within a seventh of its size.
_MAX_PILE_EVENTS = 1000
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def with_checks(job: Job) -> Job:
    """The job, with each sample measured once it is gated."""

    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        return partial(gate_and_measure, job.prepare(cohort, kept), job.strategy)

    return replace(job, prepare=prepare)


def gate_and_measure(gate: GateSample, usual_tree: Strategy, sample: Sample) -> JobResult:
    gated, own_tree = gate(sample)
    tree = Strategy.union([usual_tree, own_tree]) if usual_tree and own_tree else own_tree
    measurements = measure(sample, gated, tree or usual_tree)
    return JobResult(replace(gated, measurements=measurements), own_tree)


def measure_ungated(sample: Sample) -> GatedSample:
    """A sample that has no gates yet, measured on all of its events."""
    gated = GatedSample({}, {ROOT: len(sample)}, acquisition=sample.acquisition)
    return replace(gated, measurements=measure(sample, gated, NO_TREE))


def measure(sample: Sample, gated: GatedSample, tree: Strategy) -> Measurements:
    """Read a fixed number of a sample's events, however many it has."""
    facts = Measurements(len(sample), acquisition_date(sample.keywords))
    if len(sample) < MIN_CELLS:
        return facts
    # A quarter more than should be needed, for chance.
    needed = min(int(1.25 * _MAX_CELLS / clean_share(gated, tree)), _MAX_EVENTS)
    sample, stability = _look_over_time(sample, max(needed, _FIRST_LOOK))
    steady = _evenly(np.flatnonzero(stability.mask()).astype(np.uint32), needed)
    cells, viability = find_cells(sample, gated, tree, steady)
    cells, axes = _evenly(cells, _MAX_CELLS), gated_axes(gated)
    if viability:
        dye = plain_axis(viability.axis)
        levels = Markers(sample, _evenly(viability.events, _MAX_CELLS), [dye]).levels
        facts = replace(
            facts,
            live_share=rounded(viability.live_share),
            dye=dye.label,
            dye_levels=levels.get(dye.label),
        )
    markers = Markers(sample, cells, axes, gated.compensation)
    faults = [each for each in stability.faults if abs(each.change) >= _MIN_CHANGE]
    labels = {channel.name: channel.label for channel in sample.channels}
    worst = max(faults, key=lambda fault: fault.stop - fault.start, default=None)
    return replace(
        facts,
        unsteady_share=rounded(sum(each.stop - each.start for each in faults) / len(sample)),
        unsteady_channel=labels[worst.channel] if worst else "",
        odd_rate_share=rounded(_odd_rate_share(stability)),
        voltages=_voltages(sample),
        piled=_piles(sample, steady, cells),
        markers=markers.levels,
        leaks=markers.leaks(),
    )


def _look_over_time(sample: Sample, events: int) -> tuple[Sample, Stability]:
    """So many of the events if they are steady, and else more of them."""
    if len(sample) > events and _has_order(sample):
        stability = search_stability(few := thinned(sample, events), _FIRST_TABLE)
        if not (stability.faults or _odd_rate_share(stability)):
            return few, stability
    sample = thinned(sample)
    return sample, timed_stability(sample)


def thinned(sample: Sample, most: int = _SECOND_LOOK) -> Sample:
    """Evenly spaced runs of events. Single events would miss bursts that are brief and many."""
    if len(sample) <= most:
        return sample
    starts = np.linspace(0, len(sample) - BIN, most // BIN).astype(int)
    events, store = (starts[:, None] + np.arange(BIN)).ravel(), sample.store
    kept: EventStore
    if (rows := store.float_rows) is not None:
        kept = RowStore(rows[events].astype(np.float32, copy=False))
    else:
        kept = ArrayStore([store.column(i, events) for i in range(len(sample.channels))])
    return replace(sample, store=kept, annotations={}, extract=None)


def _evenly(events: Indices, most: int) -> Indices:
    """Just so many, where a whole stride could leave half as many."""
    return events if len(events) <= most else events[np.arange(most) * len(events) // most]


def _has_order(sample: Sample) -> bool:
    """A table without a clock may be sorted in any way, so its order says nothing."""
    return bool(sample.keywords) or any(is_time(each.name) for each in sample.channels)


def timed_stability(sample: Sample) -> Stability:
    if _has_order(sample):
        return find_stability(sample)
    return Stability(read_clock(sample), ((0, len(sample)),))


def has_odd_rate(traces: Traces) -> Mask:
    """For each bin, whether its rate is far from the usual one."""
    return np.asarray(np.abs(np.log(traces.rate / median(traces.rate))) > np.log(ODD_RATE))


def _odd_rate_share(stability: Stability) -> float:
    """A clog takes much time and few events, and a surge the reverse."""
    if (traces := stability.traces) is None or not np.isfinite(traces.rate).all():
        return 0.0
    if not (is_odd := has_odd_rate(traces)).any():
        return 0.0
    events, times = np.diff(traces.edges), np.diff(traces.elapsed)
    return float(max(is_odd @ events / events.sum(), is_odd @ times / times.sum()))


def _voltages(sample: Sample) -> dict[str, float]:
    voltages = {}
    for number, channel in enumerate(sample.channels, 1):
        if text := sample.keywords.get(f"$P{number}V"):
            with suppress(ValueError):
                if 0 < (volts := float(text.replace(",", "."))) < np.inf:
                    voltages[channel.name] = volts
    return {name: volts for name, volts in voltages.items() if not is_time(name)}


def _piles(sample: Sample, events: Indices, cells: Indices) -> dict[str, float]:
    """Beyond its limit a detector gives one value, which is then the largest."""
    sizes = {
        scatter(sample, direction, pulse)
        for direction in ("forward", "side")
        for pulse in ("area", "height", "any")
    }
    raw = {i: each.name for i, each in enumerate(sample.channels) if each.transform is not None}
    dyes = [i for i, name in raw.items() if is_marker_channel(name) and not is_mass(name)]
    shares: dict[int, float] = {}
    for channels, own in (([i for i in raw if i in sizes], events), (dyes, cells)):
        if channels:
            values = stored_rows(sample, channels, subsample(own, _MAX_PILE_EVENTS))
            tops = values.max(axis=0)
            found = (values == tops).sum(axis=0, dtype=np.uint16) / len(values)
            is_pile = (max(_MIN_PILE, 2 / len(values)) < found) & (found < 1) & (tops > 1)
            shares |= {channels[slot]: found[slot] for slot in np.flatnonzero(is_pile)}
    return {sample.channels[index].label: rounded(shares[index]) for index in sorted(shares)}


def acquisition_date(keywords: Mapping[str, str]) -> str:
    """As `YYYY-MM-DD`. A date of three small numbers could be read two ways, and gives none."""
    text = keywords.get("$BEGINDATETIME") or keywords.get("$DATE", "")
    parts = re.findall(r"\d+|[a-z]{3,}", text.casefold())[:3]
    parts = [str(_MONTHS.index(p[:3]) + 1) + " " if p[:3] in _MONTHS else p for p in parts]
    with suppress(ValueError):
        first, month, last = parts
        if len(first) == 4:
            return date(int(first), int(month), int(last)).isoformat()
        if month.endswith(" "):
            # FCS 2.0 has two digits for the year, and is from the 1980s.
            year = int(last) if len(last) == 4 else 1980 + (int(last) - 80) % 100
            return date(year, int(month), int(first)).isoformat()
    return ""
