"""Slips that change no count, and that the user must still hear of."""

import numpy as np
from builders import XY, blobs, tailored, template_of

import gatewright as gw

RIGHT = gw.Gate(gw.Rectangle((0, -np.inf), (np.inf, np.inf)), XY)


def test_a_sample_without_events_is_the_first_to_check():
    events = blobs(0, [(-2, 0), (2, 0)])
    model = gw.train(events, gates=template_of({"right": RIGHT}))
    assert [r.sample for r in model.predict({"a": events, "b": events[:0]}).to_check()] == ["b"]


def test_a_population_that_some_examples_spell_otherwise_is_named():
    gates = tailored({"a": {"Treg": RIGHT}, "b": {"Tregs": RIGHT}})
    model = gw.train({name: blobs(0, [(0, 0)]) for name in "ab"}, gates=gates, method="static")
    assert "'Tregs' is in only 1 of the 2 examples. Check its spelling." in model.notes


def test_a_rename_that_fits_no_channel_is_named(cli, flow, tmp_path):
    gw.save_run(flow, tmp_path / "gates")
    options = ["--rename", "FOO=BAR", "--scale", "cd4=logicle", "-o", tmp_path / "run"]
    printed = cli("apply", tmp_path / "gates", flow.cohort["flow01"].path, *options)[1]
    assert [line.split("'")[1] for line in printed.splitlines() if "No sample" in line] == ["FOO"]


def test_copies_of_a_moved_sample_count_once(flow, tmp_path):
    for folder in ("first", "a", "b"):
        gw.export(flow, "fcs", tmp_path / folder)
    gw.export(gw.apply(flow, tmp_path / "first"), "wsp", tmp_path / "study.wsp")
    (tmp_path / "first").rename(tmp_path / "moved")
    assert len(gw.locate_samples(gw.read_gates(tmp_path / "study.wsp"))) == len(flow.samples)
