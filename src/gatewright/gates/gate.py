"""A gate: a shape on axes, or a combination of other populations."""

from dataclasses import dataclass
from typing import Literal

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.gates.shapes import Shape


@dataclass(frozen=True)
class Boolean:
    """Events in all or any of the `operands`, or outside the `complements`, by their paths.

    NOT is either operator with a single complement.
    """

    operator: Literal["and", "or"]
    operands: tuple[str, ...] = ()
    complements: tuple[str, ...] = ()
    kind: Literal["boolean"] = "boolean"

    def __post_init__(self) -> None:
        if not self.operands + self.complements:
            raise InputError("A Boolean gate needs at least one population to combine.")

    @property
    def dimensions(self) -> int:
        return 0


@dataclass(frozen=True)
class Gate:
    """Selects those of its parent's events that are in `shape`, or outside it if `inverted`."""

    shape: Shape | Boolean
    axes: tuple[Axis, ...] = ()
    inverted: bool = False

    def __post_init__(self) -> None:
        if len(self.axes) != self.shape.dimensions:
            raise InputError(
                f"This {self.shape.kind} needs {self.shape.dimensions} axes, not {len(self.axes)}."
            )

    @property
    def geometry(self) -> Shape:
        """The shape of a gate that is not Boolean."""
        if isinstance(self.shape, Boolean):
            raise InputError("A Boolean gate has no geometry.")
        return self.shape

    @property
    def operands(self) -> tuple[str, ...]:
        """The populations, beside the parent, that must be gated first."""
        shape = self.shape
        return shape.operands + shape.complements if isinstance(shape, Boolean) else ()
