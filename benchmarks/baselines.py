"""The UNITO paper's comparison. A peer is given the better of its two settings on the test data."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import gatewright as gw
from benchmarks.cohorts import MIN_EVENTS, fixed_splits, held_out, load, mean_f1
from benchmarks.peers import PEERS

MOST_TRAINED_ON = 15_000
FEWEST_TRAINED_ON = 20


def labelled(cohort: gw.Cohort, gates, strategy: gw.Strategy) -> tuple[list, dict]:
    """The tree's axes, and each sample's events on them with its true populations."""
    axes = list(dict.fromkeys(axis for plot in strategy.plots for axis in plot.axes))
    samples = {}
    for name, sample in cohort.items():
        truth = gates.tree_for(sample).membership(sample)
        events = truth.points("", axes).T
        samples[name] = events, {path: truth.mask(path) for path in truth.events}
    return axes, samples


def peer_f1(
    setting, strategy: gw.Strategy, axes: list, samples: dict, examples: list[str]
) -> float:
    """Learn each plot from its true parent, gate down the tree, and score as `mean_f1` does."""
    learn, all_markers, calibrated = setting
    events = {
        name: (own - own.mean(axis=0)) / own.std(axis=0) if calibrated else own
        for name, (own, _) in samples.items()
    }
    truth = {name: masks for name, (_, masks) in samples.items()}
    root = next(iter(strategy)).parent
    found = {name: {root: truth[name][root]} for name in samples if name not in examples}
    for plot in strategy.plots:
        columns = slice(None) if all_markers else [axes.index(axis) for axis in plot.axes]
        shown = [n for n in examples if truth[n].keys() >= set(plot.populations)]
        points = np.vstack([events[n][truth[n][plot.parent]][:, columns] for n in shown])
        inside = np.hstack(
            [[truth[n][path][truth[n][plot.parent]] for path in plot.populations] for n in shown]
        )
        # A class for each combination of siblings, since they may overlap. Class 0 is in none.
        codes = 2 ** np.arange(len(inside)) @ inside
        kept = np.random.default_rng(0).permutation(len(codes))[:MOST_TRAINED_ON]
        label = learn(points[kept], codes[kept]) if len(kept) >= FEWEST_TRAINED_ON else None
        for name, masks in found.items():
            parent, codes = masks[plot.parent], np.zeros(len(events[name]), int)
            if label and parent.any():
                codes[parent] = label(events[name][parent][:, columns])
            masks |= {path: codes >> bit & 1 == 1 for bit, path in enumerate(plot.populations)}

    def f1(path: str) -> float:
        pairs = [(found[n][path], truth[n][path]) for n in found]
        scores = [
            2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs if b.sum() >= MIN_EVENTS
        ]
        return np.mean(scores) if scores else np.nan

    return np.nanmean([f1(p.path) for p in strategy if all(p.path in truth[n] for n in found)])


def compare(title: str, cohort: gw.Cohort, gates, splits: list[list[str]]) -> pd.Series:
    rows = []
    for examples in splits:
        strategy = gw.train(cohort.select(examples), gates=gates, method="static").strategy
        axes, samples = labelled(cohort, gates, strategy)
        row = {
            (method, 0): mean_f1(held_out(cohort, gates, examples, method=method), gates)
            for method in ("auto", "static")
        }
        for peer, settings in PEERS.items():
            for number, setting in enumerate(settings):
                row[peer, number] = peer_f1(setting, strategy, axes, samples, examples)
        rows.append(pd.Series(row))
    means = pd.concat(rows, axis=1).mean(axis=1).groupby(level=0, sort=False).max()
    print(title, means.round(3).to_dict(), flush=True)
    return means.rename(title)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    columns = []
    for name, size in (("hipc", 3), ("hipc", 8), ("atlas", 3)):
        splits = [each for each in fixed_splits(name).values() if len(each) == size]
        columns.append(compare(f"{name}, {size}", *load(name), splits))
    for kind in ("flow", "mass"):
        truth = gw.simulate_cohort(kind, samples=24, events=30_000, seed=2027)
        splits = [list(truth.cohort)[start : start + 3] for start in (0, 3, 6)]
        columns.append(compare(f"simulated {kind}, 3", truth.cohort, gw.read_gates(truth), splits))
    print(pd.concat(columns, axis=1).round(3).to_string())


if __name__ == "__main__":
    main()
