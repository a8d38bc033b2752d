import pandas as pd


def test_the_demo_names_its_ruined_file_and_can_be_run_again(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("gatewright.cli.demo._EVENTS", 5000)
    for _ in range(2):
        status, printed = cli("demo", "--kind", "flow", "-o", tmp_path)
        assert status == 0
    assert "flow13.fcs was given a clog" in printed
    assert "flow13: The signal was unsteady" in printed
    for run in ("clean", "run"):
        checks = pd.read_csv(tmp_path / "flow" / run / "quality.csv")
        assert checks.dropna(subset="flags")["sample"].tolist() == ["flow13"]
    assert 'id="checks-flow13"' in (tmp_path / "flow/report.html").read_text(encoding="utf-8")
