"""Shapes as the page has them: a kind, and the few points that can be dragged."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gatewright.data.errors import InputError
from gatewright.gates.shapes import MAX_VERTICES, Ellipse, Polygon, Quadrant, Rectangle, Shape
from gatewright.learn.geometry.pattern_search import count_crossings

# Display units. It is beyond any data, and keeps arithmetic on coordinates finite.
_MAX_COORDINATE = 1e30
Place = Annotated[float, Field(ge=-_MAX_COORDINATE, le=_MAX_COORDINATE, allow_inf_nan=False)]


class ShapeMessage(BaseModel):
    """Points are in display units, and `None` is an open end.

    A polygon has its vertices, a rectangle its lower and upper corner, a quadrant its crossing,
    and an ellipse its centre and the ends of two half axes.
    """

    model_config = ConfigDict(extra="forbid")

    kind: Literal["polygon", "rectangle", "quadrant", "ellipse"]
    points: Annotated[list[tuple[Place | None, Place | None]], Field(max_length=MAX_VERTICES)]

    def shape(self, dimensions: int, like: Shape | None = None) -> Shape:
        """Check and build the shape. Fields that the page does not send are taken from `like`."""
        if like and like.kind != self.kind:
            raise InputError(f"This gate is a {like.kind}, and cannot become a {self.kind}.")
        if dimensions == 1 and self.kind != "rectangle":
            raise InputError("A plot of one channel takes only a range.")
        wanted = {"rectangle": 2, "quadrant": 1, "ellipse": 3}.get(self.kind, len(self.points))
        if len(self.points) != wanted:
            raise InputError(f"A {self.kind} is given by {wanted} points, not {len(self.points)}.")
        points = np.array(self.points, dtype=float).reshape(-1, 2)
        if self.kind == "rectangle":
            low, high = np.where(np.isnan(points), [[-math.inf], [math.inf]], points)[
                :, :dimensions
            ]
            if (low >= high).any():
                raise InputError("A rectangle's upper edges must lie above its lower ones.")
            return Rectangle.between([low, high])
        if np.isnan(points).any():
            raise InputError(f"Every point of a {self.kind} needs both of its coordinates.")
        if self.kind == "quadrant":
            x, y = points[0].tolist()
            return Quadrant((x, y), like.above if isinstance(like, Quadrant) else (True, True))
        if len(points) >= 3 and np.linalg.matrix_rank(points[1:] - points[0]) < 2:
            raise InputError(f"This {self.kind} has no area: its points lie on one line.")
        if self.kind == "ellipse":
            halves = points[1:] - points[0]
            return Ellipse(
                tuple(points[0].tolist()), tuple(map(tuple, (halves.T @ halves).tolist()))
            )
        polygon = Polygon.through(points)
        if isinstance(like, Polygon):
            polygon = replace(like, vertices=polygon.vertices)
        if _count_self_crossings(polygon) > (
            _count_self_crossings(like) if isinstance(like, Polygon) else 0
        ):
            raise InputError("A polygon's edges must not cross each other.")
        return polygon


def shape_message(shape: Shape) -> dict[str, object]:
    """A shape on its first two axes, as the fields of a `ShapeMessage`."""
    match shape:
        case Polygon():
            points = list(shape.vertices)
        case Quadrant():
            return {"kind": shape.kind, "points": [shape.crossing], "above": shape.above}
        case Rectangle():
            points = [(*end, math.inf)[:2] for end in (shape.low, shape.high)]  # type: ignore[misc]
        case Ellipse():
            points = [shape.centre[:2], *shape.boundary(4)[:2].tolist()]  # type: ignore[list-item]
    finite = [[place if math.isfinite(place) else None for place in point] for point in points]
    return {"kind": shape.kind, "points": finite}


def _count_self_crossings(polygon: Polygon) -> int:
    return count_crossings(*np.array(polygon.vertices).T.copy())
