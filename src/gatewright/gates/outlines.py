"""Any shape as vertices in a frame's unit square, so that one piece of code can move them all."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, Mask, kernel
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, grid_points
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape

# Frames. An open end is a vertex this far away, so that every shape is a finite polygon.
OPEN_END = 1000.0
# Frames. Signed distances are capped here, so that one outlying example cannot dominate a mean.
MAX_DISTANCE = 0.15


@dataclass(frozen=True, eq=False)
class Outline:
    """A shape as an array of vertices by axes.

    It converts back to the same kind as `source_shape`. A `fixed` outline is never moved.
    """

    vertices: Floats
    source_shape: Shape
    fixed: bool = False

    @classmethod
    def of(cls, shape: Shape, frame: Frame) -> "Outline":
        ends = frame.origin - OPEN_END * frame.size, frame.origin + OPEN_END * frame.size
        return cls((shape.outline(*ends) - frame.origin) / frame.size, shape)

    @classmethod
    def polygon(cls, vertices: Floats) -> "Outline":
        return cls(vertices, Polygon.through(vertices))

    @classmethod
    def empty(cls, frame: Frame) -> "Outline":
        """A box that holds nothing, far from the frame and so never moved."""
        corner = tuple((frame.origin - 10 * frame.size)[: len(frame.low)].tolist())
        return cls.of(Rectangle(corner, corner), frame)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Outline) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[bytes, Shape, bool]:
        return self.vertices.tobytes(), self.source_shape, self.fixed

    @cached_property
    def is_open(self) -> Mask:
        """For each coordinate, whether it stands for an open end."""
        return np.abs(self.vertices) > OPEN_END / 2

    @property
    def is_box(self) -> bool:
        return isinstance(self.source_shape, Rectangle | Quadrant)

    def with_fixed(self, fixed: bool | np.bool_) -> "Outline":
        return replace(self, fixed=bool(fixed))

    def with_vertices(self, vertices: Floats) -> "Outline":
        """The outline at new vertices. Open ends stay open."""
        return replace(self, vertices=np.where(self.is_open, self.vertices, vertices))

    def shape(self, frame: Frame) -> Shape:
        """The shape in display units."""
        ends = np.where(self.is_open & self.is_box, np.copysign(math.inf, self.vertices), 0)
        places = self.vertices * frame.size + frame.origin
        if not isinstance(self.source_shape, Ellipse):
            # What did not move comes back to the last bit, to meet a neighbour that was held still.
            drawn = self.source_shape.outline(-math.inf, math.inf)
            unmoved = self.vertices[:, None] == (drawn - frame.origin) / frame.size
            vertex, source, axis = np.nonzero(unmoved)
            places[vertex, axis] = drawn[source, axis]
        return shape_from_vertices(self.source_shape, places + ends)

    def distances(self, points: Floats) -> Floats:
        """Each point's distance to the boundary: positive inside, and at most `MAX_DISTANCE`."""
        points = np.ascontiguousarray(points, dtype=np.float64)
        inside = Polygon.through(self.vertices).contains(points)
        return np.where(inside, 1, -1) * _boundary_distances(
            points[0], points[1], self.vertices, MAX_DISTANCE
        )

    def field(self) -> Floats:
        """`distances` as an image."""
        return self.distances(grid_points(BINS)).reshape(BINS, BINS).astype(np.float32)


@kernel
def _boundary_distances(x: Floats, y: Floats, vertices: Floats, reach: float) -> Floats:
    nearest = np.full(len(x), reach * reach)
    for corner in range(len(vertices)):
        x0, y0 = vertices[corner - 1]
        dx, dy = vertices[corner, 0] - x0, vertices[corner, 1] - y0
        per_length = 1 / (dx * dx + dy * dy + 1e-30)
        for point in range(len(x)):
            px, py = x[point] - x0, y[point] - y0
            along = min(max((px * dx + py * dy) * per_length, 0.0), 1.0)
            nearest[point] = min(nearest[point], (px - along * dx) ** 2 + (py - along * dy) ** 2)
    return np.sqrt(nearest)
