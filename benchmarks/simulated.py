"""F1 per gate on simulated cohorts of the UNITO paper's size, beside its Tables 1 and 2."""

import argparse
import tempfile

import pandas as pd

import gatewright as gw
from benchmarks.cohorts import held_out

# The paper's F1 on its own, real cohorts, in the order of our trees.
PAPER = {
    "mass": {
        "Single cells 1": (0.992, 0.859),
        "Single cells 2": (0.984, 0.827),
        "Granulocytes": (0.982, 0.833),
        "Neutrophils": (0.981, 0.827),
        "Eosinophils": (0.790, 0.516),
        "Mononuclear cells": (0.977, 0.789),
        "T cells": (0.973, 0.792),
        "B cells": (0.963, 0.780),
        "Non-T non-B cells": (0.966, 0.789),
    },
    "flow": {
        "Lymphocytes": (0.981, 0.977),
        "Single cells": (0.974, 0.946),
        "CD3": (0.982, 0.933),
        "CD4": (0.977, 0.939),
        "CD4 naive": (0.945, 0.897),
        "CD8": (0.968, 0.919),
        "CD8 naive": (0.935, 0.803),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["static", "unet", "auto"])
    parser.add_argument("--examples", type=int, default=30)
    parser.add_argument("--tests", type=int, default=10)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--wander", type=float, default=0, help="how far populations move alone")
    options = parser.parse_args()
    for kind, published in PAPER.items():
        table = pd.DataFrame.from_dict(published, "index", columns=["paper UNITO", "paper static"])
        with tempfile.TemporaryDirectory() as folder:
            size = options.examples + options.tests
            truth = gw.simulate_cohort(
                kind,
                samples=size,
                events=options.events,
                seed=options.seed,
                wander=options.wander,
                folder=folder,
            )
            examples = list(truth.cohort)[: options.examples]
            for method in options.methods:
                gating = held_out(truth.cohort, truth, examples, method=method)
                f1 = gw.evaluate(gating, truth=truth).by_population()["f1"]
                table[method] = f1.rename(truth.strategy.short_names)
        table.loc["mean"] = table.mean()
        print(f"Simulated {kind} cytometry\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
