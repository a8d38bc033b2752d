"""What a notebook has at hand serves where a file does, or is refused in words."""

import pickle
import subprocess
import sys

import flowkit
import numpy as np
import pandas as pd
import pytest
from builders import sample_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw

NAMES = ["flow01", "flow02"]


@pytest.fixture(scope="module")
def pair(flow):
    return flow.cohort.select(NAMES)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_frame_is_the_sheet_that_was_typed(pair, tmp_path, indexed):
    (tmp_path / "a.csv").write_text("file,day,dose,date\nflow01,7,0.5,2026-02-03\nflow02,,10,\n")
    frame = pd.read_csv(tmp_path / "a.csv", parse_dates=["date"], index_col=0 if indexed else None)
    expected = gw.read_cohort(pair, sheet=tmp_path / "a.csv").sheet
    assert gw.read_cohort(pair, sheet=frame).sheet == expected
    tree = gw.Tree().range("T", "CD3", 1500)
    assert gw.apply(tree, pair, sheet=frame, run=tmp_path / "run").cohort.sheet == expected


@given(st.lists(st.floats(0, 0.4), min_size=2, max_size=2), st.permutations([0, 1]))
def test_a_frame_is_a_matrix_to_the_last_digit_with_its_rows_in_any_order(spill, order):
    matrix = gw.Spillover(["x", "y"], ["x", "y"], np.array([[1, spill[0]], [spill[1], 1]]))
    cohort = gw.read_cohort(
        sample_of(x=[1.0], y=[2.0]), compensation=matrix.to_pandas().iloc[order]
    )
    assert cohort["s"].spillover == matrix


def test_a_flowkit_sample_is_its_file_with_the_matrix_applied_there(flow, tmp_path):
    theirs = flowkit.Sample(str(flow.cohort["flow01"].path))
    assert gw.apply(flow, theirs).samples["flow01"].counts == flow.samples["flow01"].counts
    matrix = flow.cohort["flow01"].spillover.to_pandas()
    matrix.iloc[0, 1] += 0.2
    theirs.apply_compensation(flowkit.Matrix(matrix.to_numpy(), list(matrix.columns)))
    events = gw.apply(gw.Tree().range("T", "CD3", 1500), [theirs]).events("flow01")
    assert events.to_numpy() == pytest.approx(theirs.get_events(source="comp"), rel=1e-6)


def test_a_flowkit_sample_of_log_amplifiers_has_the_stored_values(data):
    path = data / "fcs/flowCore/0877408774.B08"
    ours, theirs = gw.read_sample(path), gw.read_sample(flowkit.Sample(str(path)))
    assert np.array_equal(theirs.to_numpy(raw=True), ours.to_numpy(raw=True))


def test_reading_a_sample_does_not_import_flowkit():
    code = "import sys, gatewright.formats.flowkit; sys.exit('flowkit' in sys.modules)"
    assert not subprocess.run([sys.executable, "-c", code], check=False).returncode


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda g: gw.export("run", "wsp", "a.wsp"),
            "`gating` of `export` takes a Gating.*load_run",
        ),
        (lambda g: gw.export(gw.Tree(), "wsp", "a.wsp"), "not this Tree.*gw.apply"),
        (lambda g: gw.train(g.cohort, gates=g, epochs="3"), "takes a whole number, not '3'"),
        (lambda g: gw.apply(g.cohort, g), "This Cohort cannot serve as gates"),
        (lambda g: gw.apply(g, g), "Give its `cohort`"),
        (lambda g: gw.apply(g, g.cohort, progress=True), "takes a function"),
        (lambda g: gw.read_cohort(g.cohort, scales="logicle"), "by marker"),
        (lambda g: gw.read_cohort(g.cohort, compensation=np.eye(5)), "with headings"),
        (lambda g: g.mask(0, "CD4"), "by its name"),
        (lambda g: g.mask("flow01", ["CD4"]), "one population"),
        (lambda g: g.events("flow01", values="comp"), "raw, compensated, transformed"),
        (lambda g: gw.Gate(gw.Rectangle(0, 1), "CD4"), "gw.Tree"),
        (lambda g: gw.Polygon([1, 2, 3]), "3 to 10,000 vertices"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(flow, call, message):
    with pytest.raises(gw.InputError, match=message):
        call(flow)


def test_an_unknown_keyword_stays_a_type_error_and_functions_still_pickle():
    with pytest.raises(TypeError, match="unexpected keyword"):
        gw.read_cohort("fcs", shet=None)
    assert pickle.loads(pickle.dumps(gw.apply)) is gw.apply


def test_shapes_take_lists_and_arrays():
    typed = gw.Gate(gw.Polygon(np.array([[0, 0], [1, 0], [0, 1]])), [gw.Axis("x"), gw.Axis("y")])
    assert {typed} == {gw.Gate(gw.Polygon(((0, 0), (1, 0), (0, 1))), (gw.Axis("x"), gw.Axis("y")))}


def test_reprs_are_short_however_much_is_held(flow):
    gate, gated = flow.gate("flow01", "CD4"), flow.samples["flow01"]
    many = gw.Polygon(np.random.default_rng(0).random((5000, 2)))
    values = [
        *(gate, gate.axes[0], gated, flow.strategy["CD4"], flow.cohort["flow01"].channels[5]),
        gw.Gate(many, gate.axes),
        gw.Table.of(["a"], [[n] for n in range(5000)]),
        gw.Suggestions({"a": list(map(str, range(5000)))}, {}),
    ]
    assert [repr(each) for each in values if len(repr(each)) > 200] == []
    assert len(repr(gw.Strategy(gw.Population(str(n)) for n in range(5000))).splitlines()) == 61
