"""Everything but training a network works, and gives the same, where PyTorch cannot be imported."""

import subprocess
import sys
from pathlib import Path

import pytest

import gatewright as gw
from gatewright.data.extras import MissingExtraError

STORED = Path(__file__).parent / "stored/1"


@pytest.mark.parametrize("method", ["unet", "unito"])
def test_training_a_network_gives_the_line_to_run_before_any_work(monkeypatch, method):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r'pip install "gatewright\[unet\]"$'):
        gw.train("no such file.fcs", gates="none.wsp", method=method)


def test_stored_networks_gate_alike_without_pytorch(tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "import gatewright as gw, gatewright.learn.nn.unito_network\n"
        f"gw.load_model({str(STORED / 'unet')!r}).predict({str(STORED / 'samples')!r}, run='run')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    here = gw.load_model(STORED / "unet").predict(STORED / "samples")
    assert gw.load_run(tmp_path / "run").frequencies().equals(here.frequencies())
