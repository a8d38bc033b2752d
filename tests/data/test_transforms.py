import numpy as np
import pytest
from flowutils import transforms as oracle
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw

VALUES = np.concatenate([-np.geomspace(3e4, 1e-3, 400), [0], np.geomspace(1e-3, 1e6, 600)])
SCALES = st.one_of(
    st.builds(
        gw.Logicle, st.floats(1e3, 1e7), st.floats(0, 1.5), st.floats(3.5, 7), st.floats(0, 1)
    ),
    st.builds(
        gw.Biex, st.floats(1e4, 1e7), st.floats(-1000, -1), st.floats(3.5, 7), st.floats(0, 1)
    ),
    st.builds(gw.Arcsinh, st.floats(10, 1e7), st.floats(1, 7), st.floats(0, 1)),
)


@pytest.mark.parametrize(
    "parameters", [(262144, 0.5, 4.5, 0), (1e4, 1, 4, 0.5), (4e6, 1.6, 5.5, 0)]
)
def test_logicle_agrees_with_flowutils(parameters):
    top, width, decades, negative = parameters
    expected = oracle.logicle(VALUES[:, None], [0], t=top, m=decades, w=width, a=negative)
    assert gw.Logicle(*parameters).forward(VALUES) == pytest.approx(expected[:, 0], abs=1e-7)


def test_arcsinh_with_a_cofactor_is_numpys():
    assert gw.Arcsinh.with_cofactor(5).forward(VALUES) == pytest.approx(
        np.arcsinh(VALUES / 5), abs=1e-6
    )


def test_biex_reproduces_flowjos_table(data):
    channels, values = np.loadtxt(next(data.glob("flowjo/tr_biex*")), delimiter=",", skiprows=1).T
    scale = gw.Biex(262144.000029, -7.943282, 4.418540, 1)
    assert scale.forward(values) * 4096 == pytest.approx(channels, abs=0.01)


@given(SCALES)
def test_scales_increase_and_invert(scale):
    positions = scale.forward(VALUES)
    assert (np.diff(positions) > 0).all()
    assert scale.inverse(positions) == pytest.approx(VALUES, rel=1e-5, abs=1e-2)


def test_a_log_scale_puts_zero_below_everything():
    assert gw.Log(1e4, 4).forward([-5, 0, 1, 1e4]).tolist() == [-np.inf, -np.inf, 0, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: gw.Linear(1, 1),
        lambda: gw.Logicle(width=5),
        lambda: gw.Biex(top=np.nan),
        lambda: gw.Log(0),
    ],
)
def test_impossible_parameters_are_refused(make):
    with pytest.raises(gw.InputError, match="not a valid scale"):
        make()
