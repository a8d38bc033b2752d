"""A sample's rows of `populations.csv`, with the flags of its gates and of the sample itself."""

from collections.abc import Iterable, Iterator, Sequence

from gatewright.gates.frequency import Frequency
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.strategy import ROOT, Population
from gatewright.quality.findings import Finding

EMPTY_PARENT = "empty parent"
NO_EVENTS = "no events"
SAMPLE_FLAG = "sample: "
# In a sample that fails a check, a gate can fit its plot perfectly and still count the wrong cells.
MAX_FLAGGED_CONFIDENCE = 0.5


def frequency_rows(
    name: str, gated: GatedSample, populations: Iterable[Population], findings: Sequence[Finding]
) -> Iterator[Frequency]:
    sample_flags = [SAMPLE_FLAG + each.check for each in findings]
    for population in populations:
        if placed := gated.gates.get(population.path):
            count, parent = gated.counts[population.path], gated.counts[population.parent]
            empty_flags = () if count else (NO_EVENTS if parent else EMPTY_PARENT,)
            yield Frequency(
                name,
                population.path,
                count,
                parent,
                _percent(count, parent),
                _percent(count, gated.counts[ROOT]),
                "; ".join((*empty_flags, *placed.flags, *sample_flags)),
                placed.origin,
                _capped(placed.confidence) if findings else placed.confidence,
                placed.stored_count,
            )


def _capped(confidence: float | None) -> float | None:
    return None if confidence is None else min(confidence, MAX_FLAGGED_CONFIDENCE)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
