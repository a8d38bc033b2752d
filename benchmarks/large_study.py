"""`predict` and `review` on 10,000 simulated samples, and `predict` on two Dask workers."""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd
from distributed import LocalCluster

import gatewright as gw
from benchmarks.review import review_times
from benchmarks.study import write_study
from benchmarks.timing import watched


def predict(study: Path, run: str, *options: str) -> pd.DataFrame:
    command = [sys.executable, "-m", "gatewright", "predict", "model", "fcs", "-o", run, *options]
    took, peak = watched(command, study)
    stored = (study / run / "run.sqlite").stat().st_size
    print(
        f"{run}: {took:.0f} s, a peak of {peak / 1e6:.0f} MB, {stored / 1e6:.0f} MB stored",
        flush=True,
    )
    return pd.read_csv(study / run / "populations.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        study = Path(temporary)
        write_study(study, 3, 5000)
        files = sorted(study.glob("fcs/*"))
        gw.train(files[0], gates=study / "gates.wsp").save(study / "model")
        for number in range(len(files), options.samples):
            (study / f"fcs/s{number:04d}.fcs").hardlink_to(files[number % len(files)])
        local = predict(study, "local")
        print("review:", review_times(study / "local", learn=False), flush=True)
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            remote = predict(study, "dask", "--scheduler", cluster.scheduler_address)
        print(f"{local['sample'].nunique():,} samples. The same results: {local.equals(remote)}")


if __name__ == "__main__":
    main()
