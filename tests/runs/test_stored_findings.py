"""A run stores its findings, which depend on which samples it has."""

import shutil
from pathlib import Path

import pytest

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample
from gatewright.learn import sample_changes
from gatewright.quality import judging
from gatewright.runs.run import Run
from gatewright.simulate.faults import with_clog

STORED = Path(__file__).parents[1] / "stored"


def findings_of(folder):
    """As another process reads them, which must be what judging the samples gives."""
    judging._recent.clear()
    gating = gw.load_run(folder)
    assert gating.findings == judging._judge(gating.peers)
    return {name: [each.check for each in own] for name, own in gating.findings.items()}


@pytest.mark.parametrize("is_stored", [True, False])
def test_findings_follow_samples_that_come_and_go(is_stored, flow, flow_model, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored") / "3/run"
    if not is_stored:
        flow_model.predict(flow.cohort.select(["flow03"]), run=(folder := tmp_path / "run"))
    run = Run(folder)

    def change(function, *arguments):
        run.edit(lambda study: function(study, *arguments)[:2])
        return findings_of(folder)

    before = findings_of(folder)
    write_sample(tmp_path / "clogged.fcs", with_clog(flow.cohort["flow04"]))
    added = change(sample_changes.add_samples, tmp_path / "clogged.fcs")
    assert added["clogged"]
    assert change(sample_changes.exclude_samples, ["clogged"], "clog") == before
    assert change(sample_changes.bring_back_samples, ["clogged"]) == added
