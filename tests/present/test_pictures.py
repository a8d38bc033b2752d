from dataclasses import replace

import numpy as np
import pytest
from builders import XY, blobs, sample_of, template_of
from matplotlib.image import imread

import gatewright as gw
from gatewright.present.panels import panels


def test_every_gate_is_drawn_on_its_plot_with_its_share(flow):
    figure = gw.plot_sample(flow, "flow01")
    assert [len(panel.patches) for panel in figure.axes] == [1, 1, 1, 2, 1, 1]
    share = 100 * flow.samples["flow01"].counts["Lymphocytes"] / 8000
    assert figure.axes[0].texts[0].get_text().split() == ["Lymphocytes", f"{share:.1f}%"]
    assert "10⁴" in [label.get_text() for label in figure.axes[2].get_xticklabels()]


def test_ranges_empty_parents_and_odd_names_can_be_drawn(tmp_path):
    gates = {
        r"$\nothing$": gw.Gate(gw.Rectangle((50,), (np.inf,)), XY[:1]),
        r"$\nothing$/e": gw.Gate(gw.Ellipse((0, 0), ((1, 0), (0, 1))), XY),
    }
    gating = gw.apply(template_of(gates), {"../up": blobs(0, [(0, 0)])})
    assert gw.export(gating, "png", tmp_path / "out") == {}
    (picture,) = tmp_path.rglob("*.png")
    assert picture.parent.name == "out"
    assert imread(picture).std() > 0.05


def test_the_report_shows_every_line_of_a_label_that_had_to_be_broken(tmp_path):
    gates = {
        f"Effector memory{n}": gw.Gate(gw.Rectangle((n, -np.inf), (n + 1, np.inf)), XY)
        for n in range(3)
    }
    gating = gw.apply(template_of(gates), {"s": sample_of(x=[0, 1.2, 1.5, 2.9], y=[0, 1, 2, 3])})
    shown = panels(gating, gating.membership(gating.cohort["s"]), 150)[0].gates
    assert max(len(gate.lines) for gate in shown) == 3
    gw.report(gating, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(f">{line}<" in page for gate in shown for line in gate.lines)


def test_a_gating_without_samples_is_not_exported(flow, tmp_path):
    with pytest.raises(gw.InputError, match="no gated sample"):
        gw.export(replace(flow, samples={}), "png", tmp_path / "plots")
