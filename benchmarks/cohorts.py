"""The public cohorts, their fixed splits, and the score that the benchmarks report."""

import os
from pathlib import Path

import pandas as pd

import gatewright as gw

DATA = Path(os.environ.get("GATEWRIGHT_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
GATE_FILES = {
    "gvhd": "gating_structure.csv",
    "hipc": "gating_structure.csv",
    "activation": "gating_structure.csv",
    "atlas": "workspace.wsp",
    "cellcounts": "workspace.xml",
}
MIN_EVENTS = 20


def load(name: str):
    """A cohort with its samples open, and its gates."""
    folder = DATA / "cohorts" / name
    cohort = gw.read_cohort(folder / "samples")
    return gw.read_cohort(list(cohort.values())), gw.read_gates(folder / GATE_FILES[name])


def fixed_splits(name: str) -> dict[str, list[str]]:
    """The training samples of each split. All other samples are its test set."""
    table = pd.read_csv(DATA / "cohorts" / name / "splits.csv")
    return table.groupby("split")["training_sample"].agg(list).to_dict()


def held_out(cohort: gw.Cohort, gates, examples: list[str], **options) -> gw.Gating:
    model = gw.train(cohort.select(examples), gates=gates, **options)
    gating = model.predict(cohort.select(name for name in cohort if name not in examples))
    if model.failures or gating.failures:
        raise SystemExit(f"Samples failed: {model.failures | gating.failures}")
    return gating


def mean_f1(gating: gw.Gating, truth) -> float:
    """Over test samples with enough true events, then over populations that all samples have."""
    scores = gw.evaluate(gating, truth=truth)
    present = scores.by_population()["samples"] == len(gating.samples)
    return scores.by_population(min_events=MIN_EVENTS)["f1"][present].mean()
