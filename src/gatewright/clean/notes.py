"""What a user should hear about clean-up gates."""

from collections.abc import Iterator
from dataclasses import replace

from gatewright.clean.stable_gate import SKIPPED
from gatewright.data.matrices import takes_compensation
from gatewright.data.panel import is_mass
from gatewright.data.sample import Sample
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating


def with_flag_notes(gating: Gating) -> Gating:
    """With notes on which clean-up gates were skipped or are doubtful, in which samples."""
    return replace(gating, notes=(*gating.notes, *_flag_notes(gating)))


def matrix_notes(gating: Gating) -> Iterator[str]:
    """The sample checks find a file that lacks its peers' matrix, but not a study without any."""
    measured = filter(None, (each.measurements for each in gating.samples.values()))
    if any(levels.spillover for each in measured for levels in each.markers.values()):
        return
    names = [name for name in gating.samples if name in gating.cohort]
    if names and all(gating.cohort.attempt(_lacks_matrix, name) is True for name in names):
        yield (
            "No file has a spillover matrix, so markers are shown as they were recorded. Unless "
            "they are compensated or unmixed already, give a matrix with "
            "`read_cohort(compensation=...)`."
        )


def _lacks_matrix(sample: Sample) -> bool:
    dyes = [c for c in sample.channels if takes_compensation(c) and c.compensated is False]
    return len(dyes) > 1 and not (sample.spillover or sample.spillover_fault or is_mass(sample))


def _flag_notes(gating: Gating) -> Iterator[str]:
    samples: dict[tuple[str, str], list[str]] = {}
    for name, gated in gating.samples.items():
        for path, placed in gated.gates.items():
            for flag in placed.flags if placed.origin == "found" else ():
                samples.setdefault((gating.strategy[path].name, flag), []).append(name)
    for (step, flag), names in samples.items():
        if flag.startswith(SKIPPED):
            reason = flag.removeprefix(SKIPPED)
            yield f"Skipped '{step}' in {some_of(names)}, where it keeps every event: {reason}."
        else:
            yield f"Check '{step}' in {some_of(names)}: {flag}."
