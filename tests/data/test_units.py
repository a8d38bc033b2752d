"""Values carry their units: they are converted where those are known, and else checked."""

import re
from dataclasses import replace

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
from builders import above, edit_gate, fcs_bytes, fcs_keywords, template_of
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.channels import find_channel
from gatewright.data.sample import ArrayStore

DETECTORS, MARKERS = ["FITC-A", "PE-A", "APC-A"], ["CD3", "CD19", "CD8"]
SPILL = np.array([[1, 0.3, 0], [0, 1, 0], [0, 0, 1]])
DYES = np.random.default_rng(0).normal(0, 60, (3000, 3))
DYES[:900, 0] += np.random.default_rng(1).lognormal(9, 0.3, 900)
DYES[900:1400, 1] += 6000
DYES[600:1000, 2] += 9000
TARGET = np.arange(3000) < 600
ARCSINH = {"*": "arcsinh:150"}
BRIGHT = template_of({"b": above(1000, gw.Axis("PE-A", "CD19", compensation="file"))})


def write(path, names, values, **keywords):
    text = fcs_keywords(names, len(values), **keywords)
    path.write_bytes(fcs_bytes(text, values.astype("<f4").tobytes()))
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One acquisition as a raw FCS file, and as a compensated and transformed table."""
    folder = tmp_path_factory.mktemp("units")
    matrix = ",".join(map(str, [3, *DETECTORS, *SPILL.ravel()]))
    markers = {f"P{number}S": marker for number, marker in enumerate(MARKERS, 1)}
    raw = write(folder / "raw.fcs", DETECTORS, DYES @ SPILL, SPILLOVER=matrix, **markers)
    table = pd.DataFrame(np.arcsinh(DYES / 150), columns=MARKERS).assign(kind=TARGET * 1, group=700)
    table.to_csv(folder / "table.csv", index=False)
    return raw, folder / "table.csv"


def leaf_mask(gating):
    assert not gating.failures
    return gating.mask(next(iter(gating.samples)), list(gating.strategy)[-1].path)


def test_gates_from_a_declared_table_fit_the_raw_file(cli, files, tmp_path):
    raw, table = files
    search = ["find-gates", table, "--target", "kind=1", "-o", tmp_path / "found"]
    assert cli(*search, "--transformed", "*=arcsinh:150")[0] == 0
    found = gw.load_run(tmp_path / "found")
    assert (leaf_mask(found) == TARGET).mean() > 0.995
    assert (leaf_mask(gw.apply(tmp_path / "found", raw)) == leaf_mask(found)).all()
    gw.export(found, "gatingml", tmp_path / "a.xml")
    assert (leaf_mask(gw.apply(tmp_path / "a.xml", raw)) == TARGET).mean() > 0.995
    gw.export(found, "wsp", tmp_path / "a.wsp")
    again = gw.apply(tmp_path / "a.wsp", tmp_path / "a_samples")
    assert (leaf_mask(again) == TARGET).mean() > 0.995


def test_gates_from_an_undeclared_table_are_refused_on_the_raw_file(files, tmp_path):
    raw, table = files
    found = gw.find_gates(table, target="kind=1")
    gw.save_run(found, tmp_path / "run")
    gw.export(found, "gatingml", tmp_path / "a.xml")
    for gates in (tmp_path / "run", tmp_path / "a.xml"):
        assert "transformed=" in gw.apply(gates, raw).failures["raw"]
        assert not gw.apply(gates, table).failures
    assert gw.apply(found, gw.read_cohort(table, transformed=ARCSINH)).failures


def test_gates_from_a_raw_file_need_a_table_to_be_declared(files):
    raw, table = files
    found = gw.find_gates(raw, target=TARGET)
    for gates in (found, BRIGHT):
        assert "transformed=" in gw.apply(gates, table).failures["table"]
        declared = gw.apply(gates, gw.read_cohort(table, transformed=ARCSINH))
        assert (leaf_mask(declared) == leaf_mask(gw.apply(gates, raw))).all()
    model = gw.train(gw.read_cohort(table, transformed=ARCSINH), gates=BRIGHT, method="static")
    assert leaf_mask(model.predict(raw)).sum() == 500


@pytest.mark.parametrize("order", [1, -1])
def test_a_search_does_not_pool_samples_in_different_units(files, order):
    samples = {path.stem: path for path in files[::order]}
    found = gw.find_gates(samples, target=dict.fromkeys(samples, TARGET), markers=MARKERS)
    assert "different scale" in found.failures[list(samples)[1]]


def test_a_declaration_leaves_labels_and_the_fingerprint_alone(files, tmp_path):
    plain, cohort = gw.read_sample(files[1]), gw.read_cohort(files[1], transformed=ARCSINH)
    assert np.allclose(cohort["table"].to_numpy(), np.c_[DYES, plain.to_numpy()[:, 3:]])
    gw.export(gw.apply(BRIGHT, cohort), "fcs", tmp_path)
    exported = gw.read_sample(tmp_path / "table.fcs")
    assert cohort["table"].acquisition == plain.acquisition
    assert exported.acquisition.has_same_events(plain.acquisition)
    assert leaf_mask(gw.apply(BRIGHT, exported)).sum() == 500


def test_an_undeclared_table_stays_so_in_an_fcs_export(files, tmp_path):
    gw.export(gw.apply(template_of({"b": above(2, gw.Axis("CD3"))}), files[1]), "fcs", tmp_path)
    assert (
        gw.read_sample(tmp_path / "table.fcs").channels[:3] == gw.read_sample(files[1]).channels[:3]
    )


def test_our_h5ad_export_reads_back_as_compensated_and_untransformed(files, tmp_path):
    gw.export(gw.apply(BRIGHT, files[0]), "h5ad", tmp_path / "a.h5ad")
    assert leaf_mask(gw.apply(BRIGHT, tmp_path / "a.h5ad")).sum() == 500
    found = gw.find_gates(tmp_path / "a.h5ad", target=TARGET)
    assert "CD3+" in found.targets["target"].phenotype
    assert (leaf_mask(gw.apply(found, files[0])) == leaf_mask(found)).all()
    edited = anndata.read_h5ad(tmp_path / "a.h5ad")
    edited.X = np.arcsinh(edited.X / 150)
    assert leaf_mask(gw.apply(BRIGHT, edited)).sum() == 500  # From the layer.
    assert leaf_mask(gw.apply(BRIGHT, gw.read_cohort(edited, transformed=ARCSINH))).sum() == 500
    del edited.layers["transformed"]
    assert gw.apply(BRIGHT, edited).failures


def test_a_search_says_when_a_table_looks_raw():
    frame = pd.DataFrame(DYES, columns=MARKERS)
    assert "transformed={'*': 'none'}" in " ".join(gw.find_gates(frame, target=TARGET).notes)
    found = gw.find_gates(gw.read_cohort(frame, transformed={"*": "none"}), target=TARGET)
    assert "CD3+" in found.targets["target"].phenotype


@pytest.mark.parametrize("to", ["fcs", "h5ad"])
def test_exports_keep_gains_so_that_flowjos_gates_take_the_same_events(tmp_path, to):
    values = np.c_[DYES[:, 0], np.arange(3000)]
    path = write(
        tmp_path / "a.fcs",
        ["FITC-A", "Time"],
        values,
        MODE="L",
        P1E="0,0",
        P2E="0,0",
        NEXTDATA=0,
        P1G=2.5,
        TIMESTEP=0.01,
    )
    gates = template_of(
        {
            "stored": above(7000, gw.Axis("FITC-A", gain=1)),
            "scaled": above(3000, gw.Axis("FITC-A")),
            "late": above(100.02, gw.Axis("Time", gain=0.05)),
        }
    )
    gating, output = gw.apply(gates, path), tmp_path / ("out" if to == "fcs" else "out.h5ad")
    gw.export(gating, to, output)
    assert [r.count for r in gw.apply(gates, output).rows()] == [r.count for r in gating.rows()]
    if to == "fcs":
        ours, theirs = (flowio.FlowData(str(each)).as_array() for each in (output / "a.fcs", path))
        assert np.array_equal(ours[:, :2], theirs)
        exported = gw.read_sample(output / "a.fcs")
        assert exported.acquisition.has_same_events(gw.read_sample(path).acquisition)


def test_area_and_height_may_share_a_marker(tmp_path):
    height = np.random.default_rng(0).normal(1000, 100, 3000)
    values = np.c_[height, height * np.where(TARGET, 60, 30)]
    path = write(tmp_path / "a.fcs", ["FSC-Height", "FSC-Area"], values, P1S="488", P2S="488")
    axes = (gw.Axis("FSC-Area"), gw.Axis("FSC-Height"))
    gates = template_of({"single": gw.Gate(gw.Polygon(((0, 0), (9e4, 2e3), (0, 2e3))), axes)})
    model = gw.train(path, gates=gates)
    assert (leaf_mask(model.predict(path)) == ~TARGET).all()
    area = write(tmp_path / "area.fcs", ["FSC-Area"], values[:, 1:], P1S="488")
    assert "not its channel 'FSC-Height'" in model.predict(area).failures["area"]


def test_a_channel_over_several_masses_is_a_mass_channel(tmp_path):
    sample = gw.read_sample(write(tmp_path / "a.fcs", ["CD3(110:114)Dd", "Ta181Di"], DYES[:, :2]))
    assert {channel.scale for channel in sample.channels} == {gw.Arcsinh.with_cofactor(5)}
    assert find_channel(sample, gw.Axis("CD3")) == 0


def test_a_match_by_detector_is_told_and_flagged_where_the_plots_contradict_it(flow, flow_model):
    for name in ("flow03", "flow04", "flow05"):
        sample = flow.cohort[name]
        unnamed = replace(sample, channels=tuple(replace(c, marker="") for c in sample.channels))
        gating = flow_model.predict(unnamed)
        assert "CD4" in gating.samples[name].by_detector
        assert not any("exchanged" in row.flags for row in gating.rows())
        swap = {"PE-A": "PE-Cy7-A", "PE-Cy7-A": "PE-A"}
        names = [swap.get(channel.name, channel.name) for channel in sample.channels]
        detectors = tuple(swap.get(each, each) for each in sample.spillover.detectors)
        exchanged = replace(
            unnamed,
            store=ArrayStore(list(sample.to_pandas()[names].to_numpy().T)),
            channels=tuple(replace(channel, gain=1) for channel in unnamed.channels),
            spillover=replace(sample.spillover, sources=detectors, detectors=detectors),
        )
        assert "CD4 and CD8 look exchanged" in flow_model.predict(exchanged).to_check()[0].flags


def test_a_right_match_by_detector_is_told_and_not_flagged_on_real_files(cli, data, tmp_path):
    atlas = data / "cohorts/atlas"
    model = gw.train(atlas / "samples/423_Donor_Liver*", gates=atlas / "workspace.wsp")
    model.save(tmp_path / "model")
    cli("predict", tmp_path / "model", atlas / "samples/412C*", "-o", tmp_path / "run")
    assert "by detector alone in 412C_" in cli("inspect", tmp_path / "run")[1]
    assert not any("exchanged" in row.flags for row in gw.load_run(tmp_path / "run").rows())


@st.composite
def damaged(draw, text):
    """The text with a word, number or sign lost or spoiled."""
    parts = re.findall(r"[\w.]+|.", text)
    at = draw(st.integers(0, len(parts) - 1))
    parts[at] = draw(st.sampled_from(["", "x", "nan", "-1e999", "null", f"{parts[at]}x"]))
    return "".join(parts)


@settings(max_examples=100)
@example(marker="*", text="arcsinh:150")
@example(marker="CD19", text="arcsinh:150")
@example(marker="CD91", text="arcsinh:150")
@example(marker="CD3", text="arcsinh:150")
@given(marker=st.sampled_from(["*", "CD19", "CD91", "CD3"]), text=damaged("arcsinh:150"))
def test_a_damaged_declaration_gives_the_clean_count_or_a_refusal(files, marker, text):
    for options in (
        {"transformed": {marker: text}},
        {"transformed": ARCSINH, "scales": {marker: text}},
    ):
        try:
            gating = gw.apply(BRIGHT, gw.read_cohort(files[1], **options))
        except gw.InputError:
            continue
        assert gating.failures or leaf_mask(gating).sum() == 500


@pytest.fixture(scope="module")
def exported(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    gw.export(gw.apply(BRIGHT, gw.read_cohort(files[1], transformed=ARCSINH)), "fcs", folder)
    return gw.read_sample(folder / "table.fcs")


@settings(max_examples=200)
@given(draws=st.data())
def test_a_damaged_record_of_units_gives_the_clean_count_or_a_refusal(
    exported, tmp_path_factory, draws
):
    record = draws.draw(damaged(exported.keywords["GATEWRIGHT_UNITS"]))
    path = tmp_path_factory.mktemp("damaged") / "a.fcs"
    text = {**exported.keywords, "GATEWRIGHT_UNITS": record}
    text = {key: value for key, value in text.items() if key not in ("$BEGINDATA", "$ENDDATA")}
    path.write_bytes(fcs_bytes(text, exported.to_numpy(raw=True).astype("<f4").tobytes()))
    gating = gw.apply(BRIGHT, path)
    assert gating.failures or leaf_mask(gating).sum() == 500


def test_a_reviewed_gate_is_not_read_in_units_that_were_declared_later(files, tmp_path):
    table, run = files[1], tmp_path / "run"
    found = gw.find_gates(table, target="kind=1", max_steps=1)
    gw.apply(found, table, run=run)
    edit_gate(run, "table", next(iter(found.strategy)).path)
    declared = gw.read_cohort(table, transformed=ARCSINH)
    again = gw.find_gates(declared, target="kind=1", max_steps=1)
    assert "before its transform" in gw.apply(again, declared, run=run).failures["table"]
