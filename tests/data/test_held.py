import os
import stat
import tempfile
from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data import held, kernel_cache
from gatewright.data.memo import Memo
from gatewright.data.positions import Positions
from gatewright.data.sample import RowStore

MATRIX = gw.Spillover(("a", "b"), ("a", "b"), ((1, 0.2), (0.1, 1)))
AXES = [
    gw.Axis("a"),
    gw.Axis("a", compensation="file"),
    gw.Axis("b", transform=gw.Linear(0, 50), compensation="file", limits=(0, 1)),
    gw.Axis("c"),
    gw.Axis("c", gain=1),
    gw.Axis("a", ratio=gw.Ratio("c")),
]


def sample_with(rows):
    channels = (gw.Channel("a"), gw.Channel("b"), gw.Channel("c", gain=2))
    return gw.Sample("s", channels, RowStore(rows), spillover=MATRIX)


@settings(max_examples=25)
@given(
    st.sampled_from(["<f4", ">f4"]),
    st.sets(st.integers(0, 2)),
    st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=4), max_size=4),
    st.sampled_from([0, 4, 100]),
)
def test_held_positions_are_the_plain_ones(dtype, columns, reads, room):
    rows = np.random.default_rng(0).uniform(1, 99, (5000, 3)).astype(dtype)
    a, _, c = rows.T.astype(float)
    dyes = np.linalg.solve(np.array(MATRIX.rows).T, rows.T[:2].astype(float))
    truth = np.array([a, dyes[0], (dyes[1] / 50).clip(0, 1), 2 * c, c, a / (2 * c)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(held, "_MAX_POSITION_BYTES", room * 8 * len(rows))
        sample, events = held.holding(sample_with(rows), columns), np.arange(3, 5000, 7)
        for read in reads:
            found = Positions(sample).read([AXES[k] for k in read], events)
            assert np.allclose(found, truth[read][:, events], rtol=1e-12, atol=1e-12)
    assert len(sample.store.positions) <= room


@pytest.mark.parametrize("columns", [(), (0,)])
def test_a_missing_value_matters_only_in_events_that_are_read(columns):
    sample = held.holding(sample_with(np.array([[1, 2, 3], [np.nan, 5, 6]], "f4")), columns)
    assert Positions(sample).read(AXES[:1], np.array([0])).tolist() == [[1]]
    with pytest.raises(gw.InputError, match="'a' at event 2"):
        Positions(sample).read(AXES[:1], np.array([0, 1]))


def test_samples_share_weights_only_if_their_gains_and_matrices_agree():
    first = sample_with(np.array([[12, 3, 1]], "f4"))
    louder = replace(first, channels=tuple(replace(c, gain=10) for c in first.channels))
    samples = first, louder, replace(first, spillover=None)
    found = [Positions(each).read(AXES[1:2], np.array([0])).item() for each in samples]
    assert found == pytest.approx([11.7 / 0.98, 117 / 0.98, 12])


def test_a_memo_keeps_the_first_that_fit():
    memo = Memo(10)
    for key, size in zip("abc", (6, 6, 4), strict=True):
        memo.offer(key, size, size)
    assert list(map(memo.get, "abc")) == [6, None, 4]


@pytest.mark.skipif(os.name == "nt", reason="needs Unix permissions")
def test_with_nowhere_else_kernels_are_cached_in_a_private_folder(tmp_path, monkeypatch):
    def refuse(**_):
        raise RuntimeError("cannot cache function")

    monkeypatch.setattr(numba, "njit", refuse)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kernel_cache.ensure_kernel_cache()
    (folder,) = tmp_path.iterdir()
    assert (str(folder), stat.S_IMODE(folder.stat().st_mode)) == (numba.config.CACHE_DIR, 0o700)
    folder.chmod(0o777)
    kernel_cache.ensure_kernel_cache()
    assert str(folder) != numba.config.CACHE_DIR
