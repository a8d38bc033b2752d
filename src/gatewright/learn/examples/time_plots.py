"""Taking time out of the examples, since one run's length and faults say nothing about the next."""

import itertools
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gatewright.clean.stable_gate import is_stable
from gatewright.data.arrays import Floats, Mask
from gatewright.data.channels import is_time
from gatewright.gates.gate import Boolean
from gatewright.gates.shapes import Rectangle, Shape
from gatewright.gates.strategy import Plot
from gatewright.learn.examples.collection import CollectedExamples
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.mixtures import with_mixture
from gatewright.learn.examples.sections import extent, section
from gatewright.learn.time_gates import TimeGate, time_axis

# Times the usual number of events between two members. Chance leaves no gap as long.
_MIN_GAP = 25
# A share of the run's events. A gate that misses less was meant to span the run.
_MAX_TRIMMED = 0.01
# A share of the shorter gate's time. Siblings that overlap less are windows, one after the other.
_MAX_WINDOW_OVERLAP = 0.5


def span_runs(
    found: CollectedExamples, locked: Collection[str], spanning: Collection[str] = ()
) -> CollectedExamples:
    """Turn each gate on time into a range on its other axis, and set aside the examples' cuts.

    A plot keeps its times if it is `locked`, or has windows and is not known to be `spanning`.
    """
    examples, time_gates, notes = dict(found.examples), {}, list(found.notes)
    fixed_axes, excluded = set(), _excluded(found)
    for plot, own in found.examples.items():
        if is_stable(found.strategy[plot.populations[0]]):
            continue
        time = time_axis(plot.axes)
        if time is None or set(plot.populations) <= set(locked):
            fixed_axes |= set(plot.axes)
            continue
        covered = [_covered(example, time) for example in own]
        if any(map(_has_windows, covered)) and not set(plot.populations) & set(spanning):
            fixed_axes |= set(plot.axes)
            notes.append(f"{_names(plot)} are windows in time, and keep the examples' times.")
            continue
        for k, path in enumerate(plot.populations):
            shares = {e.sample: c[k].mean() for e, c in zip(own, covered, strict=True) if e.events}
            cut = [name for name, share in shares.items() if share < 1 - _MAX_TRIMMED]
            is_fault = path in excluded and bool(cut) and np.median([shares[n] for n in cut]) < 0.5
            is_fault |= path in found.gates and found.gates[path].inverted and bool(cut)
            drawn = found.drawn_on_time.get(path, {})
            time_gates[path] = TimeGate(bool(is_fault), tuple(drawn[n] for n in cut if n in drawn))
            if cut:
                others = "it is empty" if is_fault else "it spans the whole run"
                notes.append(
                    f"'{path}' cuts the run of {', '.join(cut)}. In other samples {others}. "
                    "Predict with `clean=True` to cut their own faults, or lock it to keep the "
                    "times."
                )
        if len(plot.axes) == 1:
            del examples[plot]
        else:
            examples[plot] = [_on_other_axis(e, time, c) for e, c in zip(own, covered, strict=True)]
    # Only a gate that keeps its times needs a clock like the examples'.
    spreads = {a: s for a, s in found.spreads.items() if a in fixed_axes or not is_time(a.channel)}
    return replace(
        found, examples=examples, spreads=spreads, time_gates=time_gates, notes=tuple(notes)
    )


def _names(plot: Plot) -> str:
    return ", ".join(f"'{path}'" for path in plot.populations)


def _excluded(found: CollectedExamples) -> set[str]:
    """The populations that a Boolean gate takes away."""
    shapes = (gate.shape for gate in found.gates.values())
    return {path for each in shapes if isinstance(each, Boolean) for path in each.complements}


def _covered(example: Example, time: int) -> Mask:
    """Populations by events: whether the gate is open at the time of the event."""
    times = example.points[time]
    order = np.argsort(times, kind="stable")
    covered = np.ones(example.labels.shape, dtype=bool)
    for own, members, shape in zip(covered, example.labels, example.drawn_shapes, strict=True):
        if shape:
            start, end = extent(shape, time)
            own &= (times >= start) & (times <= end)
        # Labels, and a polygon with a notch, show a cut only as a stretch without members.
        if members.any() and not isinstance(shape, Rectangle):
            places = np.concatenate([[-1], np.flatnonzero(members[order]), [len(order)]])
            gaps = np.diff(places)
            for gap in np.flatnonzero(gaps > _MIN_GAP * max(np.median(gaps), 2)):
                own[order[places[gap] + 1 : places[gap + 1]]] = False
    return covered


def _has_windows(covered: Mask) -> bool:
    """Whether siblings take turns, as the baseline and the response of a kinetic assay do."""
    return any(
        (a & b).sum() < _MAX_WINDOW_OVERLAP * min(a.sum(), b.sum())
        for a, b in itertools.combinations(covered, 2)
    )


def _on_other_axis(example: Example, time: int, covered: Mask) -> Example:
    """The example without its time axis, and without the events that were cut for their time."""
    kept = covered[covered.any(axis=1)].all(axis=0)
    other, times = slice(1 - time, 2 - time), example.points[time, kept]
    shapes = [s and _usual_range(s, 1 - time, times) for s in example.drawn_shapes]
    flat = replace(
        example,
        points=example.points[other, kept],
        weights=example.weights[kept],
        labels=example.labels[:, kept],
        drawn_shapes=tuple(shapes),
        ungated=None if example.ungated is None else example.ungated[other],
        places=None,
        mixture=None,
    )
    return with_mixture(flat, {}) if example.mixture else flat


def _usual_range(shape: Shape, axis: int, times: Floats) -> Rectangle:
    """A slanted edge follows the drift of one run, so its median is taken."""
    low, high = section(shape, axis, times)
    hits = ~np.isnan(low)
    ends = (np.median(low[hits]), np.median(high[hits])) if hits.any() else extent(shape, axis)
    return Rectangle((float(ends[0]),), (float(ends[1]),))
