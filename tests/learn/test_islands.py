import numpy as np
import pandas as pd
import pytest
import shapely
from builders import blobs, label_tree

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.gates.outlines import Outline
from gatewright.gates.siblings import separate_outlines
from gatewright.learn.geometry.fitting import fit_to_fields

UNIT = Frame((0, 0), (1, 1))


def clusters(seed, members, others, shift=0):
    """Clusters by centre and number of events. `Cells` labels those of the `members`."""
    parts = [
        blobs([seed, n], [centre], events, 0.35).assign(Cells=centre in members)
        for n, (centre, events) in enumerate((members | others).items())
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(x=table["x"] + shift)


def shares_held(shape, table, sizes):
    inside = shape.contains(table[["x", "y"]].to_numpy().T)
    return [part.mean() for part in np.split(inside, np.cumsum(list(sizes.values()))[:-1])]


def square(x, y, half=0.1):
    return Outline.polygon(np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half + (x, y))


LAYOUTS = {
    "others between": ({(6, 6): 12_000, (0, 0): 1500}, {(3, 3): 5000}),
    "others all around": (
        {(6, 6): 12_000, (0, 0): 600},
        {(3, 3): 3000, (0, 3): 3000, (3, 0): 3000, (0, 6): 500, (6, 0): 500},
    ),
    "three islands": (
        {(0, 0): 6000, (7, 0): 3000, (3.5, 7): 1000},
        {(3.5, 0): 3000, (3.5, 3): 3000, (1, 4): 2000, (6, 4): 2000},
    ),
    "nothing between": ({(6, 6): 9000, (0, 0): 900}, {(0, 6): 3000, (6, 0): 3000}),
}


@pytest.mark.parametrize(("members", "others"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_island_is_traced_and_predicted_without_what_lies_between(members, others):
    example, new = clusters(0, members, others), clusters(1, members, others, shift=0.5)
    traced = gw.apply(label_tree("Cells"), example)
    predicted = gw.train(example, gates=label_tree("Cells"), method="align").predict(new)
    for gating, table in ((traced, example), (predicted, new)):
        shape = gating.gate("sample1", "Cells").shape
        held = shares_held(shape, table, members | others)
        assert min(held[: len(members)]) > 0.97
        assert max(held[len(members) :]) < 0.03
        assert shapely.Polygon(shape.vertices).is_valid
        assert len(shape.vertices) <= 8 * len(members)


def test_other_cells_in_the_middle_of_a_population_are_left_out():
    table = blobs(0, [(0, 0)], 30_000, 1)
    points = table.to_numpy().T
    table["Cells"] = np.hypot(*points) > 0.7
    shape = gw.apply(label_tree("Cells"), table).gate("sample1", "Cells").shape
    assert (shape.contains(points) == table["Cells"]).mean() > 0.98
    assert shapely.Polygon(shape.vertices).is_valid


def test_a_polygon_takes_in_an_island_that_only_the_field_has():
    field = np.maximum(square(0.2, 0.2).field(), square(0.8, 0.7).field())
    (fitted,) = fit_to_fields([square(0.2, 0.2)], field[None], np.ones((64, 64), np.float32))
    region = shapely.Polygon(fitted.vertices)
    assert region.is_valid
    assert region.area < 0.11
    for island in square(0.2, 0.2), square(0.8, 0.7):
        assert region.intersection(shapely.Polygon(island.vertices)).area > 0.95 * 0.04


def test_a_neighbour_across_a_polygon_does_not_cut_off_one_end():
    long = Outline.polygon(np.array([(0.1, 0.45), (0.9, 0.4), (0.9, 0.6), (0.1, 0.55)]))
    across = gw.Rectangle((0.4, 0.3), (0.5, np.inf))
    cut, _ = separate_outlines([long, Outline.of(across, UNIT)], [(0, 1)])
    points = np.array([(0.2, 0.5), (0.45, 0.5), (0.8, 0.5)]).T
    assert cut.shape(UNIT).contains(points).tolist() == [True, False, True]
    assert shapely.Polygon(cut.vertices).is_valid
