import numpy as np
from builders import XY, blobs, template_of
from matplotlib.image import imread

import gatewright as gw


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
