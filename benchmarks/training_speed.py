"""Time to train the whole hipc tree on split 3a, as a ratio to UNITO's recipe at 200 epochs."""

import argparse
import time

import gatewright as gw
from benchmarks.cohorts import fixed_splits, load, mean_f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["static", "unet", "unito"])
    options = parser.parse_args()
    cohort, gates = load("hipc")
    examples = fixed_splits("hipc")["3a"]
    tests = cohort.select(name for name in cohort if name not in examples)
    gw.train(cohort.select(examples), gates=gates, method="unet", epochs=1)  # Imports and kernels.
    seconds = {}
    for method in options.methods:
        start = time.perf_counter()
        model = gw.train(cohort.select(examples), gates=gates, method=method)
        seconds[method] = time.perf_counter() - start
        f1 = mean_f1(model.predict(tests), gates)
        print(
            f"{method}: {seconds[method]:.2f} s, F1 {f1:.3f}", *model.notes, sep="\n  ", flush=True
        )
    for method in seconds.keys() - {"unito"} if "unito" in seconds else ():
        print(f"{method} trains {seconds['unito'] / seconds[method]:.0f}x faster than unito")


if __name__ == "__main__":
    main()
