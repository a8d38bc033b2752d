"""Mean F1 on the fixed splits of the real hipc and atlas cohorts."""

import argparse

import pandas as pd

from benchmarks.cohorts import fixed_splits, held_out, load, mean_f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["static", "unet"])
    parser.add_argument("--cohorts", nargs="+", default=["hipc", "atlas"])
    options = parser.parse_args()
    rows = []
    for name in options.cohorts:
        cohort, gates = load(name)
        for split, examples in fixed_splits(name).items():
            for method in options.methods:
                f1 = mean_f1(held_out(cohort, gates, examples, method=method), gates)
                rows.append({"cohort": name, "examples": len(examples), "method": method, "f1": f1})
                print(f"{name} {split} {method} {f1:.4f}", flush=True)
    table = pd.DataFrame(rows).pivot_table("f1", ["cohort", "examples"], "method", sort=False)
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
