from dataclasses import replace

import flowkit
import numpy as np
import pandas as pd
import pytest
from builders import XY, fcs_bytes, fcs_keywords, sample_of, template_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.positions import BLOCK_EVENTS, Positions, read_positions

X = gw.Gate(gw.Rectangle((2,), (np.inf,)), XY[:1])
Y = gw.Gate(gw.Rectangle((1,), (np.inf,)), XY[1:])
SAMPLE = sample_of(x=[0, 1, 2, 3.0], y=[0, 1, 0, 1.0])


def test_children_booleans_and_inverted_gates_select_the_right_events():
    gates = {
        "or": gw.Gate(gw.Boolean("or", ("x", "y"))),
        "x": X,
        "y": Y,
        "x/y": Y,
        "not x": replace(X, inverted=True),
        "y only": gw.Gate(gw.Boolean("and", ("y",), ("x",))),
        "or/x": X,
    }
    gating = gw.apply(template_of(gates), SAMPLE)
    found = {path: np.flatnonzero(gating.mask("s", path)).tolist() for path in gates}
    assert found == {
        "or": [1, 2, 3],
        "x": [2, 3],
        "y": [1, 3],
        "x/y": [3],
        "not x": [0, 1],
        "y only": [1],
        "or/x": [2, 3],
    }


def test_an_empty_parent_is_flagged_and_has_no_percentage():
    nothing = gw.Gate(gw.Rectangle((9,), (10,)), XY[:1])
    table = gw.apply(template_of({"a": nothing, "a/b": Y}), SAMPLE).frequencies()
    assert [each.split("; ")[0] for each in table["flags"]] == ["no events", "empty parent"]
    assert table["percent_of_parent"][0] == 0
    assert pd.isna(table["percent_of_parent"][1])


def test_compensated_positions_agree_with_flowkit(flow):
    sample = flow.cohort["flow01"]
    oracle = flowkit.Sample(str(sample.path))
    oracle.apply_compensation(oracle.metadata["spillover"])
    axes = [gw.Axis(channel.name, compensation="file") for channel in sample.channels]
    found = np.transpose(list(read_positions(sample, axes).values()))
    assert found == pytest.approx(oracle.get_events(source="comp"), rel=1e-9, abs=1e-6)


def test_a_spectral_matrix_is_undone_by_least_squares():
    rows = ((1.0, 0.5, 0.1), (0.2, 1.0, 0.7))
    abundances = np.random.default_rng(0).uniform(0, 100, (50, 2))
    sample = sample_of(**dict(zip("abc", (abundances @ rows).T, strict=True)))
    axis = gw.Axis("PE", compensation=gw.Spillover(("FITC", "PE"), ("a", "b", "c"), rows))
    assert read_positions(sample, [axis])[axis] == pytest.approx(abundances[:, 1])


def test_events_beyond_an_axis_pile_up_on_it():
    axis = gw.Axis("x", limits=(0.5, 2.5))
    assert read_positions(SAMPLE, [axis])[axis].tolist() == [0.5, 1, 2, 2.5]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_value_fails_its_sample_only_and_only_where_gated(bad):
    samples = [sample_of("bad", x=[1, bad], y=[0, 0]), sample_of("good", x=[1, 5], y=[bad, 0])]
    gating = gw.apply(template_of({"x": X}), samples)
    assert "bad has a missing or non-finite value in 'x' at event 2" in gating.failures["bad"]
    assert gating.mask("good", "x").tolist() == [False, True]


@given(st.sampled_from("<>"), st.integers(0, 3), st.integers(2, 40), st.integers(0, 99))
def test_compensating_a_mapped_file_is_numpys_product(tmp_path_factory, order, offset, width, seed):
    rng, names = np.random.default_rng(seed), [f"D{n}" for n in range(width)]
    values = rng.normal(0, 1000, (300, width + 1)).astype(f"{order}f4")
    values[rng.integers(300), 1] = np.nan  # In a channel among the detectors that no axis needs.
    keywords = fcs_keywords(
        [names[0], "other", *names[1:]],
        300,
        order="1,2,3,4" if order == "<" else "4,3,2,1",
        COM="x" * (offset + 1),
    )
    path = tmp_path_factory.mktemp("mapped") / "a.fcs"
    path.write_bytes(fcs_bytes(keywords, values.tobytes()))
    spill = np.eye(width) + rng.uniform(0, 0.02, (width, width))
    matrix = gw.Spillover(tuple(names), tuple(names), tuple(map(tuple, spill)))
    axes = [gw.Axis(name, compensation=matrix) for name in names]
    expected = np.linalg.solve(spill.T, np.delete(values, 1, axis=1).astype(float).T)
    for events in (
        np.arange(300),
        np.flatnonzero(np.isfinite(values[:, 1]) & (rng.random(300) < 0.3)),
    ):
        found = Positions(gw.read_sample(path)).read(axes, events)
        np.testing.assert_allclose(found, expected[:, events], atol=1e-8)


def test_gating_in_blocks_equals_gating_at_once():
    x, y = np.random.default_rng(0).normal(size=(2, 2 * BLOCK_EVENTS))
    gates = {
        "a": gw.Gate(gw.Rectangle((-1,), (9,)), XY[:1]),
        "a/b": gw.Gate(gw.Rectangle((0, 0), (9, 1)), XY[::-1]),
    }
    mask = gw.apply(template_of(gates), sample_of(x=x, y=y)).mask("s", "b")
    assert np.array_equal(mask, (y >= 0) & (x >= 0) & (x < 1))
