"""A simulated sample with a fault of acquisition in it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gatewright.data.channels import is_time
from gatewright.data.sample import ArrayStore, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.simulate.cohorts import AssayKind, simulate_cohort, write_and_reopen

# Shares of the events at which the clog starts and clears.
_CLOG = (0.45, 0.6)
# During a clog, events come this many times more slowly, with this share of their signal.
_SLOWER = 3
_DIMMER = 0.3


def with_clog(sample: Sample) -> Sample:
    """A copy in which the flow slows and every marker dims for a while."""
    values = sample.to_numpy(raw=True)
    clog = slice(*(int(share * len(sample)) for share in _CLOG))
    for column, channel in zip(values.T, sample.channels, strict=True):
        if is_time(channel.name):
            waits = np.diff(column, prepend=0)
            waits[clog] *= _SLOWER
            column[:] = waits.cumsum()
        elif is_marker_channel(channel.name):
            column[clog] *= _DIMMER
    return replace(sample, store=ArrayStore(list(values.T.astype(np.float32))), path=None)


def write_clogged_sample(kind: AssayKind, events: int, path: Path) -> Sample:
    """Simulate a donor that the default cohort lacks, and write it with a clog as an FCS file."""
    (sound,) = simulate_cohort(kind, samples=1, events=events, seed=1).cohort.values()
    return write_and_reopen(with_clog(replace(sound, name=path.stem)), path)
