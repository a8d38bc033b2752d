"""Gate geometry, in display units. Points come as an array of axes by events."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arrays import Floats, Indices, Mask, freeze_fields, kernel
from gatewright.data.errors import InputError
from gatewright.data.reprs import short_repr

# Far more than anyone draws. It bounds the work that a damaged file can cause.
MAX_VERTICES = 10_000
# Channels. Whole-number data can lie exactly between two channels. The small excess makes it round
# up despite floating-point error.
_HALF_CHANNEL = 0.5 + 1e-9
# Events that are tested against each edge in turn. They stay in the fastest cache.
_POLYGON_BLOCK = 1024


@dataclass(frozen=True)
class Rectangle:
    """A box with edges along the axes, or a range if there is one axis.

    Attributes
    ----------
    low
        The lower bound on each axis, in display units, inclusive. An open end is `-inf`.
    high
        The upper bound on each axis, exclusive. An open end is `inf`.
    kind
        The shape's name in stored files.

    Examples
    --------
    >>> import numpy as np
    >>> gw.Rectangle(low=(0.0,), high=(1.0,)).contains(np.array([[0.0, 0.5, 1.0]])).tolist()
    [True, True, False]
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    kind: Literal["rectangle"] = "rectangle"

    __repr__ = short_repr

    def __post_init__(self) -> None:
        freeze_fields(self, "low", "high")
        if not (bounds := number_rows((self.low, self.high))).size or np.isnan(bounds).any():
            raise InputError(
                "A rectangle needs a lower and an upper bound on each axis. An open end is inf."
            )

    @classmethod
    def between(cls, bounds: ArrayLike) -> "Rectangle":
        """The rectangle from an array of the lower and then the upper bounds."""
        low, high = np.asarray(bounds, dtype=float).tolist()
        return cls(tuple(low), tuple(high))

    @property
    def dimensions(self) -> int:
        return len(self.low)

    def contains(self, points: Floats) -> Mask:
        inside = np.ones(points.shape[1], dtype=bool)
        for values, low, high in zip(points, self.low, self.high, strict=True):
            if low > -math.inf:
                inside &= values >= low
            if high < math.inf:
                inside &= values < high
        return inside

    def outline(self, low: ArrayLike, high: ArrayLike) -> Floats:
        """The corners in two dimensions, with open ends drawn at `low` and `high`."""
        bounds = np.array([(*self.low, -math.inf)[:2], (*self.high, math.inf)[:2]])
        (left, bottom), (right, top) = np.where(
            np.isinf(bounds), np.clip(bounds, low, high), bounds
        )
        return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])


@dataclass(frozen=True)
class Quadrant:
    """One of the four regions that two dividers form. An event on a divider counts as above it.

    Attributes
    ----------
    crossing
        The x and y at which the dividers cross, in display units.
    above
        For x and for y, whether the region is above the divider.
    kind
        The shape's name in stored files.

    Examples
    --------
    >>> gw.Quadrant(crossing=(0.4, 0.6), above=(True, False)).rectangle.low
    (0.4, -inf)
    """

    crossing: tuple[float, float]
    above: tuple[bool, bool]
    kind: Literal["quadrant"] = "quadrant"

    __repr__ = short_repr

    def __post_init__(self) -> None:
        freeze_fields(self, "crossing", "above")
        sides = number_rows((self.crossing, self.above))
        if sides.shape != (2, 2) or not np.isfinite(sides).all():
            raise InputError("A quadrant's crossing must be finite, with a side for x and for y.")

    @property
    def dimensions(self) -> int:
        return 2

    @classmethod
    def like(cls, box: Rectangle) -> "Quadrant | None":
        """Convert a rectangle with one open end on each of two axes. Returns None for any other."""
        above = [math.isinf(end) for end in box.high]
        if len(above) != 2 or above != [math.isfinite(end) for end in box.low]:
            return None
        x, y = (box.low[axis] if above[axis] else box.high[axis] for axis in (0, 1))
        return cls((x, y), (above[0], above[1]))

    @property
    def rectangle(self) -> Rectangle:
        sides = list(zip(self.crossing, self.above, strict=True))
        return Rectangle(
            tuple(divider if above else -math.inf for divider, above in sides),
            tuple(math.inf if above else divider for divider, above in sides),
        )

    def contains(self, points: Floats) -> Mask:
        return self.rectangle.contains(points)

    def outline(self, low: ArrayLike, high: ArrayLike) -> Floats:
        return self.rectangle.outline(low, high)


@dataclass(frozen=True)
class Polygon:
    """A polygon with straight edges on the displayed axes. Its boundary is inside the gate.

    Attributes
    ----------
    vertices
        The x and y of 3 to 10,000 vertices, in display units. The polygon may be concave.
    grid
        If not 0, events and vertices are first rounded to this many channels on each axis, as
        FlowJo does.
    nearest
        For x and for y, whether to round to the nearest channel of the grid, or else down.
    kind
        The shape's name in stored files.

    Examples
    --------
    >>> import numpy as np
    >>> triangle = gw.Polygon(((0, 0), (1, 0), (0, 1)))
    >>> x, y = [0.2, 0.9], [0.2, 0.9]
    >>> triangle.contains(np.array([x, y])).tolist()
    [True, False]
    """

    vertices: tuple[tuple[float, float], ...]
    grid: int = 0
    nearest: tuple[bool, bool] = (False, False)
    kind: Literal["polygon"] = "polygon"

    __repr__ = short_repr

    def __post_init__(self) -> None:
        freeze_fields(self, "vertices")
        count, axes = (corners := number_rows(self.vertices)).shape
        if not 3 <= count <= MAX_VERTICES or axes != 2 or not np.isfinite(corners).all():
            raise InputError(f"A polygon needs 3 to {MAX_VERTICES:,} vertices, all finite.")

    @classmethod
    def through(
        cls, vertices: ArrayLike, grid: int = 0, nearest: tuple[bool, bool] = (False, False)
    ) -> "Polygon":
        """The polygon through an array of vertices by axes."""
        corners = tuple((x, y) for x, y in np.asarray(vertices, dtype=float).tolist())
        return cls(corners, grid, nearest)

    @property
    def exact(self) -> "Polygon":
        """The same vertices without a grid."""
        return Polygon(self.vertices)

    @property
    def channel_shift(self) -> Floats:
        """What is added on each axis, in channels, before rounding down."""
        return np.array(self.nearest) * _HALF_CHANNEL

    @property
    def dimensions(self) -> int:
        return 2

    def contains(self, points: Floats) -> Mask:
        vertices = np.array(self.vertices, dtype=np.float64)
        x, y = (np.ascontiguousarray(each, dtype=np.float64) for each in points)
        shift = self.channel_shift
        if self.grid:
            vertices = np.floor(vertices * self.grid + shift)
        inside, work = np.empty(len(x), dtype=bool), np.empty((2, _POLYGON_BLOCK))
        states = np.empty(_POLYGON_BLOCK, np.int64)
        _fill_inside(x, y, vertices, self.grid, shift, work[0], work[1], states, inside)
        return inside

    def outline(self, low: ArrayLike, high: ArrayLike) -> Floats:
        return np.array(self.vertices)


@dataclass(frozen=True)
class Ellipse:
    """The points within a Mahalanobis distance of 1 from a centre, on two or more axes.

    Attributes
    ----------
    centre
        In display units.
    covariance
        A square matrix, as rows. Its eigenvalues are the squares of the half axes.
    kind
        The shape's name in stored files.

    Examples
    --------
    >>> gw.Ellipse(centre=(0.5, 0.5), covariance=((0.04, 0), (0, 0.01))).dimensions
    2
    """

    centre: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    kind: Literal["ellipse"] = "ellipse"

    __repr__ = short_repr

    def __post_init__(self) -> None:
        freeze_fields(self, "centre", "covariance")
        numbers = number_rows((self.centre, *self.covariance))
        if (
            numbers.shape != (len(self.centre) + 1, len(self.centre))
            or len(self.centre) < 2
            or not np.isfinite(numbers).all()
            # On more axes, ISAC's own conformance case is not positive-definite.
            or (len(self.centre) == 2 and np.linalg.eigvalsh(self.covariance).min() <= 0)
            or np.linalg.det(self.covariance) == 0
        ):
            raise InputError("An ellipse needs a finite centre and a positive-definite covariance.")

    @property
    def dimensions(self) -> int:
        return len(self.centre)

    def contains(self, points: Floats) -> Mask:
        offsets = points - np.array(self.centre)[:, None]
        with np.errstate(invalid="ignore"):
            distances = np.einsum("ae,ae->e", np.linalg.inv(self.covariance) @ offsets, offsets)
        return np.less_equal(distances, 1)

    def outline(self, low: ArrayLike, high: ArrayLike) -> Floats:
        return self.boundary(64)

    def boundary(self, vertices: int) -> Floats:
        """Points around the ellipse, on its first two axes."""
        angles = np.linspace(0, 2 * math.pi, vertices, endpoint=False)
        variances, directions = np.linalg.eigh(np.array(self.covariance)[:2, :2])
        stretch = directions * np.sqrt(np.abs(variances))
        return np.column_stack([np.cos(angles), np.sin(angles)]) @ stretch.T + self.centre[:2]


Shape = Rectangle | Quadrant | Polygon | Ellipse


def number_rows(rows: object) -> Floats:
    """Rows as an array, which is empty unless they are numbers and of one length."""
    with suppress(TypeError, ValueError):
        if (numbers := np.array(rows, dtype=float)).ndim == 2:
            return numbers
    return np.empty((0, 0))


@kernel
def _fill_inside(
    x: Floats,
    y: Floats,
    vertices: Floats,
    grid: int,
    shift: Floats,
    xs: Floats,
    ys: Floats,
    states: Indices,
    inside: Mask,
) -> None:
    """The even-odd rule. Events are the inner loop, without branches, so that it vectorises.

    `xs`, `ys` and `states` hold one block. A state's lowest bit counts crossings, and the next
    marks an event on an edge.
    """
    for start in range(0, len(x), len(xs)):
        count = len(xs) if start + len(xs) <= len(x) else len(x) - start
        for event in range(count):
            px, py = x[np.uint64(start + event)], y[np.uint64(start + event)]
            xs[event] = np.floor(px * grid + shift[0]) if grid else px
            ys[event] = np.floor(py * grid + shift[1]) if grid else py
            states[event] = 0
        for corner in range(len(vertices)):
            x0, y0 = vertices[corner - 1, 0], vertices[corner - 1, 1]
            x1, y1 = vertices[corner, 0], vertices[corner, 1]
            if y0 > y1:  # Neighbours that share an edge then agree on it to the last bit.
                x0, y0, x1, y1 = x1, y1, x0, y0
            left, right = (x0, x1) if x0 < x1 else (x1, x0)
            for event in range(count):
                px, py = xs[event], ys[event]
                side = (x1 - x0) * (py - y0) - (px - x0) * (y1 - y0)
                crosses = (y0 <= py) & (py < y1) & (side > 0)
                on_edge = (side == 0) & (y0 <= py) & (py <= y1) & (left <= px) & (px <= right)
                states[event] = (states[event] ^ crosses) | (2 * on_edge)
        for event in range(count):
            inside[np.uint64(start + event)] = states[event] != 0
