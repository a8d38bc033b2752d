"""What a step did to its gates, in sentences."""

from collections.abc import Sequence

import numpy as np

from gatewright.data.wording import counted
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Polygon
from gatewright.gates.steps import Change
from gatewright.review.shape_messages import shape_message

# Gates that are described under one step, since a step can change every sample.
_MAX_DESCRIBED = 6
# Display units. Anything less is rounding.
_NO_MOVE = 1e-9


def describe_changes(changes: Sequence[Change]) -> list[str]:
    """A sentence for each of the first few gates whose shape was changed."""
    moved = [
        (each, each.before.gate, each.after.gate)
        for each in changes
        if each.before and each.after and each.before.gate != each.after.gate
    ]
    sentences = [
        f"{each.name} on {each.sample} {_what_happened(before, after)}."
        for each, before, after in moved[:_MAX_DESCRIBED]
    ]
    if others := len(moved) - len(sentences):
        sentences.append(f"{counted(others, 'other gate')} changed too.")
    return sentences


def _what_happened(before: Gate, after: Gate) -> str:
    if not after.axes or before.axes != after.axes or before.shape.kind != after.shape.kind:
        return f"was replaced by another {after.shape.kind}"
    old, new = (np.array(shape_message(g.geometry)["points"], float) for g in (before, after))
    if len(old) != len(new):
        return f"went from {len(old)} vertices to {len(new)}"
    moves = np.ma.masked_invalid(new - old)
    if (np.ma.filled(np.ma.ptp(moves, axis=0), 0) < _NO_MOVE).all():
        shifts = zip(after.axes, np.ma.filled(moves.mean(axis=0), 0), strict=False)
        ways = [
            f"{'higher' if shift > 0 else 'lower'} {axis.label}"
            for axis, shift in shifts
            if abs(shift) > _NO_MOVE
        ]
        if ways:
            return f"was moved to {' and '.join(ways)}"
    if isinstance(after.shape, Polygon):
        moved = (np.abs(moves) > _NO_MOVE).any(axis=1).sum()
        return f"had {moved} of its {len(new)} vertices moved"
    return "was resized"
