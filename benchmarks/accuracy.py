"""Mean F1 on the fixed splits of the real cohorts, and how doubt finds error."""

import argparse

import pandas as pd

import gatewright as gw
from benchmarks.cohorts import MIN_EVENTS, fixed_splits, held_out, load, mean_f1

POOR, LEAST_CONFIDENT = 0.8, 0.2


def doubted_errors(gating: gw.Gating, truth) -> tuple[int, int]:
    """The number of poor gates among the least confident, and of all poor gates."""
    scores = gw.evaluate(gating, truth=truth).by_sample.query(f"true_count >= {MIN_EVENTS}")
    gates = scores.merge(gating.frequencies(), on=["sample", "population"])
    doubted = gates.nsmallest(round(LEAST_CONFIDENT * len(gates)), "confidence")
    return int((doubted["f1"] < POOR).sum()), int((gates["f1"] < POOR).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--methods", nargs="+", default=["static", "unet", "align", "mixture", "auto"]
    )
    parser.add_argument("--cohorts", nargs="+", default=["gvhd", "hipc", "atlas"])
    options = parser.parse_args()
    rows = []
    for name in options.cohorts:
        cohort, gates = load(name)
        for split, examples in fixed_splits(name).items():
            for method in options.methods:
                gating = held_out(cohort, gates, examples, method=method)
                f1 = mean_f1(gating, gates)
                rows.append((name, len(examples), method, f1, *doubted_errors(gating, gates)))
                print(f"{name} {split} {method} {f1:.4f}", flush=True)
    table = pd.DataFrame(rows, columns=["cohort", "examples", "method", "f1", "doubted", "poor"])
    print(
        table.pivot_table("f1", ["cohort", "examples"], "method", sort=False).round(3).to_string()
    )
    print(f"\nGates with F1 under {POOR} that are among the least confident {LEAST_CONFIDENT:.0%}:")
    print(table.groupby(["method", "cohort"], sort=False)[["doubted", "poor"]].sum().to_string())


if __name__ == "__main__":
    main()
