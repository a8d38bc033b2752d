"""Marker statistics of every sample, from one reading of each file."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time, name_key
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.gates.marker_statistics import Wanted, marker_statistics
from gatewright.gates.marker_values import common_names, marker_axes, marker_axis
from gatewright.runs.cluster import Scheduler
from gatewright.runs.executor import execute
from gatewright.stats.tables.measure_names import EVERY_MARKER, Measure

# The median, and one standard deviation to either side of it in a normal distribution.
_ROBUST_CV_QUANTILES = (0.1587, 0.5, 0.8413)
# Roughly the time that a sample spends in Python, whatever its size.
_SECONDS_A_SAMPLE = 0.005


@dataclass(frozen=True)
class _Statistics:
    """One sample's results for each axis, as populations by results."""

    named: dict[str, Axis]
    every: dict[str, Axis]
    missing: dict[str, str]
    results: dict[Axis, Floats]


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
    with closing(execute(cohort, work, _SECONDS_A_SAMPLE, scheduler)) as outcomes:
        found, failures = cohort.gather(outcomes, "Measuring", progress)
    shared = common_names({name: own.every for name, own in found.items()})
    every = {
        name: {shared[name][label]: a for label, a in own.every.items() if a in own.results}
        for name, own in found.items()
    }
    missing: dict[str, dict[str, str]] = {marker: {} for marker in markers}
    by_detector: dict[str, list[str]] = {}
    for name, own in found.items():
        unnamed = {name_key(label): a for label, a in every[name].items() if not a.marker}
        for marker, reason in own.missing.items():
            if axis := unnamed.get(name_key(marker)):
                own.named[marker] = axis
                by_detector.setdefault(marker, []).append(name)
            else:
                missing[marker][name] = reason
    notes = [
        f"Matched {marker} by detector alone in {some_of(names)}, for lack of marker names."
        for marker, names in by_detector.items()
    ]

    def grid(measure: Measure, axes: Mapping[str, Mapping[str, Axis]]) -> pd.DataFrame:
        results = np.full((len(cohort), len(paths), len(quantiles) + 2), np.nan)
        for row, name in enumerate(cohort):
            if axis := axes.get(name, {}).get(measure.subject):
                results[row] = found[name].results[axis]
        return pd.DataFrame(_statistic(measure, results, quantiles), list(cohort), list(paths))

    def grids(measure: Measure) -> dict[Measure, pd.DataFrame]:
        if measure.subject != EVERY_MARKER:
            return {measure: grid(measure, {name: own.named for name, own in found.items()})}
        names = dict.fromkeys(marker for own in every.values() for marker in own)
        return {each: grid(each, every) for each in (Measure(measure.kind, n) for n in names)}

    return MarkerMeasures({each: grids(each) for each in measures}, missing, failures, notes)


def _measure_sample(
    gating: Gating, paths: Sequence[str], markers: Sequence[str], wanted: Wanted, sample: Sample
) -> _Statistics:
    gated = gating.samples[sample.name]
    every = {name: axis for name, axis in marker_axes(sample, gated).items() if not is_time(name)}
    named, missing = {}, {}
    for marker in (each for each in markers if each != EVERY_MARKER):
        try:
            named[marker] = marker_axis(sample, gated, marker)
        except InputError as error:
            missing[marker] = str(error)
    # A missing marker may be on an unnamed detector, which the other samples will tell.
    more = [a for a in every.values() if EVERY_MARKER in markers or (missing and not a.marker)]
    axes = list(dict.fromkeys([*named.values(), *more]))
    events = gating.membership(sample, [path for path in paths if path in gated.gates]).events
    populations = [events.get(path, np.empty(0, np.uint32)) for path in paths]
    results = marker_statistics(sample, populations, axes, wanted).swapaxes(0, 1)
    return _Statistics(named, every, missing, dict(zip(axes, results, strict=True)))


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
