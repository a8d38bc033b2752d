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


def measure(study: Path, title: str, *arguments: str) -> None:
    took, peak = watched([sys.executable, "-m", "gatewright", *arguments], study)
    print(f"{title}: {took:.0f} s, a peak of {peak / 1e6:.0f} MB", flush=True)


def predict(study: Path, run: str, *options: str) -> pd.DataFrame:
    measure(study, run, "predict", "model", "fcs", "-o", run, *options)
    print(f"{(study / run / 'run.sqlite').stat().st_size / 1e6:.0f} MB stored")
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
        measure(study, "nothing to do", "predict", "model", "fcs", "-o", "local")
        measure(study, "table", "table", "local", "-o", "table.csv")
        print("review:", review_times(study / "local", learn=False), flush=True)
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            remote = predict(study, "dask", "--scheduler", cluster.scheduler_address)
        print(f"{local['sample'].nunique():,} samples. The same results: {local.equals(remote)}")
        (study / "more").mkdir()
        for number in range(10):
            (study / f"more/t{number}.fcs").hardlink_to(files[number % len(files)])
        measure(study, "ten more samples", "predict", "model", "more", "-o", "dask")


if __name__ == "__main__":
    main()
