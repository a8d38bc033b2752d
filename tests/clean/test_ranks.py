import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gatewright as gw
from gatewright.clean.ranks import Ranks
from gatewright.data.sample import ArrayStore, RowStore


@settings(max_examples=20)
@given(st.integers(0, 99), st.sampled_from(["<f4", ">f4", "columns"]), st.sampled_from([1, 7, 50]))
def test_ranks_are_scipys(seed, layout, size):
    rng = np.random.default_rng(seed)
    # Whole numbers below 256 keep their order in a float's upper half.
    rows = rng.integers([-255, 0, -3], [255, 9, 0], (600, 3)).astype("f4")
    store = ArrayStore(list(rows.T)) if layout == "columns" else RowStore(rows.astype(layout))
    order = rng.permutation(600).astype(np.uint32)
    found = Ranks(gw.Sample("s", tuple(map(gw.Channel, "abc")), store), order).means(order, size)
    ranks = (stats.rankdata(rows[order], axis=0) - 0.5) / 600
    features = np.hstack([ranks, 2 * np.abs(ranks - 0.5)])
    truth = [features[start : start + size].mean(axis=0) for start in range(0, 600, size)]
    assert found == pytest.approx(np.array(truth), abs=1 / 250)
