"""Recovering the gates that were drawn from the labels that they gave."""

from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import blur, histogram, resize
from gatewright.gates.shapes import Polygon, Shape
from gatewright.learn.examples.example import Example
from gatewright.learn.geometry.boxes import Box, fit_box, reconcile_boxes
from gatewright.learn.geometry.contours import trace_field
from gatewright.learn.geometry.fitting import FINE_BINS
from gatewright.learn.geometry.outlines import Outline

# A share of the population. A box is simpler, so it wins unless a polygon is this much better.
_BOX_ALLOWANCE = 0.003
# Events added to that allowance, since a polygon can always be bent around a few.
_STRAY_EVENTS = 2
# A share of the population. One polygon serves all examples unless their own are this much better.
_SHARED_ALLOWANCE = 0.003
# Bins along each axis for finding the gap between members and other events, which can be narrow.
_NEIGHBOUR_BINS = 128

LabelledEvents = tuple[Floats, Mask, Floats]
"""Points in the unit square, one population's labels, and weights."""


def example_shapes(examples: Sequence[Example], frame: Frame) -> list[Sequence[Shape | None]]:
    """Each example's shape of each population: as drawn, or else traced around its labels."""
    if any(any(example.drawn_shapes) for example in examples):
        return [example.drawn_shapes for example in examples]
    return [
        [each.shape(frame) if each else None for each in row]
        for row in _trace_outlines(examples, frame)
    ]


def _trace_outlines(examples: Sequence[Example], frame: Frame) -> list[list[Outline | None]]:
    outlines: list[list[Outline | None]] = [[None] * len(each.labels) for each in examples]
    clouds = [frame.to_unit(example.points) for example in examples]
    boxes: dict[int, list[Box | None]] = {}
    for k in range(len(examples[0].labels)):
        cases = [(c, e.labels[k], e.weights) for c, e in zip(clouds, examples, strict=True)]
        candidates = [fit_box(*case) if case[1].any() else None for case in cases]
        sizes = [min(example.population_sizes[k], 2000) for example in examples]
        if not any(sizes):
            continue
        box_error = np.average([box.error if box else 0 for box in candidates], weights=sizes)
        allowance = _BOX_ALLOWANCE + _STRAY_EVENTS / np.average(sizes, weights=sizes)
        if box_error > allowance and len(frame.low) == 2:
            polygons, error = _trace_polygons(cases, sizes)
            if error + allowance < box_error:
                for row, polygon in zip(outlines, polygons, strict=True):
                    row[k] = polygon
                continue
        boxes[k] = candidates
    for k, column in reconcile_boxes(boxes, len(frame.low)).items():
        for row, outline in zip(outlines, column, strict=True):
            row[k] = outline
    return outlines


def _trace_polygons(
    cases: Sequence[LabelledEvents], sizes: Sequence[float]
) -> tuple[list[Outline | None], float]:
    """A polygon for each example, and the mean error. They share one if it fits about as well."""

    def mean_error(polygons: Sequence[Outline | None]) -> float:
        errors = [
            _label_error(polygon, *case) for polygon, case in zip(polygons, cases, strict=True)
        ]
        return float(np.average(errors, weights=sizes))

    points, labels, weights = (np.concatenate(part, axis=-1) for part in zip(*cases, strict=True))
    shared = [_trace_polygon(points, labels, weights)] * len(cases)
    shared_error = mean_error(shared)
    if shared_error < _SHARED_ALLOWANCE or len(cases) == 1:
        return shared, shared_error
    own = [_trace_polygon(*case) if case[1].any() else None for case in cases]
    own_error = mean_error(own)
    return (
        (shared, shared_error) if shared_error < own_error + _SHARED_ALLOWANCE else (own, own_error)
    )


def _label_error(outline: Outline | None, points: Floats, labels: Mask, weights: Floats) -> float:
    if outline is None or not labels.any():
        return 1.0
    return float(
        weights[Polygon.through(outline.vertices).contains(points) != labels].sum()
        / weights[labels].sum()
    )


def _trace_polygon(points: Floats, labels: Mask, weights: Floats) -> Outline | None:
    """Trace through the gap between members and the nearest other events, ignoring strays."""
    from scipy.ndimage import distance_transform_edt

    votes = np.where(labels, weights, -weights) / weights[labels].sum()
    tally = histogram(points, votes, _NEIGHBOUR_BINS)
    inside = (tally > 0) & (blur(tally, 1) > 0)
    outside = (tally < 0) & (blur(tally, 1) < 0)
    if not inside.any():
        return None
    to_outside = distance_transform_edt(~outside) if outside.any() else _NEIGHBOUR_BINS * 2
    field = blur((to_outside - distance_transform_edt(~inside)).astype(np.float32), 0.7)
    margins = np.clip(resize(field, FINE_BINS) / 4, -1, 1) * 0.01 / FINE_BINS**2
    return trace_field(field, histogram(points, votes, FINE_BINS) + margins)
