"""The gate search: F1 on real held-out events, time beside a decision tree, and scaling."""

import io
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import gatewright as gw
from benchmarks.cohorts import DATA
from benchmarks.timing import peak_bytes, seconds
from gatewright.cli.search import find_gates as command

SEEDS = {"joint": range(5), "gatefinder": range(1)}


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "search" / f"{name}.csv.gz")


def accuracy() -> None:
    for name in ("marrow", "nilsson"):
        fit, test = table(f"{name}/fit"), table(f"{name}/test")
        targets = sorted(set(fit["label"]) - {"other"})

        def f1(found: gw.Gating, target: str, test: pd.DataFrame = test) -> float:
            return f1_score(test["label"] == target, gw.apply(found, {"t": test}).mask("t", target))

        for method, seeds in SEEDS.items():
            search = partial(gw.find_gates, fit, method=method)
            scores = [f1(search(target=f"label={t}", seed=s), t) for t in targets for s in seeds]
            print(f"{name}, {method}: F1 {np.mean(scores):.4f}", flush=True)
        if len(targets) > 1:
            tree = gw.find_gates(fit, target="label=*")
            gates = len({path for paths in tree.step_paths.values() for path in paths})
            steps = sum(map(len, tree.step_paths.values()))
            score = np.mean([f1(tree, target) for target in targets])
            print(f"{name}, one tree: F1 {score:.3f}, {gates} gates for {steps} steps")


def processor_seconds(work) -> float:
    """The least of three runs, summed over all threads, after one that loads what is needed."""
    times = []
    for _ in range(4):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times[1:])


def whole_command(target: str) -> None:
    """From the compressed table to the run, its figures and its sort sheet."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        command([DATA / "search/marrow31/fit.csv.gz"], [f"label={target}"], Path(folder) / "run")


def speed() -> None:
    fit = table("marrow31/fit")
    events = fit.drop(columns="label")
    for target in ("Naive CD4+ T", "NK", "HSC"):
        mask = (fit["label"] == target).to_numpy()
        tree = processor_seconds(partial(DecisionTreeClassifier(max_depth=6).fit, events, mask))
        search = processor_seconds(partial(gw.find_gates, events, target=mask))
        whole = processor_seconds(partial(whole_command, target))
        waited = seconds(partial(whole_command, target))
        print(
            f"marrow31, {target}: the tree's fit takes {tree:.2f} CPU seconds, the search "
            f"{search / tree:.2f} of that, and the whole command {whole / tree:.2f}, "
            f"or {waited / tree:.2f} by the clock"
        )


def scaling() -> None:
    for size in (50_000, 500_000, 5_000_000):
        values = np.random.default_rng(0).standard_normal((50, size), np.float32).T
        mask = (values[:, :4] > 1.04).all(axis=1)
        search = partial(
            gw.find_gates, pd.DataFrame(values, copy=False).add_prefix("m"), target=mask
        )
        print(
            f"simulated, {size:,} x 50, target {mask.mean():.3%}: {seconds(search, 1):.2f} s, "
            f"allocating {peak_bytes(search) / values.nbytes:.2f}x the data, "
            f"F1 {f1_score(mask, search().mask('sample1', 'target')):.3f} as fitted"
        )


if __name__ == "__main__":
    accuracy()
    speed()
    scaling()
