"""FlowJo's rules and kinds of file, on workspaces small enough to count by hand."""

import numpy as np
import pytest
from builders import XY, fcs_bytes, fcs_keywords, sample_of
from pydantic import TypeAdapter

import gatewright as gw
from gatewright.gates.reprojection import shape_on
from gatewright.review.shape_messages import ShapeMessage

LINEAR = '<linear minRange="0" maxRange="256"><parameter name="{}"/></linear>'
BOTH_LINEAR = LINEAR.format("x") + LINEAR.format("y")
SQUARE = ((10, 10), (20, 10), (20, 20), (10, 20))


def population(gate, name="p"):
    return f'<Population name="{name}"><Gate>{gate}</Gate></Population>'


def polygon(corners=SQUARE, settings='gateResolution="256"', x="x"):
    dimensions = "".join(f'<dimension><parameter name="{n}"/></dimension>' for n in (x, "y"))
    points = "".join(
        f'<vertex><coordinate value="{a}"/><coordinate value="{b}"/></vertex>' for a, b in corners
    )
    return population(f"<PolygonGate {settings}>{dimensions}{points}</PolygonGate>")


def interval(bounds, channel="x", name="p"):
    dimension = f'<dimension {bounds}><fcs-dimension name="{channel}"/></dimension>'
    return population(f"<RectangleGate>{dimension}</RectangleGate>", name)


def matrix(name="Mine", rows=("xy", "xy"), spill=0.5):
    cells = '<coefficient parameter="{}" value="{}"/>'
    lines = "".join(
        f'<spillover parameter="{source}">'
        + "".join(cells.format(d, 1 if d == source else spill * (d > source)) for d in rows[1])
        + "</spillover>"
        for source in rows[0]
    )
    return f'<spilloverMatrix name="{name}" prefix="Comp-">{lines}</spilloverMatrix>'


@pytest.fixture
def workspace(tmp_path):
    def write(nodes, scales=BOTH_LINEAR, keywords=(), version='version="20.0"', more=""):
        pairs = {"$P1N": "x", "$P2N": "y", **dict(keywords)}.items()
        listed = "".join(f'<Keyword name="{key}" value="{value}"/>' for key, value in pairs)
        (tmp_path / "a.wsp").write_text(
            f'<Workspace {version}><SampleList><Sample><DataSet uri="file:/C:/s.fcs"/>{more}'
            f"<Transformations>{scales}</Transformations><Keywords>{listed}</Keywords>"
            f'<SampleNode name="s"><Subpopulations>{nodes}</Subpopulations></SampleNode>'
            "</Sample></SampleList></Workspace>"
        )
        return tmp_path / "a.wsp"

    return write


@pytest.fixture
def template(tmp_path):
    def write(*groups, more=""):
        nodes = "".join(
            f'<GroupNode name="g{n}"><Subpopulations>{each}</Subpopulations></GroupNode>'
            for n, each in enumerate(groups)
        )
        (tmp_path / "a.wspt").write_text(
            f'<Workspace version="20.0">{more}<Groups>{nodes}</Groups><SampleList/></Workspace>'
        )
        return tmp_path / "a.wspt"

    return write


def inside(gates, x, y=15.0):
    sample = sample_of(x=np.array(x, dtype=float), y=np.broadcast_to(y, len(x)))
    return gw.apply(gates, sample).mask("s", "p").astype(int).tolist()


def skipped(gates):
    read = gw.read_gates(gates)
    return (read.listed[0].tree if read.listed else read.template).skipped


def test_a_linear_axis_goes_to_the_nearest_channel(workspace):
    assert inside(workspace(polygon()), [9.4, 9.5, 20.4, 20.5]) == [0, 1, 1, 0]


def test_flowjo_10_0_has_the_same_grid_without_naming_it(workspace):
    path = workspace(polygon(settings=""), version='version="1.7" flowJoVersion="10.0.5"')
    assert inside(path, [9.4, 9.5, 20.4, 20.5]) == [0, 1, 1, 0]


def test_flowjo_7_is_told_why(workspace):
    with pytest.raises(gw.InputError, match=r"FlowJo 7\.6\.5 saved it.*scales"):
        gw.read_gates(workspace(polygon(), version='version="1.61" flowJoVersion="7.6.5"'))


def test_a_polygon_stored_before_the_nearest_rule_still_rounds_down():
    stored = {"vertices": (np.array(SQUARE) / 256).tolist(), "grid": 256, "kind": "polygon"}
    points = np.array([[9.9, 20.9], [15, 15]]) / 256
    assert TypeAdapter(gw.Polygon).validate_python(stored).contains(points).tolist() == [0, 1]


def test_the_editor_keeps_a_polygons_grid_on_swapped_axes():
    gate = gw.Gate(gw.Polygon(((0, 0), (0.5, 0.1), (0.2, 0.7)), 16, (True, False)), XY)
    shown = shape_on(gate, XY[::-1])
    edited = ShapeMessage(kind="polygon", points=list(shown.vertices)).shape(2, shown)
    points = np.random.default_rng(0).random((2, 2000))
    assert (edited.contains(points[::-1]) == gate.shape.contains(points)).all()


@pytest.mark.parametrize("to", ["gatingml", "cytobank", "wsp"])
def test_a_grid_polygon_at_the_axis_end_is_exported_with_the_same_events(workspace, to, tmp_path):
    x, y = np.random.default_rng(0).uniform(-50, 300, (2, 20_000))
    drawn = workspace(polygon(((0, 30.3), (256, 100.6), (256, 256), (90.5, 200))))
    gating = gw.apply(drawn, sample_of(x=x, y=y))
    drawn.unlink()
    assert gw.export(gating, to, tmp_path / "b.xml") == {}
    again = gw.apply(tmp_path / "b.xml", tmp_path / "b_samples" if to == "wsp" else gating.cohort)
    assert (again.mask("s", "p") == gating.mask("s", "p")).all()


@pytest.mark.parametrize("settings", ["", 'minRange="0" maxRange="0"'])
def test_a_scale_without_a_range_has_the_channels_or_is_flagged(workspace, settings):
    scales = f'<linear {settings}><parameter name="x"/></linear>'
    gate = interval('min="100" max="256"')
    assert inside(workspace(gate, scales, {"$P1R": 256}), [99, 100, 999]) == [0, 1, 1]
    assert inside(workspace(gate, scales), [99, 100, 999]) == [0, 1, 0]
    assert "no range" in next(gw.apply(workspace(gate, scales), sample_of(x=[100.0])).rows()).flags


def test_an_arcsinh_axis_may_be_mostly_negative(workspace, tmp_path):
    scales = '<fasinh T="100" M="1" A="3"><parameter name="x"/></fasinh>'
    path, x = workspace(interval('min="-5000" max="20"'), scales), [-6000, -4000, 19, 21.0]
    assert inside(path, x) == [0, 1, 1, 0]
    gw.export(gw.apply(path, sample_of(x=x)), "gatingml", tmp_path / "b.xml")
    assert inside(tmp_path / "b.xml", x) == [0, 1, 1, 0]


@pytest.mark.parametrize(("version", "expected"), [("2", [0, 0, 1]), ("3", [1, 0, 0])])
def test_a_log_axis_spreads_the_channel_numbers_of_fcs_2(workspace, tmp_path, version, expected):
    keywords = fcs_keywords(["x", "y"], 3, "I", 16, top=1000)
    events = np.array([[50, 0], [200, 0], [500, 0]], "<u2")
    (tmp_path / "s.fcs").write_bytes(fcs_bytes(keywords, events.tobytes(), version=f"{version}.0"))
    keywords["FJ_FCS_VERSION"] = version
    scale, gate = '<log offset="1" decades="{}"><parameter name="x"/></log>', 'min="10" max="100"'
    path = workspace(interval(gate), scale.format(3), keywords)
    assert gw.apply(path, tmp_path / "s.fcs").mask("s", "p").tolist() == expected
    assert bool(skipped(workspace(interval(gate), scale.format(4), keywords))) == (version == "2")


def test_a_templates_rectangle_needs_no_scale_but_its_polygon_does(template):
    assert inside(template(interval('min="10"')), [9, 10]) == [0, 1]
    assert "no scale for 'x'" in skipped(template(polygon()))["p"]
    store = f"<TransformStore><MatrixID><Transforms>{BOTH_LINEAR}</Transforms></MatrixID>"
    more = f"<Cytometers><Cytometer>{store}</TransformStore></Cytometer></Cytometers>"
    assert inside(template(polygon(), more=more), [9.4, 9.5]) == [0, 1]


def test_a_template_uses_its_one_matrix_and_never_chooses_between_two(template):
    gate = interval('min="10"', "Comp-y")
    assert inside(template(gate, more=f"<Matrices>{matrix()}</Matrices>"), [8, 12]) == [1, 0]
    both = f"<Matrices>{matrix()}{matrix('Acquisition-defined')}</Matrices>"
    assert "several matrices" in skipped(template(gate, more=both))["p"]
    with pytest.raises(gw.InputError, match="several groups: 'g0', 'g1'"):
        gw.read_gates(template(gate, gate))


@pytest.mark.parametrize(
    ("nodes", "scales"),
    [
        (interval('min=""'), BOTH_LINEAR),
        (interval(""), BOTH_LINEAR),
        (polygon(settings='eventsInside="?"'), BOTH_LINEAR),
        (polygon(settings='gateResolution="-1"'), BOTH_LINEAR),
        (polygon(), BOTH_LINEAR.replace("minRange", 'gain="0" minRange')),
        (polygon(), BOTH_LINEAR + LINEAR.format("x").replace("256", "99")),
        ('<ExternalPopNode name="p" count="3"/>', BOTH_LINEAR),
    ],
)
def test_what_cannot_be_read_is_skipped_with_a_reason(workspace, nodes, scales):
    assert list(skipped(workspace(nodes, scales))) == ["p"]


def test_a_boolean_never_chooses_between_two_populations_of_one_path(workspace):
    below = interval('min="2"', name="b")
    nested = interval('min="1"', name="a").replace(
        "</Gate>", f"</Gate><Subpopulations>{below}</Subpopulations>"
    )
    boolean = '<NotNode name="p"><Dependents><Dependent name="a/b"/></Dependents></NotNode>'
    path = workspace(nested + interval('min="3"', name="a/b") + boolean)
    assert "either of two" in skipped(path)["p"]


def test_a_matrix_that_has_lost_a_row_is_not_taken_for_a_spectral_one(workspace):
    with pytest.raises(gw.InputError, match="row or value of its spillover matrix"):
        gw.read_gates(workspace(polygon(), more=matrix(rows=("x", "xy"))))
