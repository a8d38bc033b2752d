"""Faults of an acquisition: its size, its steadiness, and the instrument's settings."""

from collections.abc import Iterator

import numpy as np

from gatewright.data.scales import is_marker_channel
from gatewright.data.wording import counted
from gatewright.quality.findings import Finding
from gatewright.quality.outliers import Peers

# Events. With fewer, a population of 2% is known only to a fifth of its size.
MIN_EVENTS = 500
# Times fewer events than is usual.
_FEWER = 10
# Shares of the events or of the time. A briefer fault hardly moves a percentage.
_UNSTEADY_SHARE = 0.03
_ODD_RATE_SHARE = 0.05
# Share of the cells at a marker's limit, and of all events at the limit of scatter. Large cells
# and clumps often run off the scatter scale by design, so there it is judged against the others.
_PILED_CELLS = 0.02
_PILED_EVENTS = 0.15
# Share of the usual voltage. A photomultiplier's gain goes with about its seventh power, so this
# changes the signal by a quarter.
_VOLTAGE_CHANGE = 0.03
# Share of the samples. A setting is usual only if most samples have it.
MOST = 0.5


def too_few_events(peers: Peers) -> Iterator[tuple[str, Finding]]:
    for column in peers.columns(lambda each: [("", each.events)]):
        events = np.array(column.values)
        usual = float(column.usual(events))
        fewer = column.stand_above(-np.log1p(events), np.log(_FEWER), MOST)
        for name, row in column.samples(fewer | (events < MIN_EVENTS)):
            others = f", where {usual:,.0f} is usual" if usual > 2 * events[row] else ""
            reason = f"It has only {counted(int(events[row]), 'event')}{others}."
            yield name, Finding("too few events", reason)


def unsteady(peers: Peers) -> Iterator[tuple[str, Finding]]:
    for name, each in peers.samples.items():
        if each.unsteady_share >= _UNSTEADY_SHARE:
            reason = (
                f"The signal was unsteady for {each.unsteady_share:.0%} of the events, most of all "
                f"on {each.unsteady_channel}."
            )
            yield name, Finding("unsteady signal", reason, (each.unsteady_channel,))
        if each.odd_rate_share >= _ODD_RATE_SHARE:
            reason = (
                "Events came at under half or over twice their usual rate for "
                f"{each.odd_rate_share:.0%} of the acquisition."
            )
            yield name, Finding("unsteady rate", reason)


def piled_at_limit(peers: Peers) -> Iterator[tuple[str, Finding]]:
    labels = dict.fromkeys(label for each in peers.samples.values() for label in each.piled)
    for column in peers.columns(lambda each: ((n, each.piled.get(n, 0.0)) for n in labels)):
        shares, is_marker = np.array(column.values), is_marker_channel(column.label)
        if is_marker:
            piled = shares >= _PILED_CELLS
        else:
            piled = column.stand_above(shares, _PILED_EVENTS, MOST)
        for name, row in column.samples(piled):
            reason = (
                f"{shares[row]:.0%} of the {'cells' if is_marker else 'events'} are at the upper "
                f"limit of {column.label}."
            )
            yield name, Finding("events at a detector's limit", reason, (column.label,))


def changed_voltages(peers: Peers) -> Iterator[tuple[str, Finding]]:
    for column in peers.columns(lambda each: each.voltages.items()):
        volts = np.array(column.values)
        usual = column.usual(volts)
        for name, row in column.samples(column.stand_apart(np.log(volts), _VOLTAGE_CHANGE, MOST)):
            reason = f"{column.label} was at {volts[row]:g}, where {usual:g} is usual."
            yield name, Finding("changed voltages", reason, (column.label,))
