"""The drawing core: ticks, dots, contours and the places of labels."""

import io
import itertools
import warnings
from functools import cache

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.textpath import TextPath
from PIL import Image
from scipy import ndimage

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.present.canvas import print_figure
from gatewright.present.density import Density
from gatewright.present.density_png import density_png
from gatewright.present.drawing import contour_levels
from gatewright.present.fonts import FONT
from gatewright.present.gate_labels import place_labels
from gatewright.present.lettering import fit_name, percentage
from gatewright.present.ticks import minor_ticks, ticks

UNIT = Frame((0, 0), (1, 1))
SCALES = [gw.Linear(0, 262144), gw.Log(), gw.Logicle(), gw.Biex(), gw.Arcsinh.with_cofactor(5)]


@cache
def ink_width(text):
    return TextPath((0, 0), text, prop=FONT).get_extents().width / FONT.get_size()


def value_of(label):
    plain = label.replace("\N{MINUS SIGN}", "-").replace("K", "e3").replace("M", "e6")
    base = plain.rstrip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    power = plain[len(base) :].translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))
    return float(base) / 10 * 10.0 ** int(power) if power else float(base)


@given(st.sampled_from(SCALES), st.floats(-0.3, 0.8), st.floats(0.02, 1), st.floats(0.03, 0.08))
def test_tick_labels_tell_the_truth_and_never_touch(scale, low, length, font):
    labels = sorted(ticks(scale, low, low + length, font).items())
    assert labels
    for place, label in labels:
        assert scale.inverse(place) == pytest.approx(value_of(label), rel=1e-3, abs=1e-3)
    for (left, one), (right, other) in itertools.pairwise(labels):
        assert (right - left) / length > font * (ink_width(one) + ink_width(other)) / 2


def test_minor_ticks_are_the_multiples_of_each_decade_on_both_sides_of_zero():
    scale = gw.Logicle(width=1)
    low, high = scale.forward([-450, 25_000])
    labels = ticks(scale, low, high)
    values = scale.inverse([*labels, *minor_ticks(scale, low, high, labels)])
    expected = [*range(-400, 1000, 100), *range(1000, 10_000, 1000), 10_000, 20_000]
    assert sorted(values.round()) == expected


def test_minor_ticks_divide_a_linear_axis_evenly():
    labels = ticks(gw.Linear(), 0, 262_144)
    assert list(labels.values()) == ["0", "50K", "100K", "150K", "200K", "250K"]
    assert sorted([*labels, *minor_ticks(gw.Linear(), 0, 262_144, labels)]) == [
        *range(0, 262_144, 10_000)
    ]


def test_percentages_have_three_digits_and_no_exponent():
    pairs = (93, 100), (1, 3_000_000), (99_999, 100_000), (0, 5), (0, 0)
    assert [percentage(*p) for p in pairs] == ["93.0%", "0.0000333%", "99.999%", "0%", "no events"]


def test_each_lone_event_is_a_solid_dark_dot_clear_of_the_border():
    points = np.array([(0.2, 0.8), (0.6, 0.3), (-5, 0.5), (0.5, np.inf), (1, 0)]).T
    picture = Image.open(io.BytesIO(density_png(Density.of(UNIT, points, 150), side=300)))
    grey = np.asarray(picture.convert("L"))
    dots, count = ndimage.label(grey < 255)
    assert count == 5
    assert grey[dots > 0].max() < 150
    assert np.bincount(dots.ravel()).min() >= 9
    assert not dots[[0, 1, -2, -1]].any()
    assert not dots[:, [0, 1, -2, -1]].any()
    assert dots[int(0.2 * len(dots)), int(0.2 * len(dots))]


def test_a_pile_at_zero_does_not_take_the_colour_from_the_cloud():
    cloud = np.random.default_rng(0).normal(0.6, 0.06, (2, 5000))
    shades = Density.of(UNIT, np.hstack([cloud, np.zeros((2, 50_000))]), 200).shades
    assert min(shades[120, 120], shades[0, 0]) > 0.9


def test_contours_of_a_normal_cloud_lie_where_its_quantiles_do():
    points = np.random.default_rng(0).normal(0.5, 0.1, (2, 100_000))
    smooth, levels = contour_levels(Density.of(UNIT, points, 200))
    areas = [(smooth >= level).mean() for level in levels]
    assert areas == pytest.approx(-2 * np.pi * 0.01 * np.log(np.arange(0.05, 1, 0.1)), rel=0.08)


@settings(max_examples=15)
@given(st.floats(0.25, 0.75), st.floats(0.25, 0.75), st.floats(0.1, 1.5), st.floats(0.04, 0.055))
def test_labels_touch_neither_each_other_nor_a_gate_and_show_which_is_theirs(x, y, reach, font):
    signs = itertools.product((-reach, reach), repeat=2)
    gates = [shapely.box(x, y, x + across, y + up) for across, up in signs]
    texts = [(name, "12.3%") for name in ("Naive", "Central memory", "Effector", "TEMRA")]
    outlines = [shapely.get_coordinates(gate)[:-1] for gate in gates]
    labels = place_labels(outlines, texts, np.zeros((50, 50), np.float32), font)
    boxes = []
    for label, gate, text in zip(labels, gates, texts, strict=True):
        assert " ".join(label.lines).split() == " ".join(text).split()
        size = label.font * np.array([max(map(ink_width, label.lines)), 1.1 * len(label.lines)])
        box = shapely.box(*label.place, *(label.place + size))
        assert shapely.box(0, 0, 1, 1).contains(box)
        assert not any(box.intersects(each) for each in (*boxes, *shapely.boundary(gates)))
        boxes.append(box)
        pointer = box.centroid if label.leader is None else shapely.Point(label.leader[1])
        assert min(gates, key=pointer.distance) is gate


def test_a_label_leaves_a_gate_that_is_full_of_events():
    crowding = np.zeros((50, 50), np.float32)
    crowding[10:40, 10:40] = 1
    square = np.array([(0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8)])
    (label,) = place_labels([square], [("T", "50.0%")], crowding, 0.04)
    assert not shapely.Polygon(square).contains(shapely.Point(label.place))


@pytest.mark.parametrize(("across", "all_fit"), [(6, True), (12, False)])
def test_dozens_of_labels_never_overlap_or_lie_in_anothers_gate(across, all_fit):
    corners = itertools.product(np.arange(across) / across, repeat=2)
    gates = [shapely.box(x, y, x + 1 / across, y + 1 / across) for x, y in corners]
    outlines = [shapely.get_coordinates(gate)[:-1] for gate in gates]
    texts = [(f"Cluster {n}", "12.3%") for n in range(len(gates))]
    labels = place_labels(outlines, texts, np.zeros((50, 50), np.float32), 0.05)
    assert all(label.lines for label in labels) == all_fit
    boxes = []
    for number, (label, gate) in enumerate(zip(labels, gates, strict=True)):
        if label.lines:
            size = label.font * np.array([max(map(ink_width, label.lines)), len(label.lines)])
            box = shapely.box(*label.place, *(label.place + size))
            assert label.lines[0] == f"#{number}"
            assert gate.contains(box.centroid)
            assert not shapely.intersects(box, boxes).any()
            boxes.append(box)
    assert len(boxes) > 20


def test_a_letter_that_the_font_lacks_comes_from_an_installed_one():
    # Matplotlib warns of a missing letter, and comes with another font that has this one.
    name, figure = "\N{SCRIPT SMALL G}\N{CIRCLED LATIN CAPITAL LETTER A}", print_figure(1, 1)
    figure.write(0.1, 0.5, name)
    with warnings.catch_warnings(action="error"):
        for suffix in ("png", "pdf"):
            figure.savefig(io.BytesIO(), format=suffix, dpi=50)
    assert len(figure.texts[0].get_fontfamily()) > 1


def test_shortened_quadrants_keep_their_signs():
    names = [f"Comp-FITC-A{x} , Comp-PE-Cy7-A{y}" for x in "+-" for y in "+-"]
    assert len({fit_name(name, 8) for name in names}) == 4
