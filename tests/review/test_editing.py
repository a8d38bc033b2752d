import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from builders import XY, template_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.positions import read_positions
from gatewright.review.shape_messages import ShapeMessage, shape_message
from gatewright.runs.run import Run

CD3 = "Lymphocytes/Single cells/CD3"


def placed(run, sample, population):
    gating = gw.load_run(run)
    return gating.samples[sample].gates[gating.strategy[population].path]


def test_an_edit_is_on_disk_with_the_counts_that_shapely_gives(tab, run):
    before = gw.load_run(run)
    asked = tab.shifted("flow04", "Lymphocytes")
    tab.do("reshape", **asked)
    after = gw.load_run(run)
    axes = after.gate("flow04", "Lymphocytes").axes
    x, y = read_positions(after.cohort["flow04"], axes).values()
    inside = shapely.intersects_xy(shapely.Polygon(asked["outline"]["points"]), x, y)
    assert np.array_equal(after.mask("flow04", "Lymphocytes"), inside)

    table = pd.read_csv(run / "populations.csv").query("sample == 'flow04'")
    assert list(table["count"]) == [after.mask("flow04", p).sum() for p in table["population"]]
    assert list(table["origin"]) == ["edited"] + ["predicted"] * 6
    assert after.samples["flow04"].counts[CD3] < before.samples["flow04"].counts[CD3]
    assert after.samples["flow05"] == before.samples["flow05"]


def test_the_log_has_the_time_and_the_former_shape_in_instrument_units(tab, run):
    former = gw.load_run(run).gate("flow04", "Lymphocytes")
    tab.shift("flow04", "Lymphocytes")
    (row,) = pd.read_csv(run / "edits.csv").itertuples()
    kind, values = row.former_shape.split(" ", 1)
    assert (row.sample, row.population, kind) == ("flow04", "Lymphocytes", "polygon")
    assert json.loads(values)["FSC-A"] == pytest.approx(
        [262144 * x for x, _ in former.shape.vertices], rel=1e-5
    )
    assert abs(pd.Timestamp(row.time) - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=5)
    assert gw.load_run(run).history[0].changes[0].before.gate == former


def test_undo_and_redo_walk_through_every_kind_of_step_and_outlive_the_server(open_app, run):
    tab, states = open_app(run), [gw.load_run(run).samples]
    for act in (
        lambda: tab.shift("flow04", "CD3"),
        lambda: tab.do("accept", population="CD4", samples=["flow03", "flow04"]),
        lambda: tab.do("copy", population="CD3", sample="flow04", samples=["flow05", "flow06"]),
        lambda: tab.do("reset", population="CD3", sample="flow05"),
        lambda: tab.draw("flow01", "", "Early", "rectangle", [[0, None], [0.5, None]], x="Time"),
        lambda: tab.do("learn"),
        lambda: tab.do("rename", population="Early", name="First half"),
        lambda: tab.do("delete", population="First half"),
    ):
        act()
        states.append(gw.load_run(run).samples)
        assert states[-1] != states[-2]
    tab.server.stop()
    tab = open_app(run)
    for which, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            tab.revert(which)
            assert gw.load_run(run).samples == state
        assert tab.look()[which] is None


def test_reset_gives_back_the_prediction_with_its_flags_and_counts(tab, run):
    before = gw.load_run(run).samples
    tab.shift("flow04", "CD4")
    tab.shift("flow04", "CD4")
    assert placed(run, "flow04", "CD8").origin == "accepted"
    tab.do("reset", sample="flow04", population="CD8")
    assert gw.load_run(run).samples == before


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ({"kind": "polygon", "points": [[0, 0], [1, 1]]}, "3 to"),
        ({"kind": "polygon", "points": []}, "3 to"),
        ({"kind": "polygon", "points": [[0, 0], [1, 1], [2, 2]]}, "no area"),
        ({"kind": "polygon", "points": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "cross"),
        ({"kind": "polygon", "points": [[0, 0], [1, None], [1, 0]]}, "both of its coordinates"),
        ({"kind": "polygon", "points": [[0, 0], [1, "NaN"], [1, 0]]}, "points.1.1"),
        ({"kind": "polygon", "points": [[0, 0], [1, 1e300], [1, 0]]}, "points.1.1"),
        ({"kind": "polygon", "points": [[0, 0]] * 10_001}, "at most"),
        ({"kind": "rectangle", "points": [[0, 0], [1, 1]]}, "cannot become"),
        ({"kind": "star", "points": []}, "kind"),
        ("circle", "outline"),
    ],
)
def test_a_malformed_shape_is_refused_with_a_reason_and_changes_nothing(tab, run, outline, cause):
    stored = (run / "run.sqlite").read_bytes()
    status, answer = tab.attempt(
        "reshape", **tab.shifted("flow04", "Lymphocytes") | {"outline": outline}
    )
    assert (status, cause in answer["error"]) == (400, True), answer
    assert (run / "run.sqlite").read_bytes() == stored


@given(
    st.sampled_from(["polygon", "rectangle", "quadrant", "ellipse"]),
    st.lists(st.tuples(*[st.none() | st.integers(-4, 4)] * 2), max_size=5),
)
def test_any_outline_is_refused_or_comes_back_as_the_same_region(kind, points):
    try:
        shape = ShapeMessage(kind=kind, points=points).shape(2)
    except gw.InputError:
        return
    sent = shape_message(shape)
    again = ShapeMessage(kind=sent["kind"], points=sent["points"]).shape(2, shape)
    probes = np.random.default_rng(0).uniform(-9, 9, (2, 2000))
    assert np.array_equal(again.contains(probes), shape.contains(probes))


@pytest.mark.parametrize("kind", ["quadrants", "boxes"])
def test_gates_that_meet_still_share_out_all_events_after_one_is_moved(open_app, tmp_path, kind):
    sides = {"a": (False, False), "b": (False, True), "c": (True, False), "d": (True, True)}
    shapes = {name: gw.Quadrant((0, 0), above) for name, above in sides.items()}
    gates = {n: gw.Gate(s if kind == "quadrants" else s.rectangle, XY) for n, s in shapes.items()}
    events = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["x", "y"])
    events.to_csv(tmp_path / "s.csv", index=False)
    gw.apply(template_of(gates), tmp_path / "s.csv", run=tmp_path / "run")
    open_app(tmp_path / "run").shift("s", "d", by=0.7)
    counts = gw.load_run(tmp_path / "run").samples["s"].counts
    expected = pd.crosstab(events["x"] >= 0.7, events["y"] >= 0).to_numpy().ravel()
    assert [counts[name] for name in sides] == list(expected)


class TestTwoWriters:
    def test_a_tab_that_is_behind_cannot_overwrite_but_can_edit_elsewhere(self, open_app, tab, run):
        other = open_app(tab.server, "second")
        stale = other.shifted("flow04", "CD3", by=-0.05)
        tab.shift("flow04", "CD3")
        first = placed(run, "flow04", "CD3")
        for path, body in (
            ("reshape", stale),
            ("reset", {"sample": "flow04", "population": "CD3"}),
            ("copy", {"sample": "flow05", "population": "CD3", "samples": ["flow04"]}),
        ):
            assert "another tab" in other.attempt(path, **body)[1]["error"]
        other.shift("flow05", "CD3")
        assert placed(run, "flow04", "CD3") == first
        other.look()
        other.do("reshape", **stale)
        assert placed(run, "flow04", "CD3") != first

    def test_two_servers_see_each_others_edits(self, open_app, tab, run):
        other = open_app(run)
        stale = other.shifted("flow04", "CD3", by=-0.05)
        tab.shift("flow04", "CD3")
        assert other.attempt("reshape", **stale)[0] == 409
        other.shift("flow05", "CD3")
        assert [placed(run, n, "CD3").origin for n in ("flow04", "flow05")] == ["edited"] * 2

    def test_an_edit_waits_for_no_job_and_says_so(self, tab, run, monkeypatch):
        monkeypatch.setattr("gatewright.runs.folder._WAIT_SECONDS", 0)
        with Run(run).locked():
            status, answer = tab.attempt("reshape", **tab.shifted("flow04", "CD3"))
        assert (status, "Another Gatewright" in answer["error"]) == (409, True)


class TestEditsAreLocked:
    @pytest.fixture
    def edited(self, tab, run):
        tab.shift("flow04", "Lymphocytes")
        tab.do("accept", population="CD3", samples=["flow05"])
        tab.draw("flow04", CD3, "Early", "rectangle", [[0, None], [0.5, None]], x="Time")
        wanted = [("flow04", "Lymphocytes"), ("flow05", "CD3"), ("flow04", "Early")]
        return lambda: [(p.origin, p.gate) for p in (placed(run, *each) for each in wanted)]

    @pytest.mark.parametrize("way", ["predict", "apply", "save_run"])
    def test_against_every_way_of_gating_again(self, edited, flow, run, samples, way):
        before, other = (
            edited(),
            gw.train(flow.cohort.select(["flow06"]), gates=flow, method="static"),
        )
        {
            "predict": lambda: other.predict(samples, run=run),
            "apply": lambda: gw.apply(flow, samples, run=run),
            "save_run": lambda: gw.save_run(other.predict(samples), run),
        }[way]()
        assert edited() == before
        gating = gw.load_run(run)
        fresh = (gw.apply(flow, samples) if way == "apply" else other.predict(samples)).samples
        assert gating.samples["flow03"] == fresh["flow03"]
        assert (
            placed(run, "flow04", "Lymphocytes").original.gate
            == fresh["flow04"].gates["Lymphocytes"].gate
        )
        assert gating.mask("flow04", "CD4").sum() == gating.samples["flow04"].counts[f"{CD3}/CD4"]

    def test_while_their_sample_is_away(self, edited, cli, flow_model, run, samples):
        before = edited()
        flow_model.save("model")
        assert (
            "Set aside 3 reviewed gates"
            in cli("predict", "model", samples / "flow01.fcs", "-o", run, "--fresh")[1]
        )
        assert "Kept 3 reviewed gates" in cli("predict", "model", samples, "-o", run)[1]
        assert edited() == before

    def test_when_a_namesake_arrives(self, edited, flow_model, run, samples):
        before, plate = edited(), samples.with_name("plate2")
        plate.mkdir()
        shutil.copy(samples / "flow06.fcs", plate / "flow04.fcs")
        flow_model.predict([samples, plate], run=run)
        assert placed(run, "flow04", "Lymphocytes").gate == before[0][1]
        assert placed(run, "plate2_flow04", "Lymphocytes").origin == "predicted"
        flow_model.predict(samples, run=run)
        assert edited() == before

    def test_and_flagged_when_their_file_is_another(self, edited, flow_model, tab, run, samples):
        before = edited()
        content = (samples / "flow04.fcs").read_bytes()
        (samples / "flow04.fcs").write_bytes(content[:-3608] + bytes(3600) + content[-8:])
        flow_model.predict(samples, run=run)
        assert edited() == before
        assert "file has changed" in placed(run, "flow04", "Lymphocytes").flags[0]
        assert tab.look()["undo"] is None
        tab.do("accept", population="Lymphocytes", samples=["flow04"])
        flow_model.predict(samples, run=run)
        assert placed(run, "flow04", "Lymphocytes").flags == ()

    def test_but_not_in_a_copy_that_apply_made(self, edited, tab, run, samples, tmp_path):
        gw.apply(run, samples, run=tmp_path / "copy")
        tab.shift("flow04", "Lymphocytes")
        gw.apply(run, samples, run=tmp_path / "copy")
        assert placed(tmp_path / "copy", "flow04", "Lymphocytes").gate == edited()[0][1]

    def test_until_they_are_reset_even_while_a_job_is_stopped(
        self, edited, tab, flow_model, run, samples
    ):
        def stop(task, done, total):
            if done == 5:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            flow_model.predict(samples, run=run, lock=["CD8"], progress=stop)
        tab.do("reset", sample="flow04", population="Lymphocytes")
        flow_model.predict(samples, run=run, lock=["CD8"])
        assert placed(run, "flow04", "Lymphocytes").origin == "predicted"

    def test_so_that_a_search_will_not_take_their_folder(self, edited, cli, run, samples):
        status, printed = cli("find-gates", samples, "--gates", run, "--target", "CD4", "-o", run)
        assert (status, "reviewed" in printed) == (1, True)

    def test_and_reach_the_report_and_the_exports(self, edited, run, samples, tmp_path):
        gating = gw.load_run(run)
        gw.report(gating, tmp_path / "report.html")
        assert "flow04: Lymphocytes, 20" in (tmp_path / "report.html").read_text()
        gw.export(gating, "gatingml", tmp_path / "xml")
        again = gw.apply(tmp_path / "xml/flow04.xml", samples / "flow04.fcs")
        assert again.samples["flow04"].counts == gating.samples["flow04"].counts


def test_results_on_the_former_gates_go_with_an_edit_and_return_with_undo(tab, run):
    gw.keep_results(run, {"Comparison": gw.Table.of(["p"], [[0.01]])})
    tab.do("accept", population="CD3", samples=["flow05"])
    gw.keep_results(run, {"Later": gw.Table.of(["p"], [[0.02]])})
    tab.revert()
    assert list(gw.load_run(run).results) == ["Comparison", "Later"]
    assert "Comparison" in tab.shift("flow04", "CD3")["notices"][0]
    assert not gw.load_run(run).results
    tab.revert()
    assert "Comparison" in gw.load_run(run).results


def test_a_table_that_someone_saved_over_is_kept_beside_the_new_one(tab, run):
    mine = (run / "populations.csv").read_text() + "my own notes\n"
    (run / "populations.csv").write_text(mine)
    tab.shift("flow04", "CD3")
    assert (run / "populations-edited.csv").read_text() == mine
    assert "edited" in (run / "populations.csv").read_text()


def test_a_gate_is_edited_on_its_own_scales_and_matrix(open_app, flow, samples, tmp_path):
    own = flow.gate("flow01", "CD4")
    identity = gw.Spillover(("PE-A", "PE-Cy7-A"), ("PE-A", "PE-Cy7-A"), ((1, 0.5), (0, 1)))
    axes = tuple(replace(a, compensation=identity, transform=gw.Arcsinh()) for a in own.axes[::-1])
    odd = gw.Gate(gw.Polygon(((0.2, 0.3), (0.9, 0.4), (0.5, 0.9))), axes)
    before = gw.apply(template_of({"a": own, "b": odd}), samples, run=tmp_path / "run")
    tab = open_app(tmp_path / "run")
    assert [gate["editable"] for gate in tab.panel("flow01", "a")["gates"]] == [True, False]
    elsewhere = tab.shifted("flow01", "b") | {"window": tab.panel("flow01", "a")["window"]["id"]}
    assert "other axes or scales" in tab.attempt("reshape", **elsewhere)[1]["error"]
    tab.shift("flow01", "b", by=0.125)
    tab.shift("flow01", "b", by=-0.125)
    assert gw.load_run(tmp_path / "run").samples["flow01"].counts == before.samples["flow01"].counts


def test_given_populations_can_be_renamed_and_deleted(open_app, tab, flow, tmp_path):
    gw.save_run(flow, tmp_path / "drawn")
    for each in (tab, open_app(tmp_path / "drawn")):
        each.shift("flow01", "CD3")
        each.do("rename", population="CD3", name="T")
        each.do("delete", population="CD4")
        names = {population["name"] for population in each.look()["populations"]}
        assert names & {"T", "CD3", "CD4", "CD4 naive", "CD8"} == {"T", "CD8"}
        status, answer = each.attempt("delete", population="Lymphocytes")
        assert (status, "leave nothing" in answer["error"]) == (400, True)


def test_an_empty_gate_is_to_be_checked_until_it_is_reviewed(open_app, flow, samples, tmp_path):
    axes = flow.gate("flow01", "CD3").axes[:1]
    beyond = gw.Gate(gw.Rectangle((5.0,), (6.0,)), axes)
    gw.apply(template_of({"a": beyond, "a/b": beyond}), samples, run=tmp_path / "run")
    tab, count = open_app(tmp_path / "run"), len(flow.samples)
    assert [each["flagged"] for each in tab.look()["populations"]] == [count, 0]
    assert tab.panel("flow01", "a")["flags"] == ["a: no events"]
    tab.do("accept", population="a", samples=["flow01"])
    assert tab.get("queue", scope="doubtful")["left"] == count - 1
