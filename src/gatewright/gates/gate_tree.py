"""A tree with one gate per population."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, is_time
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.matrices import NO_MATRIX, UNKNOWN_COMPENSATION, matrix_doubt
from gatewright.data.positions import missing_channel
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.data.transforms import Linear, Symmetric
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.membership import Membership
from gatewright.gates.reprojection import reproject
from gatewright.gates.shapes import Quadrant, Rectangle
from gatewright.gates.strategy import Population, Strategy

TIME_IN_TICKS = "file's $TIMESTEP is no positive number, time taken as stored"


@dataclass(frozen=True, eq=False)
class GateTree:
    """A tree of populations with a gate for each.

    Attributes
    ----------
    gates
        By population path.
    skipped
        For each population that was left out, the reason.
    unchecked
        Gates that are there only to lead to others, and must not be learned from.
    """

    strategy: Strategy
    gates: Mapping[str, PlacedGate]
    skipped: Mapping[str, str] = field(default_factory=dict)
    unchecked: frozenset[str] = frozenset()

    @classmethod
    def of(cls, entries: Iterable[tuple[Population, PlacedGate | str]]) -> "GateTree":
        """Build a tree. A reason in place of a gate skips the population and those below it."""
        entries = list(entries)
        gates = {place.path: each for place, each in entries if isinstance(each, PlacedGate)}
        strategy = Strategy(
            Population.gated_by(each.gate, place.name, place.parent)
            if isinstance(each, PlacedGate)
            else place
            for place, each in entries
        )
        lost = strategy.with_dependents({p.path: why for p, why in entries if isinstance(why, str)})
        kept = Strategy(each for each in strategy if each.path not in lost) if lost else strategy
        return cls(kept, {each.path: gates[each.path] for each in kept}, lost)

    @classmethod
    def within(cls, strategy: Strategy, gated: GatedSample) -> "GateTree":
        """The part of a cohort's tree that one sample has."""
        tree = cls.of(
            (each, gated.gates[each.path]) for each in strategy if each.path in gated.gates
        )
        return replace(tree, skipped=gated.skipped)

    def membership(self, sample: Sample, part: Strategy | None = None) -> Membership:
        """Apply the gates, or those of the populations in `part`, to a sample."""
        tree = self.strategy
        wanted = (
            tree
            if part is None
            else tree.leading_to(p.path for p in tree if p.path in part.by_path)
        )
        gates = {each.path: self.gates[each.path].gate for each in wanted}
        return Membership.under(gates, wanted, sample)

    def without_missing_channels(self, sample: Sample) -> "GateTree":
        """The branches that the sample has the channels for. The others are `skipped`."""
        missing = missing_branches(self.strategy, sample, lambda axis: axis)
        if not missing:
            return self
        gates = {path: placed for path, placed in self.gates.items() if path not in missing}
        return GateTree(self.strategy.without(missing), gates, {**self.skipped, **missing})

    def resolved_for(self, sample: Sample) -> "GateTree":
        """The tree with the sample's own channel names and compensation, flagged where in doubt."""

        @cache
        def own(axis: Axis) -> Axis:
            with contextlib.suppress(InputError):  # Raised later, if the axis is used.
                return resolve_axis(sample, axis)
            return axis

        @cache
        def doubt(axis: Axis) -> str:
            with contextlib.suppress(InputError):
                return matrix_doubt(sample, axis)
            return ""

        def resolve_gate(placed: PlacedGate) -> PlacedGate:
            gate = replace(placed.gate, axes=tuple(map(own, placed.gate.axes)))
            # Compensation flags describe the sample that the gate came from, so work them out anew.
            flags = tuple(f for f in placed.flags if f not in (NO_MATRIX, UNKNOWN_COMPENSATION))
            flags += tuple(filter(None, dict.fromkeys(map(doubt, gate.axes))))
            if _lacks_seconds(gate, sample) and TIME_IN_TICKS not in flags:
                flags += (TIME_IN_TICKS,)
            return replace(placed, gate=_on_usual_scales(gate, sample), flags=flags)

        tree = self.of((each, resolve_gate(self.gates[each.path])) for each in self.strategy)
        return replace(tree, skipped=self.skipped, unchecked=self.unchecked)


def missing_branches(
    strategy: Strategy, sample: Sample, resolve: Callable[[Axis], Axis]
) -> dict[str, str]:
    """The populations that need a channel which the sample lacks, by path, with the reason.

    Raises if that is all of them. `resolve` gives an axis as it applies to the sample.
    """

    @cache
    def reason(axis: Axis) -> str:
        try:
            return missing_channel(sample, [resolve(axis)])
        except MissingChannelError as error:
            return str(error)

    lacking = {p.path: why for p in strategy for why in map(reason, p.axes[::-1]) if why}
    missing = strategy.with_dependents(lacking)
    if missing and len(missing) == len(strategy):
        raise MissingChannelError(next(iter(lacking.values())))
    return missing


def _lacks_seconds(gate: Gate, sample: Sample) -> bool:
    """Whether a gate is on time in seconds, and the file's `$TIMESTEP` could not be used."""
    timed = any(is_time(axis.channel) and axis.gain is None for axis in gate.axes)
    if not timed or "$TIMESTEP" not in sample.keywords:
        return False
    with contextlib.suppress(ValueError):
        return not 0 < float(sample.keywords["$TIMESTEP"].replace(",", ".")) < math.inf
    return True


def _on_usual_scales(gate: Gate, sample: Sample) -> Gate:
    """Move a rectangle or quadrant from raw units to the channels' usual scales.

    It selects the same events on any scale, and is easier to view and to learn on these.
    """

    def scaled(axis: Axis) -> Axis:
        if axis == Axis(axis.channel, axis.marker, Linear(), axis.compensation, gain=axis.gain):
            with contextlib.suppress(InputError):
                scale = sample.channels[find_channel(sample, axis)].scale
                return replace(axis, transform=scale) if isinstance(scale, Symmetric) else axis
        return axis

    if not isinstance(gate.shape, Rectangle | Quadrant) or len(gate.axes) > 2:
        return gate
    axes = tuple(map(scaled, gate.axes))
    if axes == gate.axes:
        return gate
    return replace(gate, shape=reproject(gate.shape, gate.axes, axes, swap=False), axes=axes)
