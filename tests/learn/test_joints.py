import itertools

import numpy as np
import pytest
import shapely
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.gates.outlines import Outline
from gatewright.gates.siblings import resolve_overlaps, separate_outlines
from gatewright.learn.geometry.fitting import fit_to_fields

FRAME = Frame((-3.1, -2.7), (5.3, 4.9))
INF = np.inf


def neighbours(kind, rng):
    """Gates that tile the middle of the plot."""
    x, y, lean = 1 + rng.uniform(-0.3, 0.3), 1 + rng.uniform(-0.3, 0.3), rng.uniform(0.2, 0.8)
    bottom, top = (x - lean, -2), (x + lean, 4)
    left = gw.Polygon(((-2, -1.9), bottom, top, (-2.1, 4.1)))
    corner = tuple(np.add(bottom, rng.uniform(0.4, 0.6) * np.subtract(top, bottom)))
    return {
        "ranges": [gw.Rectangle((a,), (b,)) for a, b in itertools.pairwise((-INF, x, x + 1, INF))],
        "rectangles": [
            gw.Rectangle((-2, -2), (x, 4)),
            gw.Rectangle((x, -2.2), (4, y)),
            gw.Rectangle((x, y), (INF, INF)),
        ],
        "polygons": [left, gw.Polygon((top, bottom, (4, -1.8), (4.2, 3.9)))],
        "a corner on an edge": [
            left,
            gw.Polygon((bottom, (4, -1.8), (4.1, y), corner)),
            gw.Polygon((corner, (4.1, y), (4.2, 3.9), top)),
        ],
        "part of an edge": [
            gw.Polygon(((-2, -2.4), (x - 1.1 * lean, -2.3), (x + 1.1 * lean, 4.3), (-2.1, 4.4))),
            gw.Polygon((bottom, (4, -1.8), (4.2, 3.9), top)),
        ],
        "a polygon and a rectangle": [
            gw.Rectangle((-2, -2), (x, 4)),
            gw.Polygon(((x, -1.8), (4, -2.1), (4.4, 1), (3.9, 4.2), (x, 3.8))),
        ],
    }[kind]


KINDS = [
    "ranges",
    "rectangles",
    "polygons",
    "a corner on an edge",
    "part of an edge",
    "a polygon and a rectangle",
]


def assert_tiled(shapes):
    middle = shapely.box(-0.3, -0.3, 2.6, 2.3)
    parts = [shapely.Polygon(each.outline(-50, 50)).intersection(middle) for each in shapes]
    assert sum(part.area for part in parts) == pytest.approx(middle.area, abs=1e-11)
    assert shapely.union_all(parts).area == pytest.approx(middle.area, abs=1e-11)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", KINDS)
def test_a_shared_edge_stays_shared_when_the_fields_disagree(kind, seed):
    rng = np.random.default_rng(seed)
    shapes = neighbours(kind, rng)
    outlines = [Outline.of(shape, FRAME) for shape in shapes]
    moved = [o.with_vertices(o.vertices + rng.normal(0, 0.015, o.vertices.shape)) for o in outlines]
    pairs = list(itertools.combinations(range(len(shapes)), 2))
    fields = resolve_overlaps(np.array([each.field() for each in moved]), pairs)
    outlines[0] = outlines[0].with_fixed(seed % 3 == 0)
    fitted = fit_to_fields(outlines, fields, rng.random((64, 64), np.float32))
    found = [each.shape(FRAME) for each in separate_outlines(fitted, pairs)]
    assert list(map(type, found)) == list(map(type, shapes))
    assert found != shapes or outlines[0].fixed
    assert (found[0] == shapes[0]) or not outlines[0].fixed
    assert_tiled(found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shared_edge_stays_shared_in_every_prediction(kind):
    rng = np.random.default_rng(0)
    centres, shapes = np.array([(0, 0), (2.4, 0), (0, 2), (2.4, 2)]), neighbours(kind, rng)
    gates = {f"g{n}": gw.Gate(each, XY[: each.dimensions]) for n, each in enumerate(shapes)}
    model = gw.train(blobs(0, centres), gates=template_of(gates), method="align")
    for seed in range(1, 6):
        gating = model.predict(blobs(seed, centres * rng.uniform(0.9, 1.2) + rng.normal(0, 0.3, 2)))
        assert_tiled([gating.gate("sample1", name).shape for name in gates])
