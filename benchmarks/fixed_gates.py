"""Real cohorts whose gates barely move: the default must match `static`, and keep the biology."""

import numpy as np
import pandas as pd

import gatewright as gw
from benchmarks.cohorts import DATA, held_out, load, mean_f1

METHODS = ("static", "auto")


def dose_response(gating: gw.Gating, doses: pd.Series) -> pd.DataFrame:
    """The mean percentage of CD69+ cells at each dose."""
    table = gating.frequencies().query("population.str.contains('CD69')")
    table = table.assign(dose=table["sample"].map(doses), cells=table["population"].str[-11:])
    return table.pivot_table("percent_of_parent", "cells", "dose")


def main() -> None:
    rng = np.random.default_rng(0)
    for name in ("activation", "cellcounts"):
        cohort, gates = load(name)
        for size in (1, 3, 6):
            splits = [rng.choice(list(cohort), size, replace=False).tolist() for _ in range(3)]
            scores = {
                method: np.mean(
                    [mean_f1(held_out(cohort, gates, s, method=method), gates) for s in splits]
                )
                for method in METHODS
            }
            print(f"{name}, {size}:", *(f"{m} {f1:.4f}" for m, f1 in scores.items()), flush=True)

    cohort, gates = load("activation")
    cohort = gw.read_cohort(cohort, sheet=DATA / "cohorts/activation/samples.csv")
    doses = pd.Series(cohort.column("OVA_Conc")).astype(float)
    print(
        "\nCD69+ percent by dose, labelled",
        dose_response(gw.apply(gates, cohort), doses).round(1),
        sep="\n",
    )
    unstimulated = doses.index[doses == 0].tolist()
    trainings = {
        "3 unstimulated": rng.choice(unstimulated, 3, replace=False).tolist(),
        "8 unstimulated": unstimulated,
        "one of each dose": [rng.choice(group.index) for _, group in doses.groupby(doses)],
    }
    for title, examples in trainings.items():
        gating = gw.train(cohort.select(examples), gates=gates).predict(cohort)
        print(f"\nTrained on {title}", dose_response(gating, doses).round(1), sep="\n")


if __name__ == "__main__":
    main()
