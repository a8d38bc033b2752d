"""What a notebook's user types first gives the value, or says what to type."""

import pandas as pd
import pytest

import gatewright as gw


def test_a_samples_channel_is_had_by_its_marker_or_detector(flow):
    sample = flow.cohort["flow01"]
    column = sample.to_pandas()["FITC-A"].to_numpy()
    for values in sample["CD3"], sample["FITC-A"], sample.values("cd3"):
        assert (values == column).all()
    assert "CD3" in sample
    assert "CD33" not in sample
    assert pd.Series([sample, sample])[1] is sample
    with pytest.raises(KeyError, match=r"no marker 'CD33'\. Closest: 'CD3'"):
        sample["CD33"]


@pytest.mark.parametrize(
    "make", [gw.Arcsinh, gw.Arcsinh.with_cofactor, gw.Linear, gw.Log, gw.Logicle, gw.Biex]
)
def test_a_scale_says_that_it_takes_numbers(make):
    with pytest.raises(gw.InputError, match="takes a number, not '5'"):
        make("5")


def test_a_name_that_has_the_typed_word_is_suggested_before_one_of_like_letters():
    names = "CD3", "CD45", "Naive CD4 T Cells", "CD4 T Cells"
    with pytest.raises(gw.InputError, match="Closest: 'CD4 T Cells'"):
        gw.Strategy(map(gw.Population, names))["cd4"]
