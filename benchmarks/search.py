"""The gate search: F1 on real held-out events, time beside a decision tree, and scaling."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import gatewright as gw
from benchmarks.cohorts import DATA
from benchmarks.timing import peak_bytes, seconds


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "search" / f"{name}.csv.gz")


def accuracy() -> None:
    for name in ("marrow", "nilsson"):
        fit, test = table(f"{name}/fit"), table(f"{name}/test")
        targets = sorted(set(fit["label"]) - {"other"})

        def f1(found: gw.Gating, target: str, test: pd.DataFrame = test) -> float:
            return f1_score(test["label"] == target, gw.apply(found, {"t": test}).mask("t", target))

        for method in ("joint", "gatefinder"):
            scores = [
                f1(gw.find_gates(fit, target=f"label={t}", method=method), t) for t in targets
            ]
            print(f"{name}, {method}: F1 {np.mean(scores):.3f}", flush=True)
        if len(targets) > 1:
            tree = gw.find_gates(fit, target="label=*")
            gates = len({path for paths in tree.step_paths.values() for path in paths})
            steps = sum(map(len, tree.step_paths.values()))
            score = np.mean([f1(tree, target) for target in targets])
            print(f"{name}, one tree: F1 {score:.3f}, {gates} gates for {steps} steps")


def speed() -> None:
    fit = table("marrow31/fit")
    events = fit.drop(columns="label")
    for target in ("Naive CD4+ T", "NK", "HSC"):
        mask = (fit["label"] == target).to_numpy()
        ours = seconds(partial(gw.find_gates, events, target=mask))
        tree = seconds(partial(DecisionTreeClassifier(max_depth=6).fit, events, mask), 1)
        print(f"marrow31, {target}: {ours:.3f} s, {tree / ours:.1f}x the decision tree's speed")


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
