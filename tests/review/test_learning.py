from dataclasses import replace

import flowkit
import pandas as pd
import pytest
from builders import kept, mean_f1

import gatewright as gw
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.review.shape_messages import shape_message


def correct(tab, truth, sample):
    """Give each of a sample's gates its true shape."""
    for population in truth.strategy:
        sent = shape_message(truth.gate(sample, population.path).shape)
        window = tab.panel(sample, population.path)["window"]["id"]
        tab.do("reshape", sample=sample, population=population.path, window=window, outline=sent)


def test_corrections_teach_as_much_as_training_on_those_samples_would(open_app, tmp_path):
    truth = gw.simulate_cohort("mass", samples=9, events=20_000, seed=3, folder=tmp_path / "fcs")
    names, run = list(truth.cohort), tmp_path / "run"
    gw.train(truth.cohort.select(names[:1]), gates=truth).predict(truth.cohort, run=run)

    def score(gating):
        return mean_f1(replace(gating, samples={n: gating.samples[n] for n in names[4:]}), truth)

    before, tab = score(gw.load_run(run)), open_app(run)
    for name in names[1:4]:
        correct(tab, truth, name)
    tab.do("learn")
    trained = score(gw.train(truth.cohort.select(names[:4]), gates=truth).predict(truth.cohort))
    assert trained > before + 0.01
    assert score(gw.load_run(run)) == pytest.approx(trained, abs=0.01)


def test_learning_moves_only_what_is_unreviewed_and_predicting_again_keeps_it(
    tab, flow_model, run, samples
):
    tab.shift("flow04", "CD3", by=0.1)
    tab.do("accept", population="CD3", samples=["flow05"])
    before = gw.load_run(run)
    tab.do("learn")
    after = gw.load_run(run)
    moved = [n for n in after.samples if after.gate(n, "CD3") != before.gate(n, "CD3")]
    assert moved
    assert not {"flow04", "flow05"} & set(moved)
    assert all(after.gate(n, "Lymphocytes") == before.gate(n, "Lymphocytes") for n in after.samples)
    assert gw.load_model(run).examples == ("flow01", "flow02", "flow04")

    again = flow_model.predict(samples, run=run)
    assert (kept(again), again.samples) == (6, after.samples)
    tab.revert()
    assert gw.load_model(run).examples == ("flow01", "flow02")


def test_a_model_with_mixtures_and_a_lock_keeps_both(open_app, flow, samples, tmp_path):
    options = {"populations": ["Single cells"], "lock": ["Lymphocytes"]}
    model = gw.train(flow.cohort.select(list(flow.cohort)[:5]), gates=flow, **options)
    gw.save_run(model.predict(samples), tmp_path / "run")
    tab = open_app(tmp_path / "run")
    tab.shift("flow06", "Lymphocytes")
    tab.shift("flow06", "Single cells", by=0.01)
    tab.do("learn")
    learned = gw.load_model(tmp_path / "run")
    assert [(p.method, len(p.examples.names)) for p in learned.plots] == [
        ("static", 5),
        ("auto", 6),
    ]
    assert gw.load_run(tmp_path / "run").gate("flow01", "Lymphocytes") == model.gates["Lymphocytes"]


def test_gates_tailored_in_another_program_stay_and_the_template_moves(open_app, flow, tmp_path):
    template = flow.samples["flow01"].gates
    drawn = {
        n: gated if n == "flow02" else replace(gated, gates=template)
        for n, gated in flow.samples.items()
    }
    before = gw.apply(replace(flow, samples=drawn), flow.cohort, run=tmp_path / "run")
    tab = open_app(tmp_path / "run")
    tab.shift("flow03", "CD3")
    tab.do("learn")
    after = gw.load_run(tmp_path / "run")
    assert after.samples["flow02"] == before.samples["flow02"]
    moved = after.frequencies().query("origin == 'predicted'")
    assert list(moved["sample"]) == ["flow01", "flow04", "flow05", "flow06"]
    assert set(moved["population"]) == {"Lymphocytes/Single cells/CD3"}


def test_a_run_without_its_model_says_how_to_get_it(open_app, flow, tmp_path):
    gates = {
        n: GatedSample({p: PlacedGate(g.gate, "predicted") for p, g in s.gates.items()}, s.counts)
        for n, s in flow.samples.items()
    }
    gw.save_run(replace(flow, samples=gates), tmp_path / "run")
    tab = open_app(tmp_path / "run")
    assert "nothing to learn" in tab.attempt("learn")[1]["error"]
    tab.shift("flow03", "CD3")
    assert "gatewright predict" in tab.attempt("learn")[1]["error"]


def test_the_same_apply_again_keeps_what_was_learned(open_app, flow, samples, tmp_path):
    gw.export(replace(flow, samples={"flow01": flow.samples["flow01"]}), "gatingml", "gates.xml")
    gw.apply("gates.xml", samples, run="run")
    tab = open_app("run")
    tab.shift("flow03", "CD3")
    tab.do("learn")
    learned = gw.load_run("run").samples
    assert gw.apply("gates.xml", samples, run="run").samples == learned
    assert gw.load_model("run").examples == ("flow03",)


def test_the_same_partial_prediction_keeps_a_population_drawn_since(open_app, flow_model, samples):
    flow_model.predict(samples, run="run", populations=["CD3"])
    tab = open_app("run")
    tab.draw("flow03", "Lymphocytes", "Big", "rectangle", [[0.3, None], [1, None]], x="FSC-A")
    tab.do("learn")
    learned = gw.load_run("run").samples
    assert flow_model.predict(samples, run="run", populations=["CD3"]).samples == learned


def test_a_correction_replaces_its_own_example_but_not_a_namesake(open_app, flow_model, samples):
    (samples / "flow06.fcs").replace(samples / "flow02.fcs")
    flow_model.predict(samples, run="run")
    tab = open_app("run")
    for name in ("flow01", "flow02"):
        tab.shift(name, "CD3")
    tab.do("learn")
    assert gw.load_model("run").plots[-1].examples.names == (
        "flow02 (from training)",
        "flow01",
        "flow02",
    )


class TestFromRawFiles:
    @pytest.fixture
    def tab(self, open_app, flow, samples):
        tab = open_app(samples)
        lymphocytes = flow.gate("flow01", "Lymphocytes").shape.vertices
        assert (
            tab.draw("flow01", "", "Lymphocytes", "polygon", lymphocytes, x="FSC-A", y="SSC-A")[0]
            == 200
        )
        axes = {"x": "PE-A", "y": "PE-Cy7-A", "yscale": "arcsinh:150"}
        assert tab.draw("flow01", "Lymphocytes", "", "quadrant", [[0.55, 3]], **axes)[0] == 200
        return tab

    def test_one_drawn_tree_gates_the_rest_and_flowkit_agrees_with_the_download(
        self, tab, flow, tmp_path
    ):
        tab.do("learn")
        gating = gw.load_run(tmp_path / "fcs-run")
        assert [each.name for each in gating.strategy][1:] == [
            "CD4- CD8-",
            "CD4- CD8+",
            "CD4+ CD8-",
            "CD4+ CD8+",
        ]
        assert mean_f1(gating, flow) > 0.95
        (tmp_path / "got.wsp").write_bytes(
            tab.http.get("../" + tab.do("export", kind="wsp")["download"]).content
        )
        workspace = flowkit.Workspace(str(tmp_path / "got.wsp"), str(tmp_path / "fcs"))
        workspace.analyze_samples(sample_id="flow05.fcs", use_mp=False)
        theirs = workspace.get_gating_results("flow05.fcs").get_gate_count("CD4+ CD8-")
        assert theirs == pytest.approx(gating.mask("flow05", "CD4+ CD8-").sum(), rel=0.01)

    def test_opening_the_folder_again_finds_the_run_and_any_new_file(self, open_app, tab, samples):
        (samples / "late.fcs").write_bytes((samples / "flow02.fcs").read_bytes())
        (samples / "broken.fcs").write_bytes(b"FCS3.1")
        overview = open_app(samples).look()
        assert (len(overview["populations"]), len(overview["samples"])) == (5, 7)
        assert "broken.fcs" in overview["failures"][0]
        assert len(list(samples.iterdir())) == 8

    def test_a_rename_and_a_deletion_reach_the_learned_model(self, tab):
        tab.do("learn")
        tab.do("rename", population="Lymphocytes", name="Cells")
        tab.do("delete", population="CD4- CD8-")
        trees = (gw.load_model("fcs-run").strategy, gw.load_run("fcs-run").strategy)
        assert [each.path for each in trees[0]] == [each.path for each in trees[1]]
        assert [each.name for each in trees[0]][:2] == ["Cells", "CD4- CD8+"]

    def test_a_sibling_shares_its_plots_scales(self, tab):
        where = {"sample": "flow01", "parent": "Lymphocytes", "x": "PE-Cy7-A", "y": "PE-A"}
        assert "must share" in tab.http.get("plot", params=where | {"xscale": "log"}).text
        assert len(tab.get("plot", **where)["panel"]["gates"]) == 4

    def test_a_sample_that_cannot_be_gated_keeps_the_reason(self, open_app, tab, samples):
        gw.simulate_cohort("mass", samples=1, events=500, folder=samples)
        tab = open_app(samples)
        tab.do("learn")
        assert tab.panel("mass01", "Lymphocytes")["flags"][0].startswith(
            "Lymphocytes: mass01.fcs has no"
        )

    def test_samples_that_moved_are_found_again(self, open_app, tab, samples, tmp_path):
        tab.do("learn")
        tab = open_app(samples.rename(tmp_path / "elsewhere"), output="fcs-run")
        tab.shift("flow03", "Lymphocytes")
        assert gw.load_run("fcs-run").cohort.file("flow06").path.parent.name == "elsewhere"

    def test_another_folder_of_the_same_name_is_not_mixed_in(self, tab, flow, tmp_path):
        gw.simulate_cohort(samples=2, events=100, folder=tmp_path / "other/fcs")
        with pytest.raises(gw.InputError, match="other samples"):
            gw.review(tmp_path / "other/fcs", browser=False)

    def test_a_name_that_would_break_the_tree_or_an_export_is_refused(self, tab):
        for name in ("", " ", "Lymphocytes", "a\x00b", "ends\\", "x" * 201):
            drawn = tab.draw(
                "flow01", "", name, "rectangle", [[0, 0], [1, 1]], x="FSC-A", y="FSC-H"
            )
            assert drawn[0] == 400, name

    @pytest.mark.parametrize("kind", ["table", "xlsx", "wsp", "report", "gatingml", "log"])
    def test_every_download_works_before_the_rest_is_gated(self, tab, kind):
        answer = tab.do("export", kind=kind)
        assert answer["notices"][0] == "5 of the samples have no gates yet."
        assert len(tab.http.get("../" + answer["download"]).content) > 400


def test_a_population_goes_to_the_gate_search(tab, run):
    search = tab.do("search", population="CD8 naive", steps=3, parent="")["search"]
    assert search["steps"][-1]["f"] > 0.85
    assert "Time (time)" in search["notes"][0]
    assert tab.http.get("../" + search["sheet"]).content.startswith(b"%PDF")
    steps = pd.read_csv(run / "exports/gates-for-CD8_naive/steps.csv")
    assert steps["f"].iloc[-1] == pytest.approx(search["steps"][-1]["f"])
    assert steps["held_out_f"].iloc[-1] == pytest.approx(search["expected"]["f"])
