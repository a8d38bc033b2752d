from pathlib import Path

import pytest
from hypothesis import settings

import gatewright as gw
from gatewright.cli.app import main
from gatewright.data.extras import MissingExtraError

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Skips the tests that train networks where PyTorch, which is large, is not installed."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingExtraError):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public files, which is not part of the project."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public test data is not beside the checkout")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def flow(tmp_path_factory):
    """Six simulated flow samples as FCS files, with their true gates."""
    folder = tmp_path_factory.mktemp("flow")
    return gw.simulate_cohort("flow", samples=6, events=8000, seed=1, folder=folder)


@pytest.fixture
def cli(capsys):
    """Runs the command line, and returns its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return ending.value.code, printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def flow_model(flow):
    return gw.train(flow.cohort.select(["flow01", "flow02"]), gates=flow)
