"""Drawing the pool of events that a search sees, so that time and memory stay bounded."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gatewright.data.arrays import Indices, Mask
from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.matrices import refuse_other_compensation
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.gate_set import GateSet
from gatewright.gates.labels import label_key
from gatewright.gates.unit_check import refuse_other_axis_units
from gatewright.search.problem import Pool, SearchStep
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
# Events that are tested against the gates at a time, to bound memory.
_BLOCK_EVENTS = 1 << 18


@dataclass(frozen=True, eq=False)
class Drawn:
    """A pool, its targets' names, and the reason for each sample that was left out."""

    pool: Pool
    names: list[str]
    failures: dict[str, str]


def draw_pool(
    cohort: Cohort,
    targets: Targets,
    axes: Sequence[Axis],
    folds: int,
    seed: int,
    progress: Progress,
    gates: Sequence[Sequence[SearchStep]] = (),
) -> Drawn:
    """Events from every sample. Those that nearly pass any series of `gates` are drawn densely.

    A rare target's gates are decided by the few events that look like it, and an even draw from
    millions would hold almost none of them.
    """

    def draw(sample: Sample) -> tuple[Pool, list[str]]:
        labelled = targets.mark(sample)
        try:
            own = [resolve_axis(sample, axis) for axis in axes]
        except InputError as error:
            raise InputError(f"{error} Or leave the marker out with --forbid.") from None
        refuse_other_axis_units(sample, own)
        if not isinstance(targets.source, GateSet):  # Gates say how each axis is compensated.
            refuse_other_compensation(sample, own)
        kinds = labelled.labels + np.int16(2)
        for start in range(0, len(kinds) if gates else 0, _BLOCK_EVENTS):
            block = slice(start, start + _BLOCK_EVENTS)
            near = _nearly_inside(gates, sample, own, labelled.events[block])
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
        return Pool(
            values, 1 / probabilities[kinds[kept]], labelled.labels[kept], kept
        ), labelled.names

    parts, failures = cohort.process(draw, "Reading", progress)
    if not parts:
        raise InputError("\n".join(failures.values()))
    spelled = {label_key(name): name for _, own in reversed(parts.values()) for name in own}
    names = list(dict.fromkeys(spelled[label_key(n)] for _, own in parts.values() for n in own))
    numbers = {label_key(name): number for number, name in enumerate(names)}
    pools = [
        replace(
            pool,
            labels=np.array([*(numbers[label_key(name)] for name in own), -1], np.int16)[
                pool.labels
            ],
        )
        for pool, own in parts.values()
    ]
    return Drawn(_merge_and_shuffle(pools, folds, seed), names, failures)


def _nearly_inside(
    gates: Sequence[Sequence[SearchStep]], sample: Sample, axes: Sequence[Axis], events: Indices
) -> Mask:
    """Whether each event fails at most one step of some series. A lone step must be passed."""
    rows = sorted({marker for steps in gates for step in steps for marker in step.pair})
    values = Positions(sample).read([axes[row] for row in rows], events, np.float32)
    near = np.zeros(values.shape[1], dtype=bool)
    for steps in gates:
        passed = sum(
            s.polygon.contains(values[[rows.index(m) for m in s.pair]]).view(np.int8) for s in steps
        )
        near |= passed >= max(len(steps) - 1, 1)
    return near


def _merge_and_shuffle(pools: Sequence[Pool], folds: int, seed: int) -> Pool:
    """Merge the samples' pools. Folds are whole samples, or for one sample stratified by target."""
    labels = np.concatenate([pool.labels for pool in pools])
    order = np.random.default_rng(seed).permutation(len(labels))
    labels = labels[order]
    parts: Indices = np.empty(len(order), np.int16)
    if len(pools) > 1:
        parts[:] = np.repeat(np.arange(len(pools)) % folds, [len(p.labels) for p in pools])[order]
    else:
        parts[np.argsort(labels, kind="stable")] = np.arange(len(order)) % folds
    values = pools[0].values if len(pools) == 1 else np.hstack([pool.values for pool in pools])
    weights = np.concatenate([pool.weights for pool in pools])
    return Pool(values.take(order, axis=1), weights[order], labels, parts, len(pools) > 1)
