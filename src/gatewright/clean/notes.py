"""What a user should hear about clean-up gates."""

from collections.abc import Iterator
from dataclasses import replace

from gatewright.clean.stable_gate import SKIPPED
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating


def with_flag_notes(gating: Gating) -> Gating:
    """With notes on which clean-up gates were skipped or are doubtful, in which samples."""
    return replace(gating, notes=(*gating.notes, *_flag_notes(gating)))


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
