from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from builders import template_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from benchmarks.clean import activation_truth, agreement
from gatewright.clean.steps import COHORT_GATE, OWN_GATE
from gatewright.data.panel import scatter
from gatewright.data.sample import ArrayStore
from gatewright.formats.fcs.writer import write_sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate

TOP = 262_144
FLOW_CHANNELS = ["Time", "FSC-A", "FSC-H", "FSC-W", "SSC-A", "Viability"]
MASS_CHANNELS = ["Event_length", "Ir191Di", "Ce140Di", "Lu175Di", "Center", "Viability"]
# Forward scatter, its spread, side scatter, area over height, and the viability dye.
KINDS = {
    "debris": (12e3, 0.5, 8e3, 1.0, 60),
    "lymphocyte": (70e3, 0.12, 25e3, 1.1, 100),
    "monocyte": (115e3, 0.12, 70e3, 1.25, 900),
    "dead": (55e3, 0.15, 35e3, 1.1, 20_000),
    "doublet": (140e3, 0.12, 50e3, 1.8, 200),
}


def built(name, columns, markers, scales):
    channels = tuple(
        gw.Channel(each, markers.get(each, ""), scale=scales(each)) for each in columns
    )
    return gw.Sample(name, channels, ArrayStore(list(columns.values())))


def blood(name="s", shares=(15, 55, 15, 10, 5), *, gain=1, markers=None, without=(), seed=0):
    """A flow sample, and each event's kind."""
    rng, events = np.random.default_rng(seed), 6000
    kinds = rng.choice(len(KINDS), events, p=np.divide(shares, sum(shares)))
    size, spread, side, ratio, dye = np.array(list(KINDS.values()))[kinds].T
    area = gain * size * rng.lognormal(0, spread)
    columns = {
        "Time": np.linspace(0, 60, events),
        "FSC-A": area.clip(max=TOP - 1),
        "FSC-H": area / ratio * rng.lognormal(0, 0.02, events),
        "SSC-A": side * rng.lognormal(0, 0.2, events),
        "V1-A": dye * rng.lognormal(0, 0.3, events) + rng.normal(0, 50, events),
        "7-AAD-A": rng.normal(0, 50, events),
    }
    columns = {key: values for key, values in columns.items() if key not in without}
    sample = built(
        name,
        columns,
        {"V1-A": "Zombie Violet"} if markers is None else markers,
        lambda each: gw.Logicle(TOP, 1) if each[0] in "V7" else gw.Linear(0, TOP),
    )
    return sample, np.array(list(KINDS))[kinds]


def kept_of_each(gating, name, kinds):
    clean = gating.mask(name, list(gating.samples[name].gates)[-1])
    return {kind: clean[kinds == kind].mean() for kind in np.unique(kinds)}


def only(*wanted, kinds=KINDS):
    return pytest.approx({kind: float(kind in wanted) for kind in kinds}, abs=0.05)


def test_live_lymphocytes_and_monocytes_are_all_that_is_left():
    sample, kinds = blood()
    gating = gw.clean(sample)
    assert list(gating.strategy.by_path)[-1] == "Stable/Cells/Singlets/Live"
    assert kept_of_each(gating, "s", kinds) == only("lymphocyte", "monocyte")
    assert gating.notes[0] == "Live keeps the cells that are dim for 'Zombie Violet'."


def test_without_debris_or_dead_cells_the_smallest_and_brightest_cells_stay():
    sample, kinds = blood(shares=(0, 40, 60, 0, 0))
    assert min(kept_of_each(gw.clean(sample), "s", kinds).values()) > 0.98


def test_a_table_is_cleaned_if_raw_and_its_dye_is_skipped_if_transformed():
    sample, kinds = blood()
    table = sample.to_pandas().rename(columns={"V1-A": "Viability"})
    assert kept_of_each(gw.clean({"s": table}), "s", kinds) == only("lymphocyte", "monocyte")
    table["Viability"] = np.arcsinh(table["Viability"] / 150)
    assert "looks transformed" in str(gw.clean({"s": table}).samples["s"].skipped)


def test_saturated_events_go():
    sample, _ = blood(gain=2.2)
    saturated = sample.values(1) == TOP - 1
    assert saturated.sum() > 500
    assert not gw.clean(sample).mask("s", "Cells")[saturated].any()


def test_a_sample_of_dead_cells_gets_the_cohorts_gate_and_another_gain_its_own():
    dead, _ = blood("dead", (10, 0, 0, 90, 0))
    dim, kinds = blood("dim", gain=0.35)
    gating = gw.clean([dead, dim, *(blood(f"s{seed}", seed=seed)[0] for seed in (1, 2, 3))])
    live, cells = "Stable/Cells/Singlets/Live", "Stable/Cells"
    assert gw.clean(dead).samples["dead"].counts[live] > 5000
    assert gating.samples["dead"].counts[live] < 50
    assert gating.samples["dead"].gates[live].flags == (COHORT_GATE,)
    assert gating.samples["dim"].gates[cells].flags == (OWN_GATE,)
    assert gating.mask("dim", cells)[kinds == "lymphocyte"].mean() > 0.99
    assert not any(each.flags for each in gating.samples["s1"].gates.values())


def test_a_step_that_a_file_lacks_is_named_and_the_chain_goes_on():
    sample, kinds = blood(without=("Time", "FSC-H"))
    gating = gw.clean(sample)
    assert kept_of_each(gating, "s", kinds) == only("lymphocyte", "monocyte", "doublet")
    assert "Skipped 'Stable' in s" in gating.notes[1]
    assert "Skipped 'Singlets' in s" in gating.notes[2]


@pytest.mark.parametrize(
    ("markers", "found"),
    [
        ({"V1-A": "L/D"}, "V1-A"),
        ({"V1-A": "LiveDead Aqua"}, "V1-A"),
        ({"V1-A": "FVS780"}, "V1-A"),
        ({"V1-A": "PI"}, "V1-A"),
        ({"V1-A": "Viability", "7-AAD-A": "CD69"}, "V1-A"),
        ({"V1-A": "Viability", "7-AAD-A": "DAPI"}, "could be on 'V1-A' or '7-AAD-A'"),
        ({"V1-A": "PI3K"}, "'7-AAD-A' may have one"),
        ({"V1-A": "Calcein live", "7-AAD-A": "LDLR"}, "No viability dye was recognised."),
    ],
)
def test_a_dye_is_taken_only_where_its_name_is_certain(markers, found):
    gated = gw.clean(blood(markers=markers)[0]).samples["s"]
    live = "Stable/Cells/Singlets/Live"
    assert found in (gated.skipped.get(live) or gated.gates[live].gate.axes[0].channel)
    assert (live in gated.gates) == (found == "V1-A")


def test_a_named_dye_must_be_in_some_sample():
    sample, kinds = blood(markers={})
    gating = gw.clean([sample, blood("bare", markers={}, without=["V1-A"])[0]], viability="v1-a")
    assert kept_of_each(gating, "s", kinds)["dead"] < 0.01
    assert "no channel or marker 'v1-a'" in str(gating.samples["bare"].skipped)
    with pytest.raises(gw.InputError, match="no channel or marker 'V2-A'"):
        gw.clean(sample, viability="V2-A")


def test_mass_cytometry_loses_beads_debris_doublets_bad_pulses_and_dead_cells():
    rng, events = np.random.default_rng(0), 6000
    names = ["cell", "bead", "debris", "doublet", "fused", "dead"]
    kinds = rng.choice(names, events, p=[0.7, 0.03, 0.1, 0.07, 0.03, 0.07])

    def level(usual, spread, **others):
        means = np.array([others.get(kind, usual) for kind in kinds])
        return means * rng.lognormal(0, spread, events)

    dna = level(800, 0.12, bead=1, debris=100, doublet=1600)
    columns = {
        "Time": np.arange(events, dtype=float),
        "Event_length": level(20, 0.1, doublet=30).round(),
        "Ce140Di": level(1, 1, bead=1500) * level(1, 0.1),
        "Lu175Di": np.where(kinds == "bead", 1500, level(300, 1)),
        "Ir191Di": dna,
        "Ir193Di": 1.7 * dna,
        "Pt195Di": level(4, 0.6, dead=600),
        "Residual": level(60, 0.15, fused=400),
    }
    columns["Ce140Di"][kinds == "bead"] = 1200
    scale = gw.Arcsinh.with_cofactor(5)
    sample = built(
        "s", columns, {"Pt195Di": "Cisplatin"}, lambda n: scale if "Di" in n else gw.Linear()
    )
    gating = gw.clean(sample)
    assert list(gating.strategy.by_path)[-1] == "Stable/Not beads/Cells/Residual/Singlets/Live"
    assert gating.mask("s", "Not beads").tolist() == (kinds != "bead").tolist()
    assert kept_of_each(gating, "s", kinds) == only("cell", kinds=names)
    assert "Stable/Not beads/Cells/Center" in gating.samples["s"].skipped


@given(
    st.sampled_from([FLOW_CHANNELS, MASS_CHANNELS]),
    st.sampled_from([1, 120, 700]),
    st.lists(st.sampled_from(["zero", "constant", "two", "noise", "wide"]), min_size=6, max_size=6),
)
@pytest.mark.filterwarnings("error")
def test_degenerate_channels_give_gates_or_reasons(names, events, forms):
    rng = np.random.default_rng(0)
    values = {
        "zero": np.zeros(events),
        "constant": np.full(events, 500.0),
        "two": rng.choice([0.0, 1000.0], events),
        "noise": rng.normal(0, 100, events),
        "wide": rng.lognormal(6, 3, events),
    }
    columns = {name: values[form] for name, form in zip(names, forms, strict=True)}
    gating = gw.clean([built(name, columns, {}, lambda _: gw.Linear(0, TOP)) for name in "abc"])
    assert not gating.failures
    assert {"Stable", "Cells", "Singlets"} <= {each.name for each in gating.strategy}


def test_real_samples_agree_with_their_authors_gates(data):
    gating = gw.clean(data / "raw/activation/samples", viability="Alexa Fluor 405-A")
    scores = agreement(gating, activation_truth)
    assert scores["kept"] > 95
    assert min(scores["doublets removed"], scores["dead removed"]) > 90


def test_every_readable_real_file_is_cleaned(data):
    paths = [*(data / "fcs").glob("*/*.*"), *(data / "raw/mass").glob("*.fcs")]
    gating = gw.clean(
        {str(n): path for n, path in enumerate(paths) if path.stem != "sample_header"}
    )
    assert not gating.failures
    assert all(min(gated.counts.values()) > 0 for gated in gating.samples.values())


def test_a_study_is_told_when_no_file_has_a_matrix():
    bare, dyes = blood()[0], ("V1-A", "7-AAD-A")
    other = replace(bare, name="t", spillover=gw.Spillover(dyes, dyes, ((1, 0), (0, 1))))
    assert "No file has a spillover matrix" in gw.clean(bare).notes[-1]
    assert "spillover" not in " ".join(gw.clean([bare, other]).notes)


def test_a_large_file_is_cleaned_as_its_events_are_in_memory(tmp_path):
    sample = blood()[0]
    columns = [np.repeat(each, 6).astype(np.float32) for each in sample.store.columns]
    order = np.random.default_rng(0).permutation(len(columns[0]))
    columns[1:] = [each[order] for each in columns[1:]]
    write_sample(tmp_path / "s.fcs", replace(sample, store=ArrayStore(columns)))
    mapped = gw.read_sample(tmp_path / "s.fcs")
    gating = gw.clean(mapped)
    assert gating.samples == gw.clean(replace(mapped, store=ArrayStore(columns))).samples
    live = "Stable/Cells/Singlets/Live"
    assert gating.mask("s", live).sum() == gating.samples["s"].counts[live] > 20_000


@pytest.mark.parametrize(
    ("names", "side"),
    [
        (["VSSC-A", "SSC-H", "SSC-A"], 2),
        (["SSC 488/10-W", "SSC 488/10-H", "SSC 488/10-A"], 2),
        (["SSC-B-H", "SSC-B-A"], 1),
        (["VSSC-H", "VSSC-A"], 1),
        (["SS Lin", "FS Lin"], 0),
        (["SSC-W", "SSEA4", "ESS"], None),
    ],
)
def test_side_scatter_is_found_under_each_makers_name(names, side):
    sample = built("s", dict.fromkeys(names, np.ones(1)), {}, lambda _: gw.Linear())
    assert scatter(sample, "side", "area", "any", "height") == side


def test_a_mass_files_live_share_is_its_gates_and_an_empty_channel_a_missing_stain(data):
    whole = gw.read_sample(data / "raw/mass/catalyst_2.fcs")
    tubes = {}
    for k in range(3):
        values = whole.to_numpy()[k::3]
        values[:, [each.marker for each in whole.channels].index("CD45")] *= k > 0
        tubes[f"t{k}"] = replace(whole, store=ArrayStore(list(values.T)), path=None)
    gating = gw.clean(tubes)
    *_, singlets, live = gating.samples["t1"].counts.values()
    assert gating.quality()["percent_live"][1] == pytest.approx(100 * live / singlets, abs=0.1)
    assert "missing stain" in [each.check for each in gating.findings["t0"]]


def test_a_live_gate_on_a_second_marker_is_not_the_share_of_live_cells():
    sample, kinds = blood(markers={"V1-A": "Zombie Violet", "7-AAD-A": "CD3"})
    axes = gw.Axis("7-AAD-A", "CD3"), gw.Axis("V1-A", "Zombie Violet")
    gate = gw.Gate(gw.Rectangle((50, -np.inf), (np.inf, 5000)), axes)
    gating = gw.apply(template_of({"Live CD3+": gate}), sample)
    assert not gating.findings
    assert gating.quality()["percent_live"][0] == pytest.approx(
        100 * np.mean(kinds != "dead"), 0.03
    )


@pytest.mark.parametrize(("name", "is_live"), [("Live/Dead-", True), ("Live/Dead+", False)])
def test_a_gate_named_after_the_dye_is_told_by_its_sign(name, is_live):
    sample, _ = blood(markers={"V1-A": "Zombie Violet", "7-AAD-A": "CD3"})
    axes = gw.Axis("7-AAD-A", "CD3"), gw.Axis("V1-A", "Zombie Violet")
    gate = gw.Gate(gw.Rectangle((50, -np.inf), (np.inf, 5000)), axes)
    tree = GateTree.of([(gw.Population.gated_by(gate, name, ""), PlacedGate(gate))])
    gating = gw.apply(gw.GateSet(Path("gates.xml"), template=tree), sample)
    share = gating.frequencies()["percent_of_parent"][0]
    assert (gating.quality()["percent_live"][0] == pytest.approx(share, abs=0.1)) == is_live


def test_a_tube_of_dead_cells_has_no_share_of_live_ones_where_none_can_be_told():
    tubes = [blood(f"s{k}", seed=k)[0] for k in range(3)] + [blood("dead", (0, 0, 0, 1, 0))[0]]
    gate = gw.Gate(gw.Rectangle((3e4,), (np.inf,)), (gw.Axis("FSC-A"),))
    row = gw.apply(template_of({"Cells": gate}), tubes).quality().set_index("sample").loc["dead"]
    assert "mostly dead cells" in row["flags"]
    assert np.isnan(row["percent_live"])
