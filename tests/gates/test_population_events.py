import shutil
from dataclasses import replace

import flowkit
import numpy as np
import pytest

import gatewright as gw
from gatewright.gates import mask_cache


def test_events_are_flowkits_raw_compensated_and_transformed_values(flow):
    oracle = flowkit.Sample(str(flow.cohort["flow02"].path))
    oracle.apply_compensation(oracle.metadata["spillover"])
    rows = np.flatnonzero(flow.mask("flow02", "CD8"))
    for values, source in (("raw", "raw"), ("compensated", "comp")):
        frame = flow.events("flow02", "CD8", values=values)
        assert frame.index.tolist() == rows.tolist()
        assert frame.to_numpy() == pytest.approx(oracle.get_events(source=source)[rows])
    scale = flow.gate("flow02", "CD8").axes[0].transform
    logicle = flowkit.transforms.LogicleTransform(
        scale.top, scale.width, scale.decades, scale.negative_decades
    )
    shown = flow.events("flow02", "CD8", values="transformed")
    assert shown["CD4"].to_numpy() == pytest.approx(
        logicle.apply(frame["CD4"].to_numpy()), abs=1e-6
    )


def test_a_draw_is_seeded_and_the_same_with_other_samples_and_in_anndata(flow):
    pooled = flow.events(population="CD4", events=50, seed=3)
    assert pooled.groupby("sample").size().tolist() == [50] * 6
    assert pooled.loc["flow04"].equals(flow.events("flow04", "CD4", events=50, seed=3))
    assert not pooled.index.equals(flow.events(population="CD4", events=50).index)
    cells = gw.to_anndata(flow, "CD4", events=50, seed=3, raw=True)
    assert cells.obs.set_index(["sample", "event_index"]).index.tolist() == pooled.index.tolist()
    for values, matrix in (("compensated", cells.X), *cells.layers.items()):
        expected = flow.events(population="CD4", events=50, seed=3, values=values)
        assert matrix == pytest.approx(expected.to_numpy(), rel=1e-6, abs=2e-6)
    assert cells.var_names[cells.var["is_marker"]].tolist() == [
        "CD3",
        "CD4",
        "CD8",
        "CD45RA",
        "CCR7",
    ]


def counting(gating):
    opened = []

    def open_file(name, file):
        opened.append(name)
        return gating.cohort.open_file(name, file)

    return replace(gating, cohort=gw.Cohort(gating.cohort.in_files().sources, open_file)), opened


def test_masks_in_a_loop_read_each_file_once(flow):
    gating, opened = counting(flow)
    for population in flow.strategy:
        for name, gated in flow.samples.items():
            mask = gating.mask(name, population.path)
            assert mask.sum() == gated.counts[population.path]
            mask[:] = False  # It is the caller's own copy.
    assert opened == list(flow.samples)


def test_the_masks_that_are_kept_are_bounded(flow, monkeypatch):
    monkeypatch.setattr(mask_cache, "MAX_CACHE_BYTES", 2 * 8 * 1000)  # Two samples' masks.
    gating, opened = counting(flow)
    for name in ("flow01", "flow02", "flow01", "flow03", "flow01", "flow02"):
        gating.mask(name, "CD4")
    assert opened == ["flow01", "flow02", "flow03", "flow02"]


def test_a_kept_mask_does_not_hide_a_replaced_file(flow, tmp_path):
    gating = gw.apply(flow, shutil.copy(flow.cohort["flow01"].path, tmp_path))
    gating.mask("flow01", "CD4")
    (tmp_path / "flow01.fcs").unlink()
    shutil.copy(flow.cohort["flow02"].path, tmp_path / "flow01.fcs")
    with pytest.raises(gw.InputError, match="has changed"):
        gating.mask("flow01", "CD4")
