"""The first sample's matrix and marker names are not imposed on the others."""

from dataclasses import replace

import numpy as np
import pytest
from builders import above, tailored

import gatewright as gw

QUICK = {"max_steps": 1, "restarts": 2}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return gw.simulate_cohort(samples=3, events=2000, folder=tmp_path_factory.mktemp("fcs"))


def gated_under(study, matrices):
    """T cells and their CD8+ subset, drawn on each sample under the matrix that is given."""
    detectors = {each.marker: each.name for each in study.cohort["flow01"].channels}
    gates = {
        name: {
            marker: above(1500, gw.Axis(detectors[marker], marker, compensation=matrix))
            for marker in ("CD3", "CD8")
        }
        for name, matrix in matrices.items()
    }
    return gw.apply(tailored(gates), study.cohort.select(matrices))


def spilling(sample, spill):
    matrix = sample.spillover.to_pandas()
    matrix.iloc[0, 2] += spill
    return gw.Spillover(matrix.index, matrix.columns, matrix)


@pytest.mark.parametrize("parent", [None, "CD3"])
def test_each_sample_is_searched_and_gated_under_its_own_matrix(study, parent):
    spills = {"flow01": 0, "flow02": 0.6}
    gating = gated_under(study, {n: spilling(study.cohort[n], s) for n, s in spills.items()})
    masks = {name: gating.mask(name, "CD8") for name in spills}
    found = gw.find_gates(gating.cohort, target=masks, gates=gating, parent=parent, **QUICK)
    assert found.targets["target"].fitted.f > 0.99
    for name, mask in masks.items():
        wanted = mask & gating.mask(name, parent) if parent else mask
        assert (found.mask(name, "target") != wanted).sum() <= 2
    own = gating.gate("flow02", "CD8").axes[0].compensation
    assert own in {axis.compensation for axis in found.gate("flow02", "target").axes}


def test_gates_found_under_the_files_matrices_use_a_new_files_own(study):
    gating = gated_under(study, {n: study.cohort[n].spillover for n in ("flow01", "flow02")})
    found = gw.find_gates(gating.cohort, target="CD8", gates=gating, forbid="?SC*", **QUICK)
    new = gw.apply(found, study.cohort["flow03"])
    assert {axis.compensation for axis in new.gate("flow03", "CD8 (found)").axes} == {"file"}


def test_compensated_and_raw_values_are_not_pooled(study):
    gating = gated_under(study, {"flow01": None, "flow02": study.cohort["flow02"].spillover})
    found = gw.find_gates(gating.cohort, target="CD8", gates=gating, **QUICK)
    assert "Compensate them alike" in found.failures["flow02"]


def test_a_first_file_without_marker_names_gets_those_of_the_next(study):
    first, second = study.cohort["flow01"], study.cohort["flow02"]
    bare = replace(first, path=None, channels=tuple(replace(c, marker="") for c in first.channels))
    masks = {name: study.mask(name, "CD8") for name in ("flow01", "flow02")}
    found = gw.find_gates([bare, second], target=masks, markers=["CD3", "CD8"], **QUICK)
    assert list(found.cluster_medians().columns) == ["CD3", "CD8"]
    assert np.mean(found.mask("flow01", "target") == masks["flow01"]) > 0.98
