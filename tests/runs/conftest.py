import pytest

import gatewright as gw


@pytest.fixture(scope="session")
def short_model(flow):
    """A model of the top three plots, which is quick where the size of the tree is no matter."""
    return gw.train(flow.cohort.select(["flow01", "flow02"]), gates=flow, populations=["CD3"])


@pytest.fixture(scope="session")
def other_model(flow):
    """A model of the same plots, from another example."""
    return gw.train(flow.cohort.select(["flow06"]), gates=flow, populations=["CD3"])
