"""The order in which a sample's events were acquired, and when."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.channels import is_time
from gatewright.data.sample import Sample

# Steps back per event. With more, the events were shuffled, and the clock did not start again.
_MAX_RESTARTS = 0.002
# Share of the clock's range. A shorter step back is jitter between the instrument's buffers.
_RESTART_DROP = 0.2


@dataclass(frozen=True, eq=False)
class Clock:
    """A sample's events in the order of acquisition.

    Attributes
    ----------
    kind
        `running`; `restarts` if it wraps or files were joined, so that a time recurs; `stopped`
        if it shows one time throughout; `damaged` if an event has no time; or `absent`.
    channel
        The index of the time channel, if there is one.
    order
        Each event's place in the file, from the first acquired to the last.
    times
        The time channel in that order. Zeros if there is none.
    is_shuffled
        Whether that order differs from the file's.
    """

    kind: Literal["running", "restarts", "stopped", "damaged", "absent"]
    channel: int | None
    order: Indices
    times: Floats
    is_shuffled: bool = False

    @property
    def elapsed(self) -> Floats:
        """Time since the first event, going on through each restart."""
        return self.elapsed_at(slice(None))

    def elapsed_at(self, places: slice | Indices) -> Floats:
        """`elapsed` at some places in the order of acquisition."""
        if self.kind != "restarts":
            return self.times[places] - self.times[:1]
        return np.diff(self.times, prepend=self.times[0]).clip(0).cumsum()[places]


def read_clock(sample: Sample) -> Clock:
    """Sort by time, unless the clock is of no use or restarts: then the file's order is right."""
    order = np.arange(len(sample), dtype=np.uint32)
    named = [index for index, channel in enumerate(sample.channels) if is_time(channel.name)]
    times = sample.values(named[0]) if named else np.zeros(len(sample))
    if not named or not len(times) or not np.isfinite(span := np.ptp(times)):
        return Clock(
            "damaged" if named and len(times) else "absent", None, order, np.zeros(len(sample))
        )
    if span == 0:
        return Clock("stopped", named[0], order, times)
    back = np.flatnonzero(times[1:] < times[:-1])
    if not len(back):
        return Clock("running", named[0], order, times)
    drop = (times[back] - times[back + 1]).max()
    is_ordered = len(back) <= max(_MAX_RESTARTS * len(times), 1) and (times[1:] > times[:-1]).any()
    if is_ordered and drop > _RESTART_DROP * span:
        return Clock("restarts", named[0], order, times)
    order = np.argsort(times, kind="stable").astype(np.uint32)
    return Clock("running", named[0], order, times[order], is_shuffled=True)
