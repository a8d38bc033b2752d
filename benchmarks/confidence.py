"""How many poor gates are flagged, how many good ones, and how well confidence estimates F1."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import gatewright as gw
from benchmarks.cohorts import GATE_FILES, MIN_EVENTS, fixed_splits, held_out, load
from gatewright.gates.gate_set import ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.outlines import Outline

POOR, GOOD = 0.8, 0.95
# These have no fixed splits, since their gates barely move.
RANDOMLY_SPLIT = ("activation", "cellcounts")
SIMULATED = ("flow", "mass")
WANDERS = (0, 0.4, 0.8)
# Frames. How far a simulated analyst's gates stray from sample to sample.
UNSTEADINESS = (0, 0.01, 0.02)


def drawn_unsteadily(truth: gw.Gating, error: float, rng: np.random.Generator) -> gw.GateSet:
    """The true gates, with each plot's moved at random by about `error` frames in each sample."""
    plots = gw.train(
        truth.cohort.select(list(truth.cohort)[:3]), gates=truth, method="static"
    ).plots
    listed = []
    for name, gated in truth.samples.items():
        gates = gated.plain_gates
        for plot in plots:
            shift = rng.normal(0, error, 2)
            for path in plot.populations:
                outline = Outline.of(gates[path].shape, plot.frame)
                moved = outline.with_vertices(outline.vertices + shift)
                gates[path] = replace(gates[path], shape=moved.shape(plot.frame))
        placed = {path: PlacedGate(gate) for path, gate in gates.items()}
        listed.append(ListedSample("", partial(GateTree, truth.strategy, placed), (name,)))
    return gw.GateSet(Path("unsteady.wsp"), tuple(listed))


def trials(name: str, seed: int) -> Iterator[tuple[gw.Cohort, object, list[str]]]:
    """The samples, true gates and examples of each trial on a cohort."""
    rng = np.random.default_rng(seed)
    if name in SIMULATED:
        for wander, error in product(WANDERS, UNSTEADINESS):
            own_seed = int(rng.integers(2**31))
            truth = gw.simulate_cohort(
                name, samples=12, events=20_000, seed=own_seed, wander=wander
            )
            gates, names = drawn_unsteadily(truth, error, rng), list(truth.cohort)
            yield from ((truth.cohort, gates, examples) for examples in (names[:1], names[1:4]))
        return
    cohort, gates = load(name)
    if name in RANDOMLY_SPLIT:
        splits = [rng.choice(list(cohort), n, replace=False).tolist() for n in (1, 1, 3, 3)]
    else:
        splits = list(fixed_splits(name).values())
    yield from ((cohort, gates, examples) for examples in splits)


def judged_gates(gating: gw.Gating, truth) -> pd.DataFrame:
    """Each gate's F1 and confidence, and whether it has a flag of its own."""
    scores = gw.evaluate(gating, truth=truth).by_sample
    placed = [
        gating.samples[name].gates[path]
        for name, path in zip(scores["sample"], scores["population"], strict=True)
    ]
    return scores.assign(
        confidence=[each.confidence for each in placed],
        flagged=[bool(each.flags) for each in placed],
    )


def summary(trial_gates: list[pd.DataFrame]) -> dict[str, object]:
    every = pd.concat(trial_gates, keys=range(len(trial_gates)), names=["trial", "row"])
    gates = every.query(f"true_count >= {MIN_EVENTS}")

    def share(flagged: pd.Series) -> str:
        percent = f" ({flagged.mean():.0%})" if len(flagged) else ""
        return f"{flagged.sum()}/{len(flagged)}{percent}"

    return {
        f"F1 < {POOR} flagged": share(gates["flagged"][gates["f1"] < POOR]),
        f"F1 > {GOOD} flagged": share(gates["flagged"][gates["f1"] > GOOD]),
        "samples flagged": share(every.groupby(["trial", "sample"])["flagged"].any()),
        "mean F1": gates["f1"].mean(),
        "confidence": gates["confidence"].mean(),
        "mean error": (gates["confidence"] - gates["f1"]).abs().mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = [*GATE_FILES, *SIMULATED]
    parser.add_argument("--cohorts", nargs="+", choices=choices, default=choices)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = {}
    for name in options.cohorts:
        rows[f"simulated {name}" if name in SIMULATED else name] = summary(
            [
                judged_gates(held_out(cohort, gates, examples, method=options.method), gates)
                for cohort, gates, examples in trials(name, options.seed)
            ]
        )
    print(pd.DataFrame.from_dict(rows, "index").round(3).to_string())


if __name__ == "__main__":
    main()
