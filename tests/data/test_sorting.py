import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatewright.data.sorting import ascending_order, median, quantiles


@settings(max_examples=30)
@given(st.integers(1, 300), st.sampled_from(["f4", "f8"]), st.floats(0, 1))
def test_quantiles_and_order_are_numpys(count, dtype, share):
    values = np.random.default_rng(count).integers(-99, 99, (3, count)).astype(dtype)
    assert median(values) == pytest.approx(np.median(values, axis=1))
    assert quantiles(values, share) == pytest.approx(np.quantile(values, share, axis=1), abs=1e-4)
    order = ascending_order(values, last := max(int(share * count), 1))
    assert (np.take_along_axis(values, order, axis=1) == np.sort(values)[:, -last:]).all()
    assert all(len(set(row)) == last for row in order)
