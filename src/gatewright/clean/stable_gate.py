"""A sample's steady stretches as a gate on time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gatewright.clean.stability import MIN_EVENTS, Stability, find_stability, runs_of
from gatewright.clean.steps import clear_of
from gatewright.data.arrays import Floats, Indices
from gatewright.data.channels import is_time
from gatewright.data.panel import axes_and_ends, event_length, scatter
from gatewright.data.sample import ALL_EVENTS, Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.transforms import Linear
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.shapes import Polygon, Rectangle
from gatewright.gates.strategy import ROOT, Population

STABLE = "Stable"
SKIPPED = "skipped, so it keeps every event: "
CLOCK_RESTARTS = "the clock starts again, so steady events at the times of a fault are lost too"
MOSTLY_UNSTEADY = "the signal was unsteady for most of the acquisition"
_NO_CLOCK = {
    "damaged": "some of the file's times are missing or not numbers",
    "absent": "the file has no time channel",
    "stopped": "the file's clock does not move",
}
# Share of a tick's events. A gate cannot split a tick, and damage costs more than lost events.
_MAX_DAMAGE = 0.1


def is_stable(population: Population) -> bool:
    """Whether a population is the steady stretches, which no other sample says anything about.

    On a file without a clock it is a range on another channel, which keeps every event.
    """
    axes = population.axes
    on_time = len(axes) == 1 or (len(axes) == 2 and is_time(axes[0].channel))
    return population.name == STABLE and population.parent == ROOT and on_time


class Stable(NamedTuple):
    """A sample's gate, and the start and stop of each run of the file that it keeps, if known."""

    placed: PlacedGate
    runs: Indices | None = None


def stable_gate(sample: Sample) -> PlacedGate:
    """A polygon on time and one other channel: a comb, with a tooth for each steady stretch."""
    return find_stable(sample).placed


def find_stable(sample: Sample) -> Stable:
    stability = find_stability(sample)
    clock = stability.clock
    if clock.channel is None or clock.kind in _NO_CLOCK:
        return Stable(open_gate(sample, _NO_CLOCK[clock.kind]))
    first, last = float(clock.times.min()), float(clock.times.max())
    # A time channel's own range may be a thousand times the acquisition's.
    scale = Linear(first if abs(first) > last - first else min(first, 0), last)
    time = replace(default_axis(sample, clock.channel), transform=scale, compensation=None)
    (other,), ends = axes_and_ends(sample, shown := _shown_channel(sample))
    places, spans = _steady_times(stability)
    if not len(spans):
        return Stable(open_gate(sample, "the file's clock is too coarse to leave out its faults"))
    spans = scale.forward(spans).clip(*clear_of(scale.forward([first, last])))
    flags = []
    if stability.traces is None:
        flags.append(f"{SKIPPED}it needs {MIN_EVENTS} events and a detector")
    if clock.kind == "restarts" and stability.faults:
        flags.append(CLOCK_RESTARTS)
    if stability.unsteady_share > 0.5:
        flags.append(MOSTLY_UNSTEADY)
    gate = Gate(_comb(spans, ends[:, 0]), (time, other))
    # An event without a value on the other axis is for the gate to refuse.
    is_plain = not other.compensation and np.isfinite(sample.store.column(shown, ALL_EVENTS)).all()
    in_order = clock.kind == "running" and not clock.is_shuffled
    runs = places if is_plain and in_order else None
    return Stable(PlacedGate(gate, "found", flags=tuple(flags)), runs)


def open_gate(sample: Sample, reason: str) -> PlacedGate:
    """A gate that keeps every event, so that the populations below have their usual paths."""
    axes, ends = axes_and_ends(sample, _shown_channel(sample))
    shape = Rectangle((float(clear_of(ends)[0, 0]),), (np.inf,))
    return PlacedGate(Gate(shape, axes), "found", flags=(SKIPPED + reason,))


def _shown_channel(sample: Sample) -> int:
    untimed = (i for i, channel in enumerate(sample.channels) if not is_time(channel.name))
    # An area can be far below zero, and the gate would have to reach there.
    choices = scatter(sample, "forward", "height", "any", "area"), event_length(sample), *untimed
    return next((each for each in choices if each is not None), 0)


def _steady_times(stability: Stability) -> tuple[Indices, Floats]:
    """Each stretch's start and end, as places in order of time, and as times.

    The times lie between ticks, so that rounding moves no event.
    """
    clock = stability.clock
    times, faults = clock.times, [(each.start, each.stop) for each in stability.faults]
    if clock.kind == "restarts":
        during = (clock.times[start:stop] for start, stop in faults)
        laps = (
            lap for own in during for lap in np.split(own, np.flatnonzero(np.diff(own) < 0) + 1)
        )
        times = np.sort(times)
        faults = [(_tick(times, lap[0]).start, _tick(times, lap[-1]).stop) for lap in laps]
    steady = np.ones(len(times), dtype=bool)
    for start, stop in faults:
        steady[start:stop] = False
    for tick in (_tick(times, times[end]) for start, stop in faults for end in (start, stop - 1)):
        steady[tick] = steady[tick].mean() >= 1 - _MAX_DAMAGE
    places = np.array(runs_of(steady), dtype=int).reshape(-1, 2)
    between = (times[places - 1] + times[places % len(times)]) / 2
    open_ended = np.where(places == 0, -np.inf, np.where(places == len(times), np.inf, between))
    return places, open_ended


def _tick(times: Floats, time: float) -> slice:
    """The events that show this time."""
    return slice(int(times.searchsorted(time)), int(times.searchsorted(time, "right")))


def _comb(spans: Floats, ends: Floats) -> Polygon:
    """The teeth reach above every event, and the back that joins them lies below every event."""
    gap, top = clear_of(ends)
    back = 2 * gap - ends[0]
    teeth = [each for a, b in spans for each in ((a, gap), (a, top), (b, top), (b, gap))]
    return Polygon.through([(spans[0, 0], back), *teeth[1:-1], (spans[-1, 1], back)])
