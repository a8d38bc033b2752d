from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gatewright.learn.nn.architectures import aligner, small_unet
from gatewright.learn.nn.convolution import conv_relu, pack_weights
from gatewright.learn.nn.numpy_layers import NumpyLayers
from gatewright.learn.nn.torch_layers import Network, to_tensor


@given(st.integers(1, 9), st.integers(1, 70), st.sampled_from([(3, 1), (3, 2), (2, 2)]))
def test_the_convolution_is_pytorchs(inputs, outputs, geometry):
    (size, stride), rng = geometry, np.random.default_rng(inputs)
    maps, taps, bias = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(2, 8, 8, inputs), (size, size, inputs, outputs), outputs]
    )
    theirs = torch.nn.functional.conv2d(
        *map(torch.tensor, (maps.transpose(0, 3, 1, 2), taps.transpose(3, 2, 0, 1), bias)),
        stride=stride,
        padding=(size - 1) // 2,
    )
    ours = conv_relu(maps, pack_weights(taps, bias), outputs, size, stride)
    np.testing.assert_allclose(ours, theirs.relu().permute(0, 2, 3, 1), atol=1e-4)


@pytest.mark.parametrize(
    ("architecture", "channels"), [(aligner, 16), (partial(small_unet, outputs=3), 6)]
)
def test_a_network_answers_alike_in_numpy_and_pytorch(architecture, channels):
    images = np.random.default_rng(0).normal(size=(3, channels, 64, 64)).astype(np.float32)
    network = Network(architecture, channels, seed=1)
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([to_tensor(images)], network)
        theirs = network.eval().cpu()(torch.tensor(images)).numpy()
    np.testing.assert_allclose(
        NumpyLayers(network.weights).run(architecture, images), theirs, atol=1e-4
    )
