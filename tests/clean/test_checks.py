"""Sample checks, on simulated samples of one day's settings, and on real files."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import gatewright as gw
from benchmarks import quality
from benchmarks.quality import RUINS, Tube
from gatewright.clean.checks.measuring import acquisition_date
from gatewright.data.sample import RowStore
from gatewright.formats.fcs.writer import write_sample

EVENTS = 6000
CD4, CD8 = "CD4", "CD8"


@cache
def study():
    """One acquisition dealt out into six tubes, and its gates."""
    truth = gw.simulate_cohort(samples=1, events=6 * EVENTS, seed=3)
    whole = truth.cohort["flow01"]
    volts = {f"$P{number + 1}V": "500" for number in range(len(whole.channels))}
    values = whole.to_numpy().astype(np.float32)
    tubes = {
        f"t{k}": replace(whole, name=f"t{k}", store=RowStore(values[k::6].copy()), keywords=volts)
        for k in range(6)
    }
    return truth, tubes


def tube(name="t5", source=CD4, target=CD8):
    sample = study()[1][name]
    detectors = {channel.marker: channel.name for channel in sample.channels}
    return Tube(sample, detectors[source], detectors[target], None)


def checks(*ruined):
    truth, tubes = study()
    gating = gw.apply(truth, tubes | {each.sample.name: each.ruined() for each in ruined})
    return {name: [each.check for each in found] for name, found in gating.findings.items()}


def test_sound_samples_are_not_flagged():
    assert checks() == {}


@pytest.mark.parametrize("ruin", [each for each in RUINS if each is not quality.dead_cells])
def test_each_ruin_is_named_in_its_sample_alone(ruin):
    ruin(ruined := tube())
    found = checks(ruined)
    assert list(found) == ["t5"]
    assert RUINS[ruin] in found["t5"]


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9, 1])
def test_a_response_to_a_stimulus_is_no_fault(share):
    def respond(share, level):
        def change(values):
            rng = np.random.default_rng(len(values))
            bright = rng.lognormal(np.log(level), 0.5, len(values))
            return rng.normal(100, 60, len(values)) + bright * (rng.random(len(values)) < share)

        return change

    tubes = [tube(name, target="CCR7") for name in study()[1]]
    for each in tubes:
        each.restain(respond(share, 12_000) if each is tubes[-1] else respond(0.02, 5000))
    assert checks(*tubes) == {}


def test_a_weak_stain_shows_though_the_share_of_its_cells_varies():
    tubes, rng = [tube(name, target="CCR7") for name in study()[1]], np.random.default_rng(0)
    for each, share in zip(tubes, (0.15, 0.2, 0.3, 0.45, 0.55, 0.35), strict=True):
        bright = rng.lognormal(9, 0.2, EVENTS) / (4 if each is tubes[-1] else 1)
        values = rng.normal(100, 60, EVENTS) + bright * (rng.random(EVENTS) < share)
        each.restain(lambda _, values=values: values)
    assert checks(*tubes) == {"t5": ["unusual marker levels"]}


def test_a_setting_that_half_of_the_samples_have_is_usual():
    tubes = [tube(name) for name in ("t3", "t4", "t5")]
    for each in tubes:
        quality.voltage(each)
    assert not any("changed voltages" in each for each in checks(*tubes).values())


def test_spillover_that_is_left_in_every_sample_is_noticed():
    tubes = [tube(name, source=CD8, target=CD4) for name in study()[1]]
    for each in tubes:
        each.values[:, each.detector] += 0.6 * each.values[:, each.source]
        quality.identity_matrix(each)
    assert checks(*tubes) == {name: ["no matrix"] for name in study()[1]}


def test_a_run_keeps_its_checks_and_a_model_its_examples(tmp_path, cli):
    truth, tubes = study()
    examples = {name: tubes[name] for name in ("t0", "t1", "t2")}
    gw.train(examples, gates=gw.apply(truth, examples)).save(tmp_path / "model")
    quality.identity_matrix(ruined := tube())
    write_sample(tmp_path / "t5.fcs", ruined.ruined())
    write_sample(tmp_path / "t4.fcs", tubes["t4"])
    run = tmp_path / "run"

    def table(name):
        return pd.read_csv(run / name, keep_default_na=False).set_index("sample")

    status, printed = cli("predict", tmp_path / "model", tmp_path / "t5.fcs", "-o", run)
    assert status == 0
    assert "t5: It has no spillover matrix" in printed
    assert "No gate is doubtful" not in printed
    cli("predict", tmp_path / "model", tmp_path / "t4.fcs", "-o", run)
    flags, counts = table("quality.csv")["flags"], table("populations.csv")
    assert (flags["t4"], flags["t5"].split("; ")[0]) == ("", "no matrix")
    assert list(table("quality.csv")["events"]) == [EVENTS, EVENTS]
    assert counts.loc["t5", "confidence"].max() <= 0.5 < counts.loc["t4", "confidence"].min()
    assert counts.loc["t5", "flags"].str.contains("sample: no matrix").all()
    assert gw.load_run(run).to_check()[0].sample == "t5"
    gw.remove_samples(run, ["t5"])
    assert list(table("quality.csv").index) == ["t4"]


def test_flags_follow_the_cohort_as_it_grows(tmp_path):
    truth, tubes = study()
    quality.no_stain(ruined := tube())
    for name, sample in (tubes | {"t5": ruined.ruined()}).items():
        write_sample(tmp_path / f"{name}.fcs", sample)
    assert not gw.apply(truth, tmp_path / "t5.fcs", run=tmp_path / "run").findings
    assert list(gw.apply(truth, tmp_path, run=tmp_path / "run").findings) == ["t5"]
    counts = pd.read_csv(tmp_path / "run/populations.csv").dropna(subset="flags")
    assert set(counts["sample"]) == {"t5"}


def test_the_order_of_a_table_without_a_clock_says_nothing():
    table = study()[1]["t0"].to_pandas().drop(columns="Time").sort_values("FSC-A")
    assert not gw.clean(table).findings


@pytest.mark.parametrize("seed", range(12))
def test_odd_channels_that_no_gate_needs_never_fail_a_sample(seed):
    truth, tubes = study()
    rng, sample = np.random.default_rng(seed), tubes["t0"]
    count = int(rng.choice([0, 1, 199, 200, 501, 3000]))
    odd = [np.nan, np.inf, 0, -1e30, np.arange(count), rng.integers(2, size=count)]
    extra = np.transpose([np.broadcast_to(odd[k], count) for k in rng.permutation(6)[:3]])
    store = RowStore(np.hstack([sample.store.float_rows[:count], extra]).astype(np.float32))
    more = [replace(sample.channels[-1], name=name, marker=name) for name in ("X-A", "X-A", "Y")]
    changed = replace(sample, store=store, channels=(*sample.channels, *more))
    gating = gw.apply(truth, tubes | {"t0": changed})
    assert not gating.failures
    assert (gating.quality()["flags"][0] == "too few events") == (count < 600)


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("17-MAY-2018", "2018-05-17"),
        ("3-Feb-97", "1997-02-03"),
        ("03 February 19", "2019-02-03"),
        ("2019-Oct-02", "2019-10-02"),
        ("2019/10/02 12:00", "2019-10-02"),
        ("03/04/2019", ""),
        ("31-FEB-2019", ""),
        ("", ""),
    ],
)
def test_dates(text, date):
    assert acquisition_date({"$DATE": text}) == date


def test_real_files_are_flagged_only_where_they_ran_unsteadily(data):
    folder = data / "raw/activation"
    gating = gw.apply(folder / "gates.xml", folder / "samples")
    assert list(gating.findings) == ["Activation_5", "Activation_27"]


@pytest.mark.parametrize("ruin", [quality.identity_matrix, quality.clog, quality.dead_cells])
def test_a_ruined_real_file_is_not_sure(data, ruin):
    folder = data / "raw/activation"
    cohort = gw.read_cohort(folder / "samples").select(quality.SOUND[:4])
    truth, name = gw.apply(folder / "gates.xml", cohort), quality.SOUND[3]
    dead = truth.mask(name, "Singlets") & ~truth.mask(name, "Live")
    ruin(ruined := Tube(cohort[name], *quality.PAIRS[0], dead))
    gating = gw.train(cohort.select(quality.SOUND[:3]), gates=truth).predict(ruined.ruined())
    assert RUINS[ruin] in [each.check for each in gating.findings[name]]
    assert gating.frequencies()["confidence"].max() <= 0.5


def test_another_panel_is_no_yardstick():
    tubes = study()[1]
    channels = tuple(
        replace(each, name=f"FL{number}", marker="") if each.marker else each
        for number, each in enumerate(tubes["t5"].channels)
    )
    other = replace(tubes["t5"], channels=channels, spillover=None)
    assert not gw.clean(tubes | {"t5": other}).findings


def test_faults_show_among_donors_whose_staining_varies():
    cohort = dict(gw.simulate_cohort(samples=20, events=3000).cohort)
    dyes = cohort["flow01"].spillover.detectors
    missing, dim = (Tube(cohort[name], *dyes[:2], None) for name in ("flow04", "flow07"))
    quality.no_stain(missing)
    dim.values[:, dim.dyes] *= 0.1
    findings = gw.clean(cohort | {"flow04": missing.ruined(), "flow07": dim.ruined()}).findings
    assert list(findings) == ["flow04", "flow07"]
    assert findings["flow04"][0].check == "missing stain"
    assert "times dimmer than usual" in findings["flow07"][0].reason
