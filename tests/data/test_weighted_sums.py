import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatewright.data.positions import read_only
from gatewright.data.weighted_sums import weighted_sums


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 150), st.integers(1, 45), st.integers(1, 5), st.integers(0, 99))
def test_an_event_has_numpys_sums_and_the_same_bits_among_any_others(count, width, sums, seed):
    rng = np.random.default_rng(seed)
    rows = read_only(rng.normal(0, 1e4, (count, width)).astype(np.float32))
    weights = rng.normal(size=(sums, width)) * (rng.random((sums, width)) < 0.7)
    everyone = np.arange(count, dtype=np.uint32)
    whole = weighted_sums(rows, everyone, weights)
    assert whole == pytest.approx(weights @ rows.T.astype(float), abs=1e-8)
    some = everyone[rng.random(count) < 0.6]
    assert np.array_equal(weighted_sums(rows, some, weights), whole[:, some])
