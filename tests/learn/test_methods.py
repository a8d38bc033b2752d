from typing import get_args

import pytest
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.cli import arguments
from gatewright.learn.methods.registry import METHODS, Method

RANGE = template_of({"on": gw.Gate(gw.Rectangle((1.5,), (9,)), XY[:1])})
EVENTS = blobs(0, [(0, 0), (3, 0)])


def test_every_method_name_is_registered():
    assert tuple(METHODS) == get_args(Method)


def test_the_command_line_offers_every_method():
    # It keeps its own list, since the registry imports NumPy and `--help` must not.
    choices, _option = get_args(arguments.Method)
    assert get_args(choices) == tuple(METHODS)


@pytest.mark.parametrize("method", METHODS.values())
def test_a_method_names_only_registered_methods(method):
    named = {method.method_in_runs, method.wide_frame_method}
    assert named <= {None, *METHODS}


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(gw.InputError, match=r"no method 'magic'\. Choose auto, align"):
        gw.train(EVENTS, gates=RANGE, method="magic")


def test_unito_leaves_a_range_static():
    assert gw.train(EVENTS, gates=RANGE, method="unito").plots[0].method == "static"
