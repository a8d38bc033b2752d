"""What was done in review, as a gating's history holds it."""

from dataclasses import dataclass

from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.strategy import child_path


@dataclass(frozen=True)
class Change:
    """One gate before and after a step of review."""

    sample: str
    name: str
    parent: str
    before: PlacedGate | None
    after: PlacedGate | None

    @property
    def path(self) -> str:
        return child_path(self.parent, self.name)


@dataclass(frozen=True)
class Step:
    """One action in review. Its `time` identifies it, and `undoes` is an earlier step's."""

    time: str
    action: str
    changes: tuple[Change, ...] = ()
    undoes: str | None = None
