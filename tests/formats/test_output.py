"""What an export may replace."""

import os
import shutil
from pathlib import Path

import pytest
from builders import above, blobs, template_of

import gatewright as gw
from gatewright.formats import bulk_file, output


@pytest.fixture
def gating(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    gates = {"CD4 CD8": above(0), "CD4:CD8": above(1), "cd4 cd8": above(2)}
    return gw.apply(template_of(gates), {"a": blobs(0, [(0, 0), (2, 2)], 200)})


@pytest.mark.parametrize("to", ["wsp", "xlsx", "labels"])
def test_our_own_export_is_replaced_after_a_copy_with_coarse_times(gating, to, monkeypatch):
    gw.export(gating, to, "out")
    monkeypatch.chdir(shutil.copytree(".", "../copy"))
    for path in Path().rglob("*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    assert gw.export(gating, to, "out") == {}


def test_an_edit_that_keeps_the_size_and_the_time_is_not_lost(gating):
    gw.export(gating, "labels", "out")
    (file,) = Path("out").iterdir()
    status = file.stat()
    file.write_bytes(file.read_bytes().replace(b"1,1,1", b"0,0,0", 1))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(gw.InputError, match="by another program"):
        gw.export(gating, "labels", "out")
    with pytest.raises(gw.InputError, match="by another program"):
        gw.export(gating, "labels", "out")


def test_one_kind_of_export_does_not_replace_another(gating):
    gw.export(gating, "wsp", "gated.wsp")
    before = Path("gated.wsp").read_bytes()
    with pytest.raises(gw.InputError, match="is a wsp export"):
        gw.report(gating, "gated.wsp")
    assert Path("gated.wsp").read_bytes() == before


def test_populations_with_like_names_get_files_of_their_own(gating):
    for population in gating.strategy:
        gw.export(gating, "fcs", "out", population=population.name)
    events = sorted(len(sample) for sample in gw.read_cohort("out").values())
    assert events == sorted(row.count for row in gating.rows())


def test_training_does_not_replace_another_programs_model(cli, flow, flow_model, tmp_path):
    gw.save_run(flow, tmp_path / "gates")
    (tmp_path / "model.json").write_text('{"layers": []}')
    file = flow.cohort["flow01"].path
    status, printed = cli("train", file, "--gates", tmp_path / "gates", "-o", tmp_path)
    assert (status, "would be overwritten" in printed) == (1, True)
    with pytest.raises(gw.InputError, match="would be overwritten"):
        flow_model.save(tmp_path)
    assert (tmp_path / "model.json").read_text() == '{"layers": []}'


def test_a_simulation_replaces_only_simulated_files(tmp_path):
    for events in (50, 60):
        gw.simulate_cohort(samples=1, events=events, folder=tmp_path)
    (tmp_path / "flow01.fcs").write_text("mine")
    with pytest.raises(gw.InputError, match="not a simulated sample"):
        gw.simulate_cohort(samples=1, events=50, folder=tmp_path)


def test_a_large_export_is_known_by_its_start_size_and_time(gating, monkeypatch):
    gw.export(gating, "fcs", "out")
    monkeypatch.setattr(output, "_MAX_READ_WHOLE", 0)
    for _ in range(2):  # First over a record of the whole file, as earlier versions made.
        assert gw.export(gating, "fcs", "out") == {}
    os.utime("out/a.fcs", (1_700_000_000, 1_700_000_000))
    with pytest.raises(gw.InputError, match="by another program"):
        gw.export(gating, "fcs", "out")


@pytest.mark.parametrize("to", ["fcs", "h5ad"])
def test_flushing_as_it_goes_writes_the_same_bytes(gating, to, monkeypatch):
    gw.export(gating, to, "late")
    monkeypatch.setattr(bulk_file, "_BYTES_PER_FLUSH", 100)
    gw.export(gating, to, "soon")
    late, soon = (Path(name, "a.fcs" if to == "fcs" else "") for name in ("late", "soon"))
    assert late.read_bytes() == soon.read_bytes()
