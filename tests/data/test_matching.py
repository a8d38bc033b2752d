"""A sample is an acquisition, whatever its file is called. All files are simulated."""

import re
import shutil
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import XY, above, as_flowjo_saves, tailored, template_of, write_tube
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.acquisition import Acquisition

BRIGHT = template_of({"bright": above(2000)})


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["keywords", "fingerprint", "names alone"])
def make(request):
    """Makes tubes and workspaces that have only this to tell samples apart."""

    class Maker:
        def tube(self, path, share, **keywords):
            time = f"10:{round(50 * share):02}:00" if request.param == "keywords" else None
            return write_tube(path, share, time=time, **keywords)

        def workspace(self, gates, files):
            gw.export(gw.apply(gates, files), "wsp", "study.wsp")
            if request.param != "fingerprint":
                as_flowjo_saves("study.wsp")
            return "study.wsp"

    return Maker()


def test_files_of_one_fil_and_stop_count_are_not_all_the_first_donor(make):
    files = [make.tube(f"donor{n}.fcs", share) for n, share in enumerate((0.16, 0.52, 0.3), 1)]
    workspace = make.workspace(BRIGHT, files[0])
    assert list(gw.apply(workspace, files).failures) == ["donor2", "donor3"]
    model = gw.train(files, gates=workspace, method="static")
    assert model.examples == ("donor1",)
    assert gw.export(model.predict(files[1:]), "wsp", "out.wsp") == {}
    exported = gw.read_gates("out.wsp").listed
    counts = {each.identity.title: each.tree.gates["bright"].stored_count for each in exported}
    assert counts == {"donor1.fcs": 320, "donor2.fcs": 1040, "donor3.fcs": 600}


def test_a_renamed_file_is_found_and_another_donor_is_not_even_when_the_first_is_gone(make):
    workspace = make.workspace(BRIGHT, make.tube("donor1.fcs", 0.16))
    Path("donor1.fcs").rename("renamed.fcs")
    assert list(gw.apply(workspace, "renamed.fcs").samples) == ["renamed"]
    assert not gw.apply(workspace, make.tube("donor2.fcs", 0.52)).samples


@pytest.mark.parametrize("first_is_there", [True, False])
def test_another_plates_well_gets_neither_the_gates_nor_the_matrix(make, first_is_there):
    def spill(value):
        return {"SPILLOVER": f"2,x,y,1,{value},0,1"}

    axes = tuple(replace(axis, compensation="file") for axis in XY)
    gates = template_of({"bright": gw.Gate(gw.Rectangle((2000, -1e4), (1e5, 1e5)), axes)})
    workspace = make.workspace(gates, make.tube("plate1/A1.fcs", 0.16, **spill(0.1)))
    model = gw.train("plate1", gates=workspace, method="static")
    if not first_is_there:
        shutil.rmtree("plate1")
    second = make.tube("plate2/A1.fcs", 0.52, **spill(0.3))
    assert "is another acquisition" in gw.apply(workspace, second).failures["A1"]
    assert model.predict(second).gate("A1", "bright").axes[1].compensation == "file"


def test_both_plates_get_their_own_gates_after_a_move(make):
    files = [make.tube(f"old/plate{n}/A1.fcs", n / 4) for n in (1, 2)]
    gates = tailored({f"plate{n}_A1": {"bright": above(1000 * n)} for n in (1, 2)})
    workspace = make.workspace(gates, files)
    gating = gw.apply(workspace, Path("old").rename("new") / "*")
    assert [row.stored_count for row in gating.rows()] == [500, 1000]


def test_a_decomposed_name_finds_its_entry():
    gw.export(gw.apply(BRIGHT, write_tube("Müller.fcs", 0.2)), "wsp", "study.wsp")
    as_flowjo_saves("study.wsp")
    text = Path("study.wsp").read_text()
    Path("study.wsp").write_text(re.sub(r'count="\d+"', 'count="-1"', text))
    decomposed = Path("Müller.fcs").rename(unicodedata.normalize("NFD", "Müller.fcs"))
    assert not gw.apply("study.wsp", decomposed).failures


def test_two_files_that_nothing_tells_apart_are_refused_by_name():
    gw.export(gw.apply(BRIGHT, write_tube("a/A1.fcs", 0.2)), "cytobank", "gates.xml")
    listed = replace(tailored({"x": {"bright": above(1)}}).listed[0], location="A1.fcs")
    gates = gw.GateSet(Path("gates.xml"), (listed,))
    failures = gw.apply(gates, ["a", write_tube("b/A1.fcs", 0.4)]).failures
    assert re.search(r"a.A1\.fcs or .*b.A1\.fcs", failures["a_A1"])


def test_a_copy_does_not_take_the_originals_entry_in_an_export(make):
    workspace = make.workspace(BRIGHT, make.tube("donor1.fcs", 0.16))
    shutil.copy("donor1.fcs", "a copy.fcs")
    gw.export(gw.apply(workspace, ["a copy.fcs", "donor1.fcs"]), "wsp", "out.wsp")
    titles = [each.identity.title for each in gw.read_gates("out.wsp").listed]
    assert titles == ["donor1.fcs", "a copy.fcs"]


@pytest.mark.parametrize(
    "to", ["wsp", "gatingml", "cytobank", "labels", "fcs", "xlsx", "h5ad", "png"]
)
def test_every_export_notices_a_replaced_file(to):
    gw.apply(BRIGHT, [write_tube("a.fcs", 0.2), write_tube("b.fcs", 0.3)], run="run")
    write_tube("a.fcs", 0.2, seed=1)  # It even has the same counts.
    assert "changed since" in gw.export(gw.load_run("run"), to, "out")["a"]


def test_a_gatingml_folder_reads_back_whole():
    files = [write_tube(f"plate{n}/A1.fcs", n / 4) for n in (1, 2)]
    gates = tailored({"plate1_A1": {"a": above(1000)}, "plate2_A1": {"a": above(5300)}})
    gating = gw.apply(gates, files)
    gw.export(gating, "gatingml", "xml")
    assert list(gw.apply("xml", files[::-1]).samples.values())[::-1] == list(
        gating.samples.values()
    )


@given(st.integers(0, 99), st.integers(2, 5000), st.permutations("abcd"))
def test_a_fingerprint_follows_the_events_and_not_the_columns(seed, events, order):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(events, 4)), columns=list("abcd"))
    own = gw.read_sample(frame).acquisition
    rearranged = frame[order].rename(columns=str.upper).assign(label=frame["a"] > 0)
    assert own.has_same_events(gw.read_sample(rearranged.astype("float32")).acquisition)
    assert own.conflict(gw.read_sample(frame + 1).acquisition) == "other events"


def test_a_time_is_the_same_with_or_without_its_fraction():
    exact = Acquisition(9, {"$DATE": "03-FEB-2019", "$BTIM": "08:06:41.20"})
    assert exact.has_same_keywords(Acquisition(9, {"$DATE": "3-Feb-2019", "$BTIM": "8:06:41"}))
    assert "$BTIM" in exact.conflict(Acquisition(9, {"$BTIM": "08:06:42"}))
