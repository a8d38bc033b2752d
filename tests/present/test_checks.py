from dataclasses import replace
from typing import get_args

import pytest
from lxml import html

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample
from gatewright.quality.findings import Check
from gatewright.simulate.faults import with_clog

ODD_NAME = r"_$\nothing$<b>"


@pytest.fixture(scope="module")
def clogged(flow):
    return gw.clean({**flow.cohort, "flow04": with_clog(flow.cohort["flow04"])})


def with_findings(gating, findings):
    """The gating as if the checks had found these."""
    copy = replace(gating)
    vars(copy)["findings"] = findings
    return copy


def texts(figure):
    figure.draw_without_rendering()
    return " ".join(text.get_text().replace("\n", " ") for text in figure.texts)


def legend(plot):
    return [text.get_text() for text in plot.get_legend().get_texts()]


def test_a_clog_is_shaded_where_it_happened(clogged):
    figure = gw.plot_checks(clogged, "flow04")
    assert all(each.reason in texts(figure) for each in clogged.findings["flow04"])
    times = clogged.cohort["flow04"].values(0)
    shade = figure.axes[0].patches[-1]
    ends = shade.get_x(), shade.get_x() + shade.get_width()
    assert ends == pytest.approx(times[[3600, 4800]], abs=0.03 * times[-1])


def test_a_sound_sample_says_so(clogged, flow):
    assert texts(gw.plot_checks(clogged, "flow01")) == "flow01 fails no check"
    assert texts(gw.plot_checks(flow, "flow01")) == "flow01 has not been checked"
    with pytest.raises(gw.InputError, match="no sample"):
        gw.plot_checks(flow, "flow99")


@pytest.mark.parametrize("check", get_args(Check))
def test_every_check_has_a_picture_in_which_names_stay_text(check, flow):
    sample = flow.cohort["flow01"]
    channels = [
        replace(c, marker="Live Dead") if c.marker == "CCR7" else c for c in sample.channels
    ]
    sample = replace(sample, channels=tuple(channels), keywords={"$P5V": "500"}, path=None)
    gating = gw.clean({ODD_NAME: sample, "other": sample})
    labels = ("FITC-A",) if check == "changed voltages" else ("CD3", "CD4")
    gating = with_findings(gating, {ODD_NAME: (gw.Finding(check, ODD_NAME, labels),)})
    figure = gw.plot_checks(gating, ODD_NAME)
    assert "Not drawn" not in texts(figure)
    assert figure.axes[0].has_data()
    assert not figure.axes[0].get_legend() or legend(figure.axes[0])[0] == ODD_NAME


def test_a_marker_is_shown_beside_a_sound_sample_or_else_the_examples(flow, flow_model):
    findings = {"flow04": (gw.Finding("missing stain", "None.", ("CD4",)),)}
    for names, beside in ((["flow04", "flow05"], "flow05 (sound)"), (["flow04"], "usual")):
        gating = with_findings(flow_model.predict(flow.cohort.select(names)), findings)
        assert legend(gw.plot_checks(gating, "flow04").axes[0])[1].startswith(beside)


def test_levels_go_by_date_and_need_no_file(flow, tmp_path):
    days = ["09-MAR-2020", "02-JAN-2020", "", "02-JAN-2020", "09-MAR-2020", "02-JAN-2020"]
    for sample, day in zip(flow.cohort.values(), days, strict=True):
        ruined = with_clog(sample) if sample.name == "flow05" else sample
        write_sample(tmp_path / f"{sample.name}.fcs", replace(ruined, keywords={"$DATE": day}))
    gating = gw.clean(tmp_path)
    for file in tmp_path.glob("*.fcs"):
        file.unlink()
    plot = gw.plot_levels(gating).axes[-1]
    dates = [label.get_text() for label in plot.get_xticklabels()]
    assert dates == ["2020-01-02", "2020-03-09", "no date"]
    assert plot.lines[2].get_xdata().tolist() == [4]
    assert "Not drawn" in texts(gw.plot_checks(gating, "flow05"))


def test_levels_of_unchecked_samples_are_an_empty_figure(flow):
    assert gw.plot_levels(flow).axes == []


def test_the_report_starts_with_the_flagged_sample_and_calls_no_gate_sure(
    flow, flow_model, tmp_path
):
    samples = {**flow.cohort, ODD_NAME: with_clog(flow.cohort["flow04"])}
    gating = flow_model.predict(samples)
    assert gw.report(gating, tmp_path / "a.html") == {}
    page = html.parse(tmp_path / "a.html").getroot()
    assert ODD_NAME in page.get_element_by_id("doubts").text_content()
    first = page.find(".//main")[1]
    assert gating.findings[ODD_NAME][0].reason in first.text_content()
    assert first.xpath(".//img/@id") == [f"checks-{ODD_NAME}", "levels"]
    assert "There is no doubtful gate." not in page.text_content()
    assert page.xpath("//b") == []


def test_a_report_of_many_flagged_samples_has_every_reason_and_few_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr("gatewright.present.sections.samples._MAX_PICTURED", 1)
    truth = gw.simulate_cohort(samples=3, events=100)
    gw.report(gw.apply(truth, truth.cohort), tmp_path / "a.html")
    section = html.parse(tmp_path / "a.html").getroot().get_element_by_id("samples")
    assert section.text_content().count("It has only 100 events") == 3
    assert len(section.xpath(".//img")) == 1


def test_a_flagged_samples_picture_is_kept_until_the_run_changes(cli, flow, tmp_path):
    for name in ("flow01", "flow02", "flow03"):
        sample = flow.cohort[name]
        write_sample(tmp_path / f"{name}.fcs", with_clog(sample) if name == "flow02" else sample)
    run = tmp_path / "run"
    assert cli("clean", *tmp_path.glob("flow0[12].fcs"), "-o", run, "--pictures")[0] == 0
    assert [file.name for file in run.glob("pictures/checks/*")] == ["flow02.png"]
    assert cli("clean", tmp_path / "flow03.fcs", "-o", run)[0] == 0
    assert not list(run.glob("pictures/checks/*"))
