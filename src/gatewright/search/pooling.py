"""Drawing the pool of events that a search sees, so that time and memory stay bounded."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.labels import label_key
from gatewright.search.clusters import cluster_events, medians_of
from gatewright.search.own_axes import own_axes
from gatewright.search.problem import Pool, SearchStep, Survey, markers_of
from gatewright.search.ranges import instrument_ranges
from gatewright.search.shifts import estimate_shifts
from gatewright.search.targets import Targets

# Target events in the pool, divided among the targets. Each is drawn separately from the other
# events, so a rare target is kept whole.
_TARGET_EVENTS = 12_000
# Events that each target may have, however many targets there are.
_MIN_EVENTS_PER_TARGET = 3000
# Events in the pool that belong to no target.
_OTHER_EVENTS = 50_000
# Further events that nearly pass the gates, in a second draw.
_NEAR_MISSES = 100_000
# If one non-target event stands for more events than this, a second draw may be worth its time.
_MAX_EVENT_WEIGHT = 3
# Events that are tested against the gates at a time, to bound memory.
_BLOCK_EVENTS = 1 << 18


@dataclass(frozen=True, eq=False)
class Drawn:
    """A pool, its targets' names, and the reason for each sample that was left out."""

    pool: Pool
    names: list[str]
    survey: Survey
    failures: dict[str, str]

    def on_markers(self, rows: list[int]) -> "Drawn":
        if len(rows) == len(self.pool.values):
            return self
        pool = replace(self.pool, values=self.pool.values[rows])
        return replace(self, pool=pool, survey=self.survey.on_markers(rows))

    def aligned(self, shifts: Floats | None = None) -> "Drawn":
        """Move every sample onto the average one, by these shifts or by estimated ones."""
        shifts = estimate_shifts(self.pool, len(self.survey.sizes)) if shifts is None else shifts
        pool = self.pool.shifted(-shifts) if shifts.any() else self.pool
        return replace(self, pool=pool, survey=replace(self.survey, shifts=shifts))

    def is_too_coarse_for(self, target: int) -> bool:
        """Whether a single non-target event stands for enough to shift the purity noticeably."""
        pool, sizes = self.pool, np.array(list(self.survey.sizes.values()))
        events = pool.weights * (sizes / sizes.mean())[pool.samples]
        heaviest = pool.weights[(pool.labels != target) & (events > _MAX_EVENT_WEIGHT)]
        return bool(heaviest.max(initial=0) > pool.weights[pool.labels == target].sum() / 2000)


class _Part(NamedTuple):
    """One sample's share of a pool. Its labels index its own `names`."""

    values: Floats
    weights: Floats
    labels: Indices
    names: list[str]
    size: int
    ranges: Floats
    clusters: dict[str, Floats]
    axes: list[Axis]


def draw_pool(
    cohort: Cohort,
    targets: Targets,
    axes: Sequence[Axis],
    seed: int,
    progress: Progress,
    gates: Sequence[Sequence[SearchStep]] = (),
    earlier: Survey | None = None,
) -> Drawn:
    """Events from every sample. Those that nearly pass any series of `gates` are drawn densely.

    A rare target's gates are decided by the few events that look like it, and an even draw from
    millions would hold almost none of them. The gates go with an `earlier` draw's shifts.
    """

    def draw(sample: Sample) -> _Part:
        labelled = targets.mark(sample)
        own = own_axes(sample, axes, targets)
        kinds = labelled.labels + np.int16(2)
        shift = earlier.shift_of(sample.name) if earlier else np.zeros(len(axes))
        for start in range(0, len(kinds) if gates else 0, _BLOCK_EVENTS):
            block = slice(start, start + _BLOCK_EVENTS)
            near = _nearly_inside(gates, sample, own, labelled.events[block], shift)
            kinds[block][near & (kinds[block] == 1)] = 0
        each = max(_TARGET_EVENTS // max(len(labelled.names), 1), _MIN_EVENTS_PER_TARGET)
        quotas = np.array([_NEAR_MISSES, _OTHER_EVENTS, *[each] * len(labelled.names)]) / len(
            cohort
        )
        probabilities = np.minimum(
            quotas / np.maximum(np.bincount(kinds, minlength=len(quotas)), 1), 1
        ).astype(np.float32)
        rng = np.random.default_rng(
            [seed, zlib.crc32(sample.name.encode(errors="replace")) if len(cohort) > 1 else 0]
        )
        kept = np.flatnonzero(rng.random(len(kinds), np.float32) < probabilities[kinds])
        values = Positions(sample).read(own, labelled.events[kept], np.float32)
        # A log scale puts zero at minus infinity, which no gate could reach.
        for row in values if np.isinf(values).any() else ():
            np.maximum(row, row[np.isfinite(row)].min(initial=0), out=row)
        weights, labels = 1 / probabilities[kinds[kept]], labelled.labels[kept]
        ranges = instrument_ranges(sample, own, values, labels >= 0)
        clusters = cluster_events(sample, targets, labelled, kept, len(cohort))
        shown = {name: values[:, events] for name, events in clusters.items()}
        return _Part(values, weights, labels, labelled.names, len(kinds), ranges, shown, own)

    parts, failures = cohort.process(draw, "Reading", progress)
    if not parts:
        raise InputError("\n".join(dict.fromkeys(failures.values())))
    spellings = [name for part in parts.values() for name in part.names]
    spelled = {label_key(name): name for name in reversed(spellings)}
    names = list(dict.fromkeys(spelled[label_key(name)] for name in spellings))
    ranges = np.array([part.ranges for part in parts.values()])
    survey = Survey(
        {name: part.size for name, part in parts.items()},
        np.zeros((len(parts), len(axes)), np.float32),
        np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)]),
        medians_of(part.clusters for part in parts.values()),
        {name: part.axes for name, part in parts.items()},
    )
    return Drawn(_merge_and_shuffle(list(parts.values()), names, seed), names, survey, failures)


def _nearly_inside(
    gates: Sequence[Sequence[SearchStep]],
    sample: Sample,
    axes: Sequence[Axis],
    events: Indices,
    shift: Floats,
) -> Mask:
    """Whether each event fails at most one step of some series. A lone step must be passed."""
    rows = markers_of(step for steps in gates for step in steps)
    values = Positions(sample).read([axes[row] for row in rows], events, np.float32)
    values -= shift[rows, None]
    near = np.zeros(values.shape[1], dtype=bool)
    for steps in gates:
        passed = sum(
            s.polygon.contains(values[[rows.index(m) for m in s.pair]]).view(np.int8) for s in steps
        )
        near |= passed >= max(len(steps) - 1, 1)
    return near


def _merge_and_shuffle(parts: Sequence[_Part], names: Sequence[str], seed: int) -> Pool:
    """One pool, in which every sample weighs the same, as in the GateFinder paper."""
    numbers = {label_key(name): number for number, name in enumerate(names)}
    mean_size = np.mean([part.size for part in parts])
    weights = [part.weights * np.float32(mean_size / max(part.size, 1)) for part in parts]
    labels = [
        np.array([*(numbers[label_key(name)] for name in part.names), -1], np.int16)[part.labels]
        for part in parts
    ]
    samples = [np.full(len(each), number, np.int32) for number, each in enumerate(labels)]
    values = parts[0].values if len(parts) == 1 else np.hstack([part.values for part in parts])
    order = np.random.default_rng(seed).permutation(values.shape[1])
    return Pool(
        values.take(order, axis=1),
        np.concatenate(weights)[order],
        np.concatenate(labels)[order],
        np.concatenate(samples)[order],
    )
