"""A figure takes a sheet of its own, as the command's `--metadata` does."""

import pandas as pd

import gatewright as gw


def test_figures_choose_samples_by_a_dataframe(flow):
    sheet = pd.DataFrame({"day": [0, 7]}, index=["flow01", "flow02"])
    chosen = {"where": {"day": 7}, "sheet": sheet}
    figure = gw.plot_events(flow, "CD3", "CD4", "CD8", **chosen)
    assert [plot.get_title("left") for plot in figure.axes] == ["flow02"]
    assert len(gw.plot_histograms(flow, "CD3", "CD4", **chosen).axes) == 1
    ours, named = (
        gw.plot_markers(flow, "CD3", "CD4", **each).axes[0].collections[0].get_array()
        for each in (chosen, {"samples": "flow02"})
    )
    assert ours.tolist() == named.tolist()
