"""One sample's gates, with where they came from and what they count."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from gatewright.data.acquisition import Acquisition
from gatewright.data.axis import Axis, Compensation
from gatewright.data.compensation import Spillover
from gatewright.data.deferred import Deferring
from gatewright.data.sample_axes import matched_by_detector
from gatewright.gates.frequency import Origin
from gatewright.gates.gate import Gate
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT
from gatewright.quality.measurements import Measurements


@dataclass(frozen=True)
class PlacedGate(Deferring):
    """A gate on one sample.

    Attributes
    ----------
    origin
        Drawn in another program, traced around labelled events, predicted, found by the gate
        search or the clean-up, or edited or accepted in review.
    confidence
        From 0 to 1, where the method gives one.
    flags
        Plain reasons to look at the gate.
    stored_count
        The count that was saved with the gate by the program that drew it.
    original
        The gate that a review replaced, or that was replaced as a result of one. For a found gate
        that follows its sample's shift, the gate of the average sample.
    copied_from
        For an edited gate that is a copy, the sample that it was corrected on.
    """

    gate: Gate
    origin: Origin = "drawn"
    confidence: float | None = None
    flags: tuple[str, ...] = ()
    stored_count: int | None = None
    original: "PlacedGate | None" = None
    copied_from: str = ""

    @property
    def reviewed(self) -> bool:
        """Whether a person has edited or accepted the gate. No prediction replaces it then."""
        return self.origin in ("edited", "accepted")

    @property
    def unreviewed(self) -> "PlacedGate | None":
        """The gate as it would be without review. One that was drawn in review has none."""
        return self.original if self.reviewed else self

    @property
    def for_any_sample(self) -> "PlacedGate":
        """The gate alone, and without any shift that a search gave it."""
        placed = self.original if self.origin == "found" and self.original else self
        return PlacedGate(placed.gate, placed.origin)


class GatesOnDemand(Mapping[str, PlacedGate]):
    """A stored sample's gates, which are made when they are asked for."""

    __slots__ = ()

    @abstractmethod
    def axes(self) -> dict[str, tuple[Axis, ...]]:
        """Each gate's axes, without decoding its shape."""


@dataclass(frozen=True)
class GatedSample:
    """One sample's gates and counts, by population path. `counts[ROOT]` is all of its events.

    `skipped` says why a population, and so its branch, has no gate. `acquisition` identifies the
    events that were counted. `by_detector` has the markers that the file does not name, and that
    were taken to be on the gates' detectors. `measurements` are what the sample checks judge.
    """

    gates: Mapping[str, PlacedGate]
    counts: Mapping[str, int]
    skipped: Mapping[str, str] = field(default_factory=dict)
    acquisition: Acquisition = field(default_factory=Acquisition, compare=False, repr=False)
    by_detector: tuple[str, ...] = field(default=(), compare=False)
    measurements: Measurements | None = field(default=None, compare=False, repr=False)

    def __repr__(self) -> str:
        return f"<GatedSample: {len(self.gates)} gates, {self.counts.get(ROOT, 0):,} events>"

    @property
    def reviewed(self) -> bool:
        return any(placed.reviewed for placed in self.gates.values())

    @property
    def plain_gates(self) -> dict[str, Gate]:
        return {path: placed.gate for path, placed in self.gates.items()}

    @property
    def axes(self) -> dict[str, tuple[Axis, ...]]:
        """Each gate's axes."""
        if isinstance(self.gates, GatesOnDemand):
            return self.gates.axes()
        return {path: placed.gate.axes for path, placed in self.gates.items()}

    @property
    def compensation(self) -> Compensation:
        """The matrix that its gates use, or else the file's own."""
        axes = (axis for own in self.axes.values() for axis in own)
        return next((a.compensation for a in axes if isinstance(a.compensation, Spillover)), "file")

    @classmethod
    def from_membership(
        cls,
        gates: Mapping[str, PlacedGate],
        membership: Membership,
        skipped: Mapping[str, str] | None = None,
    ) -> "GatedSample":
        counts = {path: membership.count(path) for path in (ROOT, *gates)}
        sample = membership.sample
        axes = (axis for placed in gates.values() for axis in placed.gate.axes)
        assumed = dict.fromkeys(axis.marker for axis in matched_by_detector(sample, axes))
        return cls(gates, counts, skipped or {}, sample.acquisition, tuple(assumed))
