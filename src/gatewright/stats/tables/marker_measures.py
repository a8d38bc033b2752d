"""Marker statistics of every sample, from one reading of each file."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.cohort import Failure
from gatewright.data.errors import InputError
from gatewright.data.matrices import has_no_row
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.wording import some_of
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.marker_statistics import Wanted, marker_statistics
from gatewright.gates.marker_values import common_names, marker_axis, measured_axes
from gatewright.runs.cluster import Scheduler
from gatewright.runs.executor import execute
from gatewright.stats.tables.measure_names import EVERY_MARKER, Measure

# The median, and one standard deviation to either side of it in a normal distribution.
_ROBUST_CV_QUANTILES = (0.1587, 0.5, 0.8413)
# Roughly the time that a sample spends in Python, whatever its size.
_SECONDS_A_SAMPLE = 0.005

# By sample and marker, the place among the sample's results.
_Places = dict[str, dict[str, int]]


@dataclass(frozen=True)
class _Panel:
    """What a sample was measured on. Most of a study's samples share one.

    `axes` are its channels but time, by name and without compensation. `of_channel` and `of_marker`
    give the place among its results of a channel, and of a marker that was asked for.
    """

    axes: tuple[tuple[str, Axis], ...]
    of_channel: tuple[tuple[str, int], ...]
    of_marker: tuple[tuple[str, int], ...]


class _Statistics(NamedTuple):
    """One sample's results, as populations by axes by results, and why it lacks any marker."""

    panel: _Panel
    results: Floats
    missing: dict[str, str]


@dataclass(frozen=True)
class MarkerMeasures:
    """Grids of samples by populations, for each measure asked for and each marker that it means.

    `missing` says why a sample lacks a marker, by marker and then by sample. `failures` says why
    a sample could not be read.
    """

    grids: dict[Measure, dict[Measure, pd.DataFrame]]
    missing: dict[str, dict[str, str]]
    failures: dict[str, str]
    notes: list[str]


def measure_markers(
    gating: Gating,
    measures: Sequence[Measure],
    paths: Sequence[str],
    scheduler: "Scheduler | None",
    progress: Progress,
) -> MarkerMeasures:
    quantiles = sorted({each for measure in measures for each in _quantiles(measure)})
    wanted = Wanted(tuple(quantiles), any(each.kind.endswith("mean") for each in measures))
    markers = list(dict.fromkeys(measure.subject for measure in measures))
    cohort = gating.cohort.select(gating.samples)
    # A worker needs only the gates.
    gates = replace(gating, cohort=cohort.select([]).with_sheet({}), results={}, history=())
    work = partial(_measure_sample, gates, paths, markers, wanted)
    panels: dict[_Panel, _Panel] = {}

    def share_panel(own: _Statistics | Failure) -> _Statistics | Failure:
        if isinstance(own, Failure):
            return own
        return own._replace(panel=panels.setdefault(own.panel, own.panel))

    with closing(execute(cohort, work, _SECONDS_A_SAMPLE, scheduler)) as outcomes:
        lean = ((name, share_panel(own)) for name, own in outcomes)
        found, failures = cohort.gather(lean, "Measuring", progress)
    every, named, missing, notes = _match_markers(found, markers)

    def grid(measure: Measure, places: Mapping[str, Mapping[str, int]]) -> pd.DataFrame:
        results = np.full((len(cohort), len(paths), len(quantiles) + 2), np.nan)
        for row, name in enumerate(cohort):
            if (place := places.get(name, {}).get(measure.subject)) is not None:
                results[row] = found[name].results[:, place]
        values = _statistic(measure, results, quantiles)
        return pd.DataFrame(values, samples, populations, copy=True)

    def grids(measure: Measure) -> dict[Measure, pd.DataFrame]:
        if measure.subject != EVERY_MARKER:
            return {measure: grid(measure, named)}
        names = dict.fromkeys(marker for own in every.values() for marker in own)
        return {each: grid(each, every) for each in (Measure(measure.kind, n) for n in names)}

    samples, populations = pd.Index(list(cohort)), pd.Index(list(paths))
    return MarkerMeasures({each: grids(each) for each in measures}, missing, failures, notes)


def _match_markers(
    found: Mapping[str, _Statistics], markers: Sequence[str]
) -> tuple[_Places, _Places, dict[str, dict[str, str]], list[str]]:
    """The places of every marker and of the `markers` asked for, the `missing` ones, and notes."""
    firsts: dict[_Panel, str] = {}
    like = {name: firsts.setdefault(own.panel, name) for name, own in found.items()}
    shared = common_names({name: dict(panel.axes) for panel, name in firsts.items()})
    every, unnamed = {}, {}
    for panel, name in firsts.items():
        axes, common = dict(panel.axes), shared[name]
        every[name] = {common[label]: place for label, place in panel.of_channel}
        unnamed[name] = {name_key(common[c]): p for c, p in panel.of_channel if not axes[c].marker}
    named = {name: dict(own.panel.of_marker) for name, own in found.items()}
    missing: dict[str, dict[str, str]] = {marker: {} for marker in markers}
    by_detector: dict[str, list[str]] = {}
    for name, own in found.items():
        for marker, reason in own.missing.items():
            if (place := unnamed[like[name]].get(name_key(marker))) is not None:
                named[name][marker] = place
                by_detector.setdefault(marker, []).append(name)
            else:
                missing[marker][name] = reason
    notes = [
        f"Matched {marker} by detector alone in {some_of(names)}, for lack of marker names."
        for marker, names in by_detector.items()
    ]
    return {name: every[first] for name, first in like.items()}, named, missing, notes


def _measure_sample(
    gating: Gating, paths: Sequence[str], markers: Sequence[str], wanted: Wanted, sample: Sample
) -> _Statistics:
    gated = gating.samples[sample.name]
    every = measured_axes(sample, gated, gating.strategy)
    named, missing = {}, {}
    for marker in (each for each in markers if each != EVERY_MARKER):
        try:
            named[marker] = _compensated_axis(sample, gated, marker)
        except InputError as error:
            missing[marker] = str(error)
    # A missing marker may be on an unnamed detector, which the other samples will tell.
    more = {n: a for n, a in every.items() if EVERY_MARKER in markers or (missing and not a.marker)}
    axes = {axis: n for n, axis in enumerate(dict.fromkeys([*named.values(), *more.values()]))}
    events = gating.membership(sample, [path for path in paths if path in gated.gates]).events
    populations = [events.get(path, np.empty(0, np.uint32)) for path in paths]
    panel = _Panel(
        tuple((name, Axis(axis.channel, axis.marker)) for name, axis in every.items()),
        tuple((name, axes[axis]) for name, axis in more.items()),
        tuple((name, axes[axis]) for name, axis in named.items()),
    )
    return _Statistics(panel, marker_statistics(sample, populations, list(axes), wanted), missing)


def _compensated_axis(sample: Sample, gated: GatedSample, marker: str) -> Axis:
    axis = marker_axis(sample, gated, marker)
    if has_no_row(sample, axis):
        raise InputError(
            f"The matrix of {sample.title} has no row for '{axis.channel}', so that channel has no "
            "compensated value."
        )
    return axis


def _quantiles(measure: Measure) -> tuple[float, ...]:
    match measure.kind:
        case "mean" | "geometric_mean":
            return ()
        case "median":
            return (0.5,)
        case "robust_cv":
            return _ROBUST_CV_QUANTILES
    return (float(measure.kind[1:]) / 100,)


def _statistic(measure: Measure, results: Floats, quantiles: list[float]) -> Floats:
    own = [results[..., quantiles.index(each)] for each in _quantiles(measure)]
    match measure.kind:
        case "mean":
            return results[..., -2]
        case "geometric_mean":
            return results[..., -1]
        case "robust_cv":
            low, median, high = own
            return 50 * (high - low) / np.where(median > 0, median, np.nan)
    return own[0]
