"""Runs whose trees were changed in review, as 0.4.0 and 0.5.0 stored them. Data is simulated."""

import shutil
from pathlib import Path

import gatewright as gw

HERE = Path(__file__).parent


def test_the_move_and_the_scale_hold_when_its_model_gates_it_again(tmp_path):
    stored = shutil.copytree(HERE, tmp_path / "stored")
    model = gw.load_model(stored / "3/model")
    after = model.predict(stored / "1/samples", run=stored / "3-moved/run")
    assert after.strategy["CD4"].path == "Lymphocytes/CD3/CD4"
    scales = {axis.transform for axis in after.gate("flow03", "CD4").axes}
    assert scales == {gw.Arcsinh.with_cofactor(150)}


def test_the_new_name_and_the_deletion_hold_when_its_model_gates_it_again(tmp_path):
    stored = shutil.copytree(HERE, tmp_path / "stored")
    model = gw.load_model(stored / "3/model")
    after = model.predict(stored / "1/samples", run=stored / "3-renamed/run")
    assert [each.name for each in after.strategy] == ["Lymphocytes", "Single cells", "T cells"]
