"""Faults of compensation: in the matrix, and in what it leaves of the spillover."""

from collections.abc import Iterator

import numpy as np

from gatewright.quality.acquisition import MOST
from gatewright.quality.findings import Finding
from gatewright.quality.measurements import Leak, Measurements
from gatewright.quality.outliers import Peers

# What is subtracted from one detector, summed over the others. New controls change it by less.
_MATRIX_CHANGE = 0.1
# Standard deviations below zero. No stain is darker than none.
_OVERCOMPENSATED = 2.0
# Correlation in the brightest cells. Markers that are expressed together rarely reach it.
_IN_PROPORTION = 0.9
# By how much a correlation or depth must differ from the other samples' to count on that ground.
_CORRELATION_CHANGE = 0.6
_DEPTH_CHANGE = 1.2


def total_spillover(measured: Measurements) -> float | None:
    """All that the sample's matrix subtracts. None where no matrix could apply."""
    known = [each.spillover for each in measured.markers.values() if each.spillover is not None]
    return sum(known) if known else None


def missing_matrix(peers: Peers) -> Iterator[tuple[str, Finding]]:
    """Some instruments compensate as they record, so having no matrix is no fault by itself."""
    others_have = any(map(total_spillover, peers.everyone))
    for name, each in peers.samples.items():
        if total_spillover(each) != 0:
            continue
        leak = max(each.leaks, key=lambda leak: leak.correlation, default=None)
        channels = (leak.source, leak.target) if leak else ()
        if others_have:
            evidence = "and other samples are compensated"
        elif leak and leak.correlation >= _IN_PROPORTION:
            evidence = f"and {leak.target} rises in proportion to {leak.source}"
        else:
            continue
        reason = f"It has no spillover matrix, or one that changes nothing, {evidence}."
        yield name, Finding("no matrix", reason, channels)


def unusual_matrix(peers: Peers) -> Iterator[tuple[str, Finding]]:
    def spillovers(measured: Measurements) -> Iterator[tuple[str, float]]:
        for label, levels in measured.markers.items() if total_spillover(measured) else ():
            if levels.spillover is not None:
                yield label, levels.spillover

    for column in peers.columns(spillovers):
        sums = np.array(column.values)
        usual = column.usual(sums)
        for name, row in column.samples(column.stand_apart(sums, _MATRIX_CHANGE, MOST)):
            reason = (
                f"The matrix subtracts {sums[row]:.0%} of other detectors from {column.label}, "
                f"where {usual:.0%} is usual."
            )
            yield name, Finding("unusual matrix", reason, (column.label,))


def miscompensated(peers: Peers) -> Iterator[tuple[str, Finding]]:
    """Two markers may rise together in life, so that is a fault only if other samples differ."""
    pairs = dict.fromkeys((e.source, e.target) for m in peers.samples.values() for e in m.leaks)

    def leaks(measured: Measurements) -> Iterator[tuple[str, Leak]]:
        own = {(each.source, each.target): each for each in measured.leaks}
        for number, pair in enumerate(pairs):
            if pair[0] in measured.markers and pair[1] in measured.markers:
                yield str(number), own.get(pair) or Leak(*pair, 0, 0)

    for column in peers.columns(leaks):
        source, target = pair = column.values[0].source, column.values[0].target
        correlations, depths = np.array([(e.correlation, e.depth) for e in column.values]).T.clip(0)
        deeper = column.stand_above(depths, _DEPTH_CHANGE, MOST)
        for name, _ in column.samples(deeper | (depths >= _OVERCOMPENSATED)):
            reason = f"Cells that are bright for {source} are pushed below zero in {target}."
            yield name, Finding("overcompensated", reason, pair)
        closer = column.stand_above(correlations, _CORRELATION_CHANGE, MOST)
        for name, _ in column.samples(closer & (correlations >= _IN_PROPORTION)):
            if not total_spillover(peers.samples[name]):  # `missing_matrix` names the cause.
                continue
            reason = f"{source} and {target} rise in proportion, unlike in the other samples."
            yield name, Finding("undercompensated", reason, pair)
