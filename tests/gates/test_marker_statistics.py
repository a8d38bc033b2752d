from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from builders import sample_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample
from gatewright.gates import marker_statistics as module
from gatewright.gates.marker_statistics import Wanted, marker_statistics

QUANTILES = (0.0, 0.05, 0.5, 0.8413, 1.0)


def expected_of(values):
    if not len(values):
        return [np.nan] * (len(QUANTILES) + 2)
    geometric = stats.gmean(values) if values.min() > 0 else np.nan
    return [*np.quantile(values, QUANTILES), values.mean(), geometric]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.integers(1, 9000) | st.integers(1, 40))
def test_statistics_are_numpys_on_awkward_values(seed, events):
    rng = np.random.default_rng(seed)
    columns = {
        "normal": rng.normal(size=events),
        "positive": rng.lognormal(size=events),
        "zeros": rng.exponential(size=events) * (rng.random(events) < rng.uniform(0.3, 0.7)),
        "coarse": rng.integers(0, 4, events) * 1.0,
        "periodic": np.arange(events) % 60 + rng.random(events),
        "gap": np.where(np.arange(events) == events // 2, np.nan, rng.random(events)),
        "gaps": np.where(rng.random(events) < 0.5, np.nan, rng.random(events)),
    }
    populations = [np.flatnonzero(rng.random(events) < p).astype(np.uint32) for p in (1, 0.3, 0)]
    axes = [gw.Axis(name) for name in columns]
    with patch.object(module, "_MAX_VALUES_KEPT", 80_000):
        found = marker_statistics(sample_of(**columns), populations, axes, Wanted(QUANTILES, True))
    expected = [[expected_of(values[own]) for values in columns.values()] for own in populations]
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("has_nan", [False, True])
def test_a_files_values_are_compensated(has_nan, tmp_path):
    rng, names = np.random.default_rng(0), tuple("uvwxy")
    raw = rng.lognormal(5, 1, (9000, 6)).astype(np.float32)
    raw[5, -1] = np.nan if has_nan else 1
    spill = np.eye(5) + rng.uniform(0, 0.1, (5, 5)).round(3) * (1 - np.eye(5))
    sample = sample_of(**dict(zip((*names, "other"), raw.T, strict=True)))
    matrix = gw.Spillover(names, names, tuple(map(tuple, spill.tolist())))
    write_sample(tmp_path / "a.fcs", replace(sample, spillover=matrix))
    axes, events = (
        [gw.Axis(n, compensation="file") for n in names],
        np.arange(1, 9000, 2, np.uint32),
    )
    found = marker_statistics(
        gw.read_sample(tmp_path / "a.fcs"), [events], axes, Wanted(QUANTILES, True)
    )
    values = raw[events, :5] @ np.linalg.inv(spill)
    np.testing.assert_allclose(found[0], [expected_of(own) for own in values.T], rtol=1e-6)
