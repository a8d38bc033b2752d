import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import anndata
import flowkit
import numpy as np
import pytest
from builders import edit_gate, kept

import gatewright as gw
from gatewright.data.progress import silent
from gatewright.data.sample import ArrayStore
from gatewright.formats.fcs.writer import write_sample
from gatewright.learn.corrections import learn_from_corrections
from gatewright.runs import tree_edits
from gatewright.runs.run import Run

SINGLETS = "Stable/Cells/Singlets"
CLOGS = [(2000, 2600), (5000, 6000)]


@pytest.fixture
def raw(flow, tmp_path, monkeypatch):
    """Four samples as files, of which flow03 has two clogs."""
    monkeypatch.chdir(tmp_path)
    Path("fcs").mkdir()
    for name in list(flow.cohort)[:4]:
        sample = flow.cohort[name]
        values = sample.to_numpy(raw=True)
        for start, stop in CLOGS if name == "flow03" else ():
            values[start:stop, 4:] *= 0.1
        write_sample(Path(f"fcs/{name}.fcs"), replace(sample, store=ArrayStore(list(values.T))))
    return Path("fcs")


def learn():
    Run("run").edit(lambda study: learn_from_corrections(study, silent)[:2])
    return gw.load_run("run")


def stable_gates(gating):
    return {name: gating.gate(name, "Stable") for name in gating.samples}


def test_the_command_makes_a_run_and_names_what_it_skipped(raw, cli):
    status, printed = cli("clean", raw, "-o", "run")
    assert status == 0
    assert "No viability dye was recognised" in printed
    counts = {name: each.counts["Stable"] for name, each in gw.load_run("run").samples.items()}
    assert list(counts.values()) == [8000, 8000, pytest.approx(6400, abs=20), 8000]


def test_a_new_batch_moves_no_earlier_gate_and_has_the_runs_dye(raw):
    first = gw.clean("fcs/flow0[12].fcs", viability="CCR7", run="run")
    later = gw.clean("fcs", run="run")
    assert kept(later) == 2
    assert {name: later.samples[name] for name in first.samples} == first.samples
    assert later.gate("flow04", "Live").axes[0].marker == "CCR7"
    assert "Live" not in gw.clean("fcs", run="run", fresh=True).strategy


def test_stretches_count_the_same_in_exports_and_in_flowkit(raw):
    gating = gw.clean(raw)
    assert len(gating.gate("flow03", "Stable").shape.vertices) == 12
    for kind, path in (("wsp", "clean.wsp"), ("gatingml", "xml")):
        assert not gw.export(gating, kind, path)
        again = gw.apply(path, raw)
        assert all(again.samples[n].counts == each.counts for n, each in gating.samples.items())
    ours, sample = gating.mask("flow03", "Singlets"), flowkit.Sample("fcs/flow03.fcs")
    theirs = flowkit.parse_gating_xml("xml/flow03.xml").gate_sample(sample)
    assert (theirs.get_gate_membership("Singlets") == ours).all()
    workspace = flowkit.Workspace("clean.wsp", fcs_samples=str(raw))
    workspace.analyze_samples(use_mp=False)
    assert (workspace.get_gate_membership(sample.id, "Singlets") == ours).all()


def test_clean_events_export_as_fcs_and_h5ad(raw):
    gating = gw.clean(raw)
    for kind, path in (("fcs", "out"), ("h5ad", "clean.h5ad")):
        assert not gw.export(gating, kind, path, population="Singlets")
    wanted = gating.cohort["flow03"].values(1)[gating.mask("flow03", "Singlets")]
    assert (gw.read_sample("out/flow03_Singlets.fcs").values(1) == wanted).all()
    cells = anndata.read_h5ad("clean.h5ad")
    assert len(cells) == sum(each.counts[SINGLETS] for each in gating.samples.values())
    assert cells.obs["Singlets"].all()
    assert cells.obs_names.is_unique
    assert cells[cells.obs["sample"] == "flow03", "FSC-A"].X.ravel() == pytest.approx(wanted)


def test_corrections_and_a_drawn_gate_are_learned_and_stable_stays(raw, flow):
    gw.clean(raw, run="run")
    edit_gate("run", "flow01", "Stable", by=0.2)
    with pytest.raises(gw.InputError, match="Only Stable"):
        learn()
    edit_gate("run", "flow01", "Cells", by=0.05)
    cd3 = flow.gate("flow01", "CD3")

    def draw(study):
        gating, action = tree_edits.draw(study.gating, "flow01", SINGLETS, "T", cd3.shape, cd3.axes)
        return study.with_gates_of(gating), action

    Run("run").edit(draw)
    before, after = gw.load_run("run"), learn()
    assert stable_gates(after) == stable_gates(before)
    for name in ("flow02", "flow03"):
        old, new = before.samples[name].counts, after.samples[name].counts
        assert new["Stable/Cells"] < old["Stable/Cells"]
        assert after.gate(name, "Singlets") == before.gate(name, "Singlets")
        true = flow.mask(name, "CD3") & after.mask(name, "Singlets")
        assert after.mask(name, "T")[true].mean() > 0.9
    assert gw.clean(raw, run="run").samples == after.samples


def test_learning_leaves_a_skipped_step_in_the_chain(raw):
    sample = gw.read_sample("fcs/flow02.fcs")
    others = [i for i, channel in enumerate(sample.channels) if channel.name != "FSC-H"]
    channels, store = (
        (sample.channels[i] for i in others),
        ArrayStore([*map(sample.values, others)]),
    )
    write_sample(raw / "bare.fcs", gw.Sample("bare", tuple(channels), store))
    before = gw.clean(raw, run="run")
    edit_gate("run", "flow01", "Singlets", by=0.01)
    assert learn().samples["bare"] == before.samples["bare"]


def test_a_model_of_a_clean_run_finds_each_samples_own_stretches(raw):
    cleaned = gw.clean(raw)
    model = gw.train("fcs/flow0[13].fcs", gates=cleaned)
    for clean in (False, True):
        assert stable_gates(model.predict(raw, clean=clean)) == stable_gates(cleaned)


def test_predict_puts_stable_above_the_tree_and_learning_keeps_it(raw, flow_model, flow):
    options = {"populations": ["Lymphocytes/Single cells/CD3"], "clean": True, "run": "run"}
    gating = flow_model.predict(raw, **options)
    assert list(gating.strategy.by_path)[-1] == "Stable/Lymphocytes/Single cells/CD3"
    true = flow.mask("flow03", "CD3") & gating.mask("flow03", "Stable")
    assert np.mean(gating.mask("flow03", "CD3") == true) > 0.95
    assert not gating.mask("flow03", "CD3")[5010:5990].any()
    edit_gate("run", "flow04", "Stable", by=0.2)
    edit_gate("run", "flow04", "CD3", by=0.02)
    before, after = gw.load_run("run"), learn()
    assert stable_gates(after) == stable_gates(before)
    again = flow_model.predict(raw, **options)
    assert (kept(again), again.samples) == (4, after.samples)


def test_apply_counts_the_same_gates_on_steady_events(raw, flow, cli):
    gw.export(flow, "gatingml", "xml")
    gw.export(gw.apply(gw.read_gates("xml/flow01.xml"), raw), "wsp", "study.wsp")
    assert cli("apply", "study.wsp", raw, "-o", "run", "--clean")[0] == 0
    plain, gating = gw.apply("study.wsp", raw), gw.load_run("run")
    steady = gating.mask("flow03", "Stable")
    assert steady.sum() == pytest.approx(6400, abs=20)
    assert (gating.mask("flow03", "CD4") == plain.mask("flow03", "CD4") & steady).all()
    assert "Stable" not in gw.apply("study.wsp", raw, run="run").strategy


def test_cleaning_loads_no_heavy_library(raw):
    script = (
        "import sys, gatewright as gw; gw.clean('fcs', run='run');"
        "assert not {'torch', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
