"""F1 after training on `suggest`'s three samples, beside three at random. Real cohorts."""

import numpy as np

import gatewright as gw
from benchmarks.cohorts import held_out, load, mean_f1

DRAWS = 20


def main() -> None:
    rng = np.random.default_rng(0)
    for name in ("hipc", "atlas"):
        cohort, gates = load(name)
        suggested = list(gw.suggest(cohort, gates=gates).samples)
        draws = [rng.choice(list(cohort), 3, replace=False).tolist() for _ in range(DRAWS)]
        ours, *random = (mean_f1(held_out(cohort, gates, s), gates) for s in [suggested, *draws])
        beaten = sum(ours > each for each in random)
        print(
            f"{name}: suggested {ours:.3f}, random {np.mean(random):.3f}; beats {beaten} of {DRAWS}"
        )


if __name__ == "__main__":
    main()
