"""Recovering the gates that were drawn from the labels that they gave."""

import itertools
from collections.abc import Sequence

import numpy as np
import shapely

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import blur, histogram, resize
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Polygon, Shape
from gatewright.gates.siblings import separate_outlines
from gatewright.learn.examples.example import Example, frame_around
from gatewright.learn.geometry.boxes import Box, fit_box, reconcile_boxes
from gatewright.learn.geometry.contours import MIN_VERTEX_COST, trace_field
from gatewright.learn.geometry.fitting import FINE_BINS, fit_to_gains
from gatewright.learn.geometry.joints import join_neighbours

# A share of the population. A box is simpler, so it wins unless a polygon is this much better.
_BOX_ALLOWANCE = 0.003
# Events added to that allowance, since a polygon can always be bent around a few.
_STRAY_EVENTS = 2
# A share of the population. Labels that came from a box are not further from it than this.
_MAX_DRAWN_ERROR = 0.03
# A share of the population. One polygon serves all examples unless their own are this much better.
_SHARED_ALLOWANCE = 0.003
# Bins along each axis for finding the gap between members and other events, which can be narrow.
_NEIGHBOUR_BINS = 128
# Frames. A polygon leaves this much room around its members, where no other events are nearer.
_REACH = 0.15
# A share of the population. With more at a side of the frame or beyond it, that side is left open.
_MIN_BEYOND_FRAME = 0.002
# The whole frame counts for this share of a population, so that edges run through empty gaps.
_AREA_SHARE = 0.02
# The room next to members counts for this share, since another sample's members will be there.
_MARGIN_SHARE = 0.1
# Bins: how far that room extends.
_MARGIN_BINS = 6
# Standard deviations of the number of mislabelled events that a vertex can gain by chance.
_CHANCE_GAIN = 0.4
# Frames. Traced siblings that come this close probably shared an edge.
_SHARED_EDGE_DISTANCE = 0.02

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
            polygons, error = _trace_polygons(examples, k, frame, cases, sizes)
            # A box that is far from explaining the labels is not what was drawn, so gets no favour.
            if error + allowance * (box_error < _MAX_DRAWN_ERROR + allowance) < box_error:
                for row, polygon in zip(outlines, polygons, strict=True):
                    row[k] = polygon
                continue
        boxes[k] = candidates
    for k, column in reconcile_boxes(boxes, len(frame.low)).items():
        for row, outline in zip(outlines, column, strict=True):
            row[k] = outline
    return _settle_siblings(outlines, examples, clouds)


def _settle_siblings(
    outlines: list[list[Outline | None]], examples: Sequence[Example], clouds: Sequence[Floats]
) -> list[list[Outline | None]]:
    """Make siblings meet and not cross. A shared polygon stays shared unless a neighbour moves."""
    shared = {
        k: first
        for k, first in enumerate(outlines[0])
        if first
        and all(
            (same := row[k]) and np.array_equal(same.vertices, first.vertices) for row in outlines
        )
    }
    labels = np.hstack([example.labels for example in examples])
    weights = np.hstack([example.weights for example in examples])
    shared = _meet(shared, np.hstack(clouds), labels, weights)
    moving = [
        shapely.Polygon(each.vertices)
        for row in outlines
        for k, each in enumerate(row)
        if each and k not in shared
    ]
    if not moving:
        return [[shared.get(k) for k in range(len(row))] for row in outlines]
    held = {
        k: each.with_fixed(
            not shapely.dwithin(shapely.Polygon(each.vertices), moving, _SHARED_EDGE_DISTANCE).any()
        )
        for k, each in shared.items()
    }
    settled = []
    for row, example, cloud in zip(outlines, examples, clouds, strict=True):
        own = {k: outline for k, outline in enumerate(row) if outline} | held
        own = _meet(own, cloud, example.labels, example.weights)
        settled.append([own[k].with_fixed(False) if k in own else None for k in range(len(row))])
    return settled


def _meet(
    siblings: dict[int, Outline], points: Floats, labels: Mask, weights: Floats
) -> dict[int, Outline]:
    """Give polygons that nearly touch one edge, if the labels allow, and cut away any overlap."""
    present = [k for k in siblings if labels[k].any()]
    outlines = [siblings[k].with_fixed(siblings[k].fixed or siblings[k].is_box) for k in present]
    if len(outlines) < 2 or all(outline.fixed for outline in outlines):
        return siblings
    cases = [(points, labels[k], weights) for k in present]
    disjoint = [
        (a, b)
        for a, b in itertools.combinations(range(len(cases)), 2)
        if not (cases[a][1] & cases[b][1]).any()
    ]
    choices = [separate_outlines(outlines, disjoint)]
    joined = join_neighbours(outlines, _SHARED_EDGE_DISTANCE)
    if any(new is not old for new, old in zip(joined, outlines, strict=True)):
        gains = np.array([_label_images(*case)[1] for case in cases])
        choices.insert(0, separate_outlines(fit_to_gains(joined, gains), disjoint))
    errors = [
        np.mean([_label_error(each, *case) for each, case in zip(choice, cases, strict=True)])
        for choice in choices
    ]
    best = choices[int(np.argmax(np.array(errors) <= min(errors) + _SHARED_ALLOWANCE))]
    return siblings | {k: each for k, each in zip(present, best, strict=True) if not each.fixed}


def _trace_polygons(
    examples: Sequence[Example],
    population: int,
    frame: Frame,
    cases: Sequence[LabelledEvents],
    sizes: Sequence[float],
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
    shapes = (_own_polygon(example, population) for example in examples)
    own = [Outline.of(shape, frame) if shape else None for shape in shapes]
    own_error = mean_error(own)
    return (
        (shared, shared_error) if shared_error < own_error + _SHARED_ALLOWANCE else (own, own_error)
    )


def _own_polygon(example: Example, population: int) -> Shape | None:
    """Traced in the example's own frame, so that all the models that learn from it share it."""
    if population not in example.traced:
        frame, labels, outline = frame_around([example]), example.labels[population], None
        if labels.any():
            outline = _trace_polygon(frame.to_unit(example.points), labels, example.weights)
        example.traced[population] = outline.shape(frame) if outline else None
    return example.traced[population]


def _label_error(outline: Outline | None, points: Floats, labels: Mask, weights: Floats) -> float:
    if outline is None or not labels.any():
        return 1.0
    return float(
        weights[Polygon.through(outline.vertices).contains(points) != labels].sum()
        / weights[labels].sum()
    )


def _trace_polygon(points: Floats, labels: Mask, weights: Floats) -> Outline | None:
    field, gain = _label_images(points, labels, weights)
    # Where members and others mingle, a vertex gains by chance, as the root of their number.
    column, row = np.minimum(points * len(field), len(field) - 1).astype(int)
    mingled = weights[(blur(field, 1)[row, column] > 0) != labels].sum() / weights[labels].sum()
    members = np.count_nonzero(labels)
    chance = _CHANCE_GAIN * np.sqrt(mingled * members + 1) / members
    return trace_field(field, gain, vertex_cost=max(MIN_VERTEX_COST, float(chance)))


def _label_images(points: Floats, labels: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """A field that is zero midway between members and other events, ignoring strays, and gain."""
    from scipy.ndimage import distance_transform_edt

    votes = np.where(labels, weights, -weights) / weights[labels].sum()
    tally = histogram(points, votes, _NEIGHBOUR_BINS)
    inside = (tally > 0) & (blur(tally, 1) > 0)
    outside = (tally < 0) & (blur(tally, 1) < 0)
    if not inside.any():
        return np.full_like(tally, -1), histogram(points, votes, FINE_BINS)
    to_members = distance_transform_edt(~inside)
    to_others = distance_transform_edt(~outside) if outside.any() else np.inf
    field = np.minimum(to_others, _REACH * _NEIGHBOUR_BINS) - to_members
    field = blur(field.astype(np.float32), 0.7)
    for side in np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]:
        if np.maximum(tally[side], 0).sum() < _MIN_BEYOND_FRAME:
            field[side] = np.minimum(field[side], -0.1)
    nearby = blur(np.maximum(tally, 0), _MARGIN_BINS) * tally.size
    margins = np.clip(field / 4, -1, 1) * (_AREA_SHARE + _MARGIN_SHARE * nearby) / FINE_BINS**2
    return field, histogram(points, votes, FINE_BINS) + resize(margins, FINE_BINS)
