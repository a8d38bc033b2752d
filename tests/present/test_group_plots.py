import numpy as np
import pytest
from lxml import etree
from studies import PERCENT, study

import gatewright as gw
from gatewright.formats.output import Output
from gatewright.present.chart_panels import save_figure, short_titles


def texts(labels):
    return [label.get_text() for label in labels]


def test_bars_lines_and_q_values_are_those_of_the_table():
    visits = ["Day 14", "Day 0", "Day 7"] * 4
    gating = study(visit=visits, donor=np.arange(12) // 3)
    found = gw.compare(gating, by="visit", populations="a", exclude={"sample": "s00"})
    (plot,) = gw.plot_comparison(found.values).axes
    assert texts(plot.get_xticklabels()) == ["Day 0", "Day 7", "Day 0", "Day 14"]
    assert (plot.get_xlabel(), plot.get_ylabel()) == ("visit", "% of parent")
    pairs, *bars = (each.get_segments() for each in plot.collections)
    bars = [bar[0][0, 1] for bar in bars]
    assert bars == pytest.approx(found.table[["reference_mean", "mean"]].to_numpy().ravel())
    assert len(pairs) == found.table["n"].sum() == 7
    shown = [float(text.split()[-1]) for text in texts(plot.texts)]
    assert shown == pytest.approx(found.table["q_value"].tolist(), rel=0.05)


def test_the_values_that_an_older_run_stored_are_still_drawn():
    rows = [(group, "s", "a/b", value, "automatic") for value, group in enumerate("AABB")]
    stored = gw.Table.of(["group", "unit", "population", "value", "gates"], rows)
    (plot,) = gw.plot_comparison(stored.to_frame()).axes
    assert [bar.get_segments()[0][0, 1] for bar in plot.collections] == [0.5, 2.5]


@pytest.mark.parametrize(
    ("cells", "places"),
    [
        (["0", "0.01", "1"], [-4, -2, 0]),
        (["Day -7", "Day 0", "Day 28"], [-7, 0, 28]),
        (["low", "medium", "high"], [0, 1, 2]),
    ],
)
def test_a_response_is_placed_by_value_and_joins_the_means(cells, places):
    table = gw.table(study(dose=cells * 4, drug=np.repeat(["A", "B"], 6)), populations="a")
    (plot,) = gw.plot_response(table, against="dose", split="drug").axes
    assert (texts(plot.get_xticklabels()), list(plot.get_xticks())) == (cells, places)
    ends = [line.get_ydata()[-1] for line in plot.lines if line.get_linestyle() == "-"]
    assert ends[:2] == pytest.approx(PERCENT.reshape(2, 2, 3).mean(axis=1)[:, -1])


def test_names_stay_text_in_a_saved_figure(tmp_path):
    names = ["$\\oops$", "_<b>"]
    gating = study(**{"$\\a$": names * 6, "$\\b$": np.repeat(names, 6)})
    for figure in (
        gw.plot_comparison(gw.compare(gating, by="$\\a$", populations="a").values),
        gw.plot_response(gw.table(gating, populations="a"), against="$\\a$", split="$\\b$"),
    ):
        save_figure(figure, Output(file := tmp_path / "a.svg", "a figure"))
        assert {*names, "$\\a$"} <= set(etree.parse(file).getroot().itertext())
        file.unlink()


def test_titles_have_as_many_ancestors_as_tell_them_apart():
    titles = short_titles(["T/CD4/IFN", "T/CD8/IFN", "T/CD4", "T/NK\\/T"])
    assert list(titles.values()) == ["CD4 / IFN", "CD8 / IFN", "CD4", "NK/T"]
