from dataclasses import replace

import flowkit
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import sample_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw

CORNERS = [(-200, 900), (9000, 300), (40_000, 20_000), (700, 30_000)]


@pytest.fixture(scope="module")
def compensated(flow):
    """FlowKit's compensated values of one sample, by marker."""
    oracle = flowkit.Sample(str(flow.cohort["flow01"].path))
    oracle.apply_compensation(oracle.metadata["spillover"])
    names = [
        marker or name for name, marker in zip(oracle.pnn_labels, oracle.pns_labels, strict=True)
    ]
    return pd.DataFrame(oracle.get_events(source="comp"), columns=names)


def mask_of(tree, flow, population):
    return gw.apply(tree, flow.cohort.select("flow01")).mask("flow01", population)


def test_thresholds_are_in_compensated_instrument_units(flow, compensated):
    tree = gw.Tree().range("T", "CD3", low=1500)
    tree.quadrants({"CD4": 1200, "cd8": 900}, names=["Q1", "Q2", "Q3", "Q4"], parent="T")
    tree.rectangle("rest", {"CD4": (-50, 1200), "FSC-A": (None, 8e4)}, outside=True)
    tree.boolean("single", any_of=["Q1", "Q3"]).boolean("both", all_of="T", none_of=["single"])
    gating = gw.apply(tree, flow.cohort.select("flow01"))
    t, x, y = compensated["CD3"] >= 1500, compensated["CD4"] >= 1200, compensated["CD8"] >= 900
    expected = {
        "Q1": t & ~x & y,
        "Q2": t & x & y,
        "Q3": t & x & ~y,
        "Q4": t & ~x & ~y,
        "rest": ~((compensated["CD4"] >= -50) & ~x & (compensated["FSC-A"] < 8e4)),
        "single": t & (x != y),
        "both": t & (x == y),
    }
    for name, mask in expected.items():
        assert gating.mask("flow01", name).tolist() == mask.tolist(), name


def test_a_polygon_is_straight_and_an_ellipse_round_on_the_trees_scales(flow, compensated):
    tree = gw.Tree(scales={"*": "arcsinh:150"}).polygon("p", "CD3", "CD4", CORNERS)
    tree.ellipse("e", {"CD3": (500, 3e4), "CD4": (-300, 2e4)}, tilt=0.5)
    x, y = np.arcsinh(compensated[["CD3", "CD4"]].to_numpy().T / 150)
    inside = shapely.contains_xy(shapely.Polygon(np.arcsinh(np.array(CORNERS) / 150)), x, y)
    assert inside.sum() > 500
    assert (mask_of(tree, flow, "p") == inside).all()
    u, v = (
        np.interp(own, np.arcsinh(np.array(ends) / 150), (-1, 1), 9, 9)
        for own, ends in ((x, (500, 3e4)), (y, (-300, 2e4)))
    )
    assert (mask_of(tree, flow, "e") == (u * u - u * v + v * v <= 0.75)).all()


@given(st.integers(-500, 5000), st.integers(1, 5000), st.sampled_from(["logicle", "biex", "log"]))
def test_a_range_holds_its_low_end_and_not_its_high_end_on_any_scale(low, width, scale):
    low = abs(low) + 1 if scale == "log" else low
    values = np.array([low - 1, low, low + width - 1, low + width], float)
    gates = gw.Tree(scales={"CD3": scale}).range("p", "CD3", low, low + width).gate_set()
    sample = sample_of(CD3=values)
    assert gates.tree_for(sample).membership(sample).mask("p").tolist() == [0, 1, 1, 0]


def test_a_tree_trains_scores_and_exports_as_other_gates_do(flow, tmp_path):
    tree = gw.Tree().range("T", "CD3", low=1500).polygon("p", "CD3", "CD4", CORNERS, parent="T")
    cohort = flow.cohort.select("flow01")
    predicted = gw.train(cohort, gates=tree).predict(cohort)
    assert gw.evaluate(predicted, truth=tree).by_population()["f1"].min() > 0.95
    gating = gw.apply(tree, cohort, run=tmp_path / "run")
    gw.export(gating, "gatingml", tmp_path / "a.xml")
    oracle = flowkit.parse_gating_xml(str(tmp_path / "a.xml"))
    counted = oracle.gate_sample(flowkit.Sample(str(cohort["flow01"].path)))
    assert counted.get_gate_count("p") == gating.samples["flow01"].counts["T/p"]


def test_a_name_given_again_replaces_its_gate_and_keeps_its_children():
    tree = gw.Tree().range("a", "x", low=1).range("b", "x", high=5, parent="a").range("a", "x", 3)
    assert gw.apply(tree, sample_of(x=[2.0, 4, 6])).mask("s", "b").tolist() == [0, 1, 0]


def test_a_misspelled_marker_or_a_transformed_table_fails_the_sample():
    table = sample_of(CD3=np.linspace(0, 6, 100))
    assert "Closest: 'CD3'" in gw.apply(gw.Tree().range("T", "CD33", 1), table).failures["s"]
    assert "transformed=" in gw.apply(gw.Tree().range("T", "CD3", 1500), table).failures["s"]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda t: t.range("p", "x"), "at least one bound"),
        (lambda t: t.range("p", "x", 5, 1), "low below"),
        (lambda t: t.range("p", "x", 1, parent="aa"), "Closest: 'a'"),
        (lambda t: t.rectangle("p", [(1, 2)]), "by marker"),
        (lambda t: t.rectangle("p", {"x": 3}), "by marker"),
        (lambda t: t.polygon("p", "x", "y", [1, 2, 3]), "pair of numbers"),
        (lambda t: t.polygon("p", "x", "X", CORNERS), "two axes"),
        (lambda t: t.ellipse("p", {"x": (1, None), "y": (1, 2)}), "both bounds"),
        (lambda t: t.quadrants({"x": 1}), "two thresholds"),
        (lambda t: t.boolean("p", any_of="a", none_of="a"), "mixes"),
        (lambda t: t.boolean("a", all_of="a"), "cycle"),
    ],
)
def test_a_mistake_is_refused_where_it_is_typed(add, message):
    tree = gw.Tree().range("a", "x", low=1)
    with pytest.raises(gw.InputError, match=message):
        add(tree)
    assert repr(tree) == "a"


def test_a_file_without_marker_names_takes_them_from_the_others_if_they_agree():
    values = np.random.default_rng(0).lognormal(7, 1, (2, 500))
    bare = sample_of(**{"FL1-A": values[0], "FL2-A": values[1]})

    def named(*markers):
        pairs = zip(bare.channels, markers, strict=True)
        return replace(bare, channels=tuple(replace(c, marker=m) for c, m in pairs))

    tree = gw.Tree().range("T", "CD3", low=1500)
    gating = gw.apply(tree, {"bare": bare, "a": named("CD4", "CD3")})
    assert gating.samples["bare"].counts["T"] == (values[1] >= 1500).sum()
    assert gating.samples["bare"].by_detector == ("CD3",)
    mixed = {"bare": bare, "a": named("CD4", "CD3"), "b": named("CD3", "CD4")}
    assert "no marker 'CD3'" in gw.apply(tree, mixed).failures["bare"]
