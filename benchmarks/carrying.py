"""Found gates on the next donor: search some real samples, and `predict` the others.

`home` is the mean F1 on the samples that were searched, `carried` that on the others, and `lost`
their difference. `unmoved` is the carried F1 by `apply`, and `expected` the held-out F.
`analyst` is the F1 of the gates that made the labels, learned from the same samples.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import gatewright as gw
from benchmarks.cohorts import DATA, MIN_EVENTS, fixed_splits, held_out, load

# Events in the searched samples. Nobody would design a sort on fewer.
MIN_SEARCHED = 200
TARGETS = {
    "hipc": [
        "CD4 T",
        "CD4 Naive",
        "CD4 Central Memory",
        "CD4 Effector Memory",
        "CD8 Naive",
        "CD8 Effector",
        "CD8 Effector Memory",
        "CD8 Activated",
    ],
    "gvhd": ["CD4 T", "CD8 T"],
    "atlas": [
        "B cells",
        "CD4",
        "CD8",
        "Treg",
        "CD4 | Naive",
        "CD4 | EM",
        "CD8 | EMRA",
        "CD4 | Th1",
    ],
}


def searched_samples(name: str) -> dict[str, list[str]]:
    """The samples that each split searches: a site's or a donor's, or those of some patients."""
    if name == "gvhd":
        return fixed_splits(name)
    sheet = pd.read_csv(DATA / "cohorts" / name / "samples.csv")
    if name == "atlas":
        return sheet.groupby("donor")["sample"].agg(list).to_dict()
    sites = (["Stanford"], ["Yale"], ["Miami", "Nhlbi"], ["UCLA"])
    return {"+".join(each): list(sheet["sample"][sheet["site"].isin(each)]) for each in sites}


def mean_f1(gating: gw.Gating, population: str, truth: dict[str, np.ndarray]) -> float:
    """Over the samples that have enough of the target."""
    names = [name for name in gating.samples if truth[name].sum() >= MIN_EVENTS]
    return np.mean([f1_score(truth[name], gating.mask(name, population)) for name in names])


def carry(cohort: gw.Cohort, gates, target: str, searched: list[str], truth) -> dict[str, float]:
    home, others = cohort.select(searched), cohort.select(n for n in cohort if n not in searched)
    found = gw.find_gates(home, target=target, gates=gates)
    ((name, paths),) = found.step_paths.items()
    gatings = {
        "home": found,
        "carried": gw.train(home, gates=found).predict(others),
        "unmoved": gw.apply(found, others),
    }
    scores = {key: mean_f1(gating, paths[-1], truth) for key, gating in gatings.items()}
    expected = found.targets[name].held_out[-1].f
    return {**scores, "lost": scores["home"] - scores["carried"], "expected": expected}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", nargs="+", default=list(TARGETS))
    rows = []
    for name in parser.parse_args().cohorts:
        cohort, gates = load(name)
        members = {each: gates.tree_for(s).membership(s) for each, s in cohort.items()}
        strategy = gates.tree_for(next(iter(cohort.values()))).strategy
        splits = searched_samples(name)
        drawn = {
            s: held_out(cohort, gates, own, populations=TARGETS[name]) for s, own in splits.items()
        }
        for target in TARGETS[name]:
            truth = {each: m.mask(strategy[target].path) for each, m in members.items()}
            for split, searched in splits.items():
                if sum(truth[each].sum() for each in searched) >= MIN_SEARCHED:
                    scores = carry(cohort, gates, target, searched, truth)
                    scores["analyst"] = mean_f1(drawn[split], target, truth)
                    rows.append({"cohort": name, **scores})
                    figures = ", ".join(f"{key} {value:.3f}" for key, value in scores.items())
                    print(f"{name}, {target}, {split}: {figures}", flush=True)
    print(pd.DataFrame(rows).groupby("cohort", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
