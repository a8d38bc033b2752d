from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.learn.nn.architectures import aligner, small_unet, unet
from gatewright.learn.nn.numpy_layers import NumpyLayers

torch = pytest.importorskip("torch")


def assert_alike(architecture, channels, size):
    from gatewright.learn.nn.torch_layers import Network, to_tensor

    images = np.random.default_rng(0).normal(size=(3, channels, size, size)).astype(np.float32)
    network = Network(architecture, channels, seed=1)
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([to_tensor(images)], network)
        theirs = network.eval().cpu()(torch.tensor(images)).numpy()
    np.testing.assert_allclose(
        NumpyLayers(network.weights).run(architecture, images), theirs, atol=1e-4
    )


@given(st.integers(1, 9), st.integers(1, 70), st.sampled_from([(3, 1), (3, 2), (2, 2), (1, 1)]))
def test_the_convolution_is_pytorchs(inputs, outputs, geometry):
    assert_alike(lambda net, maps: net.conv_relu("only", 0, maps, outputs, *geometry), inputs, 8)


@pytest.mark.parametrize(
    ("architecture", "channels", "size"),
    [
        (aligner, 130, 16),
        (partial(small_unet, outputs=3), 6, 64),
        (partial(unet, outputs=1, widths=(4, 6, 8, 10, 12)), 1, 101),
    ],
)
def test_a_network_answers_alike_in_numpy_and_pytorch(architecture, channels, size):
    assert_alike(architecture, channels, size)


def test_pretraining_is_seeded():
    from gatewright.learn.nn.aligner_training import pretrain

    first, again, other = (pretrain(2, 8, seed)["head.weight"] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
