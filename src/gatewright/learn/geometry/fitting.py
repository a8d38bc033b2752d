"""Fitting the outlines of a plot to fields, or to images of gain."""

from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats, kernel
from gatewright.gates.histograms import BINS, blur, interpolation_matrix, resize
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Polygon
from gatewright.learn.geometry.joints import join_neighbours, joined_outlines
from gatewright.learn.geometry.moves import move_outlines
from gatewright.learn.geometry.pattern_search import cumulative_gain, enclosed_gain, signed_area

# Bins along each axis of a gain image: finer than the histograms, so edges can lie within a bin.
FINE_BINS = 256
# Frames. Gain rises from zero over this distance from a field's boundary, where it is least sure.
_RAMP_WIDTH = 0.02
# Bins. Warping a field and then enlarging it blur it this much. That is undone, since it would
# round off corners and squeeze a narrow gate.
_RESAMPLING_BLUR = 0.6
# Empty regions count for this share of a population, so that outlines follow the field there too.
_AREA_SHARE = 0.03
# A share of the gain on offer. A polygon that misses more may have left an island out.
_MAX_MISSED = 0.05
# A share of the gain on offer. An outline that starts with less may shrink to a sliver before it
# finds the rest, so it first tries to jump there.
_MIN_HELD = 0.5


def fit_to_fields(outlines: Sequence[Outline], fields: Floats, density: Floats) -> list[Outline]:
    """Fit outlines to signed distances, most closely where `density` has events."""
    if all(outline.fixed for outline in outlines):
        return list(outlines)
    return fit_to_gains(outlines, gain_images(fields, density))


def gain_images(fields: Floats, density: Floats) -> Floats:
    """An image of gain for each field: its density, positive inside and negative outside."""
    fields = 2 * fields - blur(fields, _RESAMPLING_BLUR)
    sides = np.clip(fields / _RAMP_WIDTH, -1, 1)
    density = blur(density, 1)
    held = np.maximum(((sides > 0) * density).sum(axis=(1, 2), keepdims=True), 1e-4 * density.sum())
    weights = density / (held + 1e-12) + _AREA_SHARE / density.size
    wider = interpolation_matrix(len(density), FINE_BINS).T
    weights *= (len(density) / FINE_BINS) ** 2
    sides, weights = (each.astype(np.float32) @ wider for each in (fields / _RAMP_WIDTH, weights))
    return _fine_gains(sides, weights)


@kernel
def _fine_gains(sides: Floats, weights: Floats) -> Floats:
    """Interpolate both between their rows, to square images, and multiply them."""
    count, rows, bins = sides.shape
    gains, one = np.empty((count, bins, bins), np.float32), np.float32(1)
    for k in range(count):
        for y in range(bins):
            place = min(max((y + 0.5) * rows / bins - 0.5, 0.0), rows - 1.0)
            row = min(int(place), rows - 2)
            share = np.float32(place - row)
            a, b, c, d = sides[k, row], sides[k, row + 1], weights[k, row], weights[k, row + 1]
            for x in range(bins):
                side = min(max(a[x] + share * (b[x] - a[x]), -one), one)
                gains[k, y, x] = side * (c[x] + share * (d[x] - c[x]))
    return gains


def fit_to_gains(outlines: Sequence[Outline], gains: Floats) -> list[Outline]:
    """Fit each outline to its own image of gain, in which a whole population is worth about 1."""
    cumulative = cumulative_gain(gains)
    # Every second bin on each axis is exact enough.
    offered = (4 * np.maximum(gains[:, ::2, ::2], 0).sum(axis=(1, 2))).tolist()
    jumps = list(map(_jump, outlines, gains, cumulative, offered))
    fitted = move_outlines(join_neighbours(outlines), cumulative, np.array(jumps))
    for k, (outline, is_joined) in enumerate(zip(outlines, joined_outlines(fitted), strict=True)):
        if outline.fixed:
            fitted[k] = outline
        elif isinstance(outline.source_shape, Polygon) and not is_joined:
            fitted[k] = _with_missed_islands(fitted[k], gains[k], cumulative[k], offered[k])
    return fitted


def _jump(outline: Outline, gain: Floats, cumulative: Floats, offered: float) -> Floats:
    """The shift from an outline to its gain, if it is too far for small steps to find, or zero."""
    if outline.fixed or not offered or _held(outline, cumulative) > _MIN_HELD * offered:
        return np.zeros(2)
    rows, columns = np.nonzero(gain[::4, ::4] > 0)
    if not len(rows):
        return np.zeros(2)
    visible = np.clip(outline.vertices, 0, 1)
    goal = (4 * np.array([np.median(columns), np.median(rows)]) + 0.5) / len(gain)
    return goal - (visible.min(axis=0) + visible.max(axis=0)) / 2


def _held(outline: Outline, cumulative: Floats) -> float:
    """The gain inside an outline, whichever way round it was drawn."""
    orientation = np.sign(signed_area(*np.ascontiguousarray(outline.vertices.T)))
    return float(orientation * enclosed_gain(cumulative, np.ascontiguousarray(outline.vertices)))


def _with_missed_islands(
    polygon: Outline, gain: Floats, cumulative: Floats, offered: float
) -> Outline:
    """The polygon, or a new one if the gain has islands that moving its vertices did not reach."""
    enough = _held(polygon, cumulative) + _MAX_MISSED * offered
    if enough >= offered:
        return polygon
    # Few predictions get this far, so the others are spared loading it.
    from gatewright.learn.geometry.contours import count_islands, trace_field

    field = resize(np.sign(gain), BINS)
    if count_islands(field, cumulative, _MAX_MISSED * offered) < 2:
        return polygon
    traced = trace_field(field, gain)
    return traced if traced and _held(traced, cumulative) > enough else polygon
