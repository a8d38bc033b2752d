"""A gate: a shape on axes, or a combination of other populations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gatewright.data.arrays import freeze_fields
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.reprs import short_repr
from gatewright.gates.shapes import Shape


@dataclass(frozen=True)
class Boolean:
    """A gate that combines other populations with AND, OR and NOT.

    Attributes
    ----------
    operator
        `"and"` keeps the events that meet every term, and `"or"` those that meet any.
    operands
        Paths of populations. An event meets such a term if it is inside the population.
    complements
        Paths of populations. An event meets such a term if it is outside the population. A plain
        NOT is either operator with a single complement.
    kind
        The shape's name in stored files.

    Examples
    --------
    >>> gw.Boolean("and", operands=("CD3",), complements=("CD3/CD4",)).operator
    'and'
    """

    operator: Literal["and", "or"]
    operands: tuple[str, ...] = ()
    complements: tuple[str, ...] = ()
    kind: Literal["boolean"] = "boolean"

    __repr__ = short_repr

    def __post_init__(self) -> None:
        freeze_fields(self, "operands", "complements")
        if self.operator not in ("and", "or"):
            raise InputError(
                "A Boolean gate's operator is 'and' or 'or'. For NOT, use complements."
            )
        if not self.operands + self.complements:
            raise InputError("A Boolean gate needs at least one population to combine.")

    @property
    def dimensions(self) -> int:
        return 0


@dataclass(frozen=True)
class Gate:
    """A shape on axes, which selects some of its parent's events.

    Attributes
    ----------
    shape
        A `Polygon`, `Rectangle`, `Quadrant` or `Ellipse` in display units, or a `Boolean`.
    axes
        One for each dimension of the shape. A `Boolean` has none.
    inverted
        Whether the gate selects the events outside the shape.

    Examples
    --------
    >>> gate = gw.Gate(gw.Rectangle((100.0,), (500.0,)), (gw.Axis("FSC-A"),))
    >>> gate.axes[0].channel
    'FSC-A'
    """

    shape: Shape | Boolean
    axes: tuple[Axis, ...] = ()
    inverted: bool = False

    def __repr__(self) -> str:
        on = f" on {' x '.join(axis.label for axis in self.axes)}" if self.axes else ""
        return f"<Gate: {'outside ' if self.inverted else ''}{self.shape!r}{on}>"

    def __post_init__(self) -> None:
        freeze_fields(self, "axes")
        has_axes = type(self.axes) is tuple and all(isinstance(each, Axis) for each in self.axes)
        if not (has_axes and isinstance(self.shape, Shape | Boolean)):
            raise InputError(
                "A Gate is a shape and a list of `gw.Axis`. To type gates by marker name and in "
                "instrument units, use `gw.Tree`."
            )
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
        """The populations, other than the parent, that must be gated first."""
        shape = self.shape
        return shape.operands + shape.complements if isinstance(shape, Boolean) else ()

    def with_operands_at(self, paths: Mapping[str, str]) -> "Gate":
        """The same gate, but that a Boolean names its populations by their new paths."""
        if not isinstance(shape := self.shape, Boolean):
            return self
        inside, outside = (
            tuple(paths[p] for p in ps) for ps in (shape.operands, shape.complements)
        )
        return replace(self, shape=Boolean(shape.operator, inside, outside))
