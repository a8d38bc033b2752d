"""Where the app's steps meet: mixed panels, batches, time plots and exports."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from review.raw_files import EVENTS, MATRIX, write_tube

import gatewright as gw
from gatewright.data.sample import ArrayStore, Sample
from gatewright.formats.fcs.writer import write_sample
from gatewright.learn.corrections import MAX_COPIES
from gatewright.present.lettering import percentage
from gatewright.review.windows import read_subsample

ON_FL2 = {"kind": "rectangle", "points": [[0.6, 0], [5, 0]], "x": "FL2-A", "y": ""}


def write_tubes(folder, count, change=lambda place, channels, values: channels):
    """`change` gives a tube's channels, and may alter its values in place."""
    random = np.random.default_rng(0)
    for place in range(count):
        write_tube(plain := folder / "plain" / f"s{place}.fcs", [0.5, 0.3, 0.2], random)
        sample = gw.read_sample(plain)
        values = np.array(sample.to_numpy().T)
        channels = tuple(change(place, sample.channels, values))
        changed = Sample(sample.name, channels, ArrayStore(list(values)))
        write_sample(folder / "fcs" / plain.name, changed)
    return folder / "fcs"


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_sample_with_another_dye_is_gated_below_its_own_clean_up(open_app, tmp_path, is_edited):
    def with_dye(place, channels, _):
        name, marker = ("FL9-A", "Zombie NIR") if place else ("FL3-A", "Live/Dead Aqua")
        return *channels[:-1], replace(channels[-1], name=name, marker=marker)

    tab = open_app(write_tubes(tmp_path, 2, with_dye), output=tmp_path / "run")
    tab.do("clean-up")
    live = tab.get("steps-done")["cleanCells"]
    assert live.endswith("Live")
    if is_edited:
        tab.shift("s0", "Live", 0.01)
        tab.shift("s1", "Live", 0.01)
    before = gw.load_run(tab.server.run).samples["s1"]
    assert tab.draw("s0", live, "Positive", **ON_FL2)[0] == 200
    tab.do("learn")
    run = gw.load_run(tab.server.run)
    assert not run.samples["s1"].skipped
    assert run.gate("s1", live) == before.gates[live].gate
    gate = run.gate("s1", "Positive")
    edge = gate.axes[0].transform.inverse(gate.shape.low)[0]
    wanted = run.mask("s1", live) & (run.cohort["s1"].to_numpy()[:, 5] >= edge)
    assert run.samples["s1"].counts[f"{live}/Positive"] == wanted.sum() > EVENTS / 5


def test_a_few_copies_stand_for_their_batch(open_app, tmp_path):
    tab = open_app(write_tubes(tmp_path, MAX_COPIES + 4), output=tmp_path / "run")
    tab.draw("s0", "", "Positive", **ON_FL2)
    batch = [f"s{place}" for place in range(1, MAX_COPIES + 3)]
    tab.look()
    tab.do("copy", sample="s0", population="Positive", samples=batch)
    tab.do("learn")
    run = gw.load_run(tab.server.run)
    assert len(run.provenance.examples) == MAX_COPIES + 1
    assert "s0" in run.provenance.examples
    origins = [each.gates["Positive"].origin for each in run.samples.values()]
    assert origins == ["edited"] * (len(batch) + 1) + ["predicted"]


def test_a_thinned_time_plot_has_no_gaps(tmp_path):
    run = gw.clean(gw.read_cohort(write_tubes(tmp_path, 1), compensation=MATRIX))
    axes = run.gate("s0", "Stable").axes
    times = read_subsample(run, "s0", "", axes, EVENTS // 10)[0]
    whole = read_subsample(run, "s0", "", axes, EVENTS)[0]
    assert np.histogram(times, 10, (whole.min(), whole.max()))[0] == pytest.approx(15, abs=1)


def test_files_from_flowjo_are_known_to_be_compensated(open_app, tmp_path):
    def exported(_, channels, __):
        return (replace(c, name=c.name.replace("FL", "FJComp-FL")) for c in channels)

    tab = open_app(write_tubes(tmp_path, 1, exported), output=tmp_path / "run")
    assert tab.get("compensation")["source"] == "exported"


def test_a_stray_event_does_not_stretch_a_workspaces_axis(open_app, tmp_path):
    def with_stray(_, channels, values):
        values[1, 0] = -5e6
        return channels

    tab = open_app(write_tubes(tmp_path, 1, with_stray), output=tmp_path / "run")
    tab.draw("s0", "", "Large", "rectangle", [[0.3, 0], [0.9, 0.9]], x="FSC-A", y="SSC-A")
    workspace = tab.server.run / "exports" / tab.do("export", kind="wsp")["name"]
    assert min(map(float, re.findall(r'minRange="(.+?)"', workspace.read_text()))) > -1e5
    again = gw.apply(workspace, tmp_path / "fcs")
    assert again.samples["s0"].counts == gw.load_run(tab.server.run).samples["s0"].counts


@given(st.integers(1, 10**9), st.integers(0, 1000))
def test_only_all_events_are_100_percent(part, rest):
    share = float(percentage(part, part + rest).removesuffix("%"))
    assert (share == 100) == (rest == 0)
    assert share == pytest.approx(100 * part / (part + rest), rel=0.006)
